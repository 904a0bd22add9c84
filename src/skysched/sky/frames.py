"""Positions and proper motions from older equinoxes, into ICRS."""

from typing import Any

import numpy as np

from skysched.core.arrays import Columns
from skysched.core.times import J2000_S
from skysched.sky.positions import YEAR_S, Positions

_BASELINE_YR = 50.0


def to_icrs(place: Columns, equinox_yr: float) -> Columns:
    """`place` has a list's columns of position and motion. A negative equinox is FK4's."""
    from astropy.coordinates import SkyCoord

    epoch_yr = np.nan_to_num(place["pm_epoch_yr"], nan=abs(equinox_yr))
    motion = place["pm_ra_mas_per_yr"], place["pm_dec_mas_per_yr"]
    positions = Positions(place["ra_deg"], place["dec_deg"], *motion, epoch_yr)
    frame, equinox = ("fk4", f"B{-equinox_yr}") if equinox_yr < 0 else ("fk5", f"J{equinox_yr}")

    def at(years: float) -> Any:
        time_s = J2000_S + (epoch_yr + years - 2000) * YEAR_S
        moved = positions.ra_dec_deg(np.arange(len(epoch_yr)), time_s)
        date = f"J{abs(equinox_yr) + years}"  # FK4 itself turns slowly against the stars.
        return SkyCoord(*moved, unit="deg", frame=frame, equinox=equinox, obstime=date).icrs.frame

    first, moving = at(0), ~np.isnan(motion).all(axis=0)
    offsets = SkyCoord(first).spherical_offsets_to(SkyCoord(at(_BASELINE_YR)))
    east, north = (np.where(moving, offset.mas / _BASELINE_YR, np.nan) for offset in offsets)
    return {
        "ra_deg": first.ra.deg,
        "dec_deg": first.dec.deg,
        "pm_ra_mas_per_yr": east,
        "pm_dec_mas_per_yr": north,
        "pm_epoch_yr": epoch_yr,
    }
