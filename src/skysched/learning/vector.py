"""The batched environment. In the physical form, one kernel steps all the episodes of a problem."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from skysched.core.arrays import Floats, Ints, Mask
from skysched.learning.environment import PATIENCE, Info
from skysched.model.batch import Batch, Screen
from skysched.model.plan import Plan
from skysched.model.problem import FEATURE_LIMIT


class BatchedEnv(VectorEnv[Any, Any, Any]):
    """Its episodes behave as `CandidatesEnv`'s do, and one that ends is reset by the next step.

    A problem takes longer to make than to play, so they are shared. An episode that is reset takes
    the newest problem, or has a new one drawn if it has already played that.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    plan_type: type[Plan[Any]] = Plan

    def __init__(
        self,
        problem: Any,
        num_envs: int,
        batch_of: Callable[[Any, int], Batch],
        penalty: float = 0.0,
    ) -> None:
        self._batch_of = batch_of
        self.num_envs, self._penalty, self.draw = num_envs, penalty, problem.redrawn
        self._newest, self._drawn = 0, {0: (problem, batch_of(problem, num_envs))}
        self.feature_names = self._drawn[0][1].FEATURES
        self._screen, self._playing = (
            Screen.blank(num_envs, self._drawn[0][1]),
            np.full(num_envs, -1),
        )
        self._refused, self._ended = np.zeros(num_envs, int), np.ones(num_envs, bool)
        self.single_observation_space = spaces.Box(
            -FEATURE_LIMIT, FEATURE_LIMIT, self._screen.features.shape[1:], np.float32
        )
        self._rows = np.arange(self._screen.features.shape[1])
        self.single_action_space = spaces.Discrete(len(self._rows))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        if seed is not None or self._playing.max() >= 0:
            self._draw_next(seed)
        self._playing[:] = -1
        self._restart(np.arange(self.num_envs))
        self._ended[:] = False
        return self._screen.features.copy(), self._info()

    def step(self, actions: Any) -> tuple[Floats, Floats, Mask, Mask, Info]:
        screen, rows = self._screen, np.asarray(actions)
        if self._playing[0] < 0:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        if (
            rows.shape != (self.num_envs,)
            or rows.dtype.kind not in "iu"
            or not 0 <= rows.min() <= rows.max() < len(self._rows)
        ):
            raise ValueError(f"The actions are outside {self.action_space}.")
        moving = ~self._ended & (rows < screen.counts)
        for number, (_, batch) in self._drawn.items():
            batch.step(np.flatnonzero(moving & (self._playing == number)), rows.astype(int), screen)
        invalid = ~self._ended & ~moving
        reward = np.where(moving, screen.reward, invalid * -self._penalty)
        self._refused = (self._refused + 1) * invalid
        terminated, truncated = ~self._ended & (screen.counts == 0), self._refused >= PATIENCE
        if self._ended.any():
            self._restart(np.flatnonzero(self._ended))
        self._ended = terminated | truncated
        info = self._info() | {"invalid_action": invalid, "_invalid_action": np.ones_like(invalid)}
        return screen.features.copy(), reward, terminated, truncated, info

    def action_masks(self) -> Mask:
        masks: Mask = self._rows < self._screen.counts[:, None]
        return masks

    def plan(self, episode: int) -> Plan[Any]:
        """One of the episodes so far, replayed."""
        problem, batch = self._drawn[self._playing[episode]]
        return self.plan_type(problem, batch.decisions(episode), "environment")

    def _info(self) -> Info:
        return {
            "action_mask": self.action_masks().view(np.int8),
            "_action_mask": np.ones(self.num_envs, bool),
        }

    def _restart(self, episodes: Ints) -> None:
        if (self._playing[episodes] == self._newest).any():
            self._draw_next(None)
        self._playing[episodes], self._refused[episodes] = self._newest, 0
        seeds = self.np_random.integers(1 << 31, size=len(episodes))
        self._drawn[self._newest][1].restart(episodes, seeds, self._screen)
        for number in self._drawn.keys() - set(self._playing.tolist()):
            del self._drawn[number]

    def _draw_next(self, seed: int | None) -> None:
        problem = self.draw(int(self.np_random.integers(1 << 31)) if seed is None else seed)
        if problem is not self._drawn[self._newest][0]:
            self._newest += 1
            self._drawn[self._newest] = problem, self._batch_of(problem, self.num_envs)
