"""`skysched night`."""

from typing import Annotated

from typer import Option

import skysched
from skysched.cli import printing
from skysched.cli.options import (
    Effort,
    ListFile,
    Output,
    Policy,
    ReadOptions,
    Setting,
    option,
)
from skysched.cli.problems import Tonight
from skysched.core.errors import InputError


def night(
    targets: ListFile,
    setting: Setting,
    output: Output,
    reading: ReadOptions,
    tonight: Tonight,
    effort: Effort,
    scheduler: Annotated[
        str | None, option("search (default), greedy, policy, ...", "NAME")
    ] = None,
    policy: Policy = None,
    nights: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Plan one night."""
    if nights is not None:
        raise InputError(
            f"This plans one night. For a run, use `skysched campaign` with --nights {nights}."
        )
    paths = output.prepare(
        skysched.Plan.WRITERS, *targets, *(reading.ephemeris or ()), policy, *setting.inputs
    )
    problem = tonight.night(targets, setting, reading)
    with printing.progress("Planning") as on_progress:
        plan = skysched.solve(
            problem, scheduler, **effort.settings, policy=policy, on_progress=on_progress
        )
    plan.write(*paths)
    if output.json:
        printing.as_json(plan.summary())
    else:
        _show(plan)


def _show(plan: skysched.Plan) -> None:
    page = plan.page()
    timeline, left_out = page.tables
    printing.say(page.title + "\n")
    printing.table(timeline)
    printing.reasons(left_out)
    printing.facts(page)
