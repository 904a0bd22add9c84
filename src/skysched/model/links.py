"""Rules that tie visits to one another. An engine reads their numbers; `check` asks them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Numbers, Texts, carried, running_totals
from skysched.core.times import DAY_S, format_time
from skysched.model.limits import TimeWindow
from skysched.model.visits import Visits

# A visit's place in a table, and what is wrong with it.
Fault = tuple[int, str]


class Link(Protocol):
    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        """For visits to listed targets, in time order, each after so long a wait."""


class Lag(NamedTuple):
    """After a visit to a row, every row with its label must wait. Both are by row."""

    label: Ints
    least_s: Floats

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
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
    """The fewest and the most visits, by row. Rows with one label share their count."""

    label: Ints
    fewest: Ints
    most: Ints

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        own, shared = (
            running_totals(key, np.ones(len(visits)))
            for key in (visits.target, self.label[visits.target])
        )
        most = self.most[visits.target]
        yield from flagged(own > most, "is visited more often than the list asks")
        yield from flagged(
            (own <= most) & (shared > most), "is an alternative to one already observed"
        )

    def unmet(self, visits: Visits) -> Ints:
        """The rows that have too few."""
        made = np.bincount(self.label[visits.target], minlength=len(self.most))
        return np.flatnonzero(made[self.label] < self.fewest)


class Sequences(NamedTuple):
    """All or none: a row that is in any of these is observed only in a whole one, back to back."""

    runs: Sequence[tuple[int, ...]]
    greatest_lag_s: float = 300.0  # Beyond the transition.

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        opening = defaultdict(list)
        for run in sorted(self.runs, key=len, reverse=True):
            opening[run[0]].append(run)
        tied, order, visit = {row for run in self.runs for row in run}, visits.target.tolist(), 0
        while visit < len(order):
            whole = (
                run
                for run in opening[order[visit]]
                if tuple(order[visit : visit + len(run)]) == run
            )
            run = next(whole, ())
            if order[visit] in tied and not run:
                yield visit, "is not next to the rest of its group, or its calibrator or target"
            for later in range(visit + 1, visit + len(run)):
                if idle_s[later] > self.greatest_lag_s + allowance_s:
                    yield (
                        later,
                        f"waits {idle_s[later]:.0f} s, and must follow the one before at once",
                    )
            visit += len(run) or 1


class FilterBudget(NamedTuple):
    """The most filter changes in a night. Those in `done` count."""

    most: int
    noon_s: float
    done: Visits

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        night = (np.append(self.done.start_s, visits.start_s) - self.noon_s) // DAY_S
        changes = filter_changes(np.append(self.done.filter, visits.filter), night)
        over = changes & (
            running_totals(np.nan_to_num(night).astype(int), changes.astype(float)) > self.most
        )
        yield from flagged(
            over[len(self.done) :], f"changes the filter over {self.most} times a night"
        )


def filter_changes(filters: Texts, night: Numbers) -> Mask:
    """The visits that change the filter in the course of a night. One set by day is free."""
    mounted = carried(filters, (filters != "") | (np.diff(night, prepend=np.nan) != 0))
    changes = np.zeros(len(filters), bool)
    changes[1:] = (mounted[1:] != mounted[:-1]) & (mounted[:-1] != "") & (np.diff(night) == 0)
    return changes


def flagged(broken: Mask, text: str, *values: Floats) -> list[Fault]:
    """`text` is a format for each visit's own `values`."""
    rows = np.flatnonzero(broken).tolist()
    return [(row, text.format(*(column[row] for column in values))) for row in rows]


class Soon(NamedTuple):
    """By row, the time by which its first visit must start, to be as soon as possible."""

    due_s: dict[int, float]

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        for row, visit in zip(*np.unique(visits.target, return_index=True), strict=True):
            if visits.start_s[visit] > self.due_s.get(row, np.inf) + allowance_s:
                yield visit, f"is wanted as soon as possible: by {format_time(self.due_s[row])} UT"
