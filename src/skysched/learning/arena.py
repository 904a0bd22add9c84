"""Games played side by side, and the networks that learn from them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints, Mask
from skysched.game import CANDIDATES, Game
from skysched.learning.agents import Agent, episodes_of
from skysched.learning.games import GAMES
from skysched.learning.gradients import jnp, new_optimiser_state
from skysched.learning.learner import Curriculum, Learner
from skysched.learning.networks import (
    Layers,
    forward,
    in_numpy,
    named_arrays,
    starting_layers,
)

_GAMES = 16
_WIDTH = 48
_STEPS_A_PROBLEM = 1000  # A short game is played again, since making a problem takes longer.


class Rollout(NamedTuple):
    """By step and game. `features` and `valid` have one more step, for where it ended."""

    features: Floats
    valid: Mask
    action: Ints
    lesson: Floats
    discount: Floats  # 0 where the episode ended.


def state_value(critic: Layers, features: Any, valid: Any) -> Any:
    """From the first candidate and the mean of them all."""
    mean = features.sum(-2) / valid.sum(-1, keepdims=True)
    return forward(critic, jnp.concatenate([features[..., 0, :], mean], -1))


class GameLearner(Learner):
    """A `scorer` rates each candidate, and a `critic` rates the state."""

    DEFAULT_TIME_S = 30.0

    def __init__(self, curriculum: Curriculum, seed: int, resumed: Agent | None) -> None:
        self._curriculum, self._game = curriculum, GAMES[curriculum.kind]
        self.random = np.random.default_rng([seed, episodes_of(resumed)])
        inputs = {"scorer": len(self._game.FEATURES), "critic": 2 * len(self._game.FEATURES)}
        if resumed:
            resumed.require("features", list(self._game.FEATURES))
        self.networks = {
            name: starting_layers(resumed, name, self.random, size, _WIDTH)
            for name, size in inputs.items()
        }
        self.optimiser = new_optimiser_state(self.networks)
        self._games: list[Game] = []
        self._steps = np.zeros(_GAMES, int)

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return named_arrays(self.networks), {"features": list(self._game.FEATURES)}

    def play(
        self, steps: int, most_episodes: int, choose: Callable[[Floats, Mask], Ints]
    ) -> tuple[Rollout, list[float]] | None:
        """`choose` picks from the candidates' scores. None if there is never a choice to make."""
        if not self._games:
            self._games = [self._new_game() for _ in range(min(_GAMES, most_episodes))]
        games, scorer, scores = self._games, in_numpy(self.networks["scorer"]), []
        if not all(game.count for game in games):
            return None
        features = np.empty((steps + 1, len(games), *games[0].features.shape), "f4")
        counts = np.empty((steps + 1, len(games), 1), int)
        action, (lesson, discount) = (
            np.empty((steps, len(games)), int),
            np.empty((2, steps, len(games)), "f4"),
        )
        for step in range(steps + 1):
            features[step], counts[step, :, 0] = (
                [g.features for g in games],
                [g.count for g in games],
            )
            if step == steps:
                break
            action[step] = choose(
                forward(scorer, features[step]), np.arange(CANDIDATES) < counts[step]
            )
            for number, (game, candidate) in enumerate(
                zip(games, action[step].tolist(), strict=True)
            ):
                game.play(candidate)
                lesson[step, number], discount[step, number] = (
                    game.lesson,
                    game.DISCOUNT * (game.count > 0),
                )
                if not game.count:
                    scores.append(self._next_episode(number))
        return Rollout(features, np.arange(CANDIDATES) < counts, action, lesson, discount), scores

    def _new_game(self) -> Game:
        for _ in range(10):
            game: Game = self._game(self._curriculum.draw(int(self.random.integers(1 << 30))), True)
            if game.count:
                break
        return game

    def _next_episode(self, number: int) -> float:
        """Returns the last one's score; for a family, as a share of its bound."""
        game = self._games[number]
        visits = game.problem.replay(game.decisions())
        self._steps[number] += len(visits.target)
        if self._steps[number] < _STEPS_A_PROBLEM:
            game.restart()
        else:
            self._games[number], self._steps[number] = self._new_game(), 0
        return float(visits.score / (game.problem.bound if self._curriculum.family else 1))
