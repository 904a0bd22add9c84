"""The planner for cadence: blocks of pairs, chosen by what each field's future is worth."""

from collections.abc import Callable

from skysched.core.times import DAY_S
from skysched.survey.cadence.blocks import plan_block
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.dispatch import NEEDS_A_BLOCK, choose_in_block, run_block
from skysched.survey.cadence.forecast import advanced, fill_carry
from skysched.survey.cadence.market import Market
from skysched.survey.cadence.workspace import Workspace, new_workspace
from skysched.survey.model import Model
from skysched.survey.planners import Dispatcher
from skysched.survey.state import State
from skysched.survey.step import goes_on

# What sets the constants of the next block.
Steering = Callable[[Model, State, Market, Workspace], Constants]


def unsteered(model: Model, state: State, market: Market, workspace: Workspace) -> Constants:
    return workspace.constants


class ByBlocks(Dispatcher):
    def __init__(self, model: Model, seed: int, steering: Steering = unsteered) -> None:
        self.workspace, self.blocks, self._steering = new_workspace(model, Constants()), 0, steering
        self._market: Market | None = None

    def choose(self, model: Model, state: State) -> int:
        while (index := choose_in_block(model, state, self.workspace)) == NEEDS_A_BLOCK:
            self._plan(model, state)
        return index

    def run(self, model: Model, state: State, until_s: float) -> None:
        run_block(model, state, self.workspace, until_s)
        while goes_on(state, until_s):
            self._plan(model, state)
            run_block(model, state, self.workspace, until_s)

    def _plan(self, model: Model, state: State) -> None:
        market = self._market
        if market is None or market.first_night != state.clock["time_s"][0] // DAY_S:
            market = self._market = advanced(model, state, market, self.workspace.constants)
            fill_carry(
                model, state, market, self.workspace.constants.smoothing, self.workspace.prospects
            )
        workspace = self.workspace._replace(
            constants=self._steering(model, state, market, self.workspace)
        )
        plan_block(model, state, market, workspace)
        self.blocks += 1
