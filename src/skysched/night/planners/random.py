"""Any target that can start now, by chance."""

import numpy as np

from skysched.core.budget import Budget
from skysched.model.problem import Decisions
from skysched.night.orienteering import Orienteering
from skysched.night.step import fill_choices, new_state, take


def schedule(night: Orienteering, budget: Budget, seed: int) -> Decisions:
    model, random = night.model, np.random.default_rng(seed)
    state = new_state(model)
    while count := fill_choices(model, state, False):
        take(model, state, state.choices[random.integers(count)].node, 0.0)
    return state.decisions(model)
