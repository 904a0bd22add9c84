"""`skysched night`."""

from collections import Counter
from typing import Annotated

import skysched
from skysched.cli import printing
from skysched.cli.options import (
    Effort,
    ListFile,
    Output,
    Policy,
    ReadOptions,
    Setting,
    Tonight,
    option,
)

_MOST_NAMED = 300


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
) -> None:
    """Plan one night."""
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


def _show(plan: "skysched.Plan") -> None:
    page, dropped = plan.page(), plan.dropped
    timeline, left_out = page.tables
    printing.say(page.title + "\n")
    printing.table(timeline._replace(columns={**timeline.columns, "LST": ()}))
    if dropped:
        printing.say(f"\n{left_out.title}:")
    if len(dropped) > _MOST_NAMED:
        kinds = Counter(entry.kind for entry in dropped)
        for kind, count in kinds.most_common():
            printing.say(f"  {count:,} {kind}")
        printing.say("  Each one's reason is in --json and in -o report.html.")
    else:
        for reason, names in zip(*left_out.columns.values(), strict=True):
            printing.paragraph(f"{reason} - {names}", "  ")
    printing.facts(page)
