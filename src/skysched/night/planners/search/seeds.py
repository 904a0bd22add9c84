"""Orders from which the search can start."""

import numpy as np

from skysched.core.arrays import Ints
from skysched.night.bound import Relaxation
from skysched.night.model import CURVE_STEP_S, Model, between_steps, reach_s
from skysched.night.planners.search.neighbours import Neighbours
from skysched.night.route import new_route
from skysched.night.step import fill_choices, new_state, take
from skysched.night.timing import NEVER

_LEAST_PRICE = 0.3  # Of the typical rate, so that a wait is never free.
_STRIPS = 0.55  # Times the square root of the visits.


def by_peak(model: Model, nodes: Ints) -> Ints:
    earliest_end_s, latest_start_s = reach_s(model, nodes)
    best_s = model.nodes.peak_s[nodes] + model.nodes.shortest_s[nodes] / 2
    return np.take(
        nodes,
        np.argsort(np.minimum(np.maximum(best_s, earliest_end_s), latest_start_s), kind="stable"),
    )


def by_regret(model: Model, relaxation: Relaxation, neighbours: Neighbours) -> Ints:
    """Each time, the visit that loses least against its best hour, at the bound's prices."""
    state, nodes = new_state(model), np.asarray(model.nodes)
    state.ready_s[np.setdiff1d(np.arange(model.park), nodes["slot"][neighbours.candidates])] = NEVER
    rate = (
        _LEAST_PRICE
        * neighbours.typical_priority
        / np.median(nodes["shortest_s"][neighbours.candidates] + 1)
    )
    bias, choices, clock = (
        nodes["worth"] - nodes["priority"],
        np.asarray(state.choices),
        np.asarray(state.clock),
    )
    while count := fill_choices(model, state, True):
        node, start_s, end_s = (choices[field][:count] for field in ("node", "start_s", "end_s"))
        gain = (
            between_steps(model.curves, nodes["curve"][node], start_s / CURVE_STEP_S)
            - 0.9 * neighbours.surplus[node]
        )
        idle_s = start_s - clock["time_s"]
        cost = np.interp(end_s, relaxation.edges_s, relaxation.paid) + rate * idle_s
        take(model, state, node[(gain - cost + (bias[node] > 0) * rate * 600).argmax()], 0.0)
    order: Ints = state.log.node[: clock["visits"][0]]
    return order


def by_strips(model: Model, nodes: Ints) -> Ints:
    """The best sweep of the sky. `nodes` has the most promising first, and so many are taken."""

    def worth(order: Ints) -> float:
        visits = new_route(model, order).visits
        if not model.timed:
            return float(model.nodes.worth[visits.node].sum())
        curve, steps = model.nodes.curve[visits.node], visits.start_s / CURVE_STEP_S
        return float(between_steps(model.curves, curve, steps).sum())

    nights = np.cumsum(model.nodes.shortest_s[nodes]) / model.length_s
    counts = np.unique(np.searchsorted(nights, np.linspace(0.2, 0.95, 16))) + 1
    return max((_swept(model, nodes[:count]) for count in counts), key=worth)


def _swept(model: Model, nodes: Ints) -> Ints:
    """From west to east, up and down strips of declination, with a pass for each filter."""
    places, filters = model.places[model.nodes.target[nodes]], model.nodes.filter[nodes]
    strip = (np.argsort(np.argsort(places.transit_s)) * _STRIPS / np.sqrt(len(nodes))).astype(int)
    # Each strip begins in the filter in which the last ended.
    turn = np.where(strip % 2, -filters, filters)
    sweep = np.unique(np.column_stack([strip, turn]), axis=0, return_inverse=True)[1]
    return np.take(nodes, np.lexsort((np.where(sweep % 2, -1, 1) * places.dec_rad, sweep)))
