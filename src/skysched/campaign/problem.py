"""The campaign problem."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from skysched.campaign.bound import Prices, prices_of
from skysched.campaign.model import model_of, possible_nights
from skysched.campaign.night import CampaignNight, Part
from skysched.campaign.prospects import Prospects
from skysched.campaign.reasons import most_nights, shortfalls
from skysched.campaign.shares import Shares, levelled, shares_left
from skysched.campaign.statistics import standings, statistics_of
from skysched.campaign.wants import Wants
from skysched.core.arrays import Columns, Floats, Ints, Mask, first, sums
from skysched.core.errors import InputError
from skysched.model.calendar import calendar_of
from skysched.model.links import Fault, Lag, Sequences, flagged
from skysched.model.matching import row_named
from skysched.model.origin import Origin
from skysched.model.problem import Decisions
from skysched.model.programmes import Programmes
from skysched.model.reasons import Dropped
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.night.bound import rounded_down
from skysched.night.demands import as_observed, choose_calibrators, own_limits, require_room_for
from skysched.night.earnings import Conditions, typical_transition_s
from skysched.night.notes import tracking_columns
from skysched.telescope.mount import mount_of, visit_s

MAX_ROWS = 20_000
_MOST_BACKUPS = 50
_EARLY_S = 1e-6  # A start that has been in UTC seconds is rounded by less.


@dataclass(eq=False, repr=False)
class CampaignProblem(SkyProblem):
    """Targets to be visited over many nights. `skysched.Campaign` describes the fields."""

    kind: ClassVar[str] = "campaign"

    nights: int | None = None
    _: KW_ONLY
    objective: str = "signal"
    programmes: Programmes | None = None
    first: Sequence[str] = ()
    scale_exposures: bool = False

    def __post_init__(self) -> None:
        if not 0 < len(self.targets) <= MAX_ROWS:
            raise InputError(
                f"{self.targets.origin.source} has {len(self.targets):,} rows, and a campaign "
                f"takes 1 to {MAX_ROWS:,}. Shorten the list, or plan it as a survey."
            )
        targets = self.targets = self._with_first(
            as_observed(self.targets, mount_of(self.telescope))
        )
        calendar = calendar_of(self.telescope, self.date, self.nights, self.windows, targets)
        self._lag = Lag(np.arange(len(targets)), np.nan_to_num(targets.min_gap_s))
        limits = own_limits(targets, self.telescope, calendar, Conditions.at(self.telescope))
        self._resume(calendar, self._lag, *limits)
        requests, nights = self.requests, self.calendar.each_night()
        choose_calibrators(requests)
        self.origin_s, self.each_night = self.calendar.start_s, list(nights.values())
        self.wants = Wants(targets, self.calendar, self.history)
        runs = [way for way in self.wants.ways if len(way) > 1]
        require_room_for(runs, requests, calendar.darkness.lengths.max())
        self.links = [*self.links[1:], Sequences(runs), self.wants]
        self.prospects = Prospects(requests, self.each_night, self.objective, self.scale_exposures)
        self._shortest_s = self.prospects.shortest_s.min(axis=1)
        listed_s = np.nan_to_num(visit_s(requests.mount, targets.exposure_s, targets.count), nan=1)
        self._overhead_s = requests.acquisition_s + typical_transition_s(requests.mount)
        self.charged_s = (
            np.where(np.isinf(self._shortest_s), listed_s, self._shortest_s) + self._overhead_s
        )
        self.shares, self._timed = self._share_out(), dict[int, Visits]()
        self.model = model_of(
            requests, nights, self.wants, self.prospects, self.shares, self.charged_s
        )

    @cached_property
    def prices(self) -> Prices:
        return prices_of(self.model)

    @property
    def bound(self) -> float:
        bound, most = max(self.prices.bound, 0.0) * (1 + 1e-14), self.prospects.most
        whole = not (self.prospects.timed or self.programmes) and most.any()
        return rounded_down(bound, most[most > 0]) if whole else bound

    @property
    def infeasible(self) -> bool:
        wants = self.model.wants
        return bool(
            self.prices.bound < 0 or (most_nights(self.model) < wants.nights * wants.required).any()
        )

    def redrawn(self, seed: int) -> Self:
        """Its nights are taken to be clear."""
        return self

    def night(
        self, night: int, requests: Ints, firm: Mask | None = None, bonus: Floats | None = None
    ) -> tuple[Ints, CampaignNight]:
        """The rows of some requests, and one of `each_night` for them alone.

        The other two are by request: which to require, and what a second is worth besides.
        """
        rows, prospects, wants = self.wants.rows_of(requests), self.prospects, self.model.wants
        request, calendar = self.wants.of_row[rows], self.each_night[night]
        science = self.targets.calibrator_for[rows] == ""
        urgent = self.model.due[request] == night
        targets = self.targets.take(
            rows,
            required=science * (firm is not None and firm[request]),
            asap=self.targets.asap[rows] * urgent,
            min_visits=np.where(science, wants.fewest[request], np.nan),
        )
        windows = prospects.windows[night]
        windows = windows.take(np.isin(windows.row, rows))
        part = Part(
            calendar,
            windows._replace(row=np.searchsorted(rows, windows.row)),
            prospects.most[rows],
            prospects.curves[rows, night].astype(float) if prospects.timed else None,
            self.charged_s[rows] * science * (0 if bonus is None else bonus[request]),
        )
        settings: dict[str, Any] = {
            key: getattr(self, key) for key in ("sky", "objective", "scale_exposures")
        }
        if done := self._placed_tonight(rows) if night == 0 else None:
            settings |= {"done": done}
        return rows, CampaignNight(targets, self.telescope, part=part, **settings)

    def replay(self, decisions: Decisions) -> Visits:
        """Each visit is made in the night that holds its time to wait for."""
        target, not_before_s = decisions.checked(len(self.targets))
        start_s = self.origin_s + np.maximum.accumulate(not_before_s)
        if (row := first(self.wants.of_row[target] < 0)) is not None:
            raise InputError(f"Target {target[row]} is switched off.")

        def replayed(night: CampaignNight, own: Visits) -> Visits:
            return night.replay(Decisions(own.target, own.start_s - night.origin_s - _EARLY_S))

        visits = self._night_by_night(Visits.of(target=target, start_s=start_s), replayed, True)
        for visit, text in self.wants.faults(visits, visits.start_s, 0.0):
            raise InputError(f"Target {visits.target[visit]} {text}.")
        return visits

    def timed(self, rows: Ints, night: CampaignNight, decisions: Decisions) -> Visits:
        """Replay one night. It is kept, so that the replay of the whole need not build it again."""
        visits = self._in_full_list(rows, night.replay(decisions))
        self._timed[int(self.night_of(np.array(night.origin_s)))] = visits
        return visits

    def sketched(self, decisions: Decisions) -> Visits:
        """As much of a table of visits as the score needs, for starts that are known to hold."""
        return Visits.of(target=decisions.target, start_s=self.origin_s + decisions.not_before_s)

    def assessed(self, visits: Visits) -> Visits:
        on = self.wants.of_row[visits.target] >= 0
        wanted = self._night_by_night(visits.take(on), CampaignNight.assessed)
        end_s, tau, count = (
            visits.start_s + 1e-3,
            np.ones(len(on)),
            self.targets.count[visits.target],
        )
        end_s[on], tau[on], count[on] = wanted.end_s, wanted.tau, wanted.count
        return self.requests.visits(visits.target, visits.start_s, end_s, tau, count)

    def score(self, visits: Visits) -> float:
        night = self.night_of(visits.start_s)
        origins_s = np.array([own.start_s for own in self.each_night])
        earned = self.prospects.earned(visits.target, night, visits.start_s - origins_s[night])
        if self.programmes is None:
            return math.fsum(earned)
        # Rows that are tied are within a share or beyond it together.
        request = self.wants.of_row[visits.target]
        _, firsts, pair = np.unique(
            request * len(origins_s) + night, return_index=True, return_inverse=True
        )
        totals = (sums(pair, part) for part in (earned, self.charged_s[visits.target]))
        return self.shares.score(self.model.wants.programme[request[firsts]], *totals)

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        yield from super().faults(visits, idle_s, allowance_s)
        yield from flagged(self.wants.of_row[visits.target] < 0, "is switched off in the list")
        night = self.night_of(visits.start_s)
        for some in np.split(np.arange(len(visits)), np.flatnonzero(np.diff(night)) + 1):
            for visit, text in self._lag.faults(visits.take(some), idle_s[some], allowance_s):
                yield some[visit], text

    def missing(self, visits: Visits) -> list[str]:
        wants = self.model.wants
        lacking = wants.required & (self.wants.nights_had(visits) < wants.nights)
        return list(self.targets.name[wants.row[lacking]])

    def dropped(self, visits: Visits) -> list[Dropped]:
        return shortfalls(self.requests, self.wants, self.model, self._shortest_s, visits)

    def columns(self, visits: Visits) -> Columns:
        numbers = {"night": self.calendar.night_number(visits.start_s)}
        return super().columns(visits) | numbers | tracking_columns(self.requests, visits)

    def spare_rows(self, visits: Visits) -> Ints:
        """The companions; and for one night, its best backups: what else is up and is wanted."""
        companions, nights = (
            np.flatnonzero(self.targets.companion_of != ""),
            set(self.night_of(visits.start_s)),
        )
        if len(nights) != 1:
            return companions
        night = nights.pop()
        free = possible_nights(self.model)[:, night] & (self.wants.counted(visits.target) == 0)
        rows = self.wants.rows_of(np.flatnonzero(free))
        rows = rows[np.isfinite(self.prospects.shortest_s[rows, night])]
        best = np.argsort(-self.prospects.most[rows] / self.charged_s[rows], kind="stable")
        return np.append(rows[best[:_MOST_BACKUPS]], companions)

    def summary(self, visits: Visits) -> dict[str, Any]:
        return statistics_of(
            self.requests, self.wants, self.history, self._standings(visits), visits
        ) | {"objective": self.objective}

    def night_of(self, time_s: Floats) -> Ints:
        """The place in `each_night` of the night that holds each time, or else of one near it."""
        noons_s = [own.noon_s for own in self.each_night]
        return np.maximum(np.searchsorted(noons_s, time_s, "right") - 1, 0)

    def _night_by_night(
        self, visits: Visits, make: Callable[[CampaignNight, Visits], Visits], reuse: bool = False
    ) -> Visits:
        parts, night = [Visits.of(Origin("the plan"))], self.night_of(visits.start_s)
        for own in np.unique(night).tolist():
            some = visits.take(night == own)
            if reuse and (made := self._timed.get(own)) and _alike(made, some):
                parts.append(made)
                continue
            rows, problem = self.night(own, np.unique(self.wants.of_row[some.target]))
            made = make(problem, replace(some, target=np.searchsorted(rows, some.target)))
            parts.append(self._in_full_list(rows, made))
        return Visits.stacked(parts, parts[0].origin)

    def _in_full_list(self, rows: Ints, visits: Visits) -> Visits:
        return replace(
            visits, target=rows[visits.target], name=self.targets.name[rows[visits.target]]
        )

    def _placed_tonight(self, rows: Ints) -> Visits | None:
        """What is done of the first night. Visits to other rows give only the pointing."""
        done, aim = self.history.visits, self.history.aim
        if not aim or aim.leave_s < self.each_night[0].noon_s:
            return None
        done = done.take((done.start_s > self.each_night[0].noon_s) & np.isin(done.target, rows))
        last = Visits.of(
            ra_deg=[aim.ra_deg],
            dec_deg=aim.dec_deg,
            filter=aim.filter,
            start_s=aim.leave_s,
            end_s=aim.leave_s,
            exposure_s=0,
            tau=0,
        )
        return Visits.stacked([done, last], done.origin)

    def _with_first(self, targets: Targets) -> Targets:
        names = [targets.name[row_named(targets, name, "`first`")] for name in self.first]
        return (
            targets.changed(asap=targets.asap | np.isin(targets.name, names)) if names else targets
        )

    def _used_s(self, visits: Visits) -> Floats:
        """By row."""
        length_s = np.nan_to_num(visits.end_s - visits.start_s, nan=-1)
        used_s = np.where(
            length_s < 0, self.charged_s[visits.target], length_s + self._overhead_s[visits.target]
        )
        return sums(visits.target, used_s, len(self.targets))

    def _share_out(self) -> Shares:
        if self.programmes is None:
            return Shares.none()
        left_s, used_s = self.calendar.spans.lengths.sum(), self._used_s(self.history.visits)
        programme, owed_s = shares_left(self.programmes, self.targets.programme, left_s, used_s)
        self.wants.table.programme = programme[self.wants.table.row]
        factor, beyond = levelled(programme, self.prospects.most, self.charged_s)
        self.prospects.scale(factor)
        return Shares(owed_s, beyond)

    def _standings(self, visits: Visits) -> dict[str, dict[str, float]]:
        return standings(
            self.targets.programme,
            self.wants,
            self.charged_s,
            self._used_s(self.history.visits),
            self._used_s(visits),
            visits,
            self.shares if self.programmes else None,
        )


def _alike(a: Visits, b: Visits) -> bool:
    return np.array_equal(a.target, b.target) and np.allclose(a.start_s, b.start_s, 0, _EARLY_S)
