"""A campaign as kernels see it. It leaves out the slews, and is never stricter than the truth.

A way is one way to make a visit for a request: a row, or rows back to back. Nights are those that
have time, and times count from the start of each.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skysched.campaign.prospects import STEP_S, Prospects
from skysched.campaign.shares import Shares
from skysched.campaign.wants import Wants
from skysched.core.arrays import Floats, Ints, Mask, Record, Records, records
from skysched.core.compiled import inlined
from skysched.core.times import DAY_S
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar
from skysched.model.links import Sequences
from skysched.model.requests import Requests
from skysched.night.model import between_steps
from skysched.telescope.mount import depends_on_time, overhead_s, turn_s

NO_NIGHT = -1
_WAY = [
    ("request", "i8"),
    ("curve", "i8"),
    ("worth", "f8"),  # The most that it earns.
    ("acquisition_s", "f8"),
    ("charged_s", "f8"),  # Against its programme's share.
    ("legs", "i8"),
]


class Model(NamedTuple):
    wants: Records
    due: Ints  # By request: the night that it must have, or NO_NIGHT.
    ways: Records
    numbers: Ints  # Of the nights, in the calendar.
    length_s: Floats  # By way and night: from its first opening to its last closing, at least.
    first_span: Ints  # By way and night, flattened: its place in `starts_s`.
    starts_s: Floats  # Spans in which a visit can start.
    curves: Floats
    timed: bool
    capacity_s: Floats  # By night and step.
    least_transition_s: float
    allotted_s: Floats
    beyond: float


def model_of(
    requests: Requests,
    nights: dict[int, Calendar],
    wants: Wants,
    prospects: Prospects,
    shares: Shares,
    charged_s: Floats,
) -> Model:
    mount, numbers = requests.mount, np.array(list(nights))
    least_s = float(overhead_s(mount, 0.0, False))
    first = np.array([way[0] for way in wants.ways])
    ways = records(
        len(first),
        _WAY,
        request=wants.of_way,
        curve=first,
        acquisition_s=requests.acquisition_s[first],
        legs=[*map(len, wants.ways)],
    )
    legs, ends = np.concatenate(wants.ways), ways.legs.cumsum() - ways.legs
    ways.worth, ways.charged_s = (
        np.add.reduceat(part[legs], ends) for part in (prospects.most, charged_s)
    )
    length_s, curves = prospects.shortest_s[first], [prospects.curves]
    starts = Windows.sorted(
        [
            own._replace(row=own.row * len(nights) + night)
            for night, own in enumerate(prospects.starts)
        ]
    )

    def starts_of(row: int) -> Windows:
        own = starts.take(
            slice(*np.searchsorted(starts.row, np.array([row, row + 1]) * len(nights)))
        )
        return own._replace(row=own.row % len(nights))

    way_of_row = np.full(len(prospects.most), -1)
    way_of_row[first[ways.legs == 1]] = np.flatnonzero(ways.legs == 1)
    way = way_of_row[starts.row // len(nights)]
    parts = [starts._replace(row=way * len(nights) + starts.row % len(nights)).take(way >= 0)]
    for index in np.flatnonzero(ways.legs > 1).tolist():
        own, length_s[index], curve = _back_to_back(
            wants.ways[index], requests, prospects, starts_of
        )
        parts.append(own._replace(row=index * len(nights) + own.row))
        ways.curve[index] = len(prospects.curves) + len(curves) - 1
        curves.append(curve[None])
    spans, table = Windows.sorted(parts), wants.table
    want, night = table[wants.of_way[spans.row // len(nights)]], spans.row % len(nights)
    spans = spans.take((want.nights > 0) & (numbers[night] >= want.ready))
    first_span = np.searchsorted(spans.row, np.arange(length_s.size + 1))
    possible = np.logical_or.reduceat(
        np.diff(first_span).reshape(length_s.shape) > 0, table.first_way
    )
    reach_s = requests.acquisition_s.max(), least_s
    return Model(
        table,
        np.where(table.urgent & possible.any(axis=1), possible.argmax(axis=1), NO_NIGHT),
        ways,
        numbers,
        length_s,
        first_span,
        np.column_stack(spans[1:]),
        np.concatenate(curves) if len(curves) > 1 else curves[0],
        prospects.timed,
        np.array([_capacity_s(night, prospects.steps, *reach_s) for night in nights.values()]),
        least_s,
        *shares,
    )


def _back_to_back(
    rows: tuple[int, ...],
    requests: Requests,
    prospects: Prospects,
    starts_of: Callable[[int], Windows],
) -> tuple[Windows, Floats, Floats]:
    """By night: its starts, length and curve. Each later row may begin after any lawful delay."""
    mount, steps = requests.mount, np.arange(prospects.steps)
    least_s = overhead_s(mount, 0.0, False)
    longest_s = Sequences([]).greatest_lag_s + overhead_s(
        mount, _longest_slew_s(requests, rows), True
    )
    starts, curve = starts_of(rows[0]), prospects.curves[rows[0]].astype(float)
    end_s, delay_s = np.nan_to_num(prospects.shortest_s[rows[0]], posinf=0), 0.0
    for before, row in pairwise(rows):
        soonest_s = end_s + least_s + requests.acquisition_s[row]
        delay_s += DAY_S / 2 if prospects.held[before] else longest_s
        own = starts_of(row)
        # The night's first and last starts are enough, and keep its spans apart.
        firsts = np.flatnonzero(np.diff(own.row, prepend=-1))
        night, lasts = own.row[firsts], np.append(firsts[1:], len(own.row))[: len(firsts)] - 1
        opens_s, closes_s = own.opens[firsts] - delay_s, own.closes[lasts] + 1e-3
        starts = starts.overlap(
            Windows(night, opens_s - soonest_s[night], closes_s - soonest_s[night])
        )
        curve += _highest_between(
            prospects.curves[row], steps + soonest_s[:, None] / STEP_S, delay_s / STEP_S
        )
        end_s = soonest_s + np.nan_to_num(prospects.shortest_s[row], posinf=0)
    return starts, end_s, (curve * (1 + 1e-6)).astype("f4")


def _longest_slew_s(requests: Requests, rows: tuple[int, ...]) -> float:
    """Between rows at one place there is none, but for a flip or a turn of the cable wrap."""
    mount, targets = requests.mount, requests.targets
    apart = np.ptp(targets.ra_deg[list(rows)]) + np.ptp(targets.dec_deg[list(rows)]) > 0
    if not (apart or depends_on_time(mount) or targets.moving[list(rows)].any()):
        return 0.0
    around_deg = mount.high_deg - mount.low_deg if mount.high_deg < np.inf else 180.0
    return float(turn_s(mount, around_deg, 180.0) + 180 * mount.dome_s_per_deg + mount.flip_s)


def _highest_between(curves: Floats, first: Floats, width: float) -> Floats:
    """Knots whose lines lie over each curve's highest value in `width` steps from `first` on."""
    night = np.arange(len(curves))[:, None]
    # A line may cut the corner at a knot, so each looks a step further either way.
    offsets = np.arange(-1, np.ceil(width) + 3)[:, None, None]
    highest: Floats = between_steps(curves, night, np.floor(first) + offsets).max(axis=0)
    return highest


