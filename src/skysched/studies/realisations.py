"""Will we finish? One survey, planned under many draws of the weather."""

import datetime as dt
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skysched.arrays import Columns, Floats
from skysched.errors import InputError
from skysched.parallel import run_all, seeds_from
from skysched.plan import HEADLINES
from skysched.report.page import Page
from skysched.report.realisations import realisations_page
from skysched.report.result import Result
from skysched.solving import fitting_agent, solve
from skysched.survey.problem import Survey
from skysched.survey.statistics import completed_s
from skysched.times import DAY_S

PERCENTILES = 10, 50, 90
_MILESTONES = {"half_done_night": 0.5, "nine_tenths_night": 0.9, "finishing_night": 1.0}


class _Draw(NamedTuple):
    measures: dict[str, float]
    completion_by_night: Floats


class Realisations(Result):
    """A row for each draw of the weather. A milestone that is not reached has no night."""

    def __init__(self, survey: Survey, seeds: list[int], draws: list[_Draw]) -> None:
        self.survey, self.seeds = survey, seeds
        self.measures = {
            key: np.array([d.measures[key] for d in draws]) for key in draws[0].measures
        }
        self.completion_by_night = np.array([draw.completion_by_night for draw in draws])

    @property
    def columns(self) -> Columns:
        reached = {key: np.where(np.isinf(v), np.nan, v) for key, v in self.measures.items()}
        return {"seed": np.array(self.seeds)} | reached

    def percentiles(self) -> dict[str, dict[str, Any]]:
        """Each is the value of a real draw. Nights are given as dates, or None if not reached."""
        found = {}
        for key, values in self.measures.items():
            marks = np.percentile(values, PERCENTILES, method="inverted_cdf").tolist()
            if key in _MILESTONES:
                key, marks = key.replace("_night", "_date"), [self._date(night) for night in marks]
            found[key] = {f"p{level}": mark for level, mark in zip(PERCENTILES, marks, strict=True)}
        return found

    def summary(self) -> dict[str, Any]:
        """`score`, `bound`, `visits` and `solve_s` are medians."""
        percentiles = self.percentiles()
        return {key: percentiles[key]["p50"] for key in HEADLINES} | {
            "realisations": len(self.seeds),
            "finished_share": float(np.isfinite(self.measures["finishing_night"]).mean()),
            "percentiles": percentiles,
            "unused_columns": list(self.survey.targets.extra),
            "notes": self.survey.notes,
        }

    def page(self) -> Page:
        return realisations_page(self)

    def _date(self, night: float) -> str | None:
        return None if np.isinf(night) else str(self.survey.date + dt.timedelta(max(night - 1, 0)))


def realise(
    survey: Survey,
    realisations: int,
    scheduler: Any = None,
    *,
    seed: int = 0,
    policy: Any = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    **limits: Any,
) -> Realisations:
    """Plan under simulated weather from each seed, `seed` up. The rest is as for `solve`."""
    if survey.weather_name == "recorded":
        raise InputError("Realisations draw their own weather. Drop --weather, or --realisations.")
    seeds, agent = (
        seeds_from(seed, realisations),
        policy and fitting_agent(policy, "survey", scheduler),
    )
    job = partial(_draw, survey, {"scheduler": scheduler, "policy": agent, "workers": 1} | limits)
    return Realisations(survey, seeds, run_all(job, seeds, workers, cluster, on_progress))


def _draw(survey: Survey, settings: dict[str, Any], seed: int) -> _Draw:
    survey = survey.with_weather("simulated", seed)
    plan = solve(survey, **settings, seed=seed)
    summary, nights = plan.summary(), np.sort(np.ceil(completed_s(survey, plan.visits) / DAY_S))
    if not len(nights):
        raise InputError("Every field is switched off, so there is nothing to finish.")
    measures = {key: summary[key] for key in (*HEADLINES, "completion")}
    measures |= {
        f"median_depth_s_{name}": band["median_depth_s"] for name, band in summary["bands"].items()
    }
    measures |= {
        key: nights[int(np.ceil(share * len(nights))) - 1] for key, share in _MILESTONES.items()
    }
    by_night = np.searchsorted(nights, np.arange(survey.calendar.nights + 1), "right") / len(nights)
    return _Draw(measures, by_night)
