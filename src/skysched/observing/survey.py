"""Advice for a survey: the next few visits, from a state that has taken in every event."""

import copy
import datetime as dt
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skysched.core.budget import Budget
from skysched.core.times import DAY_S
from skysched.formats.journal import Entry
from skysched.model.calendar import night_of
from skysched.model.constraints import Renumbered
from skysched.model.history import Aim
from skysched.model.matching import matched
from skysched.model.targets import Targets
from skysched.model.visits import UNKNOWN, Visits
from skysched.night.planners import greedy
from skysched.night.problem import NightProblem
from skysched.night.timing import NEVER
from skysched.observing.night import unmet
from skysched.observing.nowcast import Nowcast
from skysched.observing.situation import Advice, Situation, added_by, time_of, utc_s, visits_in
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC
from skysched.sky.weather import steady_factor
from skysched.survey import step
from skysched.survey.episode import stand_at
from skysched.survey.model import NOTHING, Model
from skysched.survey.planners import Dispatcher
from skysched.survey.problem import SurveyProblem
from skysched.survey.state import State

_AHEAD = 6  # Decisions.
_KEPT = 8  # States, so that an undo need not go through every event again.
_SOON_S = 600.0  # An added target that can start within this comes next.


@dataclass
class Loop:
    """A survey's state, with the weather that it has met and what its dispatcher remembers."""

    model: Model
    state: State
    dispatcher: Dispatcher
    known_slots: int = 0

    def copy(self) -> Self:
        weather = {
            name: getattr(self.model, name).copy() for name in ("weather_factor", "seeing_arcsec")
        }
        return replace(
            self,
            model=self.model._replace(**weather),
            state=self.state.copy(),
            dispatcher=copy.deepcopy(self.dispatcher),
        )

    def move(self, time_s: float, factor: float, seeing_arcsec: float) -> bool:
        """Set the clock and the weather, if the survey has this time."""
        model, slots, clock = self.model, self.model.slots, self.state.clock[0]
        slot = int(np.searchsorted(slots.end_s, time_s, "right"))
        if slot == len(slots) or time_s < slots[slot].start_s - 1e-3:
            return False
        # Time without a report was lost, and the forecast should expect its share of that.
        unseen = slice(self.known_slots or slot, slot)
        lost = (slots.end_s[unseen] - slots.start_s[unseen]).sum() > 2 * model.rows.cycle_s.max()
        model.weather_factor[unseen], model.weather_factor[slot:] = factor * (not lost), factor
        model.seeing_arcsec[slot:] = seeing_arcsec
        clock.slot, clock.time_s = slot, max(time_s, slots[slot].start_s)
        return True

    def choose(self) -> int:
        """The rest of a sequence comes first."""
        at = self.state.clock[0].at
        index = NOTHING if at == NOTHING else int(self.model.rows[at].following)
        if index == NOTHING or step.preview(self.model, self.state, index)[0] == NEVER:
            return self.dispatcher.choose(self.model, self.state)
        return index


