"""A night's plan in the words and units of an observing log."""

import datetime as dt
from collections import defaultdict
from functools import partial

from skysched.core.times import format_duration, format_time
from skysched.model.calendar import describe_span
from skysched.model.plan import Plan
from skysched.model.reasons import Dropped
from skysched.night.problem import NightProblem
from skysched.report.night_charts import Track, draw_altitudes, draw_path
from skysched.report.page import Chart, Page, Table, counted, notes_of


def night_page(plan: Plan[NightProblem]) -> Page:
    summary, calendar = plan.summary(), plan.problem.calendar
    facts = [f"Priority {plan.score:g} against a bound of {plan.bound:.6g}: {plan.verdict}."]
    if len(plan):
        facts.append(
            f"{counted(len(plan), 'visit')}, mean airmass {summary['mean_airmass']:.2f}, "
            f"shutter open {summary['open_shutter_fraction']:.0%} of the time."
        )
    track = Track(plan.problem.telescope, calendar, plan.visits)
    zone = calendar.site.zone
    return Page(
        f"{summary['telescope']}, night of {calendar.date}, {describe_span(calendar.spans, zone)}",
        [*facts, f"Local time is {zone}.", *notes_of(summary)],
        [
            Chart("Altitude", partial(draw_altitudes, track), 4.2),
            Chart("Path on the sky", partial(draw_path, track), 5.0),
        ],
        [
            Table("Timeline", _timeline(plan), ("Target", "Filter", "Backup")),
            Table(
                f"Left out ({len(summary['dropped']):,})",
                _left_out(plan.dropped),
                ("Why", "Targets"),
            ),
        ],
    )


def _left_out(dropped: list[Dropped]) -> dict[str, list[str]]:
    """A row for each kind of reason. Where the particulars differ, they follow each name."""
    kinds = defaultdict(list)
    for name, kind, detail in dropped:
        kinds[kind].append((name, detail))
    rows = {}
    for kind in sorted(kinds):
        names, details = zip(*kinds[kind], strict=True)
        if len(set(details)) == 1:
            rows[f"{kind}: {details[0]}".removesuffix(": ")] = ", ".join(names)
        else:
            rows[kind] = ", ".join(f"{name} ({detail})" for name, detail in kinds[kind])
    return {"Why": list(rows), "Targets": list(rows.values())}


def _timeline(plan: Plan[NightProblem]) -> dict[str, list[str]]:
    night, columns = plan.problem, plan.columns
    start_s = plan.visits.start_s
    zone = night.telescope.site.zone
    offsets = {format_time(time_s, zone, "%z") for time_s in start_s}
    local = "%H:%M:%S %Z" if len(offsets) > 1 else "%H:%M:%S"  # The clocks may change tonight.
    exposures = zip(columns["count"], columns["exposure_s"], strict=True)
    return {
        "UT": [format_time(time_s, dt.UTC, "%H:%M:%S") for time_s in start_s],
        "Local": [format_time(time_s, zone, local) for time_s in start_s],
        "LST": [format_time(3600 * h) for h in night.calendar.sky.sidereal_time_h(start_s)],
        "Target": list(columns["name"]),
        "Exposure": [f"{f'{n} x ' * int(n > 1)}{round(s, 1) or s:g} s" for n, s in exposures],
        "Filter": list(columns["filter"]),
        "Airmass": [f"{airmass:.2f}" for airmass in columns["airmass"]],
        "Priority": [f"{priority:g}" for priority in columns["priority"]],
        "Slack": [format_duration(slack_s) for slack_s in columns["slack_s"]],
        "Backup": list(columns["backup"]),
    }
