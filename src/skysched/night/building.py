"""Building a night's model, from the sky or from a user's own arrays."""

import numpy as np

from skysched.core.arrays import Floats, Ints, Numbers, records
from skysched.core.errors import InputError
from skysched.core.units import in_unit
from skysched.model.history import Aim
from skysched.model.links import Quota
from skysched.model.requests import Requests
from skysched.night.durations import PIECE, TOLERANCE_S, Durations, start_pieces
from skysched.night.model import TAU_STEP_S, TRACK_STEP_S, Model, nodes_with_park
from skysched.night.timing import fill_least_transitions
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.sky.view import View
from skysched.telescope.mount import ALT_AZ, ANY_FILTER, GREAT_CIRCLE, Mount, aims, filter_codes

MAX_NODES = 20_000
_MAX_MATRIX_NODES = 1_200


def sky_model(
    requests: Requests, quota: Quota, durations: Durations, aim: Aim | None, weather_factor: float
) -> Model:
    """Its times count from the start of the calendar."""
    targets, mount, origin_s = requests.targets, requests.mount, requests.calendar.start_s
    rows, length_s = np.arange(len(targets)), requests.calendar.end_s - origin_s
    target = np.concatenate([rows, np.repeat(rows, np.maximum(quota.most - 1, 0))])
    priority = np.maximum(targets.priority, 0)[target] * (quota.most[target] > 0)
    ra_deg, dec_deg = requests.positions.ra_dec_deg(target, origin_s + length_s / 2)
    park = aim or Aim(0.0, 0.0, "", origin_s)
    filters = filter_codes(np.append(targets.filter[target], park.filter))
    places = aims(np.append(ra_deg, park.ra_deg), np.append(dec_deg, park.dec_deg), filters)
    middle = View.of(requests.calendar.sky, places.ra_deg, places.dec_deg, origin_s + length_s / 2)
    nodes, pieces = nodes_with_park(
        target,
        *start_pieces(durations, requests.windows, origin_s),
        length_s + 2 * TOLERANCE_S,
        priority=priority,
        worth=priority + (quota.fewest[target] > 0) * priority.sum(),
        min_gap_s=np.nan_to_num(targets.min_gap_s[target]),
        transit_s=length_s / 2 - middle.hour_angle_h * (np.pi / 12) / TURN_RAD_PER_S,
        dec_rad=middle.dec_rad,
        pull=priority * np.cos(middle.dec_rad[:-1]) + 1e-9,
    )
    tracks_deg = np.empty((0, 0, 2), np.float32)
    if mount.model == ALT_AZ:
        tracks_deg = _tracks_deg(middle, _steps_s(origin_s, length_s, TRACK_STEP_S))
    tau = requests.tau(np.append(target, 0)[:, None], _steps_s(origin_s, length_s, TAU_STEP_S))
    model = Model(
        nodes,
        pieces,
        places,
        mount,
        np.empty((0, 0)),
        tracks_deg,
        (weather_factor * tau).astype(np.float32),
        len(target),
        aim is not None,
        bool(ANY_FILTER in filters[:-1] and filters.max() > 0),
        float(np.radians(middle.latitude_deg)),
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
    if count > MAX_NODES:
        raise InputError(f"That is {count:,} targets, and a night takes at most {MAX_NODES:,}.")
    priority = _checked("priority", priority, (count,))
    duration_s = _checked("duration_s", duration_s, (count,), least=0)
    first_s = np.maximum(_checked("earliest_start_s", earliest_start_s, (count,)), 0)
    transition_s = _checked("transition_s", transition_s, (count + 1, count + 1), least=0)
    length_s = float(_checked("length_s", length_s, (), least=0))
    if not (np.abs([*priority, length_s]) <= 1e15).all():
        raise InputError("priority and length_s must be finite, and at most 1e15.")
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
        False,
        0.0,
        length_s,
    )


def least_transitions_s(model: Model, origins: Ints, nodes: Ints) -> Floats:
    transitions_s = np.empty((len(origins), len(nodes)))
    fill_least_transitions(model, origins, nodes, transitions_s)
    return transitions_s


def _steps_s(origin_s: float, length_s: float, step_s: float) -> Floats:
    return origin_s + step_s * np.arange(length_s // step_s + 3)


def _tracks_deg(places: View, time_s: Floats) -> Floats:
    tracks_deg = np.empty((len(places.direction), len(time_s), 2), np.float32)
    for first in range(0, len(tracks_deg), 256):
        some = slice(first, first + 256)
        pointing = View(places.sky, places.direction[some, None], time_s)
        tracks_deg[some, :, 0] = np.unwrap(pointing.azimuth_deg, period=360)
        tracks_deg[some, :, 1] = pointing.altitude_deg
    return tracks_deg


def _checked(name: str, values: Numbers, shape: tuple[int, ...], least: float = -np.inf) -> Floats:
    array = np.asarray(in_unit(name, values), float)
    if array.shape not in (shape, ()):
        raise InputError(f"{name} has shape {array.shape}. It must have shape {shape}.")
    if len(bad := array[~(array >= least)]):
        raise InputError(f"{name} holds {bad[0]}. Give {'no negative ' * (least == 0)}numbers.")
    return np.broadcast_to(array, shape)
