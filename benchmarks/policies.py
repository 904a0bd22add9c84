"""Learned policies against the planners, on problems that no training saw.

python benchmarks/policies.py night|survey [AGENT ...]

Training draws its problems from seeds of a million and up, and these are from 0 up: each has its
own site, mount, date, footprint and weather.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
from common import header, row, with_interval

import skysched
from skysched.families import random_night, random_survey
from skysched.learning.policy import shipped

SKIES = {
    "Simple sky": {"sky": "simple", "bands": None, "weather": "clear", "objective": "volume"},
    "Five bands, weather": {
        "sky": "full",
        "bands": "grizY",
        "weather": "simulated",
        "objective": "volume",
    },
    "The same, with goals": {
        "sky": "full",
        "bands": "grizY",
        "weather": "simulated",
        "objective": "goal",
    },
}


def untrained(problem, budget, seed):
    """Any of the candidates, by chance: what a network knows before it learns."""
    candidates, random = problem.candidates(), np.random.default_rng(seed)
    while candidates.count:
        candidates.play(int(random.integers(candidates.count)))
    return candidates.decisions()


def first_candidate(problem, budget, seed):
    candidates = problem.candidates()
    while candidates.count:
        candidates.play(0)
    return candidates.decisions()


def night(agents):
    schedulers = "greedy", "search", untrained, first_candidate
    result = skysched.compare(random_night, schedulers, seeds=60, policies=agents)
    greedy, search = result.share[:2]
    header("Scheduler", "% of bound", "Share of the way from `greedy` to `search`")
    for name, share in zip(result.names, result.share, strict=True):
        closed = (share - greedy) / (search - greedy).mean()
        row(name, with_interval(100 * share), with_interval(closed))


def survey(agents):
    for label, options in SKIES.items():
        family = partial(random_survey, fields=8000, nights=150, **options)
        schedulers = "forecast", "greedy", "greedy-rate", untrained
        result = skysched.compare(family, schedulers, seeds=8, policies=agents)
        header(
            label,
            "% of bound",
            "Lead over `forecast`",
            "Gap over `greedy-rate`'s",
            "Decisions a second",
        )
        speeds = np.median(result.visits / result.solve_s, axis=1)
        for name, share, speed in zip(result.names, result.share, speeds, strict=True):
            lead, ratio = 100 * (share - result.share[0]), (1 - share) / (1 - result.share[2])
            row(name, *map(with_interval, (100 * share, lead, ratio)), f"{speed:,.0f}")


if __name__ == "__main__":
    kind, *paths = sys.argv[1:]
    {"night": night, "survey": survey}[kind]([replace(shipped(kind), source="policy"), *paths])
