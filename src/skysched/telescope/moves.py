"""The moves between visits that are already timed, with the cable wrap that each is on."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Records, carried
from skysched.sky.ephemeris import Pointing, Sky
from skysched.sky.view import View
from skysched.telescope.mount import (
    ALT_AZ,
    ANY_FILTER,
    Mount,
    axes_slew_s,
    changes_filter,
    depends_on_time,
    flip_s,
    least_slew_s,
    near_deg,
    overhead_s,
)

_SPARE_DEG = 0.02
_DAYTIME_S = 4 * 3600.0  # After so long a wait, the filter that is next needed is in place.


class Moves(NamedTuple):
    """From each visit to the next; and for each visit, the mount's azimuth at its start."""

    slew_s: Floats
    new_filter: Mask
    azimuth_deg: Floats  # NaN for a visit that tracks past the end of every wrap.


def culmination_deg(pointing: Pointing) -> Floats:
    """The azimuth at which each target culminates. Its track stays within half a turn of that."""
    return np.where(pointing.dec_deg < pointing.latitude_deg, 180.0, 0.0)


def moves(
    mount: Mount, sky: Sky, aim: Records, start_s: Floats, end_s: Floats, acquisition_s: Floats
) -> Moves:
    by_day = np.append(True, start_s[1:] - end_s[:-1] > _DAYTIME_S)
    mounted = carried(aim.filter, (aim.filter != ANY_FILTER) | by_day)
    new_filter = changes_filter(mounted[:-1], aim.filter[1:])
    if not depends_on_time(mount):
        return Moves(least_slew_s(mount, aim[:-1], aim[1:]), new_filter, np.zeros(len(aim)))
    began, left = (View.of(sky, aim.ra_deg, aim.dec_deg, s) for s in (start_s, end_s))
    if mount.model != ALT_AZ:
        flips_s = flip_s(mount, left.hour_angle_rad[:-1], began.hour_angle_rad[1:])
        return Moves(
            least_slew_s(mount, aim[:-1], aim[1:]) + flips_s, new_filter, np.zeros(len(aim))
        )
    began_deg, left_deg = (
        near_deg(view.azimuth_deg, culmination_deg(view)) for view in (began, left)
    )

    def slews_s(from_deg: Floats, to_deg: Floats) -> Floats:
        shape = (-1, *[1] * (from_deg.ndim - 1))
        heights_deg = left.altitude_deg[:-1].reshape(shape), began.altitude_deg[1:].reshape(shape)
        found_s: Floats = axes_slew_s(
            mount, (from_deg[:-1], heights_deg[0]), (to_deg[1:], heights_deg[1])
        )
        return found_s

    if mount.high_deg == np.inf:
        return Moves(slews_s(left_deg, began_deg), new_filter, began.azimuth_deg)
    # A visit can be on one of two wraps at most: the lowest that holds it, or the next.
    lowest = np.ceil((mount.low_deg - _SPARE_DEG - np.minimum(began_deg, left_deg)) / 360)
    began_on, left_on = (
        angle[:, None] + 360 * (lowest[:, None] + [0, 1]) for angle in (began_deg, left_deg)
    )
    within = np.maximum(began_on, left_on) <= mount.high_deg + _SPARE_DEG
    slew_s = slews_s(left_on[:, :, None], began_on[:, None, :])
    lack_s = (
        overhead_s(mount, slew_s, new_filter[:, None, None])
        - (start_s[1:] - acquisition_s - end_s[:-1])[:, None, None]
    )
    wrap, rows = (
        _best_wraps(np.maximum(lack_s, 0) + 1e-6 * slew_s, within[:, 1]),
        np.arange(len(aim)),
    )
    azimuth_deg = np.where(within[:, 0], began_on[rows, wrap], np.nan)
    return Moves(slew_s[rows[:-1], wrap[:-1], wrap[1:]], new_filter, azimuth_deg)


def _best_wraps(cost: Floats, either: Mask) -> Ints:
    """By dynamic programming, over each run of visits that could be on either wrap."""
    wrap, total = np.zeros(len(either), int), np.zeros((len(either), 2))
    free = np.flatnonzero(either).tolist()
    for visit in free:
        if visit:
            before = total[visit - 1] if either[visit - 1] else np.array([0, np.inf])
            total[visit] = (before[:, None] + cost[visit - 1]).min(axis=0)
    for visit in reversed(free):
        onward = cost[visit, :, wrap[visit + 1]] if visit + 1 < len(either) else 0
        wrap[visit] = np.argmin(total[visit] + onward)
    return wrap
