"""A whole order of visits, kept timed while it is edited."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Record, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.model.problem import Decisions
from skysched.night.durations import TOLERANCE_S
from skysched.night.model import Model, decisions_of
from skysched.night.timing import NEVER, first_visit, last_start_s, visit_after
from skysched.telescope.mount import filter_after

ABSENT = -1

_STOP = [
    ("node", "i8"),
    ("origin", "i8"),  # The node for which `gap_s` was worked out.
    ("filter", "i8"),  # The one that is mounted when the stop ends.
    ("gap_s", "f8"),
    ("start_s", "f8"),
    ("end_s", "f8"),
    ("wish_s", "f8"),  # The start that it was last given, with waits.
    ("latest_s", "f8"),  # The latest start that leaves room for every later stop.
]


class Route(NamedTuple):
    stops: Records  # The park, the visits, and the park again.
    place: Ints  # By slot: its index in `stops`, or ABSENT. For the park, the closing index.
    slot: Ints  # By node.

    @property
    def visits(self) -> Records:
        return self.stops[1 : self.place[-1]]

    def decisions(self, model: Model) -> Decisions:
        return decisions_of(model, self.visits.node, self.visits.start_s)


def new_route(model: Model, order: Ints | None = None) -> Route:
    """The route through those nodes of `order` that fit at their turn."""
    # An edit can briefly hold each node twice, once marked for removal.
    stops = records(2 * model.park + 2, _STOP, filter=model.aims.filter[-1])
    route = Route(stops, np.empty(model.park + 1, np.int64), model.nodes.slot.copy())
    reorder(model, route, np.zeros(0, int) if order is None else order)
    return route


def reorder(model: Model, route: Route, order: Ints) -> None:
    route.stops["node"][: len(order) + 2] = model.park
    route.stops["node"][1 : len(order) + 1] = order
    route.place[:-1], route.place[-1] = ABSENT, len(order) + 1
    retime(model, route, 1, True)


@inlined
def closing(route: Route) -> int:
    """The index of the closing stop: one more than the number of visits."""
    return int(route.place[len(route.place) - 1])


@inlined
def place_of(route: Route, node: int) -> int:
    """The index at which the node, or another of its slot, is visited."""
    return int(route.place[route.slot[node]])


@inlined
def set_place(route: Route, node: int, index: int) -> None:
    route.place[route.slot[node]] = index


@inlined
def _holds(route: Route, slot: int, stop: int) -> bool:
    """Whether the slot is visited before an index. In mid-edit, its place may be out of date."""
    place = route.place[slot]
    return bool(
        0 < place < stop
        and route.stops[place].node != ABSENT
        and route.slot[route.stops[place].node] == slot
    )


@kernel
def copy_route(source: Route, copy: Route) -> None:
    for index in range(1, closing(copy)):
        copy.place[copy.slot[copy.stops[index].node]] = ABSENT
    for index in range(1, closing(source) + 1):
        copy.stops[index] = source.stops[index]
        copy.place[copy.slot[source.stops[index].node]] = index


@inlined
def remove(route: Route, index: int) -> None:
    """Mark a visit for `retime` to take out."""
    stop = route.stops[index]
    if stop.node != ABSENT:
        set_place(route, stop.node, ABSENT)
        stop.node = ABSENT


@inlined
def insert(route: Route, index: int, node: int) -> None:
    for later in range(closing(route), index - 1, -1):
        route.stops[later + 1] = route.stops[later]
    route.place[len(route.place) - 1] += 1
    route.stops[index].node, route.stops[index].origin = node, ABSENT


@inlined
def reverse(route: Route, first: int, last: int) -> None:
    while first < last:
        a, b = route.stops[first], route.stops[last]
        a.node, b.node = b.node, a.node
        a.origin = b.origin = ABSENT
        first, last = first + 1, last - 1
    route.stops[first].origin = ABSENT


@subroutine
def exchange(route: Route, first: int, middle: int, stop: int) -> None:
    """Swap the runs [first, middle) and [middle, stop)."""
    reverse(route, first, middle - 1)
    reverse(route, middle, stop - 1)
    reverse(route, first, stop - 1)


@inlined
def sibling_limits_s(model: Model, route: Route, node: int, index: int) -> tuple[float, float]:
    """The earliest start and latest end at `index` that keep clear of the target's other visits."""
    ready_s, deadline_s = 0.0, NEVER
    other = model.nodes[node].sibling
    while other != model.nodes[node].slot:
        place = route.place[other]
        if _holds(route, other, len(route.stops)):
            if place < index:
                ready_s = max(ready_s, route.stops[place].end_s + model.nodes[node].min_gap_s)
            else:
                latest_s = route.stops[place].latest_s
                deadline_s = min(deadline_s, latest_s - model.nodes[node].min_gap_s)
        other = model.nodes[other].sibling
    return ready_s, deadline_s


