"""The bound where what a visit earns depends on when it starts, or where rows are tied.

As in `bound`, each step of the night has a price and each row a multiplier on its neighbours.
Here a row chooses its start too, and pays for the very seconds that it then takes. Earnings and
payments are both piecewise linear in the start, so the best is among a finite list of options.
A request takes the best of its ways, and the rows of a way choose their starts apart.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Record, Records, ranges, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.model.ties import Request
from skysched.night.bound import Relaxation, rounded_down
from skysched.night.degrees import Degrees, degrees_of, move_multipliers
from skysched.night.durations import corners, crossings
from skysched.night.exact import MAX_EXACT_NODES, best_order
from skysched.night.model import CURVE_STEP_S, Model, between_steps, observable
from skysched.night.nearby import PERIOD_S, PERIOD_STEPS, Nearby, nearby_of

_STEPS = 160
_FIRST_SMOOTHING, _LAST_SMOOTHING = 0.15, 0.002
_NEIGHBOURS = 128
_ALL_EVERY = 8  # In between, the requests that are far from joining are skipped.

_OPTION = [("begin", "f8"), ("end", "f8"), ("earned", "f8")]  # Times are in steps.
_STEP = [(name, "f8") for name in ("length", "price", "paid", "demand", "onset")]
_ROW = [("first", "i8"), ("stop", "i8"), ("profit", "f8"), ("net", "f8")]
_NEIGHBOUR_COST = [("cost", "f8"), ("neighbour", "i8"), ("half", "f8")]


class _Dual(NamedTuple):
    steps: Records
    cheapest: Ints  # By period, the step in or beside it at whose price transitions are charged.
    degrees: Degrees
    nearby: Nearby
    neighbour_costs: Records  # For one row, its two cheapest neighbours in each period.
    rows: Records
    options: Records
    profits: Floats  # For one row, of each option.
    legs: Ints  # The rows of each way, one way after another.
    way_ends: Ints
    visit_ends: Ints  # The ways of each wanted visit, likewise.
    required: Mask


def relax_in_time(model: Model, wanted: Sequence[Request]) -> Relaxation:
    """`model` has a node for each visit to each row."""
    promise, copies = np.zeros(model.park), defaultdict[int, list[int]](list)
    for place, row in enumerate(model.nodes.target[nodes := observable(model)].tolist()):
        copies[row].append(place)
    visits = [
        (ways, copy < request.fewest)
        for request in wanted
        for copy in range(request.most)
        if (
            ways := [
                [copies[row][copy] for row in way]
                for way in request.ways
                if all(len(copies[row]) > copy for row in way)
            ]
        )
    ]
    if not visits:
        return Relaxation(0.0, promise, np.zeros(1), np.zeros(1))
    dual, priority = _dual(model, nodes, visits), model.nodes.priority[nodes]
    every = np.maximum.reduceat(
        np.add.reduceat(priority[dual.legs], dual.way_ends[:-1]), dual.visit_ends[:-1]
    ).sum()
    bound = float(np.clip(_lowest_value(dual, _STEPS) * (1 + 1e-12), 0, every))
    if len(nodes) <= MAX_EXACT_NODES:
        bound = min(bound, model.nodes.priority[best_order(model, nodes)].sum())
    promise[nodes] = model.nodes.worth[nodes] / np.maximum(
        priority - dual.rows.net, 1e-12 * priority.max()
    )
    edges_s = CURVE_STEP_S * np.append(0, np.cumsum(dual.steps.length))
    paid = np.append(0, np.cumsum(dual.steps.length * dual.steps.price))
    return Relaxation(
        bound if model.timed else rounded_down(bound, priority[priority > 1e-200]),
        promise,
        edges_s,
        paid,
    )


def _dual(model: Model, nodes: Ints, visits: list[tuple[list[list[int]], bool]]) -> _Dual:
    bare = model.nodes.copy()
    bare.acquisition_s = 0
    degrees = degrees_of(
        model._replace(nodes=bare, least_transition_s=np.empty((0, 0))), nodes, _NEIGHBOURS
    )
    nearby = nearby_of(model, nodes, degrees)
    degrees.nodes.far_s[-1] = np.median(
        nearby.half_gap_s[..., -1][:, len(nearby.half_gap_s[0]) // 2]
    )
    degrees.nodes.scale = np.maximum(degrees.nodes.scale, 0.05 * degrees.nodes.scale[-1])
    degrees.nodes.required = False
    _, first, kind = np.unique(
        model.nodes.first_piece[nodes], return_index=True, return_inverse=True
    )
    parts = [_options(model, some) for some in np.array_split(nodes[first], len(first) // 512 + 1)]
    ends = np.append(0, np.cumsum(np.concatenate([counts for counts, _ in parts])))
    options = np.concatenate([own for _, own in parts]).view(np.recarray)
    rows = records(len(nodes), _ROW, first=ends[kind], stop=ends[kind + 1])
    own = model.nodes[nodes]
    length = own.shortest_s + own.acquisition_s + 2 * nearby.half_gap_s[:, :, 0].min(axis=1) + 1e-6
    order = np.argsort(-own.priority / length)
    last_in = order[
        min(int(np.searchsorted(np.cumsum(length[order]), model.length_s)), len(order) - 1)
    ]
    price = (
        0.9
        * max(own.priority[last_in] / length[last_in], 0.1 * own.priority.sum() / length.sum())
        * CURVE_STEP_S
    )
    count = np.arange((model.length_s + 1e-3) // CURVE_STEP_S + 1)
    steps = records(
        len(count),
        _STEP,
        length=np.clip(model.length_s / CURVE_STEP_S - count + 1e-6, 1e-6, 1),
        price=price,
    )
    ways = [way for own_ways, _ in visits for way in own_ways]
    way_ends, visit_ends = (
        np.cumsum([0, *map(len, part)]) for part in (ways, (own_ways for own_ways, _ in visits))
    )
    return _Dual(
        steps,
        np.zeros(periods := nearby.neighbours.shape[1], int),
        degrees,
        nearby,
        records((periods, 2), _NEIGHBOUR_COST),
        rows,
        options,
        np.empty(np.diff(ends).max()),
        np.array([place for way in ways for place in way]),
        way_ends,
        visit_ends,
        np.array([required for _, required in visits]),
    )


def _options(model: Model, nodes: Ints) -> tuple[Ints, Records]:
    """How many each node has, and the options."""
    own = model.nodes[nodes]
    counts = own.stop_piece - own.first_piece
    pieces, node = (
        model.pieces[ranges(own.first_piece, counts)],
        np.repeat(np.arange(len(own)), counts),
    )
    begins = pieces.first_start_s - own.acquisition_s[node], 1.0
    ends = pieces.first_start_s + pieces.duration_s, np.maximum(1 + pieces.slope, 1e-9)
    found = [corners(pieces, CURVE_STEP_S), crossings(pieces, *ends, CURVE_STEP_S)]
    found += [crossings(pieces, *begins, CURVE_STEP_S)] if own.acquisition_s.any() else []
    # Neighbours' costs jump from one period to the next, so both sides count.
    for piece, start_s in (
        crossings(pieces, *begins, PERIOD_S),
        crossings(pieces, *ends, PERIOD_S),
    ):
        found += [(piece, start_s - 1e-7), (piece, start_s + 1e-7)]
    piece, start_s = (np.concatenate(part) for part in zip(*found, strict=True))
    start_s = np.clip(start_s, pieces.first_start_s[piece], pieces.last_start_s[piece])
    order = np.lexsort((start_s, piece))
    piece, start_s, node = piece[order], start_s[order], node[piece[order]]
    end_s = (
        start_s
        + pieces.duration_s[piece]
        + pieces.slope[piece] * (start_s - pieces.first_start_s[piece])
    )
    gain = (
        between_steps(model.curves, own.curve[node], start_s / CURVE_STEP_S)
        if model.timed
        else own.priority[node]
    )
    begin = np.maximum(start_s - own.acquisition_s[node], 0) / CURVE_STEP_S
    return np.bincount(node, minlength=len(own)), records(
        len(node), _OPTION, begin=begin, end=end_s / CURVE_STEP_S, earned=gain
    )


@kernel
def _lowest_value(dual: _Dual, steps: int) -> float:
    lowest, nodes = math.inf, dual.degrees.nodes
    for step in range(steps + 1):
        smoothing = _FIRST_SMOOTHING * (_LAST_SMOOTHING / _FIRST_SMOOTHING) ** (step / steps)
        value, whole = _total_price(dual) + 2 * nodes[len(nodes) - 1].multiplier, True
        for visit in range(len(dual.required)):
            lead = nodes[dual.legs[dual.way_ends[dual.visit_ends[visit]]]]
            if (
                (steps - step) % _ALL_EVERY
                and lead.profit < -smoothing * lead.scale
                and not lead.required
            ):
                whole = False
            else:
                value += _subproblem(dual, visit, smoothing)
        lowest, dearest = min(lowest, value) if whole else lowest, _move_prices(dual, smoothing)
        move_multipliers(
            dual.degrees,
            smoothing,
            dearest * nodes[len(nodes) - 1].far_s / CURVE_STEP_S,
        )
    return lowest


@inlined
def _move_prices(dual: _Dual, smoothing: float) -> float:
    """Each follows its step's excess demand. Returns the highest."""
    occupied = spilt = dearest = 0.0
    for own in dual.steps:
        excess = occupied + own.demand / own.length - 1
        own.price *= math.exp(smoothing * 0.5 * min(excess, 1.0))
        occupied, spilt = occupied + own.onset, spilt + max(excess - 1, 0.0) * own.length
        own.demand = own.onset = 0.0
    # Rows that tie all crowd into the cheapest steps, and their demand is for the whole night.
    for own in dual.steps:
        own.price *= math.exp(smoothing * 0.5 * min(spilt / len(dual.steps), 1.0))
        dearest = max(dearest, own.price)
    return dearest


