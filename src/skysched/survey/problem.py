"""The survey problem."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeGuard

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Numbers, Records, first_alike, records
from skysched.core.errors import InputError
from skysched.core.parallel import seeds_from
from skysched.core.times import DAY_S, iso_utc
from skysched.core.units import in_unit
from skysched.core.windows import Windows
from skysched.model.batch import Batch
from skysched.model.calendar import Calendar, calendar_of
from skysched.model.filters import in_bands, require_known_bands
from skysched.model.limits import MeridianFlip
from skysched.model.links import Fault, Lag, flagged
from skysched.model.periodic import periodic_limits
from skysched.model.problem import Candidates, Decisions, Episode
from skysched.model.programmes import Programmes
from skysched.model.reasons import Dropped
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.sky.brightness import DEFAULT_BAND, is_full
from skysched.sky.weather import Weather, simulate
from skysched.survey import step
from skysched.survey.bound import upper_bound
from skysched.survey.building import Requirements, place_labels, survey_model
from skysched.survey.cadence.bound import bound_on_epochs
from skysched.survey.cadence.epochs import note_visits
from skysched.survey.cadence.requirements import Cadence, require_epochs, sequence_faults
from skysched.survey.candidates import SurveyCandidates
from skysched.survey.episode import SurveyEpisode, resume_night, stand_at
from skysched.survey.limits import require_for_a_survey, with_sequences
from skysched.survey.model import NOTHING
from skysched.survey.objectives import Curve, objective_for, objective_name, tabulate
from skysched.survey.physical import SurveyBatch
from skysched.survey.reasons import unvisited
from skysched.survey.standards import Standards
from skysched.survey.state import RECENT, State, blank_state
from skysched.survey.statistics import epoch_statistics, statistics, use_of_time
from skysched.survey.tilings import Series, Tilings, place_names
from skysched.telescope.mount import mount_of, overhead_s

MAX_VISITS = 20_000_000
_WITH_SLEWS = 1.15  # Roughly, the time that past visits took, over their least.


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
    cadence_d: float | None = None
    pair_gap_s: tuple[float, float] | None = None
    programmes: Programmes | None = None

    def __post_init__(self) -> None:
        name = self._objective_name()
        calendar = calendar_of(self.telescope, self.date, self.nights, self.windows, self.targets)
        self.targets, self.origin_s = self._rows(calendar, name), calendar.noon_s
        fields, mount, places = self.targets, mount_of(self.telescope), place_labels(self.targets)
        own = periodic_limits(fields, mount, calendar)
        own += [MeridianFlip(np.zeros(len(fields), bool))] * (mount.flip_s > 0)
        self._resume(calendar, Lag(places, np.nan_to_num(fields.min_gap_s)), *own)
        self.conditions = self._conditions()
        self.standards = Standards.of(self.requests, self.conditions, name in ("goal", "complete"))
        self.done_before = self.standards.settled(self.history.visits)
        self._held_s = self._depth_done_s(name)

        series = Series.of(fields)
        tilings = Tilings(
            series.lead, series.previous(self._held_s > 0), calendar, self.done_before
        )
        tiled = series.lead != NOTHING
        whole = first_alike(np.where(tiled, place_names(fields), places)) if tiled.any() else places
        own_curve = self.objective if callable(self.objective) else None
        self.worth = objective_for(
            name, own_curve, fields, series, whole, self._held_s, self.standards.mean_tau
        )
        programme, self.allotted_s = self._allotted()
        cadence = (
            Cadence.of(fields, self.cadence_d, self.pair_gap_s, programme)
            if name == "cadence"
            else None
        )
        curve, self._table_error = tabulate(self.worth.curve)
        asked = Requirements(self.worth, *self.standards[:2], tilings, cadence)
        self.model = survey_model(self.requests, self.conditions, asked, curve)
        self.row_of: Ints = np.argsort(self.model.rows.target)
        self.links += [tilings] * bool(tiled.any())
        if cadence:
            require_epochs(self.model, fields)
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

    def new_state(self) -> State:
        return self._start.copy()

    def episode(self) -> Episode:
        return SurveyEpisode(self.model, self.new_state(), self.requests)

    def candidates(self, shaping: bool = False) -> Candidates:
        return SurveyCandidates(self.model, self._start, shaping)

    def physical(self, episodes: int) -> Batch:
        return SurveyBatch(self.model, self._start, episodes)

    @cached_property
    def bound(self) -> float:
        """A score that no plan exceeds under this weather, even one that knew it beforehand."""
        if self.model.counts_epochs:
            return bound_on_epochs(self.model, self._start)
        bound = upper_bound(self.model, self._start) * (1 + self._table_error)
        return min(float(bound), self.worth.score(np.full(len(self.targets), 2.0**40)))

    def replay(self, decisions: Decisions) -> Visits:
        (target, not_before_s), state = decisions.checked(len(self.targets)), self.new_state()
        made = step.replay(self.model, state, self.row_of[target], not_before_s)
        if made < len(target):
            raise InputError(f"Visit {made} does not fit at its turn.")
        target, start_s = state.decisions(self.model)
        return self._visits(target, self.origin_s + start_s, state.made.tau.copy())

    def score(self, visits: Visits) -> float:
        if self.model.counts_epochs:
            return float(self._start.clock[0].score + self.epochs(visits).reward.sum())
        return self.worth.score(self.depth_s(visits))

    def epochs(self, visits: Visits, state: State | None = None) -> Records:
        """For each visit, what it earns under cadence, and the gaps of the epoch that it ends."""
        state = state or self._start._replace(log=self._start.log[:0]).copy()
        noted, rows = records(len(visits), RECENT), self.row_of[visits.target]
        tau = self.standards.counted_tau(visits)
        note_visits(self.model, state, rows, visits.start_s - self.origin_s, tau, noted)
        return noted

    def assessed(self, visits: Visits) -> Visits:
        visits, tau = self._visits(visits.target, visits.start_s, np.nan), np.empty(len(visits))
        step.fill_taus(self.model, self.row_of[visits.target], visits.middle_s - self.origin_s, tau)
        return replace(visits, tau=tau)

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        yield from super().faults(visits, idle_s, allowance_s)
        dome = self._dome(allowance_s)
        yield from flagged(~dome.hold(visits.start_s, visits.end_s), "meets a closed dome")
        yield from flagged(self.targets.priority[visits.target] <= 0, "is switched off")
        yield from sequence_faults(self.model, visits, dome, idle_s, allowance_s)

    def added_s(self, visits: Visits) -> Floats:
        """The depth that each visit adds: none, if it is to be retaken."""
        return self.standards.counted_tau(visits) * visits.open_s

    def depth_s(self, visits: Visits) -> Floats:
        """Each row's effective seconds after these visits and those done before."""
        return np.bincount(visits.target, self.added_s(visits), len(self.targets)) + self._held_s

    def dropped(self, visits: Visits) -> list[Dropped]:
        return unvisited(self.requests, self.model, Visits.joined([self.done_before, visits]))

    def columns(self, visits: Visits) -> Columns:
        tiling = self.targets.tiling
        tiled = {} if np.isnan(tiling).all() else {"tiling": tiling[visits.target]}
        return (
            super().columns(visits) | {"night": self.calendar.night_number(visits.start_s)} | tiled
        )

    def summary(self, visits: Visits) -> dict[str, Any]:
        fields = self.targets
        ignored = {"required": fields.required.any(), "visits": (fields.visits > 1).any()}
        unused = fields.unused_columns
        epochs = (
            epoch_statistics(self.model, self.epochs(visits)) if self.model.counts_epochs else {}
        )
        return {
            "telescope": self.telescope.name,
            "date": str(self.date),
            "nights": self.calendar.nights,
            "objective": self.worth.name,
            "sky": self.sky,
            "weather": self.weather_name,
            **statistics(self.requests, self.worth, self.depth_s(visits), visits),
            **use_of_time(self.requests, self.model, visits, self.transitions_s(visits)),
            **epochs,
            "retakes": int(np.count_nonzero(self.added_s(visits) == 0)),
            "unused_columns": [*unused, *(key for key in ignored if ignored[key])],
            "notes": self.notes,
        }

    def _visits(self, target: Ints, start_s: Floats, tau: Numbers) -> Visits:
        end_s = start_s + self.model.rows.visit_s[self.row_of[target]]
        visits = self.requests.visits(target, start_s, end_s, tau)
        return replace(visits, exposure_s=self.targets.exposure_s[target])

    def _rows(self, calendar: Calendar, objective: str) -> Targets:
        """A row for each field and band, fixed where it stands in the middle of the survey."""
        fields = self.targets.at_time(calendar.spans.opens.mean())
        fields = fields.changed(priority=fields.priority * (fields.companion_of == ""))
        require_for_a_survey(fields)
        if not len(fields):
            raise InputError(f"{fields.origin.source} has no rows. Add some.")
        if self.bands and all(fields.filter):
            note = "Every field names its filter, so the bands given were not used."
            fields = fields.changed(
                origin=replace(fields.origin, notes=(*fields.origin.notes, note))
            )
        fields, self.bands = in_bands(fields, self.telescope, self.bands or DEFAULT_BAND), None
        if not np.isnan(fields.min_gap_d).all():
            fields = fields.changed(min_gap_s=np.fmax(fields.min_gap_s, fields.min_gap_d * DAY_S))
        if min_gap_s := in_unit("min_gap_s", self.min_gap_s):
            fields = fields.changed(min_gap_s=np.nan_to_num(fields.min_gap_s, nan=min_gap_s))
        self.min_gap_s = 0.0
        if is_full(self.sky):
            require_known_bands(fields, self.telescope)
        return with_sequences(fields, objective == "cadence")

    def _objective_name(self) -> str:
        options = {"cadence_d": self.cadence_d, "pair_gap_s": self.pair_gap_s}
        cadenced = any(value is not None for value in options.values())
        name = objective_name(self.objective, self.targets, cadenced)
        if name != "cadence" and cadenced:
            raise InputError(
                f"The {name} objective has no cadence or pair gap. Give `objective='cadence'`."
            )
        if name != "cadence" and self.programmes:
            raise InputError(
                "Only `objective='cadence'` shares time among programmes. For depth, give each "
                "programme's rows a goal or a priority."
            )
        return name

    def _allotted(self) -> tuple[Ints, Floats]:
        """Each row's programme, and each programme's seconds, with those that it has had."""
        if self.programmes is None:
            return np.zeros(len(self.targets), int), np.array([np.inf])
        done, open_s = self.done_before, self._dome(0.0).within(self.calendar.spans).lengths.sum()
        used_s = np.nansum(done.end_s - done.start_s + overhead_s(self.requests.mount, 0.0, False))
        return self.programmes.allotted(self.targets.programme, open_s + used_s * _WITH_SLEWS)

    def _dome(self, allowance_s: float) -> Windows:
        """When it is open."""
        edges_s, open_ = np.r_[-np.inf, self.conditions.time_s[1:], np.inf], ~self.conditions.closed
        return Windows.of(edges_s[:-1][open_] - allowance_s, edges_s[1:][open_] + allowance_s)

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

    def _depth_done_s(self, objective: str) -> Floats:
        done, rows = self.done_before, len(self.targets)
        depth_s = np.bincount(done.target, np.nan_to_num(self.added_s(done)), rows)
        # A row that is one exposure to be taken is not met by a shorter one.
        single = np.isnan(self.targets.goal_s) & (objective in ("goal", "complete"))
        return np.where(single & (self.history.made(rows) == 0), 0.0, depth_s)

    def _starting_state(self) -> State:
        model, spans = self.model, self.calendar.spans
        shortest_s = model.rows.cycle_s[model.rows.weight > 0].min(initial=np.inf)
        most_visits = int(spans.lengths.sum() / shortest_s) + len(spans.row) + 1
        if most_visits > MAX_VISITS:
            raise InputError(
                f"The survey could hold {most_visits:,} visits, and the most is {MAX_VISITS:,}. "
                "Give fewer nights or longer exposures."
            )
        state = blank_state(model, most_visits, self.allotted_s)
        step.move_clock(model, state, 0.0)
        if self._held_s.any():
            step.credit_all(model, state, self._held_s[model.rows.target])
        done = self.done_before.take(~np.isnan(self.done_before.start_s))
        if model.counts_epochs:
            self.epochs(done, state)
        if self.aim:
            stand_at(state, self.aim, self.requests)
            resume_night(model, state, self.row_of[done.target], done, self.origin_s)
        return state


def has_cadence(problem: object) -> TypeGuard[SurveyProblem]:
    return isinstance(problem, SurveyProblem) and problem.model.counts_epochs


def _from_to(time_s: Floats) -> str:
    first, last = iso_utc(time_s[[0, -1]])
    return f"from {first[:16]} to {last[:16]}"
