"""Intervals of time, and the search for those in which a limit holds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Numbers, ranges

# How long a limit surely goes on holding, for some rows at some times. Negative: on failing.
Margin = Callable[[Ints, Floats], Floats]

_PARTS = 4
_EDGE_S = 1e-3
_GLIMPSE_S = 1.0  # The sky turns 15″ in it, which is the ephemeris's own error.
_BLOCK = 20_000


class Windows(NamedTuple):
    """Closed intervals, each belonging to a row, in order of row and then of time."""

    row: Ints
    opens: Floats
    closes: Floats

    def clipped(self, opens: Floats | float, closes: Floats | float) -> Windows:
        """What remains between these ends; a NaN is no end."""
        opens, closes = np.fmax(self.opens, opens), np.fmin(self.closes, closes)
        kept = opens < closes
        return Windows(self.row[kept], opens[kept], closes[kept])

    def within(self, spans: Windows) -> Windows:
        """The parts of these windows that lie in any of the disjoint `spans`."""
        first = np.searchsorted(spans.closes, self.opens)
        counts = np.maximum(np.searchsorted(spans.opens, self.closes) - first, 0)
        span = ranges(first, counts)
        repeated = Windows._make(np.repeat(part, counts) for part in self)
        return repeated.clipped(spans.opens[span], spans.closes[span])

    def overlap(self, other: Windows) -> Windows:
        """The times that each row has in both."""
        row, time_s = (
            np.concatenate([self.row, other.row] * 2),
            np.concatenate([self.opens, other.opens, self.closes, other.closes]),
        )
        order = np.lexsort((time_s, row))
        both = np.flatnonzero(np.cumsum(np.where(order < len(order) // 2, 1, -1)) == 2)
        return Windows(row[order[both]], time_s[order[both]], time_s[order[both + 1]])

    @property
    def lengths(self) -> Floats:
        return self.closes - self.opens

    def hold(self, start_s: Floats, end_s: Floats) -> Mask:
        """Whether one of these disjoint spans holds the whole of each interval."""
        span = np.searchsorted(self.opens, start_s, "right") - 1
        held: Mask = end_s <= np.append(self.closes, -np.inf)[span]
        return held

    def take(self, which: Ints | Mask | slice) -> Windows:
        return Windows._make(part[which] for part in self)

    @classmethod
    def of(cls, opens: Numbers, closes: Numbers) -> Windows:
        """The union of any spans, as those of row 0."""
        opens, closes = np.atleast_1d(opens, closes)
        order = np.argsort(opens)
        opens, closes = opens[order], np.maximum.accumulate(closes[order])
        return cls(np.zeros(len(opens), int), opens.astype(float), closes.astype(float)).joined()

    @classmethod
    def sorted(cls, parts: Sequence[Windows]) -> Windows:
        row, opens, closes = map(np.concatenate, zip(*parts, strict=True))
        return cls(row, opens, closes).take(np.lexsort((opens, row)))

    def for_each(self, rows: Ints) -> Windows:
        """These spans, again for each of the rows."""
        return Windows(np.repeat(rows, len(self.row)), *np.tile(self[1:], len(rows)))

    def joined(self) -> Windows:
        """With those that touch made one."""
        first = np.ones(len(self.row), bool)
        first[1:] = (np.diff(self.row) != 0) | (self.opens[1:] > self.closes[:-1])
        return Windows(self.row[first], self.opens[first], self.closes[np.roll(first, -1)])


def find_windows(margin_s: Margin, within: Windows) -> Windows:
    """The parts of `within` in which the margin is not negative, with edges good to 1 ms.

    An interval is settled once the margins at its ends cover it, and is otherwise cut up. So no
    window or hole of a second or more is missed, however it falls between the first samples.
    """
    found = [within.take(slice(0))]
    for first in range(0, len(within.row), _BLOCK):
        row, *ends_s = within.take(slice(first, first + _BLOCK))
        time_s = np.column_stack(ends_s)
        _settle(margin_s, row, time_s, margin_s(row[:, None], time_s), found)
    return Windows.sorted(found).joined()


def _settle(
    margin_s: Margin, row: Ints, time_s: Floats, margin: Floats, found: list[Windows]
) -> None:
    """`time_s` and `margin` have each interval's two ends. Those that hold join `found`."""
    holds, length_s = margin >= 0, time_s[:, 1] - time_s[:, 0]
    alike = holds[:, 0] == holds[:, 1]
    covered = ~(np.abs(margin[:, 0]) + np.abs(margin[:, 1]) + _GLIMPSE_S < length_s)
    found.append(Windows(row, *time_s.T).take(alike & covered & holds[:, 0]))
    unsettled = np.flatnonzero(np.where(alike, ~covered, length_s > _EDGE_S))
    for first in range(0, len(unsettled), _BLOCK):
        some = unsettled[first : first + _BLOCK]
        inner_s = time_s[some, :1] + length_s[some, None] * _cuts(margin[some], length_s[some])
        inner = margin_s(row[some, None], inner_s)
        parts = _cut(time_s[some], inner_s), _cut(margin[some], inner)
        _settle(margin_s, np.repeat(row[some], _PARTS), *parts, found)


def _cuts(margin: Floats, length_s: Floats) -> Floats:
    """As shares of each interval. In a short one, two close in on where a line would cross."""
    cuts = np.tile(np.arange(1, _PARTS) / _PARTS, (len(margin), 1))
    near = (length_s < 4 * _GLIMPSE_S) & (margin[:, 0] * np.sign(margin[:, 1]) < 0)
    near &= np.isfinite(margin).all(axis=1)
    if near.any():
        root = margin[near, :1] / (margin[near, :1] - margin[near, 1:])
        cuts[near, ::2] = np.clip(
            root + np.array([-0.4, 0.4]) * _EDGE_S / length_s[near, None], 0, 1
        )
        cuts.sort(axis=1)
    return cuts


def _cut(ends: Floats, inner: Floats) -> Floats:
    points = np.column_stack([ends[:, 0], inner, ends[:, 1]])
    return np.column_stack([points[:, :-1].ravel(), points[:, 1:].ravel()])


def even_grid(start: float, end: float, most_step: float) -> Floats:
    return np.linspace(start, end, max(2, int(np.ceil((end - start) / most_step)) + 1))
