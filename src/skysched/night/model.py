"""A night as kernels see it.

A node is one wanted visit. The first nodes are the targets themselves, further visits to them
follow, and the last node is the park position, where every route begins and ends.
"""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records
from skysched.night.durations import PIECE
from skysched.telescope.mount import Mount

TRACK_STEP_S = 60.0
TAU_STEP_S = 240.0

NODE = [
    ("target", "i8"),
    ("priority", "f8"),
    ("worth", "f8"),  # The priority, raised above all others together if the visit is required.
    ("first_piece", "i8"),
    ("stop_piece", "i8"),
    ("shortest_s", "f8"),
    ("sibling", "i8"),  # The next visit to the same target, in a ring.
    ("min_gap_s", "f8"),
    ("transit_s", "f8"),
    ("dec_rad", "f8"),
    ("pull", "f8"),  # How fast priority × τ falls away from transit.
]


class Model(NamedTuple):
    nodes: Records
    pieces: Records
    aims: Records
    mount: Mount
    least_transition_s: Floats  # From node to node; empty where it would be too large to keep.
    tracks_deg: Floats  # Azimuth and altitude by node and time, for an alt-az mount.
    tau: Floats  # By node and time; without columns where there is no sky.
    park: int
    starts_pointed: bool
    carries_filter: bool  # Whether a transition can depend on visits before the last.
    latitude_rad: float
    length_s: float


def nodes_with_park(
    target: Ints, piece_target: Ints, pieces: Records, length_s: float, **fields: Floats
) -> tuple[Records, Records]:
    """Nodes for these visits and the park, and the pieces with the park's own.

    A field that has no value for the park is 0 there.
    """
    pieces = np.concatenate([pieces, records(1, PIECE, last_start_s=length_s)]).view(np.recarray)
    park_target = target.max(initial=-1) + 1
    piece_target, target = np.append(piece_target, park_target), np.append(target, park_target)

    ends_s = pieces.duration_s + np.minimum(pieces.slope, 0) * (
        pieces.last_start_s - pieces.first_start_s
    )
    shortest_s = np.full(park_target + 1, np.inf)
    np.minimum.at(shortest_s, piece_target, ends_s)

    by_target = np.argsort(target, kind="stable")
    following = np.roll(by_target, -1)
    sibling = np.empty_like(target)
    first_visit = np.unique(target, return_index=True)[1][target[by_target]]
    sibling[by_target] = np.where(target[following] == target[by_target], following, first_visit)

    nodes = records(
        len(target),
        NODE,
        target=target,
        first_piece=np.searchsorted(piece_target, target),
        stop_piece=np.searchsorted(piece_target, target, "right"),
        shortest_s=shortest_s[target],
        sibling=sibling,
        **{name: np.append(values, 0)[: len(target)] for name, values in fields.items()},
    )
    return nodes, pieces


def observable(model: Model) -> Ints:
    """The nodes that have a priority and a time at which they fit."""
    nodes = model.nodes
    return np.flatnonzero((nodes.stop_piece > nodes.first_piece) & (nodes.priority > 0))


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
    return model._replace(nodes=nodes)
