"""The schedulers, by kind of problem and by name. Each is imported only when it is used."""

import pkgutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from skysched.api.inputs import as_agent
from skysched.core.budget import Budget
from skysched.core.errors import InputError, suggest
from skysched.core.parallel import cores, seeds_from
from skysched.core.units import Measure, in_unit
from skysched.learning.agents import Agent
from skysched.learning.learner import Actor, Learner, ProblemDistribution
from skysched.learning.training import Course, learn
from skysched.model.plan import Method
from skysched.model.problem import Decisions, Problem, Scheduler
from skysched.survey.problem import has_cadence

# A function of a problem, a budget and a seed. The first of each kind is its default.
PLANNERS = {
    "night": {
        "search": "night.planners.search:schedule",
        "random": "night.planners.random:schedule",
        "greedy": "night.planners.greedy:schedule",
        "genetic": "sources.poster.genetic:schedule",
        "astroplan": "sources.astroplan:schedule_night",
        "policy": "learning.policy:schedule",
        "physical": "learning.policy:schedule_physically",
    },
    "campaign": {
        name: f"campaign.planners:{name}" for name in ("search", "nightly", "greedy", "random")
    },
    "tiling": {name: f"tiling.planners:{name}" for name in ("search", "greedy")},
    "survey": {
        "forecast": "survey.planners.forecast:Forecasting.schedule",
        "random": "survey.planners.random:Random.schedule",
        "greedy": "survey.planners.greedy:Greedy.schedule",
        "greedy-rate": "survey.planners.greedy:GreedyRate.schedule",
        "astroplan": "sources.astroplan:schedule_survey",
        "policy": "learning.policy:schedule",
        "physical": "learning.policy:schedule_physically",
    },
}
_NETWORKS = {
    "double-dqn": "learning.double_dqn",
    "actor-critic": "learning.ppo",
    "evolution": "learning.evolution",
}
# A module with a `Learner` and `act`.
LEARNERS: dict[str, dict[str, str]] = {
    "campaign": {},
    "tiling": {},
    "night": {"q-learning": "sources.poster.q_learning", "ddpg": "sources.poster.ddpg"} | _NETWORKS,
    "survey": {
        "policy-iteration": "sources.thesis.policy_iteration",
        "q-learning": "sources.thesis.q_learning",
        "sarsa": "sources.thesis.sarsa",
    }
    | _NETWORKS,
}
_MOST_ROLLED_OUT = 15_000  # Visits.
# Where to find `act` without importing JAX.
_ACTORS = {"ddpg": "sources.poster.ddpg_actor"} | dict.fromkeys(_NETWORKS, "learning.policy")


def method_for(
    kind: str,
    scheduler: str | Scheduler | None = None,
    policy: Agent | str | Path | None = None,
    time_limit_s: Measure = None,
    iterations: int | None = None,
    workers: int | None = 1,
) -> Method:
    """Its module is imported here, before any budget's clock starts."""
    limits = in_unit("time_limit_s", time_limit_s), iterations, cores(workers)
    if callable(scheduler):
        return Method(getattr(scheduler, "__name__", "custom"), scheduler, *limits)
    name, agent = _chosen(kind, scheduler, policy)
    if name in PLANNERS[kind]:
        return Method(name, _imported(PLANNERS[kind][name]), *limits)
    act = actor_for(kind, name)
    if agent:
        return Method(name, partial(_acting, act, agent), *limits)
    trainer = learner_for(kind, name)

    def schedule(problem: Problem, budget: Budget, seed: int) -> Decisions:
        course = Course(ProblemDistribution(kind, problem), name, trainer, None, *limits[:2])
        return act(problem, learn(course, seed, on_progress=budget.on_progress))

    return Method(name, schedule, *limits)


def default_for(problem: Problem) -> str | None:
    """`policy` where it has been measured to win, and takes no more than about 15 s."""
    if not has_cadence(problem):
        return None
    visits = problem.calendar.spans.lengths.sum() / problem.model.rows.cycle_s.min()
    return "policy" if problem.weather_name != "clear" and visits <= _MOST_ROLLED_OUT else None


def _acting(act: Actor, agent: Agent, problem: Problem, budget: Budget, seed: int) -> Decisions:
    return act(problem, agent)


def actor_for(kind: str, name: str) -> Actor:
    act: Actor = _imported(f"{(LEARNERS[kind] | _ACTORS)[name]}:act")
    return act


def learner_for(kind: str, name: str) -> type[Learner]:
    if name not in LEARNERS[kind]:
        raise InputError(f"{name!r} is not a learner for a {kind}. {suggest(name, LEARNERS[kind])}")
    learner: type[Learner] = _imported(f"{LEARNERS[kind][name]}:Learner")
    return learner


def dispatcher_for(
    scheduler: str | None, policy: Agent | str | Path | None, seed: int
) -> Callable[..., Any]:
    """What makes a live survey's dispatcher from its model."""
    name, agent = _chosen("survey", scheduler, policy)
    if name == "policy" or (agent and name in _NETWORKS):
        return partial(_imported("learning.policy:dispatcher"), seed=seed, agent=agent)
    path, _, method = PLANNERS["survey"].get(name, "").rpartition(".")
    if method != "schedule":
        raise InputError(f"The scheduler {name} cannot run live. Use forecast or policy.")
    return partial(_imported(path), seed=seeds_from(seed, 1)[0])


def _chosen(
    kind: str, scheduler: str | None, policy: Agent | str | Path | None
) -> tuple[str, Agent | None]:
    """The scheduler's name, and the agent that it plans with if one was given."""
    if policy is None:
        name = scheduler or next(iter(PLANNERS[kind]))
        if name not in (known := PLANNERS[kind] | LEARNERS[kind]):
            raise InputError(f"A {kind} has no scheduler {name!r}. {suggest(name, known)}")
        return name, None
    agent = as_agent(policy)
    if agent.kind != kind or agent.method not in LEARNERS[kind]:
        raise InputError(
            f"{agent.source} is {agent.method} for a {agent.kind}, and this is a {kind}."
        )
    if scheduler not in (None, "policy", agent.method):
        raise InputError(f"{agent.source} is {agent.method}. Drop `scheduler={scheduler!r}`.")
    return agent.method, agent


def _imported(path: str) -> Any:
    return pkgutil.resolve_name(f"skysched.{path}")
