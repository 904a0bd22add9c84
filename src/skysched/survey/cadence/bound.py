"""A score for cadence that no plan exceeds, even one made knowing the weather.

It is a Lagrangian relaxation of the rule that visits cannot overlap. With a rate λ(t) ≥ 0 on time,
and ν_p ≥ 0 on each programme's share S_p:

    g(λ, ν) = ∫ λ dt + Σ_p ν_p S_p + Σ_fields max_epochs Σ [earning − cost of its time]

Each field is then free to take its best nights, and in each its best moments in its best bands.
Every g is a bound, whatever the rates. The market finds good ones.
"""

from itertools import pairwise

import numpy as np

from skysched.core.arrays import Floats, Ints, Record, Records
from skysched.core.compiled import inlined, kernel
from skysched.model.programmes import BEYOND_SHARE
from skysched.survey.bound import best_rate_nearby, unbroken_runs
from skysched.survey.cadence.epochs import LAPSED, earning, timeliness
from skysched.survey.cadence.market import (
    Market,
    gap_on,
    gaps_of,
    new_market,
    periods_of,
    sample_fields,
    settle,
)
from skysched.survey.model import Model
from skysched.survey.moments import every_moment, height_at_most, may_be_up
from skysched.survey.state import State
from skysched.survey.view import along, fiducial_tau, lobes_at
from skysched.telescope.mount import overhead_s

_FIELD_NIGHTS = 1_000_000  # In the sample that sets the rates.
_SMOOTHINGS = np.geomspace(0.3, 0.02, 100)


