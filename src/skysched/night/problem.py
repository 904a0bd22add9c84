"""The night problem."""

import datetime as dt
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Mask, running_totals, search_pairs
from skysched.core.errors import InputError
from skysched.core.times import iso_utc
from skysched.core.windows import Windows
from skysched.model.batch import Batch
from skysched.model.calendar import Calendar, calendar_of, coming_night, night_of
from skysched.model.constraints import Constraint
from skysched.model.history import Aim
from skysched.model.links import Fault, FilterBudget, Lag, Quota, Sequences, Soon
from skysched.model.matching import matched, row_named
from skysched.model.periodic import transiting
from skysched.model.problem import Decisions
from skysched.model.reasons import Dropped, obstacles
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Targets
from skysched.model.ties import (
    Request,
    requests_of,
)
from skysched.model.visits import UNKNOWN, Visits
from skysched.night.bound import Relaxation, relax
from skysched.night.building import MAX_NODES, sky_frame, sky_model
from skysched.night.changes import changes_to
from skysched.night.demands import (
    as_observed,
    choose_calibrators,
    own_limits,
    require_room_for,
    timed_under,
)
from skysched.night.durations import longest_frame_s
from skysched.night.earnings import Conditions, Earnings, earnings_of
from skysched.night.margins import margins
from skysched.night.matching import carried_over
from skysched.night.model import Model, observable, started_by
from skysched.night.notes import almanac, notes_on, tracking_columns
from skysched.night.orienteering import Orienteering
from skysched.night.physical import NightBatch, sky_table
from skysched.night.reasons import by_ties
from skysched.night.timed_bound import relax_in_time
from skysched.night.urgency import GRACE_S, hurried, ranks_of
from skysched.night.ways import Way, Ways
from skysched.sky.weather import steady_factor
from skysched.telescope.mount import mount_of


