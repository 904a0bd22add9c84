"""The poster's Q-learning: its state and its action, each cut into bins, and its reward.

That reward is not the score, so the policy that is kept is the one that has scored best.
"""

from typing import Any

import numpy as np

from skysched.arrays import Floats, Ints
from skysched.compiled import kernel
from skysched.learning import learner
from skysched.learning.agents import Agent, episodes_of
from skysched.learning.tables import best_action, epsilon_greedy
from skysched.night import poster
from skysched.night.episode import Episode, list_choices, restart
from skysched.night.model import Model
from skysched.night.poster import PosterGame
from skysched.night.problem import Night
from skysched.problem import Decisions
from skysched.randomness import new_stream

STATES, ACTIONS = 100, 11
LEARNING_RATE, DISCOUNT = 0.1, 0.99
_EPISODES_A_TEST = 20


class Learner(learner.Learner):
    DEFAULT_EPISODES = 10_000

    def __init__(self, curriculum: learner.Curriculum, seed: int, resumed: Agent | None) -> None:
        self._game = PosterGame(curriculum.only().model)
        self._q = (
            resumed.array("q", (STATES, ACTIONS)).astype(float)
            if resumed
            else np.zeros((STATES, ACTIONS))
        )
        self._best = resumed.array("policy", (STATES,)) if resumed else self._q.argmax(1)
        self._best_score = play(self._game, self._best).priority
        self._stream = new_stream(seed, episodes_of(resumed))

    def learn(self, share: float, most_episodes: int) -> list[float]:
        game, epsilon = self._game, 0.02 ** min(1.25 * share, 1)
        parts = (
            game.model,
            game.episode,
            self._q,
            game.total,
            game.reward_scale,
            epsilon,
            self._stream,
        )
        scores = [_episode(*parts) for _ in range(min(most_episodes, _EPISODES_A_TEST))]
        if play(game, policy := self._q.argmax(1)).priority > self._best_score:
            self._best, self._best_score = policy, game.priority
        return scores

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"q": self._q, "policy": self._best}, {"alpha": LEARNING_RATE, "gamma": DISCOUNT}


def play(game: PosterGame, policy: Ints) -> PosterGame:
    game.restart()
    while not game.over:
        game.play(policy[min(int(game.state * STATES), STATES - 1)] / (ACTIONS - 1))
    return game


def act(night: Night, agent: Agent) -> Decisions:
    return play(PosterGame(night.model), agent.array("policy", (STATES,))).decisions()


@kernel
def _episode(
    model: Model,
    episode: Episode,
    q: Floats,
    total: float,
    scale: float,
    epsilon: float,
    stream: Ints,
) -> float:
    restart(model, episode)
    count, state = list_choices(model, episode, False), 0
    while count:
        action = epsilon_greedy(q[state], epsilon, stream)
        reward, count = poster.act(model, episode, count, action / (ACTIONS - 1))
        following = min(int(episode.clock[0].priority / total * STATES), STATES - 1)
        future = q[following, best_action(q[following])] * (count > 0)
        q[state, action] += LEARNING_RATE * (reward * scale + DISCOUNT * future - q[state, action])
        state = following
    return float(episode.clock[0].priority)
