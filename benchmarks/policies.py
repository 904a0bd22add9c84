"""Learned policies against the planners, on the reference set, which no training draws.

python benchmarks/policies.py [--record] FAMILY [AGENT ...]

With --record, the scores of the package's own schedulers are written into the reference set.
"""

import json
import sys
from pathlib import Path

import numpy as np
from common import header, row, with_interval

import skysched
from skysched.families import FAMILIES
from skysched.families.reference import RECORD
from skysched.learning.policy import act
from skysched.model.batch import Alone

VERSION = 1
SEEDS = {"night": 40, "signal": 40, "survey": 20, "cadence": 20}
ITERATIONS = {"night": 100_000, "signal": 100_000}  # For `search`: about a second, and repeatable.
PLANNER = {"night": "search", "signal": "search", "survey": "forecast", "cadence": "forecast"}


def always_first(candidates):
    while candidates.count:
        candidates.play(0)
    return candidates.decisions()


def first_candidate(problem, budget, seed):
    return always_first(problem.candidates())


def first_physical_row(problem, budget, seed):
    return always_first(Alone(problem.physical(1)))


def with_agent(path):
    def schedule(problem, budget, seed):
        return act(problem, skysched.read_agent(path))

    schedule.__name__ = Path(path).name
    return schedule


def record(family, result, names):
    known = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    cases = [
        {
            "seed": seed,
            "bound": round(bound, 4),
            "scores": dict(zip(names, scores.round(4), strict=False)),
        }
        for seed, bound, scores in zip(result.seeds, result.bound[0], result.score.T, strict=True)
    ]
    RECORD.write_text(
        json.dumps(known | {"version": VERSION, family: cases}, separators=(",", ":")) + "\n"
    )


def table(result):
    planner, greedy = result.share[:2]
    header(
        "Scheduler",
        "% of bound",
        "Lead over the planner, %",
        "Share of the way from `greedy`",
        "Median seconds",
    )
    for name, share, solve_s in zip(result.names, result.share, result.solve_s, strict=True):
        way = (share - greedy).mean() / (planner - greedy).mean()
        row(
            name,
            with_interval(100 * share),
            with_interval(100 * (share / planner - 1)),
            f"{way:.2f}",
            f"{np.median(solve_s):.2g}",
        )


if __name__ == "__main__":
    family, *paths = (word for word in sys.argv[1:] if word != "--record")
    names = [
        PLANNER[family],
        "greedy",
        *["greedy-rate"] * (family not in ITERATIONS),
        "policy",
        "physical",
    ]
    schedulers = [*names, first_candidate, first_physical_row, *map(with_agent, paths)]
    result = skysched.compare(
        FAMILIES[family],
        schedulers,
        seeds=SEEDS[family],
        iterations=ITERATIONS.get(family),
        workers=1,
    )
    table(result)
    if "--record" in sys.argv:
        record(family, result, names)
