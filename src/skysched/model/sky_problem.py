"""What a night and a survey have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints
from skysched.core.times import TimeLike, iso_utc
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar
from skysched.model.constraints import Constraint
from skysched.model.history import Aim, History, history_of
from skysched.model.links import Fault, FilterBudget, Lag, Link
from skysched.model.requests import Requests
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.sky.brightness import is_full
from skysched.telescope.description import Telescope
from skysched.telescope.mount import aims, filter_codes, mount_of, overhead_s, turn_s
from skysched.telescope.moves import Moves, moves


@dataclass(eq=False, repr=False)
class SkyProblem(ABC):
    """Requests, and the visits already made. The fields are as given; the rest is derived."""

    kind: ClassVar[str]

    targets: Targets
    telescope: Telescope
    date: TimeLike = None
    _: KW_ONLY
    start: TimeLike = None
    end: TimeLike = None
    windows: Windows | None = None
    sky: str = "full"
    done: Visits | None = None
    done_through: str | None = None
    constraints: Sequence[Constraint] = ()

    requests: Requests = field(init=False)
    history: History = field(init=False)
    links: list[Link] = field(init=False)

    def __repr__(self) -> str:
        rows = f"{len(self.targets)} rows at {self.telescope.name}"
        return f"<{type(self).__name__}: {rows}, {self.date}>"

    @property
    def subject(self) -> str:
        """Where what is to be observed came from."""
        return self.targets.origin.source

    @property
    def calendar(self) -> Calendar:
        return self.requests.calendar

    @property
    def aim(self) -> Aim | None:
        """Where the first slew starts. Without it, the first visit needs none."""
        return self.history.aim

    @property
    @abstractmethod
    def bound(self) -> float: ...

    @abstractmethod
    def score(self, visits: Visits) -> float: ...

    @abstractmethod
    def assessed(self, visits: Visits) -> Visits:
        """Visits to these targets at these starts, as long as they must be, and with their τ."""

    def missing(self, visits: Visits) -> list[str]:
        return []

    @property
    def infeasible(self) -> bool:
        return False

    def faults(self, visits: Visits, idle_s: Floats, allowance_s: float) -> Iterator[Fault]:
        """Where visits in time order break a link, or a rule of this kind of problem."""
        for link in self.links:
            yield from link.faults(visits, idle_s, allowance_s)

    def changed(self, **changes: Any) -> Self:
        """The problem with some of its fields replaced."""
        other = object.__new__(type(self))
        vars(other).update(
            {f.name: getattr(self, f.name) for f in fields(self) if f.init}, **changes
        )
        other.__post_init__()
        return other

    def after(self, visits: Visits, **changes: Any) -> Self:
        """The problem that remains once these visits too are done, under any other changes."""
        before = self.history.visits if self.done_through else self.done
        done = Visits.joined([before or visits.take(slice(0)), visits])
        return self.changed(done=done, **{"start": None, "done_through": None} | changes)

    def columns(self, visits: Visits) -> Columns:
        """Those that every plan has."""
        middle, wraps = self.requests.view(visits.target, visits.middle_s), dict[str, Any]()
        owners = self.targets.programme
        if ends_deg := self.telescope.slew.wrap_deg:
            azimuth_deg = self.moves(visits).azimuth_deg[1:]
            wraps["wrap"] = np.where(azimuth_deg > np.mean(ends_deg), "south", "north").astype(
                object
            )
            wraps["mount_azimuth_deg"] = azimuth_deg.round(2)
        return (
            {
                "name": visits.name,
                "ra_deg": visits.ra_deg.round(7),
                "dec_deg": visits.dec_deg.round(7),
                "start_utc": iso_utc(visits.start_s),
                "end_utc": iso_utc(visits.end_s),
                "exposure_s": visits.exposure_s.round(4),
                "count": visits.count.astype(int),
                "filter": visits.filter,
                "airmass": middle.airmass.round(4),
                "altitude_deg": middle.altitude_deg.round(2),
                "azimuth_deg": middle.azimuth_deg.round(2),
                "tau": visits.tau.round(6),
                "priority": self.targets.priority[visits.target],
            }
            | wraps
            | ({"programme": owners[visits.target]} if any(owners) else {})
        )

    def judging(self, plan: Visits) -> SkyProblem:
        """The problem against which a plan from elsewhere is checked."""
        return self

    def spare_rows(self, visits: Visits) -> Ints:
        """What a starlist holds besides these visits."""
        return np.zeros(0, int)

    def moves(self, visits: Visits) -> Moves:
        """From `aim` on. Without one, the first move is from the first visit to itself."""
        own = visits.take(slice(1))
        start = self.aim or (
            Aim(own.ra_deg[0], own.dec_deg[0], "", own.start_s[0])
            if len(own)
            else Aim(0, 0, "", self.calendar.start_s)
        )
        filters = filter_codes(np.concatenate([[start.filter], visits.filter]))
        aim = aims(
            np.append(start.ra_deg, visits.ra_deg),
            np.append(start.dec_deg, visits.dec_deg),
            filters,
        )
        start_s, end_s = (np.append(start.leave_s, s) for s in (visits.start_s, visits.end_s))
        return moves(
            self.requests.mount,
            self.calendar.sky,
            aim,
            start_s,
            end_s,
            self.requests.acquisition_s[visits.target],
        )

    def transitions_s(self, visits: Visits, unsure_deg: float = 0.0) -> Floats:
        """The time that each visit needs after the one before, or after `aim`."""
        mount, (slew_s, new_filter, _) = self.requests.mount, self.moves(visits)
        slew_s -= turn_s(mount, unsure_deg, unsure_deg) + unsure_deg * mount.dome_s_per_deg
        needed_s: Floats = overhead_s(mount, np.maximum(slew_s, 0), new_filter)
        needed_s[:1] *= self.aim is not None
        needed_s += self.requests.acquisition_s[visits.target]
        return needed_s

    @abstractmethod
    def __post_init__(self) -> None: ...

    def _resume(self, calendar: Calendar, lag: Lag, *own: Constraint) -> None:
        """Set the requests for the time that is left after the start and the visits done."""
        start_s, end_s = calendar.time_s(self.start, 0), calendar.time_s(self.end, -1)
        self.history = history_of(
            self.done, self.targets, mount_of(self.telescope), start_s, self.done_through
        )
        calendar = calendar.between(np.fmax(start_s, self.history.end_s), end_s)
        done = self.history.visits.take(self.history.visits.tau != 0)
        done = replace(done, end_s=np.nan_to_num(done.end_s, nan=calendar.start_s))
        constraints = [lag.after(done), *own, *self.constraints]
        self.requests = Requests(
            self.targets, self.telescope, calendar, is_full(self.sky), constraints
        )
        self.date, self.links = calendar.date, [lag]
        if (most := self.telescope.limits.max_filter_changes) is not None:
            self.links.append(FilterBudget(most, calendar.noon_s, self.history.visits))
