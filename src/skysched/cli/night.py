"""`skysched night`."""

from collections import Counter, defaultdict
from typing import Annotated, Any

import skysched
from skysched.cli import printing
from skysched.cli.options import Effort, ListFile, Output, Reading, Setting, Tonight, option

_MOST_NAMED = 300


def night(
    targets: ListFile,
    setting: Setting,
    output: Output,
    reading: Reading,
    tonight: Tonight,
    effort: Effort,
    scheduler: Annotated[
        str | None, option("search (default), greedy, random, ...", "NAME")
    ] = None,
) -> None:
    """Plan one night."""
    from skysched.plan import PLAN_WRITERS

    paths = output.prepare(PLAN_WRITERS, targets, *setting.inputs)
    problem = tonight.night(targets, setting, reading)
    with printing.progress("Planning") as on_progress:
        plan = skysched.solve(problem, scheduler, **effort.settings, on_progress=on_progress)
    plan.write(*paths)
    summary = plan.summary()
    if output.json:
        printing.as_json(summary)
        return
    _show_visits(problem, plan)
    _show_dropped(summary["dropped"])
    printing.notes(summary)
    _show_score(plan, summary)


def _show_visits(problem: "skysched.Night", plan: "skysched.Plan") -> None:
    from skysched.report.timeline import night_heading, timeline

    printing.say(night_heading(problem) + "\n")
    if len(plan):
        columns = timeline(plan)
        del columns["LST"]
        printing.table(columns, left=("Target", "Filter", "Backup"))
        printing.say()


def _show_dropped(dropped: list[dict[str, str]]) -> None:
    if not dropped:
        return
    printing.say(f"Left out ({len(dropped):,}):")
    if len(dropped) > _MOST_NAMED:
        kinds = Counter(entry["reason"].partition(":")[0] for entry in dropped)
        for kind, count in kinds.most_common():
            printing.say(f"  {count:,} {kind}")
        printing.say("  Each one's reason is in --json and in -o report.html.")
    else:
        names = defaultdict(list)
        for entry in sorted(dropped, key=lambda entry: entry["reason"].partition(":")[0]):
            names[entry["reason"]].append(entry["name"])
        for reason, sharing in names.items():
            printing.paragraph(f"{', '.join(sharing)} - {reason}", "  ")
    printing.say()


def _show_score(plan: "skysched.Plan", summary: dict[str, Any]) -> None:
    if len(plan):
        printing.say(
            f"{len(plan)} visits, mean airmass {summary['mean_airmass']:.2f}, shutter open "
            f"{summary['open_shutter_fraction']:.0%} of the time."
        )
    printing.say(f"Priority {plan.score:g} against a bound of {plan.bound:.6g}: {plan.verdict}.")
