"""A survey's kernels for schedulers written in Python, with every argument checked."""

import numpy as np

from skysched.core.arrays import Ints
from skysched.core.times import DAY_S
from skysched.model.history import Aim
from skysched.model.links import filter_changes
from skysched.model.problem import Decisions, Episode
from skysched.model.requests import Requests
from skysched.model.visits import Visits
from skysched.sky.view import View
from skysched.survey import step
from skysched.survey.model import NOTHING, Model
from skysched.survey.state import NEVER, State
from skysched.telescope.mount import ALT_AZ, aims, filter_codes, near_deg


class SurveyEpisode(Episode):
    def __init__(self, model: Model, state: State, requests: Requests) -> None:
        super().__init__(requests.calendar.noon_s, len(model.rows))
        self._model, self._state, self._requests = model, state, requests
        self._row_of = np.argsort(model.rows.target)

    def choices(self) -> Visits:
        """While nothing is up, time passes."""
        model, state = self._model, self._state
        start_s, tau = np.full((2, len(model.rows)), NEVER)
        while step.goes_on(state, NEVER):
            step.fill_starts(model, state, start_s, tau)
            if start_s.min() < NEVER:
                break
            step.take(model, state, NOTHING)
        target = np.flatnonzero(start_s < NEVER)
        start_s, length_s = (
            self._origin_s + start_s[target],
            model.rows.visit_s[self._row_of[target]],
        )
        tau = tau[target] * model.weather_factor[state.clock[0].slot]
        return self._requests.visits(target, start_s, start_s + length_s, tau)

    def decisions(self) -> Decisions:
        return self._state.decisions(self._model)

    def _try(self, target: int, not_before_s: float) -> bool:
        trial = self._state._replace(clock=self._state.clock.copy())
        step.move_clock(self._model, trial, max(trial.clock[0].time_s, not_before_s))
        if step.preview(self._model, trial, self._row_of[target])[0] == NEVER:
            return False
        self._state = trial
        return step.take(self._model, trial, self._row_of[target])[0]


def stand_at(state: State, aim: Aim, requests: Requests) -> None:
    """Put the telescope anywhere, on the list or off it."""
    clock, calendar = state.clock, requests.calendar
    code = filter_codes(np.append(requests.targets.filter, aim.filter))[-1:]
    place = aims(np.array([aim.ra_deg]), np.array([aim.dec_deg]), code)
    for name in place.dtype.names:
        clock[name] = place[name]
    view = View.of(calendar.sky, place.ra_deg, place.dec_deg, aim.leave_s)
    around_deg = view.azimuth_deg if requests.mount.model == ALT_AZ else 15 * view.hour_angle_h
    if ends_deg := requests.telescope.slew.wrap_deg:
        around_deg = near_deg(around_deg, np.mean(ends_deg))
    clock.axes_deg = np.column_stack([around_deg, view.altitude_deg])
    clock.at, clock.left_s = NOTHING, aim.leave_s - calendar.noon_s


def resume_night(model: Model, state: State, rows: Ints, done: Visits, origin_s: float) -> None:
    """Count the filter changes and the tilings of the last night that has visits done."""
    night = (done.middle_s - origin_s) // DAY_S
    last = night == (state.clock[0].left_s - 1e-6) // DAY_S
    state.clock.filter_changes = filter_changes(done.filter[last], night[last]).sum()
    tiled = last & (model.rows.series[rows] != NOTHING)
    series = model.rows.series[rows[tiled]]
    state.rows.turn_row[series], state.rows.turn_night[series] = rows[tiled], night[tiled]
