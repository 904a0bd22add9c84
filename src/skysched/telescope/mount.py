"""The time between two visits: readout, slew, settling and filter change.

These formulas are the one transition. Kernels inline them, and `moves` runs them on arrays.
"""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import (
    Floats,
    Ints,
    Numbers,
    Record,
    Records,
    Texts,
    records,
)
from skysched.core.compiled import formula, inlined
from skysched.sky.ephemeris import azimuth_deg, sin_altitude, unit_vectors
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
    around_ramp_s: float  # From rest to full speed.
    towards_ramp_s: float
    dome_s_per_deg: float
    low_deg: float  # The ends of the cable wrap; infinite if there is none.
    high_deg: float
    flip_s: float
    settle_s: float
    readout_s: float
    filter_change_s: float
    parallel: bool


def mount_of(telescope: Telescope) -> Mount:
    slew, instrument = telescope.slew, telescope.instrument
    model = {"great-circle": GREAT_CIRCLE, "equatorial": EQUATORIAL, "alt-az": ALT_AZ}[slew.model]
    around, towards = slew.axis_rates_deg_per_s
    around_gain, towards_gain = slew.axis_accelerations_deg_per_s2
    low_deg, high_deg = slew.wrap_deg or (-math.inf, math.inf)
    return Mount(
        model,
        1 / around,
        1 / towards,
        around / around_gain,
        towards / towards_gain,
        (model == ALT_AZ) / (slew.dome_rate_deg_per_s or math.inf),
        float(low_deg),
        float(high_deg),
        float(slew.meridian_flip_s * (model != ALT_AZ)),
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
    return arc_over_deg(np.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2))


@formula
def arc_over_deg(chord: Numbers) -> Numbers:
    """The arc over a chord of the unit sphere."""
    return np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1.0)))


@formula
def near_deg(angle_deg: Numbers, centre_deg: Numbers) -> Numbers:
    """The same direction, within half a turn of the centre."""
    return angle_deg - 360 * np.floor((angle_deg - centre_deg) * (1 / 360) + 0.5)


@formula
def flip_s(mount: Mount, left_rad: Numbers, reached_rad: Numbers) -> Numbers:
    """What a German mount adds to a slew between two hour angles."""
    return mount.flip_s * (np.sin(left_rad) * np.sin(reached_rad) < 0)


@formula
def depends_on_time(mount: Mount) -> bool:
    return mount.model == ALT_AZ or mount.flip_s > 0


@formula
def axis_s(angle_deg: Numbers, s_per_deg: float, ramp_s: float) -> Numbers:
    """One axis speeds up, coasts if it reaches full speed, and slows down."""
    coasting_s = angle_deg * s_per_deg
    if ramp_s == 0:
        return coasting_s
    ramping_s = np.minimum(coasting_s, ramp_s)
    return 2 * np.sqrt(ramping_s * ramp_s) + coasting_s - ramping_s


@formula
def turn_s(mount: Mount, around_deg: Numbers, towards_deg: Numbers) -> Numbers:
    """Both axes move at once, and the slower decides."""
    return np.maximum(
        axis_s(around_deg, mount.around_s_per_deg, mount.around_ramp_s),
        axis_s(towards_deg, mount.towards_s_per_deg, mount.towards_ramp_s),
    )


@formula
def axes_slew_s(mount: Mount, a_deg: Numbers, b_deg: Numbers) -> Numbers:
    """With a wrap, azimuths are the mount's."""
    around_deg = a_deg[0] - b_deg[0]
    if mount.model != ALT_AZ or mount.high_deg == math.inf:
        around_deg = near_deg(around_deg, 0.0)
    slew_s = turn_s(mount, abs(around_deg), abs(a_deg[1] - b_deg[1]))
    if mount.dome_s_per_deg == 0:
        return slew_s
    # A dome takes the short way round, and may go on turning while the mount settles.
    dome_s = abs(near_deg(around_deg, 0.0)) * mount.dome_s_per_deg
    return np.maximum(slew_s, dome_s - mount.settle_s)


@formula
def least_slew_s(mount: Mount, a: Record, b: Record) -> Numbers:
    """The slew itself, or for an alt-az mount a time that it never beats."""
    if mount.model == EQUATORIAL:
        return axes_slew_s(mount, (a.ra_deg, a.dec_deg), (b.ra_deg, b.dec_deg))
    return least_slew_over_s(mount, arc_deg(a, b))


@formula
def least_slew_over_s(mount: Mount, apart_deg: Numbers) -> Numbers:
    """A time that no slew over this arc beats, whichever way it lies."""
    if mount.model == GREAT_CIRCLE:
        return axis_s(apart_deg, mount.around_s_per_deg, mount.around_ramp_s)
    # At best both axes move the aim at right angles, and the sky brings the target closer.
    deg_per_s = math.sqrt(mount.around_s_per_deg**-2 + mount.towards_s_per_deg**-2) + 0.0042
    return apart_deg / deg_per_s


@formula
def axes_deg(latitude_rad: float, hour_angle_rad: Numbers, dec_rad: Numbers) -> Numbers:
    """An alt-az mount's azimuth and altitude."""
    height = np.minimum(sin_altitude(latitude_rad, hour_angle_rad, dec_rad), 1.0)
    return azimuth_deg(latitude_rad, hour_angle_rad, dec_rad), np.degrees(np.arcsin(height))
