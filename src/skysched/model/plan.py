"""A plan: decisions, replayed."""

from functools import cached_property
from typing import Any, NamedTuple, Self

from skysched.core.arrays import Columns
from skysched.core.budget import Budget
from skysched.core.errors import IncompleteError
from skysched.core.parallel import Progress, seeds_from, unwatched
from skysched.model.problem import Decisions, Problem, Scheduler
from skysched.model.reasons import Dropped
from skysched.model.sky_problem import SkyProblem
from skysched.model.visits import Visits

HEADLINES = "score", "bound", "visits", "solve_s"  # The keys that every summary of a plan has.


class Method(NamedTuple):
    """A scheduler, with its name and the limits of its budget."""

    name: str
    scheduler: Scheduler
    time_limit_s: float | None = None
    iterations: int | None = None
    workers: int = 1


class Plan[Planned: Problem]:
    """Visits in time order. A plan comes only from replay, so it cannot break a limit."""

    def __init__(
        self, problem: Planned, decisions: Decisions, scheduler: str = "", solve_s: float = 0.0
    ) -> None:
        self.problem, self.scheduler, self.solve_s = problem, scheduler, solve_s
        self.visits = problem.replay(Decisions(*decisions))
        self.score = problem.score(self.visits)

    @classmethod
    def by(
        cls, method: Method, problem: Planned, seed: int, on_progress: Progress = unwatched
    ) -> Self:
        """Run a scheduler. Raises IncompleteError if its plan lacks a required target."""
        name, scheduler, (seed,) = method.name, method.scheduler, seeds_from(seed, 1)
        budget = Budget(method.time_limit_s, method.iterations, method.workers, on_progress)
        plan = cls(problem, scheduler(problem, budget, seed), name, budget.elapsed_s)
        if not (missing := problem.missing(plan.visits)):
            return plan
        reasons = {entry.name: entry.reason for entry in plan.dropped}
        lines = [
            f"{target} is required and left out: "
            f"{reasons.get(target, 'not all its visits fit in time')}."
            for target in missing
        ]
        lines.append(
            "The required targets do not all fit."
            if problem.infeasible
            else f"{name} found no plan with them all, though none is ruled out. Try "
            + ("`time_limit_s=30`." if name == "search" else "`scheduler='search'`.")
        )
        lines.append("Widen a window or a limit, shorten an exposure, or stop requiring one.")
        raise IncompleteError("\n".join(lines))

    def __len__(self) -> int:
        return len(self.visits)

    def __repr__(self) -> str:
        return f"<Plan: {len(self)} visits, score {self.score:g}, {self.verdict}>"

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
        """How close to the bound it is, in words."""
        if self.problem.missing(self.visits):
            return "incomplete, since it lacks a required target"
        return verdict(self.score, self.bound)

    @cached_property
    def dropped(self) -> list[Dropped]:
        """Each target that is left out, and why."""
        return self.problem.dropped(self.visits)

    @cached_property
    def columns(self) -> Columns:
        """The plan's table, as NumPy arrays by heading."""
        return self.problem.columns(self.visits)

    @property
    def extra(self) -> Columns:
        """The user's own columns, for each visit."""
        listed: Columns = self.problem.targets.extra if isinstance(self.problem, SkyProblem) else {}
        return {heading: cells[self.visits.target] for heading, cells in listed.items()}

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "score": self.score,
            "bound": self.bound,
            "visits": len(self),
            "solve_s": round(self.solve_s, 4),
            "scheduler": self.scheduler,
        } | self._facts

    def _of_some(self, visits: Visits) -> Self:
        """For the first of its visits, which are as sound without the rest."""
        part = object.__new__(type(self))
        part.problem, part.scheduler, part.solve_s = self.problem, self.scheduler, self.solve_s
        part.visits, part.score = visits, self.problem.score(visits)
        return part

    @cached_property
    def _facts(self) -> dict[str, Any]:
        dropped = [{"name": d.name, "reason": d.reason, "kind": d.kind} for d in self.dropped]
        return self.problem.summary(self.visits) | {"dropped": dropped}


def settled_bound(score: float, bound: float) -> float:
    """The same sum in another order may differ in its last bits. Any more is left to show."""
    return score if -1e-9 * score <= bound - score <= 1e-13 * score else bound


def verdict(score: float, bound: float) -> str:
    bound = settled_bound(score, bound)
    if score > bound:
        return "above the bound, which is an error in skysched; please report it"
    if score == bound:
        return "optimal"
    # Rounded up, so that it stays true.
    percent = min(-(-1000 * (bound - score) // bound) / 10, 100)
    return f"within {percent:g}% of the best possible"
