"""A night's plan in the words and units of an observing log."""

import datetime as dt
from collections import Counter, defaultdict
from functools import partial
from typing import Any

from skysched.core.times import format_duration, format_time
from skysched.model.calendar import describe_span
from skysched.model.plan import Plan
from skysched.model.reasons import Dropped
from skysched.night.problem import NightProblem
from skysched.report.night_charts import Track, draw_altitudes, draw_path
from skysched.report.page import Chart, Page, Table, counted, notes_of


def night_page(plan: Plan[NightProblem]) -> Page:
    summary, calendar = plan.summary(), plan.problem.calendar
    facts = [
        f"{summary['objective'].title()} {plan.score:g} against a bound of "
        f"{plan.bound:.6g}: {plan.verdict}."
    ]
    if len(plan):
        facts.append(
            f"{counted(len(plan), 'visit')}, mean airmass {summary['mean_airmass']:.2f}, "
            f"shutter open {summary['open_shutter_fraction']:.0%} of the time."
        )
    track = Track(plan.problem.telescope, calendar, plan.visits)
    zone = calendar.site.zone
    return Page(
        f"{summary['telescope']}, night of {calendar.date}, {describe_span(calendar.spans, zone)}",
        [*facts, *_almanac(summary["almanac"], zone), *notes_of(summary)],
        [
            Chart("Altitude", partial(draw_altitudes, track), 4.2),
            Chart("Path on the sky", partial(draw_path, track), 5.0),
        ],
        [
            Table("Timeline", _timeline(plan), ("Target", "Filter", "Wrap", "Backup")),
            Table(
                f"Left out ({len(summary['dropped']):,})",
                _left_out(plan.dropped),
                ("Why", "Targets"),
            ),
        ],
    )


def _almanac(events: dict[str, Any], zone: dt.tzinfo) -> list[str]:
    def listed(labels: dict[str, str]) -> str:
        times = sorted(
            (events[f"{key}_utc"], label) for key, label in labels.items() if events[f"{key}_utc"]
        )
        return ", ".join(f"{label} {time[11:16]}" for time, label in times)

    sun = {
        "sunset": "sunset",
        "dusk_12": "12°",
        "dusk_18": "18°",
        "dawn_18": "18°",
        "dawn_12": "12°",
        "sunrise": "sunrise",
    }
    moon = (
        f"Moon {events['moon_illumination']:.0%} lit, "
        f"{listed({'moonrise': 'rises', 'moonset': 'sets'})}"
    )
    return [f"UT: {listed(sun)}. {moon.removesuffix(', ')}. Local time is {zone}."]


def _left_out(dropped: list[Dropped]) -> dict[str, list[str]]:
    """A row for each reason. Particulars that only one target has follow its name."""
    rows, shared = defaultdict(list), Counter(entry.reason for entry in dropped)
    kinds = Counter(entry.kind for entry in dropped)
    for entry in dropped:
        whole = shared[entry.reason] > 1 or kinds[entry.kind] == 1 or not entry.detail
        rows[entry.reason if whole else entry.kind].append(
            entry.name if whole else f"{entry.name} ({entry.detail})"
        )
    return {"Why": sorted(rows), "Targets": [", ".join(rows[why]) for why in sorted(rows)]}


def _timeline(plan: Plan[NightProblem]) -> dict[str, list[str]]:
    night, columns = plan.problem, plan.columns
    start_s = plan.visits.start_s
    zone = night.telescope.site.zone
    offsets = {format_time(time_s, zone, "%z") for time_s in start_s}
    local = "%H:%M:%S %Z" if len(offsets) > 1 else "%H:%M:%S"  # The clocks may change tonight.
    moon_up = (night.calendar.sky.moon_altitude_deg(plan.visits.middle_s) > 0).tolist()
    exposures = zip(columns["count"], columns["exposure_s"], strict=True)
    return {
        "UT": [format_time(time_s, dt.UTC, "%H:%M:%S") for time_s in start_s],
        "Local": [format_time(time_s, zone, local) for time_s in start_s],
        "LST": [format_time(3600 * h) for h in night.calendar.sky.sidereal_time_h(start_s)],
        "Target": list(columns["name"]),
        "Exposure": [f"{f'{n} x ' * int(n > 1)}{round(s, 1) or s:g} s" for n, s in exposures],
        "Filter": list(columns["filter"]),
        "Airmass": [f"{airmass:.2f}" for airmass in columns["airmass"]],
        "HA": [f"{hours:+.1f}" for hours in columns["hour_angle_h"]],
        "Moon": [
            f"{apart:.0f}°" * up
            for apart, up in zip(columns["moon_separation_deg"], moon_up, strict=True)
        ],
        "Wrap": list(columns.get("wrap", [""] * len(plan))),
        "Priority": [f"{priority:g}" for priority in columns["priority"]],
        "Slack": [format_duration(slack_s) for slack_s in columns["slack_s"]],
        "Backup": list(columns["backup"]),
    }
