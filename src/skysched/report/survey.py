"""A survey's plan in words and figures."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from skysched.model.plan import Plan
from skysched.model.reasons import Dropped
from skysched.report import survey_charts as charts
from skysched.report.page import Chart, Page, Table, counted, notes_of
from skysched.survey.problem import SurveyProblem


def survey_page(plan: Plan[SurveyProblem]) -> Page:
    summary = plan.summary()
    maps = charts.depth_maps(plan, list(summary["bands"]))
    return Page(
        _heading(summary),
        [*_facts(plan, summary), *notes_of(summary)],
        [
            Chart("Progress against the bound", partial(charts.draw_progress, plan), 2.8),
            *[Chart("Cadence", partial(charts.draw_cadence, plan), 2.4)] * ("epochs" in summary),
            *maps,
            Chart("Airmass and slews", partial(charts.draw_histograms, plan), 2.4),
            Chart("Use of time", partial(charts.draw_hours, summary["hours"]), 1.7),
        ],
        [Table("By band", _band_table(summary), ("Band",)), *_other_tables(plan, summary)],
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
        "At goal"
        if summary["objective"] in ("goal", "complete")
        else "Visited": "{completion:.1%}",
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
            f"{counted(len(plan), 'visit')}, {summary['retakes']:,} of them to be "
            "retaken. Mean airmass "
            f"{summary['mean_airmass']:.2f}, mean τ {summary['mean_tau']:.2f}, mean slew "
            f"{summary['mean_slew_deg'] or 0:.1f}°, "
            f"{summary['filter_changes_a_night']:.1f} filter changes a night, and at most "
            f"{summary['most_filter_changes_a_night']}."
        )
    if "epochs" in summary:
        facts.append(_cadence(summary))
    if summary["objective"] in ("goal", "complete") and summary["fields_finished"] is not None:
        finished = summary["fields_finished"]
        near = " A goal is met at 95%." * (summary["objective"] == "goal")
        facts.append(f"Fields finished in all their bands: {finished:.1%}.{near}")
    if (
        not summary["finished_utc"]
        and summary["hours"]["idle"] > sum(summary["hours"].values()) / 5
    ):
        strict = any(band.least_tau for band in plan.problem.telescope.bands.values())
        poor = ", or the Moon or the weather puts τ under a band's least_tau" * strict
        facts.append(f"Time is idle while no field that is still wanted is up{poor}.")
    if summary["finished_utc"]:
        facts.append(f"Every goal is met on {summary['finished_utc'][:10]}.")
    return facts


def _cadence(summary: dict[str, Any]) -> str:
    parts = {
        "sequences": "{:,} of them are sequences.",
        "paired_share": "Visits in pairs: {:.1%}.",
        "median_pair_gap_s": "Median gap in a pair: {:,.0f} s.",
        "median_epoch_gap_d": "Median nights between epochs: {:g}.",
        "on_cadence_share": "Gaps of one to two times the cadence: {:.1%}.",
    }
    told = [text.format(summary[key]) for key, text in parts.items() if summary[key]]
    return " ".join([f"{counted(summary['epochs'], 'epoch')}.", *told])


def _other_tables(plan: Plan[SurveyProblem], summary: dict[str, Any]) -> Iterator[Table]:
    if programmes := summary["programmes"]:
        columns = {
            "Programme": [name or "(none)" for name in programmes],
            "Hours": [f"{own['hours']:,.1f}" for own in programmes.values()],
            "Share": [f"{own['share']:.1%}" for own in programmes.values()],
        }
        yield Table("By programme", columns, ("Programme",))
    kinds = defaultdict[str, list[Dropped]](list)
    for entry in plan.dropped:
        kinds[entry.kind].append(entry)
    if kinds:
        columns = {
            "Never visited": list(kinds),
            "Rows": [f"{len(own):,}" for own in kinds.values()],
            "For example": [
                f"{own[0].name}: {own[0].detail}".rstrip(": ") for own in kinds.values()
            ],
        }
        yield Table("Left out", columns, ("Never visited", "For example"))
