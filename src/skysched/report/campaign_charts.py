"""The charts of a campaign's plan."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skysched.campaign.problem import CampaignProblem
from skysched.core.arrays import Floats
from skysched.core.times import DAY_S
from skysched.model.plan import Plan
from skysched.night.notes import moon_lit
from skysched.report.page import Canvas

_MOST_COLOURS = 20
_MOST_DATES = 62


def colours_of(names: Sequence[str]) -> dict[str, Any]:
    """The strong shades first."""
    from matplotlib import colormaps

    shades = [colormaps["tab20"](n) for n in (*range(0, 20, 2), *range(1, 20, 2))]
    return {name: shades[place % _MOST_COLOURS] for place, name in enumerate(names)}


def draw_calendar(plan: Plan[CampaignProblem], canvas: Canvas) -> None:
    """Who has the telescope: a row for each night, over the time allocated."""
    campaign, visits, axes = plan.problem, plan.visits, canvas.subplots()
    nights, owners = campaign.each_night, campaign.targets.programme[visits.target]
    noons_s, night = np.array([own.noon_s for own in nights]), campaign.night_of(visits.start_s)
    noon_h = noons_s[0] % DAY_S / 3600
    spans = campaign.calendar.spans
    layers = [
        ("Idle, or moving", campaign.night_of(spans.opens), spans.opens, spans.closes, "0.85")
    ]
    by = owners if any(campaign.targets.programme) else visits.filter
    for name, colour in colours_of(sorted(set(by))).items():
        own = by == name
        layers.append(
            (name or "Visits", night[own], visits.start_s[own], visits.end_s[own], colour)
        )
    for label, row, start_s, end_s, colour in layers:
        ends_h = noon_h + (np.array([start_s, end_s]) - noons_s[row]) / 3600
        corners = np.stack(
            [ends_h[[0, 1, 1, 0]].T, row[:, None] + [-0.42, -0.42, 0.42, 0.42]], axis=-1
        )
        axes.add_collection(
            _polygons(
                corners,
                label=f" {label[:24]}",
                facecolor=colour,
                linewidth=0,
                rasterized=len(visits) > 500,
            )
        )
    axes.autoscale_view()
    step = len(nights) // _MOST_DATES + 1
    labels = [f"{own.date:%b %d}  {moon_lit(own):4.0%}" for own in nights[::step]]
    axes.set_yticks(np.arange(len(nights))[::step], labels, size=8)
    axes.xaxis.set_major_formatter(
        lambda hours, _: f"{int(hours) % 24:02}:{round(hours % 1 * 60):02}"
    )
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="UT", ylabel="Night, and Moon", ylim=(len(nights) - 0.4, -0.6))
    if len(layers) <= _MOST_COLOURS + 1:
        for text in canvas.legend(loc="outside lower center", ncols=4, fontsize=8.5).get_texts():
            text.set_parse_math(False)


def _polygons(corners: Floats, **style: Any) -> Any:
    from matplotlib.collections import PolyCollection

    return PolyCollection(list(corners), **style)


def draw_completion(programmes: dict[str, dict[str, float]], canvas: Canvas) -> None:
    axes, places = canvas.subplots(), np.arange(len(programmes))
    shares = [100 * own["completion"] for own in programmes.values()]
    bars = axes.barh(places, shares, color=list(colours_of(list(programmes)).values()))
    axes.bar_label(
        bars, [f"{own['hours']:,.1f} h" for own in programmes.values()], padding=3, size=9
    )
    axes.set_yticks(places, [name[:24] or "(none)" for name in programmes], parse_math=False)
    axes.set(
        xlabel="Of the time asked for, % observed by the end",
        xlim=(0, 115),
        xticks=range(0, 101, 25),
    )
    axes.invert_yaxis()
