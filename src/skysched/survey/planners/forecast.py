"""The default scheduler for a survey: the visit worth most a second, at the forecast's prices."""

from skysched.core.compiled import kernel
from skysched.survey.forecast import Forecast, nearest_fields, new_forecast, refresh, shortlist
from skysched.survey.model import Model
from skysched.survey.planners import Dispatcher
from skysched.survey.step import NOTHING, State, goes_on, take


class Forecasting(Dispatcher):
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
