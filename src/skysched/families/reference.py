"""A fixed set of test problems, with each planner's score and the bound, for papers to cite.

No training draws these seeds. If a change to a family or to a score alters a problem, the set
gets a new version.
"""

import json
from pathlib import Path
from typing import NamedTuple

from skysched.core.errors import InputError, suggest
from skysched.families import FAMILIES
from skysched.model.problem import Problem

RECORD = Path(__file__).with_name("reference.json")


class Case(NamedTuple):
    """One problem of the test set. `scores` is by scheduler."""

    version: int
    family: str
    seed: int
    bound: float
    scores: dict[str, float]

    def problem(self) -> Problem:
        """Make it."""
        problem: Problem = FAMILIES[self.family](self.seed)
        return problem


def reference_set(family: str) -> list[Case]:
    """The test problems of a family.

    Parameters
    ----------
    family
        "night", "signal", "survey" or "cadence".

    Examples
    --------
    >>> case = skysched.reference_set("signal")[0]
    >>> skysched.solve(case.problem(), "greedy").score < case.scores["search"] < case.bound
    True
    """
    if family not in FAMILIES:
        raise InputError(f"There is no family {family!r}. {suggest(family, FAMILIES)}")
    record = json.loads(RECORD.read_text(encoding="utf-8"))
    return [Case(record["version"], family, **case) for case in record[family]]
