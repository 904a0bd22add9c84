"""The default form: a fixed number of candidates, each with features."""

from typing import Any

import numpy as np
from gymnasium import spaces

from skysched.arrays import Floats, Mask
from skysched.environments.base import Environment, Info
from skysched.game import CANDIDATES, FEATURE_LIMIT, Game
from skysched.learning.games import GAMES
from skysched.problem import Decisions

_PATIENCE = 200


class CandidatesEnv(Environment):
    """A masked action changes nothing and costs `penalty`; 200 in a row truncate the episode.

    With `shaped`, the reward is the game's lesson, from which learning is far easier.
    """

    def __init__(
        self,
        problem: Any,
        render_mode: str | None = None,
        penalty: float = 0.0,
        shaped: bool = False,
    ) -> None:
        super().__init__(problem, render_mode)
        self.feature_names = GAMES[problem.kind].FEATURES
        shape = CANDIDATES, len(self.feature_names)
        self.observation_space = spaces.Box(-FEATURE_LIMIT, FEATURE_LIMIT, shape, np.float32)
        self.action_space = spaces.Discrete(CANDIDATES)
        self._penalty, self._shaped = penalty, shaped
        self._restart()

    def action_masks(self) -> Mask:
        return np.arange(CANDIDATES) < self._game.count

    def _restart(self) -> None:
        self._game: Game = GAMES[self.problem.kind](self.problem, self._shaped)
        self._refused = 0

    def _act(self, action: Any) -> tuple[float, bool, bool, Info]:
        game, candidate = self._game, self._index(action)
        invalid = candidate >= game.count
        self._refused = self._refused + 1 if invalid else 0
        reward = 0.0 - self._penalty if invalid else game.play(candidate)
        if self._shaped and not invalid:
            reward = game.lesson
        return reward, game.count == 0, self._refused >= _PATIENCE, {"invalid_action": invalid}

    def _observation(self) -> Floats:
        return self._game.features.copy()

    def _decisions(self) -> Decisions:
        return self._game.decisions()
