"""Ruin and recreate, under simulated annealing: for priority, or for what visits earn in time."""

import math
from typing import NamedTuple

from skysched.core.arrays import Ints, Records, records
from skysched.core.compiled import kernel
from skysched.core.randomness import uniform
from skysched.night.model import Model
from skysched.night.planners.search.neighbours import Neighbours
from skysched.night.planners.search.recreate import OFFER, recreate
from skysched.night.planners.search.ruin import rearrange, ruin
from skysched.night.planners.search.waits import BLOCK, gathered, grant, wish
from skysched.night.route import Route, closing, copy_route, new_route, retime, totals
from skysched.telescope.mount import depends_on_time

_MOST_OFFERS = 8192
_REARRANGING_SHARE = 0.55


class Chain(NamedTuple):
    """One independent line of search."""

    current: Route
    trial: Route
    best: Route
    offers: Records
    blocks: Records
    stream: Ints


def new_chain(model: Model, order: Ints | None, stream: Ints) -> Chain:
    current, trial, best = (new_route(model, order) for _ in range(3))
    for route in current, best:
        route.visits.wish_s[:] = route.visits.start_s
    return Chain(
        current, trial, best, records(_MOST_OFFERS, OFFER), records(model.park + 2, BLOCK), stream
    )


@kernel
def anneal(
    model: Model,
    neighbours: Neighbours,
    chain: Chain,
    donor: Route,
    iterations: int,
    temperature: float,
    time_price: float,
) -> None:
    """Time has a price, so that of two routes of one worth the one with room to spare wins."""
    current, trial, best, offers, _, stream = chain
    best_worth, best_busy_s = totals(model, best)
    worth, busy_s = totals(model, current)
    value = worth - time_price * busy_s
    for _ in range(iterations):
        copy_route(current, trial)
        damaged = ruin(model, neighbours, trial, donor, stream)
        recreate(model, neighbours, trial, offers, stream, damaged)
        least_value = value + temperature * math.log(1 - uniform(stream))
        worth, busy_s = totals(model, trial)
        if worth - time_price * busy_s < least_value and worth <= best_worth:
            continue
        if depends_on_time(model.mount):
            retime(model, trial, 1, True)
            worth, busy_s = totals(model, trial)
        if worth > best_worth or (worth == best_worth and busy_s < best_busy_s):
            best_worth, best_busy_s = worth, busy_s
            copy_route(trial, best)
        if worth - time_price * busy_s >= least_value:
            value = worth - time_price * busy_s
            copy_route(trial, current)


@kernel
def anneal_in_time(
    model: Model,
    neighbours: Neighbours,
    chain: Chain,
    donor: Route,
    iterations: int,
    temperature: float,
    time_price: float,
) -> None:
    """With waits, for the sum of the curves. The worth that no timing changes never falls."""
    current, trial, best, offers, blocks, stream = chain
    least_sure, best_gain, _ = gathered(model, best)
    _, gain, busy_s = gathered(model, current)
    value = gain - time_price * busy_s
    for iteration in range(iterations):
        copy_route(current, trial)
        if not iteration:
            retime(model, trial, 1, False)
        elif closing(trial) > 2 and uniform(stream) < _REARRANGING_SHARE:
            rearrange(model, trial, stream)
        else:
            damaged = ruin(model, neighbours, trial, donor, stream)
            recreate(model, neighbours, trial, offers, stream, damaged)
        least_value = value + temperature * math.log(1 - uniform(stream))
        # Waits change the slews, so a timing that fails is tried again with the slews that it met.
        for _ in range(3):
            wish(model, trial, blocks)
            sure, gain, busy_s = gathered(model, trial)
            surer = sure > least_sure * (1 + 1e-13)
            if sure < least_sure * (1 - 1e-13) or not (
                surer or gain > best_gain or gain - time_price * busy_s >= least_value
            ):
                break
            if grant(model, trial):
                _, gain, busy_s = gathered(model, trial)
                if surer or gain > best_gain:
                    least_sure, best_gain = sure, gain
                    copy_route(trial, best)
                if surer or gain - time_price * busy_s >= least_value:
                    value = gain - time_price * busy_s
                    copy_route(trial, current)
                break
            retime(model, trial, 1, False)
