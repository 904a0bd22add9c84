"""The default scheduler for a survey: the visit worth most a second, at the forecast's prices."""

from skysched.core.compiled import kernel
from skysched.survey.forecast import Forecast, nearest_fields, new_forecast, refresh, shortlist
from skysched.survey.model import NOTHING, Model
from skysched.survey.planners import Dispatcher
from skysched.survey.planners.blocks import ByBlocks
from skysched.survey.state import State
from skysched.survey.step import goes_on, take


class Forecasting(Dispatcher):
    """By single visits for depth, and by blocks for cadence."""

    def __init__(self, model: Model, seed: int) -> None:
        self._planner = (ByBlocks if model.counts_epochs else _ByVisits)(model, seed)

    def choose(self, model: Model, state: State) -> int:
        return self._planner.choose(model, state)

    def run(self, model: Model, state: State, until_s: float) -> None:
        self._planner.run(model, state, until_s)


class _ByVisits(Dispatcher):
    def __init__(self, model: Model, seed: int) -> None:
        self.forecast = new_forecast(model, nearest_fields(model), offers=1)

    def choose(self, model: Model, state: State) -> int:
        refresh(model, state, self.forecast)
        return _choose(model, state, self.forecast)

    def run(self, model: Model, state: State, until_s: float) -> None:
        while goes_on(state, until_s):
            refresh(model, state, self.forecast)
            _run(model, state, self.forecast, min(until_s, self.forecast.memory[0].refresh_s))


@kernel
def _choose(model: Model, state: State, forecast: Forecast) -> int:
    return int(forecast.offers[0].row) if shortlist(model, state, forecast) else NOTHING


@kernel
def _run(model: Model, state: State, forecast: Forecast, until_s: float) -> None:
    while goes_on(state, until_s):
        take(model, state, _choose(model, state, forecast))
