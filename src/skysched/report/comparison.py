"""Schedulers side by side, with intervals."""

from functools import partial

import numpy as np

from skysched.core.arrays import Floats
from skysched.report.page import Chart, Page, Table, counted
from skysched.report.study_charts import draw_intervals
from skysched.studies.comparison import Comparison, reach


def comparison_page(comparison: Comparison) -> Page:
    lead, height_in = (
        100 * (comparison.share - comparison.share[0]),
        0.9 + 0.32 * len(comparison.names),
    )
    columns = {
        "Scheduler": comparison.names,
        "Score": _with_intervals(comparison.score, ",.1f"),
        "% of bound": _with_intervals(100 * comparison.share, ".2f"),
        "Lead": ["", *_with_intervals(lead, "+.2f")[1:]],
        "Visits": [f"{visits:,.0f}" for visits in comparison.visits.mean(1)],
        "Seconds": _with_intervals(comparison.solve_s, ".2f"),
    }
    charts = [
        Chart(
            title,
            partial(draw_intervals, comparison.names, values, reach(values), label, log=log),
            height_in,
        )
        for title, values, label, log in (
            ("Score", comparison.score, "Score", False),
            ("Share of the bound", 100 * comparison.share, "% of the bound", False),
            ("Time", np.maximum(comparison.solve_s, 1e-4), "Seconds", True),
        )
    ]
    facts = [
        _winner(comparison),
        "Means with 95% intervals. Lead is over the first, seed by seed, in % of the bound.",
    ]
    if (comparison.visits == 0).any() and comparison.visits.any():
        facts.append("A run that misses a required target has no plan, and scores 0.")
    title = (
        f"Schedulers compared over {counted(len(comparison.seeds), 'seed')}: {comparison.subject}"
    )
    return Page(title, facts, charts, [Table("Results", columns, ("Scheduler",))])


def _winner(comparison: Comparison) -> str:
    """Only where its lead over each of the others has an interval clear of zero."""
    best, names = int(comparison.share.mean(1).argmax()), comparison.names
    lead = comparison.share[best] - comparison.share
    level = [
        name
        for name, clear in zip(names, lead.mean(1) > reach(lead) + 1e-12, strict=True)
        if not clear
    ]
    if len(comparison.seeds) == 1:
        return f"One seed cannot tell a winner. On it, {names[best]} scores most."
    if len(level) == 1:
        return f"Best: {names[best]}."
    return f"No clear winner among {', '.join(level[:-1])} and {level[-1]}."


def _with_intervals(runs: Floats, form: str) -> list[str]:
    return [
        f"{mean:{form}}" + ("" if np.isnan(half) else f" ± {half:{form.lstrip('+')}}")
        for mean, half in zip(runs.mean(axis=1), reach(runs), strict=True)
    ]
