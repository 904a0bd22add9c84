"""From a mask to the exact intervals in which it holds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints, Mask, ranges

_CELLS_A_BLOCK = 200_000
_BISECTIONS = 17  # A minute becomes half a millisecond.


class Windows(NamedTuple):
    """Closed intervals, each belonging to a row, in order of row and then of time."""

    row: Ints
    opens: Floats
    closes: Floats

    def clipped(self, opens: Floats | float, closes: Floats | float) -> "Windows":
        """What remains between these ends; a NaN is no end."""
        opens, closes = np.fmax(self.opens, opens), np.fmin(self.closes, closes)
        kept = opens < closes
        return Windows(self.row[kept], opens[kept], closes[kept])

    def within(self, spans: "Windows") -> "Windows":
        """The parts of these windows that lie in any of the disjoint `spans`."""
        first = np.searchsorted(spans.closes, self.opens)
        counts = np.maximum(np.searchsorted(spans.opens, self.closes) - first, 0)
        span = ranges(first, counts)
        repeated = Windows._make(np.repeat(part, counts) for part in self)
        return repeated.clipped(spans.opens[span], spans.closes[span])

    @property
    def lengths(self) -> Floats:
        return self.closes - self.opens


def find_windows(holds: Callable[[Ints, Floats], Mask], rows: int, grid: Floats) -> Windows:
    """Where `holds(row, x)` is true. An interval or a hole finer than the grid may be missed."""
    block = max(1, _CELLS_A_BLOCK // len(grid))
    changes = [np.empty((2, 0), np.intp)]
    for first in range(0, rows, block):
        some = np.arange(first, min(first + block, rows))
        mask = np.broadcast_to(holds(some[:, None], grid), (len(some), len(grid)))
        row, step = np.nonzero(np.diff(mask, prepend=False, append=False))
        changes.append(np.stack([row + first, step]))
    row, step = np.concatenate(changes, axis=1)

    before, after = grid[np.maximum(step - 1, 0)], grid[np.minimum(step, len(grid) - 1)]
    opening = np.arange(len(row)) % 2 == 0
    inside, outside = np.where(opening, after, before), np.where(opening, before, after)
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        good = holds(row, middle)
        inside, outside = np.where(good, middle, inside), np.where(good, outside, middle)
    return Windows(row[::2], inside[::2], inside[1::2])


def even_grid(start: float, end: float, most_step: float) -> Floats:
    return np.linspace(start, end, max(2, int(np.ceil((end - start) / most_step)) + 1))
