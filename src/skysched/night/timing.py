"""The night's step: when a visit can start after another, and when it then ends."""

import math

from skysched.core.arrays import Floats, Ints, Record
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.night.model import CURVE_STEP_S, TRACK_STEP_S, Model
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.telescope.mount import (
    ALT_AZ,
    CHASE_MARGIN_S,
    axes_deg,
    axes_slew_s,
    changes_filter,
    depends_on_time,
    flip_s,
    least_slew_s,
    near_deg,
    overhead_s,
)

NEVER = math.inf
_MOST_DRIFT_RAD = 0.1
_NEAR_ZENITH_DEG = 82.0  # Above it, azimuth swings too fast for a table.


@inlined
def _is_free(model: Model, origin: int, node: int) -> bool:
    return node == model.park or (origin == model.park and not model.starts_pointed)


@inlined
def least_transition_s(model: Model, origin: int, node: int) -> float:
    """The transition, or where that depends on the time, a value that it never beats."""
    if len(model.least_transition_s):
        return float(model.least_transition_s[origin, node])
    left, ahead = model.nodes[origin], model.nodes[node]
    if _is_free(model, origin, node):
        return float(ahead.acquisition_s)
    drift_s = model.places[left.last].drift_s + model.places[ahead.target].drift_s
    slew_s = max(_least_slew_s(model, left.last, ahead.target) - drift_s, 0.0)
    new_filter = changes_filter(left.filter, model.aims[ahead.target].filter)
    return float(overhead_s(model.mount, slew_s, new_filter) + ahead.acquisition_s)


@inlined
def _axes_deg(model: Model, row: int, turns_deg: float, time_s: float) -> tuple[float, float]:
    tracks, steps = model.tracks_deg, min(time_s, model.length_s) * (1 / TRACK_STEP_S)
    step = int(steps)
    late = steps - step
    azimuth = tracks[row, step, 0] * (1 - late) + tracks[row, step + 1, 0] * late + turns_deg
    if tracks[row, step, 1] > _NEAR_ZENITH_DEG and not model.places[row].drift_s:
        return _exact_axes_deg(model, row, azimuth, time_s)
    return azimuth, tracks[row, step, 1] * (1 - late) + tracks[row, step + 1, 1] * late


@subroutine
def _exact_axes_deg(
    model: Model, row: int, roughly_deg: float, time_s: float
) -> tuple[float, float]:
    azimuth, altitude = axes_deg(
        model.latitude_rad, _hour_angle_rad(model, row, time_s), model.places[row].dec_rad
    )
    return near_deg(azimuth, roughly_deg), altitude


@inlined
def _hour_angle_rad(model: Model, row: int, time_s: float) -> float:
    return float((time_s - model.places[row].transit_s) * TURN_RAD_PER_S)


@inlined
def transition_s(
    model: Model, origin: int, mounted: int, node: int, leave_s: float, arrive_s: float
) -> float:
    """`mounted` is the filter that is in place on leaving `origin`."""
    if model.steady or _is_free(model, origin, node):
        return least_transition_s(model, origin, node)
    return _changing_transition_s(model, origin, mounted, node, leave_s, arrive_s)


@subroutine
def _changing_transition_s(
    model: Model, origin: int, mounted: int, node: int, leave_s: float, arrive_s: float
) -> float:
    left, ahead, mount = model.nodes[origin], model.nodes[node], model.mount
    drift_s = model.places[left.last].drift_s + model.places[ahead.target].drift_s
    if mount.model == ALT_AZ:
        from_deg, height_deg = _axes_deg(model, left.last, left.exit_deg, leave_s)
        to_deg = _axes_deg(model, ahead.target, ahead.entry_deg, arrive_s)
        if origin == model.park:  # Its wrap is not known.
            from_deg = near_deg(from_deg, to_deg[0])
            from_deg += 360.0 * (from_deg < mount.low_deg) - 360.0 * (from_deg > mount.high_deg)
        slew_s = axes_slew_s(mount, (from_deg, height_deg), to_deg) + min(drift_s, 1.0)
    else:
        slew_s = _least_slew_s(model, left.last, ahead.target) + drift_s
        left_rad, reached_rad = (
            _hour_angle_rad(model, left.last, leave_s),
            _hour_angle_rad(model, ahead.target, arrive_s),
        )
        # A body that moves is not quite where its mean place puts it.
        unsure = drift_s > 0 and min(abs(left_rad), abs(reached_rad)) < _MOST_DRIFT_RAD
        slew_s += mount.flip_s if unsure else flip_s(mount, left_rad, reached_rad)
    return float(
        overhead_s(mount, slew_s, changes_filter(mounted, model.aims[ahead.target].filter))
        + ahead.acquisition_s
    )


