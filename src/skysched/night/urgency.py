"""The visits that are wanted as soon as possible."""

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.errors import InputError
from skysched.model.links import Quota
from skysched.model.targets import Targets
from skysched.night.model import Model, observable, rows_of, started_by
from skysched.night.step import new_state, preview, take
from skysched.night.timing import NEVER

GRACE_S = 120.0  # For a plan made by hand.
_AS_SOON_S = 600.0


def ranks_of(targets: Targets, named: list[int], made: Ints, quota: Quota) -> Floats:
    """By row: 0 for no hurry, and else higher goes first. The rows `named` lead, in their order."""
    rank: Floats = targets.asap * np.maximum(targets.priority, 0) * (made == 0)
    for place, row in enumerate(named):
        name = targets.name[row]
        if not targets.priority[row] > 0:
            raise InputError(f"{name} is to come first, and is switched off in the list.")
        rank[(targets.name == name) & (quota.most > 0)] = (
            targets.priority.max() + len(named) - place
        )
    return rank


def hurried(model: Model, rank: Floats) -> tuple[Model, dict[int, float]]:
    """With each urgent visit required at its earliest start; and those starts, by row."""
    if not rank.any() or not (starts_s := _soonest_starts(model, rank)):
        return model, {}
    nodes = np.flatnonzero(np.isin(model.nodes.slot, list(starts_s)))
    due_s = np.array([starts_s[slot] for slot in model.nodes.slot[nodes].tolist()])
    urgent = np.array([rank[rows_of(model, node)].any() for node in nodes.tolist()])
    by_row = zip(model.nodes.target[nodes[urgent]].tolist(), due_s[urgent].tolist(), strict=True)
    # An alternative that is not itself urgent cannot stand in.
    return started_by(model, nodes, np.where(urgent, due_s + 1e-3, -NEVER)), dict(by_row)


def _soonest_starts(model: Model, rank: Floats) -> dict[int, float]:
    """By slot, one after another."""
    nodes, state, found = observable(model), new_state(model), dict[int, float]()
    ranks = {node: own for node in nodes.tolist() if (own := rank[rows_of(model, node)].max())}
    # Only the first of several visits is urgent.
    ranks = {node: own for node, own in ranks.items() if _is_first(model, model.nodes[node].slot)}
    while starts_s := {
        node: s for node in ranks if (s := preview(model, state, node, 0.0)[1]) < NEVER
    }:
        least_s = min(starts_s.values())
        node = max(
            (n for n, s in starts_s.items() if s <= least_s + _AS_SOON_S),
            key=lambda n: (ranks[n], -starts_s[n]),
        )
        take(model, state, node, 0.0)
        found[int(model.nodes[node].slot)] = starts_s[node]
    return found


def _is_first(model: Model, slot: int) -> bool:
    other = model.nodes[slot].sibling
    while other > slot:
        other = model.nodes[other].sibling
    return bool(other == slot)
