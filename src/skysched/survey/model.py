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
UNLIMITED = 1 << 30
NOTHING = -1  # In place of a row.
FIELD = [
    *((axis, "f8") for axis in "xyz"),
    ("first_row", "i8"),
    ("stop_row", "i8"),
    # The rest are for cadence.
    ("cadence_d", "f8"),
    ("programme", "i8"),
    ("sequence", "?"),  # Its rows are taken back to back, in place of a pair.
    ("epoch_worth", "f8"),
    ("epoch_s", "f8"),  # The least time that an epoch takes.
]
ROW = [
    ("band", "i8"),
    ("open_s", "f8"),
    ("cycle_s", "f8"),  # The visit and the least overhead.
    ("weight", "f8"),
    ("per_scale", "f8"),
    ("least_tau", "f8"),
    ("max_seeing_arcsec", "f8"),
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
    ("per_best_tau", "f8"),  # Of the best that its position allows, in the usual seeing.
    ("single", "?"),  # It is one exposure to be taken.
    ("whole", "i8"),  # For `complete`: the row that keeps the count for its field.
    ("whole_worth", "f8"),
    ("series", "i8"),  # The row that keeps the turn for its place's tilings, or NOTHING.
    ("previous", "i8"),  # The tiling that must come before it, or NOTHING.
    ("following", "i8"),  # The next row of its sequence, or NOTHING.
    ("follows", "?"),
    ("epoch_worth", "f8"),  # What it adds to an epoch that is on cadence, at full quality.
    ("occupied_s", "f8"),  # The visit and the least transition that leads to it in an epoch.
    ("mix", "f8"),  # Its wanted share of its field's visits.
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
    seeing_arcsec: Floats  # By slot, at the zenith.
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
    free_sin_altitude: float  # Above it, the mount's limits may hold everywhere.
    lead_s: float  # Typically, from a decision to the middle of its visit.
    full_sky: bool
    most_filter_changes: int  # In a night.
    counts_fields: bool  # The objective is `complete`.
    counts_epochs: bool  # It is `cadence`.
    least_pair_gap_s: float
    most_pair_gap_s: float
