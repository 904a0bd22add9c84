"""The poster's Q-learning: its state and its action, each cut into bins, and its reward.

That reward is not the score, so the policy that is kept is the one that has scored best.
"""

from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import kernel
from skysched.core.randomness import new_stream
from skysched.learning import learner
from skysched.learning.agents import Agent, episodes_of
from skysched.model.problem import Decisions
from skysched.night.model import Model
from skysched.night.orienteering import Orienteering
from skysched.night.step import State, fill_choices, restart
from skysched.sources.poster import form as poster
from skysched.sources.poster.form import PosterForm
from skysched.sources.thesis.tables import best_action, epsilon_greedy

STATES, ACTIONS = 100, 11
LEARNING_RATE, DISCOUNT = 0.1, 0.99
_EPISODES_A_TEST = 20
_TARGET_EPISODES = 1_000_000


class Learner(learner.Learner):
    def __init__(
        self, problems: learner.ProblemDistribution, seed: int, resumed: Agent | None
    ) -> None:
        self._form = PosterForm(problems.only().model)
        # A step weighs every target, so a long list gets fewer episodes. Its table is no larger.
        self.DEFAULT_EPISODES = min(10_000, max(_TARGET_EPISODES // self._form.model.park, 200))
        self._q = (
            resumed.array("q", (STATES, ACTIONS)).astype(float)
            if resumed
            else np.zeros((STATES, ACTIONS))
        )
        self._best = resumed.array("policy", (STATES,)) if resumed else self._q.argmax(1)
        self._best_score = play(self._form, self._best).priority
        self._stream = new_stream(seed, episodes_of(resumed))

    def learn(self, share: float, most_episodes: int) -> list[float]:
        form, epsilon = self._form, 0.02 ** min(1.25 * share, 1)
        parts = (
            form.model,
            form.night,
            self._q,
            form.total,
            form.reward_scale,
            epsilon,
            self._stream,
        )
        scores = []
        for _ in range(min(most_episodes, _EPISODES_A_TEST)):
            scores.append(_episode(*parts))
            self.steps += form.night.clock["visits"][0]
        if play(form, policy := self._q.argmax(1)).priority > self._best_score:
            self._best, self._best_score = policy, form.priority
        return scores

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"q": self._q, "policy": self._best}, {"alpha": LEARNING_RATE, "gamma": DISCOUNT}


def play(form: PosterForm, policy: Ints) -> PosterForm:
    form.restart()
    while not form.over:
        form.play(policy[min(int(form.state * STATES), STATES - 1)] / (ACTIONS - 1))
    return form


def act(night: Orienteering, agent: Agent) -> Decisions:
    return play(PosterForm(night.model), agent.array("policy", (STATES,))).decisions()


@kernel
def _episode(
    model: Model,
    night: State,
    q: Floats,
    total: float,
    scale: float,
    epsilon: float,
    stream: Ints,
) -> float:
    restart(model, night)
    count, state = fill_choices(model, night, False), 0
    while count:
        action = epsilon_greedy(q[state], epsilon, stream)
        reward, count = poster.act(model, night, count, action / (ACTIONS - 1))
        following = min(int(night.clock[0].priority / total * STATES), STATES - 1)
        future = q[following, best_action(q[following])] * (count > 0)
        q[state, action] += LEARNING_RATE * (reward * scale + DISCOUNT * future - q[state, action])
        state = following
    return float(night.clock[0].priority)
