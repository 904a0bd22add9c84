"""A score that no plan for the night exceeds, by Lagrangian relaxation (Fisher 1981).

Two sets of constraints move into the objective. Slot t of the night holds at most its length
L_t, at a price λ_t ≥ 0 a second. Node i has at most two neighbours if it is visited and none
otherwise, with a degree multiplier μ_i ≥ 0, as in Held & Karp (1970). What remains is a
subproblem for each node:

    g(λ, μ) = Σ_t λ_t L_t + 2 μ_park + Σ_i max(0, profit_i)
    profit_i = p_i + 2 μ_i − min_t λ_t d_it − min_{j≠k} Σ_{n ∈ {j,k}} (λ_i* s_in / 2 + μ_n)

Here p is priority, d_it the shortest visit that touches slot t, s the least transition, and λ_i*
the lowest price at which i is up. A required node takes its profit even if that is negative.
Every g is a bound, so a poor descent can only loosen it. The descent follows the subgradient of a
smoothed g, whose smoothing shrinks.
"""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records, smallest
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.night.building import least_transitions_s
from skysched.night.exact import MAX_EXACT_NODES, best_order
from skysched.night.model import Model, observable, reach_s
from skysched.night.timing import duration_s

_SLOTS = 64
_STEPS = 600
_FIRST_SMOOTHING, _LAST_SMOOTHING = 0.2, 0.002

_SLOT = [("length_s", "f8"), ("price", "f8"), ("demand_s", "f8")]
_NODE = [
    ("priority", "f8"),
    ("required", "?"),
    ("first_slot", "i8"),
    ("stop_slot", "i8"),
    ("far_s", "f8"),  # No neighbour off the list is nearer, and no transition is charged more.
    ("park_s", "f8"),
    ("multiplier", "f8"),
    ("degree", "f8"),
    ("joins", "f8"),
    ("profit", "f8"),
]


class Relaxation(NamedTuple):
    bound: float
    promise: Floats  # By node: its worth over the price of the time that it needs.
    edges_s: Floats
    paid: Floats  # The price of the night up to each edge.
    order: Ints | None = None  # For a handful of nodes, the order that gives the bound.


class _Dual(NamedTuple):
    slots: Records
    nodes: Records  # The observable nodes, and then the park.
    duration_s: Floats  # The shortest visit by each node that touches each slot.
    neighbours: Ints  # Nearest first.
    half_gap_s: Floats


def relax(model: Model) -> Relaxation:
    nodes = observable(model)
    priority, worth = model.nodes.priority[nodes], model.nodes.worth[nodes]
    promise = np.zeros(model.park)
    if not len(nodes):
        return Relaxation(0.0, promise, np.zeros(1), np.zeros(1))
    dual = _dual(model, nodes)
    bound = _rounded_down(np.clip(_lowest_value(dual, _STEPS), 0, priority.sum()), priority)
    order = best_order(model, nodes) if len(nodes) <= MAX_EXACT_NODES else None
    if order is not None:
        bound = model.nodes.priority[order].sum()
    slots = dual.slots
    promise[nodes] = worth / np.maximum((dual.duration_s * slots.price).min(axis=1), 1e-12)
    edges_s, paid = (
        np.append(0, np.cumsum(x)) for x in (slots.length_s, slots.length_s * slots.price)
    )
    return Relaxation(float(min(bound, priority.sum())), promise, edges_s, paid, order)


def _rounded_down(bound: float, priority: Floats) -> float:
    """A score is a whole multiple of whatever divides every priority."""
    thousandths = np.round(priority * 1000)
    if not np.allclose(thousandths, priority * 1000, rtol=1e-13, atol=0):
        return bound
    unit = int(np.gcd.reduce(thousandths.astype(np.int64)))
    return math.floor(bound * 1000 / unit * (1 + 1e-9)) * unit / 1000


def _dual(model: Model, nodes: Ints) -> _Dual:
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
    table = records(len(nodes) + 1, _NODE)
    table.priority[:-1], table.far_s[:-1], table.park_s[:-1] = priority, far_s, park_s
    table.required[:-1] = model.nodes.worth[nodes] > priority
    table.first_slot[:-1] = touched.argmax(axis=1)
    table.stop_slot[:-1] = touched.shape[1] - touched[:, ::-1].argmax(axis=1)
    table.priority[-1] = priority.mean()
    price = np.median(priority / (shortest_s + far_s + 1e-6))
    slots = records(len(edges_s) - 1, _SLOT, length_s=np.diff(edges_s), price=price)
    return _Dual(slots, table, durations_s, neighbours, half_gap_s)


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
    for place in range(len(nodes)):
        first_slot = 0
        for index in range(
            model.nodes[nodes[place]].first_piece, model.nodes[nodes[place]].stop_piece
        ):
            piece = model.pieces[index]
            last_s = duration_s(piece, piece.last_start_s)
            last_slot = len(edges_s) - 2
            while first_slot < last_slot and (
                edges_s[first_slot + 1] <= piece.first_start_s - far_s[place] + 1e-5
            ):
                first_slot += 1
            for slot in range(first_slot, last_slot + 1):
                out_s[place, slot] = min(out_s[place, slot], piece.duration_s, last_s)
                if edges_s[slot + 1] >= piece.last_start_s + last_s + far_s[place] - 1e-5:
                    break


