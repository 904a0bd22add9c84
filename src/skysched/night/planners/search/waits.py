"""When each visit of an order should start, with waits, to earn the most."""

import numpy as np

from skysched.core.arrays import Records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.core.windows import Windows
from skysched.night.changes import MOVED_S
from skysched.night.model import CURVE_STEP_S, Model
from skysched.night.route import Route, closing, copy_route, follow, new_route
from skysched.night.timing import curve_at, first_visit, last_start_s
from skysched.telescope.mount import depends_on_time

_CHANGE_MARGIN_S = 0.5  # Waiting changes an alt-az slew a little.
_LONGEST_STEP_S = 2400.0
_SPARE_S = 330.0  # By so much a plan should be able to run late,
_SPARE_PRICE = 0.002, 0.03  # if that costs under this share of the whole, or of one visit.

BLOCK = [("first", "i8"), ("pull", "f8"), ("moment", "f8"), ("low_s", "f8"), ("high_s", "f8")]


@kernel
def gathered(model: Model, route: Route) -> tuple[float, float, float]:
    """The worth that no timing changes, the sum of the curves, and the time spent busy."""
    sure, gain, busy_s = 0.0, 0.0, 0.0
    if model.change_price:
        gain = model.change_price * _steadiness(model, route)
    for index in range(1, closing(route)):
        stop, node = route.stops[index], model.nodes[route.stops[index].node]
        sure += node.worth - node.priority * model.timed
        gain += curve_at(model, stop.node, stop.wish_s)
        busy_s += stop.gap_s + stop.end_s - stop.start_s
    return sure, gain, busy_s


@subroutine
def _steadiness(model: Model, route: Route) -> float:
    """The visits that keep their turn and their time in the plan that stands, less the new."""
    kept, last_turn = 0.0, 0
    for index in range(1, closing(route)):
        stop, node = route.stops[index], model.nodes[route.stops[index].node]
        if node.turn:
            kept += (
                0.5 + 0.5 * (abs(stop.wish_s - node.planned_s) < MOVED_S) - (node.turn < last_turn)
            )
            last_turn = node.turn
        else:
            kept -= 0.2
    return kept


@subroutine
def wish(model: Model, route: Route, blocks: Records) -> None:
    """Move the wishes of an earliest-timed route a step up their curves."""
    _pool_waits(model, route, blocks)
    due_s, margin_s = model.length_s, _CHANGE_MARGIN_S * depends_on_time(model.mount) + 1e-6
    route.stops[closing(route)].wish_s = 0.0
    for index in range(closing(route) - 1, 0, -1):
        stop = route.stops[index]
        # A wish may fall in a hole between two windows: take the nearer side.
        later_s, end_s = first_visit(model, stop.node, stop.wish_s)
        deadline_s = min(due_s, stop.wish_s + end_s - later_s)
        earlier_s = last_start_s(model, stop.node, max(deadline_s, stop.end_s))
        takes_later = (
            end_s <= due_s
            and later_s <= stop.latest_s
            and later_s - stop.wish_s <= stop.wish_s - earlier_s
        )
        stop.wish_s = max((later_s if takes_later else earlier_s) - margin_s, stop.start_s)
        due_s = stop.wish_s - stop.gap_s


@inlined
def _pool_waits(model: Model, route: Route, blocks: Records) -> None:
    """Isotonic regression: the total wait can only grow, so visits that disagree move as one."""
    count, time_s = 0, 0.0
    for index in range(1, closing(route)):
        stop, block = route.stops[index], blocks[count]
        start_s, end_s = first_visit(
            model, stop.node, min(max(stop.wish_s, stop.start_s), stop.latest_s)
        )
        packed_s = stop.wish_s = time_s + stop.gap_s
        time_s = packed_s + min(end_s - start_s, stop.end_s - stop.start_s)
        slope, block.pull = _shape(model, stop.node, start_s)
        block.first, block.moment = index, slope + block.pull * (start_s - packed_s)
        block.low_s, block.high_s = stop.start_s - packed_s, stop.latest_s - packed_s
        while count and _wait_s(blocks, count - 1) > _wait_s(blocks, count):
            into, block = blocks[count - 1], blocks[count]
            into.pull += block.pull
            into.moment += block.moment
            into.low_s, into.high_s = max(into.low_s, block.low_s), min(into.high_s, block.high_s)
            count -= 1
        count += 1
    for index in range(closing(route) - 1, 0, -1):
        count -= index < blocks[count - 1].first
        stop = route.stops[index]
        stop.wish_s = min(
            max(stop.wish_s + _wait_s(blocks, count - 1), stop.start_s), stop.latest_s
        )


@inlined
def _shape(model: Model, node: int, start_s: float) -> tuple[float, float]:
    """A curve's slope, and a curvature that keeps Newton's step short."""
    before, after = (
        curve_at(model, node, start_s - CURVE_STEP_S),
        curve_at(model, node, start_s + CURVE_STEP_S),
    )
    slope, bend = (
        (after - before) / (2 * CURVE_STEP_S),
        (2 * curve_at(model, node, start_s) - before - after) / CURVE_STEP_S**2,
    )
    return slope, max(bend, abs(slope) / _LONGEST_STEP_S, 1e-100)


@inlined
def _wait_s(blocks: Records, index: int) -> float:
    block = blocks[index]
    return float(min(max(block.moment / block.pull, block.low_s), block.high_s))


@kernel
def grant(model: Model, route: Route) -> bool:
    """Time a route exactly by its wishes, which become its starts. False if that breaks it."""
    if not follow(model, route, 1):
        return False
    for index in range(1, closing(route)):
        route.stops[index].wish_s = route.stops[index].start_s
    return True


def with_time_to_spare(model: Model, route: Route) -> Route:
    """With visits brought forward from the ends of their windows, if that costs little."""
    visits, trial, gain = route.visits, new_route(model), gathered(model, route)[1]
    least = gain * (1 - max(_SPARE_PRICE[0], _SPARE_PRICE[1] / max(len(visits), 1)))
    opens_s, closes_s = np.reshape(
        [_window_s(model, *visit) for visit in visits[["node", "start_s"]].tolist()], (-1, 2)
    ).T
    packed_s = np.cumsum(visits.gap_s + visits.end_s - visits.start_s) - (
        visits.end_s - visits.start_s
    )
    for spare_s in (_SPARE_S, _SPARE_S / 3):
        copy_route(route, trial)
        latest_s = packed_s + np.minimum.accumulate((closes_s - packed_s)[::-1])[::-1]
        trial.visits.wish_s[:] = np.maximum(np.minimum(visits.start_s, latest_s - spare_s), opens_s)
        if grant(model, trial) and gathered(model, trial)[1] >= least:
            return trial
    return route


def _window_s(model: Model, node: int, start_s: float) -> tuple[float, float]:
    """The first and last start of the unbroken span that holds this one."""
    nodes, pieces = np.asarray(model.nodes), np.asarray(model.pieces)
    own = pieces[nodes["first_piece"][node] : nodes["stop_piece"][node]]
    spans = Windows.of(own["first_start_s"], own["last_start_s"] + 1e-3)
    span = np.searchsorted(spans.opens, start_s, "right") - 1
    return spans.opens[span], spans.closes[span]
