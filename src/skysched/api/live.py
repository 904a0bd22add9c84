"""`LivePlan` and `LiveSurvey`."""

from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from skysched.api.schedulers import dispatcher_for
from skysched.api.training import Agent
from skysched.campaign.problem import CampaignProblem
from skysched.core.arrays import Floats
from skysched.core.errors import InputError
from skysched.core.parallel import seeds_from
from skysched.core.times import DAY_S, TimeLike, iso_utc, parse_time_s
from skysched.core.units import Measure, in_unit
from skysched.formats.journal import Entry
from skysched.model.sky_problem import SkyProblem
from skysched.model.visits import UNKNOWN, Visit
from skysched.night.problem import NightProblem
from skysched.observing.campaign import coming_in, first_night_of, first_night_planned, from_tonight
from skysched.observing.live import Live
from skysched.observing.night import NightPilot
from skysched.observing.situation import Pilot, time_of
from skysched.observing.survey import SurveyPilot
from skysched.survey.problem import SurveyProblem


def opening(problem: SkyProblem, now: TimeLike) -> tuple[float, bool]:
    """When a new journal begins, and whether it is a rehearsal, as any for another night is."""
    calendar, time_s = problem.calendar, parse_time_s("now")
    if now is not None:
        return calendar.time_s(now, 0), True
    real = calendar.noon_s - DAY_S / 3 < time_s < calendar.end_s + DAY_S / 4
    return time_s if real else calendar.start_s, not real


