"""The forecast, and the few rows worth weighing for the next visit."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Ints, Records, nearest, records
from skysched.core.compiled import inlined, subroutine
from skysched.core.times import DAY_S
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC
from skysched.survey.merit import merit_of, pressure_of, usual_taus
from skysched.survey.model import NOTHING, Model
from skysched.survey.moments import MOMENT, sample_moments
from skysched.survey.patience import least_taus
from skysched.survey.prices import no_prices
from skysched.survey.relaxation import Effort, relax
from skysched.survey.state import NEVER, State
from skysched.survey.step import filter_changes_after, is_its_turn, preview
from skysched.survey.timing import least_transition_s
from skysched.survey.view import (
    Vector,
    along,
    fiducial_tau,
    lobes_at,
    weather_for,
    zenith_and_drift,
)
from skysched.telescope.mount import changes_filter

_REFRESH_SHARE = 0.4  # Of the time that is left.
PRIOR_S = 6e4  # Until it has seen more, the forecast leans on this much clear time.
_NIGHT_S = 36_000.0
_NEAR_FIELDS = 32
_ROWS_A_LOOK = 150
_MOST_TURNS = 70  # Decisions after which every field has been looked at.
_SHORT_SLEW = 0.013  # Of a visit's time. Up to it, a slew is charged in full.
_FILTER_WEAR = 0.01  # Even where it takes no time, a filter is not changed for less.
_LONG_SLEW_SHARE = 0.07
_LONG_SLEW_SHARE_FOR_GOALS = 0.3  # What draws the telescope far off is often one row to finish.

_OFFER = [("row", "i8"), ("merit", "f8"), ("rate", "f8"), ("start_s", "f8"), ("tau", "f8")]
_MEMORY = [
    ("refresh_s", "f8"),
    ("turn", "i8"),
    ("empty_slot", "i8"),
    ("poor", "f8"),
    ("good", "f8"),
    ("pressure", "f8"),
]


class Forecast(NamedTuple):
    prices: Records
    near: Ints  # By field: its nearest fields, itself first.
    offers: Records  # What `shortlist` last found, best first.
    memory: Records  # One record.
    seen: Records  # By field: its best rate, for candidates that weigh neighbours, and when.


def nearest_fields(model: Model) -> Ints:
    places = np.column_stack([model.fields.x, model.fields.y, model.fields.z])
    count = min(_NEAR_FIELDS, len(places))
    return nearest(places, places, count)[1]


def new_forecast(model: Model, near: Ints, offers: int) -> Forecast:
    memory = records(1, _MEMORY, refresh_s=-NEVER, empty_slot=-1, poor=1, good=1)
    seen = records(len(near), [("turn", "i8"), ("rate", "f8")])
    return Forecast(no_prices(model), near, records(offers, _OFFER), memory, seen)


def refresh(model: Model, state: State, forecast: Forecast) -> None:
    """If it is due, forecast the rest of the survey under weather like that seen so far."""
    clock, memory = state.clock[0], forecast.memory[0]
    if clock.time_s < memory.refresh_s or clock.time_s == NEVER:
        return
    slots = np.arange(clock.slot, len(model.slots))
    steps = max(_REFRESH_SHARE * len(slots), 0.025 * len(model.slots), 12)
    if np.ptp(np.append(model.weather_factor[: clock.slot + 1], model.usual_weather_factor)) > 0:
        steps = min(steps, max(clock.slot, DAY_S / 300))  # Early on, each night teaches much.
    due = clock.slot + int(steps)
    memory.refresh_s = model.slots.start_s[due] if due < len(model.slots) else NEVER
    if model.counts_epochs:
        return

    bands = len(model.paths)
    effort = Effort(bidders=300 + 250 * bands, moments=200 + 300 // bands, rounds=34, near=0.006)
    model, like = _weather_ahead(model, clock.slot)
    open_ = model.weather_factor[like] > 0
    moments = (
        sample_moments(model, slots[open_], effort.moments, like[open_])
        if open_.any()
        else records(0, MOMENT)
    )
    rows = model.rows
    if model.saturation <= 1:
        rows = rows.copy()
        rows.least_tau = least_taus(model, state, moments[moments.slot >= due])
    forecast.prices[:] = relax(model._replace(rows=rows), state, moments, effort)
    forecast.prices.least_tau = rows.least_tau * rows.single
    if len(moments):
        memory.poor, memory.good = usual_taus(model, moments)


def _weather_ahead(model: Model, now: int) -> tuple[Model, Ints]:
    """For each slot from now on, a past one whose weather it is taken to have.

    The model that comes with them has only the past weather, and then one entry for the usual.
    """
    usual_arcsec = FIDUCIAL_FWHM_ARCSEC / np.sqrt(model.usual_weather_factor)
    seen = model._replace(
        weather_factor=np.append(model.weather_factor[: now + 1], model.usual_weather_factor),
        seeing_arcsec=np.append(model.seeing_arcsec[: now + 1], usual_arcsec - 1e-9),
    )
    seen_s = np.append((model.slots.end_s - model.slots.start_s)[: now + 1], PRIOR_S)
    order = np.argsort(seen.weather_factor)
    draws_s = np.arange(now, len(model.slots)) * 0.618_033_988_7 % 1 * seen_s.sum()
    return seen, order[np.searchsorted(np.cumsum(seen_s[order]), draws_s).clip(max=len(order) - 1)]


@inlined
def _charged_s(model: Model, index: int, moving_s: float) -> float:
    """The time of a visit. A long slew is charged in part, as the visits after it share its use."""
    row = model.rows[index]
    extra_s = max(moving_s - (row.cycle_s - row.visit_s), 0.0)
    short_s = _SHORT_SLEW * row.cycle_s
    share = _LONG_SLEW_SHARE if model.saturation > 1 else _LONG_SLEW_SHARE_FOR_GOALS
    return float(row.cycle_s + min(extra_s, short_s + share * (extra_s - short_s)))


@inlined
def _outruns_filter_budget(model: Model, state: State, index: int) -> bool:
    """A quarter of a night's filter changes may be made at once, and the rest as it goes."""
    clock, most = state.clock[0], model.most_filter_changes
    left = min((model.slots[clock.slot].span_end_s - clock.time_s) / _NIGHT_S, 1.0)
    changes = filter_changes_after(state, model.rows[index], clock.time_s)
    return bool(changes > max(clock.filter_changes, math.ceil(most * (1 - 0.75 * left))))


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
    if start_s == NEVER or _outruns_filter_budget(model, state, index):
        return count
    tau *= weather_for(model, model.rows[index], clock.slot)
    gain = merit_of(model, state, forecast.prices, forecast.memory[0], index, tau)
    merit = gain / _charged_s(model, index, start_s - clock.time_s)
    merit *= 1 - _FILTER_WEAR * changes_filter(clock.filter, model.rows[index].filter)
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
        tau = weather_for(model, row, clock.slot) * fiducial_tau(
            model, row.band, clock.slot, height, lobes
        )
        gain = merit_of(model, state, forecast.prices, forecast.memory[0], index, tau)
        if (
            gain > bar * row.cycle_s
            and height > row.sin_floor - 0.01
            and is_its_turn(model, state, index)
        ):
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
    if model.counts_fields and memory.turn % (len(model.rows) // 1000 + 1) == 0:
        memory.pressure = pressure_of(model, state, memory)
    stride = min(len(model.rows) // _ROWS_A_LOOK + 1, _MOST_TURNS)
    if count == 0 and memory.empty_slot != clock.slot:
        stride = 1
    for field in range(memory.turn % stride, len(model.fields), stride):
        if along(model.fields[field], zenith) >= model.lowest_sin_altitude - 0.01:
            count = _consider(model, state, forecast, field, zenith, count)
    if count == 0:
        memory.empty_slot = clock.slot
    return count
