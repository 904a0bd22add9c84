"""The least transitions between many nodes at once."""

import numpy as np

from skysched.core.arrays import Floats, Ints, nearest
from skysched.night.model import Model
from skysched.night.timing import fill_least_transitions
from skysched.telescope.mount import arc_over_deg

_MOST_COMPARED = 1500


def least_transitions_s(model: Model, origins: Ints, nodes: Ints) -> Floats:
    """From each origin to the same nodes, or to its own row of them."""
    transitions_s = np.empty((len(origins), nodes.shape[-1]))
    fill_least_transitions(model, origins, np.atleast_2d(nodes), transitions_s)
    return transitions_s


def closest(model: Model, nodes: Ints, count: int) -> tuple[Floats, Ints] | None:
    """For each node, the arcs to the closest on the sky, and their places among `nodes`.

    None where each can be compared with every other, or must be.
    """
    if len(model.least_transition_s) or len(model.legs) or len(nodes) <= _MOST_COMPARED:
        return None
    places = np.column_stack([model.aims[axis][model.nodes.target[nodes]] for axis in "xyz"])
    chord, others = nearest(places, places, count)
    return arc_over_deg(chord), others
