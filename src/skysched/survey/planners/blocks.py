"""The planner for cadence: blocks of pairs, chosen by what each field's future is worth."""

from collections.abc import Callable

from skysched.core.times import DAY_S
from skysched.survey.cadence.blocks import plan_block
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.desk import Desk, new_desk
from skysched.survey.cadence.dispatch import NEEDS_A_BLOCK, choose_in_block, run_block
from skysched.survey.cadence.market import Market
from skysched.survey.cadence.outlook import advanced, fill_carry
from skysched.survey.model import Model
from skysched.survey.planners import Dispatcher
from skysched.survey.state import State
from skysched.survey.step import goes_on

# What sets the constants of the next block.
Steering = Callable[[Model, State, Market, Desk], Constants]


def unsteered(model: Model, state: State, market: Market, desk: Desk) -> Constants:
    return desk.constants


class ByBlocks(Dispatcher):
    def __init__(self, model: Model, seed: int, steering: Steering = unsteered) -> None:
        self.desk, self.blocks, self._steering = new_desk(model, Constants()), 0, steering
        self._market: Market | None = None

    def choose(self, model: Model, state: State) -> int:
        while (index := choose_in_block(model, state, self.desk)) == NEEDS_A_BLOCK:
            self._plan(model, state)
        return index

    def run(self, model: Model, state: State, until_s: float) -> None:
        run_block(model, state, self.desk, until_s)
        while goes_on(state, until_s):
            self._plan(model, state)
            run_block(model, state, self.desk, until_s)

    def _plan(self, model: Model, state: State) -> None:
        market = self._market
        if market is None or market.first_night != state.clock["time_s"][0] // DAY_S:
            market = self._market = advanced(model, state, market, self.desk.constants)
            fill_carry(model, state, market, self.desk.constants.smoothing, self.desk.prospects)
        desk = self.desk._replace(constants=self._steering(model, state, market, self.desk))
        plan_block(model, state, market, desk)
        self.blocks += 1
