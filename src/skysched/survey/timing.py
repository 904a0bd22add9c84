"""When the telescope can reach a row."""

import math

from skysched.core.arrays import Record
from skysched.core.compiled import inlined, subroutine
from skysched.survey.model import Model
from skysched.survey.state import NEVER, State
from skysched.survey.view import equatorial_rad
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


@subroutine
def row_axes_deg(model: Model, row: Record, slot: int, time_s: float) -> tuple[float, float]:
    """Hour angle, or azimuth and altitude. A visit begins on the wrap with most room."""
    mount, (hour_angle, dec) = model.mount, equatorial_rad(model, row, slot, time_s)
    if mount.model != ALT_AZ:
        return math.degrees(hour_angle), 0.0
    azimuth, altitude = axes_deg(model.latitude_rad, hour_angle, dec)
    if mount.high_deg < NEVER:
        azimuth = near_deg(azimuth, (mount.low_deg + mount.high_deg) / 2)
    return azimuth, altitude


@inlined
def end_axes_deg(model: Model, row: Record, slot: int, end_s: float) -> tuple[float, float]:
    around, towards = row_axes_deg(model, row, slot, end_s)
    if model.mount.high_deg < NEVER:
        around = near_deg(around, row_axes_deg(model, row, slot, end_s - row.visit_s)[0])
    return around, towards


@inlined
def least_transition_s(model: Model, state: State, row: Record) -> float:
    clock = state.clock[0]
    if clock.left_s == -NEVER:
        return 0.0
    slew_s = least_slew_s(model.mount, clock, row)
    return float(
        overhead_s(model.mount, slew_s, changes_filter(clock.filter, row.filter))
        + row.acquisition_s
    )


@subroutine
def transition_s(model: Model, state: State, index: int, arrive_s: float) -> float:
    clock, row, mount = state.clock[0], model.rows[index], model.mount
    if not depends_on_time(mount):
        return least_transition_s(model, state, row)
    left_deg, reached_deg = clock.axes_deg, row_axes_deg(model, row, clock.slot, arrive_s)
    if mount.model == ALT_AZ:
        slew_s = axes_slew_s(mount, (left_deg[0], left_deg[1]), reached_deg)
    else:
        slew_s = least_slew_s(mount, clock, row)
        slew_s += flip_s(mount, math.radians(left_deg[0]), math.radians(reached_deg[0]))
    return float(
        overhead_s(mount, slew_s, changes_filter(clock.filter, row.filter)) + row.acquisition_s
    )


@inlined
def arrival_s(model: Model, state: State, index: int) -> float:
    """An alt-az mount chases a field that moves during the slew."""
    clock = state.clock[0]
    start_s, margin_s = clock.time_s, 0.0
    if clock.left_s == -NEVER:
        return float(max(start_s, model.slots[0].start_s + model.rows[index].acquisition_s))
    while True:
        arrive_s = clock.left_s + transition_s(model, state, index, start_s)
        if arrive_s <= start_s or not depends_on_time(model.mount):
            return float(max(arrive_s, start_s))
        start_s, margin_s = arrive_s + margin_s, CHASE_MARGIN_S
