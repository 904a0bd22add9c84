"""A survey's plan in words and figures."""

from functools import partial
from typing import Any

from skysched.model.plan import Plan
from skysched.report import survey_charts as charts
from skysched.report.page import Chart, Page, Table, counted, notes_of
from skysched.survey.problem import SurveyProblem


def survey_page(plan: Plan[SurveyProblem]) -> Page:
    summary = plan.summary()
    maps = [
        Chart(f"Depth in {band}", partial(charts.draw_depth, plan, band), 2.8)
        for band in summary["bands"]
    ]
    return Page(
        _heading(summary),
        [*_facts(plan, summary), *notes_of(summary)],
        [
            Chart("Progress against the bound", partial(charts.draw_progress, plan), 2.8),
            *maps,
            Chart("Airmass and slews", partial(charts.draw_histograms, plan), 2.4),
            Chart("Use of time", partial(charts.draw_hours, summary["hours"]), 1.7),
        ],
        [Table("By band", _band_table(summary), ("Band",))],
    )


def _heading(summary: dict[str, Any]) -> str:
    return (
        f"{summary['telescope']}, {counted(summary['nights'], 'night')} from {summary['date']}: "
        f"{summary['objective']} objective, {summary['sky']} sky, {summary['weather']} weather"
    )


def _band_table(summary: dict[str, Any]) -> dict[str, list[str]]:
    bands = summary["bands"]
    layout = {
        "Fields": "{rows:,}",
        "Visits": "{visits:,}",
        "At goal" if summary["objective"] == "goal" else "Visited": "{completion:.1%}",
        "Median depth": "{median_depth_s:,.0f} s",
        "10% to 90%": "{depth_10_s:,.0f} to {depth_90_s:,.0f} s",
        "Scatter": "{depth_scatter:.0%}",
    }
    columns = {
        title: [form.format(**band) for band in bands.values()] for title, form in layout.items()
    }
    return {"Band": list(bands)} | columns


def _facts(plan: Plan[SurveyProblem], summary: dict[str, Any]) -> list[str]:
    hours = ", ".join(f"{spent:,.1f} {use}" for use, spent in summary["hours"].items())
    facts = [
        f"Score {plan.score:,.1f} against a bound of {plan.bound:,.1f}: {plan.verdict}.",
        f"Hours: {hours}. Shutter open {summary['open_shutter_fraction']:.1%} of the usable time.",
    ]
    if len(plan):
        facts.append(
            f"{len(plan):,} visits, {summary['retakes']:,} of them to be retaken. Mean airmass "
            f"{summary['mean_airmass']:.2f}, mean τ {summary['mean_tau']:.2f}, mean slew "
            f"{summary['mean_slew_deg'] or 0:.1f}°, {summary['filter_changes']:,} filter changes."
        )
    if summary["finished_utc"]:
        facts.append(f"Every goal is met on {summary['finished_utc'][:10]}.")
    return facts
