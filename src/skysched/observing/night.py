"""Advice for a night: the plan that stands, mended only where it must be or where that pays."""

import datetime as dt
import math
from dataclasses import replace

import numpy as np

from skysched.core.arrays import first
from skysched.core.budget import Budget
from skysched.core.errors import InputError
from skysched.formats.journal import Entry
from skysched.model.constraints import Renumbered
from skysched.model.history import brought_forward
from skysched.model.matching import row_named
from skysched.model.problem import Decisions
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.night.changes import changes_to
from skysched.night.planners import search
from skysched.night.planners.search.steady import held
from skysched.night.problem import NightProblem
from skysched.observing.situation import (
    Advice,
    Situation,
    added_by,
    no_visits,
    plan_in_brief,
    time_of,
    visits_in,
    visits_named,
)

_FIRST_ITERATIONS, _MENDING_ITERATIONS = 100_000, 5000
_ON_TIME_S = 300.0  # A visit that ends so little early frees no time worth a change.
_SAME_SKY = 0.25  # In ln τ, since the plan was last searched.


class NightPilot:
    def __init__(self, night: NightProblem, seed: int) -> None:
        self._base, self._seed = night, seed

    def advise(self, situation: Situation, before: Advice | None) -> Advice:
        entry, planned = situation.entries[-1], None if before is None else before.visits
        steady = entry["kind"] in ("done", "failed", "closed")
        if before is not None and entry["kind"] == "done":
            planned, steady = self._following(before.visits, entry)
        if not (night := self._night(situation, planned)):
            return no_visits(before.problem if before else self._base)
        standing, found = night.standing, None
        if standing and before and steady and self._same_sky(situation, night):
            # Slews change with the hour, so an order may fit only with its waits.
            as_it_is = standing._replace(not_before_s=standing.not_before_s - 1e-6)
            found = held(night.model, standing) or as_it_is
        if found is None or not _sound(night, found):
            iterations = _FIRST_ITERATIONS if before is None else _MENDING_ITERATIONS
            found = search.schedule(night, Budget(iterations=iterations), self._seed)
            entry["searched_under"] = night.weather_factor
        visits = night.replay(found)
        changes = changes_to(night.earlier, visits, night.dropped) if before else []
        return self._advice(night, visits, situation)._replace(
            changes=[*changes, *unmet(night, visits, entry)]
        )

    def noted(self, advice: Advice) -> Entry:
        return {"plan": plan_in_brief(advice.visits)}

    def recall(self, situation: Situation) -> Advice:
        """The list may have been edited since, and then the plan is mended to suit."""
        planned = visits_named(situation.entries[-1]["plan"])
        if not (night := self._night(situation, planned)):
            return no_visits(self._base)
        earlier = night.earlier
        found = Decisions(earlier.target, earlier.start_s - night.origin_s - 1e-6)
        if not _sound(night, found):
            found = search.schedule(night, Budget(iterations=_MENDING_ITERATIONS), self._seed)
        return self._advice(night, night.replay(found), situation)

    def _night(self, situation: Situation, planned: Visits | None) -> NightProblem | None:
        """None once no dark time is left."""
        base, sky, made = self._base, situation.sky, visits_in(situation.entries)
        start_s = max(situation.time_s, base.calendar.start_s)
        if start_s > base.calendar.end_s - 1:
            return None
        targets = Targets.joined(
            [base.targets, *(added_by(entry, base) for entry in situation.of_kind("add"))]
        )
        skipped, rows = np.zeros(len(targets), bool), np.arange(len(base.targets))
        for entry in situation.of_kind("skip"):
            band = entry.get("filter")
            skipped |= (targets.name == entry["name"]) & ((targets.filter == band) | (not band))
        targets = targets.changed(
            priority=np.where(skipped, 0, targets.priority), required=targets.required * ~skipped
        )
        before = [base.history.visits] if base.done_through else [base.done] if base.done else []
        before = [own.take(~(own.end_s > base.calendar.start_s + 1)) for own in before]
        return base.changed(
            targets=targets,
            start=dt.datetime.fromtimestamp(start_s, dt.UTC),
            done=Visits.stacked([*before, made], made.origin),
            done_through=None,
            constraints=[Renumbered(limit, rows) for limit in base.constraints],
            planned=base.earlier if planned is None else planned,
            first=[name for name in base.first if not skipped[row_named(targets, name, "`first`")]],
            pointing=None if len(made) else base.pointing,
            seeing_arcsec=sky.seeing_arcsec,
            cloud_mag=sky.effective_cloud_mag(start_s),
        )

    @staticmethod
    def _following(planned: Visits, entry: Entry) -> tuple[Visits, bool]:
        """The plan less the visit made, and whether that was its next and ended near its time."""
        visit = entry["visit"]
        place = first((planned.name == visit["name"]) & (planned.filter == visit["filter"]))
        rest = planned.take(np.arange(len(planned)) != place)
        if place != 0:
            return rest, False
        planned_s, actual_s = float(planned.end_s[0]), time_of(entry)
        return brought_forward(rest, planned_s, actual_s), actual_s > planned_s - _ON_TIME_S

    @staticmethod
    def _same_sky(situation: Situation, night: NightProblem) -> bool:
        searched = (
            entry["searched_under"]
            for entry in situation.entries[::-1]
            if "searched_under" in entry
        )
        return (
            abs(math.log(night.weather_factor / next(searched, night.weather_factor))) < _SAME_SKY
        )

    @staticmethod
    def _advice(night: NightProblem, visits: Visits, situation: Situation) -> Advice:
        sky, now_s = situation.sky, situation.time_s
        own = np.array([sky.correction(now_s, band) for band in visits.filter]) / sky.correction(
            now_s
        )
        visits = replace(visits, tau=visits.tau * own)
        return Advice(night, visits, night.columns(visits))


def unmet(night: NightProblem, visits: Visits, entry: Entry) -> list[str]:
    """Why a target that has just been added, or one that is required, is not in the plan."""
    names = night.missing(visits) + [night.targets.name[-1]] * (entry["kind"] == "add")
    names = [name for name in names if name not in visits.name]
    reasons = {own.name: own.reason for own in night.dropped(visits)} if names else {}
    return [
        f"{name} is not in the plan: {reasons[name]}."
        for name in dict.fromkeys(names)
        if name in reasons
    ]


def _sound(night: NightProblem, decisions: Decisions) -> bool:
    try:
        night.replay(decisions)
    except InputError:
        return False
    return True
