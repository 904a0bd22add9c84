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
    name, schedule = _named(problem.kind, scheduler, policy)
    budget = Budget(time_limit_s, iterations, cores(workers), on_progress)
    decisions = schedule(problem, budget, seed)
    plan = Plan(problem, decisions, name, budget.elapsed_s)
    problem.require_complete(plan.visits, name)
    return plan


def _named(
    kind: str, scheduler: str | Scheduler | None, policy: Agent | str | Path | None
) -> tuple[str, Scheduler]:
    """Its module is imported here, before the budget's clock starts."""
    if callable(scheduler):
        return name_of(scheduler), scheduler
    name, agent = chosen(kind, scheduler, policy)
    module = schedulers.find(kind, name)

    def act(problem: Any, budget: Budget, seed: int) -> Decisions:
        limits: dict[str, Any] = {
            "time_limit_s": budget.time_limit_s,
            "iterations": budget.iterations,
        }
        trained = agent or train(problem, name, **limits, seed=seed, on_progress=budget.on_progress)
        decisions: Decisions = module.act(problem, trained)
        return decisions

    return name, act if name in schedulers.LEARNERS[kind] else module.schedule


def name_of(scheduler: str | Scheduler) -> str:
    return scheduler if isinstance(scheduler, str) else getattr(scheduler, "__name__", "custom")


def chosen(
    kind: str, scheduler: str | None, policy: Agent | str | Path | None
) -> tuple[str, Agent | None]:
    """The scheduler's name, and the agent that it plans with if one was given."""
    if policy is None:
        return scheduler or schedulers.default_for(kind), None
    agent = fitting_agent(policy, kind, scheduler)
    return agent.method, agent


def fitting_agent(policy: Agent | str | Path, kind: str, scheduler: str | None) -> Agent:
    agent = policy if isinstance(policy, Agent) else read_agent(policy)
    if agent.kind != kind or agent.method not in schedulers.LEARNERS[kind]:
        raise InputError(
            f"{agent.source} is {agent.method} for a {agent.kind}, and this is a {kind}."
        )
    if scheduler not in (None, "policy", agent.method):
        raise InputError(f"{agent.source} is {agent.method}, not {scheduler}. Drop --scheduler.")
    return agent
