"""What visits earn under the cadence objective.

An epoch is two visits to a field in one night, in different bands and within the pair gap; or one
whole sequence. It earns priority × quality × timeliness, and a lone visit earns nothing.
"""

import math

from skysched.core.arrays import Floats, Ints, Record, Records
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.core.times import DAY_S
from skysched.model.programmes import BEYOND_SHARE
from skysched.survey.model import NOTHING, Model
from skysched.survey.state import NEVER, State, night_at

LAPSED = 0.5  # What is earned by a field's first epoch, or by one after twice the cadence.
_ROUNDING_S = 0.01  # Plans are written to the millisecond.


@inlined
def timeliness(gap_d: float, cadence_d: float) -> float:
    return LAPSED if gap_d > 2 * cadence_d else min(gap_d / cadence_d, 1.0)


@inlined
def earning(row: Record, tau: float) -> float:
    """A visit's part of an epoch on cadence. Quality is the share of the best signal-to-noise."""
    return float(row.epoch_worth * math.sqrt(tau * row.per_best_tau))


@inlined
def recent(state: State, back: int) -> Record:
    """The last visit is 1 back."""
    return state.recent[(state.clock[0].noted - back) % len(state.recent)]


@inlined
def is_lone(model: Model, state: State, entry: Record) -> bool:
    """Whether a recent visit is still waiting for the other of its pair."""
    if entry.start_s + model.most_pair_gap_s < state.clock[0].time_s or entry.earning <= 0:
        return False
    place = model.rows[entry.row].place
    return bool(
        state.fields[place].epoch_night < night_at(entry.start_s)
        and not model.fields[place].sequence
    )


@inlined
def _partner(model: Model, state: State, row: Record, start_s: float) -> int:
    """How far back the best visit is that would make a pair with this one; or 0."""
    opens_s, best, most = start_s - model.most_pair_gap_s - _ROUNDING_S, 0, 0.0
    opens_s = max(opens_s, night_at(start_s) * DAY_S)
    if state.fields[row.place].seen_s < opens_s:
        return 0
    for back in range(1, len(state.recent) + 1):
        entry = recent(state, back)
        if entry.start_s < opens_s:
            break
        other, gap_s = model.rows[entry.row], start_s - entry.start_s
        pairs = other.place == row.place and other.band != row.band
        if pairs and entry.earning > most and gap_s >= model.least_pair_gap_s - _ROUNDING_S:
            best, most = back, entry.earning
    return best


@inlined
def _worth_now(model: Model, state: State, place: int, start_s: float) -> float:
    """The factor on an epoch's earnings, for the field's gap and its programme's time."""
    field = model.fields[place]
    programme = state.programmes[field.programme]
    within = programme.spent_s + field.epoch_s <= programme.allotted_s
    gap_d = night_at(start_s) - state.fields[place].epoch_night
    return timeliness(gap_d, field.cadence_d) * (1.0 if within else BEYOND_SHARE)


@subroutine
def note_visit(model: Model, state: State, index: int, start_s: float, tau: float) -> float:
    """Returns what the visit earns by ending an epoch."""
    row, last = model.rows[index], recent(state, 1)
    field, own = model.fields[row.place], state.fields[row.place]
    earned, total, pair_gap_s = earning(row, tau), 0.0, NEVER
    if row.follows:
        unbroken = last.row == index - 1 and night_at(last.start_s) == night_at(start_s)
        earned = earned + last.earning if unbroken else -NEVER
        total = earned if row.following == NOTHING else 0.0
    back = 0 if field.sequence or earned == 0 else _partner(model, state, row, start_s)
    if back:
        total = earned + recent(state, back).earning
        pair_gap_s = start_s - recent(state, back).start_s
    entry = recent(state, 0)
    entry.row, entry.start_s, entry.earning, entry.reward = index, start_s, earned, 0.0
    entry.gap_d, entry.pair_gap_s = night_at(start_s) - own.epoch_night, pair_gap_s
    if total > 0 and entry.gap_d > 0:
        entry.reward = total * _worth_now(model, state, row.place, start_s)
        own.epoch_night = night_at(start_s)
        state.programmes[field.programme].spent_s += field.epoch_s
    own.seen_s, own.visits = start_s, own.visits + 1
    state.rows[index].visits += 1
    state.clock[0].noted += 1
    return float(entry.reward)


@subroutine
def prospect(model: Model, state: State, index: int, tau: float) -> float:
    """What a visit now would earn; or if it only begins an epoch, its own part of that."""
    row, now_s = model.rows[index], state.clock[0].time_s
    field, earned = model.fields[row.place], earning(row, tau)
    if not field.sequence and state.fields[row.place].seen_s > now_s - model.most_pair_gap_s:
        back = _partner(model, state, row, now_s)
        earned = earned + recent(state, back).earning if back else 0.0
    return float(earned * _worth_now(model, state, row.place, now_s) * (field.epoch_worth > 0))


@kernel
def note_visits(
    model: Model, state: State, rows: Ints, start_s: Floats, tau: Floats, noted: Records
) -> None:
    """Of any visits in time order."""
    for visit in range(len(rows)):
        state.clock[0].score += note_visit(model, state, rows[visit], start_s[visit], tau[visit])
        noted[visit] = recent(state, 1)
