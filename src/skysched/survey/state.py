"""How far a survey has come."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Records, records
from skysched.core.compiled import inlined
from skysched.core.times import DAY_S
from skysched.model.problem import Decisions
from skysched.survey.model import NOTHING, Model
from skysched.telescope.mount import AIM, ANY_FILTER

NEVER = math.inf
_MOST_RECENT = 100_000

_CLOCK = [
    ("time_s", "f8"),  # NEVER once the survey is over.
    ("slot", "i8"),
    ("at", "i8"),  # The row last visited, or NOTHING.
    *AIM,  # Where the telescope stands, which may be off the list.
    ("left_s", "f8"),  # When the last visit ended; −NEVER if the next needs no transition.
    ("axes_deg", "f8", 2),  # And where the axes stood.
    ("filter_changes", "i8"),  # In the night of the last visit.
    ("visits", "i8"),
    ("noted", "i8"),  # Visits that have entered `recent`.
    ("unfinished", "i8"),
    ("score", "f8"),
]
_ROW = [
    ("depth_s", "f8"),
    ("value", "f8"),
    ("last_night", "f8"),
    ("visits", "i8"),
    ("since_night", "f8"),  # Of its first exposure that counted.
    # These are kept by one row for the others of its field, or of its tilings.
    ("lacking", "i8"),
    ("progress", "f8"),
    ("turn_row", "i8"),
    ("turn_night", "f8"),
]
_FIELD = [
    ("ready_s", "f8"),  # The end of its least gap.
    ("seen_s", "f8"),  # The start of its last visit.
    ("epoch_night", "f8"),
    ("visits", "i8"),
]
_VISIT = [("row", "i8"), ("start_s", "f8"), ("tau", "f8")]
RECENT = [
    ("row", "i8"),
    ("start_s", "f8"),
    ("earning", "f8"),  # What it would add to an epoch on cadence. In a sequence, the sum so far.
    # If it ended an epoch:
    ("reward", "f8"),
    ("gap_d", "f8"),
    ("pair_gap_s", "f8"),
]
_PROGRAMME = [("allotted_s", "f8"), ("spent_s", "f8")]


class State(NamedTuple):
    clock: Records  # Two records: the clock, and a spare on which to try visits out.
    rows: Records
    fields: Records
    log: Records
    recent: Records  # A ring of the last visits, for cadence.
    programmes: Records

    def copy(self) -> State:
        return State._make(part.copy() for part in self)

    @property
    def made(self) -> Records:
        return self.log[: self.clock[0].visits]

    def decisions(self, model: Model) -> Decisions:
        return Decisions(model.rows.target[self.made.row], self.made.start_s.copy())


def blank_state(model: Model, most_visits: int, allotted_s: Floats) -> State:
    wanted = model.rows.weight > 0
    lacking = np.bincount(model.rows.whole[wanted], minlength=len(wanted))
    in_a_gap = int(model.most_pair_gap_s / model.rows.cycle_s.min()) + 2
    return State(
        records(2, _CLOCK, at=NOTHING, filter=ANY_FILTER, left_s=-NEVER, unfinished=wanted.sum()),
        records(
            len(wanted),
            _ROW,
            lacking=lacking,
            last_night=-NEVER,
            since_night=NEVER,
            turn_night=-NEVER,
        ),
        records(len(model.fields), _FIELD, ready_s=-NEVER, seen_s=-NEVER, epoch_night=-NEVER),
        records(most_visits, _VISIT),
        records(min(in_a_gap, _MOST_RECENT), RECENT, start_s=-NEVER),
        records(len(allotted_s), _PROGRAMME, allotted_s=allotted_s),
    )


@inlined
def on_trial(state: State) -> State:
    """The same state on the spare clock, which is set to the present."""
    state.clock[1] = state.clock[0]
    return State(
        state.clock[1:], state.rows, state.fields, state.log, state.recent, state.programmes
    )


@inlined
def night_at(time_s: float) -> float:
    """From 0."""
    return float(np.floor(time_s / DAY_S))
