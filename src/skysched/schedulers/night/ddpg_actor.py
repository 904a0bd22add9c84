"""DDPG's actor. It is apart from the learner so that a saved one plans without JAX."""

from typing import Any

import numpy as np

from skysched.learning.agents import Agent
from skysched.learning.networks import Layers, forward, stored_layers
from skysched.night.poster import PosterGame
from skysched.night.problem import Night
from skysched.problem import Decisions


def action_for(actor: Layers, state: Any) -> Any:
    """From 0 to 1, for states from 0 to 1."""
    drive = forward(actor, 4 * state[..., None] - 2)
    return 0.5 + 0.5 * drive / (1 + drive**2) ** 0.5


def play(game: PosterGame, actor: Layers) -> PosterGame:
    game.restart()
    while not game.over:
        game.play(float(action_for(actor, np.array(game.state, "f4"))))
    return game


def act(night: Night, agent: Agent) -> Decisions:
    return play(PosterGame(night.model), stored_layers(agent, "best_actor", 1)).decisions()