def bound_on_epochs(model: Model, state: State) -> float:
    slots, held = np.flatnonzero(model.weather_factor > 0), float(state.clock[0].score)
    places = np.flatnonzero(model.fields.epoch_worth > 0)
    if not len(slots) or not len(places):
        return held
    night = model.slots.night[slots]
    nights = np.arange(night[0], night[-1] + 1)
    some, stands_for = sample_fields(model, places, min(_FIELD_NIGHTS // len(nights), 3000))
    market = new_market(
        model, state, places[some], float(nights[0]), periods_of(model, slots, nights, slots), 1.0
    )
    settle(model, state, market, (np.arange(len(some)), stands_for), _SMOOTHINGS, price_shares=True)

    moments = every_moment(model, slots, 1)
    moments.rate = _rates_by_slot(model, market.periods[market.periods.length_s > 0], moments)
    firsts = np.searchsorted(night, np.append(nights, nights[-1] + 1))
    scratch = np.zeros((np.diff(model.fields.first_row, append=len(model.rows)).max(), 2))
    surplus = _surplus(model, state, market, moments, firsts, scratch)
    rows = model.rows[model.rows.epoch_worth > 0]
    lead_s = rows.occupied_s - rows.visit_s
    sold = best_rate_nearby(moments, lead_s.max(), (rows.visit_s + 2 * lead_s - lead_s.min()).max())
    sold -= _lost_to_filter_changes(model, moments, lead_s.max() + rows.visit_s.max())
    priced = market.programme_rates > 0
    left_s = np.maximum(state.programmes.allotted_s - state.programmes.spent_s, 0)
    return float(held + surplus + sold + market.programme_rates[priced] @ left_s[priced])


def _lost_to_filter_changes(model: Model, moments: Records, longest_s: float) -> float:
    """A paired visit is within the pair gap of a filter change.

    So any stretch of a little over twice that gap holds a whole change, or as long unused. The
    change takes the place of one transition, which is already counted.
    """
    change_s = overhead_s(model.mount, 0.0, True)
    lost_s = (
        change_s - (model.rows.occupied_s - model.rows.visit_s - model.rows.acquisition_s).max()
    )
    if lost_s <= 0 or model.fields.sequence.any():
        return 0.0
    stretch_s, total = 2 * (model.most_pair_gap_s + longest_s + change_s), 0.0
    stops = unbroken_runs(moments)
    for run in np.split(moments.view(np.ndarray), stops[:-1]):
        ends_s = np.cumsum(run["length_s"])
        edges = np.searchsorted(ends_s, np.arange(0, ends_s[-1], stretch_s))
        total += sum(run["rate"][first : last + 1].min() for first, last in pairwise(edges))
    return float(total * lost_s)


def _rates_by_slot(model: Model, periods: Records, moments: Records) -> Floats:
    """Between the middles of periods, rates follow the quality of the sky."""
    quality = np.sqrt(moments.weather_factor)
    if model.full_sky:
        light = model.light[moments.slot]
        scattered = model.paths[:, -1, 2] / model.paths[:, -1, 1]
        clearness = np.sort(
            (
                light[..., 0]
                + scattered * (1.5 * light[..., 1] + 0.02 * light[..., 2])
                + light[..., 3]
            )
            ** -0.5
        )
        quality = quality * clearness[:, -2:].mean(axis=1)
    at = np.searchsorted(moments.slot, periods.slot)
    rates: Floats = quality * np.interp(moments.time_s, periods.time_s, periods.rate / quality[at])
    return rates


@inlined
def _best_in_night(
    model: Model, field: Record, moments: Records, best: Floats
) -> tuple[float, float, float]:
    """The most that an epoch can gain over its cost, at a timeliness of 0, LAPSED and 1."""
    rows, least_rate = model.rows[field.first_row : field.stop_row], np.inf
    for number in range(len(rows)):
        best[number, 0] = best[number, 1] = -np.inf
    for moment in moments:
        if along(field, moment.zenith) < model.lowest_sin_altitude - 0.02 and not field.sequence:
            continue
        least_rate = min(least_rate, moment.rate)
        height, lobes = 0.0, (0.0, 0.0, 0.0)
        for number, row in enumerate(rows):
            if number == 0 or field.sequence:
                height, lobes = height_at_most(row, moment), lobes_at(model, row, moment.slot)
            earned = earning(
                row,
                moment.weather_factor * fiducial_tau(model, row.band, moment.slot, height, lobes),
            )
            cost = moment.rate * row.occupied_s
            lapsed, timely = LAPSED * earned - cost, earned - cost
            better = lapsed > best[number, 0] or timely > best[number, 1]
            if better and earned > 0 and may_be_up(model, row, moment, height):
                best[number, 0], best[number, 1] = (
                    max(best[number, 0], lapsed),
                    max(best[number, 1], timely),
                )
            elif (
                field.sequence and height >= row.sin_floor
            ):  # A row that does not count still fills its place.
                best[number, 0], best[number, 1] = (
                    max(best[number, 0], -cost),
                    max(best[number, 1], -cost),
                )
    return (
        -least_rate * field.epoch_s,
        _of_epoch(field, best[: len(rows), 0]),
        _of_epoch(field, best[: len(rows), 1]),
    )


@inlined
def _of_epoch(field: Record, gains: Floats) -> float:
    """From the most that each row can gain."""
    best, second, total = -np.inf, -np.inf, 0.0
    for gain in gains:
        best, second, total = max(best, gain), max(second, min(best, gain)), total + gain
    return total if field.sequence else best + second


@inlined
def _gain_at(factor: float, gains: tuple[float, float, float]) -> float:
    """A best gain is convex in the factor on earnings, so its chords lie above it."""
    if factor < LAPSED:
        return gains[0] + (gains[1] - gains[0]) * factor / LAPSED
    return gains[1] + (gains[2] - gains[1]) * (factor - LAPSED) / (1 - LAPSED)


@kernel
def _surplus(
    model: Model, state: State, market: Market, moments: Records, firsts: Ints, best: Floats
) -> float:
    """`firsts` has each night's first moment."""
    total, values = 0.0, market.values
    for place in range(len(model.fields)):
        field = model.fields[place]
        if field.epoch_worth == 0:
            continue
        gaps, share_cost = gaps_of(field), market.programme_rates[field.programme] * field.epoch_s
        for gap in range(gaps):
            values[gap] = 0.0
        for night in range(len(firsts) - 2, -1, -1):
            if market.first_night + night <= state.fields[place].epoch_night:
                break  # It has had this night's epoch, so its gap is 1 on the next.
            gains = _best_in_night(model, field, moments[firsts[night] : firsts[night + 1]], best)
            after_epoch = values[0]
            for gap in range(gaps):
                values[gap] = values[min(gap + 1, gaps - 1)]
                if gains[2] > -np.inf:
                    factor = timeliness(gap + 1, field.cadence_d)
                    gain = max(
                        _gain_at(factor, gains) - share_cost, _gain_at(BEYOND_SHARE * factor, gains)
                    )
                    values[gap] = max(values[gap], gain + after_epoch)
        total += values[gap_on(state, place, gaps, market.first_night)]
    return total
