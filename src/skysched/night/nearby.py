"""For the timed bound: in each period of the night, each node's nearest neighbours.

An alt-az slew depends much on the hour, and a neighbour must be up.
"""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import inlined, kernel
from skysched.night.degrees import Degrees
from skysched.night.model import CURVE_STEP_S, TRACK_STEP_S, Model
from skysched.telescope.mount import ALT_AZ, changes_filter, near_deg, overhead_s

PERIOD_STEPS = 8
PERIOD_S = PERIOD_STEPS * CURVE_STEP_S
FAR_S = CURVE_STEP_S  # No half of a transition is charged more.

_KEPT = 24
_SAMPLE = 4  # In steps of the tracks.
_CURVATURE_DEG = 0.05  # What a track can do between samples that they do not show.


class Nearby(NamedTuple):
    """By node and period, nearest first. The last stands for all that are not listed."""

    neighbours: Ints
    half_gap_s: Floats


def nearby_of(model: Model, nodes: Ints, degrees: Degrees) -> Nearby:
    shape = len(nodes), int(model.length_s // PERIOD_S) + 2
    kept = min(_KEPT, degrees.neighbours.shape[1])
    found = Nearby(
        np.full((*shape, kept + 1), -1, np.int32), np.empty((*shape, kept + 1), np.float32)
    )
    up_s = np.column_stack(
        [
            model.pieces.first_start_s[model.nodes.first_piece[nodes]]
            - model.nodes.acquisition_s[nodes],
            _last_end_s(model, nodes),
        ]
    )
    rows, whole = model.nodes.target[nodes], degrees.neighbours.shape[1] == len(nodes)
    for some in np.array_split(np.arange(len(nodes)), len(nodes) // 256 + 1):
        others, half_s = (
            degrees.neighbours[some],
            np.repeat(degrees.half_gap_s[some, None], shape[1], axis=1),
        )
        _raise_gaps(model, rows, up_s, some, others, float(model.nodes.acquisition_s.max()), half_s)
        rank = np.argsort(half_s, axis=2)[..., :kept]
        half_s = np.take_along_axis(half_s, rank, axis=2)
        far_s = np.where(whole, FAR_S, np.minimum(degrees.nodes.far_s[some, None, None], FAR_S))
        found.neighbours[some, :, :-1] = np.take_along_axis(others[:, None], rank, axis=2)
        found.half_gap_s[some] = np.minimum(np.append(half_s, half_s[..., -1:], axis=2), far_s) * (
            1 - 1e-6
        )
    return found


def _last_end_s(model: Model, nodes: Ints) -> Floats:
    last = model.pieces[model.nodes.stop_piece[nodes] - 1]
    end_s: Floats = (
        last.last_start_s + last.duration_s + last.slope * (last.last_start_s - last.first_start_s)
    )
    return end_s


@kernel
def _raise_gaps(
    model: Model, rows: Ints, up_s: Floats, some: Ints, others: Ints, lead_s: float, half_s: Floats
) -> None:
    for index in range(len(some)):
        for period in range(half_s.shape[1]):
            low_s, high_s = period * PERIOD_S, (period + 1) * PERIOD_S
            own = some[index]
            for rank in range(others.shape[1]):
                other = others[index, rank]
                if (
                    max(up_s[own, 0], up_s[other, 0] - 2 * FAR_S) > high_s
                    or min(up_s[own, 1], up_s[other, 1] + 2 * FAR_S) < low_s
                ):
                    half_s[index, period, rank] = math.inf
                elif model.mount.model == ALT_AZ:
                    slew_s = _least_slew_s(model, rows[own], rows[other], low_s, high_s, lead_s)
                    new_filter = changes_filter(
                        model.aims[rows[own]].filter, model.aims[rows[other]].filter
                    )
                    half_s[index, period, rank] = max(
                        half_s[index, period, rank], overhead_s(model.mount, slew_s, new_filter) / 2
                    )


@inlined
def _least_slew_s(
    model: Model, a: int, b: int, low_s: float, high_s: float, lead_s: float
) -> float:
    """Between two rows in some period, while the sky may help through the slew and acquisition."""
    tracks, mount, least_s = model.tracks_deg, model.mount, math.inf
    last = tracks.shape[1] - 1
    for step in range(
        min(int(low_s / TRACK_STEP_S), last - 1), min(int(high_s / TRACK_STEP_S), last), _SAMPLE
    ):
        later, slew_s = min(step + _SAMPLE, last), 0.0
        for axis, s_per_deg in ((0, mount.around_s_per_deg), (1, mount.towards_s_per_deg)):
            apart = near_deg(float(tracks[a, step, axis] - tracks[b, step, axis]), 0.0)
            moved_a, moved_b = (
                tracks[a, later, axis] - tracks[a, step, axis],
                tracks[b, later, axis] - tracks[b, step, axis],
            )
            then = apart + moved_a - moved_b
            least = (
                min(abs(apart), abs(then), 360 - abs(then)) * (apart * then > 0) - _CURVATURE_DEG
            )
            deg_per_s = 2 * max(abs(moved_a), abs(moved_b)) / ((later - step) * TRACK_STEP_S)
            slew_s = max(slew_s, (least - deg_per_s * lead_s) / (1 / s_per_deg + deg_per_s))
        least_s = min(least_s, slew_s)
    return least_s
