"""The survey's step, which replay, every scheduler, the environment and the live loop all take."""

import math

import numpy as np

from skysched.core.arrays import Floats, Ints, Record
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.sky.ephemeris import TURN_RAD_PER_S, sin_altitude
from skysched.survey.cadence.epochs import note_visit
from skysched.survey.model import NOTHING, Model
from skysched.survey.objectives import curve_at
from skysched.survey.state import NEVER, State, night_at, on_trial
from skysched.survey.timing import arrival_s, end_axes_deg
from skysched.survey.view import (
    CELLS_A_RAD,
    along,
    cell_of,
    equatorial_rad,
    fiducial_tau,
    in_window,
    lobes_at,
    may_be_moonlit,
    weather_for,
    zenith_and_drift,
)
from skysched.telescope.mount import (
    changes_filter,
    depends_on_time,
)

BROKEN = -1.0
_IDLE_S = 60.0
_RISE_IN_A_SLEW = 0.2  # In the sine of altitude: three quarters of an hour's worth.
_PROMPT_S = 300.0  # Within so long, a sequence may go on.


@inlined
def value_of(model: Model, row: Record, depth_s: float) -> float:
    return float(row.weight * curve_at(model.curve, depth_s * row.per_scale))


@inlined
def is_wanted(model: Model, state: State, index: int) -> bool:
    row = model.rows[index]
    return bool(row.weight > 0 and state.rows[index].depth_s * row.per_scale < model.saturation)


def wanted_rows(model: Model, state: State) -> Ints:
    """All for which `is_wanted` holds."""
    short = state.rows.depth_s * model.rows.per_scale < model.saturation
    return np.flatnonzero((model.rows.weight > 0) & short)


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
def tau_within_limits(model: Model, index: int, now: int, start_s: float) -> float:
    """The fiducial τ of a visit that starts in or after the slot `now`, or BROKEN."""
    row = model.rows[index]
    end_s = start_s + row.visit_s
    if end_s > model.slots[now].span_end_s or not in_window(model, row, start_s, end_s):
        return BROKEN

    hour_angle, dec = equatorial_rad(model, row, now, start_s)
    turn_rad = row.visit_s * TURN_RAD_PER_S
    lowest_rad = hour_angle + turn_rad
    if hour_angle <= math.pi <= lowest_rad:
        lowest_rad = math.pi
    elif abs(hour_angle - math.pi) < abs(lowest_rad % (2 * math.pi) - math.pi):
        lowest_rad = hour_angle
    dec_cell, cell = cell_of(hour_angle, dec)
    if (
        sin_altitude(model.latitude_rad, lowest_rad, dec) < row.sin_floor
        or (hour_angle + turn_rad) * CELLS_A_RAD > cell + model.clear_cells[dec_cell, cell]
    ):
        return BROKEN
    if model.mount.high_deg < NEVER and not (
        model.mount.low_deg <= end_axes_deg(model, row, now, end_s)[0] <= model.mount.high_deg
    ):
        return BROKEN
    first = slot_at(model, now, start_s)
    for slot in range(first, slot_at(model, first, end_s - 1e-6) + 1):
        if may_be_moonlit(row, model.slots[slot]):
            return BROKEN

    middle = slot_at(model, first, start_s + row.visit_s / 2)
    height = sin_altitude(model.latitude_rad, hour_angle + turn_rad / 2, dec)
    return float(fiducial_tau(model, row.band, middle, height, lobes_at(model, row, middle)))


@inlined
def is_its_turn(model: Model, state: State, index: int) -> bool:
    """Tilings come in order and on different nights, and a sequence's rows back to back."""
    clock, row = state.clock[0], model.rows[index]
    if row.follows:
        return bool(clock.at == index - 1 and clock.time_s < clock.left_s + _PROMPT_S)
    if row.series == NOTHING:
        return True
    tonight, series = night_at(clock.time_s), state.rows[row.series]
    if series.turn_night == tonight and series.turn_row != index:
        return False
    return bool(row.previous == NOTHING or state.rows[row.previous].since_night < tonight)


