"""A survey as a choice among candidates: the forecast's best rows, near and far."""

import math

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.model.batch import clear_from, show
from skysched.model.problem import CANDIDATES, FEATURE_LIMIT, Decisions, require_candidate
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.survey.forecast import Forecast, nearest_fields, new_forecast, refresh, shortlist
from skysched.survey.merit import merit_of
from skysched.survey.model import NOTHING, Model
from skysched.survey.state import NEVER, State
from skysched.survey.step import goes_on, preview, take, value_of
from skysched.survey.view import (
    Vector,
    along,
    fiducial_tau,
    lobes_at,
    may_be_moonlit,
    weather_for,
    zenith_and_drift,
)

_NEIGHBOURS = 9
_REFRESH_DUE = -1


class SurveyCandidates:
    DISCOUNT = 0.96
    # A rate is worth a second, against the best candidate's; time is in visits.
    FEATURES: tuple[str, ...] = (
        "merit",
        "rate",
        "slew",
        "log_slew",
        "reward_over_worth",
        "log_tau",
        "margin_over_retake",
        "altitude",
        "rising",
        "time_to_setting",
        "moon",
        "depth_over_forecast",
        "left_after_visit",
        "rate_of_repeat",
        "best_neighbour_rate",
        "mean_neighbour_rate",
        "unfinished_neighbours",
        "log_clarity",  # Of the weather factor. Saved agents know it by this name.
        "night_left",
        "survey_left",
        "has_goals",
    )

    def __init__(self, model: Model, start: State, shaping: bool) -> None:
        """Only with `shaping` is the time taken to work out shaped rewards."""
        self.model, self._start, self._shaping = model, start, shaping
        self._near = nearest_fields(model)
        self.features = np.zeros((CANDIDATES, len(self.FEATURES)), "f4")
        self.shaped_reward = 0.0
        self.restart()

    def restart(self) -> None:
        self.state = self._start.copy()
        self.forecast = new_forecast(self.model, self._near, CANDIDATES)
        self._move(NOTHING)

    def play(self, candidate: int) -> float:
        return self._move(require_candidate(candidate, self.count))

    @property
    def progress(self) -> float:
        return float(self.state.clock[0].slot / len(self.model.slots))

    def decisions(self) -> Decisions:
        return self.state.decisions(self.model)

    def _move(self, candidate: int) -> float:
        parts = self.model, self.state, self.forecast, self.features
        reward, self.shaped_reward, self.count = _move(*parts, candidate, self._shaping)
        while self.count == _REFRESH_DUE:
            refresh(self.model, self.state, self.forecast)
            self.count = _move(*parts, NOTHING, False)[2]
        return reward


@kernel
def _move(
    model: Model, state: State, forecast: Forecast, features: Floats, candidate: int, shaping: bool
) -> tuple[float, float, int]:
    """Take a candidate, and go on until there are more."""
    reward, shaped_reward = 0.0, 0.0
    if candidate != NOTHING:
        index = forecast.offers[candidate].row
        if shaping:
            shaped_reward = _shaped_reward(model, state, forecast, index)
        reward = take(model, state, index)[1]
        if shaping and reward == 0:
            shaped_reward -= 1
    while goes_on(state, forecast.memory[0].refresh_s):
        count = list_candidates(model, state, forecast, features)
        if count:
            return reward, shaped_reward, count
        take(model, state, NOTHING)
    clear_from(features, 0)
    return reward, shaped_reward, _REFRESH_DUE * goes_on(state, NEVER)


@subroutine
def _best_rate(model: Model, state: State, forecast: Forecast, field: int, zenith: Vector) -> float:
    """The most that one of a field's rows is worth a second, slews and most limits aside."""
    place, slot, best = model.fields[field], state.clock[0].slot, 0.0
    height, lobes = along(place, zenith), lobes_at(model, place, slot)
    for index in range(place.first_row, place.stop_row):
        row = model.rows[index]
        moonlit = may_be_moonlit(row, model.slots[slot])
        if height >= row.sin_floor and not moonlit:
            tau = weather_for(model, row, slot) * fiducial_tau(model, row.band, slot, height, lobes)
            best = max(
                best,
                merit_of(model, state, forecast.prices, forecast.memory[0], index, tau)
                / row.cycle_s,
            )
    return best


