"""What passes between a problem and its schedulers."""

from typing import NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints


class Decisions(NamedTuple):
    """Targets in order, each to start as soon as it can but not before its time.

    Times count from the problem's `origin_s`.
    """

    target: Ints
    not_before_s: Floats

    @classmethod
    def without_waiting(cls, target: Ints) -> "Decisions":
        return cls(np.asarray(target, np.int64), np.zeros(len(target)))


class Visits(NamedTuple):
    """What came of some decisions."""

    target: Ints
    start_s: Floats
    end_s: Floats
    exposure_s: Floats
    tau: Floats
    score: float
