"""A policy for cadence: before each block, it moves the planner's constants to suit the moment."""

import numpy as np

from skysched.core.errors import InputError
from skysched.learning.scorers import Scorer
from skysched.model.problem import Problem
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.market import Market
from skysched.survey.cadence.situation import SITUATION, describe
from skysched.survey.model import Model
from skysched.survey.planners.blocks import ByBlocks
from skysched.survey.problem import SurveyProblem
from skysched.survey.state import State

MOVED = "pass_s", "later", "carry", "waiting", "rate", "due", "late", "lapsed", "setting", "low"


class LearnedBlocks(ByBlocks):
    def __init__(self, model: Model, seed: int, scorer: Scorer) -> None:
        super().__init__(model, seed)
        self._scorer, self._situation = scorer, np.zeros((1, len(SITUATION)))

    def constants_for(self, model: Model, state: State, market: Market) -> Constants:
        describe(model, state, market, self._situation[0])
        steps = self._scorer(self._situation)[0].tolist()
        return self.constants.moved(dict(zip(MOVED, steps, strict=True)))


def require_cadence(problem: Problem) -> SurveyProblem:
    if not (isinstance(problem, SurveyProblem) and problem.model.counts_epochs):
        raise InputError(
            "An agent for blocks needs a survey with a cadence. Give `objective='cadence'`."
        )
    return problem
