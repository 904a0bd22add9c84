"""The visit with the most reward for each second of the clock, slew included."""

from skysched.budget import Budget
from skysched.problem import Decisions
from skysched.schedulers.survey import fly, greedy
from skysched.survey.problem import Survey


class Pilot(greedy.Pilot):
    by_rate = True


def schedule(survey: Survey, budget: Budget, seed: int) -> Decisions:
    return fly(survey, Pilot(survey, seed), budget)
