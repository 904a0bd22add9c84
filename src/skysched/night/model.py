"""A night as kernels see it.

A node is one way to make one wanted visit: a row, or the rows of a group back to back, on a given
cable wrap. Nodes that would make the same visit share a slot, and a route holds one of them at
most. The last node is the park position, where every route begins and ends.
"""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, ranges
from skysched.model.problem import Decisions
from skysched.telescope.mount import Mount

TRACK_STEP_S = 60.0
CURVE_STEP_S = 240.0

NODE = [
    ("slot", "i8"),  # The first node that makes the same visit.
    ("sibling", "i8"),  # The slot of the next visit to the same target, in a ring.
    ("first_piece", "i8"),
    ("stop_piece", "i8"),
    ("worth", "f8"),  # The priority, raised above all others together if the visit is required.
    ("filter", "i8"),  # The last that it asks for.
    ("priority", "f8"),  # The most that it can earn.
    ("curve", "i8"),
    ("target", "i8"),  # The row on which it begins,
    ("last", "i8"),  # and that on which it ends.
    ("entry_deg", "f8"),  # Whole turns of the cable wrap, for each of those.
    ("exit_deg", "f8"),
    ("acquisition_s", "f8"),
    ("shortest_s", "f8"),
    ("peak_s", "f8"),  # The start at which its curve is highest.
    ("min_gap_s", "f8"),
    ("variant", "i8"),  # The next node of its slot, in a ring.
    ("first_leg", "i8"),  # Its rows after the first.
    ("stop_leg", "i8"),
    ("turn", "i8"),  # In the plan that stands, from 1; or 0.
    ("planned_s", "f8"),
]
PLACE = [
    ("transit_s", "f8"),
    ("dec_rad", "f8"),
    ("drift_s", "f8"),
]  # The slew that its motion adds.


class Model(NamedTuple):
    nodes: Records
    pieces: Records
    aims: Records  # By row, and then the park; as are `places` and `tracks_deg`.
    places: Records
    mount: Mount
    least_transition_s: Floats  # From node to node; empty where it would be too large to keep.
    tracks_deg: Floats  # Azimuth and altitude by time, for an alt-az mount.
    curves: Floats  # What a visit earns by its start, or else what breaks ties. None without a sky.
    legs: Floats  # For each, its row, and then its start by that of its node.
    park: int
    timed: bool  # Whether the curves are the score.
    starts_pointed: bool
    carries_filter: bool  # Whether a transition can depend on visits before the last.
    steady: bool  # Whether every transition is its least.
    latitude_rad: float
    length_s: float
    change_price: float = 0.0  # What a change to the plan that stands must earn.


def rows_of(model: Model, node: int) -> list[int]:
    own = model.nodes[node]
    return [int(own["target"]), *map(int, model.legs[own["first_leg"] : own["stop_leg"], 0])]


def decisions_of(model: Model, order: Ints, start_s: Floats) -> Decisions:
    """With a decision for each row of each node."""
    nodes = model.nodes[order]
    counts = nodes.stop_leg - nodes.first_leg
    leg, visit = ranges(nodes.first_leg, counts), np.repeat(np.arange(len(order)), counts)
    target, later_s = (
        model.legs[leg, 0],
        between_steps(model.legs[:, 1:], leg, start_s[visit] / TRACK_STEP_S),
    )
    return Decisions(
        np.insert(nodes.target, visit + 1, target), np.insert(start_s, visit + 1, later_s)
    )


def between_steps(table: Floats, row: Ints, steps: Floats) -> Floats:
    """Linear between columns, and held at the ends."""
    steps = np.clip(steps, 0, table.shape[1] - 1 - 1e-9)
    step = steps.astype(int)
    values: Floats = table[row, step] + (table[row, step + 1] - table[row, step]) * (steps - step)
    return values


def observable(model: Model) -> Ints:
    """The nodes that have a priority and a time at which they fit."""
    nodes = model.nodes
    return np.flatnonzero((nodes.stop_piece > nodes.first_piece) & (nodes.priority > 0))


def one_of_each(model: Model, nodes: Ints) -> Ints:
    """The first of each slot, in the order given."""
    return nodes[np.sort(np.unique(model.nodes.slot[nodes], return_index=True)[1])]


def reach_s(model: Model, nodes: Ints) -> tuple[Floats, Floats]:
    """The earliest end and the latest start of each of these observable nodes."""
    first, last = (
        model.pieces[model.nodes.first_piece[nodes]],
        model.pieces[model.nodes.stop_piece[nodes] - 1],
    )
    return first.first_start_s + first.duration_s, last.last_start_s


def required_alone(model: Model) -> Model:
    """With each required visit worth 1, and the others nothing."""
    nodes = model.nodes.copy()
    nodes.priority = nodes.worth = model.nodes.worth > model.nodes.priority
    return model._replace(nodes=nodes, timed=False)


def started_by(model: Model, nodes: Ints, due_s: Floats) -> Model:
    """With these nodes required, and each to start by its time."""
    table, first = model.nodes.copy(), model.nodes.first_piece[nodes]
    counts = table.stop_piece[nodes] - first
    pieces, owner = model.pieces[ranges(first, counts)], np.repeat(np.arange(len(nodes)), counts)
    pieces.last_start_s = np.minimum(pieces.last_start_s, due_s[owner])
    kept = pieces.first_start_s <= pieces.last_start_s
    ends = len(model.pieces) + np.searchsorted(owner[kept], np.arange(len(nodes) + 1))
    table.first_piece[nodes], table.stop_piece[nodes] = ends[:-1], ends[1:]
    table.worth[nodes] = table.priority[nodes] + table.priority.sum()
    return model._replace(
        nodes=table, pieces=np.concatenate([model.pieces, pieces[kept]]).view(np.recarray)
    )
