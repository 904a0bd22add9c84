"""The poster's form as a Gymnasium environment."""

from typing import Any

import numpy as np
from gymnasium import spaces

from skysched.core.arrays import Floats, Mask
from skysched.learning.environment import Environment, Info
from skysched.model.problem import Decisions
from skysched.night.orienteering import Orienteering
from skysched.sources.poster.form import PosterForm


class PosterEnv(Environment):
    """The state is the share of priority gathered, and the action a number from 0 to 1."""

    def __init__(self, problem: Orienteering, render_mode: str | None = None) -> None:
        super().__init__(problem, render_mode)
        self.observation_space = spaces.Box(0, 1, (1,), np.float32)
        self.action_space = spaces.Box(0, 1, (1,), np.float32)
        self._form = PosterForm(problem.model)

    def action_masks(self) -> Mask:
        """One entry: any action is valid, until the night is over."""
        return np.array([not self._form.over])

    def _restart(self) -> None:
        if self._form.model is not self.problem.model:
            self._form = PosterForm(self.problem.model)
        self._form.restart()

    def _act(self, action: Any) -> tuple[float, bool, bool, Info]:
        reward = self._form.play(float(np.ravel(action)[0]))
        return reward, self._form.over, False, {}

    def _observation(self) -> Floats:
        return np.array([self._form.state], np.float32)

    def _decisions(self) -> Decisions:
        return self._form.decisions()
