"""Any target that can start now, by chance."""

import numpy as np

from skysched.budget import Budget
from skysched.night.episode import list_choices, new_episode, visit
from skysched.night.problem import Night
from skysched.problem import Decisions


def schedule(night: Night, budget: Budget, seed: int) -> Decisions:
    model, random = night.model, np.random.default_rng(seed)
    episode = new_episode(model)
    while count := list_choices(model, episode, False):
        visit(model, episode, episode.choices[random.integers(count)].node, 0.0)
    return episode.decisions(model)
