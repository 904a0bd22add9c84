"""The forecast, and the few rows worth weighing for the next visit."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from skysched.core.arrays import Ints, Records, records
from skysched.core.compiled import inlined, subroutine
from skysched.core.times import DAY_S
from skysched.survey.model import Model
from skysched.survey.prices import no_prices, worth
from skysched.survey.relaxation import Effort, relax
from skysched.survey.step import NEVER, NOTHING, State, least_transition_s, preview
from skysched.survey.view import Vector, along, fiducial_tau, lobes_at, zenith_and_drift

_REFRESH_SHARE = 1 / 3  # Of the time that is left.
_PRIOR_S = 6e4  # Until it has seen more, the forecast leans on this much clear time.
_NEAR_FIELDS = 32
_ROWS_A_LOOK = 300
_MOST_TURNS = 40  # Decisions after which every field has been looked at.
_SHORT_SLEW = 0.01  # Of a visit's time. Up to it, a slew is charged in full.
_LONG_SLEW_SHARE = 0.07
_EVENNESS = 0.03

_OFFER = [("row", "i8"), ("merit", "f8"), ("rate", "f8"), ("start_s", "f8"), ("tau", "f8")]
_MEMORY = [("refresh_s", "f8"), ("turn", "i8"), ("empty_slot", "i8")]


class Forecast(NamedTuple):
    prices: Records
    near: Ints  # By field: its nearest fields, itself first.
    offers: Records  # What `shortlist` last found, best first.
    memory: Records  # One record.
    seen: Records  # By field: its best rate, for candidates that weigh neighbours, and when.


def nearest_fields(model: Model) -> Ints:
    places = np.column_stack([model.fields.x, model.fields.y, model.fields.z])
    count = min(_NEAR_FIELDS, len(places))
    return np.ascontiguousarray(KDTree(places).query(places, count)[1].reshape(-1, count))


def new_forecast(model: Model, near: Ints, offers: int) -> Forecast:
    memory = records(1, _MEMORY, refresh_s=-NEVER, empty_slot=-1)
    seen = records(len(near), [("turn", "i8"), ("rate", "f8")])
    return Forecast(no_prices(model), near, records(offers, _OFFER), memory, seen)


def refresh(model: Model, state: State, forecast: Forecast) -> None:
    """If it is due, forecast the rest of the survey under weather like that seen so far."""
    clock, memory = state.clock[0], forecast.memory[0]
    if clock.time_s < memory.refresh_s or clock.time_s == NEVER:
        return
    length_s = model.slots.end_s - model.slots.start_s
    seen = np.append(model.weather_factor[: clock.slot + 1], model.usual_weather_factor)
    seen_s = np.append(length_s[: clock.slot + 1], _PRIOR_S)
    order = np.argsort(seen)
    slots = np.arange(clock.slot, len(length_s))
    draws_s = slots * 0.618_033_988_7 % 1 * seen_s.sum()
    weather_factor = seen[
        order[np.searchsorted(np.cumsum(seen_s[order]), draws_s).clip(max=len(seen) - 1)]
    ]
    bands = len(model.paths)
    effort = Effort(bidders=300 + 300 * bands, moments=175 + 25 * bands, rounds=40)
    forecast.prices[:] = relax(
        model, state, slots[weather_factor > 0], weather_factor[weather_factor > 0], effort
    )

    steps = max(_REFRESH_SHARE * len(slots), 0.025 * len(length_s), 12)
    if np.ptp(seen) > 0:  # Early on, each night teaches much about the weather.
        steps = min(steps, max(clock.slot, DAY_S / 300))
    due = clock.slot + int(steps)
    memory.refresh_s = model.slots.start_s[due] if due < len(length_s) else NEVER


@inlined
def merit_of(model: Model, state: State, forecast: Forecast, index: int, tau: float) -> float:
    """Worth, with a nudge that makes depth grow evenly where the forecast does not mind."""
    priced, depth_s = forecast.prices[index], state.rows[index].depth_s
    gain = worth(model, state, index, priced, tau)
    if depth_s < priced.forecast_s and model.saturation > 1:
        gain *= 1 + _EVENNESS * (1 - depth_s / priced.forecast_s)
    return gain


@inlined
def _charged_s(model: Model, index: int, moving_s: float) -> float:
    """The time of a visit. A long slew is charged in part, as the visits after it share its use."""
    row = model.rows[index]
    extra_s = max(moving_s - (row.cycle_s - row.visit_s), 0.0)
    short_s = _SHORT_SLEW * row.cycle_s
    return float(row.cycle_s + min(extra_s, short_s + _LONG_SLEW_SHARE * (extra_s - short_s)))


@subroutine
def _admit(
    model: Model, state: State, forecast: Forecast, index: int, count: int, bar: float
) -> int:
    """Put a row among the `count` offers, if it keeps the limits and clears the bar."""
    best = forecast.offers
    for place in range(count):
        if best[place].row == index:
            return count
    start_s, tau = preview(model, state, index)
    clock = state.clock[0]
    if start_s == NEVER:
        return count
    tau *= model.weather_factor[clock.slot]
    gain = merit_of(model, state, forecast, index, tau)
    merit = gain / _charged_s(model, index, start_s - clock.time_s)
    if merit <= bar:
        return count
    place = count = min(count, len(best) - 1)
    while place and best[place - 1].merit < merit:
        best[place] = best[place - 1]
        place -= 1
    offer = best[place]
    offer.row, offer.start_s, offer.tau = index, start_s, tau
    offer.merit, offer.rate = merit, gain / model.rows[index].cycle_s
    return count + 1


@inlined
def _consider(
    model: Model, state: State, forecast: Forecast, place: int, zenith: Vector, count: int
) -> int:
    """Screen a field's rows, by estimates that grow in cost."""
    clock, field, offers = state.clock[0], model.fields[place], forecast.offers
    height, lobes = along(field, zenith), lobes_at(model, field, clock.slot)
    for index in range(field.first_row, field.stop_row):
        row = model.rows[index]
        bar = offers[count - 1].merit if count == len(offers) else 0.0
        tau = model.weather_factor[clock.slot] * fiducial_tau(
            model, row.band, clock.slot, height, lobes
        )
        gain = merit_of(model, state, forecast, index, tau)
        if gain > bar * row.cycle_s and height > row.sin_floor - 0.01:
            slew_s = least_transition_s(model, state, row) - (clock.time_s - clock.left_s)
            if gain > bar * _charged_s(model, index, slew_s):
                count = _admit(model, state, forecast, index, count, bar)
    return count


@subroutine
def shortlist(model: Model, state: State, forecast: Forecast) -> int:
    """Fill `forecast.offers` with the best rows that can be visited now, and count them.

    It weighs the fields nearby, and a part of all the others that changes with each decision.
    """
    clock, memory = state.clock[0], forecast.memory[0]
    zenith = zenith_and_drift(model, clock.slot, clock.time_s + model.lead_s)[0]
    count, resumed = 0, clock.time_s > clock.left_s or clock.at == NOTHING
    if not resumed:
        for field in forecast.near[model.rows[clock.at].place]:
            count = _consider(model, state, forecast, field, zenith, count)
    memory.turn += 1
    stride = min(len(model.rows) // _ROWS_A_LOOK + 1, _MOST_TURNS)
    if count == 0 and memory.empty_slot != clock.slot:
        stride = 1
    for field in range(memory.turn % stride, len(model.fields), stride):
        if along(model.fields[field], zenith) >= model.lowest_sin_altitude - 0.01:
            count = _consider(model, state, forecast, field, zenith, count)
    if count == 0:
        memory.empty_slot = clock.slot
    return count
