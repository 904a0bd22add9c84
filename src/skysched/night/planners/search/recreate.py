"""Fill a route again, each time with the insertion that earns most for the time it takes."""

from skysched.core.arrays import Ints, Record, Records
from skysched.core.compiled import inlined, subroutine
from skysched.core.randomness import below, uniform
from skysched.night.durations import TOLERANCE_S
from skysched.night.model import Model
from skysched.night.planners.search.neighbours import Neighbours
from skysched.night.route import ABSENT, Route, closing, insert, place_of, retime, sibling_limits_s
from skysched.night.timing import curve_at, first_visit, least_transition_s, transition_s
from skysched.telescope.mount import filter_after

_NOISE = 0.3
_SQUARED_SHARE = 0.6  # Of the iterations that favour large prizes over quick ones.
_SPARING_SHARE = 0.15
_OTHER_PLACES = 16

OFFER = [
    ("node", "i8"),
    ("index", "i8"),
    ("in_s", "f8"),
    ("out_s", "f8"),
    ("wish_s", "f8"),
    ("merit", "f8"),
]


@subroutine
def recreate(
    model: Model,
    neighbours: Neighbours,
    route: Route,
    offers: Records,
    stream: Ints,
    damaged: tuple[int, int],
) -> None:
    """Insertions are tried between the `damaged` indices, and at a few places drawn at random."""
    taste = _NOISE * uniform(stream), uniform(stream) < _SQUARED_SHARE
    count, share = 0, _OTHER_PLACES / closing(route)
    for index in range(1, closing(route) + 1):
        if damaged[0] <= index <= damaged[1] or uniform(stream) < share:
            count = _collect(model, neighbours, route, index, offers, count, stream, taste)

    # A visit that fits may still cost more than it earns, by moving others from their hours.
    most = below(stream, 4) if model.timed and uniform(stream) < _SPARING_SHARE else model.park
    while count and most:
        best = 0
        for offer in range(1, count):
            if offers[offer].merit > offers[best].merit:
                best = offer
        node, index, expected = offers[best].node, offers[best].index, closing(route) + 1
        insert(route, index, node)
        route.stops[index].wish_s, most = offers[best].wish_s, most - 1
        retime(model, route, index, False)
        if closing(route) != expected:
            return  # A transition was not what the offer took it for.

        kept = 0
        for offer in range(count):
            other = offers[offer]
            if route.slot[other.node] != route.slot[node] and other.index != index:
                other.index += other.index > index
                if _stay_s(model, route, other) >= 0:
                    offers[kept] = other
                    kept += 1
        count = kept
        for edge in (index, index + 1):
            count = _collect(model, neighbours, route, edge, offers, count, stream, taste)


@inlined
def _stay_s(model: Model, route: Route, offer: Record) -> float:
    """The offered visit's length and half its wait, or −1 if it does not fit."""
    ready_s, deadline_s = sibling_limits_s(model, route, offer.node, offer.index)
    arrive_s = route.stops[offer.index - 1].end_s + offer.in_s
    start_s, end_s = first_visit(model, offer.node, max(arrive_s, ready_s))
    fits = end_s <= min(deadline_s, route.stops[offer.index].latest_s - offer.out_s)
    return end_s - start_s + 0.5 * (start_s - arrive_s) if fits else -1.0


@inlined
def _collect(
    model: Model,
    neighbours: Neighbours,
    route: Route,
    index: int,
    offers: Records,
    count: int,
    stream: Ints,
    taste: tuple[float, bool],
) -> int:
    """Add the insertions that fit just before the stop at `index`."""
    before, after = route.stops[index - 1], route.stops[index]
    room_s = after.latest_s - before.end_s
    for rank in range(neighbours.successors.shape[1]):
        successor = neighbours.successors[before.node, rank]
        if successor.least_s > room_s or count == len(offers):
            break
        node = successor.node
        if (before.end_s > successor.leave_by_s) | (place_of(route, node) != ABSENT):
            continue
        # Most cannot fit, and it is quick to tell.
        end_s = max(before.end_s + successor.least_s, successor.earliest_end_s)
        if end_s + least_transition_s(model, node, after.node) > after.latest_s + TOLERANCE_S:
            continue
        offer = offers[count]
        offer.node, offer.index = node, index
        offer.in_s = transition_s(
            model, before.node, before.filter, node, before.end_s, before.end_s
        )
        mounted = filter_after(before.filter, model.nodes[node].filter)
        offer.out_s = transition_s(model, node, mounted, after.node, after.start_s, after.start_s)
        stay_s = _stay_s(model, route, offer)
        if stay_s >= 0:
            extra_s = max(offer.in_s + stay_s + offer.out_s - after.gap_s, 1e-9)
            worth, offer.wish_s, (noise, squared) = (
                model.nodes[node].worth,
                model.nodes[node].peak_s,
                taste,
            )
            if model.timed:
                # What it could earn at another hour is lost by taking it now.
                offer.wish_s = _wish_s(model, route, offer)
                worth += curve_at(model, node, offer.wish_s) - model.nodes[node].priority
                worth -= neighbours.surplus[node] * (0.9 if squared else 0.3)
            elif squared:
                worth *= worth
            offer.merit = worth / extra_s * (1 - noise * uniform(stream))
            count += 1
    return count


@inlined
def _wish_s(model: Model, route: Route, offer: Record) -> float:
    """As near its peak as the wishes of its neighbours allow."""
    before, after, node = (
        route.stops[offer.index - 1],
        route.stops[offer.index],
        model.nodes[offer.node],
    )
    ready_s, length_s = before.end_s + offer.in_s, node.shortest_s + offer.out_s
    low_s = ready_s + max(before.wish_s - before.start_s, 0.0)
    high_s = (after.latest_s if after.node == model.park else after.wish_s) - length_s
    wish_s = min(max(node.peak_s, low_s), high_s) if low_s < high_s else (low_s + high_s) / 2
    return float(max(min(wish_s, after.latest_s - length_s), ready_s))
