"""Judging any plan, for any problem under the sky."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skysched.core.arrays import Floats, first
from skysched.core.errors import InputError
from skysched.core.times import format_time, iso_utc
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar
from skysched.model.links import Fault, flagged
from skysched.model.matching import matched
from skysched.model.plan import settled_bound, verdict
from skysched.model.requests import Requests
from skysched.model.sky_problem import SkyProblem
from skysched.model.visits import UNKNOWN, Visits
from skysched.telescope.mount import ALT_AZ, Mount, visit_s


class _Allowance(NamedTuple):
    time_s: float  # For times as they are written. It does not add up from visit to visit.
    each_s: float  # But a visit may have been planned from the last one's written end.
    sky_s: float  # The sky turns by our ephemeris's error in this time.
    axis_deg: float  # And an alt-az mount's axes are known to this.


_EXACT = _Allowance(0.002, 0.0, 0.002, 0.0)
_MILLISECONDS = _Allowance(0.01, 0.001, 2.0, 0.01)
_SECONDS = _Allowance(0.99, 0.001, 2.0, 0.01)  # As when times are copied from the terminal.


class Violation(NamedTuple):
    """A broken rule: the file and line, the target, the visit's start, and what is wrong."""

    place: str
    name: str
    start_utc: str
    problem: str


class Judgement(NamedTuple):
    """What `check` finds: the score of the sound visits, the bound, and every broken rule.

    Examples
    --------
    >>> skysched.check(plan, night).violations
    []
    """

    score: float
    bound: float
    visits: int
    violations: list[Violation]

    @property
    def verdict(self) -> str:
        """How close to the bound the plan is, in words."""
        return "not a plan to observe" if self.violations else verdict(self.score, self.bound)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._asdict() | {"violations": [entry._asdict() for entry in self.violations]}


def judge(plan: Visits, problem: SkyProblem) -> Judgement:
    if (row := first(np.isnan(plan.start_s))) is not None:
        raise InputError(f"{plan.origin.place(row)}: the visit has no start. Give each one.")
    problem = problem.judging(plan)
    plan = matched(plan.in_time_order(), problem.targets)
    judgement = _judged(plan, problem, _MILLISECONDS if (plan.start_s % 1).any() else _SECONDS)
    if judgement.score > judgement.bound and not judgement.violations:
        return _judged(plan, problem, _EXACT)  # It fits only by the allowance.
    return judgement


def _judged(plan: Visits, problem: SkyProblem, allowance: _Allowance) -> Judgement:
    listed, source = np.flatnonzero(plan.target != UNKNOWN), problem.targets.origin.source
    given = plan.take(listed)
    wanted = problem.assessed(given)
    visits, faults = _timed(given, wanted, problem.requests.mount, allowance)
    unsure_deg = allowance.axis_deg * (problem.requests.mount.model == ALT_AZ)
    needed_s = problem.transitions_s(visits, unsure_deg)
    free_s = (
        problem.aim.leave_s
        if problem.aim
        else problem.calendar.start_s
        if len(visits) and needed_s[0]
        else -np.inf
    )
    gap_s = visits.start_s - np.append(free_s, np.maximum.accumulate(visits.end_s))[:-1]
    faults += _against_the_clock(visits, gap_s, needed_s, problem.calendar, allowance)
    faults += flagged(
        np.isnan(problem.moves(visits).azimuth_deg[1:]), "tracks past the end of the cable wrap"
    )
    faults += _against_the_sky(visits, problem.requests, allowance)
    faults += problem.faults(visits, gap_s - needed_s, allowance.time_s)
    sound = ~np.isin(np.arange(len(visits)), [visit for visit, _ in faults])
    score = problem.score(wanted.take(sound))

    found = [(listed[visit], visits.name[visit], text) for visit, text in faults]
    for row in np.flatnonzero(plan.target == UNKNOWN):
        found.append((row, plan.name[row], f"matches no name, position and filter in {source}"))
    violations = [
        Violation(plan.origin.place(row), name, str(iso_utc(plan.start_s[row])), text)
        for row, name, text in sorted(found, key=lambda fault: fault[0])
    ]
    for name in problem.missing(visits):
        violations.append(
            Violation(plan.origin.source, name, "", "is required, and the plan lacks a visit to it")
        )
    return Judgement(score, settled_bound(score, problem.bound), len(plan), violations)


