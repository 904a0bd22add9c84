"""A survey as kernels see it.

A row is one field in one band. Rows are sorted across the sky, and a field's rows are adjacent.
Directions are ICRS: it is the zenith, the Sun and the Moon that are turned into that frame.
"""

from typing import NamedTuple

from skysched.core.arrays import Floats, Ints, Mask, Records
from skysched.telescope.mount import AIM, Mount

TABLE_STEPS = 1024
FIELDS_A_TILE = 12  # So many consecutive fields lie close together.
CELLS_A_DEG = 4  # Of the map of the mount's limits, in declination and in hour angle.
MOON_DRIFT_DEG = 0.05  # The most that the Moon strays from its place in the middle of a slot.

SLOT_S = 300.0  # The sky's light and the weather are constant within a slot.
FIELD = [("x", "f8"), ("y", "f8"), ("z", "f8"), ("first_row", "i8"), ("stop_row", "i8")]
ROW = [
    ("band", "i8"),
    ("open_s", "f8"),
    ("cycle_s", "f8"),  # The visit and the least overhead.
    ("weight", "f8"),
    ("per_scale", "f8"),
    ("least_tau", "f8"),
    ("sin_floor", "f8"),
    ("visit_s", "f8"),
    ("acquisition_s", "f8"),
    ("cos_moon_safe", "f8"),  # Of the Moon limit, with the drift added.
    ("cos_moon_least", "f8"),  # And with it taken off.
    ("first_window", "i8"),
    ("stop_window", "i8"),
    ("min_gap_s", "f8"),
    ("place", "i8"),  # Its field.
    ("target", "i8"),
    *AIM,
]
SLOT = [
    ("start_s", "f8"),
    ("end_s", "f8"),
    ("span_end_s", "f8"),
    ("night", "i8"),
    ("moon", "f8", 3),
    ("sun", "f8", 3),
    ("cos_moon_safe", "f8"),  # For the rows that have NaN there.
    ("cos_moon_least", "f8"),
    ("moon_ever_up", "?"),
    ("moon_always_up", "?"),
]


class Model(NamedTuple):
    fields: Records
    rows: Records
    windows_s: (
        Floats  # Opening and closing, for the constraints that have no form of their own here.
    )
    slots: Records
    weather_factor: (
        Floats  # By slot: the weather's factor on τ. Schedulers read only the present one.
    )
    usual_weather_factor: float
    light: Floats  # By slot, band and source.
    paths: Floats  # By band, sine of altitude and factor.
    lobes: Floats  # The aureole's and twilight's, by cosine.
    frames: Floats  # By night: three rows that turn ICRS to the date, and the Earth's velocity.
    clear_cells: Ints  # By declination and hour angle: how far on the mount's limits surely hold.
    possible: Mask  # Likewise: whether they may hold anywhere near.
    curve: Records
    saturation: float  # The depth, over scale, past which a row gains nothing.
    mount: Mount
    latitude_rad: float
    meridian_rad: float  # At time 0.
    lowest_sin_altitude: float
    lead_s: float  # Typically, from a decision to the middle of its visit.
    full_sky: bool
