"""How long a visit takes, as a piecewise linear function of when it starts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Numbers, Records, ranges, records, search_pairs
from skysched.core.windows import Windows, even_grid
from skysched.model.requests import Requests
from skysched.telescope.mount import visit_s

SCALING_STEP_S = 300.0
TOLERANCE_S = 1e-6  # So that a visit that fits exactly is not lost to rounding.

PIECE = [("first_start_s", "f8"), ("last_start_s", "f8"), ("duration_s", "f8"), ("slope", "f8")]


class Durations(NamedTuple):
    """Knots in order of target and then of time. No visit starts outside its target's knots."""

    target: Ints
    start_s: Floats
    duration_s: Floats

    def at(self, target: Ints, start_s: Floats) -> Floats:
        """Held at the ends of a target's knots, and 0 for one that has none."""
        first, stop = (np.searchsorted(self.target, target, side) for side in ("left", "right"))
        later = search_pairs((self.target, self.start_s), (target, start_s))
        a, b = (np.clip(knot, first, stop - 1) for knot in (later - 1, later))
        knot_s, duration_s = np.append(self.start_s, 0), np.append(self.duration_s, 0)
        past = (start_s - knot_s[a]) / np.maximum(knot_s[b] - knot_s[a], TOLERANCE_S)
        return np.where(first < stop, duration_s[a] + past * (duration_s[b] - duration_s[a]), 0)


def durations_of(
    requests: Requests, scaled: Mask, tau: Callable[[Ints, Floats], Floats]
) -> Durations:
    """Fixed, from a target's own table, or scaled by 1/τ at mid-visit."""
    targets, mount, calendar = requests.targets, requests.mount, requests.calendar
    plain, table = ~np.isnan(targets.exposure_s) & ~targets.tabled, targets.exposure_table
    rows = np.flatnonzero(plain & ~scaled)
    length_s = visit_s(mount, targets.exposure_s[rows], targets.count[rows])
    knots: list[tuple[Ints, Floats, Floats]] = [
        (rows.repeat(2), np.tile([calendar.start_s, calendar.end_s], len(rows)), length_s.repeat(2))
    ]
    if len(rows := np.flatnonzero(plain & scaled)):
        middle_s, count = (
            even_grid(calendar.start_s, calendar.end_s + 1, SCALING_STEP_S),
            targets.count[rows, None],
        )
        open_s = count * targets.exposure_s[rows, None] / np.maximum(tau(rows, middle_s), 1e-9)
        count = np.maximum(count, np.ceil(open_s / longest_frame_s(requests)))
        length_s = visit_s(mount, open_s / count, count)
        start_s = middle_s - length_s / 2
        # As a target sets, two lengths can fit one start. The shorter comes first.
        kept = np.diff(np.maximum.accumulate(start_s, axis=1), prepend=-np.inf) > 0
        knots.append((rows.repeat(kept.sum(axis=1)), start_s[kept], length_s[kept]))
    if table is not None:
        knots.append(
            (
                table.target,
                table.start_s,
                visit_s(mount, table.exposure_s, targets.count[table.target]),
            )
        )
    parts = [np.concatenate(part) for part in zip(*knots, strict=True)]
    order = np.argsort(parts[0], kind="stable")
    return Durations._make(part[order] for part in parts)


def longest_frame_s(requests: Requests) -> float:
    return requests.telescope.instrument.max_exposure_s or 1e18


def shortest_of(pieces: Records) -> Floats:
    lengths_s: Floats = pieces.duration_s + np.minimum(pieces.slope, 0) * (
        pieces.last_start_s - pieces.first_start_s
    )
    return lengths_s


def crossings(
    pieces: Records, at_first_s: Floats, rate: Numbers, step_s: float
) -> tuple[Ints, Floats]:
    """Each piece and start at which a time that moves with the start is a whole number of steps."""
    at_last_s = at_first_s + rate * (pieces.last_start_s - pieces.first_start_s)
    low, high = ((time_s // step_s).astype(int) + 1 for time_s in (at_first_s, at_last_s))
    counts = np.maximum(high - low, 0)
    piece = np.repeat(np.arange(len(pieces)), counts)
    past_s = (step_s * ranges(low, counts) - at_first_s[piece]) / np.broadcast_to(
        rate, len(pieces)
    )[piece]
    return piece, pieces.first_start_s[piece] + past_s


def corners(pieces: Records, step_s: float) -> tuple[Ints, Floats]:
    """Each piece's ends and the steps between: where a curve over it can be highest."""
    piece, start_s = crossings(pieces, pieces.first_start_s, 1.0, step_s)
    every = np.arange(len(pieces))
    return np.concatenate([every, piece, every]), np.concatenate(
        [pieces.first_start_s, start_s, pieces.last_start_s]
    )


def start_pieces(durations: Durations, windows: Windows, origin_s: float) -> tuple[Ints, Records]:
    """Each piece's target, and the pieces: spans of start times whose visits fit a window.

    A start is left out if a later one ends sooner. What remains has the property on which all
    the kernels rely: the earlier a visit starts, the earlier it ends.
    """
    knot, window = _overlaps(durations, windows)
    target = durations.target[knot]
    following = np.minimum(knot + 1, np.searchsorted(durations.target, target, "right") - 1)
    knot_s, following_s = (durations.start_s[k] - origin_s for k in (knot, following))
    rise_s = durations.duration_s[following] - durations.duration_s[knot]
    slope = rise_s / np.maximum(following_s - knot_s, TOLERANCE_S)

    last_s = following_s
    first_s = np.maximum(knot_s, windows.opens[window] - origin_s)
    first_s = np.where(slope > -1, first_s, np.maximum(first_s, last_s))
    duration_s = durations.duration_s[knot] + slope * (first_s - knot_s)
    closes_s = windows.closes[window] - origin_s + TOLERANCE_S
    fits = (first_s <= last_s) & (first_s + duration_s <= closes_s)
    end_s = np.where(fits, first_s + duration_s, np.inf)

    deadline_s = np.minimum(closes_s, _soonest_later(target, end_s))
    kept = end_s <= deadline_s
    last_s = np.minimum(last_s, first_s + (deadline_s - end_s) / np.maximum(1 + slope, 1e-9))
    pieces = records(
        len(target),
        PIECE,
        first_start_s=first_s,
        last_start_s=last_s,
        duration_s=duration_s,
        slope=slope,
    )
    return target[kept], pieces[kept]


def _overlaps(durations: Durations, windows: Windows) -> tuple[Ints, Ints]:
    """Pairs of a knot and a window of its target that the span after the knot may reach."""
    knots, own_first = durations[:2], np.searchsorted(durations.target, windows.row)
    first = np.maximum(search_pairs(knots, (windows.row, windows.opens)) - 1, own_first)
    counts = search_pairs(knots, (windows.row, windows.closes - TOLERANCE_S)) - first
    return ranges(first, counts), np.repeat(np.arange(len(counts)), counts)


def _soonest_later(target: Ints, end_s: Floats) -> Floats:
    """For each piece, the earliest end among the later pieces of its target."""
    order = np.lexsort((end_s, target))
    soonest = order[np.minimum.accumulate(np.argsort(order)[::-1])[::-1]]
    later_s = np.full(len(target), np.inf)
    later_s[:-1] = np.where(target[1:] == target[:-1], end_s[soonest[1:]], np.inf)
    return later_s
