"""For a proposal: the hours that each target can be observed, night by night."""

import math
from typing import Any

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Mask, sums
from skysched.core.errors import InputError
from skysched.core.times import DAY_S
from skysched.core.windows import Windows, find_windows
from skysched.model.calendar import SKY_DEG_PER_S, Calendar
from skysched.model.limits import MoonSeparation
from skysched.model.requests import Requests
from skysched.sky.ephemeris import TURN_RAD_PER_S, separation_deg, unit_vectors
from skysched.sky.view import View

MAX_ROWS = 20_000_000  # Targets × nights.
DARK_ILLUMINATION = 0.25  # A Moon that is up and fainter than this leaves the sky dark.
_SIDEREAL_DAY_S = 2 * np.pi / TURN_RAD_PER_S
_NIGHTS_A_BLOCK = 370  # In half as many, a star's rising moves by a few seconds.
_MOON_DRIFT_DEG = 10.0  # In half a day, with its parallax.


class Observability:
    """`hours` and `dark_hours` have a row for each target, and a column for each night."""

    def __init__(self, requests: Requests) -> None:
        self.targets, self.telescope, self.calendar = (
            requests.targets,
            requests.telescope,
            requests.calendar,
        )
        calendar, shape = self.calendar, (len(self.targets), self.calendar.nights)
        if math.prod(shape) > MAX_ROWS:
            raise InputError(
                f"That is {shape[0]:,} targets × {shape[1]:,} nights, and the most is {MAX_ROWS:,}."
            )
        self.dates = np.datetime64(calendar.date) + np.arange(calendar.nights)
        dark, totals_s = _dark_time(calendar), np.zeros((2, math.prod(shape)))
        for first_s in calendar.noon_s + DAY_S * np.arange(0, calendar.nights, _NIGHTS_A_BLOCK):
            edges_s = first_s + DAY_S * np.arange(_NIGHTS_A_BLOCK + 1)
            # Cut at each noon, for a polar night.
            spans = calendar.spans.within(
                Windows(0 * edges_s[1:].astype(int), edges_s[:-1], edges_s[1:] - 1e-3)
            )
            up = _windows(requests, spans) if len(spans.row) else spans
            for total_s, own in zip(totals_s, (up, up.within(dark)), strict=True):
                cell = own.row * calendar.nights + calendar.night_number(own.opens + 1e-4) - 1
                total_s += sums(cell, own.lengths, len(total_s))
        self.hours, self.dark_hours = totals_s.reshape(2, *shape) / 3600

    @property
    def columns(self) -> Columns:
        rows, nights = self.hours.shape
        hours, dark_hours = self.hours.ravel().round(2), self.dark_hours.ravel().round(2)
        return {
            "name": np.repeat(self.targets.name, nights),
            "date": np.tile(self.dates.astype(str).astype(object), rows),
            "hours": hours,
            "dark_hours": dark_hours,
            "bright_hours": (hours - dark_hours).round(2),
        }

    def by_month(self) -> tuple[list[str], Floats, Floats]:
        """The months, and by target and month the dark hours and the bright."""
        months, firsts = np.unique(self.dates.astype("datetime64[M]"), return_index=True)
        dark, every = (
            np.add.reduceat(hours, firsts, axis=1) for hours in (self.dark_hours, self.hours)
        )
        return months.astype(str).tolist(), dark, np.maximum(every - dark, 0)

    def summary(self) -> dict[str, Any]:
        months, dark, bright = self.by_month()
        return {
            "telescope": self.telescope.name,
            "date": str(self.calendar.date),
            "nights": self.calendar.nights,
            "months": months,
            "targets": [
                {
                    "name": name,
                    "hours": round(float(own.sum()), 2),
                    "best_date": str(self.dates[own.argmax()]) if own.any() else None,
                    "dark_hours": own_dark.round(2).tolist(),
                    "bright_hours": own_bright.round(2).tolist(),
                }
                for name, own, own_dark, own_bright in zip(
                    self.targets.name, self.hours, dark, bright, strict=True
                )
            ],
            "notes": list(self.targets.origin.notes),
        }


def _dark_time(calendar: Calendar) -> Windows:
    def margin_s(row: Ints, time_s: Floats) -> Floats:
        view = View(calendar.sky, np.array([1.0, 0, 0]), time_s)
        faint_deg = 1000 * (DARK_ILLUMINATION - view.moon_illumination)
        return np.maximum(faint_deg, -view.moon_altitude_deg) / SKY_DEG_PER_S

    return find_windows(margin_s, calendar.spans)


def _windows(requests: Requests, spans: Windows) -> Windows:
    """A star's limits in altitude and hour angle are found for one sidereal day, and repeated."""
    moving, limits = requests.targets.moving, requests.constraints
    sidereal = [limit for limit in limits if limit.sidereal]
    days = int((spans.closes[-1] - spans.opens[0]) / 2 / _SIDEREAL_DAY_S) + 1
    middle_s = spans.opens[0] + days * _SIDEREAL_DAY_S
    day = Windows.of(middle_s, middle_s + _SIDEREAL_DAY_S).for_each(np.flatnonzero(~moving))
    row, opens_s, closes_s = requests.narrowed(day, sidereal)
    shifts_s = _SIDEREAL_DAY_S * np.arange(-days, days + 1)[:, None]
    stars = Windows(
        np.tile(row, len(shifts_s)), (opens_s + shifts_s).ravel(), (closes_s + shifts_s).ravel()
    )
    bodies = requests.narrowed(spans.for_each(np.flatnonzero(moving)), sidereal)
    up = Windows.sorted([stars.within(spans), bodies])
    for limit in (limit for limit in limits if not limit.sidereal):
        unsure = (
            _near_the_moon(requests, limit, up)
            if isinstance(limit, MoonSeparation)
            else up.row >= 0
        )
        parts = up.take(~unsure), requests.narrowed(up.take(unsure), [limit])
        up = Windows._make(map(np.concatenate, zip(*parts, strict=True)))
    return up


def _near_the_moon(requests: Requests, limit: MoonSeparation, up: Windows) -> Mask:
    calendar, targets = requests.calendar, requests.targets
    midnight_s = calendar.noon_s + DAY_S * (np.arange(calendar.nights) + 0.5)
    view = View(calendar.sky, np.array([1.0, 0, 0]), midnight_s)
    night = calendar.night_number(up.opens + 1e-4) - 1
    # Precession turns the Moon's frame from the list's by under 2° in a century.
    apart_deg = separation_deg(
        unit_vectors(targets.ra_deg, targets.dec_deg)[up.row], calendar.sky.moon(midnight_s)[night]
    )
    own_deg, faded_deg = limit.least_deg[up.row], limit.faded_deg(view.moon_illumination + 0.07)
    least_deg = np.where(np.isnan(own_deg), faded_deg[night], own_deg)
    near: Mask = (least_deg > 0) & (apart_deg < least_deg + _MOON_DRIFT_DEG) | targets.moving[
        up.row
    ]
    return near
