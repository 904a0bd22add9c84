"""Several schedulers on the same problem, seeds and weather."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skysched import schedulers as known
from skysched.arrays import Columns, Floats
from skysched.errors import InputError
from skysched.learning.agents import Agent
from skysched.night.problem import Night
from skysched.parallel import run_all, seeds_from
from skysched.report.page import Chart, Page, Table
from skysched.report.result import Result
from skysched.report.study_charts import draw_intervals
from skysched.solving import Scheduler, fitting_agent, solve
from skysched.survey.problem import Survey

_USUAL = {
    "night": ("search", "policy", "genetic", "greedy", "random"),
    "survey": ("forecast", "policy", "greedy-rate", "greedy", "random"),
}
_MEASURES = "score", "bound", "visits", "solve_s"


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
        } | {measure: getattr(self, measure).ravel() for measure in (*_MEASURES, "share")}

    def summary(self) -> dict[str, Any]:
        """Means, each with its 95% interval. `lead` is in share of the bound, over the first."""
        runs = {measure: getattr(self, measure) for measure in (*_MEASURES, "share")}
        runs["lead"] = self.share - self.share[0]
        schedulers: dict[str, Any] = {name: {} for name in self.names}
        for measure, values in runs.items():
            for name, mean, half in zip(self.names, values.mean(1), reach(values), strict=True):
                interval = None if np.isnan(half) else [float(mean - half), float(mean + half)]
                schedulers[name] |= {measure: float(mean), f"{measure}_interval": interval}
        return {"seeds": self.seeds, "schedulers": schedulers}

    def page(self) -> Page:
        lead, height_in = 100 * (self.share - self.share[0]), 0.9 + 0.32 * len(self.names)
        columns = {
            "Scheduler": self.names,
            "Score": _with_intervals(self.score, ",.1f"),
            "% of bound": _with_intervals(100 * self.share, ".2f"),
            "Lead": ["", *_with_intervals(lead, "+.2f")[1:]],
            "Visits": [f"{visits:,.0f}" for visits in self.visits.mean(1)],
            "Seconds": _with_intervals(self.solve_s, ".2f"),
        }
        charts = [
            Chart(
                title,
                partial(draw_intervals, self.names, runs, reach(runs), label, log=log),
                height_in,
            )
            for title, runs, label, log in (
                ("Score", self.score, "Score", False),
                ("Share of the bound", 100 * self.share, "% of the bound", False),
                ("Time", np.maximum(self.solve_s, 1e-4), "Seconds", True),
            )
        ]
        facts = [
            f"Best on average: {self.names[self.share.mean(1).argmax()]}.",
            f"Means with 95% intervals. Lead is over {self.names[0]}, seed by seed, in % of bound.",
        ]
        title = f"Schedulers compared over {len(self.seeds)} seeds"
        return Page(title, facts, charts, [Table("Results", columns, ("Scheduler",))])


def compare(
    problem: Night | Survey | Callable[[int], Night | Survey],
    schedulers: Sequence[str | Scheduler] = (),
    *,
    seeds: int = 5,
    seed: int = 0,
    time_limit_s: float | None = None,
    iterations: int | None = None,
    policies: Sequence[Agent | str | Path] = (),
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
        name = scheduler if isinstance(scheduler, str) else getattr(scheduler, "__name__", "custom")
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
    plans = (solve(problem, **entry, seed=seed) for entry in entries)
    return [[plan.score, plan.bound, len(plan), plan.solve_s] for plan in plans]


def reach(runs: Floats) -> Floats:
    """Half the width of the 95% interval of each row's mean, by Student's t. NaN for one run."""
    from scipy.special import stdtrit

    count = runs.shape[1]
    if count < 2:
        return np.full(len(runs), np.nan)
    half: Floats = stdtrit(count - 1, 0.975) * runs.std(axis=1, ddof=1) / np.sqrt(count)
    return half


def _with_intervals(runs: Floats, form: str) -> list[str]:
    return [
        f"{mean:{form}}" + ("" if np.isnan(half) else f" ± {half:{form.lstrip('+')}}")
        for mean, half in zip(runs.mean(axis=1), reach(runs), strict=True)
    ]
