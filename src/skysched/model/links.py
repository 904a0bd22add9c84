"""Rules that tie visits to one another. An engine reads their numbers; `check` asks them."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, running_totals
from skysched.model.limits import TimeWindow
from skysched.model.visits import Visits

# A visit's place in a table, and what is wrong with it.
Fault = tuple[int, str]


class Link(Protocol):
    def faults(self, visits: Visits, allowance_s: float) -> Iterator[Fault]:
        """For visits to listed targets, in time order."""


class Lag(NamedTuple):
    """After a visit to a row, every row with its label must wait. Both are by row."""

    label: Ints
    least_s: Floats

    def faults(self, visits: Visits, allowance_s: float) -> Iterator[Fault]:
        order = np.argsort(self.label[visits.target], kind="stable")
        again = np.diff(self.label[visits.target[order]]) == 0
        later, earlier = order[1:][again], order[:-1][again]
        lag_s = visits.start_s[later] - visits.end_s[earlier]
        least_s = self.least_s[visits.target[earlier]]
        for pair in np.flatnonzero((least_s > 0) & (lag_s < least_s - allowance_s)):
            yield (
                later[pair],
                f"comes {lag_s[pair]:.0f} s after its last visit, not {least_s[pair]:.0f} s",
            )

    def after(self, done: Visits) -> TimeWindow:
        """What the visits already made leave of each row's time."""
        ready_s, bound = np.full(len(self.label), np.nan), self.least_s[done.target] > 0
        waits_s = (done.end_s + self.least_s[done.target])[bound]
        np.fmax.at(ready_s, self.label[done.target[bound]], waits_s)
        return TimeWindow(ready_s[self.label], ready_s * np.nan, "time after the least gap")


class Quota(NamedTuple):
    """The fewest and the most visits to each row."""

    fewest: Ints
    most: Ints

    def faults(self, visits: Visits, allowance_s: float) -> Iterator[Fault]:
        number = running_totals(visits.target, np.ones(len(visits)))
        yield from flagged(
            number > self.most[visits.target], "is visited more often than the list asks"
        )

    def unmet(self, visits: Visits) -> Ints:
        """The rows that have too few."""
        return np.flatnonzero(np.bincount(visits.target, minlength=len(self.most)) < self.fewest)


def flagged(broken: Mask, text: str, *values: Floats) -> list[Fault]:
    """`text` is a format for each visit's own `values`."""
    rows = np.flatnonzero(broken).tolist()
    return [(row, text.format(*(column[row] for column in values))) for row in rows]
