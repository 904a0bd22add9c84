"""When the nights are, and which part of them the observer has."""

import datetime as dt
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, ranges
from skysched.core.errors import InputError
from skysched.core.times import (
    CLOCK,
    DAY_S,
    FIRST_TIME_S,
    LAST_TIME_S,
    TimeLike,
    clock_s,
    format_time,
    iso_utc,
    parse_date,
    parse_time_s,
    zone_named,
)
from skysched.core.windows import Windows, even_grid, find_windows
from skysched.model.targets import Targets
from skysched.sky.ephemeris import Sky
from skysched.telescope.description import Site, Telescope

MAX_NIGHTS = 7_400
SKY_DEG_PER_S = 0.0046  # Nothing on the sky moves faster, with a tenth to spare.


class Calendar(NamedTuple):
    """One night or many, each from solar noon to the next. Times are UTC seconds."""

    site: Site
    date: dt.date  # The local date on which the first night begins.
    noon_s: float
    nights: int
    sky: Sky
    darkness: Windows
    spans: Windows  # The part of the darkness that is to be planned.

    @property
    def start_s(self) -> float:
        return float(self.spans.opens[0])

    @property
    def end_s(self) -> float:
        return float(self.spans.closes[-1])

    def night_number(self, time_s: Floats) -> Ints:
        """From 1."""
        number: Ints = ((time_s - self.noon_s) // DAY_S).astype(int) + 1
        return number

    def night(self, number: int) -> Calendar:
        """One of its nights, from 1."""
        ends_s = self.noon_s + (number - 1) * DAY_S, self.noon_s + number * DAY_S
        date, sky = self.date + dt.timedelta(days=number - 1), sky_over(self.site, *ends_s)
        parts = self.darkness.clipped(*ends_s), self.spans.clipped(*ends_s)
        return Calendar(self.site, date, ends_s[0], 1, sky, *parts)

    def each_night(self) -> dict[int, Calendar]:
        """Those that have time, by number."""
        spans = self.spans
        ends = self.night_number(np.array([spans.opens, spans.closes - 1e-3]))
        numbers = np.unique(ranges(ends[0], ends[1] - ends[0] + 1))
        return {number: self.night(number) for number in numbers.tolist()}

    def time_s(self, time: TimeLike, night: int) -> float:
        """NaN for None. A bare time of day falls in the first night (0) or the last (−1)."""
        if time is None:
            return np.nan
        day = night % self.nights
        dark = self.darkness.clipped(self.noon_s + day * DAY_S, self.noon_s + (day + 1) * DAY_S)
        date = self.date + dt.timedelta(days=day)
        return time_in_night_s(time, self.site, date, dark if len(dark.row) else self.darkness)

    def between(self, start_s: float, end_s: float) -> Calendar:
        """A NaN is no end."""
        spans = self.spans.clipped(start_s, end_s)
        if not len(spans.row):
            nights = f"{self.nights:,} nights from" if self.nights > 1 else "night of"
            raise InputError(
                f"No dark time is left in the {nights} {self.date}, after the start, the end, any "
                "windows and the visits done. It is dark "
                f"{describe_span(self.darkness, self.site.zone)}"
                ". A date and time is UTC unless a zone or 'local' follows it."
            )
        return self._replace(spans=spans)


def calendar_of(
    telescope: Telescope,
    date: TimeLike,
    nights: int | None,
    windows: Windows | None,
    targets: Targets,
) -> Calendar:
    """With windows, the date and the number of nights default to those that they cover.

    It is dark for as long as any of the targets finds it so.
    """
    site = telescope.site
    if windows is not None:
        windows = Windows.of(windows.opens, windows.closes).clipped(FIRST_TIME_S, LAST_TIME_S)
        if not len(windows.row):
            raise InputError("The windows hold no time. Give UTC seconds since 1970.")
        date = night_of(site, windows.opens[0]) if date is None else date
    date = coming_night(site) if date is None else date_of(site, date)
    first_s = noon_s(site, date)
    if nights is None:
        if windows is None:
            raise InputError("This needs a length. Give `nights=N` or `windows=FILE`.")
        nights = max(1, int(np.ceil((windows.closes[-1] - first_s) / DAY_S)))
    if nights not in range(1, MAX_NIGHTS + 1) or first_s + nights * DAY_S > LAST_TIME_S:
        raise InputError(f"That is {nights} nights. Give 1 to {MAX_NIGHTS:,}, by 2100.")
    days = Windows.of(first_s, first_s + nights * DAY_S)
    sky, own_deg = (
        sky_over(site, first_s, days.closes[0]),
        targets.max_sun_altitude_deg[targets.priority > 0],
    )
    limit_deg = np.fmax.reduce(own_deg, initial=telescope.limits.max_sun_altitude_deg)
    darkness = find_windows(
        lambda _, s: (limit_deg - sky.sun_altitude_deg(s)) / SKY_DEG_PER_S, days
    )
    if not len(darkness.row):
        lowest_deg = sky.sun_altitude_deg(even_grid(first_s, days.closes[0], 300)).min()
        raise InputError(
            f"It never gets dark at {telescope.name} on {date}: the Sun gets no lower than "
            f"{lowest_deg:.1f}°, and the limit is {limit_deg:g}°. Choose another date, or give "
            "`max_sun_altitude_deg=DEGREES` among the telescope's limits."
        )
    spans = darkness.within(windows or darkness)
    return Calendar(site, date, first_s, int(nights), sky, darkness, spans).between(np.nan, np.nan)


def date_of(site: Site, date: TimeLike) -> dt.date:
    """A Time or a datetime means the night that holds it, unless it is a bare date."""
    if hasattr(date, "unix") or isinstance(date, dt.datetime):
        time_s = parse_time_s(date)
        at_midnight = isinstance(date, dt.datetime) and date.time() == dt.time()
        if not at_midnight:
            bare = abs(time_s / DAY_S - round(time_s / DAY_S)) < 1e-8
            date = iso_utc(time_s) if bare else night_of(site, time_s)
    return parse_date(date)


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


def time_in_night_s(value: TimeLike, site: Site, date: dt.date, darkness: Windows) -> float:
    """A full time, or a time of day. One marked neither UT nor local is whichever is dark."""
    clock = CLOCK.fullmatch(str(value).strip())
    if not clock:
        return parse_time_s(value, site.zone)
    try:
        zones = [zone_named(clock[5], site.zone)] if clock[5] else [dt.UTC, site.zone]
        readings = {clock_s(clock, noon_s(site, date), zone) for zone in zones}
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
