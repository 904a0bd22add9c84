"""The time between two visits: readout, slew, settling and filter change."""

import math
from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints, Numbers, Record, Records, Texts, records
from skysched.compiled import formula, inlined
from skysched.sky.ephemeris import unit_vectors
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


@inlined
def changes_filter(a: Record, b: Record) -> bool:
    return bool(a.filter != b.filter and min(a.filter, b.filter) != ANY_FILTER)


@inlined
def arc_deg(a: Record, b: Record) -> float:
    chord = math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2)
    return math.degrees(2 * math.asin(min(chord / 2, 1.0)))


@inlined
def _within_turn(angle_deg: float) -> float:
    return float(angle_deg - 360 * np.floor(angle_deg * (1 / 360)))


@inlined
def axes_slew_s(mount: Mount, a_deg: tuple[float, float], b_deg: tuple[float, float]) -> float:
    """Both axes move at once, and the slower decides."""
    if mount.wrap_deg >= 0:
        around_deg = _within_turn(a_deg[0] - mount.wrap_deg)
        around_deg -= _within_turn(b_deg[0] - mount.wrap_deg)
    else:
        around_deg = _within_turn(a_deg[0] - b_deg[0] + 180) - 180
    return max(
        abs(around_deg) * mount.around_s_per_deg, abs(a_deg[1] - b_deg[1]) * mount.towards_s_per_deg
    )


@inlined
def least_slew_s(mount: Mount, a: Record, b: Record) -> float:
    """The slew itself, or for an alt-az mount a time that it never beats."""
    if mount.model == EQUATORIAL:
        return axes_slew_s(mount, (a.ra_deg, a.dec_deg), (b.ra_deg, b.dec_deg))
    if mount.model == GREAT_CIRCLE:
        return arc_deg(a, b) * mount.around_s_per_deg
    # At best both axes move the aim at right angles, and the sky brings the target closer.
    deg_per_s = math.sqrt(mount.around_s_per_deg**-2 + mount.towards_s_per_deg**-2) + 0.0042
    return arc_deg(a, b) / deg_per_s
