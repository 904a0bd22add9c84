"""The columns of a list, and the values that each may hold."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.errors import InputError
from skysched.core.units import in_unit


class Range(NamedTuple):
    """The values that a column may hold, and what an empty cell means. NaN means not set."""

    low: float
    high: float
    default: float | None = np.nan
    whole: bool = False

    def excludes(self, values: Floats) -> Mask:
        outside: Mask = (values < self.low) | (values > self.high)
        return outside | (self.whole & (np.floor(values) < values))

    def __str__(self) -> str:
        return f"a {'whole ' * self.whole}number from {self.low:g} to {self.high:g}"


RANGES = {
    "ra_deg": Range(-360, 360, None),
    "dec_deg": Range(-90, 90, None),
    "exposure_s": Range(0.001, 1e6),
    "count": Range(1, 100_000, 1, whole=True),
    "priority": Range(-1e12, 1e12, 1),
    "earliest_s": Range(-1e10, 1e10),
    "latest_s": Range(-1e10, 1e10),
    "max_airmass": Range(1, 1000),
    "min_altitude_deg": Range(0, 90),
    "min_moon_separation_deg": Range(0, 180),
    "goal_s": Range(0.001, 1e9),
    "tiling": Range(-1e9, 1e9),
    "cadence_d": Range(1, 100),
    "visits": Range(1, 100, 1, whole=True),
    "min_visits": Range(1, 100),
    "min_gap_s": Range(0, 1e9),
    "nights": Range(0, 10_000, 1, whole=True),
    "min_gap_d": Range(0, 10_000),
    "required": Range(0, 1, 0, whole=True),
    "mag": Range(-30, 40),
    "acquisition_s": Range(0, 86_400),
    "max_sun_altitude_deg": Range(-90, 0),
    "max_moon_illumination": Range(0, 1),
    "max_seeing_arcsec": Range(0.01, 20),
    "asap": Range(0, 1, 0, whole=True),
    "period_d": Range(0.001, 1e6),
    "t0_bjd": Range(2.4e6, 2.5e6),
    "duration_h": Range(0.001, 1000),
    "baseline_s": Range(0, 86_400),
    "phase_min": Range(-1, 2),
    "phase_max": Range(-1, 2),
    "pm_ra_mas_per_yr": Range(-1e5, 1e5),
    "pm_dec_mas_per_yr": Range(-1e5, 1e5),
    "pm_epoch_yr": Range(1900, 2100),
}


TEXTS = "filter", "group", "one_of", "calibrator_for", "companion_of", "programme"


def with_exposure(exposure_s: Floats, default_s: float | None) -> Floats:
    """`default_s` serves the rows that give none."""
    allowed, default_s = RANGES["exposure_s"], in_unit("exposure_s", default_s)
    if default_s is not None and not allowed.low <= default_s <= allowed.high:
        raise InputError(f"The exposure is {default_s:g} s. Give {allowed}.")
    return np.nan_to_num(exposure_s, nan=default_s or np.nan)


class ExposureTable(NamedTuple):
    """Exposures that depend on the start time, in order of target and then of time."""

    target: Ints
    start_s: Floats
    exposure_s: Floats

    def checked(self, rows: int) -> ExposureTable:
        target, (start_s, exposure_s) = np.asarray(self.target, int), np.array(self[1:], float)
        in_order = (np.diff(target) > 0) | (np.diff(target) == 0) & (np.diff(start_s) > 0)
        sound = (target >= 0) & (target < rows) & np.isfinite(start_s + exposure_s)
        if not (in_order.all() and (sound & (exposure_s > 0)).all()):
            raise InputError("An exposure table needs rows of the list, and times, in order.")
        return ExposureTable(target, start_s, exposure_s)
