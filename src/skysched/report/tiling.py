"""A tiling: the map with its tiles, the probability against time, and the timeline."""

from functools import partial
from pathlib import Path

import erfa
import numpy as np

from skysched.core.arrays import Floats
from skysched.core.times import DAY_S, format_time
from skysched.model.plan import Plan
from skysched.report.night import efficiency
from skysched.report.page import Canvas, Chart, Page, counted, notes_of
from skysched.report.sky_maps import sky_axes
from skysched.report.timeline import left_out, timeline
from skysched.sky.ephemeris import unit_vectors
from skysched.telescope.camera import Camera
from skysched.tiling.problem import TilingProblem

_MOST_POINTS = 10_000


def tiling_page(plan: Plan[TilingProblem]) -> Page:
    tiling, summary = plan.problem, plan.summary()
    event = (
        f" The event was at {summary['event_utc'][:19].replace('T', ' ')} UT."
        if summary["event_utc"]
        else ""
    )
    before = f", of which {summary['covered_before']:.1%} was already done" * bool(
        summary["covered_before"]
    )
    ends = (summary[key][:16].replace("T", " ") for key in ("start_utc", "end_utc"))
    facts = [
        f"It covers {plan.score:.2%} of the probability{before}, against a bound of "
        f"{plan.bound:.2%}: {plan.verdict}.",
        f"The 90% region is {summary['area_90_deg2']:,.0f} square degrees. Of the whole map, "
        f"{summary['observable']:.1%} is in a field that can be observed in the time.{event}",
        " ".join(
            [
                f"{counted(summary['tiles'], 'tile')} in {', '.join(summary['bands'])}.",
                *efficiency(summary),
            ]
        ),
    ]
    return Page(
        f"{summary['telescope']} on {Path(summary['map']).name}, from {' to '.join(ends)} UT",
        [*facts, *notes_of(summary)],
        [
            Chart("Tiles on the map", partial(_draw_tiles, plan), 3.8),
            Chart("Probability covered", partial(_draw_progress, plan), 3.0),
        ],
        [
            timeline(tiling, plan.visits, plan.columns)._replace(leads=True),
            left_out("Likely fields left out", plan.dropped),
        ],
    )


def _draw_tiles(plan: Plan[TilingProblem], canvas: Canvas) -> None:
    """Each dot is an equal part of the probability.

    A tile's colour is the time of its first visit.
    """
    from matplotlib.collections import LineCollection

    tiling, points = plan.problem, plan.problem.points
    shown = slice(None, None, len(points) // _MOST_POINTS + 1)
    _, firsts = np.unique(tiling.field[plan.visits.target], return_index=True)
    tiles = plan.visits.take(firsts)
    ra_deg, dec_deg = _outlines(tiling.camera, tiles.ra_deg, tiles.dec_deg)
    sample = slice(len(points) // 400, None, len(points) // 200)
    axes, project = sky_axes(
        canvas, np.append(points.ra_deg[sample], ra_deg), np.append(points.dec_deg[sample], dec_deg)
    )
    dots = project(points.ra_deg[shown], points.dec_deg[shown])
    axes.plot(*dots, ".", color="#c0392b", alpha=0.3, ms=2, markeredgewidth=0, rasterized=True)
    x, y = project(ra_deg, dec_deg)
    # An outline that crosses the edge of the map is not drawn across it.
    across = np.abs(np.diff(x, axis=1, prepend=x[:, :1])) > (
        np.pi if axes.name == "mollweide" else 180
    )
    lines = LineCollection(
        list(np.stack([np.where(across, np.nan, x), y], axis=-1)), linewidths=0.9, cmap="viridis"
    )
    lines.set_array((tiles.start_s - tiling.origin_s) / 3600)
    axes.add_collection(lines)
    if axes.name != "mollweide":
        own = project(
            np.append(points.ra_deg[sample], ra_deg), np.append(points.dec_deg[sample], dec_deg)
        )
        axes.set(xlim=(own[0].min(), own[0].max()), ylim=(own[1].min(), own[1].max()))
    if len(tiles):
        canvas.colorbar(
            lines, label=f"Hours from {format_time(tiling.origin_s)} UT", pad=0.02, shrink=0.8
        )


def _outlines(camera: Camera, ra_deg: Floats, dec_deg: Floats) -> tuple[Floats, Floats]:
    """A row for each pointing: the hull of the camera, without the gaps between its chips."""
    corners, angle = np.concatenate(camera.corners), np.linspace(0, 2 * np.pi, 25) + 0.1
    east, north = corners[(corners @ [np.cos(angle), np.sin(angle)]).argmax(axis=0)].T[:, :, None]
    ra_deg, dec_deg = ra_deg[:, None], dec_deg[:, None]
    places = (
        unit_vectors(ra_deg, dec_deg)
        + east * unit_vectors(ra_deg + 90, 0)
        + north * unit_vectors(ra_deg, dec_deg + 90)
    )
    ra_deg, dec_deg = np.degrees(erfa.c2s(places))
    return ra_deg % 360, dec_deg


def _draw_progress(plan: Plan[TilingProblem], canvas: Canvas) -> None:
    tiling, axes = plan.problem, canvas.subplots()
    zero_s = np.fmin(tiling.skymap.time_s, tiling.origin_s)
    zero_s = zero_s if tiling.origin_s - zero_s < 10 * DAY_S else tiling.origin_s
    calendar, covered = tiling.calendar, np.append(tiling.covered_before, plan.columns["covered"])
    time_h = (
        np.concatenate([[calendar.start_s], plan.visits.end_s, [calendar.end_s]]) - zero_s
    ) / 3600
    for opens_s, closes_s in zip(*calendar.spans[1:], strict=True):
        axes.axvspan((opens_s - zero_s) / 3600, (closes_s - zero_s) / 3600, color="0.93")
    axes.step(time_h, 100 * np.append(covered, covered[-1]), where="post", label="In every band")
    axes.axhline(100 * plan.bound, color="0.3", linestyle="--", label="Bound")
    since = "the event" if zero_s == tiling.skymap.time_s else f"{format_time(zero_s)} UT"
    axes.set(
        xlabel=f"Hours since {since}; dark time is shaded", ylabel="Probability (%)", ylim=(0, None)
    )
    axes.legend(loc="lower right")
