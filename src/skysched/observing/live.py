"""A survey as it happens: conditions in, the next visit out, and the outcome back."""

import copy
from collections.abc import Callable

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.errors import InputError
from skysched.core.times import DAY_S, TimeLike, parse_time_s
from skysched.core.units import Measure, in_unit
from skysched.model.history import Aim
from skysched.model.visits import UNKNOWN, Visit
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC
from skysched.sky.weather import steady_factor
from skysched.survey import step
from skysched.survey.episode import stand_at
from skysched.survey.model import NOTHING, Model
from skysched.survey.planners import Dispatcher
from skysched.survey.problem import SurveyProblem
from skysched.survey.state import NEVER, State


class LiveLoop:
    """Only a report changes anything: the answer to a question depends on the reports alone."""

    def __init__(self, survey: SurveyProblem, dispatcher: Callable[[Model], Dispatcher]) -> None:
        self.survey = survey.with_weather("clear")
        self._model, self._state = self.survey.model, self.survey.new_state()
        self._dispatcher = dispatcher(self._model)
        self._known_slots, self._reported = 0, set[tuple[int, str]]()

    @property
    def score(self) -> float:
        """Of the visits reported, and those done before."""
        return float(self._state.clock[0].score)

    @property
    def depth_s(self) -> Floats:
        """Effective seconds, by row of `survey.targets`."""
        depth_s: Floats = self._state.rows.depth_s[self.survey.row_of]
        return depth_s

    def next_visit(
        self, time: TimeLike = "now", seeing_arcsec: Measure = None, cloud_mag: Measure = 0.0
    ) -> Visit | None:
        """The visit to make now. None by day, outside the allocated time, or if nothing is up.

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
        survey, site = self.survey, self.survey.telescope.site
        seeing_arcsec = site.zenith_seeing_arcsec if seeing_arcsec is None else seeing_arcsec
        factor = steady_factor(seeing_arcsec, cloud_mag)
        model = self._model._replace(
            weather_factor=self._model.weather_factor.copy(),
            seeing_arcsec=self._model.seeing_arcsec.copy(),
        )
        state = self._state._replace(clock=self._state.clock.copy())
        if not self._move(model, state, parse_time_s(time, site.zone), factor):
            return None
        model.seeing_arcsec[state.clock[0].slot :] = in_unit("seeing_arcsec", seeing_arcsec)
        at = state.clock[0].at
        index = NOTHING if at == NOTHING else model.rows[at].following
        if index == NOTHING or step.preview(model, state, index)[0] == NEVER:
            index = copy.deepcopy(self._dispatcher).choose(model, state)
        if index == NOTHING:
            return None
        (after_s, tau), row = step.preview(model, state, index), model.rows[index]
        start_s = np.array([survey.origin_s + after_s])
        return survey.requests.visits(
            np.array([row.target]), start_s, start_s + row.visit_s, tau * factor
        )[0]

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
        survey, model, state = self.survey, self._model, self._state
        tau, start_s = visit.tau if tau is None else float(tau), parse_time_s(visit.start_utc)
        end_s = parse_time_s(visit.end_utc if end is None else end, survey.telescope.site.zone)
        if not 0 <= tau <= 1000:
            raise InputError(f"τ is {tau}. Give 0 or more.")
        if not 0 <= end_s - start_s < DAY_S / 2:
            raise InputError(f"The visit starts at {visit.start_utc}, so it cannot end at {end}.")
        if int(visit.target) not in range(UNKNOWN, len(survey.targets)) or not (
            abs(visit.ra_deg) <= 360 and abs(visit.dec_deg) <= 90
        ):
            raise InputError(f"{visit.name} needs a position, and a row of the list or -1.")
        if (visit.target, visit.start_utc) in self._reported:
            raise InputError(f"The visit to {visit.name} at {visit.start_utc} is already counted.")
        self._reported.add((visit.target, visit.start_utc))
        if visit.target == UNKNOWN:
            stand_at(state, Aim(visit.ra_deg, visit.dec_deg, visit.filter, end_s), survey.requests)
            return 0.0
        row = np.array([int(visit.target)])
        factor = np.nan_to_num(visit.tau / survey.requests.tau(row, (start_s + end_s) / 2), nan=1)
        if self._move(model, state, start_s, float(factor.clip(1e-6, 1e3)[0])):
            sharpest_arcsec = FIDUCIAL_FWHM_ARCSEC / np.sqrt(
                model.weather_factor[state.clock[0].slot]
            )
            model.seeing_arcsec[state.clock[0].slot] = sharpest_arcsec
            self._dispatcher.choose(model, state)  # So that its forecast keeps up.
            self._known_slots = max(self._known_slots, state.clock[0].slot + 1)
        return step.credit(model, state, survey.row_of[row[0]], end_s - survey.origin_s, tau)

    def _move(self, model: Model, state: State, time_s: float, factor: float) -> bool:
        """Set the clock and the weather, if the survey has this time."""
        time_s, slots, clock = time_s - self.survey.origin_s, model.slots, state.clock[0]
        slot = int(np.searchsorted(slots.end_s, time_s, "right"))
        if slot == len(slots) or time_s < slots[slot].start_s - 1e-3:
            return False
        # Time without a report was lost, and the forecast should expect its share of that.
        unseen = slice(self._known_slots or slot, slot)
        lost = (slots.end_s[unseen] - slots.start_s[unseen]).sum() > 2 * model.rows.cycle_s.max()
        model.weather_factor[unseen], model.weather_factor[slot] = factor * (not lost), factor
        clock.slot, clock.time_s = slot, max(time_s, slots[slot].start_s)
        return True
