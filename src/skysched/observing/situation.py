"""Where things stand after a journal's events, and what is advised there."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from skysched.core.arrays import Columns
from skysched.core.times import DAY_S
from skysched.formats.journal import Entry, log_in
from skysched.formats.sheet import Options
from skysched.formats.target_lists import read_list
from skysched.model.calendar import night_of
from skysched.model.origin import Origin
from skysched.model.sky_problem import SkyProblem
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.observing.nowcast import Nowcast


class Situation(NamedTuple):
    entries: tuple[Entry, ...]  # Those that stand, from the journal's first line on.
    time_s: float
    sky: Nowcast
    usual: Nowcast  # The sky of which nothing is known.
    closed: bool = False

    @classmethod
    def after_all(cls, entries: Sequence[Entry], sky: Nowcast) -> Self:
        situation = cls((), -math.inf, sky, sky)
        for entry in entries:
            situation = situation._moved_by(entry)
        return situation._replace(entries=tuple(entries))

    def after(self, entry: Entry) -> Self:
        return self._moved_by(entry)._replace(entries=(*self.entries, entry))

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self.entries if entry["kind"] in kinds]

    def _moved_by(self, entry: Entry) -> Self:
        time_s, sky, kind = max(self.time_s, time_of(entry)), self.sky, entry["kind"]
        if time_s - self.time_s > DAY_S / 3:  # What was reported last night is no guide.
            sky = self.usual
        if kind == "conditions":
            sky = sky.reported(entry.get("seeing_arcsec"), entry.get("cloud_mag"))
        if "expected_tau" in entry:
            sky = sky.measured(
                time_s, entry["visit"]["filter"], entry["expected_tau"], entry["visit"]["tau"]
            )
        if "zenith_seeing_arcsec" in entry:
            sky = sky.imaged(entry["zenith_seeing_arcsec"], "expected_tau" in entry)
        closed = {"closed": True, "open": False}.get(kind, self.closed)
        return self._replace(time_s=time_s, sky=sky, closed=closed)


class Advice(NamedTuple):
    """The visits to come. `columns` is their table, and `problem` that whose rows they are."""

    problem: SkyProblem
    visits: Visits
    columns: Columns
    changes: Sequence[str] = ()


class Pilot(Protocol):
    """What advises for one kind of problem. Its answers depend on their arguments alone."""

    def advise(self, situation: Situation, before: Advice | None) -> Advice:
        """After the situation's last event."""

    def noted(self, advice: Advice) -> Entry:
        """What the journal must keep, for `recall` to give this advice again."""

    def recall(self, situation: Situation) -> Advice: ...


def time_of(entry: Entry) -> float:
    return utc_s(entry["time_utc"])


def utc_s(text: str) -> float:
    return dt.datetime.fromisoformat(text).replace(tzinfo=dt.UTC).timestamp()


def visits_in(entries: Sequence[Entry]) -> Visits:
    log = log_in(entries)
    times = {f"{end}_s": [*map(utc_s, log.pop(f"{end}_utc"))] for end in ("start", "end")}
    return Visits.of(Origin("the journal"), **log, **times)


def added_by(entry: Entry, problem: SkyProblem) -> Targets:
    """Unless it gives a priority, a target of opportunity is as weighty as any."""
    options = Options(
        site=problem.telescope.site, date=night_of(problem.telescope.site, time_of(entry))
    )
    cells = {heading: [text] for heading, text in entry["row"].items()}
    added = read_list(cells, options, "weight", False, {})
    if not {"priority", "rank"} & added.origin.headings.keys():
        added = added.changed(priority=max(problem.targets.priority.max(), 1e-9))
    added.origin = replace(added.origin, source="the added target", notes=())
    return added


def no_visits(problem: SkyProblem) -> Advice:
    visits = problem.requests.visits(np.zeros(0, int), np.zeros(0), np.zeros(0))
    return Advice(problem, visits, problem.columns(visits))


def plan_in_brief(visits: Visits) -> list[list[Any]]:
    """As the journal keeps it."""
    return [*map(list, zip(visits.name, visits.filter, visits.start_s.tolist(), strict=True))]


def visits_named(plan: list[list[Any]]) -> Visits:
    name, band, start_s = zip(*plan, strict=True) if plan else ([], [], [])
    return Visits.of(name=name, filter=band, start_s=start_s)
