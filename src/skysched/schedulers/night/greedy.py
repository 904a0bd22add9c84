"""The poster's heuristic: of the targets that can start now, the most priority over distance."""

from skysched.budget import Budget
from skysched.night.episode import list_choices, new_episode, visit
from skysched.night.poster import choice_for
from skysched.night.problem import Night
from skysched.problem import Decisions


def schedule(night: Night, budget: Budget, seed: int) -> Decisions:
    model = night.model
    episode = new_episode(model)
    while count := list_choices(model, episode, False):
        visit(model, episode, episode.choices[choice_for(model, episode, count, 1.0)].node, 0.0)
    return episode.decisions(model)
