"""A logged night, planned again and scored under the weather that it had."""

import datetime as dt
from typing import Any

import numpy as np

from skysched.core.arrays import Columns
from skysched.core.errors import InputError
from skysched.core.parallel import Progress, unwatched
from skysched.core.windows import Windows
from skysched.model.calendar import night_numbers, night_of
from skysched.model.limits import mount_limits
from skysched.model.logbook import Logbook
from skysched.model.origin import Origin
from skysched.model.plan import HEADLINES, Method, Plan
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.night.problem import NightProblem
from skysched.sky.view import View
from skysched.studies.calibration.overheads import LONGEST_GAP_S, Pairs
from skysched.survey.problem import SurveyProblem
from skysched.telescope.description import Site, Telescope

NEARLY_COMPLETE = 0.9  # Of the span, filled by logged exposures and their modelled overheads.
LEAST_HOURS = 3.0
_DEFAULT_TIME_S = 5.0


class LoggedNight:
    """One night of a log, and the limits and hours that it shows the telescope to have had."""

    def __init__(self, log: Visits, telescope: Telescope) -> None:
        self.log, self.date = log, night_of(telescope.site, log.start_s[0])
        self.logbook = Logbook(log, telescope)
        self.telescope = _as_used(telescope.with_bands(log.filter), self.logbook.view)
        usual = dict(telescope.limits)
        eased = [
            key
            for key, limit in self.telescope.limits
            if limit not in (usual[key], usual["full_moon_separation_deg"])
        ]
        assumed = sorted(self.telescope.bands.keys() - telescope.bands.keys())
        self.notes = [
            *log.origin.notes,
            *[f"Limits eased as far as the log shows: {', '.join(eased)}."] * bool(eased),
            *[f"Bands not calibrated, and given defaults: {', '.join(assumed)}."] * bool(assumed),
        ]
        self.end_s = self.logbook.end_s
        breaks = log.start_s[1:] - self.end_s[:-1] > LONGEST_GAP_S
        opens_s, closes_s = (
            log.start_s[np.append(True, breaks)],
            self.end_s[np.append(breaks, True)],
        )
        self.spans = Windows.of(opens_s, closes_s)
        self.hours = float(self.end_s[-1] - log.start_s[0]) / 3600
        pairs = Pairs.of(self.logbook, np.zeros(len(log), int), telescope)
        busy_s = np.minimum(
            pairs.expected_s(telescope, telescope), log.start_s[1:] - self.end_s[:-1]
        )
        self.coverage = float(busy_s.sum() + (self.end_s - log.start_s).sum()) / 3600 / self.hours
        self.measured = float(np.isfinite(log.tau).mean())

    @property
    def nearly_complete(self) -> bool:
        return min(self.coverage, self.measured) >= NEARLY_COMPLETE and self.hours >= LEAST_HOURS

    def targets(self) -> Targets:
        """Each exposure is worth its open seconds, so the best τ is the most effective time."""
        log = self.log
        kept = {
            key: getattr(log, key)
            for key in ("name", "filter", "ra_deg", "dec_deg", "exposure_s", "count")
        }
        return Targets(
            **kept, priority=log.open_s, origin=Origin(log.origin.source, log.origin.lines)
        )


