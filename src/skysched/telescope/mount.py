"""The time between two visits: readout, slew, settling and filter change.

These formulas are the one transition. Kernels inline them, and `moves` runs them on arrays.
"""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import (
    Floats,
    Ints,
    Mask,
    Numbers,
    Record,
    Records,
    Texts,
    carried,
    records,
)
from skysched.core.compiled import formula, inlined
from skysched.sky.ephemeris import Sky, azimuth_deg, sin_altitude, unit_vectors
from skysched.sky.view import View
from skysched.telescope.description import Telescope

GREAT_CIRCLE, EQUATORIAL, ALT_AZ = range(3)
ANY_FILTER = -1
CHASE_MARGIN_S = 0.05  # Ends the search for the time at which a slew meets a moving target.

AIM = [(name, "f8") for name in ("x", "y", "z", "ra_deg", "dec_deg")] + [("filter", "i8")]


class Mount(NamedTuple):
    """A telescope's mechanics, for kernels. Its axes turn around a pole and towards it."""

    model: int
    around_s_per_deg: float
    towards_s_per_deg: float
    wrap_deg: float  # The azimuth that no slew crosses; negative for none.
    settle_s: float
    readout_s: float
    filter_change_s: float
    parallel: bool


def mount_of(telescope: Telescope) -> Mount:
    slew, instrument = telescope.slew, telescope.instrument
    model = {"great-circle": GREAT_CIRCLE, "equatorial": EQUATORIAL, "alt-az": ALT_AZ}[slew.model]
    around, towards = slew.axis_rates_deg_per_s
    wrap_deg = slew.wrap_azimuth_deg if model == ALT_AZ else None
    return Mount(
        model,
        1 / around,
        1 / towards,
        -1.0 if wrap_deg is None else float(wrap_deg),
        float(slew.settle_s),
        float(instrument.readout_s),
        float(instrument.filter_change_s),
        instrument.overheads == "parallel",
    )


def aims(ra_deg: Floats, dec_deg: Floats, filters: Ints) -> Records:
    """What the telescope is set to for each visit."""
    x, y, z = unit_vectors(ra_deg, dec_deg).T
    return records(len(x), AIM, x=x, y=y, z=z, ra_deg=ra_deg, dec_deg=dec_deg, filter=filters)


def filter_codes(names: Texts) -> Ints:
    """A number for each filter. A visit that names none takes any."""
    codes = {"": ANY_FILTER}
    return np.array([codes.setdefault(name, len(codes) - 1) for name in names], int)


def visit_s(mount: Mount, exposure_s: Numbers, count: Numbers) -> Numbers:
    """From a visit's first shutter opening to its last closing."""
    return count * exposure_s + (count - 1) * mount.readout_s


@formula
def overhead_s(mount: Mount, slew_s: Numbers, changes_filter: Numbers) -> Numbers:
    moving_s = slew_s + mount.settle_s
    filter_s = changes_filter * mount.filter_change_s
    if mount.parallel:
        return np.maximum(np.maximum(moving_s, filter_s), mount.readout_s)
    return moving_s + filter_s + mount.readout_s


@formula
def changes_filter(mounted: Numbers, wanted: Numbers) -> Numbers:
    return (mounted != wanted) & (mounted != ANY_FILTER) & (wanted != ANY_FILTER)


@inlined
def filter_after(mounted: int, wanted: int) -> int:
    """A visit that takes any filter leaves the mounted one in place."""
    return mounted if wanted == ANY_FILTER else wanted


@formula
def arc_deg(a: Record, b: Record) -> Numbers:
    chord = np.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2)
    return np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1.0)))


@formula
def _within_turn(angle_deg: Numbers) -> Numbers:
    return angle_deg - 360 * np.floor(angle_deg * (1 / 360))


@formula
def axes_slew_s(mount: Mount, a_deg: Numbers, b_deg: Numbers) -> Numbers:
    """Both axes move at once, and the slower decides."""
    if mount.wrap_deg >= 0:
        around_deg = _within_turn(a_deg[0] - mount.wrap_deg)
        around_deg -= _within_turn(b_deg[0] - mount.wrap_deg)
    else:
        around_deg = _within_turn(a_deg[0] - b_deg[0] + 180) - 180
    return np.maximum(
        abs(around_deg) * mount.around_s_per_deg, abs(a_deg[1] - b_deg[1]) * mount.towards_s_per_deg
    )


@formula
def least_slew_s(mount: Mount, a: Record, b: Record) -> Numbers:
    """The slew itself, or for an alt-az mount a time that it never beats."""
    if mount.model == EQUATORIAL:
        return axes_slew_s(mount, (a.ra_deg, a.dec_deg), (b.ra_deg, b.dec_deg))
    if mount.model == GREAT_CIRCLE:
        return arc_deg(a, b) * mount.around_s_per_deg
    # At best both axes move the aim at right angles, and the sky brings the target closer.
    deg_per_s = math.sqrt(mount.around_s_per_deg**-2 + mount.towards_s_per_deg**-2) + 0.0042
    return arc_deg(a, b) / deg_per_s


@formula
def axes_deg(latitude_rad: float, hour_angle_rad: Numbers, dec_rad: Numbers) -> Numbers:
    """An alt-az mount's azimuth and altitude."""
    height = np.minimum(sin_altitude(latitude_rad, hour_angle_rad, dec_rad), 1.0)
    return azimuth_deg(latitude_rad, hour_angle_rad, dec_rad), np.degrees(np.arcsin(height))


def moves(
    mount: Mount, sky: Sky, aim: Records, start_s: Floats, end_s: Floats
) -> tuple[Floats, Mask]:
    """The slew from each of some timed visits to the next, and whether the filter changes."""
    mounted = carried(aim.filter, aim.filter != ANY_FILTER)
    if mount.model == ALT_AZ:
        left, reached = (View.of(sky, aim.ra_deg, aim.dec_deg, s) for s in (end_s, start_s))
        slew_s = axes_slew_s(
            mount,
            (left.azimuth_deg[:-1], left.altitude_deg[:-1]),
            (reached.azimuth_deg[1:], reached.altitude_deg[1:]),
        )
    else:
        slew_s = least_slew_s(mount, aim[:-1], aim[1:])
    return slew_s, changes_filter(mounted[:-1], aim.filter[1:])
