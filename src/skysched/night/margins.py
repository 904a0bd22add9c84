"""For each visit of a plan: how late it may start, and what could take its place."""

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.compiled import inlined, kernel
from skysched.model.problem import Decisions
from skysched.night.matching import nodes_for
from skysched.night.model import Model, observable
from skysched.night.route import Route, closing, follow, route_of
from skysched.night.timing import NEVER, curve_at, earned, visit_after
from skysched.telescope.mount import filter_after

NO_BACKUP = -1
_PRECISION_S = 0.25


def margins(
    model: Model, decisions: Decisions, closes_s: Floats, free: Mask
) -> tuple[Floats, Ints]:
    """Each visit's slack, with the later visits put off as needed, and its backup target.

    `closes_s` is the end of each one's window. `free` marks the rows that are tied to no other.
    """
    route, nodes = (
        route_of(model, nodes_for(model, decisions)[0], decisions.not_before_s),
        observable(model),
    )
    spare = nodes[
        free[model.nodes.target[nodes]] & ~np.isin(model.nodes.target[nodes], decisions.target)
    ]
    slack_s, backup = np.zeros(len(closes_s)), np.full(len(closes_s), NO_BACKUP)
    _fill(model, route, closes_s, spare, slack_s, backup)
    return slack_s, np.where(free[decisions.target], backup, NO_BACKUP)


@kernel
def _fill(
    model: Model,
    route: Route,
    closes_s: Floats,
    spare: Ints,
    slack_s: Floats,
    backup: Ints,
) -> None:
    follow(model, route, 1)
    for index in range(1, closing(route)):
        stop, start_s = route.stops[index], route.stops[index].wish_s
        safe_s, broken_s = start_s, closes_s[index - 1]
        while broken_s - safe_s > _PRECISION_S:
            stop.wish_s = (safe_s + broken_s) / 2
            if follow(model, route, index) and stop.end_s <= closes_s[index - 1]:
                safe_s = stop.wish_s
            else:
                broken_s = stop.wish_s
        stop.wish_s, slack_s[index - 1] = start_s, safe_s - start_s
        follow(model, route, index)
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
        mounted = filter_after(before.filter, model.nodes[node].filter)
        if model.carries_filter and mounted != own.filter:
            continue  # It could bring a change of filter on a later visit.
        if (
            end_s < NEVER
            and visit_after(model, node, mounted, after.node, end_s, due_s)[1] <= due_s
        ):
            merit = earned(model, node, start_s), curve_at(model, node, start_s)
            if merit > best_merit:
                best, best_merit = model.nodes[node].target, merit
    return best
