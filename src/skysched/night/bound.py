"""A score that no plan for the night exceeds.

The bound is a Lagrangian relaxation. Each slot of the night has a price a second, and each node
asks a toll from the two visits beside it. A node then decides alone: it joins if its priority
and two tolls pay for its own time, for half of the transitions to its two cheapest neighbours,
and for their tolls. The cost of all the night's time plus the nodes' profits is a bound at any
prices and tolls, so a poor search for them can only loosen it.
"""

import math
from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints, Records, records, smallest
from skysched.compiled import inlined, kernel, subroutine
from skysched.night.building import least_transitions_s
from skysched.night.exact import MAX_EXACT_NODES, best_worth
from skysched.night.model import Model, observable, reach_s
from skysched.night.timing import duration_s

_SLOTS = 64
_STEPS = 600
_FIRST_BLUR, _LAST_BLUR = 0.2, 0.002

_SLOT = [("length_s", "f8"), ("price", "f8"), ("demand_s", "f8")]
_BUYER = [
    ("priority", "f8"),
    ("required", "?"),
    ("first_slot", "i8"),
    ("stop_slot", "i8"),
    ("far_s", "f8"),  # No neighbour off the list is nearer, and no transition is charged more.
    ("park_s", "f8"),
    ("toll", "f8"),
    ("picks", "f8"),
    ("joins", "f8"),
    ("profit", "f8"),
]


class Relaxation(NamedTuple):
    bound: float
    promise: Floats  # By node: its worth over the price of the time that it needs.
    edges_s: Floats
    paid: Floats  # The price of the night up to each edge.


class _Market(NamedTuple):
    slots: Records
    buyers: Records  # The observable nodes, and then the park.
    duration_s: Floats  # The shortest visit by each buyer that touches each slot.
    neighbours: Ints  # Nearest first.
    half_gap_s: Floats


def relax(model: Model) -> Relaxation:
    nodes = observable(model)
    priority, worth = model.nodes.priority[nodes], model.nodes.worth[nodes]
    promise = np.zeros(model.park)
    if not len(nodes):
        return Relaxation(0.0, promise, np.zeros(1), np.zeros(1))
    market = _market(model, nodes)
    bound = _rounded_down(np.clip(_lowest_value(market, _STEPS), 0, priority.sum()), priority)
    if len(nodes) <= MAX_EXACT_NODES:
        bound = min(bound, max(best_worth(model, nodes) - (worth - priority).sum(), 0.0))
    slots = market.slots
    promise[nodes] = worth / np.maximum((market.duration_s * slots.price).min(axis=1), 1e-12)
    edges_s, paid = (
        np.append(0, np.cumsum(x)) for x in (slots.length_s, slots.length_s * slots.price)
    )
    return Relaxation(float(bound), promise, edges_s, paid)


def _rounded_down(bound: float, priority: Floats) -> float:
    """A score is a whole multiple of whatever divides every priority."""
    thousandths = np.round(priority * 1000)
    if not np.allclose(thousandths, priority * 1000, rtol=1e-13, atol=0):
        return bound
    unit = int(np.gcd.reduce(thousandths.astype(np.int64)))
    return math.floor(bound * 1000 / unit * (1 + 1e-9)) * unit / 1000


