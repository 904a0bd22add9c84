"""The Gymnasium environments' shell, and their default form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from skysched.core.arrays import Floats, Mask
from skysched.model.batch import Alone, Batch
from skysched.model.plan import Plan
from skysched.model.problem import FEATURE_LIMIT, Candidates, Decisions

Draw = Callable[[int], Any]  # From a seed to a problem.
Info = dict[str, Any]
Outcome = tuple[Any, float, bool, bool, Info]


class Environment(gymnasium.Env[Any, Any], ABC):
    """Each reset draws a problem from `draw`, or else new weather if the weather is simulated."""

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 4}  # noqa: RUF012

    plan_type: type[Plan[Any]] = Plan

    def __init__(self, problem: Any, render_mode: str | None = None) -> None:
        self.problem, self.render_mode = problem, render_mode
        self.draw: Draw | None = None
        self._played = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if self._played or seed is not None:
            seed = int(self.np_random.integers(1 << 31)) if seed is None else seed
            self.problem = (self.draw or self.problem.redrawn)(seed)
        self._played = True
        self._restart()
        return self._observation(), self._masked({})

    def step(self, action: Any) -> Outcome:
        reward, terminated, truncated, info = self._act(action)
        if self.render_mode == "human":
            self.render()
        return self._observation(), reward, terminated, truncated, self._masked(info)

    def plan(self) -> Plan[Any]:
        """The episode so far, replayed: with its score, its bound and its files."""
        return self.plan_type(self.problem, self._decisions(), "environment")

    def render(self) -> Any:
        text = self.render_mode and self._text(self.plan())
        if self.render_mode == "human":
            print(text)
            return None
        return text

    def _masked(self, info: Info) -> Info:
        """As bytes, which is how Gymnasium's spaces take a mask."""
        return info | {"action_mask": self.action_masks().view(np.int8)}

    @abstractmethod
    def action_masks(self) -> Mask: ...

    def _text(self, plan: Plan[Any]) -> str:
        last = f", at {plan.visits.name[-1]} until {plan.visits[-1].end_utc}" if len(plan) else ""
        return f"{len(plan)} visits, score {plan.score:g}{last}"

    def _index(self, action: Any) -> int:
        if not 0 <= action < self.action_space.n:  # type: ignore[attr-defined]
            raise ValueError(f"The action {action} is outside {self.action_space}.")
        return int(action)

    @abstractmethod
    def _restart(self) -> None: ...

    @abstractmethod
    def _act(self, action: Any) -> tuple[float, bool, bool, Info]: ...

    @abstractmethod
    def _observation(self) -> Any: ...

    @abstractmethod
    def _decisions(self) -> Decisions: ...


PATIENCE = 200


class CandidatesEnv(Environment):
    """A masked action changes nothing and costs `penalty`; 200 in a row truncate the episode.

    With `shaped`, the reward is a shaped one, from which learning is far easier.
    """

    def __init__(
        self,
        problem: Any,
        render_mode: str | None = None,
        penalty: float = 0.0,
        shaped: bool = False,
    ) -> None:
        super().__init__(problem, render_mode)
        self._penalty, self._shaped = penalty, shaped
        self._restart()
        self.feature_names = self._candidates.FEATURES
        shape = self._candidates.features.shape
        self.observation_space = spaces.Box(-FEATURE_LIMIT, FEATURE_LIMIT, shape, np.float32)
        self.action_space = spaces.Discrete(shape[0])

    def action_masks(self) -> Mask:
        return np.arange(len(self._candidates.features)) < self._candidates.count

    def _restart(self) -> None:
        self._candidates, self._refused = self._begun(), 0

    def _begun(self) -> Candidates:
        candidates: Candidates = self.problem.candidates(self._shaped)
        return candidates

    def _act(self, action: Any) -> tuple[float, bool, bool, Info]:
        candidates, candidate = self._candidates, self._index(action)
        invalid = candidate >= candidates.count
        self._refused = self._refused + 1 if invalid else 0
        reward = 0.0 - self._penalty if invalid else candidates.play(candidate)
        if self._shaped and not invalid:
            reward = candidates.shaped_reward
        return (
            reward,
            candidates.count == 0,
            self._refused >= PATIENCE,
            {"invalid_action": invalid},
        )

    def _observation(self) -> Floats:
        return self._candidates.features.copy()

    def _decisions(self) -> Decisions:
        return self._candidates.decisions()


class PhysicalEnv(CandidatesEnv):
    """The same, with no planner behind it. Its only reward is the rise in the score."""

    def __init__(self, problem: Any, render_mode: str | None = None, penalty: float = 0.0) -> None:
        self._made: tuple[Any, Batch] = problem, problem.physical(1)
        super().__init__(problem, render_mode, penalty)

    def _begun(self) -> Candidates:
        if self._made[0] is not self.problem:
            self._made = self.problem, self.problem.physical(1)
        return Alone(self._made[1], int(self.np_random.integers(1 << 31)))
