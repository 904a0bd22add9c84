"""Planning again, where a plan stands: each change must mend a broken limit, or pay for itself."""

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.budget import Budget
from skysched.core.randomness import new_stream
from skysched.model.problem import Decisions
from skysched.night.earnings import typical_transition_s
from skysched.night.matching import nodes_for
from skysched.night.model import Model, observable
from skysched.night.planners.search.annealing import anneal_in_time, new_chain
from skysched.night.planners.search.neighbours import neighbours_of
from skysched.night.planners.search.waits import grant, with_time_to_spare
from skysched.night.route import new_route, reorder, totals

_CHANGE_PRICE = 0.5  # Of what a typical visit earns.
_TEMPERATURES = 0.25, 0.1, 0.04, 0.01, 0.0  # In that price.
_ITERATIONS = 40_000
_IDLE_S = 300.0
_MARGIN_S = 0.6  # Waiting changes an alt-az slew a little.


def held(model: Model, standing: Decisions) -> Decisions | None:
    """The same visits in the same order, as near their times as they can be; if they all fit."""
    order, planned_s = _nodes_of(model, standing)
    route = new_route(model, order)
    if not np.array_equal(route.decisions(model).target, standing.target):
        return None
    visits, soonest = route.visits, route.decisions(model)
    for latest_s in (np.inf, visits.latest_s - _MARGIN_S):
        visits.wish_s[:] = np.minimum(planned_s, latest_s)
        if grant(model, route):
            return route.decisions(model)
    return soonest


def mended(model: Model, standing: Decisions, budget: Budget, seed: int) -> Decisions:
    order, planned_s = _nodes_of(model, standing)
    nodes, start = model.nodes.copy(), new_route(model, order)
    late_s = float(np.maximum(start.visits.start_s[:1] - planned_s[:1], 0).sum())
    turn, slot_s = np.zeros(len(nodes), int), np.zeros(len(nodes))
    turn[nodes.slot[order]] = np.arange(1, len(order) + 1)
    slot_s[nodes.slot[order]] = planned_s
    nodes.turn, nodes.planned_s = turn[nodes.slot], slot_s[nodes.slot]
    usual = order if len(order) else observable(model)
    price = _CHANGE_PRICE * float(np.median(model.curves[nodes.curve[usual]].max(axis=1)))
    model = model._replace(nodes=nodes, change_price=price)
    # A visit that earns as much a second as the plan's own poorer ones is worth trying.
    busy_s = np.nan_to_num(nodes.shortest_s, posinf=1) + typical_transition_s(model.mount) + 1
    rate = np.quantile((nodes.priority / busy_s)[usual], 0.1)
    neighbours = neighbours_of(model, (nodes.worth / (0.7 * rate * busy_s + 1e-300))[:-1])
    order = _back_on_time(model, standing, order, late_s)
    chain, donor = new_chain(model, order, new_stream(seed)), new_route(model)
    chain.current.visits.wish_s[:] = nodes.planned_s[chain.current.visits.node]
    iterations = (budget.iterations or _ITERATIONS) // len(_TEMPERATURES) + 1
    for temperature in _TEMPERATURES:
        anneal_in_time(model, neighbours, chain, donor, iterations, temperature * price, 0.0)
    found = with_time_to_spare(model, chain.best).decisions(model)
    same = np.array_equal(found.target, standing.target)
    # Time that has come free is not left idle for the sake of the old timetable.
    prompt = same and standing.not_before_s[0] < found.not_before_s[0] + _IDLE_S
    return (prompt and held(model, standing)) or found


def _back_on_time(model: Model, standing: Decisions, order: Ints, late_s: float) -> Ints:
    """The best way to give up one run of visits, after which the rest can keep their times."""
    planned, begins = nodes_for(
        model, standing._replace(not_before_s=standing.not_before_s - 2 * _MARGIN_S)
    )
    planned_s, route = standing.not_before_s[begins], new_route(model)
    stops = np.searchsorted(planned_s, planned_s + late_s).tolist()

    def worth(own: Ints) -> float:
        reorder(model, route, own)
        return totals(model, route)[0] + model.change_price * int(route.place[-1])

    shorter = (
        np.delete(planned, slice(first, stop + more))
        for first, stop in enumerate(stops)
        for more in (0, 1)
    )
    return max([order, *shorter], key=worth)


def _nodes_of(model: Model, standing: Decisions) -> tuple[Ints, Floats]:
    """On the wraps that suit their times, or if those have passed, that suit the order."""
    best: tuple[Ints, Floats] = np.zeros(0, int), np.zeros(0)
    most = -1
    for wait_s in (standing.not_before_s - 2 * _MARGIN_S, 0 * standing.not_before_s):
        order, begins = nodes_for(model, Decisions(standing.target, wait_s))
        if (count := len(new_route(model, order).visits)) > most:
            best, most = (order, standing.not_before_s[begins]), count
    return best
