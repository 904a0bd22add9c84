"""The night's ruin and recreate, where a tile counts only whole and overlaps count once.

`recreate` is shown only the visits that one tile, or a few broken ones, still lack.
"""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.core.randomness import below, uniform
from skysched.night.model import Model
from skysched.night.planners.search.annealing import Chain
from skysched.night.planners.search.neighbours import Neighbours
from skysched.night.planners.search.recreate import recreate
from skysched.night.planners.search.ruin import rearrange, ruin
from skysched.night.route import ABSENT, Route, closing, copy_route, remove, retime, totals
from skysched.night.timing import NEVER
from skysched.telescope.mount import depends_on_time
from skysched.tiling.cover import Holdings

_MOST_SHOWN = 64
_EXCHANGE_SHARE, _RUIN_SHARE = 0.6, 0.25  # Of the moves. The rest change only the order.
_TRIES = 2  # Tiles that may fail to fit, before a move is over.
_TILE = [("gain", "f8"), ("chosen", "?"), ("tried", "i8")]


class Tiles(NamedTuple):
    slots: Ints  # By tile: those of its visits, and then ABSENT.
    of_node: Ints
    patches: Holdings  # By tile.
    holders: Holdings  # By patch.
    probability: Floats  # By patch.
    reach_s: Floats  # By tile: its first start and its last.
    least_gain: float  # A tile that adds less is not worth the telescope's time.


class Covering(NamedTuple):
    """One chain's account of the tiles in the route that was last settled."""

    tiles: Records  # `gain` is the probability in it that no chosen tile holds.
    holding: Ints  # By patch: the chosen tiles that hold it.
    total: Floats  # The probability covered, less `least_gain` a tile; and a count of moves.
    shown: Records  # What `recreate` may insert; it is every row of `focus.successors`.
    focus: Neighbours


def new_covering(tiles: Tiles, neighbours: Neighbours) -> Covering:
    shown = np.zeros(_MOST_SHOWN + 1, neighbours.successors.dtype)
    shown["leave_by_s"] = NEVER
    everywhere = np.lib.stride_tricks.as_strided(
        shown, (len(neighbours.successors), len(shown)), (0, shown.itemsize)
    )
    own = records(len(tiles.slots), _TILE, gain=tiles.patches.totals(tiles.probability))
    return Covering(
        own,
        np.zeros(len(tiles.probability), int),
        np.zeros(2),
        shown,
        neighbours._replace(successors=everywhere),
    )


@kernel
def fill(
    model: Model, tiles: Tiles, covering: Covering, chain: Chain, order: Ints, least: float
) -> None:
    """Add each tile in turn that fits, and adds at least that share of its own probability."""
    settle(model, tiles, covering, chain.current)
    for tile in order:
        whole = 0.0
        for patch in tiles.patches.members[tiles.patches.ends[tile] : tiles.patches.ends[tile + 1]]:
            whole += tiles.probability[patch]
        if covering.tiles[tile].gain > max(least * whole, tiles.least_gain):
            _complete(
                model,
                tiles,
                covering,
                chain,
                chain.current,
                _show(model, tiles, covering, chain.current, tile, 0),
            )
    retime(model, chain.current, 1, True)
    settle(model, tiles, covering, chain.current)
    copy_route(chain.current, chain.best)


@kernel
def anneal_cover(
    model: Model,
    neighbours: Neighbours,
    tiles: Tiles,
    covering: Covering,
    chain: Chain,
    donor: Route,
    iterations: int,
    temperature: float,
    time_price: float,
) -> None:
    current, trial, best, _, _, stream = chain
    best_value = settle(model, tiles, covering, best) - 1e-3 * time_price * totals(model, best)[1]
    value = settle(model, tiles, covering, current) - time_price * totals(model, current)[1]
    for _ in range(iterations):
        copy_route(current, trial)
        settle(model, tiles, covering, trial)
        covering.total[1] += 1
        move, freed_s = uniform(stream), math.nan
        if move < _EXCHANGE_SHARE or closing(trial) < 3:
            freed_s = _give_up(model, tiles, covering, trial, stream)
        else:
            if move < _EXCHANGE_SHARE + _RUIN_SHARE:
                ruin(model, neighbours, trial, donor, stream)
            else:
                rearrange(model, trial, stream)
            count = 0
            for tile in range(len(covering.tiles)):
                if covering.tiles[tile].chosen or _visits_to(tiles, trial, tile):
                    count = _show(model, tiles, covering, trial, tile, count)
            _complete(model, tiles, covering, chain, trial, count)
        _refill(model, tiles, covering, chain, freed_s)
        least_value = value + temperature * math.log(1 - uniform(stream))
        if covering.total[0] - time_price * totals(model, trial)[1] < least_value:
            continue
        if depends_on_time(model.mount):
            retime(model, trial, 1, True)
        covered, busy_s = settle(model, tiles, covering, trial), totals(model, trial)[1]
        if covered - 1e-3 * time_price * busy_s > best_value:
            best_value = covered - 1e-3 * time_price * busy_s
            copy_route(trial, best)
        if covered - time_price * busy_s >= least_value:
            value = covered - time_price * busy_s
            copy_route(trial, current)