@subroutine
def _least_slew_s(model: Model, from_row: int, to_row: int) -> float:
    return float(least_slew_s(model.mount, model.aims[from_row], model.aims[to_row]))


@inlined
def first_visit(model: Model, node: int, ready_s: float) -> tuple[float, float]:
    """The start and end of the earliest visit from `ready_s` on, or NEVER."""
    low, high = model.nodes[node].first_piece, model.nodes[node].stop_piece - 1
    if high < low or ready_s > model.pieces[high].last_start_s:
        return NEVER, NEVER
    while low < high:
        middle = (low + high) >> 1
        if model.pieces[middle].last_start_s < ready_s:
            low = middle + 1
        else:
            high = middle
    piece = model.pieces[low]
    start_s = max(ready_s, piece.first_start_s)
    return start_s, start_s + duration_s(piece, start_s)


@inlined
def duration_s(piece: Record, start_s: float) -> float:
    if piece.slope == 0:
        return float(piece.duration_s)
    return float(piece.duration_s + piece.slope * (start_s - piece.first_start_s))


@inlined
def last_start_s(model: Model, node: int, deadline_s: float) -> float:
    """The latest start that ends by the deadline, for a node that can meet it."""
    low, high = model.nodes[node].first_piece, model.nodes[node].stop_piece - 1
    while low < high:
        middle = (low + high + 1) >> 1
        if model.pieces[middle].first_start_s + model.pieces[middle].duration_s > deadline_s:
            high = middle - 1
        else:
            low = middle
    piece = model.pieces[low]
    start_s = deadline_s - piece.duration_s
    if piece.slope != 0:
        start_s = piece.first_start_s + (start_s - piece.first_start_s) / max(1 + piece.slope, 1e-9)
    return float(min(start_s, piece.last_start_s))


@inlined
def visit_after(
    model: Model, origin: int, mounted: int, node: int, leave_s: float, not_before_s: float
) -> tuple[float, float, float]:
    """The transition, start and end of the earliest visit to `node` on leaving `origin`."""
    gap_s, arrive_s = 0.0, leave_s
    start_s, end_s = -1.0, -1.0
    # An alt-az mount chases a target that moves during the slew.
    while start_s < NEVER:
        needed_s = transition_s(model, origin, mounted, node, leave_s, arrive_s)
        if leave_s + needed_s <= start_s:
            return max(gap_s, needed_s), start_s, end_s
        gap_s = needed_s + CHASE_MARGIN_S * (start_s >= 0)
        start_s, end_s = first_visit(model, node, max(leave_s + gap_s, not_before_s))
        if not depends_on_time(model.mount):
            break
        arrive_s = start_s
    return gap_s, start_s, end_s


@inlined
def curve_at(model: Model, node: int, start_s: float) -> float:
    curve, steps = (
        model.nodes[node].curve,
        min(max(start_s, 0.0), model.length_s) * (1 / CURVE_STEP_S),
    )
    step = int(steps)
    before, after = model.curves[curve, step], model.curves[curve, step + 1]
    return float(before + (after - before) * (steps - step))


@inlined
def earned(model: Model, node: int, start_s: float) -> float:
    return curve_at(model, node, start_s) if model.timed else float(model.nodes[node].priority)


@kernel
def fill_transitions(model: Model, node: int, mounted: int, leave_s: Floats, out_s: Floats) -> None:
    """From the node before, at each of some times, whether or not the node can then start."""
    for index in range(len(leave_s)):
        out_s[index] = 0.0
        for _ in range(8):
            needed_s = transition_s(
                model, node - 1, mounted, node, leave_s[index], leave_s[index] + out_s[index]
            )
            out_s[index] = max(out_s[index], needed_s)


@kernel
def fill_least_transitions(model: Model, origins: Ints, nodes: Ints, out_s: Floats) -> None:
    for row in range(len(origins)):
        own = nodes[min(row, len(nodes) - 1)]
        for column in range(len(own)):
            out_s[row, column] = least_transition_s(model, origins[row], own[column])
