"""A night played one visit at a time, by a plan's replay, a simple scheduler or a learner."""

from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints, Records, records
from skysched.compiled import inlined, kernel
from skysched.night.model import Model
from skysched.night.timing import NEVER, least_transition_s, visit_after
from skysched.problem import Decisions

_CLOCK = [("time_s", "f8"), ("at", "i8"), ("visits", "i8"), ("priority", "f8")]
_VISIT = [("node", "i8"), ("gap_s", "f8"), ("start_s", "f8"), ("end_s", "f8")]


class Episode(NamedTuple):
    clock: Records  # One record.
    ready_s: Floats  # By node: NEVER once visited, or the end of a least gap.
    log: Records
    choices: Records  # What `list_choices` last found.

    def decisions(self, model: Model) -> Decisions:
        made = self.log[: self.clock[0].visits]
        return Decisions(model.nodes.target[made.node], made.start_s.copy())


def new_episode(model: Model) -> Episode:
    nodes = model.park
    episode = Episode(
        records(1, _CLOCK), np.empty(nodes), records(nodes, _VISIT), records(nodes, _VISIT)
    )
    restart(model, episode)
    return episode


@kernel
def restart(model: Model, episode: Episode) -> None:
    clock = episode.clock[0]
    clock.time_s, clock.at, clock.visits, clock.priority = 0.0, model.park, 0, 0.0
    for node in range(model.park):
        episode.ready_s[node] = 0.0 if model.nodes[node].priority > 0 else NEVER


@inlined
def _preview(
    model: Model, episode: Episode, node: int, not_before_s: float
) -> tuple[float, float, float]:
    clock = episode.clock[0]
    ready_s = max(not_before_s, episode.ready_s[node])
    return visit_after(model, clock.at, node, clock.time_s, ready_s)


@kernel
def visit(model: Model, episode: Episode, node: int, not_before_s: float) -> bool:
    """Make the visit, waiting if need be. False, and no change, if it cannot be made."""
    gap_s, start_s, end_s = _preview(model, episode, node, not_before_s)
    if end_s == NEVER:
        return False
    clock = episode.clock[0]
    entry = episode.log[clock.visits]
    entry.node, entry.gap_s, entry.start_s, entry.end_s = node, gap_s, start_s, end_s
    clock.time_s, clock.at = end_s, node
    clock.visits += 1
    clock.priority += model.nodes[node].priority
    episode.ready_s[node] = NEVER
    other = model.nodes[node].sibling
    while other != node:
        episode.ready_s[other] = max(episode.ready_s[other], end_s + model.nodes[node].min_gap_s)
        other = model.nodes[other].sibling
    return True


@kernel
def can_park(model: Model, node: int, end_s: float) -> bool:
    deadline_s = model.pieces[model.nodes[model.park].first_piece].last_start_s
    return bool(end_s + least_transition_s(model, node, model.park) <= deadline_s)


@kernel
def list_choices(model: Model, episode: Episode, waiting: bool) -> int:
    """Count and store the visits that can come next.

    Without `waiting`, only those that start on arrival, or failing that, the first to start.
    """
    choices, time_s = episode.choices, episode.clock[0].time_s
    count, least_wait_s = 0, NEVER
    for node in range(model.park):
        if episode.ready_s[node] == NEVER:
            continue
        gap_s, start_s, end_s = _preview(model, episode, node, 0.0)
        wait_s = 0.0 if waiting or start_s <= time_s + gap_s else start_s - time_s
        if wait_s <= least_wait_s and can_park(model, node, end_s):
            if wait_s < least_wait_s:
                count, least_wait_s = 0, wait_s
            choice = choices[count]
            choice.node, choice.gap_s, choice.start_s, choice.end_s = node, gap_s, start_s, end_s
            count += 1
    return count


def nodes_for(model: Model, targets: Ints) -> Ints:
    """The node for each visit of an order of targets. Past a target's last, its ring repeats."""
    following: dict[int, int] = {}
    sibling = model.nodes.sibling
    nodes = np.empty(len(targets), np.int64)
    for place, target in enumerate(targets.tolist()):
        nodes[place] = node = following.get(target, target)
        following[target] = sibling[node]
    return nodes
