"""DDPG's actor. It is apart from the learner so that a saved one plans without JAX."""

from typing import Any

import numpy as np

from skysched.learning.agents import Agent
from skysched.learning.networks import Layers, forward, stored_layers
from skysched.model.problem import Decisions
from skysched.night.orienteering import Orienteering
from skysched.sources.poster.form import PosterForm


def action_for(actor: Layers, state: Any) -> Any:
    """From 0 to 1, for states from 0 to 1."""
    drive = forward(actor, 4 * state[..., None] - 2)
    return 0.5 + 0.5 * drive / (1 + drive**2) ** 0.5


def play(form: PosterForm, actor: Layers) -> PosterForm:
    form.restart()
    while not form.over:
        form.play(float(action_for(actor, np.array(form.state, "f4"))))
    return form


def act(night: Orienteering, agent: Agent) -> Decisions:
    return play(PosterForm(night.model), stored_layers(agent, "best_actor", 1)).decisions()