@kernel
def _lowest_value(dual: _Dual, steps: int) -> float:
    """Move prices and multipliers along the subgradient, as the smoothing shrinks."""
    lowest = math.inf
    for step in range(steps):
        smoothing = _FIRST_SMOOTHING * (_LAST_SMOOTHING / _FIRST_SMOOTHING) ** (step / steps)
        park = dual.nodes[len(dual.nodes) - 1]
        value, park.joins = 2 * park.multiplier, 1.0
        for place in range(len(dual.nodes) - 1):
            value += _subproblem(dual, place, smoothing)
        for slot in dual.slots:
            value += slot.price * slot.length_s
            slot.price *= math.exp(smoothing * 0.5 * min(slot.demand_s / slot.length_s - 1, 3.0))
            slot.demand_s = 0.0
        for node in dual.nodes:
            # A node that would not join can raise its multiplier for nothing.
            free_rise = max(-node.profit, 0.0) * 0.1 * (not node.required)
            excess = min(node.degree - 2 * node.joins, 4.0)
            node.multiplier = max(
                node.multiplier + free_rise + smoothing * 0.1 * node.priority * excess, 0.0
            )
            node.degree = 0.0
        lowest = min(lowest, value)
    return lowest


@subroutine
def _subproblem(dual: _Dual, place: int, smoothing: float) -> float:
    """Return a node's profit, and add its smoothed demand for time and neighbours."""
    node, slots, durations_s = dual.nodes[place], dual.slots, dual.duration_s
    price = math.inf
    for slot in range(node.first_slot, node.stop_slot):
        if durations_s[place, slot] < math.inf:
            price = min(price, slots[slot].price)
    first, second, gaps_s, multipliers = _cheapest_pair(dual, place, price)
    cost = math.inf
    for slot in range(node.first_slot, node.stop_slot):
        cost = min(cost, slots[slot].price * durations_s[place, slot])

    node.profit = node.priority + 2 * node.multiplier - cost - price * gaps_s - multipliers
    node.joins = min(max(0.5 + node.profit / (smoothing * node.priority), 0.0), 1.0)
    if node.required:
        node.joins = 1.0
    if node.joins > 0:
        for neighbour in (first, second):
            if neighbour >= 0:
                dual.nodes[neighbour].degree += node.joins
        _spread(dual, place, cost * (1 + smoothing) + 1e-300, 0.0)
        _spread(dual, place, price * gaps_s * (1 + smoothing) + 1e-300, gaps_s + 1e-300)
    return float(node.profit if node.required else max(node.profit, 0.0))


@inlined
def _spread(dual: _Dual, place: int, most_cost: float, gaps_s: float) -> None:
    """Share a visit, or its transitions, among the slots in which it costs less than the most."""
    node, total = dual.nodes[place], 0.0
    for sharing in (False, True):
        for index in range(node.first_slot, node.stop_slot):
            slot, time_s = dual.slots[index], dual.duration_s[place, index]
            if gaps_s and time_s < math.inf:
                time_s = gaps_s
            weight = (most_cost - slot.price * time_s) * slot.length_s
            if weight > 0 and sharing:
                slot.demand_s += node.joins * time_s * weight / total
            elif weight > 0:
                total += weight


@inlined
def _cheapest_pair(dual: _Dual, place: int, price: float) -> tuple[int, int, float, float]:
    """Two neighbours (−1 for one off the list), their half transitions and their multipliers."""
    node, park = dual.nodes[place], len(dual.nodes) - 1
    best = (price * node.park_s + dual.nodes[park].multiplier, park, node.park_s)
    if price * node.far_s < best[0]:
        best = (price * node.far_s, -1, node.far_s)
    second = best
    for rank in range(dual.neighbours.shape[1]):
        other, half_s = dual.neighbours[place, rank], dual.half_gap_s[place, rank]
        if not price * half_s < second[0]:
            break
        offer = (price * half_s + dual.nodes[other].multiplier, other, half_s)
        if offer[0] < best[0]:
            best, second = offer, best
        elif offer[0] < second[0]:
            second = offer
    gaps_s = best[2] + second[2]
    return best[1], second[1], gaps_s, best[0] + second[0] - price * gaps_s
