"""A sum of priorities that no plan exceeds, by Lagrangian relaxation (Fisher 1981).

Two sets of constraints move into the objective. Slot t of the night holds at most its length
L_t, at a price λ_t ≥ 0 a second. Node i has a multiplier μ_i ≥ 0 on its neighbours (see
`degrees`). What remains is a subproblem for each node:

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

from skysched.core.arrays import Floats, Ints, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.night.degrees import Degrees, degrees_of, move_multipliers
from skysched.night.exact import MAX_EXACT_NODES, best_order
from skysched.night.model import Model, observable, reach_s
from skysched.night.timing import duration_s

_SLOTS = 64
_STEPS = 150
_FIRST_SMOOTHING, _LAST_SMOOTHING = 0.2, 0.002

_SLOT = [("length_s", "f8"), ("price", "f8"), ("demand_s", "f8")]


class Relaxation(NamedTuple):
    bound: float
    promise: Floats  # By node: its worth over the price of the time that it needs.
    edges_s: Floats
    paid: Floats  # The price of the night up to each edge.
    order: Ints | None = None  # For a handful of nodes, the order that gives the bound.


class _Dual(NamedTuple):
    slots: Records
    degrees: Degrees
    reach: Ints  # By node, its first slot and the one past its last.
    duration_s: Floats  # The shortest visit by each node that touches each slot.


def relax(model: Model) -> Relaxation:
    nodes = observable(model)
    priority, worth = model.nodes.priority[nodes], model.nodes.worth[nodes]
    promise = np.zeros(model.park)
    if not len(nodes):
        return Relaxation(0.0, promise, np.zeros(1), np.zeros(1))
    dual = _dual(model, nodes)
    bound = rounded_down(np.clip(_lowest_value(dual, _STEPS), 0, priority.sum()), priority)
    order = best_order(model, nodes) if len(nodes) <= MAX_EXACT_NODES else None
    if order is not None:
        bound = model.nodes.priority[order].sum()
    slots = dual.slots
    promise[nodes] = worth / np.maximum((dual.duration_s * slots.price).min(axis=1), 1e-12)
    edges_s, paid = (
        np.append(0, np.cumsum(x)) for x in (slots.length_s, slots.length_s * slots.price)
    )
    return Relaxation(float(min(bound, priority.sum())), promise, edges_s, paid, order)


def rounded_down(bound: float, priority: Floats) -> float:
    """A score is a whole multiple of whatever divides every priority."""
    thousandths = np.round(priority * 1000)
    if not np.allclose(thousandths, priority * 1000, rtol=1e-13, atol=0):
        return bound
    unit = int(np.gcd.reduce(thousandths.astype(np.int64)))
    return math.floor(bound * 1000 / unit * (1 + 1e-9)) * unit / 1000


def _dual(model: Model, nodes: Ints) -> _Dual:
    degrees = degrees_of(model, nodes, int(np.clip(len(nodes) // 6, 12, 96)))
    far_s = degrees.nodes.far_s[:-1].copy()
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
    reach = np.column_stack(
        [touched.argmax(axis=1), touched.shape[1] - touched[:, ::-1].argmax(axis=1)]
    )
    price = np.median(priority / (shortest_s + far_s + 1e-6))
    slots = records(len(edges_s) - 1, _SLOT, length_s=np.diff(edges_s), price=price)
    return _Dual(slots, degrees, reach, durations_s)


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
        value = 2 * dual.degrees.nodes[len(dual.reach)].multiplier
        for place in range(len(dual.reach)):
            value += _subproblem(dual, place, smoothing)
        for slot in dual.slots:
            value += slot.price * slot.length_s
            slot.price *= math.exp(smoothing * 0.5 * min(slot.demand_s / slot.length_s - 1, 3.0))
            slot.demand_s = 0.0
        move_multipliers(dual.degrees, smoothing, math.inf)
        lowest = min(lowest, value)
    return lowest


@subroutine
def _subproblem(dual: _Dual, place: int, smoothing: float) -> float:
    """Return a node's profit, and add its smoothed demand for time and neighbours."""
    node, slots, durations_s = dual.degrees.nodes[place], dual.slots, dual.duration_s
    price = math.inf
    for slot in range(dual.reach[place, 0], dual.reach[place, 1]):
        if durations_s[place, slot] < math.inf:
            price = min(price, slots[slot].price)
    first, second, gaps_s, multipliers = _cheapest_pair(dual.degrees, place, price)
    cost = math.inf
    for slot in range(dual.reach[place, 0], dual.reach[place, 1]):
        cost = min(cost, slots[slot].price * durations_s[place, slot])

    node.profit = node.scale + 2 * node.multiplier - cost - price * gaps_s - multipliers
    share = 1.0 if node.required else min(0.5 + node.profit / (smoothing * node.scale), 1.0)
    if share > 0:
        node.joins = share
        for neighbour in (first, second):
            if neighbour >= 0:
                dual.degrees.nodes[neighbour].degree += share
        _spread(dual, place, cost * (1 + smoothing) + 1e-300, 0.0)
        _spread(dual, place, price * gaps_s * (1 + smoothing) + 1e-300, gaps_s + 1e-300)
    return float(node.profit if node.required else max(node.profit, 0.0))


@inlined
def _spread(dual: _Dual, place: int, most_cost: float, gaps_s: float) -> None:
    """Share a visit, or its transitions, among the slots in which it costs less than the most."""
    node, total = dual.degrees.nodes[place], 0.0
    for sharing in (False, True):
        for index in range(dual.reach[place, 0], dual.reach[place, 1]):
            slot, time_s = dual.slots[index], dual.duration_s[place, index]
            if gaps_s and time_s < math.inf:
                time_s = gaps_s
            weight = (most_cost - slot.price * time_s) * slot.length_s
            if weight > 0 and sharing:
                slot.demand_s += node.joins * time_s * weight / total
            elif weight > 0:
                total += weight


@inlined
def _cheapest_pair(degrees: Degrees, place: int, price: float) -> tuple[int, int, float, float]:
    """Two neighbours (−1 for one off the list), their half transitions and their multipliers."""
    node, park = degrees.nodes[place], len(degrees.nodes) - 1
    best = (price * node.park_s + degrees.nodes[park].multiplier, park, node.park_s)
    if price * node.far_s < best[0]:
        best = (price * node.far_s, -1, node.far_s)
    second = best
    for rank in range(degrees.neighbours.shape[1]):
        other, half_s = degrees.neighbours[place, rank], degrees.half_gap_s[place, rank]
        if not price * half_s < second[0]:
            break
        offer = (price * half_s + degrees.nodes[other].multiplier, other, half_s)
        if offer[0] < best[0]:
            best, second = offer, best
        elif offer[0] < second[0]:
            second = offer
    gaps_s = best[2] + second[2]
    return best[1], second[1], gaps_s, best[0] + second[0] - price * gaps_s
