"""A score that no campaign exceeds, by Lagrangian relaxation (Fisher 1981).

Step t of each night holds at most its length L_t, at a price λ_t ≥ 0 a second. Programme p has a
share S_p, at a price μ_p ≥ 0. What remains is a subproblem for each request:

    g(λ, μ) = Σ_t λ_t L_t + Σ_p μ_p S_p + Σ_requests max Σ_visits [max(e − μ_p c, β e) − ∫ λ]

A visit earns e, or βe beyond its share; c is the time charged to that share, and the integral runs
over the visit and the least transition. The inner maximum keeps the request's counts and gaps.
Every g is a bound. Prices follow an incremental subgradient method (Nedić & Bertsekas 2001):
each request raises them by what it takes, so that the next one looks elsewhere.
"""

import math
from typing import NamedTuple

import numpy as np

from skysched.campaign.model import Model, along, earned, possible_nights, spans_of, visits_wanted
from skysched.campaign.prospects import STEP_S
from skysched.campaign.spacing import best_spaced
from skysched.core.arrays import Floats, Ints, Record, Records, records
from skysched.core.compiled import inlined, kernel, subroutine

_FIRST_RATE, _LAST_RATE = 0.6, 0.006
_NEWEST = 0.15  # The weight of the last pass in the mean of the prices.
_ALL_EVERY = 10  # Passes. In between, a request skips the nights that were far from its best.
_WORK, _PASSES = 6e5, (50, 120)  # Passes × requests × nights, and the limits on the passes.
_OFFER = [("way", "i8"), ("start_s", "f8")]


class Dual(NamedTuple):
    price: Floats  # By night and step.
    paid: Floats  # Its integral, up to each step.
    share_price: Floats
    profit: Floats  # By request and night, when it was last worked out.
    threshold: Floats  # By request: what one night more is worth to it.
    # Scratch.
    offers: Records  # By step of one night: one request's best visit,
    gains: Floats  # and its profit.
    steps: Ints
    totals: Floats
    visits: Ints
    nights: Ints


class Prices(NamedTuple):
    bound: float  # Negative where the required visits cannot all fit.
    dual: Dual


def prices_of(model: Model) -> Prices:
    (nights, steps), wants = model.capacity_s.shape, model.wants
    most = int(max(min(wants.nights.max(), nights), wants.most.max()))
    dual = Dual(
        np.zeros((nights, steps)),
        np.zeros((nights, steps + 1)),
        np.zeros(len(model.allotted_s)),
        np.zeros((len(wants), nights)),
        np.zeros(len(wants)),
        records(steps, _OFFER),
        np.zeros(steps),
        np.arange(steps),
        np.zeros((most + 1, max(nights, steps) + 1)),
        *np.zeros((2, most), int),
    )
    random, order = np.random.default_rng(0), np.flatnonzero(wants.nights > 0)
    passes = int(np.clip(_WORK / dual.profit.size, *_PASSES))
    unpriced, rate = _value(model, dual, order), typical_rate(model)
    dual.price[:] = 0.2 * rate * (model.capacity_s > 0)
    mean, mean_share = np.zeros_like(dual.price), np.zeros_like(dual.share_price)
    for done, pace in enumerate(np.geomspace(_FIRST_RATE, _LAST_RATE, passes)):
        level = max(
            float(np.average(dual.price, weights=model.capacity_s)), 0.02 * rate * model.beyond
        )
        step = pace * (dual.price + 1.5 * level) / STEP_S
        share_step = pace * (dual.share_price + 0.2 * rate) / (model.allotted_s + STEP_S)
        _subgradient_pass(
            model,
            dual,
            random.permutation(order),
            step,
            share_step * (model.beyond < 1),
            5 * pace if done % _ALL_EVERY else np.inf,
        )
        mean += _NEWEST * (dual.price - mean)
        mean_share += _NEWEST * (dual.share_price - mean_share)
    dual.price[:], dual.share_price[:] = mean, mean_share
    return Prices(min(unpriced, _value(model, dual, order)), dual)


def typical_rate(model: Model) -> float:
    """What a second earns for the last request that would fit, were any time as good as another."""
    wants, ways = model.wants, model.ways[model.wants.first_way]
    rate = np.maximum.reduceat(model.ways.worth / model.ways.charged_s, wants.first_way)
    order = np.argsort(-rate)
    needed_s = (ways.charged_s * wants.nights * wants.most * possible_nights(model).any(axis=1))[
        order
    ].cumsum()
    last = np.searchsorted(needed_s, min(model.capacity_s.sum(), needed_s[-1]))
    return float(rate[order[last]]) or 1.0


def _value(model: Model, dual: Dual, order: Ints) -> float:
    dual.paid[:, 1:] = STEP_S * dual.price.cumsum(axis=1)
    value = (dual.price * model.capacity_s).sum() + (dual.share_price * model.allotted_s).sum()
    return float(value + _total_profit(model, dual, order))


@kernel
def _total_profit(model: Model, dual: Dual, order: Ints) -> float:
    total = 0.0
    for request in order:
        number = _choose_nights(model, dual, request, math.inf)
        total += dual.totals[number, len(model.numbers)]
    return total


