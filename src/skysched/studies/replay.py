"""A logged night, planned again and scored under the weather that it had."""

import datetime as dt
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from skysched.arrays import Columns
from skysched.errors import InputError
from skysched.formats.exposure_logs import exposure_log, logged_weather, under_the_sky
from skysched.formats.opening import Source
from skysched.log import Log
from skysched.night.problem import Night
from skysched.parallel import run_all
from skysched.plan import HEADLINES, Plan
from skysched.report.page import Page
from skysched.report.replay import replay_page, replays_page
from skysched.report.result import VISIT_WRITERS, Result
from skysched.sky.ephemeris import separation_deg
from skysched.sky.recovery import Exposures
from skysched.sky.windows import Windows
from skysched.solving import solve
from skysched.studies.calibration.overheads import LONGEST_GAP_S, Pairs
from skysched.survey.problem import Survey
from skysched.targets import Origin, Targets
from skysched.telescope import dark_time
from skysched.telescope.description import Telescope
from skysched.telescope.limits import MOUNT_LIMITS
from skysched.times import TimeLike, parse_date

NEARLY_COMPLETE = 0.9  # Of the span, filled by logged exposures and their modelled overheads.
LEAST_HOURS = 3.0
_DEFAULT_TIME_S = 5.0


class LoggedNight:
    """One night of a log, and the limits and hours that it shows the telescope to have had."""

    def __init__(self, log: Log, telescope: Telescope) -> None:
        self.log, self.date = log, dark_time.night_of(telescope.site, log.start_s[0])
        self.seen = under_the_sky(log, telescope)
        self.telescope = _as_used(telescope.with_bands(log.filter), self.seen)
        eased = [
            key for key, limit in self.telescope.limits if limit != dict(telescope.limits)[key]
        ]
        assumed = sorted(self.telescope.bands.keys() - telescope.bands.keys())
        self.notes = [
            *log.origin.notes,
            *[f"Limits eased as far as the log shows: {', '.join(eased)}."] * bool(eased),
            *[f"Bands not calibrated, and given defaults: {', '.join(assumed)}."] * bool(assumed),
        ]
        self.end_s = log.ends_s(telescope.instrument.readout_s)
        breaks = log.start_s[1:] - self.end_s[:-1] > LONGEST_GAP_S
        opens_s, closes_s = (
            log.start_s[np.append(True, breaks)],
            self.end_s[np.append(breaks, True)],
        )
        self.spans = Windows(np.zeros(len(opens_s), int), opens_s, closes_s)
        self.hours = float(self.end_s[-1] - log.start_s[0]) / 3600
        pairs = Pairs.of(log, self.seen, np.zeros(len(log), int), telescope)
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


class Replay(Result):
    """Its table is our plan's. `planned_tau` is under the recovered weather."""

    WRITERS = VISIT_WRITERS

    def __init__(self, night: LoggedNight, fields: Targets | None, **settings: Any) -> None:
        self.night, telescope = night, night.telescope
        self.weather = logged_weather(night.log, telescope)
        if fields is None:
            if settings.get("time_limit_s") is None and settings.get("iterations") is None:
                settings["time_limit_s"] = _DEFAULT_TIME_S
            problem: Any = Night(
                night.targets(), telescope, night.date, windows=night.spans, sky="full"
            )
        else:
            problem = Survey(
                fields, telescope, night.date, 1, windows=night.spans, weather=self.weather
            )
        self.plan: Plan = solve(problem, **settings)
        visits, own = self.plan.visits, problem.targets
        middle_s, row = problem.origin_s + (visits.start_s + visits.end_s) / 2, visits.target
        planned = Exposures(
            night.seen.sky, own.ra_deg[row], own.dec_deg[row], own.filter[row], middle_s
        )
        self.modelled_tau, self.planned_tau = (
            seen.tau(telescope.bands) * self.weather.at(seen.middle_s).clarity
            for seen in (night.seen, planned)
        )
        self.planned_open_s = visits.exposure_s * own.count[row]

    @property
    def columns(self) -> Columns:
        return self.plan.columns | {"tau": self.planned_tau.round(6)}

    def summary(self) -> dict[str, Any]:
        night, log, planned = self.night, self.night.log, self.plan.summary()
        modelled_s, planned_s = (
            self.modelled_tau @ log.open_s,
            self.planned_tau @ self.planned_open_s,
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

    def page(self) -> Page:
        return replay_page(self)


class Replays(Result):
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

    def page(self) -> Page:
        return replays_page(self)


def replay(
    log: Log | Source,
    telescope: Telescope,
    date: TimeLike = None,
    *,
    fields: Targets | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    **settings: Any,
) -> Replay | Replays:
    """Plan a night's own exposures again, or with `fields` choose freely among those.

    Without a date, every nearly complete night is replayed. `settings` are those of `solve`.
    """
    log, site = exposure_log(log, telescope), telescope.site
    numbers = dark_time.night_numbers(site, log.start_s)
    firsts = np.unique(numbers, return_index=True)[1]
    rows = np.split(np.arange(len(log)), firsts[1:])
    dates: list[dt.date] = [dark_time.night_of(site, time_s) for time_s in log.start_s[firsts]]
    if date is not None:
        if cluster:
            raise InputError("One night runs on one machine. Drop --cluster, or drop --date.")
        if (date := parse_date(date)) not in dates:
            nearest = min(dates, key=lambda logged: abs(logged - date))
            raise InputError(
                f"{log.origin.source} has nothing on the night of {date}. The nearest is {nearest}."
            )
        night = LoggedNight(log.take(rows[dates.index(date)]), telescope)
        return Replay(night, fields, workers=workers, on_progress=on_progress, **settings)
    nights = [
        n for n in (LoggedNight(log.take(own), telescope) for own in rows) if n.nearly_complete
    ]
    if not nights:
        raise InputError(
            f"No night in {log.origin.source} is nearly complete: {LEAST_HOURS:g} hours or more, "
            f"{NEARLY_COMPLETE:.0%} of it logged, with τ. Name one with --date."
        )
    summaries = run_all(partial(_summary, fields, settings), nights, workers, cluster, on_progress)
    return Replays(telescope, summaries, len(dates), log.origin.notes)


def _summary(
    fields: Targets | None, settings: dict[str, Any], night: LoggedNight
) -> dict[str, Any]:
    summary = Replay(night, fields, workers=1, **settings).summary()
    return {key: value for key, value in summary.items() if key != "notes"}


def _as_used(telescope: Telescope, seen: Exposures) -> Telescope:
    """With each limit eased as far as the observers themselves went past it."""
    limits, pointing, heavens = telescope.limits, seen.pointing, seen.heavens
    moon_deg = separation_deg(seen.direction, heavens.moon)[heavens.moon_sin_altitude > 0]
    eased: dict[str, Any] = {
        "max_airmass": min(max(limits.airmass_limit, 1.03 * pointing.airmass.max()), 99),
        "max_sun_altitude_deg": max(
            limits.max_sun_altitude_deg, min(heavens.sun_altitude_deg.max() + 2, 90)
        ),
        "min_moon_separation_deg": (moon_deg - 1)
        .clip(0)
        .min(initial=limits.min_moon_separation_deg),
    }
    if not all(holds(limits, pointing).all() for holds in MOUNT_LIMITS.values()):
        eased |= {"min_altitude_deg": 0, "max_altitude_deg": 90, "max_hour_angle_h": 12}
        eased |= {"hour_angle_by_dec": (), "horizon": ()}
    return telescope.changed(limits=eased)
