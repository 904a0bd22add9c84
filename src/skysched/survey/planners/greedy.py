"""Schedulers that look one visit ahead."""

from skysched.core.arrays import Records
from skysched.core.compiled import inlined, kernel
from skysched.survey.cadence.epochs import prospect
from skysched.survey.model import NOTHING, Model
from skysched.survey.planners import Dispatcher
from skysched.survey.prices import no_prices, worth
from skysched.survey.state import NEVER, State
from skysched.survey.step import goes_on, preview, take
from skysched.survey.timing import least_transition_s
from skysched.survey.view import along, fiducial_tau, lobes_at, weather_for, zenith_and_drift

_SCREEN_MARGIN = 1.002  # The screen puts every visit at the same time.


class Greedy(Dispatcher):
    """The visit with the most reward."""

    by_rate = False

    def __init__(self, model: Model, seed: int) -> None:
        self.prices = no_prices(model)

    def choose(self, model: Model, state: State) -> int:
        return _choose(model, state, self.prices, self.by_rate)

    def run(self, model: Model, state: State, until_s: float) -> None:
        _run(model, state, self.prices, self.by_rate, until_s)


class GreedyRate(Greedy):
    """The most reward for each second of the clock, slew included."""

    by_rate = True


@kernel
def _choose(model: Model, state: State, prices: Records, by_rate: bool) -> int:
    clock, chosen, most = state.clock[0], NOTHING, 0.0
    waited_s = clock.time_s - clock.left_s
    zenith = zenith_and_drift(model, clock.slot, clock.time_s + model.lead_s)[0]
    for field in model.fields:
        height = along(field, zenith)
        if height < model.lowest_sin_altitude - 0.01:
            continue
        lobes = lobes_at(model, field, clock.slot)
        for index in range(field.first_row, field.stop_row):
            row = model.rows[index]
            weather_factor = weather_for(model, row, clock.slot)
            tau = weather_factor * fiducial_tau(model, row.band, clock.slot, height, lobes)
            hope = _reward(model, state, index, prices, tau * _SCREEN_MARGIN)
            if hope <= most * (row.visit_s if by_rate else 1.0):
                continue
            if by_rate:
                moving_s = max(least_transition_s(model, state, row) - waited_s, 0.0)
                if hope <= most * (row.visit_s + moving_s):
                    continue
            start_s, tau = preview(model, state, index)
            merit = _reward(model, state, index, prices, weather_factor * tau)
            if by_rate:
                merit /= start_s + row.visit_s - clock.time_s
            if start_s < NEVER and merit > most:
                chosen, most = index, merit
    return chosen


@kernel
def _run(model: Model, state: State, prices: Records, by_rate: bool, until_s: float) -> None:
    while goes_on(state, until_s):
        take(model, state, _choose(model, state, prices, by_rate))


@inlined
def _reward(model: Model, state: State, index: int, prices: Records, tau: float) -> float:
    """For cadence, a pair's first visit is credited with its part, or none would be made."""
    if model.counts_epochs:
        return prospect(model, state, index, tau)
    return worth(model, state, index, prices[index], tau)
