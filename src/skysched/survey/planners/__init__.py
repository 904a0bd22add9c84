"""Schedulers for a survey. Each is a dispatcher, which chooses from the present state alone."""

from abc import ABC, abstractmethod

import numpy as np

from skysched.core.budget import Budget
from skysched.core.parallel import Progress
from skysched.model.problem import Decisions
from skysched.survey.model import Model
from skysched.survey.problem import SurveyProblem
from skysched.survey.state import State
from skysched.survey.step import goes_on, take


class Dispatcher(ABC):
    """Whatever it remembers is its own, so that a copy of it can be asked without a trace."""

    def __init__(self, model: Model, seed: int) -> None:  # noqa: B027
        pass

    @abstractmethod
    def choose(self, model: Model, state: State) -> int:
        """The row to visit now, or NOTHING."""

    def run(self, model: Model, state: State, until_s: float) -> None:
        """Choose and take visits until this time."""
        while goes_on(state, until_s):
            take(model, state, self.choose(model, state))

    def plan(self, survey: SurveyProblem, on_progress: Progress) -> Decisions:
        model, state = survey.model, survey.new_state()
        for share in np.linspace(0.01, 1, 100):
            self.run(model, state, model.slots.end_s[round(share * (len(model.slots) - 1))])
            on_progress(share)
        return state.decisions(model)

    @classmethod
    def schedule(cls, survey: SurveyProblem, budget: Budget, seed: int) -> Decisions:
        return cls(survey.model, seed).plan(survey, budget.on_progress)
