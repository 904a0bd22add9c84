"""The charts of many runs: episodes of training, schedulers compared, and draws of weather."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from skysched.core.arrays import Floats, Texts
from skysched.learning.agents import Agent
from skysched.report.axes import label_dates
from skysched.report.page import Canvas, Chart, Page


def draw_learning_curve(scores: Floats, measure: str, canvas: Canvas) -> None:
    axes, episodes = canvas.subplots(), np.arange(1, len(scores) + 1)
    axes.plot(episodes, scores, ".", markersize=2, color="C0", alpha=0.35, rasterized=True)
    if len(scores) > 1:
        groups = np.array_split(episodes, min(len(scores), max(10, int(len(scores) ** 0.5))))
        means = [(group.mean(), scores[group - 1].mean()) for group in groups]
        axes.plot(*np.transpose(means), color="C1", label="Mean of each block")
        axes.legend(loc="lower right")
    axes.set(xlabel="Episode", ylabel=measure)


def draw_intervals(
    names: Sequence[str], runs: Floats, reach: Floats, label: str, canvas: Canvas, log: bool = False
) -> None:
    """`runs` has a row for each name, and `reach` is the half-width of its mean's interval."""
    axes, places = canvas.subplots(), np.arange(len(names))
    axes.plot(runs, places, "|", color="0.65", markersize=9)
    axes.errorbar(runs.mean(axis=1), places, xerr=np.nan_to_num(reach), fmt="o", capsize=4)
    axes.set_yticks(places, names, parse_math=False)
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5), xscale="log" if log else "linear")
    axes.grid(axis="x", color="0.92")


def draw_fan(dates: Texts, runs: Floats, label: str, canvas: Canvas) -> None:
    """`runs` has a row for each draw of the weather, and a column for each date."""
    axes, nights = canvas.subplots(), np.arange(len(dates))
    label_dates(axes.xaxis, dates, 0)
    least, low, median, high, most = np.percentile(runs, [0, 10, 50, 90, 100], axis=0)
    axes.fill_between(nights, least, most, color="C0", alpha=0.15, linewidth=0, label="All draws")
    axes.fill_between(nights, low, high, color="C0", alpha=0.35, linewidth=0, label="10% to 90%")
    axes.plot(nights, median, label="Median")
    axes.set(ylabel=label, ylim=(0, 102))
    axes.margins(x=0)
    axes.legend(loc="lower right")


def draw_distributions(samples: dict[str, Floats], label: str, canvas: Canvas) -> None:
    axes = canvas.subplots()
    for name, values in samples.items():
        axes.ecdf(values, label=f" {name}")
    axes.set(xlabel=label, ylabel="Share at or below", ylim=(0, 1.02))
    if len(samples) > 1:
        for text in axes.legend().get_texts():
            text.set_parse_math(False)


def draw_evaluations(evaluations: Floats, measure: str, canvas: Canvas) -> None:
    axes = canvas.subplots()
    axes.plot(*evaluations.T, "o-")
    axes.set(xlabel="Steps", ylabel=measure)


def learning_page(agent: Agent) -> Page:
    """An agent of format version 1 has only its episodes."""
    measure, charts = agent.settings.get("evaluations"), []
    if len(agent.evaluations):
        charts.append(
            Chart("Evaluations", partial(draw_evaluations, agent.evaluations, str(measure)))
        )
    episodes_measure = agent.settings.get("curve", "Score")
    # The raw scores of a family's episodes differ by problem, and show nothing of learning.
    if not charts or (len(agent.curve) and measure in (None, episodes_measure)):
        charts.append(
            Chart(
                "Episodes, while exploring",
                partial(draw_learning_curve, agent.curve, episodes_measure),
            )
        )
    return Page(f"{agent.method} for a {agent.kind}", [], charts)
