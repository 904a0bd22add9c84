"""Double Q-learning with networks: one picks the next action, and a slow copy values it.

Q is the state's value plus a candidate's lead over the others, so the scorer alone decides.
"""

from functools import partial
from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.learning.agents import Agent
from skysched.learning.buffer import ReplayBuffer
from skysched.learning.gradients import descend, jax, jnp, optax
from skysched.learning.learner import ProblemDistribution
from skysched.learning.networks import forward
from skysched.learning.rollouts import CandidateLearner, state_value

STEPS = 96
UPDATES, BATCH = 32, 128
LEARNING_RATE = 1e-3
TARGET_RATE = 0.02
CAPACITY = 60_000


class Learner(CandidateLearner):
    def __init__(self, problems: ProblemDistribution, seed: int, resumed: Agent | None) -> None:
        super().__init__(problems, seed, resumed)
        self._target, self._replay = self.networks, ReplayBuffer(CAPACITY, self.random)

    def learn(self, share: float, most_episodes: int) -> list[float] | None:
        played = self.play(STEPS, most_episodes, partial(self._explore, max(0.5 - 2 * share, 0.05)))
        if played is None:
            return None
        (features, valid, action, shaped_reward, discount), scores = played
        by_step = (
            features[:-1],
            valid[:-1],
            action,
            shaped_reward,
            discount,
            features[1:],
            valid[1:],
        )
        self._replay.add(*(part.reshape(-1, *part.shape[2:]) for part in by_step))
        self.networks, self._target, self.optimiser = _update(
            (self.networks, self._target, self.optimiser),
            self._replay.sample(UPDATES, BATCH),
            LEARNING_RATE * (1.03 - share),
        )
        return scores

    def _explore(self, epsilon: float, scores: Floats, valid: Mask) -> Ints:
        by_chance = self.random.random((len(scores), 1)) < epsilon
        scores = np.where(by_chance, self.random.random(scores.shape), scores)
        chosen: Ints = np.where(valid, scores, -np.inf).argmax(-1)
        return chosen


def _q(networks: Any, features: Any, valid: Any) -> Any:
    scores = forward(networks["scorer"], features)
    lead = scores - scores.mean(-1, where=valid, keepdims=True)
    return jnp.where(valid, state_value(networks["critic"], features, valid)[:, None] + lead, -1e9)


@jax.jit
def _update(state: Any, batches: Any, rate: float) -> Any:
    def learn_from(state: Any, batch: Any) -> tuple[Any, None]:
        networks, target, optimiser = state
        features, valid, action, shaped_reward, discount, *following = batch
        rows = jnp.arange(len(action))
        best_next = _q(networks, *following).argmax(-1)
        outcome = shaped_reward + discount * _q(target, *following)[rows, best_next]

        def loss(networks: Any) -> Any:
            return optax.huber_loss(_q(networks, features, valid)[rows, action], outcome).mean()

        networks, optimiser = descend(loss, networks, optimiser, rate)
        return (networks, optax.incremental_update(networks, target, TARGET_RATE), optimiser), None

    return jax.lax.scan(learn_from, state, batches)[0]
