"""A plan: decisions, replayed."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from skysched.arrays import Columns
from skysched.errors import InputError
from skysched.formats.opsim import write_opsim
from skysched.formats.target_lists import with_extra
from skysched.night.problem import Night
from skysched.problem import Decisions
from skysched.report.night import night_page
from skysched.report.page import Page
from skysched.report.result import VISIT_WRITERS, Result, Writers
from skysched.report.survey import survey_page
from skysched.survey.opsim import observations
from skysched.survey.problem import Survey

HEADLINES = "score", "bound", "visits", "solve_s"  # The keys that every summary of a plan has.


def _write_opsim(plan: "Plan", path: Path) -> None:
    if not isinstance(plan.problem, Survey):
        raise InputError("An opsim database is for a survey. Write a night as .csv or .ecsv.")
    write_opsim(observations(plan.problem, plan.visits), path)


class Plan(Result):
    """Visits in time order. A plan comes only from replay, so it cannot break a limit."""

    WRITERS: ClassVar[Writers] = VISIT_WRITERS | dict.fromkeys((".db", ".sqlite"), _write_opsim)

    def __init__(
        self,
        problem: Night | Survey,
        decisions: Decisions,
        scheduler: str = "",
        solve_s: float = 0.0,
    ) -> None:
        self.problem, self.scheduler, self.solve_s = problem, scheduler, solve_s
        self.visits = problem.replay(decisions)

    def __len__(self) -> int:
        return len(self.visits.target)

    def __repr__(self) -> str:
        return f"<Plan: {len(self)} visits, score {self.score:g}, {self.verdict}>"

    @property
    def score(self) -> float:
        return self.visits.score

    @property
    def bound(self) -> float:
        """A score that no plan for this problem exceeds."""
        return settled_bound(self.score, self.problem.bound)

    @property
    def order(self) -> list[int]:
        """Each visit's row in the list of targets, from 0."""
        return [*map(int, self.visits.target)]

    @property
    def verdict(self) -> str:
        return verdict(self.score, self.bound)

    @cached_property
    def columns(self) -> Columns:
        columns = self.problem.columns(self.visits)
        if not self.problem.has_sky:
            return columns
        return with_extra(columns, self.problem.targets, self.visits.target)

    def summary(self) -> dict[str, Any]:
        return {
            "score": self.score,
            "bound": self.bound,
            "visits": len(self),
            "solve_s": round(self.solve_s, 4),
            "scheduler": self.scheduler,
        } | self._facts

    def page(self) -> Page:
        return night_page(self) if isinstance(self.problem, Night) else survey_page(self)

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return self.problem.summary(self.visits)


def settled_bound(score: float, bound: float) -> float:
    """The same sum in another order may differ in its last bits. Any more is left to show."""
    return score if abs(bound - score) <= 1e-9 * abs(score) else bound


def verdict(score: float, bound: float) -> str:
    if settled_bound(score, bound) <= score:
        return "optimal"
    percent = -(-1000 * (bound - score) // bound) / 10  # Rounded up, so that it stays true.
    return f"within {percent:g}% of the best possible"
