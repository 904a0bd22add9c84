"""Tilings: a place's passes in one band, to be taken in order and on different nights."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Texts, carried, running_totals
from skysched.model.calendar import Calendar
from skysched.model.links import Fault, flagged
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.survey.model import NOTHING


def place_names(fields: Targets) -> Texts:
    """What the tilings of one place share: a hex, or else a name."""
    hexes = [cells for heading, cells in fields.extra.items() if heading.lower() == "hex"]
    names = np.array([re.sub(r" \(\d+\)$", "", name) for name in fields.given_name], object)
    return np.where(hexes[0] != "", hexes[0], names) if hexes else names


class Series(NamedTuple):
    """By row of the list."""

    lead: Ints  # The first tiling of its place and band, or NOTHING if it is no tiling.
    rank: Ints  # From 0.
    length: Ints

    @classmethod
    def of(cls, fields: Targets) -> Series:
        rows = np.flatnonzero(~np.isnan(fields.tiling) & (fields.priority > 0))
        lead, (rank, length) = np.full(len(fields), NOTHING), np.zeros((2, len(fields)), int)
        if len(rows):
            rows = rows[np.argsort(fields.tiling[rows], kind="stable")]
            keys = (place_names(fields) + "\n" + fields.filter + "\n" + fields.programme)[
                rows
            ].astype(str)
            _, firsts, label, counts = np.unique(keys, True, True, True)
            lead[rows], length[rows] = rows[firsts][label], counts[label]
            rank[rows] = running_totals(label, np.ones(len(rows))) - 1
        return cls(lead, rank, np.maximum(length, 1))

    def previous(self, begun: Mask) -> Ints:
        """For each row, the last tiling before it that is not yet begun, or NOTHING."""
        order, previous = np.lexsort((self.rank, self.lead)), np.full(len(begun), NOTHING)
        before = carried(order, ~begun[order])[:-1]
        waits = (self.lead[before] == self.lead[order[1:]]) & (self.lead[before] != NOTHING)
        previous[order[1:]] = np.where(waits & ~begun[before], before, NOTHING)
        return previous


class Tilings(NamedTuple):
    """The link. `done` has the visits that were made before."""

    lead: Ints
    previous: Ints
    calendar: Calendar
    done: Visits

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        done = self.done.take(~np.isnan(self.done.start_s))
        target = np.append(done.target, visits.target)
        night = self.calendar.night_number(np.append(done.middle_s, visits.middle_s))
        order, shared = np.argsort(self.lead[target], kind="stable"), np.zeros(len(target), bool)
        lead = self.lead[target[order]]
        shared[order[1:]] = (
            (np.diff(lead) == 0)
            & (lead[1:] != NOTHING)
            & (np.diff(night[order]) == 0)
            & (np.diff(target[order]) != 0)
        )
        first_s = np.append(np.full(len(self.lead), np.inf), -np.inf)  # The last is for NOTHING.
        np.minimum.at(first_s, visits.target, visits.start_s)
        early = first_s[self.previous[visits.target]] > visits.start_s
        yield from flagged(early, "comes before an earlier tiling of its place")
        yield from flagged(shared[len(done) :], "shares a night with another tiling of its place")


def places_of(fields: Targets) -> Ints:
    """By row: the first tiling of its place and band, or else itself."""
    lead = Series.of(fields).lead
    return np.where(lead == NOTHING, np.arange(len(lead)), lead)
