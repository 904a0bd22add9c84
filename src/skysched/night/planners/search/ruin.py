"""Ways to damage a route so that filling it again may find a better one."""

from skysched.core.arrays import Ints
from skysched.core.compiled import inlined, subroutine
from skysched.core.randomness import below, uniform
from skysched.night.model import Model
from skysched.night.planners.search.neighbours import Neighbours
from skysched.night.route import (
    ABSENT,
    Route,
    closing,
    exchange,
    insert,
    place_of,
    remove,
    retime,
    reverse,
    set_place,
)
from skysched.night.timing import NEVER, curve_at, first_visit, least_transition_s

_GRAFT_SHARE = 0.025
_FORCE_SHARE = 0.42
_RECONNECT_SHARE = 0.1
_WALK_SHARE = 0.3
_LONGEST_RUN = 10
_MOST_CLEARED = 3  # On each side of a node that is forced in.


@subroutine
def ruin(
    model: Model, neighbours: Neighbours, route: Route, donor: Route, stream: Ints
) -> tuple[int, int]:
    """Returns the first and last index of the damage."""
    visits, move = closing(route) - 1, uniform(stream)
    index, reach = 1 + below(stream, visits), 3
    if neighbours.sparse and uniform(stream) < _WALK_SHARE:
        _walk(model, neighbours, route, below(stream, visits + 1), stream)
    elif move < _FORCE_SHARE or visits == 0:
        index = _force_in(model, neighbours, route, stream)
    elif move < _FORCE_SHARE + _RECONNECT_SHARE:
        _reconnect(neighbours, route, index, stream)
    elif move > 1 - _GRAFT_SHARE and closing(donor) > 1:
        _graft(route, donor, stream)
        reach = len(route.stops)
    else:
        other, second = 1 + below(stream, visits), uniform(stream)
        if second < 0.25:
            other = _visited_neighbour(neighbours, route, index, stream)
        _remove_run(route, index, stream)
        if second < 0.5:
            _remove_run(route, other, stream)
    retime(model, route, 1, False)
    return index - 1 - reach, index - 1 + reach


@inlined
def _remove_run(route: Route, index: int, stream: Ints) -> None:
    length = 1 + int(uniform(stream) * uniform(stream) * _LONGEST_RUN)
    first = max(1, index - below(stream, length))
    for doomed in range(first, min(first + length, closing(route))):
        remove(route, doomed)


@inlined
def _visited_neighbour(neighbours: Neighbours, route: Route, index: int, stream: Ints) -> int:
    """A stop that could follow this one but lies elsewhere in the route."""
    for rank in range(neighbours.successors.shape[1]):
        successor = neighbours.successors[route.stops[index].node, rank]
        place = place_of(route, successor.node)
        if place != ABSENT and abs(place - index) > 1 and uniform(stream) < 0.3:
            return int(place)
    return 1 + below(stream, closing(route) - 1)


@inlined
def _reconnect(neighbours: Neighbours, route: Route, index: int, stream: Ints) -> None:
    """Bring a neighbour next to the stop at `index`, by turning a run round or by moving one."""
    other = _visited_neighbour(neighbours, route, index, stream)
    low, high = min(index, other), max(index, other)
    if high - low < 2:
        reverse(route, low, high)
    elif uniform(stream) < 0.4:
        shift = below(stream, 2)
        reverse(route, low + shift, high - 1 + shift)
    elif other > index:
        exchange(route, index + 1, other, min(other + 1 + below(stream, 6), closing(route)))
    else:
        exchange(route, other, min(other + 1 + below(stream, 6), index), index + 1)


