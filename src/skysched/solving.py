"""From a problem to a plan."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from skysched import schedulers
from skysched.budget import Budget
from skysched.errors import InputError
from skysched.learning.agents import Agent, read_agent
from skysched.night.problem import Night
from skysched.parallel import cores
from skysched.plan import Plan
from skysched.problem import Decisions
from skysched.survey.problem import Survey
from skysched.training import train

Scheduler = Callable[[Any, Budget, int], Decisions]


def solve(
    problem: Night | Survey,
    scheduler: str | Scheduler | None = None,
    *,
    time_limit_s: float | None = None,
    iterations: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    policy: Agent | str | Path | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Plan:
    """Plan with a scheduler, by name or your own function of a problem, a budget and a seed.

    A seed with `iterations` repeats exactly, for any number of `workers`. A learner plans with
    `policy`, a trained agent or its file; without one, it first trains on the problem.
    """
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give 0 or more.")
    budget = Budget(time_limit_s, iterations, cores(workers), on_progress)
    if callable(scheduler):
        name, decisions = getattr(scheduler, "__name__", "custom"), scheduler(problem, budget, seed)
    elif policy is not None:
        agent = fitting_agent(policy, problem.kind, scheduler)
        name, decisions = (
            agent.method,
            schedulers.find(problem.kind, agent.method).act(problem, agent),
        )
    elif scheduler in schedulers.LEARNERS[problem.kind]:
        limits: dict[str, Any] = {"time_limit_s": time_limit_s, "iterations": iterations}
        agent = train(problem, scheduler, **limits, seed=seed, on_progress=on_progress)
        name, decisions = scheduler, schedulers.find(problem.kind, scheduler).act(problem, agent)
    else:
        name = scheduler or schedulers.default_for(problem.kind)
        decisions = schedulers.find(problem.kind, name).schedule(problem, budget, seed)
    plan = Plan(problem, decisions, name, budget.elapsed_s)
    problem.require_complete(plan.visits, name)
    return plan


def fitting_agent(policy: Agent | str | Path, kind: str, scheduler: str | None) -> Agent:
    agent = policy if isinstance(policy, Agent) else read_agent(policy)
    if agent.kind != kind or agent.method not in schedulers.LEARNERS[kind]:
        raise InputError(
            f"{agent.source} is {agent.method} for a {agent.kind}, and this is a {kind}."
        )
    if scheduler not in (None, "policy", agent.method):
        raise InputError(f"{agent.source} is {agent.method}, not {scheduler}. Drop --scheduler.")
    return agent