@kernel
def _subgradient_pass(
    model: Model, dual: Dual, order: Ints, step: Floats, share_step: Floats, margin: float
) -> None:
    """One pass. The prices fall by their supply in a few parts, as the requests go by."""
    parts = min(len(order), 4)
    for part in range(parts):
        for night in range(len(model.numbers)):
            for own in range(step.shape[1]):
                dual.price[night, own] -= step[night, own] * model.capacity_s[night, own] / parts
            _integrate(dual, night)
        for programme in range(len(share_step)):
            dual.share_price[programme] -= (
                share_step[programme] * model.allotted_s[programme] / parts
            )
        for request in order[part::parts]:
            for night in dual.nights[: _choose_nights(model, dual, request, margin)]:
                for own in dual.visits[: _choose_visits(model, dual, request, night)]:
                    _add_usage(model, dual, night, dual.offers[own], step, share_step)
                _integrate(dual, night)
    for night in range(len(model.numbers)):
        for own in range(step.shape[1]):
            dual.price[night, own] = max(dual.price[night, own], 0.0)
    for programme in range(len(share_step)):
        dual.share_price[programme] = max(dual.share_price[programme], 0.0)


@inlined
def _integrate(dual: Dual, night: int) -> None:
    for step in range(dual.price.shape[1]):
        dual.paid[night, step + 1] = dual.paid[night, step] + STEP_S * max(
            dual.price[night, step], 0.0
        )


@inlined
def _add_usage(
    model: Model, dual: Dual, night: int, offer: Record, step: Floats, share_step: Floats
) -> None:
    way = model.ways[offer.way]
    begin_s = offer.start_s - way.acquisition_s
    end_s = offer.start_s + model.length_s[offer.way, night] + model.least_transition_s
    for own in range(int(begin_s / STEP_S), min(int(end_s / STEP_S) + 1, step.shape[1])):
        used_s = min(end_s, (own + 1) * STEP_S) - max(begin_s, own * STEP_S)
        dual.price[night, own] += step[night, own] * used_s
    programme, gain = (
        model.wants[way.request].programme,
        earned(model, offer.way, night, offer.start_s),
    )
    if gain * (1 - model.beyond) > dual.share_price[programme] * way.charged_s:
        dual.share_price[programme] += share_step[programme] * way.charged_s


@subroutine
def _choose_nights(model: Model, dual: Dual, request: int, margin: float) -> int:
    want, profit, count = model.wants[request], dual.profit[request], len(model.numbers)
    least = dual.threshold[request] - margin * want.most * (
        model.ways[want.first_way].worth + 1e-300
    )
    for night in range(count):
        if margin == math.inf or profit[night] >= least:
            number = _choose_visits(model, dual, request, night)
            profit[night] = dual.totals[number, len(dual.gains)] if number else -math.inf
    number = best_spaced(
        profit,
        model.numbers,
        want.gap_d,
        want.nights * want.required,
        want.nights,
        dual.totals,
        dual.nights,
    )
    full = number == want.nights
    dual.threshold[request] = (
        dual.totals[number, count] - dual.totals[number - 1, count] if full else 0.0
    )
    return number


@subroutine
def _choose_visits(model: Model, dual: Dual, request: int, night: int) -> int:
    """The steps of a request's best visits in a night; none if too few fit."""
    want, shortest_s = model.wants[request], math.inf
    for step in range(len(dual.gains)):
        dual.gains[step] = -math.inf
    for way in range(want.first_way, want.stop_way):
        if appraise(model, dual, way, night):
            shortest_s = min(shortest_s, model.length_s[way, night])
    if shortest_s == math.inf:
        return 0
    # The least gap is between visits to one row, so it may not hold between a request's ways.
    alone = want.stop_way - want.first_way == 1 and model.ways[want.first_way].legs == 1
    gap = int((shortest_s + want.min_gap_s * alone) / STEP_S)
    fewest, most = visits_wanted(want, night)
    number = best_spaced(dual.gains, dual.steps, gap, fewest, most, dual.totals, dual.visits)
    return number * (number >= fewest)


@subroutine
def appraise(model: Model, dual: Dual, way: int, night: int) -> bool:
    """Raise each step's gain to that of this way's best start in it. False if it has none."""
    own, paid, (first, stop) = model.ways[way], dual.paid[night], spans_of(model, way, night)
    before_s, after_s = own.acquisition_s, model.length_s[way, night] + model.least_transition_s
    charge = max(dual.share_price[model.wants[own.request].programme], 0.0) * own.charged_s
    begins_s, ends_s = before_s % STEP_S, -after_s % STEP_S  # Past an edge, to meet one.
    several = model.wants[own.request].most > 1
    for span in range(first, stop):
        opens_s, closes_s = model.starts_s[span, 0], model.starts_s[span, 1]
        for step in range(int(opens_s / STEP_S), int(closes_s / STEP_S) + 1):
            edge_s, last_s = step * STEP_S, -1.0
            low_s, high_s = max(opens_s, edge_s), min(closes_s, edge_s + STEP_S)
            end_s = high_s if several or high_s == closes_s else low_s  # Or it is the next's first.
            # Earnings and payments are piecewise linear, so the best start is at a corner.
            for start_s in (low_s, edge_s + begins_s, edge_s + ends_s, end_s):
                if low_s <= start_s <= high_s and start_s != last_s:
                    gain, last_s = earned(model, way, night, start_s), start_s
                    gain = max(gain - charge, gain * model.beyond)
                    gain -= along(paid, start_s + after_s) - along(paid, start_s - before_s)
                    if gain > dual.gains[step]:
                        dual.gains[step] = gain
                        dual.offers[step].way, dual.offers[step].start_s = way, start_s
    return stop > first


@kernel
def fill_regrets(model: Model, dual: Dual, night: int, regret: Floats) -> None:
    """By step and way: what a visit that starts there would lose, a second, against its best."""
    for way, own in enumerate(model.ways):
        for step in range(len(dual.gains)):
            dual.gains[step] = -math.inf
        appraise(model, dual, way, night)
        best = dual.threshold[own.request] / model.wants[own.request].most
        for step in range(len(dual.gains)):
            regret[step, way] = (best - dual.gains[step]) / own.charged_s
