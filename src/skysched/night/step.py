"""A night played one visit at a time, in kernels: by a replay, a simple scheduler or a learner."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Records, records
from skysched.core.compiled import kernel
from skysched.model.problem import Decisions
from skysched.night.model import Model, decisions_of
from skysched.night.timing import NEVER, earned, least_transition_s, visit_after
from skysched.telescope.mount import filter_after

_CLOCK = [("time_s", "f8"), ("at", "i8"), ("filter", "i8"), ("visits", "i8"), ("priority", "f8")]
_VISIT = [("node", "i8"), ("gap_s", "f8"), ("start_s", "f8"), ("end_s", "f8")]


class State(NamedTuple):
    clock: Records  # One record.
    ready_s: Floats  # By slot: NEVER once visited, or the end of a least gap.
    log: Records
    choices: Records  # What `fill_choices` last found.

    def decisions(self, model: Model) -> Decisions:
        made = self.log[: self.clock[0].visits]
        return decisions_of(model, made.node, made.start_s)


def new_state(model: Model) -> State:
    nodes = model.park
    state = State(
        records(1, _CLOCK), np.empty(nodes), records(nodes, _VISIT), records(nodes, _VISIT)
    )
    restart(model, state)
    return state


@kernel
def restart(model: Model, state: State) -> None:
    clock = state.clock[0]
    clock.time_s, clock.at, clock.visits, clock.priority = 0.0, model.park, 0, 0.0
    clock.filter = model.nodes[model.park].filter
    for node in range(model.park):
        state.ready_s[node] = 0.0 if model.nodes[node].priority > 0 else NEVER


@kernel
def preview(
    model: Model, state: State, node: int, not_before_s: float
) -> tuple[float, float, float]:
    clock = state.clock[0]
    ready_s = max(not_before_s, state.ready_s[model.nodes[node].slot])
    return visit_after(model, clock.at, clock.filter, node, clock.time_s, ready_s)


@kernel
def take(model: Model, state: State, node: int, not_before_s: float) -> bool:
    """Make the visit, waiting if need be. False, and no change, if it cannot be made."""
    gap_s, start_s, end_s = preview(model, state, node, not_before_s)
    if end_s == NEVER:
        return False
    clock = state.clock[0]
    entry = state.log[clock.visits]
    entry.node, entry.gap_s, entry.start_s, entry.end_s = node, gap_s, start_s, end_s
    clock.time_s, clock.at = end_s, node
    clock.filter = filter_after(clock.filter, model.nodes[node].filter)
    clock.visits += 1
    clock.priority += earned(model, node, start_s)
    slot, other = model.nodes[node].slot, model.nodes[node].sibling
    state.ready_s[slot] = NEVER
    while other != slot:
        state.ready_s[other] = max(state.ready_s[other], end_s + model.nodes[node].min_gap_s)
        other = model.nodes[other].sibling
    return True


@kernel
def can_park(model: Model, node: int, end_s: float) -> bool:
    deadline_s = model.pieces[model.nodes[model.park].first_piece].last_start_s
    return bool(end_s + least_transition_s(model, node, model.park) <= deadline_s)


@kernel
def fill_choices(model: Model, state: State, waiting: bool) -> int:
    """Count and store the visits that can come next, each on the cable wrap that is sooner.

    Without `waiting`, only those that start on arrival, or failing that, the first to start.
    """
    choices, clock, time_s = state.choices, state.clock[0], state.clock[0].time_s
    count, least_wait_s, last = 0, NEVER, model.nodes[model.park]
    for node in range(model.park):
        own = model.nodes[node]
        ready_s = state.ready_s[own.slot]
        if ready_s == NEVER or own.first_piece == own.stop_piece:
            continue
        if model.pieces[own.stop_piece - 1].last_start_s < time_s:
            continue
        rival = last.slot == own.slot and last.target == own.target
        if rival and model.pieces[own.first_piece].first_start_s >= choices[count - 1].start_s:
            continue
        gap_s, start_s, end_s = visit_after(model, clock.at, clock.filter, node, time_s, ready_s)
        wait_s = 0.0 if waiting or start_s <= time_s + gap_s else start_s - time_s
        if rival and start_s >= choices[count - 1].start_s:
            continue
        if wait_s <= least_wait_s and can_park(model, node, end_s):
            count = 0 if wait_s < least_wait_s else count - rival
            choice, last, least_wait_s = choices[count], own, wait_s
            choice.node, choice.gap_s, choice.start_s, choice.end_s = node, gap_s, start_s, end_s
            count += 1
    return count
