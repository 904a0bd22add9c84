"""A survey's odds under the weather."""

from functools import partial
from typing import Any

import numpy as np

from skysched.report.page import Chart, Page, Table, notes_of
from skysched.report.study_charts import draw_distributions, draw_fan
from skysched.studies.realisations import Realisations


def realisations_page(draws: Realisations) -> Page:
    survey, summary, count = draws.survey, draws.summary(), len(draws.seeds)
    aim = "at their goal" if survey.worth.has_goals else "visited"
    finished = round(summary["finished_share"] * count)
    nights, dates = (
        survey.calendar.nights,
        np.datetime64(survey.calendar.date) + np.arange(survey.calendar.nights + 1),
    )
    depths = {
        key.removeprefix("median_depth_s_"): v
        for key, v in draws.measures.items()
        if key.startswith("median_depth_s")
    }
    return Page(
        f"{survey.telescope.name}, {nights:,} nights from {survey.date}, "
        f"under {count:,} draws of the weather",
        [
            _headline(summary["percentiles"], aim, str(dates[-2])),
            f"It finishes in time in {finished:,} of {count:,} draws.",
            *notes_of(summary),
        ],
        [
            Chart(
                "Completion",
                partial(draw_fan, dates, 100 * draws.completion_by_night, f"Fields {aim} (%)"),
            ),
            Chart("Depth", partial(draw_distributions, depths, "Median depth (effective s)"), 2.6),
        ],
        [Table("Percentiles", _table(summary["percentiles"], list(depths)), ("Measure",))],
    )


def _headline(percentiles: dict[str, dict[str, Any]], aim: str, last_date: str) -> str:
    soon, usual, late = percentiles["finishing_date"].values()
    if usual:
        spread = f"between {soon} and {late}" if late else f"from {soon} to beyond {last_date}"
        return f"It finishes on {usual} in the median draw, and in eight of ten {spread}."
    reached = [
        f" {label} by {date}."
        for key, label in (("nine_tenths_date", "Nine tenths are"), ("half_done_date", "Half are"))
        if (date := percentiles[key]["p50"])
    ]
    share = percentiles["completion"]["p50"]
    short = f"It does not finish by {last_date}: in the median draw, {share:.1%} of the fields"
    return f"{short} are {aim}.{''.join(reached[:1])}"


def _table(percentiles: dict[str, dict[str, Any]], bands: list[str]) -> dict[str, list[str]]:
    layout = {
        "Completion": ("completion", "{:.1%}"),
        **{f"Median depth in {band}": (f"median_depth_s_{band}", "{:,.0f} s") for band in bands},
        "Half done": ("half_done_date", "{}"),
        "Nine tenths done": ("nine_tenths_date", "{}"),
        "Finished": ("finishing_date", "{}"),
        "Score": ("score", "{:,.1f}"),
        "Bound": ("bound", "{:,.1f}"),
    }
    return {"Measure": list(layout)} | {
        f"{level[1:]}%": [
            "not in time" if (mark := percentiles[key][level]) is None else form.format(mark)
            for key, form in layout.values()
        ]
        for level in percentiles["score"]
    }
