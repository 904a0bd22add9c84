"""The forms that the thesis and the poster use."""

from typing import Any

import numpy as np
from gymnasium import spaces

from skysched.arrays import Floats, Mask
from skysched.environments.base import Environment, Info
from skysched.night.poster import PosterGame
from skysched.night.problem import Night
from skysched.problem import Decisions
from skysched.survey import thesis
from skysched.survey.problem import Survey
from skysched.survey.step import NEVER, NOTHING, State, goes_on
from skysched.times import DAY_S, UNIX_EPOCH_MJD


class ThesisEnv(Environment):
    """The state is the MJD, each row's t_eff in visits, and the pointing (n before any visit)."""

    def __init__(
        self, problem: Survey, render_mode: str | None = None, penalty: float | None = None
    ) -> None:
        super().__init__(problem, render_mode)
        rows = len(problem.targets)
        self._penalty = thesis.default_penalty(problem) if penalty is None else float(penalty)
        self._span_mjd = self._mjd(0.0), self._mjd(problem.model.slots.end_s[-1])
        self._per_visit = 1 / problem.model.rows.open_s[problem.row_of]
        self.action_space = spaces.Discrete(rows)
        self.observation_space = spaces.Dict(
            time=spaces.Box(*self._span_mjd, (1,), np.float64),
            t_eff=spaces.Box(0, 1e9, (rows,), np.float64),
            pointing=spaces.Discrete(rows + 1),
        )
        self._restart()

    def action_masks(self) -> Mask:
        valid = np.empty(len(self._per_visit), bool)
        thesis.fill_valid(self.problem.model, self._state, valid)
        return valid

    def _restart(self) -> None:
        self._state: State = self.problem.new_state()

    def _act(self, action: Any) -> tuple[float, bool, bool, Info]:
        index = self.problem.row_of[self._index(action)]
        reward, invalid, overflow = thesis.attempt(
            self.problem.model, self._state, index, self._penalty
        )
        info = {"invalid_action": invalid, "time_overflow": overflow}
        return reward, not goes_on(self._state, NEVER), False, info

    def _observation(self) -> dict[str, Any]:
        time_s, at = self._state.clock[0].time_s, self._state.clock[0].at
        return {
            "time": np.array([min(self._mjd(time_s), self._span_mjd[1])]),
            "t_eff": self._state.rows["depth_s"][self.problem.row_of] * self._per_visit,
            "pointing": np.int64(
                len(self._per_visit) if at == NOTHING else self.problem.model.rows[at].target
            ),
        }

    def _decisions(self) -> Decisions:
        return self._state.decisions(self.problem.model)

    def _mjd(self, time_s: float) -> float:
        return float((self.problem.origin_s + time_s) / DAY_S + UNIX_EPOCH_MJD)


class PosterEnv(Environment):
    """The state is the share of priority gathered, and the action a number from 0 to 1."""

    def __init__(self, problem: Night, render_mode: str | None = None) -> None:
        super().__init__(problem, render_mode)
        self.observation_space = spaces.Box(0, 1, (1,), np.float32)
        self.action_space = spaces.Box(0, 1, (1,), np.float32)
        self._game = PosterGame(problem.model)

    def _restart(self) -> None:
        self._game.restart()

    def _act(self, action: Any) -> tuple[float, bool, bool, Info]:
        reward = self._game.play(float(np.ravel(action)[0]))
        return reward, self._game.over, False, {}

    def _observation(self) -> Floats:
        return np.array([self._game.state], np.float32)

    def _decisions(self) -> Decisions:
        return self._game.decisions()
