"""The default scheduler for a survey: the visit worth most a second, at the forecast's prices."""

from skysched.budget import Budget
from skysched.compiled import kernel
from skysched.problem import Decisions
from skysched.schedulers.survey import fly
from skysched.survey.model import Model
from skysched.survey.outlook import Outlook, new_outlook, refresh, shortlist
from skysched.survey.problem import Survey
from skysched.survey.step import NOTHING, State, goes_on, take


class Pilot:
    def __init__(self, survey: Survey, seed: int) -> None:
        self.model, self.outlook = survey.model, new_outlook(survey.model, offers=1)

    def choose(self, state: State) -> int:
        refresh(self.model, state, self.outlook)
        return _choose(self.model, state, self.outlook)

    def run(self, state: State, until_s: float) -> None:
        while goes_on(state, until_s):
            refresh(self.model, state, self.outlook)
            _run(self.model, state, self.outlook, min(until_s, self.outlook.memory[0].refresh_s))


def schedule(survey: Survey, budget: Budget, seed: int) -> Decisions:
    return fly(survey, Pilot(survey, seed), budget)


@kernel
def _choose(model: Model, state: State, outlook: Outlook) -> int:
    return int(outlook.offers[0].row) if shortlist(model, state, outlook) else NOTHING


@kernel
def _run(model: Model, state: State, outlook: Outlook, until_s: float) -> None:
    while goes_on(state, until_s):
        take(model, state, _choose(model, state, outlook))