class SurveyPilot:
    def __init__(self, survey: SurveyProblem, dispatcher: Callable[[Model], Dispatcher]) -> None:
        self.survey = survey = survey.with_weather("clear")
        state = survey.new_state()
        self._first = Loop(
            survey.model, state._replace(log=state.log[:0]), dispatcher(survey.model)
        )
        # Its first forecast is slow.
        self._first.dispatcher.choose(survey.model, self._first.state)
        self._kept = deque[tuple[int, Entry, Loop]](maxlen=_KEPT)

    def advise(self, situation: Situation, before: Advice | None) -> Advice:
        advice, entry = self.recall(situation), situation.entries[-1]
        if entry["kind"] == "add" and (night := self._added(situation)):
            visits = night.replay(greedy.schedule(night, Budget(), 0))
            return advice._replace(changes=unmet(night, visits, entry))
        return advice

    def noted(self, advice: Advice) -> Entry:
        return {}

    def recall(self, situation: Situation) -> Advice:
        survey, spans = self.survey, self.survey.calendar.spans
        span, time_s = self._next_time(situation)
        if night := self._added(situation):
            visits = night.replay(greedy.schedule(night, Budget(), 0))
            soon = visits.start_s < np.append(time_s, visits.end_s)[:-1] + _SOON_S
            if len(visits := visits.take(np.logical_and.accumulate(soon))):
                return Advice(night, visits, night.columns(visits))
        visits = self.ahead(situation, time_s, situation.sky, _AHEAD)
        if not len(visits) and span + 1 < len(spans.row) and spans.closes[span] - time_s < _SOON_S:
            visits = self.ahead(situation, spans.opens[span + 1], situation.usual, _AHEAD)
        return Advice(survey, visits, survey.columns(visits))

    def ahead(self, situation: Situation, time_s: float, sky: Nowcast, count: int) -> Visits:
        """If the measured sky is too poor for any field, it is still worth trying the best."""
        survey, stated = self.survey, steady_factor(sky.seeing_arcsec, sky.cloud_mag)
        for factor in dict.fromkeys([stated * sky.correction(time_s), stated]):
            loop, made = self.loop_after(situation).copy(), list[tuple[int, float, float]]()
            model, state = loop.model, loop.state
            if not loop.move(time_s - survey.origin_s, factor, sky.seeing_arcsec):
                break
            end_s = model.slots[state.clock[0].slot].span_end_s
            while (
                len(made) < count
                and step.goes_on(state, end_s)
                and (index := loop.choose()) != NOTHING
            ):
                start_s, tau = step.preview(model, state, index)
                made.append((index, start_s, tau))
                step.credit(model, state, index, start_s + model.rows[index].visit_s, tau * factor)
                step.move_clock(model, state, start_s + model.rows[index].visit_s)
            if made:
                break
        index, start_s, tau = np.reshape(made, (-1, 3)).T
        rows = model.rows[index.astype(int)]
        own = np.array(
            [sky.correction(time_s, band) for band in survey.targets.filter[rows.target]]
        )
        start_s = survey.origin_s + start_s
        return survey.requests.visits(
            rows.target, start_s, start_s + rows.visit_s, tau * stated * own
        )

    def loop_after(self, situation: Situation) -> Loop:
        """Not to be changed: it is kept for the next question."""
        entries, taken, loop = situation.entries, 0, self._first
        for count, last, kept in self._kept:
            if taken < count <= len(entries) and entries[count - 1] is last:
                taken, loop = count, kept
        if news := [
            entry for entry in entries[taken:] if entry["kind"] in ("done", "failed", "skip")
        ]:
            loop = loop.copy()
            for entry in news:
                self._take_in(loop, entry)
            self._kept.append((len(entries), entries[-1], loop))
        return loop

    def _take_in(self, loop: Loop, entry: Entry) -> None:
        survey, row = self.survey, self._row_of(entry)
        if entry["kind"] == "skip":
            if row != UNKNOWN:  # For the rest of the night.
                place = loop.model.rows[survey.row_of[row]].place
                loop.state.fields[place].ready_s = DAY_S * (
                    (time_of(entry) - survey.origin_s) // DAY_S + 1
                )
            return
        visit = entry["visit"]
        start_s, end_s = utc_s(visit["start_utc"]), utc_s(visit["end_utc"])
        if row == UNKNOWN:
            stand_at(
                loop.state,
                Aim(visit["ra_deg"], visit["dec_deg"], visit["filter"], end_s),
                survey.requests,
            )
            return
        expected = entry.get("expected_tau", visit["tau"]) or entry.get("planned_tau", np.nan)
        fiducial = survey.requests.tau(np.array([row]), (start_s + end_s) / 2)[0]
        factor = float(np.clip(np.nan_to_num(expected / max(fiducial, 1e-9), nan=1), 1e-6, 1e3))
        if loop.move(start_s - survey.origin_s, factor, FIDUCIAL_FWHM_ARCSEC / math.sqrt(factor)):
            loop.dispatcher.choose(loop.model, loop.state)  # So that its forecast keeps up.
            loop.known_slots = max(loop.known_slots, int(loop.state.clock[0].slot) + 1)
        step.credit(
            loop.model, loop.state, survey.row_of[row], end_s - survey.origin_s, float(visit["tau"])
        )

    def _row_of(self, entry: Entry) -> int:
        """The row that an entry gives is believed if it still has that name."""
        row, targets = entry.get("target", UNKNOWN), self.survey.targets
        if row == UNKNOWN or (row < len(targets) and targets.name[row] == entry["name"]):
            return int(row)
        band = entry.get("visit", {}).get("filter", "")
        return int(matched(Visits.of(name=entry["name"], filter=band), targets).target[0])

    def _next_time(self, situation: Situation) -> tuple[int, float]:
        """The span of allocated time that is under way or comes next, and its first free moment."""
        spans = self.survey.calendar.spans
        span = int(np.searchsorted(spans.closes[:-1], situation.time_s, "right"))
        return span, max(situation.time_s, float(spans.opens[span]))

    def _added(self, situation: Situation) -> NightProblem | None:
        """Tonight, for the targets of opportunity. They are outside the survey's plan."""
        span, time_s = self._next_time(situation)
        survey, ended = self.survey, {entry["name"] for entry in situation.of_kind("skip")}
        lists = [
            added_by(entry, survey)
            for entry in situation.of_kind("add")
            if time_s - time_of(entry) < DAY_S
        ]
        lists = [own for own in lists if own.name[0] not in ended]
        if not lists or time_s > survey.calendar.spans.closes[span] - 1:
            return None
        targets, recent = Targets.joined(lists), [e for e in situation.entries if "visit" in e]
        recent = [entry for entry in recent[:-1] if entry["name"] in set(targets.name)] + recent[
            -1:
        ]
        return NightProblem(
            targets,
            survey.telescope,
            night_of(survey.telescope.site, time_s),
            start=dt.datetime.fromtimestamp(time_s, dt.UTC),
            windows=survey.calendar.spans.take(np.array([span])),
            constraints=[Renumbered(limit, np.arange(0)) for limit in survey.constraints],
            done=visits_in(recent),
            sky=survey.sky,
            seeing_arcsec=situation.sky.seeing_arcsec,
            cloud_mag=situation.sky.effective_cloud_mag(time_s),
        )