@inlined
def filter_changes_after(state: State, row: Record, time_s: float) -> int:
    """Tonight's count, once a row is visited. A filter that is set by day is free."""
    clock = state.clock[0]
    if night_at(clock.left_s) < night_at(time_s):
        return 0
    return int(clock.filter_changes + changes_filter(clock.filter, row.filter))


@inlined
def filter_changes_left(model: Model, state: State) -> int:
    """Tonight."""
    clock = state.clock[0]
    made = clock.filter_changes * (night_at(clock.left_s) == night_at(clock.time_s))
    return int(model.most_filter_changes - made)


@subroutine
def preview_one(model: Model, state: State, index: int) -> tuple[float, float]:
    """As `preview`, without regard for the rest of a sequence."""
    clock, row = state.clock[0], model.rows[index]
    if clock.time_s == NEVER or row.weight == 0 or not is_its_turn(model, state, index):
        return NEVER, 0.0
    if filter_changes_after(state, row, clock.time_s) > model.most_filter_changes:
        return NEVER, 0.0
    start_s = arrival_s(model, state, index)
    if start_s < state.fields[row.place].ready_s:
        return NEVER, 0.0
    tau = tau_within_limits(model, index, clock.slot, start_s)
    return (NEVER, 0.0) if tau == BROKEN else (start_s, tau)


@kernel
def preview(model: Model, state: State, index: int) -> tuple[float, float]:
    """The start of a visit decided now, or NEVER if it breaks a limit, and its fiducial τ.

    A sequence may be begun only if all of it fits.
    """
    start_s, tau = preview_one(model, state, index)
    if model.rows[index].following != NOTHING and not model.rows[index].follows:
        trial, last_s = on_trial(state), start_s
        while last_s < NEVER and model.rows[index].following != NOTHING:
            try_out(model, trial, index, last_s)
            index = model.rows[index].following
            last_s = preview_one(model, trial, index)[0]
        if last_s == NEVER:
            return NEVER, 0.0
    return start_s, tau


@subroutine
def _stand_after(model: Model, state: State, index: int, end_s: float) -> None:
    clock, row = state.clock[0], model.rows[index]
    clock.filter_changes = filter_changes_after(state, row, end_s - 1e-6)
    clock.at, clock.left_s, clock.filter = index, end_s, row.filter
    clock.x, clock.y, clock.z = row.x, row.y, row.z
    clock.ra_deg, clock.dec_deg = row.ra_deg, row.dec_deg
    if depends_on_time(model.mount):
        clock.axes_deg[0], clock.axes_deg[1] = end_axes_deg(model, row, clock.slot, end_s)


@inlined
def try_out(model: Model, trial: State, index: int, start_s: float) -> None:
    """Move a trial's clock and pointing past a visit. It counts nothing, and meets no weather."""
    clock, end_s = trial.clock[0], start_s + model.rows[index].visit_s
    _stand_after(model, trial, index, end_s)
    clock.time_s, clock.slot = end_s, slot_at(model, clock.slot, end_s - 1e-6)


@inlined
def deepen(model: Model, state: State, index: int, added_s: float) -> float:
    """Returns the rise in the score, for an objective of depth."""
    row, own, was_wanted = model.rows[index], state.rows[index], is_wanted(model, state, index)
    own.depth_s += added_s
    finishes = was_wanted and not is_wanted(model, state, index)
    state.clock[0].unfinished -= finishes
    reward = value_of(model, row, own.depth_s) - own.value
    own.value += reward
    if not model.counts_fields:
        return float(reward)
    whole = state.rows[row.whole]
    whole.progress += reward
    whole.lacking -= finishes
    return float(row.whole_worth * (finishes and whole.lacking == 0))


