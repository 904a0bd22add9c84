"""A plan at the telescope: events go into a journal, and the advice follows from that alone."""

import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

from skysched.core.errors import InputError
from skysched.core.times import DAY_S, LAST_TIME_S, format_time, iso_utc, parse_time_s
from skysched.formats.journal import MARK, VERSION, Entry, standing
from skysched.model.sky_problem import SkyProblem
from skysched.model.visits import Visits
from skysched.night.earnings import Conditions
from skysched.night.problem import NightProblem
from skysched.observing.events import checked
from skysched.observing.journal import Journal
from skysched.observing.nowcast import Nowcast
from skysched.observing.resolving import completed
from skysched.observing.situation import Advice, Pilot, Situation, time_of, visits_in

_TWICE_S = 2.0  # The same event again within this time is a second tap.
_BEFORE_S, _AFTER_S = 400 * DAY_S, 30 * DAY_S  # Around the time planned: where an event can be.


class Live:
    """`make_pilot` is given the journal's first line, and may add to it if it is new."""

    def __init__(
        self,
        problem: SkyProblem,
        journal: str | Path | None,
        time_s: float,
        make_pilot: Callable[[Entry], Pilot],
        rehearsal: bool = False,
    ) -> None:
        self.problem, self._journal = problem, Journal(journal)
        try:
            self._open(time_s, make_pilot, rehearsal)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        """Let another console have the journal."""
        self._journal.close()

    @property
    def version(self) -> int:
        """The lines in the journal. It changes with every event that counts."""
        return len(self._journal.entries)

    @property
    def last(self) -> Entry:
        """The journal's last line."""
        return self._journal.entries[-1]

    @property
    def rehearsal(self) -> bool:
        return bool(self._journal.entries[0].get("rehearsal"))

    @cached_property
    def advice(self) -> Advice:
        """The plan that stands, even while the dome is closed."""
        changes = self.situation.entries[-1].get("changes", ())
        return self._pilot.recall(self.situation)._replace(changes=changes)

    @property
    def visits(self) -> Visits:
        """Those to come, in order: the first is the one to make now.

        None while the dome is closed.
        """
        return self.advice.visits.take(slice(0 if self.situation.closed else None))

    @property
    def done(self) -> Visits:
        """Those that were made, and with a τ of 0 those that failed."""
        return visits_in(self.situation.entries)

    @property
    def changes(self) -> list[str]:
        """What the last event changed in the plan, and why."""
        return list(self.advice.changes)

    def record(self, kind: str, **details: Any) -> bool:
        """Put an event in the journal. Returns False if it repeats one, and so changes nothing.

        Parameters
        ----------
        kind
            done, failed or skip, with `name`; add, with a row's columns; conditions, with
            `seeing_arcsec` or `cloud_mag`; closed, open, replan or undo.
        **details
            Any event may have `time_utc` (by default, now) and an `id`, by which it counts once.
            done may have `tau` and `fwhm_arcsec`, as measured.

        Examples
        --------
        >>> live = skysched.LivePlan(night, now="2027-02-07T05:00")
        >>> live.record("skip", name=live.visits.name[0], time_utc="2027-02-07T05:01")
        True
        """
        if not isinstance(time := details.get("time_utc"), str | None):
            details["time_utc"] = str(iso_utc(parse_time_s(time)))
        return self.take({"kind": kind, **details}, parse_time_s("now"))

    def take(self, event: object, now_s: float, latest_s: float = math.inf) -> bool:
        """As `record`, for an event as it came. One after `latest_s` is refused."""
        entry, calendar = checked(event), self.problem.calendar
        time_s = (
            parse_time_s(entry["time_utc"], calendar.site.zone) if "time_utc" in entry else now_s
        )
        if not calendar.noon_s - _BEFORE_S < time_s < min(calendar.end_s + _AFTER_S, latest_s):
            why = (
                "in the future. To rehearse, give `now=TIME`"
                if time_s > latest_s
                else "far from the time planned"
            )
            raise InputError(
                "The event's time, "
                f"{format_time(min(max(time_s, 0), LAST_TIME_S), pattern='%Y-%m-%d %H:%M')} UT, "
                f"is {why}."
            )
        entry["time_utc"] = str(iso_utc(time_s))
        if self._repeats(entry):
            return False
        if entry["kind"] == "undo":
            self._undo(entry)
            return True
        entry = completed(entry, self.situation, self.advice, self.problem)
        situation = self.situation.after(entry)
        advice = self._pilot.advise(situation, self.advice)
        entry |= self._pilot.noted(advice) | (
            {"changes": list(advice.changes)} if advice.changes else {}
        )
        self._commit(entry, situation)
        self.advice = advice
        return True

    def warm_up(self) -> None:
        """Load what the first event would wait for, by trying one that is not kept."""
        entry = {"kind": "replan", "time_utc": self.situation.entries[-1]["time_utc"]}
        advice = self._pilot.advise(self.situation.after(entry), self.advice)
        if advice.problem.kind == "night":
            cast(NightProblem, advice.problem).dropped(advice.visits)

    def _commit(self, entry: Entry, situation: Situation) -> None:
        self._journal.append(entry)
        self.situation = situation
        self._ids.add(entry.get("id"))
        vars(self).pop("advice", None)

    def _undo(self, entry: Entry) -> None:
        if len(self.situation.entries) == 1:
            raise InputError("There is nothing to undo.")
        self._commit(entry, Situation.after_all(self.situation.entries[:-1], self.situation.usual))

    def _repeats(self, entry: Entry) -> bool:
        if "id" in entry:
            return entry["id"] in self._ids
        last, kind = self.last, entry["kind"]
        if kind in ("closed", "open") and self.situation.closed == (kind == "closed"):
            return True
        alike = all(last.get(key) == value for key, value in entry.items() if key != "time_utc")
        return kind != "undo" and alike and abs(time_of(entry) - time_of(last)) < _TWICE_S

    def _open(self, time_s: float, make_pilot: Callable[[Entry], Pilot], rehearsal: bool) -> None:
        problem, entries = self.problem, self._journal.entries
        about = {
            "problem": problem.kind,
            "telescope": problem.telescope.name,
            "date": str(problem.calendar.date),
        }
        first = (
            entries[0]
            if entries
            else {
                MARK: VERSION,
                "kind": "begun",
                "time_utc": str(iso_utc(time_s)),
                **about,
                "rehearsal": rehearsal,
            }
        )
        if {key: first.get(key) for key in about} != about:
            raise InputError(
                f"{self._journal.path} is the journal of a {first.get('problem')} at "
                f"{first.get('telescope')} from "
                f"{first.get('date')}. Give those, or another `journal=FILE`."
            )
        self._pilot, self._ids = make_pilot(first), {entry.get("id") for entry in entries}
        stated = getattr(problem, "conditions", None)
        usual = (
            Nowcast(*stated)
            if isinstance(stated, Conditions)
            else Nowcast(problem.telescope.site.zenith_seeing_arcsec)
        )
        self.situation = Situation.after_all(standing(entries) or [first], usual)
        if not entries:
            advice = self._pilot.advise(self.situation, None)
            first |= self._pilot.noted(advice) | {"changes": list(advice.changes)}
            self._commit(first, self.situation)
            self.advice = advice