def _market(model: Model, nodes: Ints) -> _Market:
    neighbours, half_gap_s = _nearest(model, nodes, int(np.clip(len(nodes) // 6, 12, 96)))
    far_s = np.where(np.isfinite(half_gap_s), half_gap_s, 0).max(axis=1)
    park = np.array([model.park])
    park_s = np.minimum(
        least_transitions_s(model, park, nodes)[0], least_transitions_s(model, nodes, park)[:, 0]
    )
    # Slots end where windows do, as far as there are slots enough.
    earliest_end_s, latest_start_s = reach_s(model, nodes)
    shortest_s = model.nodes.shortest_s[nodes]
    opens_s, closes_s = earliest_end_s - shortest_s - far_s, latest_start_s + shortest_s + far_s
    ends_s = np.unique(np.clip([opens_s, closes_s], 0, model.length_s))
    ends_s = ends_s[np.linspace(0, len(ends_s) - 1, _SLOTS).round().astype(int)]
    edges_s = np.union1d(ends_s, np.linspace(0, max(model.length_s, 1e-6), _SLOTS // 2))

    durations_s = np.full((len(nodes), len(edges_s) - 1), np.inf)
    _fill_durations(model, nodes, far_s, edges_s, durations_s)
    touched = np.isfinite(durations_s)
    priority = model.nodes.priority[nodes]
    buyers = records(len(nodes) + 1, _BUYER)
    buyers.priority[:-1], buyers.far_s[:-1], buyers.park_s[:-1] = priority, far_s, park_s
    buyers.required[:-1] = model.nodes.worth[nodes] > priority
    buyers.first_slot[:-1] = touched.argmax(axis=1)
    buyers.stop_slot[:-1] = touched.shape[1] - touched[:, ::-1].argmax(axis=1)
    buyers.priority[-1] = priority.mean()
    price = np.median(priority / (shortest_s + far_s + 1e-6))
    slots = records(len(edges_s) - 1, _SLOT, length_s=np.diff(edges_s), price=price)
    return _Market(slots, buyers, durations_s, neighbours, half_gap_s)


def _nearest(model: Model, nodes: Ints, count: int) -> tuple[Ints, Floats]:
    """For each node, the others that can come just before or after it most cheaply."""
    earliest_end_s, latest_start_s = reach_s(model, nodes)
    count = min(count, len(nodes))
    neighbours, gap_s = np.empty((len(nodes), count), np.int64), np.empty((len(nodes), count))
    for rows in np.array_split(np.arange(len(nodes)), len(nodes) // 128 + 1):
        onward_s = least_transitions_s(model, nodes[rows], nodes)
        symmetric = not len(model.least_transition_s)
        back_s = onward_s if symmetric else least_transitions_s(model, nodes, nodes[rows]).T
        either_s = np.minimum(
            np.where(earliest_end_s[rows, None] + onward_s <= latest_start_s, onward_s, np.inf),
            np.where(earliest_end_s + back_s <= latest_start_s[rows, None], back_s, np.inf),
        )
        either_s[np.arange(len(rows)), rows] = np.inf
        neighbours[rows], gap_s[rows] = smallest(either_s, count)
    return neighbours, gap_s / 2


@kernel
def _fill_durations(
    model: Model, nodes: Ints, far_s: Floats, edges_s: Floats, out_s: Floats
) -> None:
    for buyer in range(len(nodes)):
        first_slot = 0
        for index in range(
            model.nodes[nodes[buyer]].first_piece, model.nodes[nodes[buyer]].stop_piece
        ):
            piece = model.pieces[index]
            last_s = duration_s(piece, piece.last_start_s)
            last_slot = len(edges_s) - 2
            while first_slot < last_slot and (
                edges_s[first_slot + 1] <= piece.first_start_s - far_s[buyer] + 1e-5
            ):
                first_slot += 1
            for slot in range(first_slot, last_slot + 1):
                out_s[buyer, slot] = min(out_s[buyer, slot], piece.duration_s, last_s)
                if edges_s[slot + 1] >= piece.last_start_s + last_s + far_s[buyer] - 1e-5:
                    break


@kernel
def _lowest_value(market: _Market, steps: int) -> float:
    """Move prices and tolls against excess demand, while choices sharpen from blurred to exact."""
    lowest = math.inf
    for step in range(steps):
        blur = _FIRST_BLUR * (_LAST_BLUR / _FIRST_BLUR) ** (step / steps)
        park = market.buyers[len(market.buyers) - 1]
        value, park.joins = 2 * park.toll, 1.0
        for buyer in range(len(market.buyers) - 1):
            value += _shop(market, buyer, blur)
        for slot in market.slots:
            value += slot.price * slot.length_s
            slot.price *= math.exp(blur * 0.5 * min(slot.demand_s / slot.length_s - 1, 3.0))
            slot.demand_s = 0.0
        for node in market.buyers:
            # A node that would not join can raise its toll for nothing.
            free_rise = max(-node.profit, 0.0) * 0.1 * (not node.required)
            excess = min(node.picks - 2 * node.joins, 4.0)
            node.toll = max(node.toll + free_rise + blur * 0.1 * node.priority * excess, 0.0)
            node.picks = 0.0
        lowest = min(lowest, value)
    return lowest


@subroutine
def _shop(market: _Market, buyer: int, blur: float) -> float:
    """Return a node's profit, and add its blurred demand for time and neighbours."""
    node, slots, durations_s = market.buyers[buyer], market.slots, market.duration_s
    price = math.inf
    for slot in range(node.first_slot, node.stop_slot):
        if durations_s[buyer, slot] < math.inf:
            price = min(price, slots[slot].price)
    first, second, gaps_s, tolls = _cheapest_pair(market, buyer, price)
    cost = math.inf
    for slot in range(node.first_slot, node.stop_slot):
        cost = min(cost, slots[slot].price * durations_s[buyer, slot])

    node.profit = node.priority + 2 * node.toll - cost - price * gaps_s - tolls
    node.joins = min(max(0.5 + node.profit / (blur * node.priority), 0.0), 1.0)
    if node.required:
        node.joins = 1.0
    if node.joins > 0:
        for neighbour in (first, second):
            if neighbour >= 0:
                market.buyers[neighbour].picks += node.joins
        _spread(market, buyer, cost * (1 + blur) + 1e-300, 0.0)
        _spread(market, buyer, price * gaps_s * (1 + blur) + 1e-300, gaps_s + 1e-300)
    return float(node.profit if node.required else max(node.profit, 0.0))


@inlined
def _spread(market: _Market, buyer: int, most_cost: float, gaps_s: float) -> None:
    """Share a visit, or its transitions, among the slots in which it costs less than the most."""
    node, total = market.buyers[buyer], 0.0
    for sharing in (False, True):
        for index in range(node.first_slot, node.stop_slot):
            slot, time_s = market.slots[index], market.duration_s[buyer, index]
            if gaps_s and time_s < math.inf:
                time_s = gaps_s
            weight = (most_cost - slot.price * time_s) * slot.length_s
            if weight > 0 and sharing:
                slot.demand_s += node.joins * time_s * weight / total
            elif weight > 0:
                total += weight


@inlined
def _cheapest_pair(market: _Market, buyer: int, price: float) -> tuple[int, int, float, float]:
    """Two neighbours (−1 for one off the list), their half transitions and their tolls."""
    node, park = market.buyers[buyer], len(market.buyers) - 1
    best = (price * node.park_s + market.buyers[park].toll, park, node.park_s)
    if price * node.far_s < best[0]:
        best = (price * node.far_s, -1, node.far_s)
    second = best
    for rank in range(market.neighbours.shape[1]):
        other, half_s = market.neighbours[buyer, rank], market.half_gap_s[buyer, rank]
        if not price * half_s < second[0]:
            break
        offer = (price * half_s + market.buyers[other].toll, other, half_s)
        if offer[0] < best[0]:
            best, second = offer, best
        elif offer[0] < second[0]:
            second = offer
    gaps_s = best[2] + second[2]
    return best[1], second[1], gaps_s, best[0] + second[0] - price * gaps_s
