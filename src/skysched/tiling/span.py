"""The hours in which a map is to be covered."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.errors import InputError
from skysched.core.times import CLOCK, DAY_S, TimeLike, format_time, iso_utc, parse_time_s
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar, calendar_of, coming_night, date_of, noon_s
from skysched.model.targets import Targets
from skysched.telescope.description import Telescope

MAX_HOURS = 96
ANYWHERE = Targets(ra_deg=[0], dec_deg=[0])  # For a calendar that is made before the tiles are.

type Sitting = tuple[float, float]  # Its start and its end.


class Deadlines(NamedTuple):
    """By tile: when its first visit may start, and when its last must end."""

    ready_s: Floats
    due_s: Floats


def span_of(
    telescope: Telescope,
    event_s: float,
    date: TimeLike,
    start: TimeLike,
    end: TimeLike,
    hours: float | None,
) -> Windows:
    """From the start, or else the date's noon, or the event, or now. Never before the event."""
    site = telescope.site
    first_s = event_s if date is None else noon_s(site, date_of(site, date))
    first_s = parse_time_s("now") if math.isnan(first_s) else first_s
    if _is_clock(start):
        night = coming_night(site, iso_utc(first_s + DAY_S / 6).item())
        first_s = calendar_of(telescope, night, 1, None, ANYWHERE).time_s(start, 0)
        first_s += DAY_S * (date is None and first_s < event_s - DAY_S / 4)  # The evening after it.
    elif start is not None:
        first_s = parse_time_s(start, site.zone)
    if hours is None:
        dated = end is not None and not _is_clock(end)
        hours = (parse_time_s(end, site.zone) - first_s) / 3600 if dated else 24
    if not 0 < hours <= MAX_HOURS:
        raise InputError(f"That is {hours:g} hours. Give over 0 and up to {MAX_HOURS}.")
    if (last_s := first_s + 3600 * hours) <= event_s:
        when = format_time(event_s, pattern="%Y-%m-%d %H:%M")
        raise InputError(f"The event was at {when} UT, after the time given. Give a later one.")
    return Windows.of(np.fmax(first_s, event_s), last_s)


def _is_clock(time: TimeLike) -> bool:
    return time is not None and bool(CLOCK.fullmatch(str(time).strip()))


def sittings(calendar: Calendar, tile_s: float) -> list[Sitting]:
    """The nights, in which a tile has all its bands. One too short for that joins the next."""
    found, spans, opens_s = list[Sitting](), calendar.spans, calendar.start_s
    for night in np.unique(numbers := calendar.night_number(spans.opens)):
        if spans.lengths[numbers == night].sum() > 2 * tile_s:
            found.append((opens_s, float(spans.closes[numbers == night][-1])))
            opens_s = found[-1][1]
    return [*found[:-1], (found[-1][0] if found else calendar.start_s, calendar.end_s)]
