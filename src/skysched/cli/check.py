"""`skysched check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import skysched
from skysched.cli import printing
from skysched.cli.options import (
    AnyLists,
    Json,
    Seed,
)
from skysched.cli.problems import AnyOrMap

_MOST_SHOWN = 1000


def check(
    plan: Annotated[Path, typer.Argument(help="A plan, ours or hand-made: names and start times.")],
    described: AnyOrMap,
    targets: AnyLists = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Judge any plan: violations, score, distance to the bound."""
    from skysched.formats.logs import read_visits
    from skysched.formats.sheet import Options
    from skysched.model.calendar import night_numbers, night_of

    others = described.others
    setting, allocation = others.setting, others.season.allocation
    site = setting.load().site
    visits = read_visits(plan, Options(site=site, date=setting.date), timed=True)
    if setting.date is None and allocation.windows is None and not described.map and len(visits):
        others.setting = replace(setting, date=str(night_of(site, visits.start_s.min())))
    judgement = skysched.check(visits, described.problem(targets or [], seed))
    if json:
        printing.as_json(judgement.summary())
    else:
        for violation in judgement.violations[:_MOST_SHOWN]:
            printing.say(f"{violation.place}: {violation.name} {violation.problem}.")
        score, bound, count, violations = judgement
        if (
            not (allocation.given or described.map)
            and len(set(night_numbers(site, visits.start_s))) > 1
        ):
            printing.say(
                "The plan spans several nights. Add --nights or --windows, and for a run or a "
                "queue, --campaign."
            )
        printing.say(
            f"{count:,} visits, {len(violations) or 'no'} violation{'s' * (len(violations) != 1)}."
        )
        printing.say(
            f"Score {score:g}{' from the sound visits' * bool(violations)} against a bound of "
            f"{bound:.6g}: {judgement.verdict}."
        )
    raise typer.Exit(1 if judgement.violations else 0)
