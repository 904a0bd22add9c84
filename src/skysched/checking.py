"""Judging a plan from anywhere."""

from typing import Any

from skysched.formats.logs import read_plan
from skysched.log import Log
from skysched.night.check import check_night
from skysched.night.problem import Night
from skysched.plan import settled_bound
from skysched.rules import Judgement
from skysched.survey.check import check_survey
from skysched.survey.problem import Survey


def check(plan: Any, problem: Night | Survey) -> Judgement:
    """Violations, score and bound for a Plan, a Log, or a file or table of names and starts."""
    if not isinstance(plan, Log):
        plan = read_plan(plan, problem.telescope.site, problem.date)
    judgement = (
        check_night(problem, plan) if isinstance(problem, Night) else check_survey(problem, plan)
    )
    return judgement._replace(bound=settled_bound(judgement.score, judgement.bound))
