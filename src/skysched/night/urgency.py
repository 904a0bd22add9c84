"""The visits that are wanted as soon as possible."""

from skysched.core.arrays import Floats
from skysched.night.model import Model, observable, rows_of
from skysched.night.step import new_state, preview, take
from skysched.night.timing import NEVER

GRACE_S = 120.0  # For a plan made by hand.
_AS_SOON_S = 600.0


def soonest_starts(model: Model, rank: Floats) -> dict[int, float]:
    """By slot, one after another. `rank` is by row: 0 for no hurry, and else higher goes first."""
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
