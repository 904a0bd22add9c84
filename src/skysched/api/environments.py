"""What `gymnasium.make` and `make_vec` call for `skysched/Night-v0` and `skysched/Survey-v0`."""

from functools import partial
from typing import Any

from gymnasium.vector import SyncVectorEnv, VectorEnv

from skysched import families
from skysched.api.solving import Plan
from skysched.core.errors import InputError, suggest
from skysched.learning.environment import CandidatesEnv, Draw, Environment, PhysicalEnv
from skysched.learning.learner import ProblemDistribution
from skysched.learning.turns import InTurn
from skysched.learning.vector import BatchedEnv
from skysched.model.problem import Playable
from skysched.sources.poster.environment import PosterEnv
from skysched.sources.thesis.environment import ThesisEnv

# Each form's environment, and the family that it draws from by default.
_FORMS: dict[str, dict[str, tuple[type[Environment], Draw]]] = {
    "night": {
        "candidates": (CandidatesEnv, families.random_night),
        "physical": (PhysicalEnv, families.random_signal_night),
        "poster": (PosterEnv, families.random_night),
    },
    "survey": {
        "candidates": (CandidatesEnv, families.random_survey),
        "physical": (PhysicalEnv, families.random_cadence),
        "thesis": (ThesisEnv, partial(families.random_survey, bands="r")),
    },
}


def _make(
    kind: str, problem: Playable | Draw | None = None, form: str = "candidates", **options: Any
) -> Environment:
    first, draw = _problems(kind, problem, form)
    environment = _FORMS[kind][form][0](first, **options)
    environment.plan_type, environment.draw = Plan, draw
    return environment


def _make_many(
    kind: str,
    num_envs: int = 1,
    problem: Playable | Draw | None = None,
    form: str = "candidates",
    **options: Any,
) -> VectorEnv[Any, Any, Any]:
    """The thesis's and the poster's forms have spaces of their own, and are stepped one by one."""
    if form not in ("physical", "candidates"):
        return SyncVectorEnv([partial(_make, kind, problem, form, **options)] * num_envs)
    first, draw = _problems(kind, problem, form)
    batch_of: Any = _physical
    if form == "candidates":
        batch_of = partial(InTurn, shaped=options.pop("shaped", False))
    environments = BatchedEnv(first, num_envs, batch_of, **options)
    environments.plan_type, environments.draw = Plan, draw or first.redrawn
    return environments


def _physical(problem: Playable, episodes: int) -> Any:
    return problem.physical(episodes)


def _problems(
    kind: str, problem: Playable | Draw | None, form: str
) -> tuple[Playable, Draw | None]:
    """The first, and what draws the others. A default family never draws a test problem."""
    if form not in _FORMS[kind]:
        raise InputError(f"There is no form {form!r}. {suggest(form, _FORMS[kind])}")
    if problem is None:
        problem = ProblemDistribution(kind, family=_FORMS[kind][form][1]).draw
    first, draw = (problem(0), problem) if callable(problem) else (problem, None)
    if getattr(first, "kind", None) != kind:
        raise InputError(f"This environment needs a {kind.title()} as its problem.")
    return first, draw


night, survey = partial(_make, "night"), partial(_make, "survey")
nights, surveys = partial(_make_many, "night"), partial(_make_many, "survey")
# Gymnasium looks here for the render modes before it makes the environment.
night.metadata = survey.metadata = Environment.metadata  # type: ignore[attr-defined]
