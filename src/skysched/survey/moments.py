"""Moments: stretches of the survey's time, each offered to whichever row values it most."""

import numpy as np

from skysched.core.arrays import Floats, Ints, Record, Records, records
from skysched.core.compiled import inlined
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.survey.model import Model
from skysched.survey.view import cell_of, equatorial_rad, in_window, is_moonlit

MOMENT = [
    ("slot", "i8"),
    ("time_s", "f8"),
    ("reach_s", "f8"),  # Its τ holds for any visit whose middle is this near.
    ("weather_factor", "f8"),
    ("length_s", "f8"),  # The time that it stands for.
    ("rate", "f8"),  # Its price a second.
]


def sample_moments(model: Model, slots: Ints, weather_factor: Floats, count: int) -> Records:
    """Equal shares of these slots' time, spread evenly in sidereal time, moonlight and weather."""
    own = model.slots[slots]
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
    moments = records(
        count,
        MOMENT,
        slot=slots[chosen],
        time_s=own.end_s[chosen] - (ends_s[place] - marks_s),
        weather_factor=weather_factor[chosen],
        length_s=ends_s[-1] / count,
    )
    # In this order, a row's price settles after a few changes instead of hundreds.
    return moments[np.argsort(np.arange(count) * 0.618_033_988_7 % 1)]


@inlined
def may_visit(model: Model, row: Record, moment: Record, sin_altitude: float) -> bool:
    """False only if no visit with its middle in the moment can keep to the limits."""
    slot, half_s = model.slots[moment.slot], row.visit_s / 2 - moment.reach_s
    if sin_altitude < row.sin_floor:
        return False
    if not in_window(model, row, moment.time_s - half_s, moment.time_s + half_s):
        return False
    if is_moonlit(row, slot):
        return False
    hour_angle, dec = equatorial_rad(model, row, moment.slot, moment.time_s)
    return bool(model.possible[cell_of(hour_angle, dec)])
