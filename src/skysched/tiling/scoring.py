"""The score: the probability that has been seen in every band, with the visits far enough apart."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.compiled import kernel
from skysched.model.visits import Visits
from skysched.tiling.cover import Holdings

MAX_BANDS = 5
_ROUNDING_S = 0.01  # Plans are written to the millisecond.


class Progress(NamedTuple):
    """By point, and by set of the bands asked for: the soonest that it had them all, or infinity.

    A set is a whole number with a bit for each band.
    """

    bands: tuple[str, ...]
    min_gap_s: float
    origin_s: float
    had_s: Floats

    @classmethod
    def none(cls, bands: Sequence[str], min_gap_s: float, origin_s: float, points: int) -> Self:
        had_s = np.full((points, 1 << len(bands)), np.inf)
        had_s[:, 0] = -np.inf
        return cls(tuple(bands), min_gap_s, origin_s, had_s)

    @property
    def finished(self) -> Mask:
        return self.had_s[:, -1] < np.inf

    def after(self, visits: Visits, held: Holdings) -> tuple[Self, Ints]:
        """Visits are in time order. Also returns the points that each of them finishes."""
        serves = (visits.filter[:, None] == np.array(self.bands, object)) @ (
            1 << np.arange(len(self.bands))
        )
        had_s, finishes = self.had_s.copy(), np.zeros(len(visits), int)
        ready_s = (
            visits.start_s - self.origin_s - self.min_gap_s + _ROUNDING_S
            if self.min_gap_s
            else np.full(len(visits), 1e18)
        )
        _credit(had_s, held, serves, ready_s, visits.end_s - self.origin_s, finishes)
        return self._replace(had_s=had_s), finishes

    def needs(self) -> tuple[Ints, Floats]:
        """By point: the fewest bands that it still needs, as a set; and when the next may start."""
        sets = np.arange(self.had_s.shape[1])
        best = np.where(self.had_s < np.inf, np.bitwise_count(sets) + 1, 0).argmax(axis=1)
        return sets[-1] - best, self.origin_s + self.had_s[
            np.arange(len(best)), best
        ] + self.min_gap_s


@kernel
def _credit(
    had_s: Floats, held: Holdings, serves: Ints, ready_s: Floats, end_s: Floats, finishes: Ints
) -> None:
    every = had_s.shape[1] - 1
    for visit in range(len(serves)):
        for point in held.members[held.ends[visit] : held.ends[visit + 1]]:
            own, unfinished = had_s[point], had_s[point, every] == math.inf
            for bands in range(every - 1, -1, -1):  # Downwards, so that a visit counts once.
                band = 1
                while band <= every and own[bands] <= ready_s[visit]:
                    if band & serves[visit] & ~bands:
                        own[bands | band] = min(own[bands | band], end_s[visit])
                    band <<= 1
            finishes[visit] += unfinished and own[every] < math.inf
