"""A survey as it happens: conditions in, the next visit out, and the outcome back."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from skysched import schedulers
from skysched.errors import InputError
from skysched.learning.agents import Agent
from skysched.sky.weather import CLOUD_MAG, SEEING_ARCSEC, Weather
from skysched.solving import chosen
from skysched.survey import step
from skysched.survey.problem import Survey
from skysched.times import DAY_S, TimeLike, iso_utc, parse_time_s


class Visit(NamedTuple):
    name: str
    ra_deg: float
    dec_deg: float
    filter: str
    exposure_s: float
    exposures: int
    start_utc: str
    end_utc: str
    tau: float  # As expected under the conditions given.
    target: int  # The row in `survey.targets`.


class LiveSurvey:
    """Asking changes no depth: a visit counts only once it is reported."""

    def __init__(
        self,
        survey: Survey,
        scheduler: str | None = None,
        seed: int = 0,
        policy: Agent | str | Path | None = None,
    ) -> None:
        self.survey = survey.with_weather("clear")
        self._model, self._state = self.survey.model, self.survey.new_state()
        name, agent = chosen(survey.kind, scheduler, policy)
        module = schedulers.find(survey.kind, name)
        if not hasattr(module, "Pilot"):
            raise InputError(f"The scheduler {name} cannot run live. Use forecast or policy.")
        self._pilot = module.Pilot(self.survey, seed, *[agent] if agent else ())
        self._known_slots, self._reported = 0, set[tuple[int, str]]()

    @property
    def score(self) -> float:
        return float(self._state.clock[0].score)

    @property
    def depth_s(self) -> np.ndarray:
        """Effective seconds, by row of `survey.targets`."""
        return self._state.rows.depth_s[self.survey.row_of]  # type: ignore[no-any-return]

    def next_visit(
        self, time: TimeLike = "now", seeing_arcsec: float | None = None, cloud_mag: float = 0.0
    ) -> Visit | None:
        """The visit to make now. None by day, outside the allocated time, or if nothing is up."""
        model, state, site = self._model, self._state, self.survey.telescope.site
        seeing_arcsec = site.zenith_seeing_arcsec if seeing_arcsec is None else seeing_arcsec
        if (np.clip(seeing_arcsec, *SEEING_ARCSEC), np.clip(cloud_mag, *CLOUD_MAG)) != (
            seeing_arcsec,
            cloud_mag,
        ):
            raise InputError(f"Seeing {seeing_arcsec}″ or cloud {cloud_mag} mag is out of range.")
        time_s = parse_time_s(time, site.zone) - self.survey.origin_s
        slot = int(np.searchsorted(model.slots.end_s, time_s, "right"))
        if slot == len(model.slots) or time_s < model.slots[slot].start_s - 1e-3:
            return None
        # Time in which nobody asked was lost, and the forecast should expect its share of that.
        unasked = self._known_slots or slot
        long_break = model.slots.end_s[unasked:slot] - model.slots.start_s[unasked:slot]
        clarity = Weather.steady(seeing_arcsec)._replace(cloud_mag=np.array([cloud_mag])).clarity[0]
        model.clarity[unasked:slot] = (
            0 if long_break.sum() > 2 * model.rows.cycle_s.max() else clarity
        )
        model.clarity[slot], self._known_slots = clarity, max(self._known_slots, slot + 1)
        state.clock[0].slot, state.clock[0].time_s = slot, max(time_s, model.slots[slot].start_s)

        index = self._pilot.choose(state)
        if index == step.NOTHING:
            return None
        start_s, tau = step.preview(model, state, index)
        target, fields = int(model.rows[index].target), self.survey.targets
        start, end = iso_utc(
            self.survey.origin_s + start_s + np.array([0, model.rows[index].visit_s])
        )
        return Visit(
            fields.name[target],
            float(fields.ra_deg[target]),
            float(fields.dec_deg[target]),
            fields.filter[target],
            float(fields.exposure_s[target]),
            int(fields.count[target]),
            str(start),
            str(end),
            float(tau * clarity),
            target,
        )

    def report(self, visit: Visit, tau: float | None = None, end: TimeLike = None) -> float:
        """Count a visit, with its measured τ (0 if it failed) and end. Returns the reward."""
        tau = visit.tau if tau is None else float(tau)
        if not 0 <= tau <= 1000:
            raise InputError(f"τ is {tau}. Give 0 or more.")
        end_s = parse_time_s(end or visit.end_utc, self.survey.telescope.site.zone)
        if not 0 <= end_s - parse_time_s(visit.start_utc) < DAY_S / 2:
            raise InputError(f"The visit starts at {visit.start_utc}, so it cannot end at {end}.")
        if (visit.target, visit.start_utc) in self._reported:
            raise InputError(f"The visit to {visit.name} at {visit.start_utc} is already counted.")
        self._reported.add((visit.target, visit.start_utc))
        index, open_s = self.survey.row_of[visit.target], visit.exposure_s * visit.exposures
        return step.credit(
            self._model, self._state, index, end_s - self.survey.origin_s, open_s, tau
        )
