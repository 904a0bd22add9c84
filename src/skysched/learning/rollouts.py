"""Episodes played side by side, and the networks that learn from them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.learning.agents import Agent, episodes_of
from skysched.learning.gradients import jnp, new_optimiser_state
from skysched.learning.learner import Learner, ProblemDistribution
from skysched.learning.networks import (
    Layers,
    forward,
    in_numpy,
    named_arrays,
    starting_layers,
)
from skysched.model.plan import Plan
from skysched.model.problem import CANDIDATES, Candidates, Playable

_ENVIRONMENTS = 16
_WIDTH = 48
_STEPS_A_PROBLEM = 1000  # A short episode is played again, since making a problem takes longer.


class Rollout(NamedTuple):
    """By step and environment. `features` and `valid` have one more step, for where it ended."""

    features: Floats
    valid: Mask
    action: Ints
    shaped_reward: Floats
    discount: Floats  # 0 where the episode ended.


def state_value(critic: Layers, features: Any, valid: Any) -> Any:
    """From the first candidate and the mean of them all."""
    mean = features.sum(-2) / valid.sum(-1, keepdims=True)
    return forward(critic, jnp.concatenate([features[..., 0, :], mean], -1))


class CandidateLearner(Learner):
    """A `scorer` rates each candidate, and a `critic` rates the state."""

    DEFAULT_TIME_S = 30.0

    def __init__(self, problems: ProblemDistribution, seed: int, resumed: Agent | None) -> None:
        self._problems, self._features = problems, list(problems.draw(0).candidates().FEATURES)
        self.random = np.random.default_rng([seed, episodes_of(resumed)])
        inputs = {"scorer": len(self._features), "critic": 2 * len(self._features)}
        if resumed:
            resumed.require("features", self._features)
        self.networks = {
            name: starting_layers(resumed, name, self.random, size, _WIDTH)
            for name, size in inputs.items()
        }
        self.optimiser = new_optimiser_state(self.networks)
        self._environments: list[Candidates] = []
        self._drawn: dict[int, Playable] = {}
        self._steps = np.zeros(_ENVIRONMENTS, int)

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return named_arrays(self.networks), {"features": self._features}

    def play(
        self, steps: int, most_episodes: int, choose: Callable[[Floats, Mask], Ints]
    ) -> tuple[Rollout, list[float]] | None:
        """`choose` picks from the candidates' scores. None if there is never a choice to make."""
        if not self._environments:
            self._environments = [
                self._new_environment(n) for n in range(min(_ENVIRONMENTS, most_episodes))
            ]
        environments, scorer, scores = self._environments, in_numpy(self.networks["scorer"]), []
        if not all(environment.count for environment in environments):
            return None
        features = np.empty((steps + 1, len(environments), *environments[0].features.shape), "f4")
        counts = np.empty((steps + 1, len(environments), 1), int)
        action, (shaped_reward, discount) = (
            np.empty((steps, len(environments)), int),
            np.empty((2, steps, len(environments)), "f4"),
        )
        for step in range(steps + 1):
            features[step], counts[step, :, 0] = (
                [g.features for g in environments],
                [g.count for g in environments],
            )
            if step == steps:
                break
            action[step] = choose(
                forward(scorer, features[step]), np.arange(CANDIDATES) < counts[step]
            )
            for number, (environment, candidate) in enumerate(
                zip(environments, action[step].tolist(), strict=True)
            ):
                environment.play(candidate)
                shaped_reward[step, number], discount[step, number] = (
                    environment.shaped_reward,
                    environment.DISCOUNT * (environment.count > 0),
                )
                if not environment.count:
                    scores.append(self._next_episode(number))
        self.steps += action.size
        return Rollout(
            features, np.arange(CANDIDATES) < counts, action, shaped_reward, discount
        ), scores

    def _new_environment(self, number: int) -> Candidates:
        for _ in range(10):
            self._drawn[number] = self._problems.draw(int(self.random.integers(1 << 30)))
            if (environment := self._drawn[number].candidates(shaping=True)).count:
                break
        return environment

    def _next_episode(self, number: int) -> float:
        """Returns the last one's score; for a family, as a share of its bound."""
        plan = Plan(self._drawn[number], self._environments[number].decisions())
        self._steps[number] += len(plan)
        if self._steps[number] < _STEPS_A_PROBLEM:
            self._environments[number].restart()
        else:
            self._environments[number], self._steps[number] = self._new_environment(number), 0
        return plan.score / (plan.bound if self._problems.family else 1)