@kernel
def settle(model: Model, tiles: Tiles, covering: Covering, route: Route) -> float:
    """Take out the tiles that are not whole, bring the account up to date, and return the score."""
    broken = True
    while broken:
        broken = False
        for tile, own in enumerate(covering.tiles):
            made = _visits_to(tiles, route, tile)
            whole = made == tiles.slots.shape[1] or (made > 0 and tiles.slots[tile, made] == ABSENT)
            if made and not whole:
                _take_out(tiles, route, tile)
                broken = True
            if whole != own.chosen:
                _count(tiles, covering, tile, whole)
        if broken:
            retime(model, route, 1, depends_on_time(model.mount))
    return float(covering.total[0])


@inlined
def _visits_to(tiles: Tiles, route: Route, tile: int) -> int:
    made = 0
    for visit in range(tiles.slots.shape[1]):
        made += (
            tiles.slots[tile, visit] != ABSENT and route.place[tiles.slots[tile, visit]] != ABSENT
        )
    return made


@inlined
def _take_out(tiles: Tiles, route: Route, tile: int) -> None:
    for slot in tiles.slots[tile]:
        if slot != ABSENT and route.place[slot] != ABSENT:
            remove(route, route.place[slot])


@subroutine
def _count(tiles: Tiles, covering: Covering, tile: int, chosen: bool) -> None:
    covering.tiles[tile].chosen, sign, holders = chosen, 2 * chosen - 1, tiles.holders
    covering.total[0] -= sign * tiles.least_gain
    for patch in tiles.patches.members[tiles.patches.ends[tile] : tiles.patches.ends[tile + 1]]:
        covering.holding[patch] += sign
        if covering.holding[patch] == chosen:  # Its first tile, or its last.
            covering.total[0] += sign * tiles.probability[patch]
            for other in holders.members[holders.ends[patch] : holders.ends[patch + 1]]:
                covering.tiles[other].gain -= sign * tiles.probability[patch]


@inlined
def _show(
    model: Model, tiles: Tiles, covering: Covering, route: Route, tile: int, count: int
) -> int:
    """Add the nodes of the visits that a tile lacks to the `count` that are shown."""
    for slot in tiles.slots[tile]:
        node = slot
        while slot != ABSENT and route.place[slot] == ABSENT and count < _MOST_SHOWN:
            covering.shown[count].node, covering.shown[count].least_s = node, 0.0
            count, node = count + 1, model.nodes[node].variant
            if node == slot:
                break
    return count


@subroutine
def _complete(
    model: Model, tiles: Tiles, covering: Covering, chain: Chain, route: Route, count: int
) -> None:
    covering.shown[count].least_s = NEVER
    recreate(model, covering.focus, route, chain.offers, chain.stream, (1, closing(route)))
    settle(model, tiles, covering, route)


@subroutine
def _give_up(model: Model, tiles: Tiles, covering: Covering, route: Route, stream: Ints) -> float:
    """A few tiles that are near in time, or the poorer of two. Returns when time came free."""
    freed_s, index = math.nan, 1 + below(stream, closing(route) - 1)
    for _ in range((1 + int(3 * uniform(stream) ** 2)) * (closing(route) > 1)):
        stop = route.stops[index]
        if stop.node != ABSENT:
            tile, freed_s = tiles.of_node[stop.node], stop.start_s
            _take_out(tiles, route, tile)
            covering.tiles[tile].tried = covering.total[1] * (uniform(stream) < 0.7)
        index = 1 + (index + below(stream, 4 if uniform(stream) < 0.6 else closing(route))) % (
            closing(route) - 1
        )
    retime(model, route, 1, False)
    settle(model, tiles, covering, route)
    return freed_s


@subroutine
def _refill(model: Model, tiles: Tiles, covering: Covering, chain: Chain, freed_s: float) -> None:
    """Try the tiles that would add most, among those that are up when time came free."""
    stream, failures, noise = chain.stream, 0, uniform(chain.stream) ** 2
    while failures < _TRIES:
        best, most = ABSENT, tiles.least_gain
        at_s = (
            freed_s
            if freed_s >= 0 and uniform(stream) < 0.7
            else chain.trial.stops[below(stream, closing(chain.trial))].end_s
        )
        anywhere = uniform(stream) < 0.3
        for tile, own in enumerate(covering.tiles):
            up = anywhere or tiles.reach_s[tile, 0] <= at_s <= tiles.reach_s[tile, 1]
            if own.gain > most and up and own.tried != covering.total[1]:
                merit = max(own.gain * (1 - noise * uniform(stream)), 1.001 * tiles.least_gain)
                best, most = (tile, merit) if merit > most else (best, most)
        if best != ABSENT:
            covering.tiles[best].tried = covering.total[1]
            _complete(
                model,
                tiles,
                covering,
                chain,
                chain.trial,
                _show(model, tiles, covering, chain.trial, best, 0),
            )
        failures += best == ABSENT or not covering.tiles[best].chosen
