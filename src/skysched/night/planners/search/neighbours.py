"""Which nodes the search considers, and which it tries after each."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records, smallest
from skysched.night.durations import TOLERANCE_S
from skysched.night.model import Model, observable, reach_s
from skysched.night.transitions import closest, least_transitions_s

_FEWEST_CANDIDATES = 300
_NIGHTS_OF_CANDIDATES = 5
_SUCCESSORS = 80
_CLOSEST = 240  # In a long list, they are chosen from so many.
_PRIORITY_WEIGHT = 1.4
_PEAK_WEIGHT = 0.02

_SUCCESSOR = [
    ("node", "i8"),
    ("least_s", "f8"),  # The transition and the shortest visit.
    ("earliest_end_s", "f8"),
    ("leave_by_s", "f8"),  # Or its last window is missed.
]


class Neighbours(NamedTuple):
    candidates: Ints
    successors: Records  # By node, quickest first.
    surplus: Floats  # By node: its priority, less the price of its time.
    fitting: int  # Roughly, the visits in a full night.
    typical_priority: float
    moving_share: float  # Roughly, of a visit's time.
    sparse: bool  # Whether some transitions outlast the night, so that a detour can be quicker.


def neighbours_of(model: Model, promise: Floats) -> Neighbours:
    nodes = observable(model)
    nodes = nodes[np.argsort(-promise[nodes], kind="stable")]
    shortest_s = model.nodes.shortest_s[nodes]
    overhead_s = least_transitions_s(model, nodes[:64], nodes[:512])
    near_s = smallest(overhead_s, 4)[1][:, -1].mean()
    variants = np.bincount(model.nodes.slot[nodes])[model.nodes.slot[nodes]]
    nights = np.cumsum((shortest_s + near_s) / variants) / max(model.length_s, 1e-9)
    nodes = nodes[: max(_FEWEST_CANDIDATES, np.searchsorted(nights, _NIGHTS_OF_CANDIDATES))]

    priority, shortest_s = model.nodes.priority[nodes], model.nodes.shortest_s[nodes]
    fitting = max(1, int(np.searchsorted(nights, 1)))
    typical_priority = float(np.median(priority[:fitting]))
    price = typical_priority / float(shortest_s[:fitting].mean() + near_s + 1e-9)
    # Where nearly everything fits, only nearness matters.
    reward_s = _PRIORITY_WEIGHT * np.clip(nights[-1] - 1, 0, 1) * priority / price

    origins = np.append(nodes, model.park)
    earliest_end_s, latest_start_s = reach_s(model, origins)
    latest_start_s[-1] = 0
    opens_s = earliest_end_s[:-1] - shortest_s
    latest_end_s = latest_start_s + model.nodes.shortest_s[origins]
    count = min(_SUCCESSORS, len(nodes))
    successors = records((model.park + 1, count), _SUCCESSOR, least_s=np.inf)
    close = closest(model, nodes, _CLOSEST)
    # The park is followed by the most promising.
    tried = close and np.vstack([close[1], np.arange(_CLOSEST)])
    for rows in np.array_split(np.arange(len(origins)), len(origins) // 256 + 1):
        place = np.arange(len(nodes))[None] if tried is None else tried[rows]
        after, gap_s = nodes[place], least_transitions_s(model, origins[rows], nodes[place])
        possible = earliest_end_s[rows, None] + gap_s <= latest_start_s[place]
        possible &= model.nodes.slot[origins[rows], None] != model.nodes.slot[after]
        least_s = np.where(possible, gap_s + shortest_s[place], np.inf)
        wait_s = np.maximum(opens_s[place] - latest_end_s[rows, None] - gap_s, 0)
        if model.timed:
            peak_s = model.nodes.peak_s
            wait_s += _PEAK_WEIGHT * np.abs(peak_s[after] - peak_s[origins[rows], None])
        best, _ = smallest(least_s + wait_s - reward_s[place], count)
        order, least_s = smallest(np.take_along_axis(least_s, best, axis=1), count)
        best = np.take_along_axis(best, order, axis=1)
        successors.least_s[origins[rows]] = least_s
        for field, values in (
            ("node", after),
            ("earliest_end_s", earliest_end_s[place]),
            ("leave_by_s", latest_start_s[place] - gap_s + TOLERANCE_S),
        ):
            successors[field][origins[rows]] = np.take_along_axis(values, best, axis=1)
    moving_share = float(near_s * price / typical_priority)
    return Neighbours(
        nodes,
        successors,
        np.maximum(
            model.nodes.priority[:-1] - model.nodes.worth[:-1] / np.maximum(promise, 1e-100), 0
        ),
        fitting,
        typical_priority,
        moving_share,
        bool((model.least_transition_s > model.length_s).any()),
    )
