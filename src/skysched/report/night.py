"""A night's plan in the words and units of an observing log."""

import datetime as dt
from functools import partial
from typing import Any

from skysched.model.calendar import describe_span
from skysched.model.plan import Plan
from skysched.night.earnings import Conditions
from skysched.night.problem import NightProblem
from skysched.report.night_charts import EVENTS, Track, altitude_charts, draw_path
from skysched.report.page import Chart, Page, counted, notes_of
from skysched.report.timeline import left_out, timeline


def night_page(plan: Plan[NightProblem]) -> Page:
    summary, calendar = plan.summary(), plan.problem.calendar
    facts = [scored(plan, summary["objective"]), *efficiency(summary)]
    track = Track(plan.problem.telescope, calendar, plan.visits)
    zone = calendar.site.zone
    return Page(
        f"{summary['telescope']}, night of {calendar.date}, {describe_span(calendar.spans, zone)}",
        [
            *facts,
            almanac_line(summary["almanac"], zone),
            *_conditions(plan),
            *summary["changes"],
            *notes_of(summary),
        ],
        [
            *altitude_charts(track),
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


def almanac_line(events: dict[str, Any], zone: dt.tzinfo) -> str:
    times = sorted((events[key], label) for key, label in EVENTS.items() if events[key])
    listed = ", ".join(f"{label} {time[11:16]}" for time, label in times)
    return f"UT: {listed}. Moon {events['moon_illumination']:.0%} lit. Local time is {zone}."


def _conditions(plan: Plan[NightProblem]) -> list[str]:
    """Stated wherever they are not the usual, or change the exposures."""
    night, (seeing_arcsec, cloud_mag) = plan.problem, plan.problem.conditions
    if night.conditions == Conditions.at(night.telescope) and not night.scale_exposures:
        return []
    told = f"Planned for {seeing_arcsec:g}″ seeing and {cloud_mag:g} mag of cloud."
    target = plan.visits.target[~night.targets.tabled[plan.visits.target]]
    if not (night.scale_exposures and len(target)):
        return [told]
    open_s = plan.visits.open_s[~night.targets.tabled[plan.visits.target]]
    ratio = open_s / (night.targets.exposure_s * night.targets.count)[target]
    return [
        f"{told} To hold their signal-to-noise, exposures are {ratio.min():.2g} to "
        f"{ratio.max():.2g} times those listed."
    ]