@inlined
def _total_price(dual: _Dual) -> float:
    paid, steps = 0.0, dual.steps
    for own in steps:
        own.paid = paid
        paid += own.price * own.length
    for period in range(len(dual.cheapest)):
        dual.cheapest[period] = lowest = min(period * PERIOD_STEPS, len(steps) - 1)
        for step in range(
            max(period * PERIOD_STEPS - 1, 0), min((period + 1) * PERIOD_STEPS + 1, len(steps))
        ):
            if steps[step].price < steps[lowest].price:
                dual.cheapest[period] = lowest = step
    return paid


@subroutine
def _subproblem(dual: _Dual, visit: int, smoothing: float) -> float:
    """Return a wanted visit's profit, and add its smoothed demand for time and neighbours."""
    best, profit, scale, nodes = 0, -math.inf, 0.0, dual.degrees.nodes
    first, stop = dual.way_ends[dual.visit_ends[visit]], dual.way_ends[dual.visit_ends[visit + 1]]
    for way in range(dual.visit_ends[visit], dual.visit_ends[visit + 1]):
        total, size = 0.0, 0.0
        for leg in range(dual.way_ends[way], dual.way_ends[way + 1]):
            total += _appraise(dual, dual.legs[leg]) + 2 * nodes[dual.legs[leg]].multiplier
            size += nodes[dual.legs[leg]].scale
        if total > profit:
            best, profit, scale = way, total, size
    for leg in range(first, stop):
        node = nodes[dual.legs[leg]]
        node.profit, node.required = (
            profit * node.scale / max(scale, node.scale),
            dual.required[visit],
        )
    share = 1.0 if dual.required[visit] else min(0.5 + profit / (smoothing * scale), 1.0)
    for leg in range(dual.way_ends[best], dual.way_ends[best + 1] * (share > 0)):
        if stop - first > 1:
            _appraise(dual, dual.legs[leg])
        _spread(dual, dual.legs[leg], share, smoothing)
    return profit if dual.required[visit] else max(profit, 0.0)


