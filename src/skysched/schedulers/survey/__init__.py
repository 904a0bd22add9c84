"""Schedulers for a survey. Each has a pilot, which chooses from the present state alone."""

from typing import Protocol

import numpy as np

from skysched.budget import Budget
from skysched.problem import Decisions
from skysched.survey.problem import Survey
from skysched.survey.step import State


class Pilot(Protocol):
    def choose(self, state: State) -> int:
        """The row to visit now, or NOTHING."""

    def run(self, state: State, until_s: float) -> None:
        """Choose and take visits, in compiled code, until this time."""


def fly(survey: Survey, pilot: Pilot, budget: Budget) -> Decisions:
    state, ends_s = survey.new_state(), survey.model.slots.end_s
    for share in np.linspace(0.01, 1, 100):
        pilot.run(state, ends_s[round(share * (len(ends_s) - 1))])
        budget.on_progress(share)
    return state.decisions(survey.model)
