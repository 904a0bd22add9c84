"""What every form of the two environments shares."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium

from skysched.plan import Plan
from skysched.problem import Decisions

Info = dict[str, Any]
Outcome = tuple[Any, float, bool, bool, Info]


class Environment(gymnasium.Env[Any, Any], ABC):
    """Under simulated weather, each reset draws new weather, and a seed gives that seed's."""

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, problem: Any, render_mode: str | None = None) -> None:
        self.problem, self.render_mode = problem, render_mode
        self._played = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if self._played or seed is not None:
            seed = int(self.np_random.integers(1 << 31)) if seed is None else seed
            self.problem = self.problem.redrawn(seed)
        self._played = True
        self._restart()
        return self._observation(), {}

    def step(self, action: Any) -> Outcome:
        reward, terminated, truncated, info = self._act(action)
        if self.render_mode == "human":
            self.render()
        return self._observation(), reward, terminated, truncated, info

    def plan(self) -> Plan:
        """The episode so far, replayed: with its score, its bound and its files."""
        return Plan(self.problem, self._decisions(), "environment")

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        visits = self.problem.replay(self._decisions())
        text = f"{len(visits.target)} visits, score {visits.score:g}"
        if len(visits.target):
            last = visits.target[-1]
            name = self.problem.targets.name[last] if self.problem.has_sky else last
            text += f", at {name}, {visits.end_s[-1] / 3600:.2f} h from the origin"
        if self.problem.kind == "survey":
            depths = zip(self.problem.targets.name[:10], self.problem.depth_s(visits), strict=False)
            text += "".join(f"\n  {name}: {depth_s:.0f} effective s" for name, depth_s in depths)
        if self.render_mode == "human":
            print(text)
            return None
        return text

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
