"""What the cadence planner works on."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Records, records
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.routing import NODE, Graph
from skysched.survey.model import NOTHING, Model
from skysched.survey.state import NEVER

_MOST_NODES = 400

_BLOCK = [
    ("rate", "f8"),  # What it gains a second.
    ("length", "i8"),
    ("second_band", "i8"),
    ("began_s", "f8"),
    ("turn_s", "f8"),  # When its first pass ends.
    ("next_s", "f8"),  # No other is planned before it, so that filter changes last the night.
    ("cursor", "i8"),
]

_PROSPECT = [
    ("carry", "f8"),  # What an epoch tonight adds to the worth of the nights after.
    ("keenness", "f8"),
    ("base", "f8"),  # What an epoch now gains, apart from its own earnings.
    ("pace", "f8"),
]


class Workspace(NamedTuple):
    """What the planner works on. The fields are the market's."""

    constants: Constants
    block: Records  # One record: the block under way.
    queue: Ints  # The rows of its first pass.
    prospects: Records  # By field.
    earnings: Floats  # By field, pass and band.
    row_in: Ints  # By field and band.
    pairs: Floats  # By first band and second: how well they would do.
    graph: Graph


def new_workspace(model: Model, constants: Constants) -> Workspace:
    places, bands = np.flatnonzero(model.fields.epoch_worth > 0), len(model.paths)
    row_in, on = (
        np.full((len(model.fields), bands), NOTHING),
        np.flatnonzero(model.rows.epoch_worth > 0),
    )
    row_in[model.rows.place[on], model.rows.band[on]] = on
    graph = Graph(
        records(_MOST_NODES, NODE),
        np.zeros((_MOST_NODES, _MOST_NODES), "f4"),
        np.zeros(_MOST_NODES + 3, int),
    )
    return Workspace(
        constants,
        records(1, _BLOCK, second_band=NOTHING, next_s=-NEVER),
        np.zeros(_MOST_NODES, int),
        records(len(places), _PROSPECT),
        np.zeros((len(places), 2, bands)),
        row_in[places],
        np.zeros((bands, bands)),
        graph,
    )
