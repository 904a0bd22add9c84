"""Of the targets that can start now, the one with the most worth over transition time."""

from skysched.core.budget import Budget
from skysched.model.problem import Decisions
from skysched.night.orienteering import Orienteering
from skysched.night.step import fill_choices, new_state, take


def schedule(night: Orienteering, budget: Budget, seed: int) -> Decisions:
    model, state = night.model, new_state(night.model)
    worth, node, gap_s = model.nodes["worth"], state.choices["node"], state.choices["gap_s"]
    while count := fill_choices(model, state, False):
        take(model, state, node[(worth[node[:count]] / (gap_s[:count] + 1)).argmax()], 0.0)
    return state.decisions(model)
