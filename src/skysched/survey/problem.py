"""The survey problem."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Numbers
from skysched.core.errors import InputError
from skysched.core.parallel import seeds_from
from skysched.core.times import DAY_S, iso_utc
from skysched.core.units import in_unit
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar, calendar_of, sky_over
from skysched.model.constraints import Constraint
from skysched.model.filters import in_bands, require_known_bands
from skysched.model.limits import MeridianFlip
from skysched.model.links import Fault, Lag, flagged
from skysched.model.periodic import periodic_limits
from skysched.model.problem import Candidates, Decisions, Episode
from skysched.model.reasons import Dropped, obstacles
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.sky.brightness import DEFAULT_BAND, is_full
from skysched.sky.weather import Weather, simulate
from skysched.survey import step
from skysched.survey.bound import upper_bound
from skysched.survey.building import place_labels, survey_model
from skysched.survey.candidates import SurveyCandidates
from skysched.survey.episode import SurveyEpisode, stand_at
from skysched.survey.limits import require_for_a_survey
from skysched.survey.objectives import Curve, objective_for, tabulate
from skysched.survey.statistics import statistics
from skysched.telescope.mount import mount_of

MAX_VISITS = 20_000_000


@dataclass(eq=False, repr=False)
class SurveyProblem(SkyProblem):
    """Fields to be visited again and again. `skysched.Survey` describes the arguments."""

    kind: ClassVar[str] = "survey"
    nights: int | None = None
    _: KW_ONLY
    objective: str | Curve | None = None
    bands: str | Sequence[str] | None = None
    min_gap_s: float = 0.0
    weather: str | Weather = "clear"
    weather_seed: int = 0

    def __post_init__(self) -> None:
        calendar = calendar_of(self.telescope, self.date, self.nights, self.windows, self.targets)
        self.targets, self.origin_s = self._rows(calendar), calendar.noon_s
        lag, mount = (
            Lag(place_labels(self.targets), np.nan_to_num(self.targets.min_gap_s)),
            mount_of(self.telescope),
        )
        flips: list[Constraint] = (
            [MeridianFlip(np.zeros(len(self.targets), bool))] if mount.flip_s else []
        )
        self._resume(calendar, lag, *periodic_limits(self.targets, mount, calendar), *flips)
        least_tau = np.array([band.least_tau for band in self.requests.bands])[self.requests.band]
        self.worth = objective_for(self.objective, self.targets, least_tau)
        self.conditions = self._conditions()
        curve, self._table_error = tabulate(self.worth.curve)
        self.model = survey_model(self.requests, self.conditions, self.worth, curve)
        self.row_of: Ints = np.argsort(self.model.rows.target)
        self._held_s = self._depth_done_s()
        self._start = self._starting_state()

    @property
    def weather_name(self) -> str:
        return self.weather if isinstance(self.weather, str) else "recorded"

    @property
    def notes(self) -> list[str]:
        notes, time_s = [*self.targets.origin.notes, *self.history.notes], self.conditions.time_s
        short = (
            time_s[0] > self.calendar.start_s + DAY_S or time_s[-1] < self.calendar.end_s - DAY_S
        )
        if self.weather_name == "recorded" and short:
            notes.append(f"The weather runs {_from_to(time_s)}; beyond, its ends hold.")
        return notes

    def with_weather(self, weather: str | Weather, seed: int = 0) -> Self:
        """The same survey under other weather."""
        return self.changed(weather=weather, weather_seed=seed)

    def redrawn(self, seed: int) -> Self:
        return self.with_weather("simulated", seed) if self.weather_name == "simulated" else self

    def new_state(self) -> step.State:
        return self._start.copy()

    def episode(self) -> Episode:
        return SurveyEpisode(self.model, self.new_state(), self.requests)

    def candidates(self, shaping: bool = False) -> Candidates:
        return SurveyCandidates(self.model, self._start, shaping)

    @cached_property
    def bound(self) -> float:
        """A score that no plan exceeds under this weather, even one that knew it beforehand."""
        bound = upper_bound(self.model, self._start) * (1 + self._table_error)
        return min(float(bound), self.worth.score(np.full(len(self.targets), 2.0**40)))

    def replay(self, decisions: Decisions) -> Visits:
        (target, not_before_s), state = decisions.checked(len(self.targets)), self.new_state()
        step.replay(self.model, state, self.row_of[target], not_before_s)
        if len(state.made) < len(target):
            raise InputError(f"Visit {len(state.made)} does not fit at its turn.")
        return self._visits(target, self.origin_s + state.made.start_s, state.made.tau.copy())

    def score(self, visits: Visits) -> float:
        return self.worth.score(self.depth_s(visits))

    def assessed(self, visits: Visits) -> Visits:
        visits, tau = self._visits(visits.target, visits.start_s, np.nan), np.empty(len(visits))
        step.fill_taus(self.model, self.row_of[visits.target], visits.middle_s - self.origin_s, tau)
        return replace(visits, tau=tau)

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        yield from super().faults(visits, idle_s, allowance_s)
        edges_s, open_ = np.r_[-np.inf, self.conditions.time_s[1:], np.inf], ~self.conditions.closed
        dome = Windows.of(edges_s[:-1][open_] - allowance_s, edges_s[1:][open_] + allowance_s)
        yield from flagged(~dome.hold(visits.start_s, visits.end_s), "meets a closed dome")
        yield from flagged(self.targets.priority[visits.target] <= 0, "is switched off")

    def added_s(self, visits: Visits) -> Floats:
        """The depth that each visit adds: none, if it is to be retaken."""
        return visits.tau * (visits.tau >= self.worth.least_tau[visits.target]) * visits.open_s

    def depth_s(self, visits: Visits) -> Floats:
        """Each row's effective seconds after these visits and those done before."""
        return np.bincount(visits.target, self.added_s(visits), len(self.targets)) + self._held_s

    def dropped(self, visits: Visits) -> list[Dropped]:
        names, made = self.targets.name, np.append(visits.target, self.history.visits.target)
        absent = np.setdiff1d(np.flatnonzero(self.worth.weight > 0), made)
        reasons = obstacles(self.requests, absent, self.model.rows.visit_s[self.row_of])
        return [reasons.get(row) or Dropped(names[row], "not chosen") for row in absent.tolist()]

    def columns(self, visits: Visits) -> Columns:
        return super().columns(visits) | {"night": self.calendar.night_number(visits.start_s)}

    def summary(self, visits: Visits) -> dict[str, Any]:
        ignored = {
            "required": self.targets.required.any(),
            "visits": (self.targets.visits > 1).any(),
        }
        return {
            "telescope": self.telescope.name,
            "date": str(self.date),
            "nights": self.calendar.nights,
            "objective": self.worth.name,
            "sky": self.sky,
            "weather": self.weather_name,
            **statistics(self.requests, self.worth, self.depth_s(visits), visits),
            **self._use_of_time(visits),
            "retakes": int(np.count_nonzero(self.added_s(visits) == 0)),
            "unused_columns": [*self.targets.extra, *(key for key in ignored if ignored[key])],
            "notes": self.notes,
        }

    def _use_of_time(self, visits: Visits) -> dict[str, Any]:
        slots, exposing_s = self.model.slots, visits.open_s.sum()
        closed_s = (slots.end_s - slots.start_s) @ (self.model.weather_factor == 0)
        same_span = np.diff(np.searchsorted(self.calendar.spans.opens, visits.end_s)) == 0
        busy_s = (visits.end_s - visits.start_s).sum() + self.transitions_s(visits)[1:] @ same_span
        idle_s = max(self.calendar.spans.lengths.sum() - closed_s - busy_s, 0)
        use_s = {
            "exposing": exposing_s,
            "overheads": busy_s - exposing_s,
            "idle": idle_s,
            "closed": closed_s,
        }
        return {
            "open_shutter_fraction": float(exposing_s / (busy_s + idle_s or 1)),
            "hours": {use: float(seconds / 3600) for use, seconds in use_s.items()},
        }

    def _visits(self, target: Ints, start_s: Floats, tau: Numbers) -> Visits:
        end_s = start_s + self.model.rows.visit_s[self.row_of[target]]
        visits = self.requests.visits(target, start_s, end_s, tau)
        return replace(visits, exposure_s=self.targets.exposure_s[target])

    def _rows(self, calendar: Calendar) -> Targets:
        """A row for each field and band, fixed where it stands in the middle of the survey."""
        fields = self.targets.at_time(calendar.spans.opens.mean())
        require_for_a_survey(fields)
        if not len(fields):
            raise InputError(f"{fields.origin.source} has no rows. Add some.")
        if self.bands and all(fields.filter):
            note = "Every field names its filter, so the bands given were not used."
            fields = fields.changed(
                origin=replace(fields.origin, notes=(*fields.origin.notes, note))
            )
        fields, self.bands = in_bands(fields, self.telescope, self.bands or DEFAULT_BAND), None
        if min_gap_s := in_unit("min_gap_s", self.min_gap_s):
            fields = fields.changed(min_gap_s=np.nan_to_num(fields.min_gap_s, nan=min_gap_s))
        self.min_gap_s = 0.0
        if is_full(self.sky):
            require_known_bands(fields, self.telescope)
        return fields

    def _conditions(self) -> Weather:
        seeing_arcsec, end_s = self.telescope.site.zenith_seeing_arcsec, self.calendar.end_s
        if isinstance(self.weather, Weather):
            weather = self.weather.checked()
            if weather.time_s[0] > end_s or weather.time_s[-1] < self.origin_s - 30 * DAY_S:
                raise InputError(
                    f"The weather runs {_from_to(weather.time_s)}, and misses the survey."
                )
            return weather
        if self.weather == "simulated":
            seed = seeds_from(self.weather_seed, 1)[0]
            return simulate(self.telescope.weather, seeing_arcsec, self.origin_s, end_s, seed)
        if self.weather != "clear":
            raise InputError(
                f"The weather is {self.weather!r}. Give clear, simulated or a Weather."
            )
        return Weather.steady(seeing_arcsec)

    def _depth_done_s(self) -> Floats:
        """At the τ measured; or else as modelled for the visit's time; or else at 1."""
        done, tau = self.history.visits, self.history.visits.tau.copy()
        if (modelled := np.isnan(tau) & ~np.isnan(done.end_s)).any():
            middle_s, target = done.middle_s[modelled], done.target[modelled]
            sky = sky_over(self.telescope.site, middle_s.min(), middle_s.max())
            tau[modelled] = (
                self.requests.tau(target, middle_s, sky) * self.model.usual_weather_factor
            )
        done = replace(done, tau=np.nan_to_num(tau, nan=1.0))
        depth_s = np.bincount(done.target, np.nan_to_num(self.added_s(done)), len(self.targets))
        # A row that is one exposure to be taken is not met by a shorter one.
        single = np.isnan(self.targets.goal_s) & (self.worth.name == "goal")
        return np.where(single & (self.history.made(len(self.targets)) == 0), 0.0, depth_s)

    def _starting_state(self) -> step.State:
        model, spans = self.model, self.calendar.spans
        shortest_s = model.rows.cycle_s[model.rows.weight > 0].min(initial=np.inf)
        most_visits = int(spans.lengths.sum() / shortest_s) + len(spans.row) + 1
        if most_visits > MAX_VISITS:
            raise InputError(
                f"The survey could hold {most_visits:,} visits, and the most is {MAX_VISITS:,}. "
                "Give fewer nights or longer exposures."
            )
        state = step.blank_state(model, most_visits)
        step.move_clock(model, state, 0.0)
        if self._held_s.any():
            step.credit_all(model, state, self._held_s[model.rows.target])
        if self.aim:
            stand_at(state, self.aim, self.requests)
        return state


def _from_to(time_s: Floats) -> str:
    first, last = iso_utc(time_s[[0, -1]])
    return f"from {first[:16]} to {last[:16]}"
