"""The rules that a plan for a night and a plan for a survey share."""

from typing import Any, NamedTuple

import numpy as np

from skysched.arrays import Floats, Ints, Mask
from skysched.log import UNKNOWN, Log
from skysched.sky.windows import Windows
from skysched.targets import Targets
from skysched.telescope.mount import Mount, visit_s
from skysched.times import iso_utc

TIME_TOLERANCE_S = 0.01  # Plans are written to the millisecond.
ROUNDED_TOLERANCE_S = 0.99
SKY_TOLERANCE_S = 2.0  # The sky turns by our ephemeris's error in this time.


class Violation(NamedTuple):
    place: str
    name: str
    start_utc: str
    problem: str


class Judgement(NamedTuple):
    score: float
    bound: float
    visits: int
    violations: list[Violation]

    def summary(self) -> dict[str, Any]:
        return self._asdict() | {"violations": [entry._asdict() for entry in self.violations]}


class Rules:
    """Collects violations. Its arrays are for the visits to listed targets, in time order."""

    def __init__(self, plan: Log, targets: Targets) -> None:
        self._whole, self._targets = plan.in_time_order(), targets
        target = self._whole.targets_in(targets)
        self._rows = np.flatnonzero(target != UNKNOWN)
        self._found = [
            (row, f"matches no name, position and filter in {targets.origin.source}")
            for row in np.flatnonzero(target == UNKNOWN).tolist()
        ]
        self._general: list[Violation] = []
        self.plan, self.target = self._whole.take(self._rows), target[self._rows]
        self.start_s = self.end_s = self.plan.start_s
        rounded = (self.start_s % 1 == 0).all()  # As when copied from the terminal.
        self._tolerance_s = ROUNDED_TOLERANCE_S if rounded else TIME_TOLERANCE_S
        self.sound = np.ones(len(self.target), bool)

    def flag(self, visit: int, problem: str) -> None:
        self._found.append((int(self._rows[visit]), problem))
        self.sound[visit] = False

    def flag_all(self, broken: Mask, problem: str, *values: Floats) -> None:
        """`problem` is a format for each visit's own `values`."""
        for visit in np.flatnonzero(broken).tolist():
            self.flag(visit, problem.format(*(column[visit] for column in values)))

    def flag_plan(self, name: str, problem: str) -> None:
        self._general.append(Violation(self._whole.origin.source, name, "", problem))

    def lengths(self, mount: Mount, needed_s: Floats) -> Floats:
        """Settle each visit's end, which the plan may leave out, and check that none is cut."""
        plan, needed_s = self.plan, np.nan_to_num(needed_s)
        count = np.where(np.isnan(plan.count), self._targets.count[self.target], plan.count)
        exposing_s = visit_s(mount, plan.exposure_s, count)
        implied_s = np.where(np.isnan(exposing_s), needed_s, exposing_s)
        self.end_s = np.where(np.isnan(plan.end_s), self.start_s + implied_s, plan.end_s)
        given_s = np.fmin(self.end_s - self.start_s, exposing_s)
        needed_s = np.fmax(needed_s, exposing_s)
        short = given_s < needed_s - self._tolerance_s - 1e-4 * count
        self.flag_all(short, "lasts {:.1f} s and needs {:.1f} s", given_s, needed_s)
        self.end_s = np.maximum(self.end_s, self.start_s)
        return self.end_s

    def own_windows(self) -> None:
        early_s = self._targets.earliest_s[self.target] - self.start_s
        late_s = self.end_s - self._targets.latest_s[self.target]
        self.flag_all(early_s > self._tolerance_s, "starts {:.1f} s before its window", early_s)
        self.flag_all(late_s > self._tolerance_s, "ends {:.1f} s after its window", late_s)

    def inside(self, spans: Windows, problem: str) -> None:
        span = np.searchsorted(spans.opens, self.start_s + SKY_TOLERANCE_S) - 1
        closes_s = np.append(spans.closes, -np.inf)[span]
        self.flag_all(self.end_s > closes_s + SKY_TOLERANCE_S, problem)

    def transitions(self, needed_s: Floats, free_from_s: float) -> None:
        gap_s = self.start_s - np.append(free_from_s, np.maximum.accumulate(self.end_s))[:-1]
        hurried = gap_s < needed_s - self._tolerance_s
        hurried[:1] &= needed_s[:1] > 0
        problem = "starts {:.1f} s after the visit before; readout, slew and filter need {:.1f} s"
        self.flag_all(hurried & (gap_s >= 0), problem, gap_s, needed_s)
        self.flag_all(hurried & (gap_s < 0), "overlaps the visit before by {:.1f} s", -gap_s)

    def least_gaps(self, place: Ints, gap_after_s: Floats) -> None:
        """Each visit keeps others away from its place for a time."""
        order = np.argsort(place, kind="stable")
        again = np.diff(place[order]) == 0
        later, earlier = order[1:][again], order[:-1][again]
        gap_s, least_s = np.full(len(order), np.inf), np.zeros(len(order))
        least_s[later] = gap_after_s[earlier]
        gap_s[later] = self.start_s[later] - self.end_s[earlier]
        soon = (least_s > 0) & (gap_s < least_s - self._tolerance_s)
        self.flag_all(soon, "comes {:.0f} s after its last visit, not {:.0f} s", gap_s, least_s)

    def judgement(self, score: float, bound: float) -> Judgement:
        plan, names = self._whole, self._whole.name.copy()
        names[self._rows] = self._targets.name[self.target]
        starts = iso_utc(plan.start_s)
        violations = [
            Violation(plan.origin.place(row), names[row], str(starts[row]), problem)
            for row, problem in sorted(self._found, key=lambda found: found[0])
        ]
        return Judgement(score, bound, len(plan), violations + self._general)
