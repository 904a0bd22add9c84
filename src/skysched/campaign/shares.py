"""Programmes' shares of a campaign, which outrank weights."""

import math
from typing import NamedTuple, Self

import numpy as np

from skysched.core.arrays import Floats, Ints, Texts, running_totals
from skysched.model.programmes import BEYOND_SHARE, Programmes


class Shares(NamedTuple):
    """The last programme is all those that are not named."""

    allotted_s: Floats  # What each has left.
    beyond: float  # Of its worth, so much is earned by a visit beyond its programme's share.

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(1), 1.0)

    def score(self, programme: Ints, earned: Floats, charged_s: Floats) -> float:
        """Each programme's share goes to its visits that earn most a second."""
        order = np.argsort(-earned / charged_s, kind="stable")
        programme, earned, charged_s = programme[order], earned[order], charged_s[order]
        over_s = running_totals(programme, charged_s) - self.allotted_s[programme]
        return math.fsum(earned * (1 - (1 - self.beyond) * np.clip(over_s / charged_s, 0, 1)))


def shares_left(
    programmes: Programmes, owners: Texts, left_s: float, used_s: Floats
) -> tuple[Ints, Floats]:
    """Each row's programme, and the seconds that each has left. `used_s` is by row.

    Where they are owed more than there is, all give up the same part.
    """
    programme, allotted_s = programmes.allotted(owners, left_s + used_s.sum())
    owed_s = np.maximum(allotted_s - np.bincount(programme, used_s, len(allotted_s)), 0)
    return programme, owed_s * min(left_s / (owed_s.sum() or 1), 1)


def levelled(programme: Ints, worth: Floats, charged_s: Floats) -> tuple[Floats, float]:
    """A factor on each row's worth, and `Shares.beyond`.

    Weights count only within a programme, so that none gains by inflating its own. And no visit
    beyond a share earns as much a second as the least within one.
    """
    if not (on := worth > 0).any():
        return np.ones(len(worth)), BEYOND_SHARE
    total, total_s = (np.bincount(programme, part * on)[programme] for part in (worth, charged_s))
    factor = worth.sum() / charged_s[on].sum() * total_s / np.maximum(total, 1e-300)
    rate = (factor * worth / charged_s)[on]
    return factor, float(BEYOND_SHARE * rate.min() / rate.max())