def _capacity_s(night: Calendar, steps: int, before_s: float, after_s: float) -> Floats:
    """An acquisition may begin before a span, and the last readout may end after it."""
    spans = night.spans
    wide = Windows.of(spans.opens - before_s, spans.closes + after_s + 1e-3)
    edges_s = night.start_s + STEP_S * np.arange(steps + 1)
    capacity_s: Floats = np.diff(np.clip(edges_s[:, None], wide.opens, wide.closes), axis=0).sum(
        axis=1
    )
    return capacity_s


def possible_nights(model: Model) -> Mask:
    """By request and night: whether it has a start."""
    some = np.diff(model.first_span).reshape(model.length_s.shape) > 0
    possible: Mask = np.logical_or.reduceat(some, model.wants.first_way)
    return possible


@inlined
def spans_of(model: Model, way: int, night: int) -> tuple[int, int]:
    cell = way * len(model.numbers) + night
    return model.first_span[cell], model.first_span[cell + 1]


@inlined
def along(table: Floats, time_s: float) -> float:
    """Linear between steps, and held at the ends."""
    steps = min(max(time_s * (1 / STEP_S), 0.0), len(table) - 1.000001)
    step = int(steps)
    return float(table[step] + (table[step + 1] - table[step]) * (steps - step))


@inlined
def earned(model: Model, way: int, night: int, start_s: float) -> float:
    own = model.ways[way]
    return along(model.curves[own.curve, night], start_s) if model.timed else float(own.worth)


@inlined
def visits_wanted(want: Record, night: int) -> tuple[int, int]:
    """The fewest and the most in a night."""
    begun = want.begun * (night == 0)
    return want.fewest - begun, want.most - begun
