"""What `gymnasium.make` calls for `skysched/Night-v0` and `skysched/Survey-v0`."""

from functools import partial
from typing import Any

from skysched.api.solving import Plan
from skysched.core.errors import InputError, suggest
from skysched.families import FAMILIES
from skysched.learning.environment import CandidatesEnv, Environment
from skysched.model.problem import Problem
from skysched.sources.poster.environment import PosterEnv
from skysched.sources.thesis.environment import ThesisEnv

_FORMS: dict[str, dict[str, type[Environment]]] = {
    "night": {"candidates": CandidatesEnv, "poster": PosterEnv},
    "survey": {"candidates": CandidatesEnv, "thesis": ThesisEnv},
}


def _make(
    kind: str, problem: Problem | None = None, form: str = "candidates", **options: Any
) -> Environment:
    if form not in _FORMS[kind]:
        raise InputError(f"There is no form {form!r}. {suggest(form, _FORMS[kind])}")
    problem = FAMILIES[kind](0) if problem is None else problem
    if getattr(problem, "kind", None) != kind:
        raise InputError(f"This environment needs a {kind.title()} as its problem.")
    environment = _FORMS[kind][form](problem, **options)
    environment.plan_type = Plan
    return environment


night, survey = partial(_make, "night"), partial(_make, "survey")
# Gymnasium looks here for the render modes before it makes the environment.
night.metadata = survey.metadata = Environment.metadata  # type: ignore[attr-defined]
