"""The schedulers, by problem and name. Each is imported only when it is used.

A scheduler is a module with `schedule(problem, budget, seed) -> Decisions`. One that learns has
instead what `learning.learner` describes.
"""

from importlib import import_module
from types import ModuleType

from skysched.errors import InputError, suggest

_NETWORKS = {"double-dqn": "double_dqn", "actor-critic": "actor_critic"}

# The first of each kind is its default.
PLANNERS = {
    "night": {
        "search": "night.search",
        "random": "night.random",
        "greedy": "night.greedy",
        "genetic": "night.genetic",
        "astroplan": "night.astroplan",
        "policy": "policy",
    },
    "survey": {
        "forecast": "survey.forecast",
        "random": "survey.random",
        "greedy": "survey.greedy",
        "greedy-rate": "survey.greedy_rate",
        "astroplan": "survey.astroplan",
        "policy": "policy",
    },
}
LEARNERS = {
    "night": {"q-learning": "night.q_learning", "ddpg": "night.ddpg"} | _NETWORKS,
    "survey": {
        "policy-iteration": "survey.policy_iteration",
        "q-learning": "survey.q_learning",
        "sarsa": "survey.sarsa",
    }
    | _NETWORKS,
}
# Where to find `act` without importing JAX.
_ACTORS = {"ddpg": "night.ddpg_actor"} | dict.fromkeys(_NETWORKS, "policy")


def default_for(kind: str) -> str:
    return next(iter(PLANNERS[kind]))


def require_known(kind: str, name: str) -> None:
    if name not in (known := PLANNERS[kind] | LEARNERS[kind]):
        raise InputError(f"A {kind} has no scheduler {name!r}. {suggest(name, known)}")


def find(kind: str, name: str) -> ModuleType:
    """The module that plans: with `schedule`, or for a learner with `act`."""
    require_known(kind, name)
    return import_module(f"{__name__}.{(PLANNERS[kind] | LEARNERS[kind] | _ACTORS)[name]}")


def find_learner(kind: str, name: str) -> ModuleType:
    if name not in LEARNERS[kind]:
        raise InputError(f"{name!r} is not a learner for a {kind}. {suggest(name, LEARNERS[kind])}")
    return import_module(f"{__name__}.{LEARNERS[kind][name]}")