class Replay:
    """Its table is our plan's. `planned_tau` is under the recovered weather."""

    def __init__(
        self,
        night: LoggedNight,
        fields: Targets | None,
        method: Method,
        seed: int,
        on_progress: Progress = unwatched,
    ) -> None:
        self.night, telescope = night, night.telescope
        self.weather = night.logbook.weather(telescope)
        problem: NightProblem | SurveyProblem
        if fields is None:
            if method.time_limit_s is None and method.iterations is None:
                method = method._replace(time_limit_s=_DEFAULT_TIME_S)
            problem = NightProblem(
                night.targets(), telescope, night.date, windows=night.spans, objective="priority"
            )
        else:
            problem = SurveyProblem(
                fields, telescope, night.date, 1, windows=night.spans, weather=self.weather
            )
        self.plan = Plan.by(method, problem, seed, on_progress)
        if not len(self.plan):
            raise InputError(f"Nothing can be planned in the logged hours of {night.date}.")
        self.modelled_tau, self.planned_tau = (
            logbook.tau(telescope.bands) * self.weather.at(logbook.view.time_s).factor
            for logbook in (night.logbook, Logbook(self.plan.visits, telescope))
        )

    @property
    def columns(self) -> Columns:
        return self.plan.columns | {"tau": self.planned_tau.round(6)}

    def summary(self) -> dict[str, Any]:
        night, log, planned = self.night, self.night.log, self.plan.summary()
        modelled_s, planned_s = (
            self.modelled_tau @ log.open_s,
            self.planned_tau @ self.plan.visits.open_s,
        )
        return {
            "date": str(night.date),
            "logged_effective_s": float(np.nansum(log.tau * log.open_s))
            if night.measured
            else None,
            "modelled_effective_s": float(modelled_s),
            "replanned_effective_s": float(planned_s),
            "gain": float(planned_s / modelled_s - 1),
            "logged_visits": len(log),
            "hours": night.hours,
            "coverage": night.coverage,
            "measured_share": night.measured,
            "notes": night.notes,
        } | {key: planned[key] for key in HEADLINES}


class Replays:
    """A row for each nearly complete night."""

    def __init__(
        self,
        telescope: Telescope,
        summaries: list[dict[str, Any]],
        logged_nights: int,
        notes: tuple[str, ...],
    ) -> None:
        self.telescope, self._summaries, self._logged_nights = telescope, summaries, logged_nights
        self._notes = notes

    @property
    def columns(self) -> Columns:
        return {
            key: np.array([night[key] for night in self._summaries]) for key in self._summaries[0]
        }

    def summary(self) -> dict[str, Any]:
        """The effective seconds are totals."""
        columns, levels = self.columns, (0, 10, 25, 50, 75, 90, 100)
        gains = np.percentile(columns["gain"], levels).tolist()
        return {
            key: float(columns[key].sum()) for key in columns if key.endswith("effective_s")
        } | {
            "nights": len(self._summaries),
            "logged_nights": self._logged_nights,
            "notes": self._notes,
            "nights_lost": int((columns["gain"] < 0).sum()),
            "gain_percentiles": {
                f"p{level}": gain for level, gain in zip(levels, gains, strict=True)
            },
        }


def _as_used(telescope: Telescope, view: View) -> Telescope:
    """With each limit eased as far as the observers themselves went past it."""
    limits, moon_deg = telescope.limits, view.moon_separation_deg[view.moon_altitude_deg > 0]
    eased: dict[str, Any] = {
        "max_airmass": min(max(limits.airmass_limit, 1.03 * view.airmass.max()), 99),
        "max_sun_altitude_deg": max(
            limits.max_sun_altitude_deg, min(view.sun_altitude_deg.max() + 2, 90)
        ),
        "min_moon_separation_deg": (moon_deg - 1)
        .clip(0)
        .min(initial=limits.min_moon_separation_deg or limits.full_moon_separation_deg or 0),
    }
    floor = view.altitude_deg - (limits.min_altitude_deg or 0)
    if np.min([floor, *(limit.margin(view) for limit in mount_limits(limits))]) < 0:
        eased |= {
            "min_altitude_deg": 0,
            "max_altitude_deg": 90,
            "max_hour_angle_h": 12,
            "min_hour_angle_h": None,
        }
        eased |= {"hour_angle_by_dec": (), "horizon": (), "min_dec_deg": -90, "max_dec_deg": 90}
    return telescope.changed(limits=eased)


def by_night(log: Visits, site: Site) -> dict[dt.date, Visits]:
    firsts = np.unique(night_numbers(site, log.start_s), return_index=True)[1]
    parts = (log.take(rows) for rows in np.split(np.arange(len(log)), firsts[1:]))
    return {night_of(site, part.start_s[0]): part for part in parts}


def replayed(
    fields: Targets | None, method: Method, seed: int, night: LoggedNight
) -> dict[str, Any]:
    summary = Replay(night, fields, method, seed).summary()
    return {key: value for key, value in summary.items() if key != "notes"}
