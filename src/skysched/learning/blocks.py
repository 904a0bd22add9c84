"""The policy for cadence: it moves the planner's constants for each block, and looks ahead."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from skysched.core.errors import InputError
from skysched.core.times import DAY_S
from skysched.learning.scorers import Scorer
from skysched.model.problem import Playable
from skysched.survey.cadence.blocks import plan_block
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.dispatch import run_block
from skysched.survey.cadence.market import Market
from skysched.survey.cadence.situation import SITUATION, describe
from skysched.survey.cadence.workspace import Workspace
from skysched.survey.model import SLOT_S, Model
from skysched.survey.planners.blocks import Steering
from skysched.survey.problem import SurveyProblem, has_cadence
from skysched.survey.state import State
from skysched.survey.step import goes_on

MOVED = "pass_s", "later", "carry", "waiting", "rate", "due", "late", "lapsed", "setting", "low"


# The next blocks to try, in steps from the base's constants.
_TRIALS: tuple[dict[str, float], ...] = (
    {},
    {"pass_s": -1, "waiting": -1.5},
    {"pass_s": 1.5},
    {"pass_s": 3, "rate": 1},
    {"waiting": 1.5, "rate": -1.5},
    {"carry": -2, "low": 1.5, "change": -3},
    {"setting": 2, "pass_s": 0.7},
    {"setting": -2, "later": -2},
    {"lapsed": 2, "late": 2, "waiting": -1},
)
_CARRY = 1.1
_WEATHER_SLOTS = 15  # Half of the weather's departure from the usual fades over about so many.


@dataclass
class Learned:
    """Steering by a scorer of the situation."""

    scorer: Scorer

    def __call__(
        self, model: Model, state: State, market: Market, workspace: Workspace
    ) -> Constants:
        situation = np.zeros((1, len(SITUATION)))
        describe(model, state, market, situation[0])
        return workspace.constants.moved(
            dict(zip(MOVED, self.scorer(situation)[0].tolist(), strict=True))
        )


@dataclass
class RolledOut:
    """Steering by rollouts (Bertsekas et al. 1997): try several next blocks, and keep the best.

    After each, `base` plays out the rest of the night under the weather to be expected.
    """

    base: Steering

    def __call__(
        self, model: Model, state: State, market: Market, workspace: Workspace
    ) -> Constants:
        own, expected = (
            self.base(model, state, market, workspace),
            _with_expected_weather(model, state.clock[0].slot),
        )
        return max(
            map(own.moved, _TRIALS), key=partial(self._worth, expected, state, market, workspace)
        )

    def _worth(
        self, model: Model, state: State, market: Market, workspace: Workspace, first: Constants
    ) -> float:
        """What the night then earns, and what its epochs do to the nights after."""
        end_s, made = model.slots[state.clock[0].slot].span_end_s, state.clock[0].visits
        room = int((end_s - state.clock[0].time_s) / model.rows["cycle_s"].min()) + 2
        state = state._replace(log=state.log[made : made + room]).copy()
        state.clock.visits, constants = 0, first
        workspace = workspace._replace(block=workspace.block.copy(), queue=workspace.queue.copy())
        while True:
            plan_block(model, state, market, workspace._replace(constants=constants))
            run_block(model, state, workspace, end_s)
            if not goes_on(state, end_s - model.least_pair_gap_s):
                break
            constants = self.base(model, state, market, workspace)
        taken = state.fields.epoch_night[market.places] == market.first_night
        return float(state.clock[0].score + _CARRY * workspace.prospects.carry[taken].sum())


def _with_expected_weather(model: Model, now: int) -> Model:
    """Only the present weather is read."""
    factor, seeing = np.full(
        (2, len(model.slots)), [[model.weather_factor[now]], [model.seeing_arcsec[now]]]
    )
    ahead = factor[now : now + int(DAY_S / SLOT_S)]
    ahead *= (model.usual_weather_factor / ahead) ** (
        -np.expm1(-np.arange(len(ahead)) / _WEATHER_SLOTS) / 2
    )
    return model._replace(weather_factor=factor, seeing_arcsec=seeing)


def require_cadence(problem: Playable) -> SurveyProblem:
    if not has_cadence(problem):
        raise InputError(
            "An agent for blocks needs a survey with a cadence. Give `objective='cadence'`."
        )
    return problem
