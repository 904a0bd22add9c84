"""The schedulers, by problem and name. Each is imported only when it is used.

A scheduler is a module with `schedule(problem, budget, seed) -> Decisions`.
"""

from importlib import import_module
from types import ModuleType

from skysched.errors import InputError, suggest

# The first of each kind is its default.
SCHEDULERS = {
    "night": {
        "search": "night.search",
        "random": "night.random",
        "greedy": "night.greedy",
        "astroplan": "night.astroplan",
    },
    "survey": {
        "forecast": "survey.forecast",
        "random": "survey.random",
        "greedy": "survey.greedy",
        "greedy-rate": "survey.greedy_rate",
    },
}


def default_for(kind: str) -> str:
    return next(iter(SCHEDULERS[kind]))


def find(kind: str, name: str) -> ModuleType:
    if name not in SCHEDULERS[kind]:
        raise InputError(f"A {kind} has no scheduler {name!r}. {suggest(name, SCHEDULERS[kind])}")
    return import_module(f"{__name__}.{SCHEDULERS[kind][name]}")