class LivePlan(Live):
    """A night, a campaign's night or a survey at the telescope: record events, and read the advice.

    The advice follows from the journal alone, so the same journal always gives the same plan.

    Parameters
    ----------
    problem
        A `Night`, a `Campaign`, whose coming night it takes, or a `Survey`.
    journal
        A file, which is carried on if it is there. It also serves any problem as `done`.
    now
        When a new journal begins, for a rehearsal. By default, the present.
    scheduler, policy, seed
        As for `solve`. The first two are for a survey.

    Examples
    --------
    >>> with skysched.LivePlan(night, "night.journal", now="2027-02-07T05:00") as live:
    ...     visit = live.visits[0]
    ...     _ = live.record("done", name=visit.name, time_utc=visit.end_utc, tau=0.6)
    >>> skysched.read_log("night.journal").tau
    array([0.6])
    """

    def __init__(
        self,
        problem: SkyProblem,
        journal: str | Path | None = None,
        now: TimeLike = None,
        scheduler: str | None = None,
        policy: Agent | str | Path | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(problem, SkyProblem):
            raise InputError("This needs a sky, and a night made from arrays has none.")
        if problem.kind == "tiling":
            raise InputError(
                "To observe a tiling, write its plan, and give that as a night's list."
            )
        if problem.kind != "survey" and (policy or scheduler not in (None, "search")):
            raise InputError("A night at the telescope is planned by `search` alone.")
        (time_s, rehearsal), (seed,) = opening(problem, now), seeds_from(seed, 1)

        def pilot(first: Entry) -> Pilot:
            if first["rehearsal"] and not rehearsal:
                raise InputError(
                    f"{journal} is a rehearsal's, and this is the real night. Give another "
                    "`journal=FILE`."
                )
            if now is not None and not first["rehearsal"]:
                raise InputError(
                    f"{journal} is a real night's. To rehearse, give another `journal=FILE`."
                )
            if isinstance(problem, SurveyProblem):
                return SurveyPilot(problem, dispatcher_for(scheduler, policy, seed))
            if not isinstance(problem, CampaignProblem):
                return NightPilot(cast(NightProblem, problem), seed)
            begun, coming = coming_in(problem, time_of(first)), coming_in(problem, time_s)
            if begun is not coming and (now is not None or not rehearsal):
                raise InputError(
                    f"{journal} is of the night of {begun.date}. For {coming.date}, give it as "
                    "`done=FILE`, and start another."
                )
            rest = from_tonight(problem, begun)
            if "allotted" not in first:
                first["allotted"] = first_night_planned(rest, seed)
            return NightPilot(first_night_of(rest, first["allotted"]), seed)

        super().__init__(problem, journal, time_s, pilot, rehearsal)


class LiveSurvey(LivePlan):
    """A `LivePlan` for a survey, which can also be asked about any time and any conditions.

    Parameters
    ----------
    survey
        Its own weather is not used.
    scheduler, policy, seed
        As for `solve`: forecast, greedy, greedy-rate, random, policy, or a trained network.
    journal
        As for `LivePlan`.

    Examples
    --------
    >>> live = skysched.LiveSurvey(survey)
    >>> visit = live.next_visit("2027-03-02T03:00Z", seeing_arcsec=1.1)
    >>> live.report(visit, tau=0.45) > 0
    True
    """

    _pilot: SurveyPilot

    def __init__(
        self,
        survey: SurveyProblem,
        scheduler: str | None = None,
        seed: int = 0,
        policy: Agent | str | Path | None = None,
        journal: str | Path | None = None,
    ) -> None:
        super().__init__(survey, journal, None, scheduler, policy, seed)
        self.survey = self._pilot.survey

    @cached_property
    def _reported(self) -> set[tuple[int, str]]:
        return {(e["target"], e["visit"]["start_utc"]) for e in self.situation.of_kind("done")}

    def _undo(self, entry: Entry) -> None:
        super()._undo(entry)
        vars(self).pop("_reported", None)

    @property
    def score(self) -> float:
        """Of the visits reported, and those done before."""
        return float(self._pilot.loop_after(self.situation).state.clock[0].score)

    @property
    def depth_s(self) -> Floats:
        """Effective seconds, by row of `survey.targets`."""
        depth_s: Floats = self._pilot.loop_after(self.situation).state.rows.depth_s[
            self.survey.row_of
        ]
        return depth_s

    def next_visit(
        self, time: TimeLike = "now", seeing_arcsec: Measure = None, cloud_mag: Measure = None
    ) -> Visit | None:
        """The visit to make now. None by day, outside the allocated time, or if nothing is up.

        Its τ is corrected by how far the last few that were measured fell from their predictions.

        Parameters
        ----------
        time
            UTC unless a zone or "local" follows; or a Time.
        seeing_arcsec, cloud_mag
            The zenith seeing in i (by default, the site's median), and the extinction by cloud.

        Examples
        --------
        >>> print(skysched.LiveSurvey(survey).next_visit("2027-03-02T15:00Z"))
        None
        """
        given = {"seeing_arcsec": seeing_arcsec, "cloud_mag": cloud_mag}
        sky = self.situation.sky._replace(
            **{key: in_unit(key, value) for key, value in given.items() if value is not None}
        )
        visits = self._pilot.ahead(
            self.situation, parse_time_s(time, self.problem.telescope.site.zone), sky, 1
        )
        return visits[0] if len(visits) else None

    def report(self, visit: Visit, tau: float | None = None, end: TimeLike = None) -> float:
        """Count a visit. Returns the reward: the rise in the score.

        Parameters
        ----------
        visit
            As `next_visit` gave it. For one off the list, give its position, with `target=-1`.
        tau, end
            As measured, if they differ from those expected. τ is 0 for a visit that failed.

        Examples
        --------
        >>> live = skysched.LiveSurvey(survey)
        >>> live.report(live.next_visit("2027-03-02T03:00Z"), tau=0)
        0.0
        """
        measured, start_s = float(visit.tau if tau is None else tau), parse_time_s(visit.start_utc)
        end_s = parse_time_s(
            visit.end_utc if end is None else end, self.problem.telescope.site.zone
        )
        if not 0 <= measured <= 1000:
            raise InputError(f"τ is {measured}. Give 0 or more.")
        if not 0 <= end_s - start_s < DAY_S / 2:
            raise InputError(f"The visit starts at {visit.start_utc}, so it cannot end at {end}.")
        placed = abs(visit.ra_deg) <= 360 and abs(visit.dec_deg) <= 90
        if int(visit.target) not in range(UNKNOWN, len(self.survey.targets)) or not placed:
            raise InputError(f"{visit.name} needs a position, and a row of the list or -1.")
        start_utc, end_utc = iso_utc(np.array([start_s, end_s])).tolist()
        if (key := (int(visit.target), start_utc)) in self._reported:
            raise InputError(f"The visit to {visit.name} at {visit.start_utc} is already counted.")
        name = visit.name if key[0] == UNKNOWN else self.survey.targets.name[key[0]]
        row = {
            "name": name,
            "ra_deg": float(visit.ra_deg),
            "dec_deg": float(visit.dec_deg),
            "start_utc": start_utc,
            "end_utc": end_utc,
        }
        row |= {
            "exposure_s": float(np.nan_to_num(visit.exposure_s)),
            "count": int(visit.exposures),
            "filter": visit.filter,
            "tau": measured,
        }
        entry = {"kind": "done", "time_utc": end_utc, "name": name, "target": key[0], "visit": row}
        entry |= {"expected_tau": float(visit.tau)} if tau is not None and visit.tau >= 0 else {}
        before = self.score
        self._commit(entry, self.situation.after(entry))
        self._reported.add(key)
        return self.score - before
