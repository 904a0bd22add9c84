"""Fields for a camera that may point anywhere: the best of a few lattices over the map."""

import math
from itertools import product

import erfa
import numpy as np

from skysched.core.arrays import Floats, Mask
from skysched.core.windows import even_grid
from skysched.model.calendar import Calendar
from skysched.sky.atmosphere import altitude_at_deg
from skysched.sky.ephemeris import normalised, unit_vectors
from skysched.telescope.camera import Camera
from skysched.telescope.description import Telescope
from skysched.tiling.cover import Points

_MOST_FIELDS = 20_000
_SHIFTS = (0.0, 0.0), (0.5, 0.5), (0.5, 0.0), (0.0, 0.5)  # From the map's peak, in steps.


def laid(points: Points, wanted: Mask, tiles: int) -> tuple[Floats, Floats]:
    """RA and declination.

    `wanted` marks the points that count, and about `tiles` can be observed.
    """
    camera, best, most = points.camera, (points.ra_deg[:1], points.dec_deg[:1]), -1.0
    if not wanted.any():
        return best
    ra_deg, dec_deg = points.ra_deg[wanted], points.dec_deg[wanted]
    peak = _peak(ra_deg, dec_deg, float(np.degrees(camera.reach)))
    for steps, shift in product(_steps_deg(camera), _SHIFTS):
        fields = _lattice(ra_deg, dec_deg, peak, steps, shift, min(12 * tiles + 100, _MOST_FIELDS))
        held = points.held_by(*(part[: 2 * tiles] for part in fields))
        held = held.take(np.argsort(-held.totals(1.0 * wanted), kind="stable")[:tiles])
        # Of lattices that cover as much, the one that covers it in fewer tiles.
        turn = np.full(len(points), np.inf)
        np.minimum.at(turn, held.members, held.owners)
        if (merit := (1 - 0.05 * turn / tiles)[wanted & (turn < np.inf)].sum()) > most:
            best, most = fields, merit
    return best


def ever_up(points: Points, telescope: Telescope, calendar: Calendar) -> Mask:
    """Roughly, the points that are high enough at some dark time."""
    spans, limits = calendar.spans, telescope.limits
    time_s = np.concatenate([even_grid(*span, 1800) for span in zip(*spans[1:], strict=True)])
    zenith = unit_vectors(
        np.degrees(calendar.sky.meridian_rad(time_s)), telescope.site.latitude_deg
    )
    floor_deg = max(
        float(altitude_at_deg(np.array(limits.airmass_limit))), limits.min_altitude_deg or 0
    )
    places, up = (
        unit_vectors(points.ra_deg, points.dec_deg).astype("f4"),
        np.zeros(len(points), bool),
    )
    for own in zenith.astype("f4"):
        up |= places @ own > math.sin(math.radians(floor_deg) - points.camera.reach)
    return up


def _steps_deg(camera: Camera) -> list[tuple[float, float, float]]:
    """Along a row, between rows, and the part of a step by which each row is shifted."""
    width_deg, height_deg = (
        np.degrees(np.arctan(np.ptp(np.concatenate(camera.corners), axis=0) / 2)) * 2
    )
    if camera.area_deg2 > 0.82 * width_deg * height_deg:
        return [(width_deg, height_deg, 0.0)]
    # A round one either leaves small holes or overlaps.
    return [(width_deg * part, height_deg * part * 3**0.5 / 2, 0.5) for part in (1.0, 3**0.5 / 2)]


def _peak(ra_deg: Floats, dec_deg: Floats, size_deg: float) -> Floats:
    """The middle of the densest stretch that is the camera's size."""
    places = unit_vectors(ra_deg, dec_deg)
    some = places[:: len(places) // 1500 + 1]
    near = math.cos(math.radians(size_deg))
    centre = some[(some @ some.T > near).sum(axis=1).argmax()]
    for _ in range(5):
        centre = normalised(places[places @ centre > near].sum(axis=0) + 1e-9 * centre)
    peak: Floats = np.degrees(erfa.c2s(centre))
    return peak


def _lattice(
    ra_deg: Floats,
    dec_deg: Floats,
    peak: Floats,
    steps: tuple[float, float, float],
    shift: tuple[float, float],
    most: int,
) -> tuple[Floats, Floats]:
    """The cells that hold most points, in that order.

    Each row is whole, and closes up towards the pole.
    """
    along_deg, between_deg, stagger = steps
    row = np.round((dec_deg - peak[1]) / between_deg - shift[1])
    row_deg = np.clip(peak[1] + (row + shift[1]) * between_deg, -90, 90)
    widest = np.cos(np.radians(np.maximum(np.abs(row_deg) - between_deg / 2 * (not stagger), 0)))
    count = np.maximum(np.ceil(360 * widest / along_deg), 1)
    offset = shift[0] + stagger * (row % 2)
    column = np.round((ra_deg - peak[0]) * count / 360 - offset) % count
    _, example, sizes = np.unique(row * 1e7 + column, return_index=True, return_counts=True)
    own = example[np.argsort(-sizes, kind="stable")[:most]]
    return ((peak[0] + (column + offset)[own] * 360 / count[own]) % 360).round(6), row_deg[
        own
    ].round(6)
