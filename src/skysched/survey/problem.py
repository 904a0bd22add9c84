"""The survey problem."""

import datetime as dt
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from skysched.arrays import Columns, Floats, Ints, Mask
from skysched.done import Done, match_done
from skysched.errors import InputError
from skysched.formats.conditions import read_weather, read_windows
from skysched.formats.opening import Source
from skysched.formats.target_lists import loaded
from skysched.problem import Decisions, Visits, visit_columns
from skysched.sky import weather as weathers
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC, simple_tau
from skysched.sky.brightness import is_full
from skysched.sky.ephemeris import Pointing, unit_vectors
from skysched.sky.recovery import Exposures
from skysched.sky.weather import Weather
from skysched.sky.windows import Windows
from skysched.survey import building, step
from skysched.survey.bound import upper_bound
from skysched.survey.calendar import calendar_of, night_number
from skysched.survey.objectives import Curve, objective_for, tabulate
from skysched.survey.statistics import statistics
from skysched.targets import Targets
from skysched.telescope import dark_time
from skysched.telescope.description import Telescope
from skysched.telescope.filters import bands_of, in_bands
from skysched.telescope.limits import sky_masks
from skysched.times import DAY_S, TimeLike, iso_utc

MAX_VISITS = 20_000_000


class Survey:
    """Fields to be visited again and again over many nights, for the best total of depth.

    Time is `nights` from `date`, or the dark part of `windows`. `sky` is "full" or "simple".
    `objective` is "volume", "goal", or your own concave function of an array of depths in
    effective seconds. `bands` and `min_gap_s` serve the fields that give none. `weather` is
    "clear", "simulated" (from `weather_seed`), a Weather or a file. `done` holds the visits
    already made: their depth counts, and planning resumes after the last.
    """

    kind: ClassVar[str] = "survey"
    has_sky: ClassVar[bool] = True

    def __init__(
        self,
        fields: Targets | Source,
        telescope: Telescope | str | Path,
        date: TimeLike = None,
        nights: int | None = None,
        *,
        windows: Windows | Source = None,
        start: TimeLike = None,
        end: TimeLike = None,
        sky: str = "full",
        objective: str | Curve | None = None,
        bands: str | Sequence[str] | None = None,
        min_gap_s: float = 0.0,
        weather: str | Weather | Source = "clear",
        weather_seed: int = 0,
        done: Source = (),
    ) -> None:
        fields, telescope = loaded(fields, telescope, date)
        self._idle_bands = bool(bands) and all(fields.filter)
        if fields.exposure_table is not None:
            raise InputError(
                f"{fields.origin.source} has exposure tables, which only a night takes."
            )
        self.telescope, self.full_sky, site = telescope, is_full(sky), telescope.site
        if not isinstance(windows, Windows | None):
            windows = read_windows(windows, site)
        calendar = calendar_of(telescope, date, nights, windows)
        self.date: dt.date = calendar.date
        self.origin_s = calendar.noon_s
        fields = in_bands(fields.at_time(calendar.spans.opens.mean()), telescope, bands)
        if min_gap_s:
            fields = fields.changed(min_gap_s=np.nan_to_num(fields.min_gap_s, nan=min_gap_s))
        self.targets = fields

        start_s, end_s = (calendar.time_s(site, start, 0), calendar.time_s(site, end, -1))
        self.done = match_done(done, fields, site, self.date, np.nan_to_num(start_s, nan=np.inf))
        self.calendar = calendar.between(np.fmax(start_s, self.done.last_end_s), end_s)
        used, band = bands_of(fields, telescope, self.full_sky)
        self.objective = objective_for(
            objective, fields, np.array([b.least_tau for b in used])[band]
        )
        self._set_weather(weather, weather_seed)

    def _set_weather(self, weather: str | Weather | Source, seed: int) -> None:
        site, spans = self.telescope.site, self.calendar.spans
        self.notes = [*self.targets.origin.notes, *self.done.notes]
        self.notes += ["Every field names its filter, so --bands was not used."] * self._idle_bands
        named = isinstance(weather, str) and weather in ("clear", "simulated")
        self.weather_name = weather if named else "recorded"
        if self.weather_name == "clear":
            weather = Weather.steady(site.zenith_seeing_arcsec)
        elif self.weather_name == "simulated":
            span_s = self.origin_s, spans.closes[-1]
            weather = weathers.simulate(
                self.telescope.weather, site.zenith_seeing_arcsec, *span_s, seed
            )
        elif not isinstance(weather, Weather):
            weather = read_weather(weather, self.telescope)
            first, last = (str(time)[:16] for time in iso_utc(weather.time_s[[0, -1]]))
            if (
                weather.time_s[0] > spans.closes[-1]
                or weather.time_s[-1] < self.origin_s - 30 * DAY_S
            ):
                raise InputError(f"The weather runs from {first} to {last}, and misses the survey.")
            if (
                weather.time_s[0] > spans.opens[0] + DAY_S
                or weather.time_s[-1] < spans.closes[-1] - DAY_S
            ):
                self.notes.append(
                    f"The weather runs from {first} to {last}; beyond, its ends hold."
                )
        self.weather: Weather = weather
        curve, self._table_error = tabulate(self.objective.curve)
        self.model = building.survey_model(
            self.targets,
            self.telescope,
            self.calendar,
            weather,
            self.objective,
            curve,
            self.full_sky,
        )
        self.row_of: Ints = np.argsort(self.model.rows.target)
        self._start = self._starting_state(self.done)

    def with_weather(self, weather: str | Weather | Source, seed: int = 0) -> "Survey":
        """The same survey under other weather. It shares no array that a scheduler changes."""
        other = object.__new__(type(self))
        other.__dict__ = {key: value for key, value in vars(self).items() if key != "bound"}
        other._set_weather(weather, seed)
        return other

    def redrawn(self, seed: int) -> "Survey":
        """Under this seed's weather, if the weather is simulated."""
        return self.with_weather("simulated", seed) if self.weather_name == "simulated" else self

    def new_state(self) -> step.State:
        return self._start.copy()

    @cached_property
    def bound(self) -> float:
        """A score that no plan exceeds under this weather, even one that knew it beforehand."""
        bound = upper_bound(self.model, self._start) * (1 + self._table_error)
        return min(bound, self.objective.score(np.full(len(self.targets), 2.0**40)))

    def replay(self, decisions: Decisions) -> Visits:
        """Raises ValueError if the decisions cannot be carried out."""
        target, state = np.asarray(decisions.target, np.int64), self.new_state()
        if ((target < 0) | (target >= len(self.targets))).any():
            raise ValueError("A decision names a field that does not exist.")
        step.replay(self.model, state, self.row_of[target], np.array(decisions.not_before_s, float))
        if len(state.made) < len(target):
            raise ValueError(f"Visit {len(state.made)} does not fit at its turn.")
        return self.visits_of(state)

    def visits_of(self, state: step.State) -> Visits:
        made = state.made
        target, start_s = self.model.rows.target[made.row], made.start_s.copy()
        score = self.objective.score(state.rows.depth_s[self.row_of])
        end_s = start_s + self.model.rows.visit_s[made.row]
        return Visits(
            target, start_s, end_s, self.targets.exposure_s[target], made.tau.copy(), score
        )

    def assess(self, target: Ints, start_s: Floats, end_s: Floats) -> tuple[Floats, Floats]:
        """The transition that each of any timed visits needs, and its τ."""
        out = np.empty((2, len(target)))
        step.assess(self.model, self.new_state(), self.row_of[target], start_s, end_s, out)
        return out[0], out[1]

    def added_s(self, visits: Visits) -> Floats:
        """The depth that each visit adds: none, if it is to be retaken."""
        kept = visits.tau >= self.objective.least_tau[visits.target]
        return visits.tau * kept * visits.exposure_s * self.targets.count[visits.target]

    def depth_s(self, visits: Visits, count: int | None = None) -> Floats:
        """Each row's effective seconds after the first `count` visits, with those done before."""
        added_s = np.bincount(
            visits.target[:count], self.added_s(visits)[:count], len(self.targets)
        )
        return added_s + self._start.rows.depth_s[self.row_of]  # type: ignore[no-any-return]

    def pointing(self, target: Ints, time_s: Floats) -> Pointing:
        """Times count from `origin_s`."""
        sky, icrs = self.calendar.sky, unit_vectors(self.targets.ra_deg, self.targets.dec_deg)
        return sky.pointing(
            sky.apparent(icrs[target], self.origin_s + time_s), self.origin_s + time_s
        )

    def masks(self, target: Ints, time_s: Floats) -> dict[str, Mask]:
        """Whether each limit on a field's place in the sky holds, at UTC seconds."""
        sky, own = self.calendar.sky, self.targets
        direction = sky.apparent(unit_vectors(own.ra_deg[target], own.dec_deg[target]), time_s)
        return sky_masks(self.telescope.limits, sky, own, target, direction, time_s)

    def columns(self, visits: Visits) -> Columns:
        """The plan's table, less the user's own columns."""
        pointing = self.pointing(visits.target, (visits.start_s + visits.end_s) / 2)
        columns = visit_columns(self.targets, visits, self.origin_s, pointing)
        return columns | {"night": night_number(visits.start_s)}

    def summary(self, visits: Visits) -> dict[str, Any]:
        ignored = {
            "required": self.targets.required.any(),
            "visits": (self.targets.visits > 1).any(),
        }
        return {
            "telescope": self.telescope.name,
            "date": str(self.date),
            "nights": self.calendar.nights,
            "objective": self.objective.name,
            "sky": "full" if self.full_sky else "simple",
            "weather": self.weather_name,
            **statistics(self, visits),
            "unused_columns": [*self.targets.extra, *(key for key in ignored if ignored[key])],
            "notes": self.notes,
        }

    def require_complete(self, visits: Visits, scheduler: str) -> None:
        """A survey has no target that must be observed."""

    def _starting_state(self, done: Done) -> step.State:
        model, spans = self.model, self.calendar.spans
        shortest_s = model.rows.cycle_s[model.rows.weight > 0].min(initial=np.inf)
        most_visits = int(spans.lengths.sum() / shortest_s) + len(spans.row) + 1
        if most_visits > MAX_VISITS:
            raise InputError(
                f"The survey could hold {most_visits:,} visits, and the most is {MAX_VISITS:,}. "
                "Give fewer nights or longer exposures."
            )
        state = step.blank_state(model, most_visits)
        end_s = np.nan_to_num(done.end_s - self.origin_s, nan=-np.inf, neginf=-np.inf)
        step.move_clock(model, state, 0.0)
        step.credit_all(
            model, state, self.row_of[done.target], end_s, done.open_s, self._taus(done)
        )
        return state

    def _taus(self, done: Done) -> Floats:
        """As measured; or else as modelled for the visit's time; or else 1."""
        tau, target = done.log.tau.copy(), done.target
        if (modelled := np.isnan(tau) & ~np.isnan(done.end_s)).any():
            middle_s, row = (done.log.start_s + done.end_s)[modelled] / 2, target[modelled]
            sky, own = (
                dark_time.sky_over(self.telescope.site, middle_s.min(), middle_s.max()),
                self.targets,
            )
            seen = Exposures(sky, own.ra_deg[row], own.dec_deg[row], own.filter[row], middle_s)
            fiducial = (
                seen.tau(self.telescope.bands)
                if self.full_sky
                else simple_tau(FIDUCIAL_FWHM_ARCSEC, seen.pointing.airmass)
            )
            tau[modelled] = fiducial * self.model.usual_clarity
        return np.nan_to_num(tau, nan=1.0)
