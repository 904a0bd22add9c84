"""Building a night's model, from the sky or from a user's own arrays."""

from collections.abc import Callable, Sequence

import numpy as np

from skysched.core.arrays import Floats, Ints, Numbers, Records, carried, records
from skysched.core.errors import InputError
from skysched.core.units import in_unit
from skysched.model.history import Aim
from skysched.model.links import Lag
from skysched.model.requests import Requests
from skysched.model.ties import Request
from skysched.night.durations import (
    PIECE,
    TOLERANCE_S,
    corners,
    shortest_of,
)
from skysched.night.earnings import Earnings
from skysched.night.model import CURVE_STEP_S, NODE, PLACE, TRACK_STEP_S, Model, between_steps
from skysched.night.transitions import least_transitions_s
from skysched.night.ways import Way, Ways
from skysched.sky.ephemeris import TURN_RAD_PER_S
from skysched.sky.view import View
from skysched.telescope.mount import (
    ALT_AZ,
    ANY_FILTER,
    GREAT_CIRCLE,
    Mount,
    aims,
    depends_on_time,
    filter_codes,
    least_slew_s,
)

MAX_NODES = 20_000
_MAX_MATRIX_NODES = 1_200


def sky_frame(requests: Requests, earnings: Earnings, aim: Aim | None) -> Model:
    """All but the nodes. Its times count from the start of the calendar."""
    targets, mount, origin_s = requests.targets, requests.mount, requests.calendar.start_s
    rows, length_s = np.arange(len(targets)), requests.calendar.end_s - origin_s
    time_s = origin_s + TRACK_STEP_S * np.arange(length_s // TRACK_STEP_S + 3)
    ra_deg, dec_deg = requests.positions.ra_dec_deg(rows, origin_s + length_s / 2)
    park = aim or Aim(0.0, 0.0, "", origin_s)
    filters = filter_codes(np.append(targets.filter, park.filter))
    aimed = aims(np.append(ra_deg, park.ra_deg), np.append(dec_deg, park.dec_deg), filters)
    middle = View.of(requests.calendar.sky, aimed.ra_deg, aimed.dec_deg, origin_s + length_s / 2)
    transit_s = length_s / 2 - middle.hour_angle_h * (np.pi / 12) / TURN_RAD_PER_S
    places = records(len(aimed), PLACE, transit_s=transit_s, dec_rad=middle.dec_rad)
    tracks_deg = np.empty((len(aimed) * (mount.model == ALT_AZ), len(time_s), 2), "f4")
    for first in range(0, len(tracks_deg), 256):
        tracks_deg[first : first + 256] = _axes_deg(
            View(middle.sky, middle.direction[first : first + 256, None], time_s)
        )
    for row in np.flatnonzero(targets.moving).tolist():
        path = aims(*requests.positions.ra_dec_deg(np.full(len(time_s), row), time_s), filters[row])
        places.drift_s[row] = least_slew_s(mount, path, aimed[row]).max() + 0.5
        tracks_deg[row : row + 1] = _axes_deg(requests.view(row, time_s))
    carries_filter = bool(ANY_FILTER in filters[:-1] and filters.max() > 0)
    return Model(
        records(0, NODE),
        records(0, PIECE),
        aimed,
        places,
        mount,
        np.empty((0, 0)),
        tracks_deg,
        earnings.curves,
        np.empty((0, len(time_s) + 1)),
        0,
        earnings.timed,
        aim is not None,
        carries_filter,
        not (carries_filter or depends_on_time(mount) or targets.moving.any()),
        float(np.radians(middle.latitude_deg)),
        length_s,
    )


def sky_model(
    ways: Ways,
    wanted: Sequence[Request],
    ways_of: Callable[[tuple[int, ...]], list[Way]],
    earnings: Earnings,
    lag: Lag,
) -> Model:
    """With a slot for each wanted visit, and a node for each way to make it."""
    frame, distinct, made = ways.frame, list[Way](), list[tuple[int, int, int, bool, bool]]()
    for index, request in enumerate(wanted):
        first = len(distinct)
        distinct += [way for rows in request.ways for way in ways_of(rows)]
        made += [
            (copy, index, way, copy < request.fewest, copy < request.most)
            for copy in range(max(request.most, 1))
            for way in range(first, len(distinct))
        ]
    copy, asked, way, required, on = np.array(sorted(made)).T
    table, pieces, curves, legs = _tables(ways, distinct, earnings, lag.least_s)
    nodes = table[way]
    nodes.priority *= on
    nodes.worth = nodes.priority + required * nodes.priority.sum()
    nodes.slot = np.searchsorted(key := copy * len(wanted) + asked, key)
    label = lag.label[[request.ways[0][0] for request in wanted]]
    nodes.variant, slots = _ring(nodes.slot), np.unique(nodes.slot)
    nodes.sibling = slots[_ring(label[asked[slots]])][np.searchsorted(slots, nodes.slot)]
    model = _with_park(
        frame._replace(curves=curves, legs=legs), nodes, pieces, frame.length_s + 2 * TOLERANCE_S
    )
    if len(nodes) > _MAX_MATRIX_NODES:
        return model
    every = np.arange(len(model.nodes))
    return model._replace(least_transition_s=least_transitions_s(model, every, every))


def _tables(
    ways: Ways, distinct: list[Way], earnings: Earnings, min_gap_s: Floats
) -> tuple[Records, Records, Floats, Floats]:
    """A node for each way, and the pieces, curves and legs to which they point."""
    frame, (rows, turns_deg, own_pieces, starts_s) = ways.frame, zip(*distinct, strict=True)
    counts, leg_counts = np.array([*map(len, own_pieces)]), np.array([*map(len, starts_s)])
    pieces = np.concatenate(own_pieces, dtype=PIECE).view(np.recarray)
    target, last = (np.array([own[end] for own in rows]) for end in (0, -1))
    nodes = records(
        len(rows),
        NODE,
        target=target,
        last=last,
        curve=target,
        priority=earnings.most[target],
        filter=frame.aims.filter[target],
        entry_deg=[own[0] for own in turns_deg],
        exit_deg=[own[-1] for own in turns_deg],
        first_piece=counts.cumsum() - counts,
        stop_piece=counts.cumsum(),
        first_leg=leg_counts.cumsum() - leg_counts,
        stop_leg=leg_counts.cumsum(),
        acquisition_s=ways.acquisition_s[target],
        min_gap_s=min_gap_s[target],
        shortest_s=np.inf,
    )
    curves, legs, steps = (
        [earnings.curves],
        [frame.legs],
        np.arange(earnings.curves.shape[1]) * CURVE_STEP_S / TRACK_STEP_S,
    )
    for index in np.flatnonzero(leg_counts).tolist():
        own, later_s, node = np.array(rows[index]), np.array(starts_s[index]), nodes[index]
        legs.append(np.column_stack([own[1:], later_s]))
        later_s = between_steps(later_s, np.arange(len(later_s))[:, None], steps)
        node.curve, node.priority, node.min_gap_s = (
            len(earnings.curves) + len(curves) - 1,
            earnings.most[own].sum(),
            min_gap_s[own].max(),
        )
        node.filter = carried(frame.aims.filter[own], frame.aims.filter[own] != ANY_FILTER)[-1]
        curves.append(
            earnings.curves[own[:1]]
            + between_steps(earnings.curves, own[1:, None], later_s / CURVE_STEP_S).sum(axis=0)
        )
    table, owner = np.concatenate(curves), np.repeat(np.arange(len(nodes)), counts)
    np.minimum.at(nodes.shortest_s, owner, shortest_of(pieces))
    piece, start_s = corners(pieces, CURVE_STEP_S)
    height, highest = (
        between_steps(table, nodes.curve[owner[piece]], start_s / CURVE_STEP_S),
        np.zeros(len(nodes)),
    )
    np.maximum.at(highest, owner[piece], height)
    top = np.flatnonzero(height == highest[owner[piece]])[::-1]
    nodes.peak_s[owner[piece[top]]] = start_s[top]
    # A calibrator earns nothing, and is still wanted.
    nodes.priority = np.maximum(highest if earnings.timed else nodes.priority, 1e-300)
    return nodes, pieces, table, np.concatenate(legs)


def _ring(label: Ints) -> Ints:
    """For each, the next with its label, or after the last, the first."""
    order, following = np.argsort(label, kind="stable"), np.empty_like(label)
    first, onward = np.searchsorted(label[order], label[order]), np.roll(np.arange(len(label)), -1)
    following[order] = order[np.where(first[onward] == first, onward, first)]
    return following


def _with_park(frame: Model, nodes: Records, pieces: Records, home_s: float) -> Model:
    park, row, piece = len(nodes), len(frame.aims) - 1, len(pieces)
    own = records(
        1,
        NODE,
        slot=park,
        sibling=park,
        variant=park,
        target=row,
        last=row,
        filter=frame.aims.filter[row],
        first_piece=piece,
        stop_piece=piece + 1,
    )
    nodes, pieces = (
        np.concatenate(both).view(np.recarray)
        for both in ((nodes, own), (pieces, records(1, PIECE, last_start_s=home_s)))
    )
    return frame._replace(nodes=nodes, pieces=pieces, park=park)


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
    own, priority = (
        dict.fromkeys(("slot", "sibling", "variant", "target", "last"), np.arange(count)),
        np.maximum(priority, 0),
    )
    nodes = records(
        count,
        NODE,
        first_piece=fits.cumsum() - fits,
        stop_piece=fits.cumsum(),
        shortest_s=np.where(fits, duration_s, np.inf),
        priority=priority,
        worth=priority,
        filter=ANY_FILTER,
        **own,
    )
    transition_s = np.roll(np.minimum(transition_s, 2 * length_s + 1), -1, axis=(0, 1))
    transition_s[count, count] = 0
    nowhere = np.zeros(count + 1)
    frame = Model(
        nodes,
        pieces,
        aims(nowhere, nowhere, np.full(count + 1, ANY_FILTER)),
        records(count + 1, PLACE),
        Mount(GREAT_CIRCLE, 1.0, 1.0, 0.0, 0.0, 0.0, -np.inf, np.inf, 0.0, 0.0, 0.0, 0.0, False),
        np.ascontiguousarray(transition_s),
        np.empty((0, 0, 2), "f4"),
        np.empty((0, 0)),
        np.empty((0, 3)),
        count,
        False,
        True,
        False,
        True,
        0.0,
        length_s,
    )
    return _with_park(frame, nodes, pieces[fits], length_s + TOLERANCE_S)


def _axes_deg(view: View) -> Floats:
    return np.stack([np.unwrap(view.azimuth_deg, period=360), view.altitude_deg], axis=-1)


def _checked(name: str, values: Numbers, shape: tuple[int, ...], least: float = -np.inf) -> Floats:
    array = np.asarray(in_unit(name, values), float)
    if array.shape not in (shape, ()):
        raise InputError(f"{name} has shape {array.shape}. It must have shape {shape}.")
    if len(bad := array[~(array >= least)]):
        raise InputError(f"{name} holds {bad[0]}. Give {'no negative ' * (least == 0)}numbers.")
    return np.broadcast_to(array, shape)
