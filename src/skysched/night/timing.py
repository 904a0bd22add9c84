"""The night's step: when a visit can start after another, and when it then ends."""

import math

from skysched.core.arrays import Floats, Ints, Record
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.night.model import TAU_STEP_S, TRACK_STEP_S, Model
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.telescope.mount import (
    ALT_AZ,
    CHASE_MARGIN_S,
    axes_deg,
    axes_slew_s,
    changes_filter,
    least_slew_s,
    overhead_s,
)

NEVER = math.inf
_NEAR_ZENITH_DEG = 82.0  # Above it, azimuth swings too fast for a table.


@inlined
def _is_free(model: Model, origin: int, node: int) -> bool:
    return node == model.park or (origin == model.park and not model.starts_pointed)


@inlined
def least_transition_s(model: Model, origin: int, node: int) -> float:
    """The transition, or where that depends on the time, a value that it never beats."""
    if len(model.least_transition_s):
        return float(model.least_transition_s[origin, node])
    if _is_free(model, origin, node):
        return 0.0
    a, b = model.aims[origin], model.aims[node]
    return float(
        overhead_s(model.mount, least_slew_s(model.mount, a, b), changes_filter(a.filter, b.filter))
    )


@inlined
def _axes_deg(model: Model, node: int, time_s: float) -> tuple[float, float]:
    tracks, steps = model.tracks_deg, min(time_s, model.length_s) * (1 / TRACK_STEP_S)
    step = int(steps)
    if tracks[node, step, 1] > _NEAR_ZENITH_DEG:
        return _exact_axes_deg(model, node, time_s)
    late = steps - step
    return (
        tracks[node, step, 0] * (1 - late) + tracks[node, step + 1, 0] * late,
        tracks[node, step, 1] * (1 - late) + tracks[node, step + 1, 1] * late,
    )


@subroutine
def _exact_axes_deg(model: Model, node: int, time_s: float) -> tuple[float, float]:
    hour_angle_rad = (time_s - model.nodes[node].transit_s) * TURN_RAD_PER_S
    azimuth, altitude = axes_deg(model.latitude_rad, hour_angle_rad, model.nodes[node].dec_rad)
    return azimuth, altitude


@inlined
def transition_s(
    model: Model, origin: int, mounted: int, node: int, leave_s: float, arrive_s: float
) -> float:
    """`mounted` is the filter that is in place on leaving `origin`."""
    fixed = model.mount.model != ALT_AZ and not model.carries_filter
    if fixed or _is_free(model, origin, node):
        return least_transition_s(model, origin, node)
    if model.mount.model == ALT_AZ:
        slew_s = axes_slew_s(
            model.mount, _axes_deg(model, origin, leave_s), _axes_deg(model, node, arrive_s)
        )
    else:
        slew_s = _least_slew_s(model, origin, node)
    return float(overhead_s(model.mount, slew_s, changes_filter(mounted, model.aims[node].filter)))


@subroutine
def _least_slew_s(model: Model, origin: int, node: int) -> float:
    return float(least_slew_s(model.mount, model.aims[origin], model.aims[node]))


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
        if model.mount.model != ALT_AZ:
            break
        arrive_s = start_s
    return gap_s, start_s, end_s


@inlined
def tau_at(model: Model, node: int, time_s: float) -> float:
    steps = time_s * (1 / TAU_STEP_S)
    step = int(steps)
    before, after = model.tau[node, step], model.tau[node, step + 1]
    return float(before + (after - before) * (steps - step))


@kernel
def fill_least_transitions(model: Model, origins: Ints, nodes: Ints, out_s: Floats) -> None:
    for row in range(len(origins)):
        for column in range(len(nodes)):
            out_s[row, column] = least_transition_s(model, origins[row], nodes[column])
