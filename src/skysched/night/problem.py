"""The night problem."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints
from skysched.core.errors import InputError
from skysched.core.times import iso_utc
from skysched.model.calendar import calendar_of, coming_night, night_of
from skysched.model.history import Aim
from skysched.model.links import Fault, Lag, Quota
from skysched.model.matching import matched_or_placed
from skysched.model.reasons import Dropped, obstacles
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Origin
from skysched.model.visits import Visits
from skysched.night.building import MAX_NODES, sky_model
from skysched.night.durations import durations_of
from skysched.night.margins import margins
from skysched.night.orienteering import Orienteering
from skysched.sky.weather import steady_factor


@dataclass(eq=False, repr=False)
class NightProblem(Orienteering, SkyProblem):
    """Targets to be visited in one night. `skysched.Night` describes the fields."""

    _: KW_ONLY
    sky: str = "simple"
    scale_exposures: bool = False
    pointing: str | tuple[float, float] | None = None
    seeing_arcsec: float | None = None
    cloud_mag: float = 0.0

    def __post_init__(self) -> None:
        targets, site = self.targets, self.telescope.site
        if not 0 < (wanted := targets.visits.sum()) <= MAX_NODES:
            raise InputError(
                f"{targets.origin.source} asks for {wanted:,} visits, and a night takes 1 to "
                f"at most {MAX_NODES:,}. Shorten the list, or plan it as a survey."
            )
        seeing_arcsec = (
            site.zenith_seeing_arcsec if self.seeing_arcsec is None else self.seeing_arcsec
        )
        self.weather_factor = steady_factor(seeing_arcsec, self.cloud_mag)
        date = self._default_date() if self.date is None else self.date
        lag = Lag(np.arange(len(targets)), np.nan_to_num(targets.min_gap_s))
        self._resume(calendar_of(self.telescope, date, 1, self.windows), lag)
        most = np.maximum(targets.visits - self.history.made(len(targets)), 0)
        self.quota = Quota(most * targets.required * (targets.priority > 0), most)
        self.links.append(self.quota)
        self.durations = durations_of(self.requests, self.weather_factor, self.scale_exposures)
        model = sky_model(self.requests, self.quota, self.durations, self.aim, self.weather_factor)
        Orienteering.__init__(self, model, targets.name, self.calendar.start_s)

    @cached_property
    def aim(self) -> Aim | None:
        """The pointing given, or else that of the last visit done tonight."""
        last, start_s = self.history.aim, self.calendar.start_s
        last = last if last and last.leave_s > self.calendar.darkness.opens[0] else None
        mounted = last.filter if last else ""
        if isinstance(self.pointing, str):
            named = Visits.of(Origin("the pointing"), name=self.pointing)
            row = matched_or_placed(named, self.targets).target
            (ra_deg,), (dec_deg,) = self.requests.positions.ra_dec_deg(row, start_s)
            return Aim(ra_deg, dec_deg, self.targets.filter[row[0]] or mounted, start_s)
        if self.pointing is None:
            return last and last._replace(leave_s=start_s)
        if not (abs(self.pointing[0]) <= 360 and abs(self.pointing[1]) <= 90):
            raise InputError(
                f"The pointing is {self.pointing}. Give RA and declination in degrees."
            )
        return Aim(*self.pointing, mounted, start_s)

    def assessed(self, visits: Visits) -> Visits:
        end_s = visits.start_s + self.durations.at(visits.target, visits.start_s)
        return self._visits(visits.target, visits.start_s - self.origin_s, end_s - self.origin_s)

    def faults(self, visits: Visits, allowance_s: float) -> Iterator[Fault]:
        yield from SkyProblem.faults(self, visits, allowance_s)
        for visit in np.flatnonzero(self.targets.tabled[visits.target]).tolist():
            knots_s = self.durations.start_s[self.durations.target == visits.target[visit]]
            if not knots_s[0] - allowance_s <= visits.start_s[visit] <= knots_s[-1] + allowance_s:
                yield visit, "starts outside the times of its exposure table"

    def missing(self, visits: Visits) -> list[str]:
        return list(self.targets.name[self.quota.unmet(visits)])

    def columns(self, visits: Visits) -> Columns:
        slack_s, backup = margins(self.model, self.requests.windows, self.origin_s, visits)
        return SkyProblem.columns(self, visits) | {
            "slack_s": np.floor(slack_s),
            "backup": np.append(self.targets.name, "")[backup],
        }

    def summary(self, visits: Visits) -> dict[str, Any]:
        airmass, calendar = (
            self.requests.view(visits.target, visits.middle_s).airmass,
            self.calendar,
        )
        return {
            "telescope": self.telescope.name,
            "date": str(self.date),
            "start_utc": str(iso_utc(calendar.start_s)),
            "end_utc": str(iso_utc(calendar.end_s)),
            "mean_airmass": float(airmass.mean()) if len(airmass) else None,
            "open_shutter_fraction": float(visits.open_s.sum() / calendar.spans.lengths.sum()),
            "unused_columns": list(self.targets.extra),
            "notes": [*self.targets.origin.notes, *self.history.notes, *self._notes(visits)],
        } | super().summary(visits)

    def _visits(self, target: Ints, start_s: Floats, end_s: Floats) -> Visits:
        start_s, end_s = self.origin_s + start_s, self.origin_s + end_s
        tau = self.weather_factor * self.requests.tau(target, (start_s + end_s) / 2)
        return self.requests.visits(target, start_s, end_s, tau)

    def _unobservable(self, rows: Ints) -> dict[int, Dropped]:
        names, length_s = self.targets.name, np.full(len(self.targets), np.inf)
        np.minimum.at(length_s, self.durations.target, self.durations.duration_s)
        reasons, wanted = super()._unobservable(rows), rows[self.model.nodes.priority[rows] > 0]
        for row in wanted[self.targets.tabled[wanted]].tolist():
            first, last = iso_utc(self.durations.start_s[self.durations.target == row][[0, -1]])
            detail = f"it runs from {first[:16]} to {last[:16]} UT"
            reasons[row] = Dropped(names[row], "no time in its exposure table fits", detail)
        done = rows[self.quota.most[rows] == 0].tolist()
        reasons |= {row: Dropped(names[row], "already observed") for row in done}
        return reasons | obstacles(self.requests, wanted, length_s)

    def _notes(self, visits: Visits) -> Iterator[str]:
        names, most = self.targets.name, self.quota.most
        made = np.bincount(visits.target, minlength=len(names))
        if len(short := np.flatnonzero((made > 0) & (made < most))):
            counts = (f"{names[row]} ({made[row]} of {most[row]})" for row in short)
            yield f"Only some visits are planned: {', '.join(counts)}."
        if several := sorted(name for name in set(self.targets.filter) if "," in name):
            yield f"A night takes {several[0]!r} as one filter. Give a row for each."

    def _default_date(self) -> dt.date:
        if (table := self.targets.exposure_table) is not None:
            return night_of(self.telescope.site, float(np.median(table.start_s)))
        return coming_night(self.telescope.site, self.start)
