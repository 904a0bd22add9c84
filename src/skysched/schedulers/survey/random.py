"""Any row that can be visited now, by chance."""

from skysched.arrays import Ints
from skysched.budget import Budget
from skysched.compiled import kernel
from skysched.problem import Decisions
from skysched.randomness import below, new_stream
from skysched.schedulers.survey import fly
from skysched.survey.model import Model
from skysched.survey.problem import Survey
from skysched.survey.step import NEVER, NOTHING, State, goes_on, is_wanted, preview, take


class Pilot:
    def __init__(self, survey: Survey, seed: int) -> None:
        self.model, self.stream = survey.model, new_stream(seed)

    def choose(self, state: State) -> int:
        return _choose(self.model, state, self.stream)

    def run(self, state: State, until_s: float) -> None:
        _run(self.model, state, self.stream, until_s)


def schedule(survey: Survey, budget: Budget, seed: int) -> Decisions:
    return fly(survey, Pilot(survey, seed), budget)


@kernel
def _choose(model: Model, state: State, stream: Ints) -> int:
    for _ in range(32):
        index = below(stream, len(model.rows))
        if is_wanted(model, state, index) and preview(model, state, index)[0] < NEVER:
            return index
    chosen, seen = NOTHING, 0  # Few rows are up, if any: look at each.
    for index in range(len(model.rows)):
        if is_wanted(model, state, index) and preview(model, state, index)[0] < NEVER:
            seen += 1
            if below(stream, seen) == 0:
                chosen = index
    return chosen


@kernel
def _run(model: Model, state: State, stream: Ints, until_s: float) -> None:
    while goes_on(state, until_s):
        take(model, state, _choose(model, state, stream))
