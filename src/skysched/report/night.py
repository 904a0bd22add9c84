"""A night's plan in the words and units of an observing log."""

import datetime as dt
from functools import partial
from typing import Any

from skysched.model.calendar import describe_span
from skysched.model.plan import Plan
from skysched.night.problem import NightProblem
from skysched.report.night_charts import Track, altitude_chart, draw_path
from skysched.report.page import Chart, Page, counted, notes_of
from skysched.report.timeline import left_out, timeline


def night_page(plan: Plan[NightProblem]) -> Page:
    summary, calendar = plan.summary(), plan.problem.calendar
    facts = [scored(plan, summary["objective"]), *efficiency(summary)]
    track = Track(plan.problem.telescope, calendar, plan.visits)
    zone = calendar.site.zone
    return Page(
        f"{summary['telescope']}, night of {calendar.date}, {describe_span(calendar.spans, zone)}",
        [*facts, *_almanac(summary["almanac"], zone), *notes_of(summary)],
        [
            altitude_chart(track),
            Chart("Path on the sky", partial(draw_path, track), 5.0),
        ],
        [
            timeline(plan.problem, plan.visits, plan.columns),
            left_out("Left out", plan.dropped),
        ],
    )


def scored(plan: Plan[Any], objective: str) -> str:
    return (
        f"{objective.title()} {plan.score:g} against a bound of {plan.bound:.6g}: {plan.verdict}."
    )


def efficiency(summary: dict[str, Any]) -> list[str]:
    if not summary["visits"]:
        return []
    return [
        f"{counted(summary['visits'], 'visit')}, mean airmass {summary['mean_airmass']:.2f}, "
        f"shutter open {summary['open_shutter_fraction']:.0%} of the time."
    ]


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
