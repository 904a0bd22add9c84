"""The thesis's form as a Gymnasium environment."""

from typing import Any

import numpy as np
from gymnasium import spaces

from skysched.core.arrays import Mask
from skysched.core.errors import InputError
from skysched.core.times import DAY_S, FIRST_TIME_S, LAST_TIME_S, UNIX_EPOCH_MJD
from skysched.learning.environment import Environment, Info
from skysched.model.plan import Plan
from skysched.model.problem import Decisions
from skysched.sources.thesis.form import attempt, default_penalty
from skysched.survey.model import NOTHING
from skysched.survey.problem import SurveyProblem
from skysched.survey.state import NEVER, State
from skysched.survey.step import fill_starts, goes_on

_ANY_MJD = FIRST_TIME_S / DAY_S + UNIX_EPOCH_MJD, LAST_TIME_S / DAY_S + UNIX_EPOCH_MJD


class ThesisEnv(Environment):
    """The state is the MJD, each row's t_eff in visits, and the pointing (n before any visit)."""

    def __init__(
        self, problem: SurveyProblem, render_mode: str | None = None, penalty: float | None = None
    ) -> None:
        super().__init__(problem, render_mode)
        rows = len(problem.targets)
        self._penalty = default_penalty(problem) if penalty is None else float(penalty)
        self._rows = rows
        self.action_space = spaces.Discrete(rows)
        self.observation_space = spaces.Dict(
            time=spaces.Box(*_ANY_MJD, (1,), np.float64),
            t_eff=spaces.Box(0, 1e9, (rows,), np.float64),
            pointing=spaces.Discrete(rows + 1),
        )
        self._restart()

    def action_masks(self) -> Mask:
        start_s, tau = np.empty((2, len(self._per_visit)))
        fill_starts(self.problem.model, self._state, start_s, tau)
        valid: Mask = start_s < NEVER
        return valid

    def _restart(self) -> None:
        problem = self.problem
        if len(problem.targets) != self._rows:
            raise InputError(
                f"The thesis's form has an action for each row, so every survey needs {self._rows}."
            )
        self._state: State = problem.new_state()
        self._last_mjd = self._mjd(problem.model.slots.end_s[-1])
        self._per_visit = 1 / problem.model.rows.open_s[problem.row_of]

    def _act(self, action: Any) -> tuple[float, bool, bool, Info]:
        index = self.problem.row_of[self._index(action)]
        reward, invalid, overflow = attempt(self.problem.model, self._state, index, self._penalty)
        info = {"invalid_action": invalid, "time_overflow": overflow}
        return reward, not goes_on(self._state, NEVER), False, info

    def _observation(self) -> dict[str, Any]:
        time_s, at = self._state.clock[0].time_s, self._state.clock[0].at
        return {
            "time": np.array([min(self._mjd(time_s), self._last_mjd)]),
            "t_eff": self._state.rows["depth_s"][self.problem.row_of] * self._per_visit,
            "pointing": np.int64(
                len(self._per_visit) if at == NOTHING else self.problem.model.rows[at].target
            ),
        }

    def _decisions(self) -> Decisions:
        result: Decisions = self._state.decisions(self.problem.model)
        return result

    def _text(self, plan: Plan[Any]) -> str:
        depths = zip(
            self.problem.targets.name[:10], self.problem.depth_s(plan.visits), strict=False
        )
        return super()._text(plan) + "".join(
            f"\n  {name}: {s:.0f} effective s" for name, s in depths
        )

    def _mjd(self, time_s: float) -> float:
        return float((self.problem.origin_s + time_s) / DAY_S + UNIX_EPOCH_MJD)
