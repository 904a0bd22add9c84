"""The ways in which a visit can be made: on each cable wrap, and as a group back to back."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skysched.core.arrays import Floats, Mask, Records, carried, records
from skysched.core.windows import Windows
from skysched.model.requests import Requests
from skysched.night.durations import TOLERANCE_S, Durations, start_pieces
from skysched.night.model import NODE, TRACK_STEP_S, Model, between_steps
from skysched.night.timing import fill_transitions
from skysched.telescope.mount import ALT_AZ, ANY_FILTER, near_deg

_TURNS_DEG = 360.0 * np.arange(-2, 3)
_EDGE_S = 15.0  # Kept clear of a cable's end: near the zenith, azimuth is far from linear in time.
_MOST_WINDINGS = 6
_MOST_IDLE_S = 240.0
_PAD_S = 0.1  # For what varies between two steps of a table.


class Way(NamedTuple):
    rows: tuple[int, ...]
    turns_deg: tuple[float, ...]
    pieces: Records
    starts_s: Sequence[Floats] = ()  # Of each later row, by the start of the first.


class Ways:
    """`frame` is a model that has all but its nodes."""

    def __init__(self, frame: Model, requests: Requests, durations: Durations) -> None:
        self.frame, self.durations, self.acquisition_s = frame, durations, requests.acquisition_s
        self.origin_s, self._rows = requests.calendar.start_s, len(requests.targets)
        self.wraps = frame.mount.model == ALT_AZ and frame.mount.high_deg < np.inf
        self._windows = (
            {
                turn_deg: self._on_wrap(requests.windows, turn_deg)
                for turn_deg in _TURNS_DEG.tolist()
            }
            if self.wraps
            else {0.0: requests.windows}
        )
        self._free = self._by_row(requests.windows)
        self._turned = (
            {turn_deg: self._by_row(windows) for turn_deg, windows in self._windows.items()}
            if self.wraps
            else {0.0: self._free}
        )
        self._found: dict[tuple[int, ...], list[Way]] = {}

    def unwrapped(self, rows: tuple[int, ...]) -> list[Way]:
        """Of one row, as if the cables were no limit."""
        return [Way(rows, (0.0,), self._free[rows[0]])]

    def wrapped(self, rows: tuple[int, ...]) -> list[Way]:
        """One at least, though it may have no time."""
        if rows not in self._found:
            if len(rows) == 1:
                ways = [
                    Way(rows, (turn_deg,), pieces[rows[0]])
                    for turn_deg, pieces in self._turned.items()
                ]
            else:
                ways = [self._back_to_back(rows, turns_deg) for turns_deg in self._windings(rows)]
            self._found[rows] = [way for way in ways if len(way.pieces)] or ways[:1]
        return self._found[rows]

    def _by_row(self, windows: Windows) -> list[Records]:
        row, pieces = start_pieces(self.durations, windows, self.origin_s)
        return np.split(np.asarray(pieces), np.searchsorted(row, np.arange(1, self._rows)))

    def _on_wrap(self, windows: Windows, turn_deg: float) -> Windows:
        azimuth_deg, mount = self.frame.tracks_deg[:-1, :, 0] + turn_deg, self.frame.mount
        margin_deg = np.minimum(azimuth_deg - mount.low_deg, mount.high_deg - azimuth_deg)
        return windows.overlap(_by_the_clock(margin_deg, self.origin_s))

    def _windings(self, rows: tuple[int, ...]) -> list[tuple[float, ...]]:
        """The turns that come of taking the short way to each next row, if the cables allow."""
        if not self.wraps or not all(len(self._free[row]) for row in rows):
            return [(0.0,) * len(rows)]
        tracks_deg, mount, first = (
            self.frame.tracks_deg[:, :, 0],
            self.frame.mount,
            self._free[rows[0]],
        )
        time_s = np.linspace(first["first_start_s"][0], first["last_start_s"][-1], 64)
        turns_deg, mount_deg = (
            [],
            tracks_deg[rows[0], (time_s // TRACK_STEP_S).astype(int)] + _TURNS_DEG[:, None],
        )
        legal = (mount_deg >= mount.low_deg) & (mount_deg <= mount.high_deg)
        for row in rows:
            sky_deg = between_steps(tracks_deg, np.array(row), time_s / TRACK_STEP_S)
            mount_deg = near_deg(sky_deg, mount_deg)
            mount_deg += 360.0 * (mount_deg < mount.low_deg) - 360.0 * (mount_deg > mount.high_deg)
            turns_deg.append(360 * np.round((mount_deg - sky_deg)[legal] / 360).clip(-2, 2))
            time_s = time_s + self._free[row]["duration_s"].min()
        return [
            turns for turns, _ in Counter(zip(*turns_deg, strict=True)).most_common(_MOST_WINDINGS)
        ]

    def _back_to_back(self, rows: tuple[int, ...], turns_deg: tuple[float, ...]) -> Way:
        frame, origin_s, own = self.frame, self.origin_s, np.array(rows)
        turns = {"entry_deg": turns_deg, "exit_deg": turns_deg}
        legs = frame._replace(
            nodes=records(
                len(own), NODE, target=own, last=own, acquisition_s=self.acquisition_s[own], **turns
            ),
            park=-1,
        )
        # Before the first row that names a filter, any other may be in place.
        filters, other = frame.aims.filter[own], frame.aims.filter.max()
        mounted = carried(
            np.append(other + 1 if other > 0 else ANY_FILTER, filters),
            np.append(True, filters != ANY_FILTER),
        )
        first_s = TRACK_STEP_S * np.arange(frame.legs.shape[1] - 1)
        starts_s, possible, gap_s, end_s = (
            [first_s],
            Windows.of(0, frame.length_s),
            np.empty(len(first_s)),
            first_s,
        )
        unbound, direct_s = (
            legs._replace(mount=frame.mount._replace(high_deg=np.inf)),
            np.empty_like(gap_s),
        )
        length_s: Floats = np.zeros_like(gap_s)
        for leg, row in enumerate(rows):
            if leg:
                fill_transitions(legs, leg, mounted[leg], end_s, gap_s)
                fill_transitions(unbound, leg, mounted[leg], end_s, direct_s)
                widest_s = sliding_window_view(np.pad(gap_s, 1, "edge"), 3).max(axis=1)
                varies = np.ptp(gap_s) + np.ptp(end_s - starts_s[-1]) > TOLERANCE_S
                starts_s.append(np.maximum.accumulate(end_s + widest_s + _PAD_S * varies))
                # A group does not stop to unwind its cables, or to be sure of a flip.
                prompt = starts_s[-1] - (starts_s[-2] + length_s) - direct_s < _MOST_IDLE_S
                possible = possible.overlap(_spans(prompt[None], 0.0))
            length_s = self.durations.at(np.full(len(first_s), row), origin_s + starts_s[-1])
            end_s = np.maximum.accumulate(starts_s[-1] + length_s)
            pieces = self._turned[turns_deg[leg]][row]
            ends_s = (
                np.interp(pieces[end], starts_s[-1], first_s, -1)
                for end in ("first_start_s", "last_start_s")
            )
            possible = possible.overlap(Windows.of(*ends_s))
        whole = Durations(np.zeros(len(first_s), int), first_s, end_s - first_s)
        windows = Windows(
            possible.row, possible.opens, np.interp(possible.closes, first_s, end_s) - TOLERANCE_S
        )
        return Way(rows, turns_deg, np.asarray(start_pieces(whole, windows, 0.0)[1]), starts_s[1:])


def _by_the_clock(margin: Floats, origin_s: float) -> Windows:
    """When a margin by row and step holds. A later start gives the same edges, so plans stand."""
    spans, last = _spans(margin >= 0, 0.0), margin.shape[1] - 1
    edges_s = []
    for edge_s, out in (spans.opens, -1), (spans.closes, 1):
        step = np.rint(edge_s / TRACK_STEP_S).astype(int)
        inner, outer = margin[spans.row, step], margin[spans.row, (step + out).clip(0, last)]
        steps = np.divide(inner, inner - outer, out=np.ones(len(step)), where=outer < 0)
        crossing_s = origin_s + edge_s + out * (steps * TRACK_STEP_S - _EDGE_S)
        edges_s.append(out * _EDGE_S * np.floor(out * crossing_s / _EDGE_S))
    found = Windows(spans.row, *edges_s)
    return found.take(found.lengths > 0)


def _spans(holds: Mask, origin_s: float) -> Windows:
    """From a mask by row and step of the tracks: the times between steps that both hold."""
    row, step = np.nonzero(np.diff(holds, prepend=False, append=False))
    return Windows(
        row[::2], origin_s + TRACK_STEP_S * step[::2], origin_s + TRACK_STEP_S * (step[1::2] - 1)
    )
