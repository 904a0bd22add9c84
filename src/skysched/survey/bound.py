"""A score that no plan exceeds, even one made knowing the weather.

It is a Lagrangian relaxation (Fisher 1981) of the constraint that row i's final depth D_i is
what it holds, h_i, plus what its visits add. With a price π_i ≥ 0 on that constraint:

    g(π) = Σ_i max_{D ≥ h_i} [U_i(D) − π_i (D − h_i)] + max_packing Σ_visits w_i(τ t; π_i)

U is the objective, t a visit's open seconds, and w its worth at the price, which `prices` gives.
The first sum is what the rows hold plus their surplus. In the packing slews are free, so each
moment goes to the row that values it most. Every g is a bound, whatever the prices.
"""

import math

import numpy as np

from skysched.core.arrays import Floats, Ints, Records
from skysched.core.compiled import kernel
from skysched.survey.model import Model
from skysched.survey.moments import every_moment, sample_moments
from skysched.survey.prices import surplus
from skysched.survey.rates import fill_best_rates
from skysched.survey.relaxation import Effort, relax
from skysched.survey.state import State

_EFFORT = Effort(bidders=3000, moments=1500, rounds=50, near=0.2)
_ROW_MOMENTS = 4e8  # The work that may go into cutting slots finer.
_TICKS = 32  # In a visit and its overhead.


def upper_bound(model: Model, state: State) -> float:
    """For the objective as tabulated."""
    slots, held = np.flatnonzero(model.weather_factor > 0), float(state.clock[0].score)
    if not len(slots) or not state.clock[0].unfinished:
        return held
    prices = relax(model, state, sample_moments(model, slots, _EFFORT.moments, slots), _EFFORT)
    parts = int(np.clip(_ROW_MOMENTS / len(slots) / len(model.rows), 1, 6))
    moments = every_moment(model, slots, parts)
    fill_best_rates(model, state, prices, moments)

    rows = model.rows[model.rows.weight > 0]
    overhead_s, alike = rows.cycle_s[0] - rows.visit_s[0], np.ptp(rows.cycle_s) == 0
    if alike:
        sold = _best_packing(
            moments, unbroken_runs(moments), rows.visit_s[0], rows.cycle_s[0], np.empty(_TICKS)
        )
    else:
        sold = best_rate_nearby(moments, overhead_s, rows.cycle_s.max())
    return held + surplus(state, prices) + sold


def unbroken_runs(moments: Records) -> Ints:
    """Where each stops."""
    apart_s = np.diff(moments.time_s) - moments.reach_s[1:] - moments.reach_s[:-1]
    return np.append(np.flatnonzero(apart_s > 1e-3) + 1, len(moments))


@kernel
def _best_packing(
    moments: Records, stops: Ints, visit_s: float, cycle_s: float, ring: Floats
) -> float:
    """The most that visits of one length can earn, by dynamic programming over their middles."""
    total, first, tick_s = 0.0, 0, cycle_s / _TICKS
    for stop in stops:
        begins_s = moments[first].time_s - moments[first].reach_s + visit_s / 2
        ends_s = moments[stop - 1].time_s + moments[stop - 1].reach_s - visit_s / 2
        for tick in range(_TICKS):
            ring[tick] = 0.0
        best = 0.0
        for tick in range(math.floor((ends_s - begins_s) / tick_s + 1e-3) + 1):
            time_s, rate = begins_s + tick * tick_s, 0.0
            while first + 1 < stop and moments[first].time_s + moments[first].reach_s < time_s:
                first += 1
            for place in range(first, stop):
                rate = max(rate, moments[place].rate)
                if moments[place].time_s + moments[place].reach_s > time_s + tick_s:
                    break
            best = ring[tick % _TICKS] = max(best, ring[tick % _TICKS] + rate * cycle_s)
        total, first = total + best, stop
    return total


def best_rate_nearby(moments: Records, overhead_s: float, longest_s: float) -> float:
    """For mixed lengths: the integral of the best rate of any visit that could be under way."""
    length_s, stops = moments.length_s.copy(), unbroken_runs(moments)
    length_s[stops - 1] += overhead_s / 2  # A run needs no overhead at either end.
    length_s[np.append(0, stops[:-1])] += overhead_s / 2
    edges_s, reach_s = np.append(0, np.cumsum(length_s)), longest_s / 2
    cuts_s = np.unique(np.clip([edges_s - reach_s, edges_s + reach_s], 0, edges_s[-1]))
    middle_s = (cuts_s[1:] + cuts_s[:-1]) / 2
    first = np.maximum(np.searchsorted(edges_s, middle_s - reach_s) - 1, 0)
    stop = np.minimum(np.searchsorted(edges_s, middle_s + reach_s), len(moments))
    nearby = np.maximum.reduceat(np.append(moments.rate, 0), np.stack([first, stop], 1).ravel())
    return float((nearby[::2] * np.diff(cuts_s)).sum())
