"""The search for priority: ruin and recreate, under simulated annealing."""

import math
from typing import NamedTuple

from skysched.core.arrays import Ints, Records, records
from skysched.core.compiled import kernel
from skysched.core.randomness import uniform
from skysched.night.model import Model
from skysched.night.planners.search.neighbours import Neighbours
from skysched.night.planners.search.recreate import OFFER, recreate
from skysched.night.planners.search.ruin import ruin
from skysched.night.route import Route, copy_route, new_route, retime, totals
from skysched.telescope.mount import ALT_AZ

_MOST_OFFERS = 8192


class Chain(NamedTuple):
    """One independent line of search."""

    current: Route
    trial: Route
    best: Route
    offers: Records
    stream: Ints


def new_chain(model: Model, order: Ints | None, stream: Ints) -> Chain:
    current, trial, best = (new_route(model, order) for _ in range(3))
    return Chain(current, trial, best, records(_MOST_OFFERS, OFFER), stream)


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
    current, trial, best, offers, stream = chain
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
        if model.mount.model == ALT_AZ:
            retime(model, trial, 1, True)
            worth, busy_s = totals(model, trial)
        if worth > best_worth or (worth == best_worth and busy_s < best_busy_s):
            best_worth, best_busy_s = worth, busy_s
            copy_route(trial, best)
        if worth - time_price * busy_s >= least_value:
            value = worth - time_price * busy_s
            copy_route(trial, current)
