"""Several schedulers on the same problem, seeds and weather."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skysched import schedulers as known
from skysched.arrays import Columns, Floats
from skysched.errors import IncompleteError, InputError
from skysched.learning.agents import Agent
from skysched.night.problem import Night
from skysched.parallel import run_all, seeds_from
from skysched.plan import HEADLINES
from skysched.report.comparison import comparison_page, reach
from skysched.report.page import Page
from skysched.report.result import Result
from skysched.solving import Scheduler, fitting_agent, name_of, solve
from skysched.survey.problem import Survey

_USUAL = {
    "night": ("search", "policy", "genetic", "greedy", "random"),
    "survey": ("forecast", "policy", "greedy-rate", "greedy", "random"),
}
_MEASURES = *HEADLINES, "share"


class Comparison(Result):
    """Each of `score`, `bound`, `visits` and `solve_s` has a row a scheduler, a column a seed."""

    def __init__(self, names: Sequence[str], seeds: Sequence[int], runs: Floats) -> None:
        self.names, self.seeds = list(names), list(seeds)
        self.score, self.bound, self.visits, self.solve_s = runs.T
        self.share = np.divide(
            self.score, self.bound, out=np.ones_like(self.score), where=self.bound > 0
        )

    @property
    def columns(self) -> Columns:
        return {
            "scheduler": np.repeat(np.array(self.names, object), len(self.seeds)),
            "seed": np.tile(self.seeds, len(self.names)),
        } | {measure: getattr(self, measure).ravel() for measure in _MEASURES}

    def summary(self) -> dict[str, Any]:
        """Means, each with its 95% interval. `lead` is in share of the bound, over the first."""
        runs = {measure: getattr(self, measure) for measure in _MEASURES}
        runs["lead"] = self.share - self.share[0]
        schedulers: dict[str, Any] = {name: {} for name in self.names}
        for measure, values in runs.items():
            for name, mean, half in zip(self.names, values.mean(1), reach(values), strict=True):
                interval = None if np.isnan(half) else [float(mean - half), float(mean + half)]
                schedulers[name] |= {measure: float(mean), f"{measure}_interval": interval}
        return {"seeds": self.seeds, "schedulers": schedulers}

    def page(self) -> Page:
        return comparison_page(self)


def compare(
    problem: Night | Survey | Callable[[int], Night | Survey],
    schedulers: str | Sequence[str | Scheduler] = (),
    *,
    seeds: int = 5,
    seed: int = 0,
    time_limit_s: float | None = None,
    iterations: int | None = None,
    policies: Agent | str | Path | Sequence[Agent | str | Path] = (),
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Comparison:
    """Run each scheduler, on one core, with `seeds` seeds from `seed` up.

    Under simulated weather, each seed draws the weather that all of them meet. `problem` may also
    be a function that makes one from a seed. `policies` are trained agents. One alone serves
    the scheduler named for its method, or else `policy`; otherwise each joins under its own name.
    """
    every_seed = seeds_from(seed, seeds)
    if isinstance(schedulers, str):
        schedulers = schedulers.replace(",", " ").split()
    if isinstance(policies, str | Path | Agent):
        policies = [policies]
    entries = _entries((problem(seed) if callable(problem) else problem).kind, schedulers, policies)
    limits = {"time_limit_s": time_limit_s, "iterations": iterations, "workers": 1}
    job = partial(_run, problem, [entry | limits for entry in entries.values()])
    runs = run_all(job, every_seed, workers, cluster, on_progress)
    return Comparison(list(entries), every_seed, np.array(runs))


def _entries(
    kind: str, schedulers: Sequence[str | Scheduler], policies: Sequence[Agent | str | Path]
) -> dict[str, dict[str, Any]]:
    """The arguments of `solve`, by the name under which each is shown."""
    entries: dict[str, dict[str, Any]] = {}
    for scheduler in schedulers or _USUAL[kind]:
        if isinstance(scheduler, str):
            known.require_known(kind, scheduler)
        name = name_of(scheduler)
        if name in entries:
            raise InputError(f"Two schedulers are named {name}. Give each once.")
        entries[name] = {"scheduler": scheduler}
    for number, agent in enumerate((fitting_agent(p, kind, None) for p in policies), 1):
        name = agent.source if agent.source not in entries else f"{agent.source} {number}"
        if len(policies) == 1:
            name = next((named for named in (agent.method, "policy") if named in schedulers), name)
        entries[name] = {"policy": agent}
    return entries


def _run(problem: Any, entries: list[dict[str, Any]], seed: int) -> list[list[float]]:
    problem = problem(seed) if callable(problem) else problem.redrawn(seed)
    runs = []
    for entry in entries:
        try:
            plan = solve(problem, **entry, seed=seed)
            runs.append([plan.score, plan.bound, len(plan), plan.solve_s])
        except IncompleteError:
            runs.append([0, problem.bound, 0, 0])
            if len(runs) == len(entries) and not any(visits for _, _, visits, _ in runs):
                raise
    return runs
