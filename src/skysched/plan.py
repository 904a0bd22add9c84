"""A plan: decisions, replayed."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from skysched.arrays import Columns
from skysched.formats.target_lists import with_extra
from skysched.formats.writing import TABLE_WRITERS, to_table, write_all
from skysched.night.problem import Night
from skysched.problem import Decisions
from skysched.survey.problem import Survey


class Plan:
    """Visits in time order. A plan comes only from replay, so it cannot break a limit."""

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
        } | self.problem.summary(self.visits)

    def to_table(self) -> Any:
        """An astropy Table, a row a visit."""
        return to_table(self.columns)

    def write(self, *paths: str | Path) -> None:
        """Each name's ending gives its format."""
        write_all(self, paths, PLAN_WRITERS)


def _as_table(write: Callable[[Columns, Path], None]) -> Callable[[Plan, Path], None]:
    return lambda plan, path: write(plan.columns, path)


PLAN_WRITERS = {ending: _as_table(write) for ending, write in TABLE_WRITERS.items()}


def settled_bound(score: float, bound: float) -> float:
    """The same sum in another order may differ in its last bits. Any more is left to show."""
    return score if abs(bound - score) <= 1e-9 * abs(score) else bound


def verdict(score: float, bound: float) -> str:
    if settled_bound(score, bound) <= score:
        return "optimal"
    percent = -(-1000 * (bound - score) // bound) / 10  # Rounded up, so that it stays true.
    return f"within {percent:g}% of the best possible"