@dataclass(eq=False, repr=False)
class NightProblem(Orienteering, SkyProblem):
    """Targets to be visited in one night. `skysched.Night` describes the fields."""

    _: KW_ONLY
    objective: str = "signal"
    first: Sequence[str] = ()
    scale_exposures: bool = False
    pointing: str | tuple[float, float] | None = None
    seeing_arcsec: float | None = None
    cloud_mag: float = 0.0
    planned: Visits | None = None  # By default, the visits in `done` that are still to come.

    def __post_init__(self) -> None:
        _require_size(self.targets)
        targets = self.targets = as_observed(self.targets, mount_of(self.telescope))
        _require_size(targets)
        conditions = self.conditions = Conditions.at(
            self.telescope, self.seeing_arcsec, self.cloud_mag
        )
        self.weather_factor, calendar = steady_factor(*conditions), self._calendar()
        lag = self._lag()
        self._resume(calendar, lag, *self._own_limits(calendar, conditions))
        requests, made = self.requests, self.history.made(len(targets))
        choose_calibrators(requests)
        self.wanted, self.quota = requests_of(targets, made)
        self.durations, held = timed_under(requests, conditions, self.scale_exposures)
        self.earnings = self._earnings(conditions, held)
        runs = [
            way for request in self.wanted if request.most for way in request.ways if len(way) > 1
        ]
        require_room_for(runs, requests, calendar.darkness.lengths.sum())
        self.links += [self.quota, Sequences(runs)]
        self._build(
            Ways(sky_frame(requests, self.earnings, self.aim), requests, self.durations),
            lag,
        )
        self._soon = Soon({})
        self.links.append(self._soon)
        self._hurry(made)

    def _calendar(self) -> Calendar:
        date = self._default_date() if self.date is None else self.date
        return calendar_of(self.telescope, date, 1, self.windows, self.targets)

    def _lag(self) -> Lag:
        return Lag(np.arange(len(self.targets)), np.nan_to_num(self.targets.min_gap_s))

    def _own_limits(self, calendar: Calendar, conditions: Conditions) -> list[Constraint]:
        return own_limits(self.targets, self.telescope, calendar, conditions)

    def _earnings(self, conditions: Conditions, held: Mask) -> Earnings:
        began_s = self.history.visits.start_s
        since_s = began_s[began_s > self.calendar.noon_s].min(initial=np.inf)
        return earnings_of(
            self.requests, conditions, self.durations, held, self.objective, since_s=since_s
        )

    def _build(self, ways: Ways, lag: Lag) -> None:
        def model(wanted: list[Request], ways_of: Callable[[tuple[int, ...]], list[Way]]) -> Model:
            return sky_model(ways, wanted, ways_of, self.earnings, lag)

        apart = [Request([(row,)], 0, most) for row, most in enumerate(self.quota.most.tolist())]
        self._free = np.zeros(len(apart), bool)
        for request in self.wanted:
            self._free[request.ways[0][0]] = len(request.ways) == len(request.ways[0]) == 1
            for row in set(request.ways[0]).intersection(*request.ways):
                apart[row] = apart[row]._replace(fewest=request.fewest)
        self._tied = bool((~self._free & (self.quota.most > 0)).any())
        unwrapped = model(apart, ways.unwrapped)
        untied = model(apart, ways.wrapped) if ways.wraps else unwrapped
        Orienteering.__init__(
            self,
            model(self.wanted, ways.wrapped) if self._tied else untied,
            self.targets.name,
            self.calendar.start_s,
        )
        self.untied, self.unwrapped = untied, unwrapped

    def _hurry(self, made: Ints) -> None:
        """Hold each urgent visit to its earliest start."""
        named = [row_named(self.targets, name, "`first`") for name in self.first]
        rank = ranks_of(self.targets, named, made, self.quota)
        self.model, due_s = hurried(self.model, rank)
        due = {row: s + GRACE_S for row, s in due_s.items() if self._free[row]}
        rows = np.array([*due, *named], int)
        self.quota.fewest[rows] = np.maximum(self.quota.fewest[rows], self.quota.most[rows] > 0)
        if due:
            self.unwrapped = started_by(self.unwrapped, np.array([*due]), np.array([*due.values()]))
        self._soon.due_s.update({row: self.origin_s + s for row, s in due.items()})

    @cached_property
    def earlier(self) -> Visits:
        """What an earlier plan still had to do tonight."""
        visits = (
            self.history.pending if self.planned is None else matched(self.planned, self.targets)
        )
        return visits.take(
            (visits.target != UNKNOWN) & (self.calendar.night_number(visits.start_s) == 1)
        )

    @property
    def standing(self) -> Decisions | None:
        visits = self.earlier
        visits = visits.take(
            running_totals(visits.target, np.ones(len(visits))) <= self.quota.most[visits.target]
        )
        return Decisions(visits.target, visits.start_s - self.origin_s) if len(visits) else None

    @cached_property
    def relaxation(self) -> Relaxation:
        rows, timed = self.unwrapped, self.objective == "signal" or self._tied
        return carried_over(
            relax_in_time(rows, self.wanted) if timed else relax(rows), rows, self.model
        )

    def physical(self, episodes: int) -> Batch:
        return NightBatch(self.model, sky_table(self.requests), self.weather_factor, episodes)

    def replay(self, decisions: Decisions) -> Visits:
        visits = super().replay(decisions)
        for budget in (link for link in self.links if isinstance(link, FilterBudget)):
            for _, text in budget.faults(visits, visits.start_s, 0.0):
                raise InputError(f"The plan {text}. Only `scheduler='search'` keeps to that limit.")
        if self._tied:
            idle_s = np.append(0, visits.start_s[1:] - visits.end_s[:-1])[
                : len(visits)
            ] - self.transitions_s(visits)
            for link in (link for link in self.links if isinstance(link, Quota | Sequences)):
                for visit, text in link.faults(visits, idle_s, 0.01):
                    raise InputError(f"Target {visits.target[visit]} {text}.")
        return visits

    def score(self, visits: Visits) -> float:
        """A start that rounding has put outside its window earns no more than one inside."""
        _, opens_s, closes_s = self._windows_of(visits)
        start_s = np.maximum(
            np.minimum(visits.start_s, closes_s - (visits.end_s - visits.start_s)), opens_s
        )
        return math.fsum(self.earnings.of(visits.target, start_s - self.origin_s))

    @cached_property
    def aim(self) -> Aim | None:
        """The pointing given, or else that of the last visit done tonight."""
        last, start_s = self.history.aim, self.calendar.start_s
        last = last if last and last.leave_s > self.calendar.darkness.opens[0] else None
        mounted = last.filter if last else ""
        if isinstance(self.pointing, str):
            row = np.array([row_named(self.targets, self.pointing, "the pointing")])
            (ra_deg,), (dec_deg,) = self.requests.positions.ra_dec_deg(row, start_s)
            return Aim(ra_deg, dec_deg, self.targets.filter[row[0]] or mounted, start_s)
        if self.pointing is None:
            return last and last._replace(leave_s=start_s)
        if not (abs(self.pointing[0]) <= 360 and abs(self.pointing[1]) <= 90):
            raise InputError(
                f"The pointing is {self.pointing}. Give RA and declination in degrees."
            )
        return Aim(*self.pointing, mounted, start_s)

    def assessed(self, visits: Visits) -> Visits:
        end_s = visits.start_s + self.durations.at(visits.target, visits.start_s)
        return self._visits(visits.target, visits.start_s - self.origin_s, end_s - self.origin_s)

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        yield from SkyProblem.faults(self, visits, idle_s, allowance_s)
        for visit in np.flatnonzero(self.targets.tabled[visits.target]).tolist():
            knots_s = self.durations.start_s[self.durations.target == visits.target[visit]]
            if not knots_s[0] - allowance_s <= visits.start_s[visit] <= knots_s[-1] + allowance_s:
                yield visit, "starts outside the times of its exposure table"

    def missing(self, visits: Visits) -> list[str]:
        late = [visits.target[visit] for visit, _ in self._soon.faults(visits, visits.start_s, 1.0)]
        return list(dict.fromkeys(self.targets.name[[*self.quota.unmet(visits), *late]]))

    def columns(self, visits: Visits) -> Columns:
        timed = Decisions(visits.target, visits.start_s - self.origin_s)
        closes_s = self._windows_of(visits).closes - self.origin_s
        slack_s, backup = margins(self.untied, timed, closes_s, self._free)
        own = {"slack_s": np.floor(slack_s), "backup": np.append(self.targets.name, "")[backup]}
        return SkyProblem.columns(self, visits) | own | tracking_columns(self.requests, visits)

    def spare_rows(self, visits: Visits) -> Ints:
        """The backups, which can be observed and are left out, best first; and all companions."""
        nodes = self.unwrapped.nodes[observable(self.unwrapped)]
        backups = np.setdiff1d(nodes.target, visits.target)
        backups = backups[np.argsort(-self.targets.priority[backups], kind="stable")]
        return np.append(backups, np.flatnonzero(self.targets.companion_of != ""))

    def summary(self, visits: Visits) -> dict[str, Any]:
        airmass, calendar = (
            self.requests.view(visits.target, visits.middle_s).airmass,
            self.calendar,
        )
        return {
            "telescope": self.telescope.name,
            "date": str(self.date),
            "start_utc": str(iso_utc(calendar.start_s)),
            "end_utc": str(iso_utc(calendar.end_s)),
            "objective": self.objective,
            "almanac": almanac(calendar),
            "conditions": self.conditions._asdict(),
            "changes": changes_to(self.earlier, visits, self.dropped),
            "mean_airmass": float(airmass.mean()) if len(airmass) else None,
            "open_shutter_fraction": float(visits.open_s.sum() / calendar.spans.lengths.sum()),
            "unused_columns": self.targets.unused_columns,
            "notes": [
                *self.targets.origin.notes,
                *self.history.notes,
                *notes_on(self.requests, self.quota, visits),
            ],
        }

    def _visits(self, target: Ints, start_s: Floats, end_s: Floats) -> Visits:
        start_s, end_s = self.origin_s + start_s, self.origin_s + end_s
        tau = self.weather_factor * self.requests.tau(target, (start_s + end_s) / 2)
        count, readout_s = self.targets.count[target], self.requests.mount.readout_s
        if self.scale_exposures:
            frames = np.ceil(
                (end_s - start_s + readout_s) / (longest_frame_s(self.requests) + readout_s) - 1e-7
            )
            count = np.where(
                (transiting(self.targets) | self.targets.tabled)[target],
                count,
                np.maximum(count, frames),
            )
        return self.requests.visits(target, start_s, end_s, tau, count)

    @cached_property
    def _shortest_s(self) -> Floats:
        length_s = np.full(len(self.targets), np.inf)
        np.minimum.at(length_s, self.durations.target, self.durations.duration_s)
        return length_s

    def _windows_of(self, visits: Visits) -> Windows:
        windows = self.requests.windows
        return windows.take(search_pairs(windows[:2], (visits.target, visits.middle_s)) - 1)

    def _unobservable(self, rows: Ints, visits: Visits) -> dict[int, Dropped]:
        targets, names = self.targets, self.targets.name
        rows = rows[targets.companion_of[rows] == ""]
        reasons, wanted = super()._unobservable(rows, visits), rows[self.quota.most[rows] > 0]
        for row in wanted[targets.tabled[wanted]].tolist():
            first, last = iso_utc(self.durations.start_s[self.durations.target == row][[0, -1]])
            detail = f"it runs from {first[:16]} to {last[:16]} UT"
            reasons[row] = Dropped(names[row], "no time in its exposure table fits", detail)
        done = rows[(self.quota.most[rows] == 0) & (targets.priority[rows] > 0)].tolist()
        reasons |= {row: Dropped(names[row], "already observed") for row in done}
        reasons |= obstacles(self.requests, wanted, self._shortest_s)
        possible = set(self.unwrapped.nodes.target[observable(self.unwrapped)].tolist())
        return reasons | by_ties(
            targets, self.wanted, rows, possible, visits, self.history.made(len(targets))
        )

    def _default_date(self) -> dt.date:
        if (table := self.targets.exposure_table) is not None:
            return night_of(self.telescope.site, float(np.median(table.start_s)))
        return coming_night(self.telescope.site, self.start)


def _require_size(targets: Targets) -> None:
    if not 0 < (wanted := targets.visits.sum()) <= MAX_NODES:
        raise InputError(
            f"{targets.origin.source} asks for {wanted:,} visits, and a night takes 1 to "
            f"at most {MAX_NODES:,}. Shorten the list, or plan it as a survey."
        )
