"""The bound for a handful of nodes, by dynamic programming over their subsets."""

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import kernel
from skysched.night.model import Model
from skysched.night.step import can_park
from skysched.night.timing import NEVER, first_visit, least_transition_s
from skysched.night.transitions import least_transitions_s

MAX_EXACT_NODES = 15


def best_order(model: Model, nodes: Ints) -> Ints:
    """The optimum, but for gaps between repeat visits, and with each transition at its least."""
    soonest_end_s = np.full((1 << len(nodes), len(nodes)), NEVER)
    subset, last = _best_end(model, nodes, soonest_end_s)
    transitions_s, order = least_transitions_s(model, nodes, nodes), []
    while subset:
        order.append(last)
        subset ^= 1 << last
        last = int((soonest_end_s[subset] + transitions_s[:, last]).argmin())
    return nodes[order[::-1]]


@kernel
def _best_end(model: Model, nodes: Ints, soonest_end_s: Floats) -> tuple[int, int]:
    """`soonest_end_s[subset, last]` is for the routes through `subset` that end at `last`."""
    most, best = 0.0, (0, 0)
    for subset in range(1, len(soonest_end_s)):
        worth, ending = 0.0, -1
        for last in range(len(nodes)):
            if not subset >> last & 1:
                continue
            node, rest = nodes[last], subset ^ 1 << last
            ready_s = NEVER if rest else least_transition_s(model, model.park, node)
            for before in range(len(nodes)):
                if soonest_end_s[rest, before] < ready_s:
                    gap_s = least_transition_s(model, nodes[before], node)
                    ready_s = min(ready_s, soonest_end_s[rest, before] + gap_s)
            soonest_end_s[subset, last] = first_visit(model, node, ready_s)[1]
            if can_park(model, node, soonest_end_s[subset, last]):
                ending = last
            worth += model.nodes[node].worth
        if ending >= 0 and worth > most:
            most, best = worth, (subset, ending)
    return best
