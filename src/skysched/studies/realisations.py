"""Will we finish? One survey, planned under many draws of the weather."""

import datetime as dt
from typing import Any, NamedTuple

import numpy as np

from skysched.core.arrays import Columns, Floats, running_totals
from skysched.core.errors import InputError
from skysched.model.plan import HEADLINES, Method, Plan
from skysched.model.visits import Visits
from skysched.survey.problem import SurveyProblem

PERCENTILES = 10, 50, 90
_MILESTONES = {"half_done_night": 0.5, "nine_tenths_night": 0.9, "finishing_night": 1.0}


class Draw(NamedTuple):
    measures: dict[str, float]
    completion_by_night: Floats


class Realisations:
    """A row for each draw of the weather. A milestone that is not reached has no night."""

    def __init__(self, survey: SurveyProblem, seeds: list[int], draws: list[Draw]) -> None:
        self.survey, self.seeds = survey, seeds
        self.measures = {
            key: np.array([d.measures[key] for d in draws]) for key in draws[0].measures
        }
        self.completion_by_night = np.array([d.completion_by_night for d in draws])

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
            "unused_columns": self.survey.targets.unused_columns,
            "notes": self.survey.notes,
        }

    def _date(self, night: float) -> str | None:
        return None if np.isinf(night) else str(self.survey.date + dt.timedelta(max(night - 1, 0)))


def draw(survey: SurveyProblem, method: Method, seed: int) -> Draw:
    survey = survey.with_weather("simulated", seed)
    plan = Plan.by(method, survey, seed)
    summary, nights = plan.summary(), np.sort(_completing_night(survey, plan.visits))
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
    return Draw(measures, by_night)


def _completing_night(survey: SurveyProblem, visits: Visits) -> Floats:
    """When each wanted row became complete: 0 if before the first night, infinite if never."""
    lacking_s = survey.worth.enough_s - survey.depth_s(visits.take(slice(0)))
    gained_s = running_totals(visits.target, survey.added_s(visits))
    enough = visits.take((gained_s > 0) & (gained_s >= lacking_s[visits.target] - 1e-6))
    night: Floats = np.where(lacking_s > 0, np.inf, 0)
    np.minimum.at(night, enough.target, survey.calendar.night_number(enough.end_s))
    return night[survey.worth.weight > 0]
