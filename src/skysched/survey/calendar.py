"""The time that a survey has, cut into slots in which the sky's light and weather are constant."""

import datetime as dt
from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints, ranges
from skysched.errors import InputError
from skysched.sky.ephemeris import Sky
from skysched.sky.windows import Windows
from skysched.telescope import dark_time
from skysched.telescope.description import Site, Telescope
from skysched.times import DAY_S, LAST_TIME_S, TimeLike, parse_date

MAX_NIGHTS = 7_400
SLOT_S = 300.0


class Calendar(NamedTuple):
    """Times are UTC seconds."""

    date: dt.date
    noon_s: float
    nights: int
    sky: Sky
    spans: Windows  # Dark and allocated.

    def time_s(self, site: Site, time: TimeLike, night: int) -> float:
        """NaN for None. A bare time of day falls in the first night (0) or the last (−1)."""
        if time is None:
            return np.nan
        day = night % self.nights
        noon_s = self.noon_s + day * DAY_S
        dark = self.spans.clipped(noon_s, noon_s + DAY_S)
        date = self.date + dt.timedelta(days=day)
        return dark_time.time_in_night_s(time, site, date, dark if len(dark.row) else self.spans)

    def between(self, start_s: float, end_s: float) -> "Calendar":
        spans = self.spans.clipped(start_s, end_s)
        if not len(spans.row):
            raise InputError(
                f"The {self.nights:,} nights from {self.date} have no dark time left, after the "
                "windows, the start, the end and the visits done. Give later or more nights."
            )
        return self._replace(spans=spans)

    def slots(self, changes_s: Floats) -> tuple[Floats, Floats, Ints]:
        """Each slot's start, end and span. Slots also end at the weather's changes."""
        opens_s, closes_s = self.spans.opens, self.spans.closes
        first = (opens_s // SLOT_S).astype(int)
        ticks_s = SLOT_S * ranges(first, (closes_s // SLOT_S).astype(int) - first + 1)
        edges_s = np.unique(np.concatenate([opens_s, closes_s, ticks_s, changes_s]))
        span = np.searchsorted(opens_s, edges_s[:-1], "right") - 1
        inside = (span >= 0) & (edges_s[:-1] < closes_s[span])
        return edges_s[:-1][inside], edges_s[1:][inside], span[inside]


def calendar_of(
    telescope: Telescope, date: TimeLike, nights: int | None, windows: Windows | None
) -> Calendar:
    """With windows, the date and the number of nights default to those that they cover."""
    site = telescope.site
    if windows is not None and date is None:
        date = dark_time.night_of(site, windows.opens[0])
    date = parse_date(date or dark_time.coming_night(site))
    noon_s = dark_time.noon_s(site, date)
    if nights is None:
        if windows is None:
            raise InputError("A survey needs a length. Give --nights N or --windows FILE.")
        nights = max(1, int(np.ceil((windows.closes[-1] - noon_s) / DAY_S)))
    if not 1 <= nights <= MAX_NIGHTS or noon_s + nights * DAY_S > LAST_TIME_S:
        raise InputError(f"The survey spans {nights:,} nights. Give 1 to {MAX_NIGHTS:,}, by 2100.")
    end_s = noon_s + nights * DAY_S
    sky = dark_time.sky_over(site, noon_s, end_s)
    spans = dark_time.dark_spans(telescope, sky, noon_s, end_s)
    spans = spans if windows is None else spans.within(windows)
    return Calendar(date, noon_s, nights, sky, spans).between(np.nan, np.nan)


def night_number(time_s: Floats) -> Ints:
    """From 1, for times that count from the first noon."""
    number: Ints = (time_s // DAY_S).astype(int) + 1
    return number
