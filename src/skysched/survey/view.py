"""Where a row stands at some time, and its τ under fiducial weather."""

import math

from skysched.core.arrays import Record
from skysched.core.compiled import inlined
from skysched.sky.brightness import combined_tau
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.survey.model import CELLS_A_DEG, TABLE_STEPS, Model

Vector = tuple[float, float, float]

CELLS_A_RAD = CELLS_A_DEG * 180 / math.pi


@inlined
def along(place: Record, vector: Vector) -> float:
    return float(place.x * vector[0] + place.y * vector[1] + place.z * vector[2])


@inlined
def equatorial_rad(model: Model, place: Record, slot: int, time_s: float) -> tuple[float, float]:
    """Hour angle and declination of date."""
    frame = model.frames[model.slots[slot].night]
    x, y, z = place.x + frame[3, 0], place.y + frame[3, 1], place.z + frame[3, 2]
    x, y, z = (
        frame[0, 0] * x + frame[0, 1] * y + frame[0, 2] * z,
        frame[1, 0] * x + frame[1, 1] * y + frame[1, 2] * z,
        frame[2, 0] * x + frame[2, 1] * y + frame[2, 2] * z,
    )
    turned = model.meridian_rad + TURN_RAD_PER_S * time_s - math.atan2(y, x)
    turned -= 2 * math.pi * math.floor(turned / (2 * math.pi))
    return turned, math.asin(z / math.sqrt(x * x + y * y + z * z))


@inlined
def cell_of(hour_angle_rad: float, dec_rad: float) -> tuple[int, int]:
    """In the map of the mount's limits."""
    return (
        min(int((dec_rad + math.pi / 2) * CELLS_A_RAD), 180 * CELLS_A_DEG - 1),
        min(int(hour_angle_rad * CELLS_A_RAD), 360 * CELLS_A_DEG - 1),
    )


@inlined
def zenith_and_drift(model: Model, slot: int, time_s: float) -> tuple[Vector, Vector]:
    """The zenith, good to the 20″ of aberration, and its change in a second."""
    frame = model.frames[model.slots[slot].night]
    angle, level = model.meridian_rad + TURN_RAD_PER_S * time_s, math.cos(model.latitude_rad)
    x, y, z = level * math.cos(angle), level * math.sin(angle), math.sin(model.latitude_rad)
    return _to_icrs(frame, x, y, z), _to_icrs(frame, -y * TURN_RAD_PER_S, x * TURN_RAD_PER_S, 0.0)


@inlined
def _to_icrs(frame: Record, x: float, y: float, z: float) -> Vector:
    return (
        frame[0, 0] * x + frame[1, 0] * y + frame[2, 0] * z,
        frame[0, 1] * x + frame[1, 1] * y + frame[2, 1] * z,
        frame[0, 2] * x + frame[1, 2] * y + frame[2, 2] * z,
    )


@inlined
def _step(share: float) -> tuple[int, float]:
    steps = min(max(share, 0.0), 1.0) * TABLE_STEPS
    return int(steps), steps - int(steps)


@inlined
def lobes_at(model: Model, place: Record, slot: int, radius: float = 0.0) -> Vector:
    """The Moon's cosine and the lobes of its aureole and of twilight: the least within `radius`."""
    if not model.full_sky:
        return 0.0, 0.0, 0.0
    cos_moon, table = along(place, model.slots[slot].moon), model.lobes
    moon, past = _step(0.5 + 0.5 * (cos_moon - radius))
    sun = _step(0.5 + 0.5 * (along(place, model.slots[slot].sun) - radius))[0]
    aureole = table[moon, 0] + past * (table[moon + 1, 0] - table[moon, 0])
    return max(abs(cos_moon) - radius, 0.0), aureole, table[sun, 1]


@inlined
def fiducial_tau(model: Model, band: int, slot: int, sin_altitude: float, lobes: Vector) -> float:
    """It rises with altitude, which the bound relies on."""
    step, past = _step(sin_altitude)
    table = model.paths
    signal = table[band, step, 0] + past * (table[band, step + 1, 0] - table[band, step, 0])
    if not model.full_sky:
        return float(signal)
    path = (
        signal,
        table[band, step, 1] + past * (table[band, step + 1, 1] - table[band, step, 1]),
        table[band, step, 2] + past * (table[band, step + 1, 2] - table[band, step, 2]),
    )
    return float(combined_tau(model.light[slot, band], path, lobes))


@inlined
def in_window(model: Model, row: Record, start_s: float, end_s: float) -> bool:
    """Whether one of a row's windows opens by the start and lasts to the end."""
    low, high = row.first_window, row.stop_window
    while low < high:
        middle = (low + high) >> 1
        if model.windows_s[middle, 1] < end_s:
            low = middle + 1
        else:
            high = middle
    return bool(low < row.stop_window and model.windows_s[low, 0] <= start_s)


@inlined
def may_be_moonlit(row: Record, slot: Record) -> bool:
    """Whether a row could be too near the Moon at some time in a slot."""
    limit = slot.cos_moon_safe if math.isnan(row.cos_moon_safe) else row.cos_moon_safe
    return bool(slot.moon_ever_up and along(row, slot.moon) > limit)


@inlined
def is_moonlit(row: Record, slot: Record) -> bool:
    """Whether it is so throughout."""
    limit = slot.cos_moon_least if math.isnan(row.cos_moon_least) else row.cos_moon_least
    return bool(slot.moon_always_up and along(row, slot.moon) > limit)


@inlined
def weather_for(model: Model, row: Record, slot: int) -> float:
    """The weather's factor on the τ that counts for a row: none, in seeing over its limit."""
    return float(model.weather_factor[slot] * (model.seeing_arcsec[slot] <= row.max_seeing_arcsec))
