"""The planner for cadence: blocks of pairs, chosen by what each field's future is worth."""

from skysched.core.times import DAY_S
from skysched.survey.cadence.blocks import plan_block
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.desk import new_desk
from skysched.survey.cadence.dispatch import NEEDS_A_BLOCK, choose_in_block, run_block
from skysched.survey.cadence.market import Market
from skysched.survey.cadence.outlook import advanced, fill_carry
from skysched.survey.model import Model
from skysched.survey.planners import Dispatcher
from skysched.survey.state import State
from skysched.survey.step import goes_on


class ByBlocks(Dispatcher):
    def __init__(self, model: Model, seed: int, constants: Constants | None = None) -> None:
        self.constants = constants or Constants()
        self.desk, self.blocks = new_desk(model, self.constants), 0
        self._market: Market | None = None

    def constants_for(self, model: Model, state: State, market: Market) -> Constants:
        """Those of the next block. A learned policy changes them to suit the moment."""
        return self.constants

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
            market = self._market = advanced(model, state, market, self.constants)
            fill_carry(model, state, market, self.constants.smoothing, self.desk.prospects)
        desk = self.desk._replace(constants=self.constants_for(model, state, market))
        plan_block(model, state, market, desk)
        self.blocks += 1