@kernel
def credit(model: Model, state: State, index: int, end_s: float, tau: float) -> float:
    """Count a visit that has been made. Returns the reward: the rise in the score."""
    row, own, tonight = model.rows[index], state.rows[index], night_at(end_s - 1e-6)
    _stand_after(model, state, index, end_s)
    own.last_night = tonight
    if row.min_gap_s > 0:
        state.fields[row.place].ready_s = end_s + row.min_gap_s
    if row.series != NOTHING:
        state.rows[row.series].turn_row, state.rows[row.series].turn_night = index, tonight
    if tau > 0 and tau >= row.least_tau:
        own.since_night = min(own.since_night, tonight)
    reward = deepen(model, state, index, row.open_s * tau * (tau >= row.least_tau))
    if model.counts_epochs:
        reward = note_visit(model, state, index, end_s - row.visit_s, tau)
    state.clock[0].score += reward
    return reward


@inlined
def _take_one(model: Model, state: State, index: int, start_s: float, tau: float) -> float:
    clock, row = state.clock[0], model.rows[index]
    end_s = start_s + row.visit_s
    for slot in range(clock.slot, slot_at(model, clock.slot, end_s - 1e-6) + 1):
        if model.weather_factor[slot] == 0:
            move_clock(model, state, model.slots[slot].start_s)
            return 0.0
    entry, middle = state.log[clock.visits], slot_at(model, clock.slot, start_s + row.visit_s / 2)
    entry.row, entry.start_s, entry.tau = index, start_s, tau * model.weather_factor[middle]
    clock.visits += 1
    reward = credit(model, state, index, end_s, tau * weather_for(model, row, middle))
    move_clock(model, state, end_s)
    return reward


@kernel
def take(model: Model, state: State, index: int) -> tuple[bool, float]:
    """Visit a row, or idle if it is NOTHING or breaks a limit. Returns which, and the reward.

    The rest of its sequence follows. A visit during which the dome closes is lost: it earns
    nothing, and is not logged.
    """
    clock, reward = state.clock[0], 0.0
    start_s, tau = (NEVER, 0.0) if index == NOTHING else preview(model, state, index)
    if start_s == NEVER:
        move_clock(model, state, clock.time_s + _IDLE_S)
        return False, 0.0
    while start_s < NEVER:
        reward += _take_one(model, state, index, start_s, tau)
        index = model.rows[index].following
        if index == NOTHING or clock.time_s > clock.left_s:
            break
        start_s, tau = preview_one(model, state, index)
    return True, reward


@kernel
def goes_on(state: State, until_s: float) -> bool:
    return bool(state.clock[0].time_s < until_s and state.clock[0].unfinished > 0)


@kernel
def replay(model: Model, state: State, rows: Ints, not_before_s: Floats) -> int:
    """Returns how many of the visits could be made, before the first that cannot."""
    clock = state.clock[0]
    for visit in range(len(rows)):
        if clock.visits == visit:  # Or else it came with its sequence.
            move_clock(model, state, max(clock.time_s, not_before_s[visit]))
            take(model, state, rows[visit])
        if clock.visits == visit or state.log[visit].row != rows[visit]:
            return visit
    return len(rows)


@kernel
def credit_all(model: Model, state: State, depth_s: Floats) -> None:
    """Count each row's depth from before the survey resumed."""
    for index in range(len(depth_s)):
        reward = deepen(model, state, index, depth_s[index])
        state.clock[0].score += reward * (not model.counts_epochs)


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
    clock = state.clock[0]
    zenith = zenith_and_drift(model, clock.slot, min(clock.time_s, model.slots[-1].end_s))[0]
    for index, row in enumerate(model.rows):
        may_rise = along(row, zenith) > row.sin_floor - _RISE_IN_A_SLEW
        start_s[row.target], tau[row.target] = (
            preview(model, state, index) if may_rise else (NEVER, 0.0)
        )
