"""A visit's merit: its worth at the forecast's prices, with what the relaxation cannot see."""

import math

import numpy as np

from skysched.core.arrays import Record, Records
from skysched.core.compiled import inlined, subroutine
from skysched.survey.cadence.epochs import prospect
from skysched.survey.model import SLOT_S, Model
from skysched.survey.patience import MARGIN
from skysched.survey.prices import worth
from skysched.survey.state import State, night_at
from skysched.survey.step import is_wanted

# Nudges, for where prices leave a choice: towards even depth, a better τ for a single exposure,
# and for `complete`, rows that are begun and fields whose other bands are.
_EVENNESS = 0.03
_QUALITY = 0.1
_BEGUN = 0.1
_URGENCY = 8.0  # And as the time left runs short, any field that is begun.
_OTHERS_BEGUN = 1.5

_SAME_NIGHT = 0.08  # For `goal`: a row's visits calibrate better on different nights.
_OVERSHOOT = 0.25  # Of a poor visit: what a row's last one wastes.
_DIVISIBLE = 0.25  # How far a row's lack counts as it is, and not as whole visits.


def usual_taus(model: Model, moments: Records) -> tuple[float, float]:
    """A poor visit's τ and a good one's, over a row's best."""
    poor, good = np.quantile(moments.weather_factor, [0.3, 0.85]) / model.usual_weather_factor
    return 0.8 * poor, 0.9 * good


@inlined
def merit_of(
    model: Model, state: State, prices: Records, memory: Record, index: int, tau: float
) -> float:
    row, priced, own = model.rows[index], prices[index], state.rows[index]
    if model.counts_epochs:
        return prospect(model, state, index, tau)
    gain = worth(model, state, index, priced, tau)
    if model.saturation > 1:
        return gain * (1 + _EVENNESS * max(1 - own.depth_s / (priced.forecast_s + 1e-300), 0.0))
    if gain == 0:
        return 0.0
    if row.single:
        gain *= 1 + _QUALITY * (min(tau * row.per_best_tau, 1.5) - 1)
    elif priced.forecast_s * row.per_scale >= 1 or model.counts_fields:
        lacking_s = 1 / row.per_scale - own.depth_s
        after_s = _to_finish_s(row, lacking_s - tau * row.open_s, memory)
        price = priced.price if priced.forecast_s > 0 else row.weight * row.per_scale
        gain = price * (_to_finish_s(row, lacking_s, memory) - after_s)
    if tau < MARGIN * row.least_tau:
        gain *= 0.5  # It may well be retaken.
    if not model.counts_fields:
        gain *= 1 - _SAME_NIGHT * (own.last_night == night_at(state.clock[0].time_s))
    else:
        others = (state.rows[row.whole].progress - own.value) / max(
            row.whole_worth - row.weight, row.weight / 2
        )
        gain *= (
            1
            + _BEGUN * own.depth_s * row.per_scale
            + _URGENCY * memory.pressure * (state.rows[row.whole].progress > 0)
        ) * math.exp(_OTHERS_BEGUN * min(others, 1.0))
    return float(gain)


@subroutine
def pressure_of(model: Model, state: State, memory: Record) -> float:
    """The share of the time left that would go to finishing the fields already begun."""
    owed_s = 0.0
    for index, row in enumerate(model.rows):
        if state.rows[row.whole].progress > 0 and is_wanted(model, state, index):
            lacking_s = _to_finish_s(row, 1 / row.per_scale - state.rows[index].depth_s, memory)
            owed_s += row.cycle_s * max(
                lacking_s * row.per_best_tau / (memory.poor * row.open_s), 1.0
            )
    return min(owed_s / (SLOT_S * (len(model.slots) - state.clock[0].slot)), 2.0)


@inlined
def _to_finish_s(row: Record, lacking_s: float, memory: Record) -> float:
    """The depth that a row must pay for. Visits come whole, between a poor one and a good one."""
    if lacking_s <= 0:
        return 0.0
    best_s = row.open_s / row.per_best_tau
    poor_s = max(memory.poor * best_s, row.least_tau * row.open_s)
    whole_s = max(lacking_s, math.ceil(lacking_s / (memory.good * best_s)) * poor_s)
    return float(_DIVISIBLE * lacking_s + (1 - _DIVISIBLE) * whole_s + _OVERSHOOT * poor_s)