def _timed(
    given: Visits, wanted: Visits, mount: Mount, allowance: _Allowance
) -> tuple[Visits, list[Fault]]:
    """Settle each visit's end, which the plan may leave out, and find those that are cut."""
    count = np.where(np.isnan(given.count), wanted.count, given.count)
    exposing_s, stated_s = visit_s(mount, given.exposure_s, count), given.end_s - given.start_s
    least_s, rounding_s = wanted.end_s - wanted.start_s, allowance.time_s + 1e-4 * count
    given_s, needed_s = np.fmin(stated_s, exposing_s), np.fmax(least_s, exposing_s)
    short = given_s < needed_s - rounding_s
    faults = flagged(short, "lasts {:.1f} s and needs {:.1f} s", given_s, needed_s)
    longest_s = np.fmax(stated_s, exposing_s)
    length_s = np.where(longest_s > least_s + rounding_s, longest_s, least_s)
    length_s = np.where(short, np.fmax(given_s, 0), length_s)
    filters = np.where(wanted.filter == "", given.filter, wanted.filter)
    return replace(wanted, end_s=given.start_s + length_s, filter=filters), faults


def _against_the_clock(
    visits: Visits, gap_s: Floats, needed_s: Floats, calendar: Calendar, allowance: _Allowance
) -> list[Fault]:
    """What one transition lacks is carried to the next, so that rounding gains nothing."""
    late_s, hurried = 0.0, np.zeros(len(visits), bool)
    for visit, lack_s in enumerate((needed_s - gap_s).tolist()):
        late_s = max(late_s + lack_s - allowance.each_s, 0.0)
        if late_s > allowance.time_s:
            late_s, hurried[visit] = 0.0, True
    text = (
        "starts {:.1f} s after the visit before; readout, slew, filter and acquisition need "
        "{:.1f} s"
    )
    ends = visits.start_s, visits.end_s
    given, dark = calendar.spans, calendar.darkness
    at_twilight = np.isin(given.opens, dark.opens), np.isin(given.closes, dark.closes)
    before_s, after_s = (np.where(edge, allowance.sky_s, allowance.time_s) for edge in at_twilight)
    outside = ~Windows.of(given.opens - before_s, given.closes + after_s).hold(*ends)
    return [
        *flagged(hurried & (gap_s >= 0), text, gap_s, needed_s),
        *flagged(hurried & (gap_s < 0), "overlaps the visit before by {:.1f} s", -gap_s),
        *flagged(outside, "is not wholly in the dark time given"),
    ]


def _against_the_sky(visits: Visits, requests: Requests, allowance: _Allowance) -> Iterator[Fault]:
    calendar, middle_s = requests.calendar, visits.middle_s
    timely = np.flatnonzero(
        np.abs(calendar.night_number(middle_s) - 0.5 - calendar.nights / 2) < calendar.nights / 2
    )
    for some in np.array_split(timely, len(timely) // 100_000 + 1):
        target, middle = visits.target[some], requests.view(visits.target[some], middle_s[some])
        for constraint in requests.constraints:
            spare_s = allowance.time_s if constraint.by_the_clock else allowance.sky_s
            half_s = np.maximum(visits.end_s[some] - middle_s[some] - spare_s, 1e-4)
            whole = Windows(np.arange(len(some)), middle_s[some] - half_s, middle_s[some] + half_s)
            unsure = whole.take(constraint.margin_s(middle) < half_s)
            held = constraint.windows(requests.view, target, unsure)
            fails_s = whole.opens.copy()
            from_the_start = held.take(held.opens == whole.opens[held.row])
            fails_s[from_the_start.row] = from_the_start.closes
            for row in unsure.row[fails_s[unsure.row] < unsure.closes]:
                when_s = max(fails_s[row] - spare_s * (fails_s[row] == whole.opens[row]), 0)
                when = format_time(when_s, pattern="%H:%M:%S")
                yield some[row], f"breaks the {constraint} at {when} UT"
