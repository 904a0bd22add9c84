"""For each visit of a plan: how late it may start, and what could take its place."""

import numpy as np

from skysched.core.arrays import Floats, Ints, search_pairs
from skysched.core.compiled import inlined, kernel
from skysched.core.windows import Windows
from skysched.model.visits import Visits
from skysched.night.durations import TOLERANCE_S
from skysched.night.model import Model, observable
from skysched.night.route import Route, closing, follow, new_route
from skysched.night.step import nodes_for
from skysched.night.timing import NEVER, tau_at, visit_after
from skysched.telescope.mount import filter_after

NO_BACKUP = -1
_PRECISION_S = 0.25


def margins(model: Model, windows: Windows, origin_s: float, visits: Visits) -> tuple[Floats, Ints]:
    """Each visit's slack, with the later visits put off as needed, and its backup target."""
    route = new_route(model)
    order = np.append(nodes_for(model, visits.target), model.park)
    route.stops.node[1 : len(order) + 1] = order
    route.place[order] = np.arange(1, len(order) + 1)
    window = search_pairs(windows[:2], (visits.target, visits.middle_s)) - 1
    closes_s = windows.closes[window] - origin_s
    spare = np.setdiff1d(model.nodes.target[observable(model)], visits.target)
    slack_s, backup = np.zeros(len(window)), np.full(len(window), NO_BACKUP)
    _fill(
        model,
        route,
        np.pad(visits.start_s - origin_s - TOLERANCE_S, 1),
        closes_s,
        spare,
        slack_s,
        backup,
    )
    return slack_s, backup


@kernel
def _fill(
    model: Model,
    route: Route,
    planned_s: Floats,
    closes_s: Floats,
    spare: Ints,
    slack_s: Floats,
    backup: Ints,
) -> None:
    follow(model, route, 1, planned_s)
    for index in range(1, closing(route)):
        stop, start_s = route.stops[index], planned_s[index]
        safe_s, broken_s = start_s, closes_s[index - 1]
        while broken_s - safe_s > _PRECISION_S:
            planned_s[index] = (safe_s + broken_s) / 2
            if follow(model, route, index, planned_s) and stop.end_s <= closes_s[index - 1]:
                safe_s = planned_s[index]
            else:
                broken_s = planned_s[index]
        planned_s[index], slack_s[index - 1] = start_s, safe_s - start_s
        follow(model, route, index, planned_s)
        backup[index - 1] = _best_stand_in(model, route, index, spare)


@inlined
def _best_stand_in(model: Model, route: Route, index: int, spare: Ints) -> int:
    """It starts no sooner than the visit that it replaces, and leaves the next one on time."""
    before, own, after = route.stops[index - 1], route.stops[index], route.stops[index + 1]
    due_s = model.length_s if after.node == model.park else after.start_s
    best, best_merit = NO_BACKUP, (0.0, 0.0)
    for node in spare:
        _, start_s, end_s = visit_after(
            model, before.node, before.filter, node, before.end_s, own.start_s
        )
        mounted = filter_after(before.filter, model.aims[node].filter)
        if model.carries_filter and mounted != own.filter:
            continue  # It could bring a change of filter on a later visit.
        if (
            end_s < NEVER
            and visit_after(model, node, mounted, after.node, end_s, due_s)[1] <= due_s
        ):
            merit = model.nodes[node].priority, tau_at(model, node, (start_s + end_s) / 2)
            if merit > best_merit:
                best, best_merit = node, merit
    return best
