"""Carrying blocks out, one visit at a time, through whatever the weather does to them."""

from skysched.core.arrays import Record
from skysched.core.compiled import inlined, kernel, subroutine
from skysched.survey.cadence.epochs import earning, is_lone, recent
from skysched.survey.cadence.workspace import Workspace
from skysched.survey.model import NOTHING, Model
from skysched.survey.state import NEVER, State, night_at, on_trial
from skysched.survey.step import goes_on, move_clock, preview, preview_one, take
from skysched.survey.view import weather_for

NEEDS_A_BLOCK = -2


@kernel
def choose_in_block(model: Model, state: State, workspace: Workspace) -> int:
    """A row, NOTHING or NEEDS_A_BLOCK. To wait for a pair's least gap, it moves the clock."""
    clock, tonight = state.clock[0], night_at(state.clock[0].time_s)
    index = _opening(model, state, workspace)
    if index == NOTHING:
        index = _closing(model, state, workspace.block[0])
    free = workspace.block[0].next_s <= clock.time_s and night_at(clock.time_s) == tonight
    return NEEDS_A_BLOCK if index == NOTHING and free else index


@kernel
def run_block(model: Model, state: State, workspace: Workspace, until_s: float) -> None:
    """Until this time, or until the next block is to be planned."""
    while goes_on(state, until_s):
        index = choose_in_block(model, state, workspace)
        if index == NEEDS_A_BLOCK:
            return
        take(model, state, index)


@subroutine
def _opening(model: Model, state: State, workspace: Workspace) -> int:
    """The first pass goes on until its time is up. Progress is read from the state."""
    clock, block = state.clock[0], workspace.block[0]
    while block.cursor < block.length and clock.time_s < block.turn_s:
        index = workspace.queue[block.cursor]
        row = model.rows[index]
        fresh = state.fields[row.place].seen_s < block.began_s
        if (
            fresh
            and weather_for(model, row, clock.slot) > 0
            and preview(model, state, index)[0] < NEVER
        ):
            return int(index)
        block.cursor += 1
    return NOTHING


@subroutine
def _closing(model: Model, state: State, block: Record) -> int:
    """The second visit of the oldest pair that can still be made."""
    clock = state.clock[0]
    for back in range(len(state.recent), 0, -1):
        entry = recent(state, back)
        if not is_lone(model, state, entry):
            continue
        opener = model.rows[entry.row]
        own = state.fields[opener.place]
        trial = on_trial(state)
        due_s = max(entry.start_s + model.least_pair_gap_s + 1e-3, own.ready_s, clock.time_s)
        trial.clock[0].time_s = due_s
        index = _closer(model, trial, block, opener)
        if (
            index != NOTHING
            and preview_one(model, trial, index)[0] <= entry.start_s + model.most_pair_gap_s
        ):
            block.second_band = model.rows[index].band
            move_clock(model, state, due_s)
            return index if clock.time_s == due_s else NOTHING
    return NOTHING


@inlined
def _closer(model: Model, state: State, block: Record, opener: Record) -> int:
    """In the block's second band; or for a visit that no block planned, in the best other one."""
    field, chosen, most = model.fields[opener.place], NOTHING, 0.0
    for index in range(field.first_row, field.stop_row):
        row = model.rows[index]
        planned = block.second_band != NOTHING and block.second_band != opener.band
        if row.band != opener.band and (row.band == block.second_band or not planned):
            tau = preview_one(model, state, index)[1] * weather_for(model, row, state.clock[0].slot)
            if earning(row, tau) > most:
                chosen, most = index, earning(row, tau)
    return chosen
