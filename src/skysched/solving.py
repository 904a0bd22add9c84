"""From a problem to a plan."""

import os
from collections.abc import Callable
from typing import Any

from skysched import schedulers
from skysched.budget import Budget
from skysched.errors import InputError
from skysched.night.problem import Night
from skysched.plan import Plan
from skysched.problem import Decisions
from skysched.survey.problem import Survey

Scheduler = Callable[[Any, Budget, int], Decisions]

_MOST_DEFAULT_WORKERS = 8


def solve(
    problem: Night | Survey,
    scheduler: str | Scheduler | None = None,
    *,
    time_limit_s: float | None = None,
    iterations: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Plan:
    """Plan with a scheduler, by name or your own function of a problem, a budget and a seed.

    A seed with `iterations` repeats exactly, for any number of `workers`.
    """
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give 0 or more.")
    scheduler = scheduler or schedulers.default_for(problem.kind)
    if isinstance(scheduler, str):
        name, schedule = scheduler, schedulers.find(problem.kind, scheduler).schedule
    else:
        name, schedule = getattr(scheduler, "__name__", "custom"), scheduler
    budget = Budget(time_limit_s, iterations, cores() if workers is None else workers, on_progress)
    decisions = schedule(problem, budget, seed)
    plan = Plan(problem, decisions, name, budget.elapsed_s)
    problem.require_complete(plan.visits)
    return plan


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_DEFAULT_WORKERS)
