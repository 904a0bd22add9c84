"""A tiling's schedulers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from skysched.core.arrays import running_totals
from skysched.core.budget import Budget
from skysched.core.randomness import new_stream
from skysched.model.problem import Decisions
from skysched.night.model import Model, observable, reach_s
from skysched.night.planners import search as night_search
from skysched.night.planners.search.annealing import Chain, new_chain
from skysched.night.planners.search.neighbours import Neighbours, neighbours_of
from skysched.night.route import ABSENT, Route, copy_route, new_route, totals
from skysched.tiling.choosing import Covering, Tiles, anneal_cover, fill, new_covering, settle
from skysched.tiling.night import TileNight
from skysched.tiling.offer import Offer
from skysched.tiling.problem import TilingProblem
from skysched.tiling.span import Deadlines, Sitting, sittings

_TEMPERATURES = 0.15, 0.005  # In what a poor chosen tile adds.
_TIME_PRICE = 0.35  # Likewise, for the time that a tile takes.
_CHOOSING_SHARE = 0.75  # Of the budget. The rest puts the likeliest sky first.
_ITERATIONS_A_TILE = 1500  # More gain nothing.
_LEEWAY = 1.5  # On the time that the likelier tiles take.
_NEGLIGIBLE = 0.001  # Of the best tile's probability.


def search(tiling: TilingProblem, budget: Budget, seed: int) -> Decisions:
    """Start from the greedy choice, anneal, and then bring the likeliest sky forward."""
    budget.default_to(time_limit_s=0.5 + len(tiling.offer.fields) / 2000)
    return _planned(tiling, budget, seed, True)


def greedy(tiling: TilingProblem, budget: Budget, seed: int) -> Decisions:
    """The tiles in order of their probability, each where it fits best."""
    return _planned(tiling, budget, seed, False)


def _planned(tiling: TilingProblem, budget: Budget, seed: int, searching: bool) -> Decisions:
    """Night by night: the source fades, so its colour needs both bands in one."""
    offer = tiling.offer
    if not len(offer.rows):
        return Decisions.without_waiting(offer.rows)
    bands, spans, found = len(tiling.bands), tiling.calendar.spans, []
    tile_s = (bands - 1) * tiling.min_gap_s + bands * float(np.median(tiling.length_s))
    for sitting in sittings(tiling.calendar, tile_s):
        left = spans.clipped(sitting[0], np.nan)
        share = left.clipped(np.nan, sitting[1]).lengths.sum() / left.lengths.sum()
        own = Budget(
            budget.time_limit_s and max(share * budget.remaining_s, 0.05),
            budget.iterations,
            budget.workers,
        )
        found.append(
            _in_one(tiling, offer, _deadlines(tiling, offer, sitting, tile_s), own, seed, searching)
        )
        offer = offer.without(np.isin(offer.fields, tiling.field[found[-1].target]))
    return Decisions._make(map(np.concatenate, zip(*found, strict=True)))


def _deadlines(tiling: TilingProblem, offer: Offer, sitting: Sitting, tile_s: float) -> Deadlines:
    """A tile's deadline leaves time for it and every likelier tile, so the core comes first."""
    ready_s, due_s = np.fmax(offer.ready_s, sitting[0]), np.full(len(offer.fields), sitting[1])
    if tiling.telescope.limits.max_filter_changes is not None:  # They would force more changes.
        return Deadlines(ready_s, due_s)
    up, rises_s = tiling.up.clipped(*sitting), np.full(len(tiling.fields), np.inf)
    np.minimum.at(rises_s, up.row, up.opens)
    first_s = np.maximum(rises_s[offer.fields], ready_s)
    order = np.argsort(-offer.patches.totals(offer.probability), kind="stable")
    busy_s = len(tiling.bands) * tiling.busy_s[offer.fields] * (first_s < sitting[1])
    due_s[order] = first_s[order] + 1.5 * tile_s + _LEEWAY * busy_s[order].cumsum()
    return Deadlines(ready_s, np.minimum(due_s, sitting[1]))


