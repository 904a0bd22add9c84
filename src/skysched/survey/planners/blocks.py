"""The planner for cadence: blocks of pairs, chosen by what each field's future is worth."""

from skysched.core.times import DAY_S
from skysched.survey.cadence.constants import Constants
from skysched.survey.cadence.desk import new_desk
from skysched.survey.cadence.dispatch import choose_in_block, run_blocks
from skysched.survey.cadence.market import Market
from skysched.survey.cadence.outlook import advanced, fill_carry
from skysched.survey.model import Model
from skysched.survey.planners import Dispatcher
from skysched.survey.state import State
from skysched.survey.step import goes_on


class ByBlocks(Dispatcher):
    def __init__(self, model: Model, seed: int, constants: Constants | None = None) -> None:
        self.desk = new_desk(model, constants or Constants())
        self.market: Market | None = None

    def choose(self, model: Model, state: State) -> int:
        return choose_in_block(model, state, self._tonights_market(model, state), self.desk)

    def run(self, model: Model, state: State, until_s: float) -> None:
        while goes_on(state, until_s):
            market = self._tonights_market(model, state)
            run_blocks(
                model, state, market, self.desk, min(until_s, (market.first_night + 1) * DAY_S)
            )

    def _tonights_market(self, model: Model, state: State) -> Market:
        if self.market is None or self.market.first_night != model.slots[state.clock[0].slot].night:
            constants = self.desk.constants
            self.market = advanced(model, state, self.market, constants)
            fill_carry(model, state, self.market, constants.smoothing, self.desk.prospects)
        return self.market
