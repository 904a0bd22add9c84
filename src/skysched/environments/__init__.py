"""Gymnasium environments: thin shells over the problems' own steps.

`skysched/Night-v0` and `skysched/Survey-v0` take `problem`, `form` and `render_mode`.
"""

from typing import Any

from skysched import families
from skysched.environments.base import Environment
from skysched.environments.candidates import CandidatesEnv
from skysched.environments.sources import PosterEnv, ThesisEnv
from skysched.errors import InputError, suggest
from skysched.night.problem import Night
from skysched.survey.problem import Survey


def night(problem: Night | None = None, form: str = "candidates", **options: Any) -> Environment:
    forms = {"candidates": CandidatesEnv, "poster": PosterEnv}
    return _make(forms, form, problem or families.random_night(0), Night, options)


def survey(problem: Survey | None = None, form: str = "candidates", **options: Any) -> Environment:
    forms = {"candidates": CandidatesEnv, "thesis": ThesisEnv}
    return _make(forms, form, problem or families.random_survey(0), Survey, options)


def _make(forms: dict[str, Any], form: str, problem: Any, kind: type, options: Any) -> Environment:
    if form not in forms:
        raise InputError(f"There is no form {form!r}. {suggest(form, forms)}")
    if not isinstance(problem, kind):
        raise InputError(f"This environment needs a {kind.__name__} as its problem.")
    environment: Environment = forms[form](problem, **options)
    return environment


# Gymnasium looks here for the render modes before it makes the environment.
night.metadata = survey.metadata = Environment.metadata  # type: ignore[attr-defined]