@inlined
def _shaped_reward(model: Model, state: State, forecast: Forecast, index: int) -> float:
    """A visit's worth less its time at the best rate anywhere, in visits."""
    clock, row = state.clock[0], model.rows[index]
    start_s, tau = preview(model, state, index)
    gain = merit_of(
        model,
        state,
        forecast.prices,
        forecast.memory[0],
        index,
        tau * model.weather_factor[clock.slot],
    )
    zenith, price = (
        zenith_and_drift(model, clock.slot, clock.time_s + model.lead_s)[0],
        gain / row.cycle_s,
    )
    for field in range(len(model.fields)):
        if along(model.fields[field], zenith) >= model.lowest_sin_altitude:
            price = max(price, _best_rate(model, state, forecast, field, zenith))
    spent_s = max(start_s + row.visit_s - clock.time_s, row.cycle_s)
    return float((gain / price - spent_s) / row.cycle_s)


@kernel
def list_candidates(model: Model, state: State, forecast: Forecast, features: Floats) -> int:
    count, clock, offers = shortlist(model, state, forecast), state.clock[0], forecast.offers
    slot, weather_factor, top = model.slots[clock.slot], model.weather_factor[clock.slot], 0.0
    zenith, drift = zenith_and_drift(model, clock.slot, clock.time_s + model.lead_s)
    for place in range(count):
        top = max(top, offers[place].rate)
    for place in range(count):
        offer = offers[place]
        row, own, priced = model.rows[offer.row], state.rows[offer.row], forecast.prices[offer.row]
        added_s, height = offer.tau * row.open_s, along(row, zenith)
        slew = max(offer.start_s + row.visit_s - clock.time_s - row.cycle_s, 0.0) / row.cycle_s
        rising = along(row, drift) / TURN_RAD_PER_S
        best, total, unfinished = _neighbourhood(model, state, forecast, offer.row, zenith, top)
        repeat = (
            merit_of(model, state, forecast.prices, forecast.memory[0], offer.row, 2 * offer.tau)
            / row.cycle_s
            - offer.rate
        )
        values = (
            50 * (offer.merit / offers[0].merit - 1),
            20 * (offer.rate / top - 1),
            10 * slew,
            0.5 * math.log(1 + 100 * slew),
            math.log(
                (value_of(model, row, own.depth_s + added_s) - own.value)
                / (offer.rate * row.cycle_s)
                + 1e-9
            ),
            math.log(offer.tau),
            min(offer.tau / (row.least_tau + 1e-9) - 1, 0.5) * 2,
            5 * (1 - height),
            3 * rising,
            min((height - row.sin_floor) / max(-rising, 1e-3), 1.0),
            along(row, slot.moon) * slot.moon_ever_up,
            min(own.depth_s / (priced.forecast_s + 1e-9), 1.5),
            min(max((priced.forecast_s - own.depth_s) / added_s - 1, -1.0), 2.0),
            10 * (repeat / top - 1) if row.min_gap_s == 0 else -FEATURE_LIMIT,
            20 * (best - 1),
            10 * (total - 1),
            unfinished,
            math.log(weather_factor),
            min((slot.span_end_s - clock.time_s) / (10 * row.cycle_s), 1.0),
            1 - clock.slot / len(model.slots),
            1.0 * (model.saturation <= 1),
        )
        show(features[place], values)
    clear_from(features, count)
    return count


@inlined
def _neighbourhood(
    model: Model, state: State, forecast: Forecast, index: int, zenith: Vector, top: float
) -> tuple[float, float, float]:
    """Of the fields round a row: the best rate, the mean, and the share within 3% of the top."""
    near = forecast.near[model.rows[index].place]
    count, best, total, good = min(_NEIGHBOURS, len(near)), 0.0, 0.0, 0
    for rank in range(1, count):
        seen = forecast.seen[near[rank]]
        if seen.turn != forecast.memory[0].turn:
            seen.turn = forecast.memory[0].turn
            seen.rate = _best_rate(model, state, forecast, near[rank], zenith)
        rate = seen.rate / top
        best, total, good = max(best, rate), total + max(rate, 0.6), good + (rate > 0.97)
    return best, total / max(count - 1, 1), good / max(count - 1, 1)
