"""The survey's step, which replay, every scheduler, the environment and the live loop all take."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Record, Records, records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.model.problem import Decisions
from skysched.sky.ephemeris import TURN_RAD_PER_S, sin_altitude
from skysched.survey.model import Model
from skysched.survey.objectives import curve_at
from skysched.survey.view import (
    CELLS_A_RAD,
    cell_of,
    equatorial_rad,
    fiducial_tau,
    in_window,
    lobes_at,
    may_be_moonlit,
)
from skysched.telescope.mount import (
    AIM,
    ALT_AZ,
    ANY_FILTER,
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
NOTHING = -1
_IDLE_S = 60.0

_CLOCK = [
    ("time_s", "f8"),  # NEVER once the survey is over.
    ("slot", "i8"),
    ("at", "i8"),  # The row last visited, or NOTHING.
    *AIM,  # Where the telescope stands, which may be off the list.
    ("left_s", "f8"),  # When the last visit ended; −NEVER if the next needs no transition.
    ("axes_deg", "f8", 2),  # And where the axes stood.
    ("visits", "i8"),
    ("unfinished", "i8"),
    ("score", "f8"),
]
_DEPTH = [("depth_s", "f8"), ("value", "f8")]
_VISIT = [("row", "i8"), ("start_s", "f8"), ("tau", "f8")]


class State(NamedTuple):
    clock: Records  # One record.
    rows: Records
    ready_s: Floats  # By field: the end of its least gap.
    log: Records

    def copy(self) -> "State":
        return State._make(part.copy() for part in self)

    @property
    def made(self) -> Records:
        return self.log[: self.clock[0].visits]

    def decisions(self, model: Model) -> Decisions:
        return Decisions(model.rows.target[self.made.row], self.made.start_s.copy())


def blank_state(model: Model, most_visits: int) -> State:
    unfinished = np.count_nonzero(model.rows.weight > 0)
    clock = records(1, _CLOCK, at=NOTHING, filter=ANY_FILTER, left_s=-NEVER, unfinished=unfinished)
    ready_s = np.full(len(model.fields), -NEVER)
    return State(clock, records(len(model.rows), _DEPTH), ready_s, records(most_visits, _VISIT))


@inlined
def value_of(model: Model, row: Record, depth_s: float) -> float:
    return float(row.weight * curve_at(model.curve, depth_s * row.per_scale))


@inlined
def is_wanted(model: Model, state: State, index: int) -> bool:
    row = model.rows[index]
    return bool(row.weight > 0 and state.rows[index].depth_s * row.per_scale < model.saturation)


@inlined
def slot_at(model: Model, first: int, time_s: float) -> int:
    """The slot, from `first` on, that holds or follows a time; or else the last."""
    while first + 1 < len(model.slots) and model.slots[first].end_s <= time_s:
        first += 1
    return first


@kernel
def move_clock(model: Model, state: State, time_s: float) -> None:
    """Go to the first moment, from `time_s` on, at which the dome is open."""
    clock = state.clock[0]
    while model.slots[clock.slot].end_s <= time_s or model.weather_factor[clock.slot] == 0:
        if clock.slot + 1 == len(model.slots):
            clock.time_s = NEVER
            return
        clock.slot += 1
    clock.time_s = max(time_s, model.slots[clock.slot].start_s)


@subroutine
def _axes_deg(model: Model, row: Record, slot: int, time_s: float) -> tuple[float, float]:
    """Hour angle, or azimuth and altitude. A visit begins on the wrap with most room."""
    mount, (hour_angle, dec) = model.mount, equatorial_rad(model, row, slot, time_s)
    if mount.model != ALT_AZ:
        return math.degrees(hour_angle), 0.0
    azimuth, altitude = axes_deg(model.latitude_rad, hour_angle, dec)
    if mount.high_deg < NEVER:
        azimuth = near_deg(azimuth, (mount.low_deg + mount.high_deg) / 2)
    return azimuth, altitude


@inlined
def _end_axes_deg(model: Model, row: Record, slot: int, end_s: float) -> tuple[float, float]:
    around, towards = _axes_deg(model, row, slot, end_s)
    if model.mount.high_deg < NEVER:
        around = near_deg(around, _axes_deg(model, row, slot, end_s - row.visit_s)[0])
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
    left_deg, reached_deg = clock.axes_deg, _axes_deg(model, row, clock.slot, arrive_s)
    if mount.model == ALT_AZ:
        slew_s = axes_slew_s(mount, (left_deg[0], left_deg[1]), reached_deg)
    else:
        slew_s = least_slew_s(mount, clock, row)
        slew_s += flip_s(mount, math.radians(left_deg[0]), math.radians(reached_deg[0]))
    return float(
        overhead_s(mount, slew_s, changes_filter(clock.filter, row.filter)) + row.acquisition_s
    )


@inlined
def _arrival_s(model: Model, state: State, index: int) -> float:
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


@kernel
def preview(model: Model, state: State, index: int) -> tuple[float, float]:
    """The start of a visit decided now, or NEVER if it breaks a limit, and its fiducial τ."""
    clock, row = state.clock[0], model.rows[index]
    if clock.time_s == NEVER or row.weight == 0:
        return NEVER, 0.0
    start_s = _arrival_s(model, state, index)
    end_s = start_s + row.visit_s
    if start_s < state.ready_s[row.place] or end_s > model.slots[clock.slot].span_end_s:
        return NEVER, 0.0
    if not in_window(model, row, start_s, end_s):
        return NEVER, 0.0

    hour_angle, dec = equatorial_rad(model, row, clock.slot, start_s)
    turn_rad = row.visit_s * TURN_RAD_PER_S
    lowest_rad = hour_angle + turn_rad
    if hour_angle <= math.pi <= lowest_rad:
        lowest_rad = math.pi
    elif math.cos(hour_angle) < math.cos(lowest_rad):
        lowest_rad = hour_angle
    dec_cell, cell = cell_of(hour_angle, dec)
    if (
        sin_altitude(model.latitude_rad, lowest_rad, dec) < row.sin_floor
        or (hour_angle + turn_rad) * CELLS_A_RAD > cell + model.clear_cells[dec_cell, cell]
    ):
        return NEVER, 0.0
    if model.mount.high_deg < NEVER and not (
        model.mount.low_deg
        <= _end_axes_deg(model, row, clock.slot, end_s)[0]
        <= model.mount.high_deg
    ):
        return NEVER, 0.0
    first = slot_at(model, clock.slot, start_s)
    for slot in range(first, slot_at(model, first, end_s - 1e-6) + 1):
        if may_be_moonlit(row, model.slots[slot]):
            return NEVER, 0.0

    middle = slot_at(model, first, start_s + row.visit_s / 2)
    height = sin_altitude(model.latitude_rad, hour_angle + turn_rad / 2, dec)
    return start_s, fiducial_tau(model, row.band, middle, height, lobes_at(model, row, middle))


@inlined
def deepen(model: Model, state: State, index: int, added_s: float) -> float:
    """Returns the reward: the rise in the score."""
    clock, own = state.clock[0], state.rows[index]
    clock.unfinished -= is_wanted(model, state, index)
    own.depth_s += added_s
    clock.unfinished += is_wanted(model, state, index)
    reward = value_of(model, model.rows[index], own.depth_s) - own.value
    own.value += reward
    clock.score += reward
    return float(reward)


@kernel
def credit(model: Model, state: State, index: int, end_s: float, tau: float) -> float:
    """Count a visit that has been made. Returns the reward."""
    clock, row = state.clock[0], model.rows[index]
    clock.at, clock.left_s, clock.filter = index, end_s, row.filter
    clock.x, clock.y, clock.z, clock.ra_deg, clock.dec_deg = (
        row.x,
        row.y,
        row.z,
        row.ra_deg,
        row.dec_deg,
    )
    if row.min_gap_s > 0:
        state.ready_s[row.place] = end_s + row.min_gap_s
    if depends_on_time(model.mount):
        clock.axes_deg[0], clock.axes_deg[1] = _end_axes_deg(model, row, clock.slot, end_s)
    return deepen(model, state, index, row.open_s * tau * (tau >= row.least_tau))


@kernel
def take(model: Model, state: State, index: int) -> tuple[bool, float]:
    """Visit a row, or idle if it is NOTHING or breaks a limit. Returns which, and the reward.

    A visit during which the dome closes is lost: it earns nothing, and is not logged.
    """
    clock = state.clock[0]
    start_s, tau = (NEVER, 0.0) if index == NOTHING else preview(model, state, index)
    if start_s == NEVER:
        move_clock(model, state, clock.time_s + _IDLE_S)
        return False, 0.0
    row = model.rows[index]
    end_s = start_s + row.visit_s
    for slot in range(clock.slot, slot_at(model, clock.slot, end_s - 1e-6) + 1):
        if model.weather_factor[slot] == 0:
            move_clock(model, state, model.slots[slot].start_s)
            return True, 0.0
    entry = state.log[clock.visits]
    entry.row, entry.start_s = index, start_s
    entry.tau = tau * model.weather_factor[slot_at(model, clock.slot, start_s + row.visit_s / 2)]
    clock.visits += 1
    reward = credit(model, state, index, end_s, entry.tau)
    move_clock(model, state, end_s)
    return True, reward


@kernel
def goes_on(state: State, until_s: float) -> bool:
    return bool(state.clock[0].time_s < until_s and state.clock[0].unfinished > 0)


@kernel
def replay(model: Model, state: State, rows: Ints, not_before_s: Floats) -> None:
    """Stops at the first visit that cannot be made."""
    clock = state.clock[0]
    for visit in range(len(rows)):
        move_clock(model, state, max(clock.time_s, not_before_s[visit]))
        take(model, state, rows[visit])
        if clock.visits == visit:
            return


@kernel
def credit_all(model: Model, state: State, depth_s: Floats) -> None:
    """Count each row's depth from before the survey resumed."""
    for index in range(len(depth_s)):
        deepen(model, state, index, depth_s[index])


@kernel
def fill_taus(model: Model, rows: Ints, middle_s: Floats, tau: Floats) -> None:
    """Of any visits in time order."""
    slot = 0
    for visit in range(len(rows)):
        row, slot = model.rows[rows[visit]], slot_at(model, slot, middle_s[visit])
        hour_angle, dec = equatorial_rad(model, row, slot, middle_s[visit])
        height = sin_altitude(model.latitude_rad, hour_angle, dec)
        tau[visit] = fiducial_tau(model, row.band, slot, height, lobes_at(model, row, slot))
        tau[visit] *= model.weather_factor[slot]


@kernel
def fill_starts(model: Model, state: State, start_s: Floats, tau: Floats) -> None:
    """Of a visit decided now, by row of the user's list."""
    for index in range(len(model.rows)):
        target = model.rows[index].target
        start_s[target], tau[target] = preview(model, state, index)
