"""`actor-critic` is PPO (Schulman et al. 2017): a clipped objective, with GAE for advantages."""

from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.learning.gradients import descend, jax, jnp
from skysched.learning.networks import forward
from skysched.learning.rollouts import CandidateLearner, Rollout, state_value

STEPS = 192
EPOCHS, BATCHES = 3, 4
LEARNING_RATE = 1.5e-3
GAE_LAMBDA = 0.9
CLIP = 0.2
ENTROPY_BONUS = 0.01


class Learner(CandidateLearner):
    def learn(self, share: float, most_episodes: int) -> list[float] | None:
        played = self.play(STEPS, most_episodes, self._sample)
        if played is None:
            return None
        rollout, scores = played
        orders = [self.random.permutation(rollout.action.size) for _ in range(EPOCHS)]
        batches = np.reshape(orders, (EPOCHS * BATCHES, -1))
        self.networks, self.optimiser = _update(
            self.networks, self.optimiser, rollout, batches, 1 - share
        )
        return scores

    def _sample(self, scores: Floats, valid: Mask) -> Ints:
        chosen: Ints = np.where(
            valid, scores + self.random.gumbel(size=scores.shape), -np.inf
        ).argmax(-1)
        return chosen


def _log_probabilities(networks: Any, features: Any, valid: Any) -> Any:
    return jax.nn.log_softmax(jnp.where(valid, forward(networks["scorer"], features), -1e9))


def _advantages(rollout: Rollout, values: Any) -> Any:
    td_errors = rollout.shaped_reward + rollout.discount * values[1:] - values[:-1]

    def carry_back(later: Any, step: Any) -> tuple[Any, Any]:
        td_error, discount = step
        advantage = td_error + GAE_LAMBDA * discount * later
        return advantage, advantage

    return jax.lax.scan(carry_back, 0 * values[0], (td_errors, rollout.discount), reverse=True)[1]


@jax.jit
def _update(networks: Any, optimiser: Any, rollout: Rollout, batches: Any, remaining: float) -> Any:
    values = state_value(networks["critic"], rollout.features, rollout.valid)
    advantage = _advantages(rollout, values)
    by_step = (
        rollout.features[:-1],
        rollout.valid[:-1],
        rollout.action[..., None],
        _log_probabilities(networks, rollout.features[:-1], rollout.valid[:-1]),
        (advantage - advantage.mean()) / (advantage.std() + 1e-8),
        advantage + values[:-1],
    )
    samples = [part.reshape(-1, *part.shape[2:]) for part in by_step]

    def learn_from(state: Any, rows: Any) -> tuple[Any, None]:
        features, valid, action, old, advantage, outcome = (part[rows] for part in samples)

        def loss(networks: Any) -> Any:
            new = _log_probabilities(networks, features, valid)
            ratio = jnp.exp(jnp.take_along_axis(new - old, action, -1)[:, 0])
            gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
            entropy = -(jnp.exp(new) * new).sum(-1)
            error = state_value(networks["critic"], features, valid) - outcome
            return (error**2 - gain - ENTROPY_BONUS * remaining * entropy).mean()

        return descend(loss, state[0], state[1], LEARNING_RATE * (0.03 + remaining)), None

    return jax.lax.scan(learn_from, (networks, optimiser), batches)[0]