@inlined
def _set(
    model: Model, stop: Record, node: int, before: Record, times_s: tuple[float, float, float]
) -> None:
    stop.node, stop.origin = node, before.node
    stop.filter = filter_after(before.filter, model.nodes[node].filter)
    stop.gap_s, stop.start_s, stop.end_s = times_s


@kernel
def retime(model: Model, route: Route, first: int, exactly: bool) -> None:
    """Start each stop from `first` on as early as it can, and take out those that do not fit.

    Unless `exactly`, a pair that is still adjacent keeps its transition, which for an alt-az
    mount is only close.
    """
    stops, index, source, last = route.stops, first, first, closing(route)
    while source <= last:
        stop, before = stops[source], stops[index - 1]
        node, source = stop.node, source + 1
        if node == ABSENT or _holds(route, route.slot[node], index):
            continue
        ready_s = sibling_limits_s(model, route, node, index)[0]
        if exactly or model.carries_filter or stop.origin != before.node:
            times_s = visit_after(model, before.node, before.filter, node, before.end_s, ready_s)
        else:
            start_s, end_s = first_visit(model, node, max(before.end_s + stop.gap_s, ready_s))
            times_s = stop.gap_s, start_s, end_s
        if times_s[1] < NEVER:
            _set(model, stops[index], node, before, times_s)
            stops[index].wish_s = stop.wish_s
            set_place(route, node, index)
            index += 1
        elif node != model.park:
            set_place(route, node, ABSENT)
        else:  # The way home is too long: give up the last visit, and try again.
            set_place(route, before.node, ABSENT)
            index, source = index - 1, source - 1

    deadline_s = NEVER
    for index in range(closing(route), 0, -1):
        stop = stops[index]
        deadline_s = min(deadline_s, sibling_limits_s(model, route, stop.node, index + 1)[1])
        stop.latest_s = last_start_s(model, stop.node, deadline_s)
        deadline_s = stop.latest_s - stop.gap_s


@kernel
def follow(model: Model, route: Route, first: int) -> bool:
    """Time the stops from `first` on exactly, with waits. False if one then does not fit."""
    for index in range(first, closing(route) + 1):
        stop, before = route.stops[index], route.stops[index - 1]
        ready_s = max(stop.wish_s, sibling_limits_s(model, route, stop.node, index)[0])
        times_s = visit_after(model, before.node, before.filter, stop.node, before.end_s, ready_s)
        if times_s[1] == NEVER:
            return False
        _set(model, stop, stop.node, before, times_s)
    return True


@kernel
def totals(model: Model, route: Route) -> tuple[float, float]:
    """The worth gathered, and the time spent moving and exposing."""
    worth, busy_s = 0.0, 0.0
    for index in range(1, closing(route) + 1):
        stop = route.stops[index]
        worth += model.nodes[stop.node].worth
        busy_s += stop.gap_s + stop.end_s - stop.start_s
    return worth, busy_s


def route_of(model: Model, order: Ints, start_s: Floats) -> Route:
    """Through visits that are known to fit, to be timed by `follow`."""
    route, stops = new_route(model), slice(1, len(order) + 2)
    route.stops.node[stops], route.stops.wish_s[stops] = (
        np.append(order, model.park),
        np.append(start_s - TOLERANCE_S, 0),
    )
    route.place[route.slot[route.stops.node[stops]]] = np.arange(1, len(order) + 2)
    return route
