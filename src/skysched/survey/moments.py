"""Moments: stretches of the survey's time, each offered to whichever row values it most."""

from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Ints, Record, Records, records
from skysched.core.compiled import inlined, kernel
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.survey.model import Model
from skysched.survey.view import (
    along,
    cell_of,
    equatorial_rad,
    fiducial_tau,
    in_window,
    is_moonlit,
    lobes_at,
    zenith_and_drift,
)

ABERRATION = 1.1e-4  # In the sine of altitude.
MOMENT = [
    ("slot", "i8"),
    ("time_s", "f8"),
    ("reach_s", "f8"),  # Its τ holds for any visit whose middle is this near.
    ("zenith", "f8", 3),
    ("drift", "f8", 3),  # The zenith's, in a second.
    ("weather_factor", "f8"),
    ("seeing_arcsec", "f8"),
    ("length_s", "f8"),  # The time that it stands for.
    ("rate", "f8"),  # Its price a second.
]


def moments_at(model: Model, slot: Ints, time_s: Floats, like: Ints, **fields: Any) -> Records:
    """Each has the weather of the slot that it is `like`."""
    weather = {
        "weather_factor": model.weather_factor[like],
        "seeing_arcsec": model.seeing_arcsec[like],
    }
    moments = records(len(slot), MOMENT, slot=slot, time_s=time_s, **weather, **fields)
    _fill_zeniths(model, moments)
    return moments


@kernel
def _fill_zeniths(model: Model, moments: Records) -> None:
    for moment in moments:
        zenith, drift = zenith_and_drift(model, moment.slot, moment.time_s)
        moment.zenith[0], moment.zenith[1], moment.zenith[2] = zenith
        moment.drift[0], moment.drift[1], moment.drift[2] = drift


def every_moment(model: Model, slots: Ints, parts: int) -> Records:
    """Each of the slots, cut into equal parts."""
    slot, part = np.repeat(slots, parts), np.tile(np.arange(parts), len(slots))
    start_s = model.slots.start_s[slot]
    length_s = (model.slots.end_s[slot] - start_s) / parts
    time_s = start_s + (part + 0.5) * length_s
    return moments_at(model, slot, time_s, slot, reach_s=length_s / 2, length_s=length_s)


def sample_moments(model: Model, slots: Ints, count: int, like: Ints) -> Records:
    """Equal shares of these slots' time, spread evenly in sidereal time, moonlight and weather."""
    own, weather_factor = model.slots[slots], model.weather_factor[like]
    length_s = own.end_s - own.start_s
    turns = (own.start_s * TURN_RAD_PER_S / (2 * np.pi)) % 1
    keys = [turns]
    if model.full_sky or np.ptp(weather_factor) > 0:
        moon = model.light[slots, 0, 1] if model.full_sky else np.zeros(len(slots))
        levels = np.quantile(moon, np.linspace(0, 1, int(np.sqrt(count) / 5) + 2)[1:-1])
        phase = np.searchsorted(levels, moon)
        keys = [
            moon,
            weather_factor * (-1) ** phase,
            phase,
            (turns * 1.5 * np.sqrt(count)).astype(int),
        ]
    order = np.lexsort(keys)
    ends_s = np.cumsum(length_s[order])
    marks_s = (np.arange(count) + 0.5) * ends_s[-1] / count
    place = np.searchsorted(ends_s, marks_s)
    chosen = order[place]
    time_s = own.end_s[chosen] - (ends_s[place] - marks_s)
    moments = moments_at(model, slots[chosen], time_s, like[chosen], length_s=ends_s[-1] / count)
    # In this order, a row's price settles after a few changes instead of hundreds.
    return moments[np.argsort(np.arange(count) * 0.618_033_988_7 % 1)]


@inlined
def height_at_most(place: Record, moment: Record) -> float:
    """A sine of altitude that a place never exceeds during the moment."""
    curving = 0.5 * (TURN_RAD_PER_S * moment.reach_s) ** 2
    turning = abs(along(place, moment.drift)) * moment.reach_s
    return float(along(place, moment.zenith) + turning + curving + ABERRATION)


@inlined
def may_be_up(model: Model, row: Record, moment: Record, sin_altitude: float) -> bool:
    """False only if no visit with its middle in the moment can count. It ignores the mount."""
    slot, half_s = model.slots[moment.slot], row.visit_s / 2 - moment.reach_s
    if sin_altitude < row.sin_floor or moment.seeing_arcsec > row.max_seeing_arcsec:
        return False
    if not in_window(model, row, moment.time_s - half_s, moment.time_s + half_s):
        return False
    return not is_moonlit(row, slot)


@inlined
def mount_may_reach(model: Model, row: Record, moment: Record) -> bool:
    if along(row, moment.zenith) > model.free_sin_altitude:
        return True
    hour_angle, dec = equatorial_rad(model, row, moment.slot, moment.time_s)
    return bool(model.possible[cell_of(hour_angle, dec)])


@inlined
def may_visit(model: Model, row: Record, moment: Record, sin_altitude: float) -> bool:
    return may_be_up(model, row, moment, sin_altitude) and mount_may_reach(model, row, moment)


@inlined
def tau_in(model: Model, row: Record, moment: Record) -> float:
    """Under the moment's weather; 0 unless the row may be up."""
    height = along(row, moment.zenith)
    if not may_be_up(model, row, moment, height):
        return 0.0
    lobes = lobes_at(model, row, moment.slot)
    return float(moment.weather_factor * fiducial_tau(model, row.band, moment.slot, height, lobes))
