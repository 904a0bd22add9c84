"""Equal-area maps of the sky, with east to the left."""

from collections.abc import Callable

import numpy as np

from skysched.core.arrays import Floats
from skysched.report.page import Axes, Canvas

_WIDEST_CYLINDER_DEG = 200.0  # A wider footprint is drawn on the whole sky.


def sky_axes(
    canvas: Canvas, ra_deg: Floats, dec_deg: Floats
) -> tuple[Axes, Callable[[Floats, Floats], tuple[Floats, Floats]]]:
    """Axes that hold these places, and what turns RA and declination into their coordinates."""
    around_deg = np.sort(ra_deg % 360)
    gaps_deg = np.diff(around_deg, prepend=around_deg[-1] - 360)
    width_deg = 360 - gaps_deg.max()
    middle_deg = around_deg[gaps_deg.argmax()] + width_deg / 2 if gaps_deg.max() > 5 else 180.0

    def west_deg(ra_deg: Floats) -> Floats:
        return (middle_deg - ra_deg + 180) % 360 - 180

    if width_deg > _WIDEST_CYLINDER_DEG:
        axes, marks_deg = canvas.add_subplot(projection="mollweide"), np.arange(0.0, 360, 60)
        marks_deg = marks_deg[np.abs(west_deg(marks_deg)) < 170]
        axes.set_xticks(
            np.radians(west_deg(marks_deg)),
            [f"{ra:.0f}°" for ra in marks_deg],
            size=8,
            color="0.35",
        )
        axes.set_yticks(np.radians([-60, -30, 0, 30, 60]))
        axes.grid(color="0.85", linewidth=0.5)
        return axes, lambda ra, dec: (np.radians(west_deg(ra)), np.radians(dec))
    axes = canvas.subplots()
    axes.set_yscale(
        "function",
        functions=(
            lambda deg: np.sin(np.radians(np.clip(deg, -90, 90))),
            lambda y: np.degrees(np.arcsin(np.clip(y, -1, 1))),
        ),
    )
    axes.xaxis.set_major_formatter(lambda west, _: f"{round(middle_deg - west, 1) % 360:g}")
    step_deg = next(step for step in (0.2, 1, 2, 5, 10, 30, 60) if width_deg / step < 8)
    marks_deg = west_deg(np.arange(0, 360, step_deg))
    axes.set_xticks(marks_deg[np.abs(marks_deg) <= width_deg / 2 + step_deg / 2])
    axes.set(xlabel="RA (°)", ylabel="Declination (°)")
    return axes, lambda ra, dec: (west_deg(ra), dec)


def draw_values(
    ra_deg: Floats, dec_deg: Floats, values: Floats, most: float, label: str, canvas: Canvas
) -> None:
    axes, project = sky_axes(canvas, ra_deg, dec_deg)
    size = np.clip((25_000 if axes.name == "mollweide" else 45_000) / len(values), 0.5, 80)
    dots = axes.scatter(
        *project(ra_deg, dec_deg), size, values, vmin=0, vmax=most, linewidths=0, rasterized=True
    )
    canvas.colorbar(dots, label=label, pad=0.02, shrink=0.9)