def _in_one(
    tiling: TilingProblem,
    offer: Offer,
    within: Deadlines,
    budget: Budget,
    seed: int,
    searching: bool,
) -> Decisions:
    night = tiling.night(offer.rows, offer.visits, within)
    model, tiles = (
        night.model,
        _tiles(night, offer, _NEGLIGIBLE * tiling.probability[offer.fields].max()),
    )
    if not len(observable(model)):
        return Decisions.without_waiting(offer.rows[:0])
    own = tiles.patches.totals(tiles.probability)
    neighbours = neighbours_of(model, own[tiles.of_node[:-1]])
    chains = [
        new_chain(model, None, new_stream(seed, n))
        for n in range(2 if budget.iterations else budget.workers)
    ]
    coverings = [new_covering(tiles, neighbours) for _ in chains]
    likeliest = np.argsort(-own, kind="stable")
    for chain, covering in zip(chains, coverings, strict=True):
        for least in (0.8, 0.5, 0.0):
            fill(model, tiles, covering, chain, likeliest, least)
    route = (
        _annealed(model, neighbours, tiles, chains, coverings, budget)
        if searching
        else chains[0].best
    )
    chosen = route.decisions(model)
    chosen = chosen._replace(target=offer.rows[chosen.target])
    return (
        _likeliest_first(tiling, chosen, within, budget, seed, searching)
        if len(chosen.target)
        else chosen
    )


def _tiles(night: TileNight, offer: Offer, least_gain: float) -> Tiles:
    model, count = night.model, len(offer.fields)
    of_node = np.searchsorted(offer.fields, night.field[model.nodes.target[:-1]])
    slot = np.unique(model.nodes.slot[:-1])
    slots = np.full((count, np.bincount(of_node[slot]).max()), ABSENT)
    slots[of_node[slot], running_totals(of_node[slot], np.ones(len(slot))).astype(int) - 1] = slot
    nodes, spans_s = observable(model), np.tile([np.inf, -np.inf], (count, 1))
    earliest_end_s, latest_start_s = reach_s(model, nodes)
    np.minimum.at(spans_s[:, 0], of_node[nodes], earliest_end_s - 2 * model.nodes.shortest_s[nodes])
    np.maximum.at(spans_s[:, 1], of_node[nodes], latest_start_s + model.nodes.shortest_s[nodes])
    holders = offer.patches.inverse(len(offer.probability))
    return Tiles(
        slots,
        np.append(of_node, ABSENT),
        offer.patches,
        holders,
        offer.probability,
        spans_s,
        float(least_gain),
    )


def _annealed(
    model: Model,
    neighbours: Neighbours,
    tiles: Tiles,
    chains: list[Chain],
    coverings: list[Covering],
    budget: Budget,
) -> Route:
    """The chains run side by side, and each borrows from the best."""
    chosen = np.flatnonzero(coverings[0].tiles.chosen)
    if not len(chosen):
        return chains[0].best
    poor = 0.7 * float(np.quantile(tiles.patches.totals(tiles.probability)[chosen], 0.1))
    time_price = _TIME_PRICE * poor * len(chosen) / totals(model, chains[0].best)[1]
    # Where every tile that matters fits, time is no object.
    time_price *= 1.0 if (coverings[0].tiles.gain > tiles.least_gain).any() else 0.02
    enough, donor = _ITERATIONS_A_TILE * min(len(chosen) + 1, len(tiles.slots)), new_route(model)
    first_share, done, share = min(budget.spent(0), 0.9 * _CHOOSING_SHARE), 0, 0.0

    def run(chain: Chain, covering: Covering) -> tuple[float, float]:
        temperature = poor * _TEMPERATURES[0] ** (1 - share) * _TEMPERATURES[1] ** share
        anneal_cover(
            model, neighbours, tiles, covering, chain, donor, step, temperature, time_price
        )
        return round(settle(model, tiles, covering, chain.best), 12), -totals(model, chain.best)[1]

    step = max(min(enough, budget.iterations or 8000) // 80, 1)
    with ThreadPoolExecutor(budget.workers) as threads:
        while share < 1:
            standings = list(threads.map(run, chains, coverings))
            copy_route(chains[standings.index(max(standings))].best, donor)
            done += step * len(chains)
            share = max(
                done / enough, (budget.spent(done) - first_share) / (_CHOOSING_SHARE - first_share)
            )
    return donor


def _likeliest_first(
    tiling: TilingProblem,
    chosen: Decisions,
    within: Deadlines,
    budget: Budget,
    seed: int,
    searching: bool,
) -> Decisions:
    rows, visits = np.unique(chosen.target, return_counts=True)
    night = tiling.night(rows, visits, within)
    night.sketch = Decisions.without_waiting(np.searchsorted(rows, chosen.target))
    budgeted = night.telescope.limits.max_filter_changes is not None
    if not (searching or budgeted):
        return chosen
    left_s = budget.time_limit_s and max(budget.remaining_s, 0.1)
    rest = Budget(
        left_s, budget.iterations if left_s or budget.iterations else 20_000, budget.workers
    )
    found = night_search.schedule(night, rest, seed)
    whole = len(found.target) == len(chosen.target)
    return found._replace(target=rows[found.target]) if whole or budgeted else chosen
