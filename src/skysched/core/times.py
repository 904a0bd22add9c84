"""Times as people write them. Inside the package a time is UTC seconds since 1970."""

import datetime as dt
import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Texts
from skysched.core.errors import InputError

DAY_S = 86_400.0
UNIX_EPOCH_MJD = 40_587.0
J2000_S = 946_728_000.0
FIRST_YEAR, LAST_YEAR = 1972, 2100
FIRST_TIME_S, LAST_TIME_S = 63e6, 4.1342e9  # With a day or two to spare.

# Text, a datetime, a NumPy datetime64 or an astropy Time.
type TimeLike = Any

CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d*)?))?\s*([ap]m)?\s*([a-z]{1,5})?", re.I)
# Hours east of UTC, for the abbreviations that mean one thing at an observatory.
ZONES_H = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "hst": -10, "pst": -8, "pdt": -7, "mst": -7}
ZONES_H |= {"mdt": -6, "edt": -4, "clt": -4, "clst": -3, "wet": 0, "west": 1, "cet": 1, "cest": 2}
ZONES_H |= {"sast": 2, "awst": 8, "jst": 9, "aest": 10, "aedt": 11}
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.]\d{2,4}\b")
_PLAIN = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?", re.ASCII)
_DAY_NUMBER = re.compile(r"(?:m?jd\s*)?(\d{5}|24\d{5})(\.\d*)?", re.I)


def day_comes_first(texts: list[str]) -> bool | None:
    """Whether dates such as 03/02/2027 put the day first, if any of them settles it."""
    pairs = [(int(m[1]), int(m[2])) for text in texts if (m := _YEAR_LAST.match(text))]
    day_first, month_first = any(a > 12 for a, _ in pairs), any(b > 12 for _, b in pairs)
    return day_first if day_first != month_first else None


def plain_times_s(texts: Texts) -> Floats | None:
    """The quick way, for a column of nothing but ISO 8601 without a zone."""
    if all(map(_PLAIN.fullmatch, texts)):
        with suppress(ValueError):
            return texts.astype("S26").astype("datetime64[us]").view(np.int64) / 1e6
    return None


def parse_datetime(text: str, day_first: bool | None = None) -> dt.datetime:
    """A date with or without a time and a zone. Raises ValueError with the cure."""
    if number := _DAY_NUMBER.fullmatch(text):
        days = float(number[1] + (number[2] or ""))
        mjd = days - 2_400_000.5 if days > 1e6 else days
        if mjd < 55_000:
            raise ValueError("could be an MJD or a spreadsheet's day number; write it as a date")
        return dt.datetime.fromtimestamp((mjd - UNIX_EPOCH_MJD) * DAY_S, dt.UTC)
    try:
        return dt.datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        return _parse_loosely(text, day_first)


def _parse_loosely(text: str, day_first: bool | None) -> dt.datetime:
    from dateutil import parser

    numbers = _YEAR_LAST.match(text)
    if numbers and day_first is None:
        day_first = "." in numbers[0] or day_comes_first([text])
        if day_first is None and int(numbers[1]) != int(numbers[2]):
            raise ValueError("could be day/month or month/day; write it as YYYY-MM-DD")
    # dateutil reads "UTC-10" with the sign reversed, as POSIX does and people do not.
    text = re.sub(r"(?i)\b(?:utc?|gmt)\s*(?=[-+]\d)", "", text)
    try:
        with warnings.catch_warnings(action="error"):  # An unknown zone is only a warning.
            # Two defaults expose any part of the date that the text leaves out.
            readings = {
                parser.parse(
                    text,
                    default=dt.datetime(2000 + 4 * n, n, n),
                    dayfirst=bool(numbers and day_first),
                    tzinfos={name.upper(): 3600 * hours for name, hours in ZONES_H.items()},
                )
                for n in (1, 3)
            }
        (moment,) = readings
    except ValueError, ArithmeticError, Warning:
        raise ValueError("is not a date and time; write it as 2027-02-18T21:30Z") from None
    return moment


def timestamp_s(moment: dt.datetime, zone: dt.tzinfo = dt.UTC) -> float:
    """UTC seconds of a moment, which is in `zone` unless it has its own."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if zone is not dt.UTC and moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError("falls where the clocks change; write it in UTC")
    return moment.timestamp()


def parse_time_s(value: TimeLike, local: dt.tzinfo = dt.UTC) -> float:
    """UTC seconds of "now", or of a date and time: UTC unless a zone or "local" follows."""
    if hasattr(value, "unix"):
        if np.ndim(value.unix):
            raise InputError(f"There are {np.size(value.unix)} times where one is wanted.")
        return float(value.unix)
    text = str(value).strip()
    if text.lower() == "now":
        return dt.datetime.now(dt.UTC).timestamp()
    bare = re.sub(r"(?i)\s*local$", "", text)
    try:
        return timestamp_s(parse_datetime(bare), dt.UTC if bare == text else local)
    except ValueError as problem:
        raise InputError(f"The time {text!r} {problem}.") from None


def parse_date(value: TimeLike) -> dt.date:
    try:
        date = parse_datetime(str(value).strip()).date()
    except ValueError:
        raise InputError(f"Cannot read {str(value)!r} as a date. Write it as YYYY-MM-DD.") from None
    if not FIRST_YEAR <= date.year <= LAST_YEAR:
        raise InputError(f"The date {date} is out of range. Use {FIRST_YEAR} to {LAST_YEAR}.")
    return date


def zone_named(name: str, local: dt.tzinfo) -> dt.tzinfo:
    if name.lower() == "local":
        return local
    if name.lower() not in ZONES_H:
        raise ValueError(f"has a time zone, {name}, that is not known; write Z or local")
    return dt.timezone(dt.timedelta(hours=ZONES_H[name.lower()]))


def clock_s(clock: re.Match[str], after_s: float, zone: dt.tzinfo) -> float:
    """The first time from `after_s` on at which a clock in `zone` shows a match of CLOCK."""
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + 12 * (clock[4].lower() == "pm")
    if hour > 24 or int(clock[2]) > 59:
        raise ValueError("is not a time of day")
    midnight = dt.datetime.combine(dt.datetime.fromtimestamp(after_s, zone).date(), dt.time())
    shown = midnight + dt.timedelta(
        hours=hour % 24, minutes=int(clock[2]), seconds=float(clock[3] or 0)
    )
    if shown.replace(tzinfo=zone).timestamp() < after_s:
        shown += dt.timedelta(days=1)
    return timestamp_s(shown, zone)


def iso_utc(time_s: Floats | float) -> Texts:
    """ISO 8601 to the millisecond; empty where the time is not finite."""
    known = np.isfinite(time_s)
    milliseconds = np.round(np.where(known, time_s, 0) * 1000).astype(np.int64)
    return np.where(known, np.datetime_as_string(milliseconds.view("datetime64[ms]")), "")


def format_time(time_s: float, zone: dt.tzinfo = dt.UTC, pattern: str = "%H:%M") -> str:
    step_s = 1 if "%S" in pattern else 60
    return dt.datetime.fromtimestamp(round(time_s / step_s) * step_s, zone).strftime(pattern)


def format_duration(duration_s: float) -> str:
    if duration_s < 180:
        return f"{duration_s:.0f} s"
    return f"{duration_s / 60:.0f} min" if duration_s < 7200 else f"{duration_s / 3600:.1f} h"
