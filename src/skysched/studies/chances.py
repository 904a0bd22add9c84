"""Will my programme finish? One campaign, under many draws of the weather."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skysched.campaign.allotting import Guide, allot, guide_of
from skysched.campaign.diary import Diary, new_diary, rough_score
from skysched.campaign.model import Model
from skysched.campaign.problem import CampaignProblem
from skysched.campaign.weathering import weathered
from skysched.core.arrays import Columns, Floats, Ints, Mask
from skysched.core.budget import Budget
from skysched.core.compiled import running_s
from skysched.core.randomness import new_stream
from skysched.model.plan import Plan
from skysched.sky.weather import simulate
from skysched.studies.realisations import PERCENTILES
from skysched.telescope.description import Telescope

_CLEAR_ITERATIONS_A_VISIT = 1000


class Outcome(NamedTuple):
    nights: Ints  # By request: those that it gets.
    score: float
    visits: int
    solve_s: float


def job_for(plan: Plan[CampaignProblem]) -> Callable[[int], Outcome]:
    """A job for each seed. It plays the rough plan, whose slews are the mean of the real one's."""
    campaign, visits, model = plan.problem, plan.visits, plan.problem.model
    moves_s = campaign.transitions_s(visits) - campaign.requests.acquisition_s[visits.target]
    moves_s = moves_s[1:][np.diff(campaign.night_of(visits.start_s)) == 0]
    diary = new_diary(model, float(moves_s.mean()) if len(moves_s) else model.least_transition_s)
    guide = guide_of(model, campaign.prices.dual, diary, 0)
    allot(model, diary, guide, Budget(iterations=_CLEAR_ITERATIONS_A_VISIT * (len(visits) + 100)))
    origins_s = np.array([night.start_s for night in campaign.each_night])
    slots_s = origins_s[:, None] + diary.slot_s * (np.arange(diary.slots.shape[1]) + 0.5)
    return partial(_draw, campaign.telescope, model, diary, guide, slots_s)


def _draw(
    telescope: Telescope, model: Model, diary: Diary, guide: Guide, slots_s: Floats, seed: int
) -> Outcome:
    began_s, seeing_arcsec = running_s(), telescope.site.zenith_seeing_arcsec
    weather = simulate(telescope.weather, seeing_arcsec, slots_s.min(), slots_s.max(), seed)
    diary = weathered(
        model, diary, guide._replace(stream=new_stream(seed)), weather.at(slots_s).closed
    )
    nights = model.wants.nights - diary.nights_left
    return Outcome(
        nights, rough_score(model, diary), int(diary.booked.count.sum()), running_s() - began_s
    )


class Chances:
    """`plan` is that for clear nights. `nights` has a row a draw, and a column a request."""

    def __init__(self, plan: Plan[CampaignProblem], seeds: list[int], draws: list[Outcome]) -> None:
        self.plan, self.seeds, self._draws, campaign = plan, seeds, draws, plan.problem
        wanted = campaign.model.wants.nights + campaign.model.wants.done > 0
        self._wants = wants = campaign.model.wants[wanted]
        self.nights = np.array([draw.nights[wanted] for draw in draws]) + wants.done
        self._finished = self.nights >= wants.nights + wants.done
        self._night_s = campaign.model.ways.charged_s[wants.first_way] * wants.most
        self._owners = campaign.targets.programme[wants.row]

    @property
    def columns(self) -> Columns:
        """A row for each request."""
        marks = np.percentile(self.nights, PERCENTILES, axis=0, method="inverted_cdf")
        return {
            "name": self.plan.problem.targets.name[self._wants.row],
            "programme": self._owners,
            "nights": self._wants.nights + self._wants.done,
            "chance": self._finished.mean(axis=0),
        } | {f"nights_p{level}": mark for level, mark in zip(PERCENTILES, marks, strict=True)}

    def completion(self, programme: str | None = None) -> Floats:
        """By draw: the share that is observed of the time asked for, by a programme or by all."""
        own, wants = self._own(programme), self._wants
        asked_s = self._night_s[own] @ (wants.nights + wants.done)[own]
        completion: Floats = self.nights[:, own] @ self._night_s[own] / (asked_s or 1)
        return completion

    def summary(self) -> dict[str, Any]:
        """`score`, `visits` and `solve_s` are medians.

        `bound` and `dropped` are for clear nights.
        """
        clear, columns = self.plan.summary(), self.columns
        medians = {
            key: float(np.median([getattr(draw, key) for draw in self._draws]))
            for key in ("score", "visits", "solve_s")
        }
        return (
            medians
            | {key: clear[key] for key in ("bound", "dropped", "notes", "unused_columns")}
            | {
                "realisations": len(self.seeds),
                **self._odds(None),
                "programmes": {
                    name: self._odds(name)
                    for name in sorted(set(self._owners))
                    if any(self._owners)
                },
                "requests": [
                    {"name": name, "chance": chance}
                    for name, chance in zip(
                        columns["name"], columns["chance"].tolist(), strict=True
                    )
                ],
            }
        )

    def _own(self, programme: str | None) -> Mask:
        return np.full(len(self._owners), True) if programme is None else self._owners == programme

    def _odds(self, programme: str | None) -> dict[str, Any]:
        marks = np.percentile(self.completion(programme), PERCENTILES, method="inverted_cdf")
        return {
            "chance": float(self._finished[:, self._own(programme)].all(axis=1).mean()),
            "completion": {
                f"p{level}": mark for level, mark in zip(PERCENTILES, marks.tolist(), strict=True)
            },
        }
