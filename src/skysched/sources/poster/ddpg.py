"""The poster's Deep Deterministic Policy Gradient, on its scalar state, action and reward.

That reward is not the score, so the actor that is kept is the one that has scored best.
"""

from typing import Any

import numpy as np

from skysched.learning import learner
from skysched.learning.agents import Agent, episodes_of
from skysched.learning.buffer import ReplayBuffer
from skysched.learning.gradients import descend, jax, jnp, new_optimiser_state, optax
from skysched.learning.networks import (
    Layers,
    forward,
    in_numpy,
    named_arrays,
    starting_layers,
    stored_layers,
)
from skysched.sources.poster.ddpg_actor import action_for, play
from skysched.sources.poster.form import PosterForm

WIDTH = 64
BATCH = 64
UPDATES_AT_ONCE = 32  # There is one update a step, made in groups to spare calls to JAX.
ACTOR_RATE, CRITIC_RATE = 3e-4, 2e-3
TARGET_RATE = 0.01
DISCOUNT = 0.99
NOISE = 0.3
WARM_UP = 0.1  # Of the budget: random actions teach the critic before the actor believes it.


class Learner(learner.Learner):
    DEFAULT_EPISODES = 600

    def __init__(
        self, problems: learner.ProblemDistribution, seed: int, resumed: Agent | None
    ) -> None:
        self._form = PosterForm(problems.only().model)
        self._random = random = np.random.default_rng([seed, episodes_of(resumed)])
        self._replay = ReplayBuffer(20_000, random)
        actor, critic = (
            starting_layers(resumed, name, random, inputs, WIDTH)
            for name, inputs in (("actor", 1), ("critic", 2))
        )
        self._state = (
            (actor, critic),
            (actor, critic),
            new_optimiser_state(actor),
            new_optimiser_state(critic),
        )
        self._best = stored_layers(resumed, "best_actor", 1) if resumed else actor
        self._best_score = play(self._form, self._best).priority
        self._updates_owed = 0

    def learn(self, share: float, most_episodes: int) -> list[float] | None:
        form, actor, steps = self._form, in_numpy(self._state[0][0]), []
        if play(form, actor).priority > self._best_score:
            self._best, self._best_score = actor, form.priority
        form.restart()
        while not form.over:
            state = np.array(form.state, "f4")
            action = np.clip(
                action_for(actor, state) + self._random.normal(0, NOISE * (1.2 - share)), 0, 1
            )
            action = action if share >= WARM_UP else self._random.random()
            reward = form.play(float(action)) * form.reward_scale
            steps.append((state, action, reward, form.state, DISCOUNT * (not form.over)))
        if not steps:
            return None
        self.steps += len(steps)
        self._replay.add(*np.array(steps, "f4").T)
        self._updates_owed += max(len(steps), UPDATES_AT_ONCE // 2)
        while self._updates_owed >= UPDATES_AT_ONCE:
            batches = self._replay.sample(UPDATES_AT_ONCE, BATCH)
            self._state = _update(self._state, batches, ACTOR_RATE * (share >= WARM_UP))
            self._updates_owed -= UPDATES_AT_ONCE
        return [form.priority]

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        actor, critic = self._state[0]
        return named_arrays({"actor": actor, "critic": critic, "best_actor": self._best}), {}


def _q(critic: Layers, state: Any, action: Any) -> Any:
    return forward(critic, 4 * jnp.stack([state, action], -1) - 2)


@jax.jit
def _update(learner_state: Any, batches: Any, actor_rate: float) -> Any:
    def learn_from(learner_state: Any, batch: Any) -> tuple[Any, None]:
        (actor, critic), targets, actor_optimiser, critic_optimiser = learner_state
        target_actor, target_critic = targets
        state, action, reward, following, discount = batch
        outcome = reward + discount * _q(
            target_critic, following, action_for(target_actor, following)
        )

        def critic_loss(critic: Layers) -> Any:
            return ((_q(critic, state, action) - outcome) ** 2).mean()

        def actor_loss(actor: Layers) -> Any:
            return -_q(critic, state, action_for(actor, state)).mean()

        critic, critic_optimiser = descend(critic_loss, critic, critic_optimiser, CRITIC_RATE)
        actor, actor_optimiser = descend(actor_loss, actor, actor_optimiser, actor_rate)
        targets = optax.incremental_update((actor, critic), targets, TARGET_RATE)
        return ((actor, critic), targets, actor_optimiser, critic_optimiser), None

    return jax.lax.scan(learn_from, learner_state, batches)[0]
