"""The contract between a learning scheduler and the training loop.

A learning scheduler is a module with a `Learner` and `act(problem, agent) -> Decisions`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from skysched.core.errors import InputError
from skysched.learning.agents import Agent
from skysched.model.problem import Decisions, Playable
from skysched.survey.problem import SurveyProblem

# Training problems take their seeds from here up, so that small seeds are always held out.
FIRST_TRAINING_SEED = 1_000_000
VALIDATION_SEEDS = range(-4, 0)  # As given to `draw`. They fall just under those.

Actor = Callable[[Any, Agent], Decisions]


class ProblemDistribution(NamedTuple):
    """What training draws from: one problem, or a family of them by seed."""

    kind: str
    problem: Any = None
    family: Callable[[int], Playable] | None = None

    def draw(self, seed: int) -> Playable:
        """A survey's own weather is its future, so training meets other weather in its place."""
        if self.family:
            return self.family(FIRST_TRAINING_SEED + seed)
        problem: Playable = self.problem
        if isinstance(problem, SurveyProblem) and problem.weather_name != "clear":
            return problem.with_weather("simulated", FIRST_TRAINING_SEED + seed)
        return problem

    def only(self) -> Any:
        if self.problem is None:
            raise InputError("This learner trains on one problem. Name a list of targets.")
        return self.problem


class Learner(ABC):
    DEFAULT_EPISODES: int | None = None
    DEFAULT_TIME_S: ClassVar[float | None] = None
    SCORES_SHARES: ClassVar[bool] = True  # For a family, it scores in shares of the bound.
    steps = 0  # The actions taken so far.

    @abstractmethod
    def __init__(self, problems: ProblemDistribution, seed: int, resumed: Agent | None) -> None: ...

    @abstractmethod
    def learn(self, share: float, most_episodes: int) -> list[float] | None:
        """Learn for a moment, with `share` of the budget gone.

        Returns the scores of the episodes that ended, or None if nothing is left to learn.
        """

    @abstractmethod
    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The agent's arrays and settings."""
