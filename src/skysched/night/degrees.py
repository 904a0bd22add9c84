"""What both bounds charge for transitions: half of one to each of a node's two neighbours.

Node i has at most two neighbours if it is visited and none otherwise. That rule moves into the
objective with a multiplier μ_i ≥ 0, as in Held & Karp (1970).
"""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records, smallest
from skysched.core.compiled import inlined
from skysched.night.model import Model, reach_s
from skysched.night.transitions import closest, least_transitions_s
from skysched.telescope.mount import least_slew_over_s, overhead_s

_JOIN_MARGIN = 2.0  # In smoothings.
_NODE = [
    ("scale", "f8"),  # Of its profit.
    ("required", "?"),
    ("far_s", "f8"),  # No neighbour off the list is nearer, and no transition is charged more.
    ("park_s", "f8"),
    ("multiplier", "f8"),
    ("degree", "f8"),
    ("joins", "f8"),
    ("profit", "f8"),
]


class Degrees(NamedTuple):
    nodes: Records  # Some observable nodes, and then the park.
    neighbours: Ints  # Nearest first.
    half_gap_s: Floats


def degrees_of(model: Model, nodes: Ints, count: int) -> Degrees:
    close = closest(model, nodes, 2 * count)
    neighbours, half_gap_s = (
        _nearest_on_the_sky(model, nodes, count, *close) if close else _nearest(model, nodes, count)
    )
    park, priority, table = (
        np.array([model.park]),
        model.nodes.priority[nodes],
        records(len(nodes) + 1, _NODE),
    )
    table.scale, table.required[:-1] = (
        np.append(priority, priority.mean()),
        model.nodes.worth[nodes] > priority,
    )
    table.far_s[:-1] = np.where(np.isfinite(half_gap_s), half_gap_s, 0).max(axis=1)
    table.park_s[:-1] = np.minimum(
        least_transitions_s(model, park, nodes)[0], least_transitions_s(model, nodes, park)[:, 0]
    )
    return Degrees(table, neighbours, half_gap_s)


def _nearest(model: Model, nodes: Ints, count: int) -> tuple[Ints, Floats]:
    """For each node, the others that can come just before or after it most cheaply."""
    earliest_end_s, latest_start_s = reach_s(model, nodes)
    count = min(count, len(nodes))
    neighbours, gap_s = np.empty((len(nodes), count), np.int64), np.empty((len(nodes), count))
    for rows in np.array_split(np.arange(len(nodes)), len(nodes) // 128 + 1):
        onward_s = least_transitions_s(model, nodes[rows], nodes)
        symmetric = not (
            len(model.least_transition_s)
            or len(model.legs)
            or np.ptp(model.nodes.acquisition_s[nodes])
        )
        back_s = onward_s if symmetric else least_transitions_s(model, nodes, nodes[rows]).T
        either_s = np.minimum(
            np.where(earliest_end_s[rows, None] + onward_s <= latest_start_s, onward_s, np.inf),
            np.where(earliest_end_s + back_s <= latest_start_s[rows, None], back_s, np.inf),
        )
        either_s[np.arange(len(rows)), rows] = np.inf
        neighbours[rows], gap_s[rows] = smallest(either_s, count)
    return neighbours, gap_s / 2


def _nearest_on_the_sky(
    model: Model, nodes: Ints, count: int, apart_deg: Floats, others: Ints
) -> tuple[Ints, Floats]:
    """Likewise, among the closest. No gap is given as longer than that to the rest could be."""
    acquisition_s, drift_s = (
        model.nodes.acquisition_s[nodes],
        model.places.drift_s[model.nodes.target[nodes]],
    )
    gap_s = least_transitions_s(model, nodes, nodes[others])
    gap_s -= np.maximum(acquisition_s[others] - acquisition_s[:, None], 0)  # The other way round.
    gap_s[others == np.arange(len(nodes))[:, None]] = np.inf
    columns, gap_s = smallest(gap_s, count)
    slew_s = least_slew_over_s(model.mount, apart_deg[:, -1]) - drift_s - drift_s.max()
    rest_s = overhead_s(model.mount, np.maximum(slew_s, 0), False) + acquisition_s.min()
    return np.take_along_axis(others, columns, axis=1), np.minimum(gap_s, rest_s[:, None]) / 2


@inlined
def move_multipliers(degrees: Degrees, smoothing: float, most: float) -> None:
    """A neighbour that would not join can raise its multiplier for nothing, till it nearly would.

    Any nearer, the smoothing would count it as half in, and the prices would climb without end.
    """
    degrees.nodes[len(degrees.nodes) - 1].joins = 1.0
    for node in degrees.nodes:
        free_rise = max(-node.profit - _JOIN_MARGIN * smoothing * node.scale, 0.0) * 0.2
        free_rise *= node.degree > 0 and not node.required
        free_rise = min(free_rise, max(most - node.multiplier, 0.0))
        excess = min(node.degree - 2 * node.joins, 4.0)
        node.multiplier = max(
            node.multiplier + free_rise + smoothing * 0.1 * node.scale * excess, 0.0
        )
        node.profit += 2 * free_rise
        node.degree = node.joins = 0.0
