"""What each request still wants of a campaign, and the rule that a plan must keep to it."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from skysched.core.arrays import Floats, Ints, Numbers, records, running_totals
from skysched.core.times import DAY_S
from skysched.model.calendar import Calendar
from skysched.model.history import History
from skysched.model.links import Fault, flagged
from skysched.model.targets import Targets
from skysched.model.ties import requests_of, require_alike
from skysched.model.visits import Visits

WANT = [
    ("nights", "i8"),  # Those still wanted.
    ("done", "i8"),  # Those that it has had.
    ("gap_d", "i8"),
    ("ready", "i8"),  # The number of the first night that it may have.
    ("fewest", "i8"),  # Visits in a night.
    ("most", "i8"),
    ("begun", "i8"),  # Visits already made in the first night, which are too few so far.
    ("min_gap_s", "f8"),
    ("required", "?"),
    ("urgent", "?"),
    ("programme", "i8"),
    ("row", "i8"),  # By which it is named.
    ("first_way", "i8"),
    ("stop_way", "i8"),
]


class Wants:
    """A request is a row, a group or a choice of them, with any calibrators."""

    def __init__(self, targets: Targets, calendar: Calendar, history: History) -> None:
        self._targets, self._calendar = targets, calendar
        self.requests = requests_of(targets, np.zeros(len(targets), int))[0]
        self.ways = [way for request in self.requests for way in request.ways]
        counts = np.array([len(request.ways) for request in self.requests])
        self.of_way = np.repeat(np.arange(len(counts)), counts)
        self.of_row, self._closes = np.full(len(targets), -1), np.zeros(len(targets), bool)
        named = np.empty(len(counts), int)
        for request, way in zip(self.of_way[::-1].tolist(), self.ways[::-1], strict=True):
            science = [row for row in way if not targets.calibrator_for[row]]
            self.of_row[list(way)], self._closes[science[-1]] = request, True
            named[request] = science[0]
        self._require_alike(named)
        most, min_gap_s = targets.visits[named], np.nan_to_num(targets.min_gap_s)
        gap_d = np.fmax(targets.min_gap_d, min_gap_s / DAY_S)
        self.table = records(
            len(counts),
            WANT,
            nights=targets.nights[named] * [request.most > 0 for request in self.requests],
            gap_d=np.maximum(np.ceil(self._greatest(gap_d) - 1e-9), 1),
            fewest=np.fmin(np.ceil(targets.min_visits[named]), most),
            most=most,
            min_gap_s=self._greatest(min_gap_s),
            required=self._greatest(targets.required),
            urgent=self._greatest(targets.asap),
            row=named,
            first_way=counts.cumsum() - counts,
            stop_way=counts.cumsum(),
        )
        self._resume(history.visits.take(history.completes))

    def __len__(self) -> int:
        return len(self.table)

    def rows_of(self, requests: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.of_row, requests))

    def by_night(self, visits: Visits) -> tuple[Ints, Ints, Ints]:
        """Each request and night number that has whole visits, in that order, and how many."""
        whole = visits.take(self._closes[visits.target])
        pairs = np.array([self.of_row[whole.target], self._calendar.night_number(whole.start_s)])
        (request, night), count = np.unique(pairs, axis=1, return_counts=True)
        return request, night, count

    def counted(self, rows: Ints) -> Ints:
        """By request: the whole visits among visits to these rows."""
        return np.bincount(self.of_row[rows[self._closes[rows]]], minlength=len(self))

    def nights_had(self, visits: Visits) -> Ints:
        return np.bincount(self.by_night(visits)[0], minlength=len(self))

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        request, night, count = self.by_night(visits)
        wants, again = self.table[request], np.diff(request, prepend=-1) == 0
        begun = wants.begun * (night == self._first)
        gap_d = np.diff(night, prepend=0)
        rules = [
            flagged(
                running_totals(request, np.ones(len(request))) > wants.nights,
                "is observed on more nights than the list asks",
            ),
            flagged(
                again & (gap_d < wants.gap_d),
                "comes {} night(s) after its last, not {}",
                gap_d,
                wants.gap_d,
            ),
            flagged(
                ~again & (night < wants.ready) & (wants.done > 0),
                "comes too soon after the nights already done",
            ),
            flagged(
                count + begun < wants.fewest,
                "has {} visit(s) that night, and needs {}",
                count + begun,
                wants.fewest,
            ),
        ]
        surplus = flagged(
            count + begun > wants.most,
            "has {} visits that night, and wants {}",
            count + begun,
            wants.most,
        )
        own_request, own_night = (
            self.of_row[visits.target],
            self._calendar.night_number(visits.start_s),
        )
        # Of too many visits, the first are sound.
        for faults, sound in (chain(*rules), 0 * count), (surplus, wants.most):
            for pair, text in faults:
                own = np.flatnonzero((own_request == request[pair]) & (own_night == night[pair]))
                spared = min(len(own) * sound[pair] // count[pair], len(own) - 1)
                yield from ((visit, text) for visit in own[spared:].tolist())

    def _resume(self, done: Visits) -> None:
        """A visit that is known only by name counts as a night, long ago."""
        table, dated = self.table, ~np.isnan(done.start_s)
        self._first = int(self._calendar.night_number(self._calendar.spans.opens)[0])
        request, night, count = self.by_night(done.take(dated))
        enough = count >= table.fewest[request]
        undated = done.target[~dated & self._closes[done.target]]
        table.done = np.bincount(
            np.append(request[enough], self.of_row[undated]), minlength=len(table)
        )
        table.nights = np.maximum(table.nights - table.done, 0)
        np.maximum.at(table.ready, request[enough], (night + table.gap_d[request])[enough])
        tonight = ~enough & (night == self._first)
        table.begun[request[tonight]] = count[tonight]
        table.urgent &= table.done + table.begun == 0

    def _greatest(self, by_row: Numbers) -> Floats:
        greatest = np.zeros(len(self.requests) + 1)
        np.maximum.at(greatest, self.of_row, by_row)
        return greatest[:-1]

    def _require_alike(self, named: Ints) -> None:
        targets = self._targets
        rows = np.flatnonzero((self.of_row >= 0) & (targets.calibrator_for == ""))
        leads = named[self.of_row[rows]]
        for place in np.flatnonzero(leads != rows).tolist():
            require_alike(targets, [leads[place], rows[place]], "nights")
