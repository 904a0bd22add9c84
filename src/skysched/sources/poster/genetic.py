"""A genetic algorithm over orders of all the targets. Those that fit at their turn are visited."""

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.budget import Budget
from skysched.core.compiled import inlined, kernel
from skysched.core.randomness import below, new_stream, uniform
from skysched.model.problem import Decisions
from skysched.night.model import Model, observable, reach_s
from skysched.night.orienteering import Orienteering
from skysched.night.route import ABSENT, Route, new_route, retime, set_place, totals

POPULATION, ELITE, TOURNAMENT = 200, 4, 3
CROSSOVER = 0.7


def schedule(night: Orienteering, budget: Budget, seed: int) -> Decisions:
    """An iteration is a generation."""
    model, nodes = night.model, observable(night.model)
    if not len(nodes):
        return new_route(model).decisions(model)
    budget.default_to(time_limit_s=2.0)
    random, stream, route = np.random.default_rng(seed), new_stream(seed), new_route(model)
    # The founders put each target at some time at which it could start.
    earliest_end_s, latest_start_s = reach_s(model, nodes)
    earliest_s = earliest_end_s - model.nodes.shortest_s[nodes]
    times_s = earliest_s + random.random((POPULATION, len(nodes))) * (latest_start_s - earliest_s)
    orders, fitness, generations = nodes[np.argsort(times_s)], np.empty(POPULATION), 0
    children, taken = orders.copy(), np.zeros(model.park, bool)
    while True:
        _evaluate(model, route, orders, fitness)
        orders = orders[np.argsort(-fitness, kind="stable")]
        generations += 1
        if budget.spent(generations) >= 1:
            return new_route(model, orders[0]).decisions(model)
        children[:ELITE] = orders[:ELITE]
        _breed(orders, children, taken, stream)
        orders, children = children, orders


@kernel
def _evaluate(model: Model, route: Route, orders: Ints, fitness: Floats) -> None:
    """Worth, and between equals the less busy night."""
    for member in range(len(orders)):
        closing = orders.shape[1] + 1
        for place in range(1, closing):
            route.stops[place].node, route.stops[place].origin = orders[member, place - 1], ABSENT
            set_place(route, orders[member, place - 1], ABSENT)
        route.stops[closing].node, route.place[model.park] = model.park, closing
        retime(model, route, 1, True)
        worth, busy_s = totals(model, route)
        fitness[member] = worth * (1 - 1e-4 * busy_s / (model.length_s + 1))


@kernel
def _breed(ranked: Ints, children: Ints, taken: Mask, stream: Ints) -> None:
    for member in range(ELITE, len(children)):
        child, mother, father = children[member], ranked[_select(stream)], ranked[_select(stream)]
        cut = below(stream, len(child)) if uniform(stream) < CROSSOVER else len(child)
        _cross(mother, father, cut, child, taken)
        for _ in range(1 + below(stream, 2)):
            _move_gene(child, below(stream, len(child)), below(stream, len(child)))


@inlined
def _select(stream: Ints) -> int:
    winner = POPULATION
    for _ in range(TOURNAMENT):
        winner = min(winner, below(stream, POPULATION))
    return winner


@inlined
def _cross(mother: Ints, father: Ints, cut: int, child: Ints, taken: Mask) -> None:
    """The mother's evening, and the remaining targets in the father's order."""
    for place in range(len(child)):
        child[place], taken[mother[place]] = mother[place], place < cut
    for node in father:
        if not taken[node]:
            child[cut] = node
            cut += 1


@inlined
def _move_gene(order: Ints, source: int, destination: int) -> None:
    step = 1 if destination > source else -1
    for place in range(source, destination, step):
        order[place], order[place + step] = order[place + step], order[place]
