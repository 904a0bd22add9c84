"""The search for quality: at the same priority, order and time the visits for the best τ."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.core.randomness import below, uniform
from skysched.night.model import Model
from skysched.night.planners.search.neighbours import Neighbours
from skysched.night.route import (
    ABSENT,
    Route,
    closing,
    copy_route,
    exchange,
    follow,
    insert,
    new_route,
    remove,
    retime,
    reverse,
    totals,
)
from skysched.night.timing import first_visit, last_start_s, tau_at
from skysched.telescope.mount import ALT_AZ

_ALT_AZ_MARGIN_S = 0.5  # Waiting changes an alt-az slew a little.
_BLOCK = [("first", "i8"), ("pull", "f8"), ("moment", "f8"), ("low_s", "f8"), ("high_s", "f8")]


class Polish(NamedTuple):
    current: Route
    trial: Route
    best: Route
    blocks: Records
    wish_s: Floats
    stream: Ints


def new_polish(model: Model, route: Route, stream: Ints) -> Polish:
    current, trial, best = (new_route(model) for _ in range(3))
    copy_route(route, current)
    copy_route(route, best)
    return Polish(
        current, trial, best, records(model.park + 2, _BLOCK), np.zeros(model.park + 2), stream
    )


@kernel
def polish(
    model: Model, neighbours: Neighbours, state: Polish, iterations: int, temperature: float
) -> None:
    current, trial, best, _, _, stream = state
    worth, quality = totals(model, current)[0], _quality(model, current)
    best_quality = _quality(model, best)
    for iteration in range(iterations):
        copy_route(current, trial)
        if iteration:
            _rearrange(model, neighbours, trial, stream)
        retime(model, trial, 1, False)
        gain = totals(model, trial)[0] / worth - 1
        if gain < -1e-14 or not _wait_for_quality(model, trial, state):
            continue
        offered = _quality(model, trial)
        if gain > 1e-14:
            worth, quality, best_quality = totals(model, trial)[0], 0.0, 0.0
        if offered >= quality + temperature * math.log(1 - uniform(stream)):
            quality = offered
            copy_route(trial, current)
        if offered > best_quality:
            best_quality = offered
            copy_route(trial, best)


@inlined
def _quality(model: Model, route: Route) -> float:
    quality = 0.0
    for index in range(1, closing(route)):
        stop = route.stops[index]
        tau = tau_at(model, stop.node, (stop.start_s + stop.end_s) / 2)
        quality += model.nodes[stop.node].priority * tau
    return quality


@inlined
def _rearrange(model: Model, neighbours: Neighbours, route: Route, stream: Ints) -> None:
    visits, move = closing(route) - 1, uniform(stream)
    first = 1 + below(stream, visits)
    if move < 0.25 and visits < len(neighbours.candidates):
        _bring_in(model, neighbours, route, first, stream)
        return
    last = min(first + int(visits ** (uniform(stream) ** 2)), visits)
    run = min(1 + int(4 * uniform(stream) ** 3), last - first)
    if move < 0.5:
        exchange(route, first, first + run, last + 1)
    elif move < 0.75:
        exchange(route, first, last + 1 - run, last + 1)
    else:
        reverse(route, first, last)
        if move < 0.88 and last - first > 2:  # Which leaves only the two ends swapped.
            reverse(route, first + 1, last - 1)


@inlined
def _bring_in(model: Model, neighbours: Neighbours, route: Route, index: int, stream: Ints) -> None:
    """Try a node that was left out, in place of a visit that is worth no more, or as well."""
    options = neighbours.successors.shape[1]
    offset = below(stream, options)
    for rank in range(options):
        node = neighbours.successors[route.stops[index - 1].node, (offset + rank) % options].node
        if route.place[node] == ABSENT and model.nodes[node].priority > 0:
            leaving = index if uniform(stream) < 0.5 else 1 + below(stream, closing(route) - 1)
            if model.nodes[route.stops[leaving].node].worth <= model.nodes[node].worth:
                remove(route, leaving)
            insert(route, index, node)
            return


@subroutine
def _wait_for_quality(model: Model, route: Route, state: Polish) -> bool:
    """Move each visit of an earliest-timed route towards its transit. False if that breaks it."""
    _pool_waits(model, route, state)
    due_s = model.length_s
    state.wish_s[closing(route)] = 0.0
    for index in range(closing(route) - 1, 0, -1):
        stop = route.stops[index]
        # Transit may fall in a hole between two windows: take the nearer side.
        wish_s = state.wish_s[index]
        later_s, end_s = first_visit(model, stop.node, wish_s)
        deadline_s = min(due_s, wish_s + end_s - later_s)
        earlier_s = last_start_s(model, stop.node, max(deadline_s, stop.end_s))
        takes_later = end_s <= due_s and later_s <= stop.latest_s
        takes_later = takes_later and later_s - wish_s <= wish_s - earlier_s
        margin_s = _ALT_AZ_MARGIN_S * (model.mount.model == ALT_AZ)
        state.wish_s[index] = (later_s if takes_later else earlier_s) - margin_s - 1e-6
        due_s = state.wish_s[index] - stop.gap_s
    return follow(model, route, 1, state.wish_s)


@inlined
def _pool_waits(model: Model, route: Route, state: Polish) -> None:
    """Isotonic regression: the total wait can only grow, so visits that disagree move as one."""
    blocks, packed_s, count, time_s = state.blocks, state.wish_s, 0, 0.0
    for index in range(1, closing(route)):
        stop, block = route.stops[index], blocks[count]
        node = model.nodes[stop.node]
        start_s, end_s = first_visit(
            model, stop.node, min(max(node.transit_s, stop.start_s), stop.latest_s)
        )
        packed_s[index] = time_s + stop.gap_s
        time_s = packed_s[index] + min(end_s - start_s, stop.end_s - stop.start_s)
        block.first, block.pull = index, node.pull
        block.moment = node.pull * (node.transit_s - (packed_s[index] + time_s) / 2)
        block.low_s, block.high_s = stop.start_s - packed_s[index], stop.latest_s - packed_s[index]
        while count and _wait_s(blocks, count - 1) > _wait_s(blocks, count):
            into, block = blocks[count - 1], blocks[count]
            into.pull += block.pull
            into.moment += block.moment
            into.low_s, into.high_s = max(into.low_s, block.low_s), min(into.high_s, block.high_s)
            count -= 1
        count += 1
    for index in range(closing(route) - 1, 0, -1):
        count -= index < blocks[count - 1].first
        stop = route.stops[index]
        wish_s = packed_s[index] + _wait_s(blocks, count - 1)
        state.wish_s[index] = min(max(wish_s, stop.start_s), stop.latest_s)


@inlined
def _wait_s(blocks: Records, index: int) -> float:
    block = blocks[index]
    return float(min(max(block.moment / block.pull, block.low_s), block.high_s))
