"""The poster's heuristic: of the targets that can start now, the most priority over distance."""

from skysched.budget import Budget
from skysched.night.poster import PosterGame
from skysched.night.problem import Night
from skysched.problem import Decisions


def schedule(night: Night, budget: Budget, seed: int) -> Decisions:
    game = PosterGame(night.model)
    while not game.over:
        game.play(1.0)
    return game.decisions()
