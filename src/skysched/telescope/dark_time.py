"""When the nights are, and which part of them the observer has."""

import datetime as dt

import numpy as np

from skysched.arrays import Floats, Ints
from skysched.errors import InputError
from skysched.sky.ephemeris import Sky
from skysched.sky.windows import Windows, even_grid, find_windows
from skysched.telescope.description import Site, Telescope
from skysched.telescope.limits import dark
from skysched.times import CLOCK, DAY_S, TimeLike, clock_s, format_time, parse_time_s


def noon_s(site: Site, date: dt.date) -> float:
    """Mean solar noon on a local date. Civil noon would move with the clocks."""
    civil_s = dt.datetime.combine(date, dt.time(12), site.zone).timestamp()
    solar_s = DAY_S * (0.5 - site.east_deg / 360)
    return solar_s + DAY_S * round((civil_s - solar_s) / DAY_S)


def night_of(site: Site, time_s: float) -> dt.date:
    """The local date on which the night that holds this time begins."""
    date = dt.datetime.fromtimestamp(time_s, site.zone).date()
    return date + dt.timedelta(days=(time_s - noon_s(site, date)) // DAY_S)


def night_numbers(site: Site, time_s: Floats) -> Ints:
    """Equal for the times of one night."""
    numbers: Ints = np.floor(time_s / DAY_S - 0.5 + site.east_deg / 360).astype(int)
    return numbers


def coming_night(site: Site, start: TimeLike = None) -> dt.date:
    """The night that holds `start`, or else the present one; after 08:00 solar time, the next."""
    if start is not None and not CLOCK.fullmatch(str(start).strip()):
        return night_of(site, parse_time_s(start, site.zone))
    return night_of(site, parse_time_s("now") + 4 * 3600)


def sky_over(site: Site, start_s: float, end_s: float) -> Sky:
    return Sky(site.latitude_deg, site.east_deg, site.height_m, start_s, end_s)


def dark_spans(telescope: Telescope, sky: Sky, start_s: float, end_s: float) -> Windows:
    """When the Sun is low enough. Raises InputError if it never is."""
    grid_s = even_grid(start_s, end_s, 300 if end_s - start_s < 40 * DAY_S else 900)
    spans = find_windows(lambda _, time_s: dark(telescope.limits, sky, time_s), 1, grid_s)
    if not len(spans.row):
        raise InputError(
            f"It never gets dark at {telescope.name} on {night_of(telescope.site, start_s + 1)}: "
            f"the Sun gets no lower than {sky.sun_altitude_deg(grid_s).min():.1f}°, and the limit "
            f"is {telescope.limits.max_sun_altitude_deg:g}°. Choose another date or --twilight."
        )
    return spans


def time_in_night_s(value: TimeLike, site: Site, date: dt.date, darkness: Windows) -> float:
    """A full time, or a time of day. One marked neither UT nor local is whichever is dark."""
    clock = CLOCK.fullmatch(str(value).strip())
    if not clock:
        return parse_time_s(value, site.zone)
    zones = {"": (dt.UTC, site.zone), "local": (site.zone,)}.get((clock[5] or "").lower())
    try:
        readings = {clock_s(clock, noon_s(site, date), zone) for zone in zones or (dt.UTC,)}
    except ValueError as problem:
        raise InputError(f"The time {clock[0]!r} {problem}.") from None
    if len(readings) > 1:
        readings = {s for s in readings if darkness.opens[0] <= s <= darkness.closes[-1]}
    if len(readings) != 1:
        raise InputError(
            f"The time {clock[0]!r} could be UT or local. Write '{clock[0]}Z' or "
            f"'{clock[0]} local'. It is dark {describe_span(darkness, site.zone)}."
        )
    return readings.pop()


def describe_span(spans: Windows, zone: dt.tzinfo) -> str:
    ends_s = np.array([spans.opens[0], spans.closes[-1]])
    universal, local = (" to ".join(format_time(s, z) for s in ends_s) for z in (dt.UTC, zone))
    return f"from {universal} UT ({local} local)"
