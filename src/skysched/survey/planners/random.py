"""Any row that can be visited now, by chance."""

from skysched.core.arrays import Ints
from skysched.core.compiled import kernel
from skysched.core.randomness import below, new_stream
from skysched.survey.model import NOTHING, Model
from skysched.survey.planners import Dispatcher
from skysched.survey.state import NEVER, State
from skysched.survey.step import goes_on, is_wanted, preview, take


class Random(Dispatcher):
    def __init__(self, model: Model, seed: int) -> None:
        self.stream = new_stream(seed)

    def choose(self, model: Model, state: State) -> int:
        return _choose(model, state, self.stream)

    def run(self, model: Model, state: State, until_s: float) -> None:
        _run(model, state, self.stream, until_s)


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
