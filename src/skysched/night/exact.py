"""The bound for a handful of nodes, by dynamic programming over their subsets."""

import numpy as np

from skysched.arrays import Floats, Ints
from skysched.compiled import kernel
from skysched.night.episode import can_park
from skysched.night.model import Model
from skysched.night.timing import NEVER, first_visit, least_transition_s

MAX_EXACT_NODES = 15


def best_worth(model: Model, nodes: Ints) -> float:
    """The optimum, but for alt-az slews, taken at their least, and gaps between repeat visits."""
    return _best_worth(model, nodes, np.full((1 << len(nodes), len(nodes)), NEVER))


@kernel
def _best_worth(model: Model, nodes: Ints, soonest_end_s: Floats) -> float:
    """`soonest_end_s[subset, last]` is for the routes through `subset` that end at `last`."""
    best = 0.0
    for subset in range(1, len(soonest_end_s)):
        worth, feasible = 0.0, False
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
            feasible = feasible or can_park(model, node, soonest_end_s[subset, last])
            worth += model.nodes[node].worth
        if feasible:
            best = max(best, worth)
    return best