@subroutine
def _appraise(dual: _Dual, place: int) -> float:
    """Fill in a row's costs and the profits of its options, and return the best."""
    row, steps, known = dual.rows[place], dual.steps, -1
    row.profit = -math.inf
    for index in range(row.first, row.stop):
        option = dual.options[index]
        begin, end = int(option.begin), int(option.end)
        while known < end // PERIOD_STEPS:
            known = max(known + 1, begin // PERIOD_STEPS)
            _fill_neighbour_costs(dual, place, known)
        paid = (
            steps[end].paid
            + steps[end].price * (option.end - end)
            - steps[begin].paid
            - steps[begin].price * (option.begin - begin)
        )
        before, after = _pair(dual, option)
        profit = dual.profits[index - row.first] = option.earned - paid - before.cost - after.cost
        if profit > row.profit:
            row.profit, row.net = (
                profit,
                option.earned - paid - (before.half + after.half) * steps[begin].price,
            )
    return float(row.profit)


@inlined
def _fill_neighbour_costs(dual: _Dual, place: int, period: int) -> None:
    nodes, (neighbours, half_s) = dual.degrees.nodes, dual.nearby
    best, second, park = (
        dual.neighbour_costs[period, 0],
        dual.neighbour_costs[period, 1],
        len(nodes) - 1,
    )
    price, far_s = (
        dual.steps[dual.cheapest[period]].price / CURVE_STEP_S,
        half_s[place, period, half_s.shape[2] - 1],
    )
    best.cost, best.neighbour, best.half = price * far_s, -1, far_s / CURVE_STEP_S
    # A route has two ends, and may have no other visit: the park can be both neighbours.
    if nodes[park].multiplier < best.cost:
        best.cost, best.neighbour, best.half = nodes[park].multiplier, park, 0.0
    second.cost, second.neighbour, second.half = best.cost, best.neighbour, best.half
    for rank in range(half_s.shape[2] - 1):
        other, cost = neighbours[place, period, rank], price * half_s[place, period, rank]
        if not cost < second.cost:
            break
        cost += nodes[other].multiplier
        if cost < second.cost:
            own = second
            if cost < best.cost:
                second.cost, second.neighbour, second.half, own = (
                    best.cost,
                    best.neighbour,
                    best.half,
                    best,
                )
            own.cost, own.neighbour, own.half = (
                cost,
                other,
                half_s[place, period, rank] / CURVE_STEP_S,
            )


@inlined
def _pair(dual: _Dual, option: Record) -> tuple[Record, Record]:
    """The cheapest neighbours before and after, which are not the same."""
    early, late, costs = (
        int(option.begin) // PERIOD_STEPS,
        int(option.end) // PERIOD_STEPS,
        dual.neighbour_costs,
    )
    if costs[early, 0].neighbour != costs[late, 0].neighbour:
        return costs[early, 0], costs[late, 0]
    if costs[early, 1].cost + costs[late, 0].cost < costs[early, 0].cost + costs[late, 1].cost:
        return costs[early, 1], costs[late, 0]
    return costs[early, 0], costs[late, 1]


@inlined
def _spread(dual: _Dual, place: int, share: float, smoothing: float) -> None:
    """Share a visit among the options that are nearly its best."""
    row, nodes, total = dual.rows[place], dual.degrees.nodes, 0.0
    nodes[place].joins, floor = share, row.profit - smoothing * nodes[place].scale
    for index in range(row.stop - row.first):
        total += max(dual.profits[index] - floor, 0.0)
    for index in range(row.stop - row.first):
        option, weight = (
            dual.options[row.first + index],
            share * (dual.profits[index] - floor) / total,
        )
        if weight > 0:
            before, after = _pair(dual, option)
            for time, sign, side in ((option.begin, weight, before), (option.end, -weight, after)):
                own = dual.steps[int(time)]
                own.demand += sign * (int(time) + own.length - time)
                own.onset += sign
                dual.steps[dual.cheapest[int(time) // PERIOD_STEPS]].demand += weight * side.half
                if side.neighbour >= 0:
                    nodes[side.neighbour].degree += weight
