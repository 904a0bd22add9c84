"""Building a night's model, from the sky or from a user's own arrays."""

import numpy as np

from skysched.arrays import Floats, Ints, Numbers, records
from skysched.errors import InputError
from skysched.night.durations import PIECE, TOLERANCE_S, Durations, start_pieces
from skysched.night.model import TAU_STEP_S, TRACK_STEP_S, Model, nodes_with_park
from skysched.night.timing import fill_least_transitions
from skysched.night.visibility import Visibility
from skysched.sky.ephemeris import TURN_RAD_PER_S, unit_vectors
from skysched.telescope.mount import ALT_AZ, ANY_FILTER, GREAT_CIRCLE, Mount, aims, filter_codes

MAX_NODES = 20_000
_MAX_MATRIX_NODES = 1_200


def sky_model(
    visibility: Visibility,
    mount: Mount,
    durations: Durations,
    origin_s: float,
    pointing: tuple[float, float, str] | None,
) -> Model:
    """`pointing` is the telescope's RA, declination and filter at the start, if that matters."""
    targets, length_s = visibility.targets, visibility.end_s - origin_s
    if targets.visits.sum() > MAX_NODES:
        raise InputError(
            f"{targets.origin.source} asks for {targets.visits.sum():,} visits, and a night takes "
            f"at most {MAX_NODES:,}. Shorten the list, or plan it with `skysched survey`."
        )
    rows = np.arange(len(targets))
    target = np.concatenate([rows, np.repeat(rows, targets.visits - 1)])
    priority = np.maximum(targets.priority[target], 0)
    middle_s = origin_s + length_s / 2
    at_middle = visibility.pointing(target, middle_s)
    nodes, pieces = nodes_with_park(
        target,
        *start_pieces(durations, visibility.windows, origin_s),
        length_s + 2 * TOLERANCE_S,
        priority=priority,
        worth=priority + targets.required[target] * (priority > 0) * priority.sum(),
        min_gap_s=np.nan_to_num(targets.min_gap_s[target]),
        transit_s=length_s / 2 - at_middle.hour_angle_h * (np.pi / 12) / TURN_RAD_PER_S,
        pull=priority * np.cos(at_middle.dec_rad) + 1e-9,
    )

    park_ra_deg, park_dec_deg, park_filter = pointing or (0.0, 0.0, "")
    ra_deg = np.append(targets.ra_deg[target], park_ra_deg)
    dec_deg = np.append(targets.dec_deg[target], park_dec_deg)
    filters = filter_codes(np.append(targets.filter[target], park_filter))
    tracks_deg = np.empty((0, 0, 2), np.float32)
    if mount.model == ALT_AZ:
        direction = visibility.sky.apparent(unit_vectors(ra_deg, dec_deg), middle_s)
        tracks_deg = _tracks_deg(visibility, direction, _steps_s(origin_s, length_s, TRACK_STEP_S))
    tau = visibility.tau(np.append(target, 0)[:, None], _steps_s(origin_s, length_s, TAU_STEP_S))
    model = Model(
        nodes,
        pieces,
        aims(ra_deg, dec_deg, filters),
        mount,
        np.empty((0, 0)),
        tracks_deg,
        tau.astype(np.float32),
        len(target),
        pointing is not None,
        length_s,
    )
    if len(nodes) > _MAX_MATRIX_NODES:
        return model
    every = np.arange(len(nodes))
    return model._replace(least_transition_s=least_transitions_s(model, every, every))


def array_model(
    priority: Numbers,
    duration_s: Numbers,
    earliest_start_s: Numbers,
    latest_start_s: Numbers,
    transition_s: Numbers,
    length_s: float,
) -> Model:
    count = np.size(priority)
    priority = _checked("priority", priority, (count,))
    duration_s = _checked("duration_s", duration_s, (count,), least=0)
    first_s = np.maximum(_checked("earliest_start_s", earliest_start_s, (count,)), 0)
    transition_s = _checked("transition_s", transition_s, (count + 1, count + 1), least=0)
    length_s = float(_checked("length_s", length_s, (), least=0))
    if not np.isfinite([*priority, length_s]).all():
        raise InputError("priority and length_s must be finite.")
    last_s = _checked("latest_start_s", latest_start_s, (count,))
    last_s = np.minimum(last_s, length_s - duration_s) + TOLERANCE_S

    fits = first_s <= last_s
    pieces = records(
        count, PIECE, first_start_s=first_s, last_start_s=last_s, duration_s=duration_s
    )
    target, priority = np.arange(count), np.maximum(priority, 0)
    nodes, pieces = nodes_with_park(
        target,
        target[fits],
        pieces[fits],
        length_s + TOLERANCE_S,
        priority=priority,
        worth=priority,
    )
    transition_s = np.roll(np.minimum(transition_s, 2 * length_s + 1), -1, axis=(0, 1))
    transition_s[count, count] = 0
    nowhere = np.zeros(count + 1)
    return Model(
        nodes,
        pieces,
        aims(nowhere, nowhere, np.full(count + 1, ANY_FILTER)),
        Mount(GREAT_CIRCLE, 1.0, 1.0, -1.0, 0.0, 0.0, 0.0, False),
        np.ascontiguousarray(transition_s),
        np.empty((0, 0, 2), np.float32),
        np.empty((count + 1, 0), np.float32),
        count,
        True,
        length_s,
    )


def least_transitions_s(model: Model, origins: Ints, nodes: Ints) -> Floats:
    transitions_s = np.empty((len(origins), len(nodes)))
    fill_least_transitions(model, origins, nodes, transitions_s)
    return transitions_s


def _steps_s(origin_s: float, length_s: float, step_s: float) -> Floats:
    return origin_s + step_s * np.arange(length_s // step_s + 3)


def _tracks_deg(visibility: Visibility, direction: Floats, time_s: Floats) -> Floats:
    tracks_deg = np.empty((len(direction), len(time_s), 2), np.float32)
    for first in range(0, len(direction), 256):
        some = slice(first, first + 256)
        pointing = visibility.sky.pointing(direction[some, None], time_s)
        tracks_deg[some, :, 0] = np.unwrap(pointing.azimuth_deg, period=360)
        tracks_deg[some, :, 1] = pointing.altitude_deg
    return tracks_deg


def _checked(name: str, values: Numbers, shape: tuple[int, ...], least: float = -np.inf) -> Floats:
    array = np.asarray(values, float)
    if array.shape not in (shape, ()):
        raise InputError(f"{name} has shape {array.shape}. It must have shape {shape}.")
    for value in array[~(array >= least)][:1]:
        raise InputError(f"{name} holds {value}. Give {'no negative ' * (least == 0)}numbers.")
    return np.broadcast_to(array, shape)