@inlined
def _force_in(model: Model, neighbours: Neighbours, route: Route, stream: Ints) -> int:
    """Put in a node that was left out, near where it costs least, whatever must then give way."""
    node = neighbours.candidates[below(stream, len(neighbours.candidates))]
    if place_of(route, node) != ABSENT:
        remove(route, place_of(route, node))
        retime(model, route, 1, False)
    best_index, least_s = 0, NEVER
    for index in range(1, closing(route) + 1):
        before, after = route.stops[index - 1], route.stops[index]
        arrive_s = before.end_s + least_transition_s(model, before.node, node)
        end_s = first_visit(model, node, arrive_s)[1]
        delay_s = end_s + least_transition_s(model, node, after.node) - after.start_s
        if model.timed:  # Time at a poor hour is as good as lost.
            share = curve_at(model, node, after.wish_s) / model.nodes[node].priority
            delay_s = max(delay_s, model.nodes[node].shortest_s) / max(share, 1e-3) ** 4
        delay_s *= 1 + uniform(stream)
        if delay_s < least_s:
            best_index, least_s = index, delay_s
    if best_index:
        insert(route, best_index, node)
        route.stops[best_index].wish_s = model.nodes[node].peak_s
        first = max(best_index - below(stream, _MOST_CLEARED), 1)
        stop = min(best_index + 1 + below(stream, _MOST_CLEARED), closing(route))
        for index in range(first, stop):
            if index != best_index:
                remove(route, index)
    return best_index


@inlined
def _graft(route: Route, donor: Route, stream: Ints) -> None:
    """Spend a stretch of the night as another route does."""
    visits = closing(donor) - 1
    a, b = below(stream, 2 * visits) - visits // 2, below(stream, 2 * visits) - visits // 2
    first, last = min(max(min(a, b), 1), visits), min(max(a, b, 1), visits)
    index = 1
    for own in range(1, closing(route)):
        stop = route.stops[own]
        middle_s = (stop.start_s + stop.end_s) / 2
        index += middle_s < donor.stops[first].start_s
        replaced = donor.stops[first].start_s <= middle_s <= donor.stops[last].end_s
        if replaced or first <= place_of(donor, stop.node) <= last:
            remove(route, own)
    for given in range(last, first - 1, -1):
        insert(route, index, donor.stops[given].node)
        route.stops[index].wish_s = donor.stops[given].wish_s


@inlined
def _walk(model: Model, neighbours: Neighbours, route: Route, index: int, stream: Ints) -> None:
    """Put in a random chain of successors, for nodes that only each other can reach."""
    node, time_s = route.stops[index].node, route.stops[index].end_s
    for later in range(index + 1, closing(route)):
        set_place(route, route.stops[later].node, ABSENT)
    for _ in range(1 + int(model.park ** uniform(stream))):
        chosen, chosen_end_s, seen = ABSENT, NEVER, 0
        for successor in neighbours.successors[node]:
            if successor.least_s < NEVER and place_of(route, successor.node) == ABSENT:
                ready_s = time_s + least_transition_s(model, node, successor.node)
                end_s = first_visit(model, successor.node, ready_s)[1]
                seen += end_s < NEVER
                if end_s < NEVER and below(stream, seen) == 0:
                    chosen, chosen_end_s = successor.node, end_s
        if chosen == ABSENT:
            break
        index, node, time_s = index + 1, chosen, chosen_end_s
        insert(route, index, node)
        set_place(route, node, index)
    for later in range(index + 1, closing(route)):
        if place_of(route, route.stops[later].node) != ABSENT:  # The chain took it.
            route.stops[later].node = ABSENT


@subroutine
def rearrange(model: Model, route: Route, stream: Ints) -> None:
    """Change the order, or the way in which some visits are made, and keep them all."""
    visits, move = closing(route) - 1, uniform(stream)
    first = 1 + below(stream, visits)
    last = min(first + int(visits ** (uniform(stream) ** 2)), visits)
    run = min(1 + int(4 * uniform(stream) ** 3), last - first)
    if move < 0.1 and model.nodes[route.stops[first].node].variant != route.stops[first].node:
        _vary(model, route, first, last - 1)
    elif move < 0.35:
        exchange(route, first, first + run, last + 1)
    elif move < 0.65:
        exchange(route, first, last + 1 - run, last + 1)
    else:
        reverse(route, first, last)
        if move < 0.85 and last - first > 2:  # Which leaves only the two ends swapped.
            reverse(route, first + 1, last - 1)

    retime(model, route, 1, False)


@inlined
def _vary(model: Model, route: Route, first: int, last: int) -> None:
    """As from one cable wrap to the other."""
    for index in range(first, max(first, last) + 1):
        stop = route.stops[index]
        stop.node, stop.origin = model.nodes[stop.node].variant, ABSENT
