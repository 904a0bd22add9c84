"""Several schedulers on the same problem, seeds and weather."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from skysched.core.arrays import Columns, Floats
from skysched.core.errors import IncompleteError
from skysched.model.plan import HEADLINES, Method, Plan
from skysched.model.problem import Problem

_MEASURES = *HEADLINES, "share"


class Comparison:
    """Each of `score`, `bound`, `visits` and `solve_s` has a row a scheduler, a column a seed."""

    def __init__(
        self, names: Sequence[str], seeds: Sequence[int], runs: Floats, subject: str
    ) -> None:
        self.names, self.seeds, self.subject = list(names), list(seeds), subject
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


def run_methods(
    problem: Problem | Callable[[int], Problem], methods: list[Method], seed: int
) -> list[list[float]]:
    """The headlines of each method's plan, for one seed."""
    problem = problem(seed) if callable(problem) else problem.redrawn(seed)
    runs = []
    for method in methods:
        try:
            plan = Plan.by(method, problem, seed)
            runs.append([plan.score, plan.bound, len(plan), plan.solve_s])
        except IncompleteError:
            runs.append([0, problem.bound, 0, 0])
            if len(runs) == len(methods) and not any(visits for _, _, visits, _ in runs):
                raise
    return runs


def reach(runs: Floats) -> Floats:
    """Half the width of the 95% interval of each row's mean, by Student's t. NaN for one run."""
    count = runs.shape[1]
    if count < 2:
        return np.full(len(runs), np.nan)
    # With t = √ν tan θ, the density of θ is cos θ to the power of ν − 1.
    edges, freedom = np.linspace(0, np.pi / 2, 20_001), count - 1
    mass = np.append(0, np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)).cumsum()
    t = np.sqrt(freedom) * np.tan(np.interp(0.95 * mass[-1], mass, edges))
    half: Floats = t * runs.std(axis=1, ddof=1) / np.sqrt(count)
    return half
