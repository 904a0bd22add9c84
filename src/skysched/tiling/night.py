"""Some tiles as a night like any other, which may run on through a day."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar
from skysched.model.constraints import Constraint
from skysched.model.history import Aim
from skysched.model.links import Lag
from skysched.model.problem import Decisions
from skysched.night.bound import Relaxation
from skysched.night.earnings import Conditions, Earnings
from skysched.night.matching import nodes_for
from skysched.night.model import CURVE_STEP_S, observable, one_of_each
from skysched.night.problem import NightProblem

_HALF_LIFE_S = 6 * 3600.0  # Only to break ties: an afterglow or a kilonova fades.


@dataclass(eq=False, repr=False)
class TileNight(NightProblem):
    """A row for each field and band.

    Every visit is worth the same, and the likeliest sky is first.
    """

    _: KW_ONLY
    whole: Calendar
    field: Ints  # By row. A field's visits keep the least gap, whatever their bands.
    probability: Floats
    own_windows: Windows
    standing_at: Aim | None
    sketch: Decisions | None = None

    @cached_property
    def aim(self) -> Aim | None:
        return self.standing_at

    @cached_property
    def relaxation(self) -> Relaxation:
        """There is none: the search is given an order that holds every visit."""
        nodes = self.model.nodes[:-1]
        order = self.sketch and nodes_for(self.model, self.sketch)[0]
        everything = nodes.priority[one_of_each(self.model, observable(self.model))].sum()
        return Relaxation(float(everything), np.ones(len(nodes)), np.zeros(1), np.zeros(1), order)

    def _calendar(self) -> Calendar:
        return self.whole

    def _lag(self) -> Lag:
        return Lag(self.field, np.nan_to_num(self.targets.min_gap_s))

    def _resume(self, calendar: Calendar, lag: Lag, *own: Constraint) -> None:
        super()._resume(calendar, lag._replace(label=np.arange(len(lag.label))), *own)
        self.requests.windows = self.own_windows

    def _earnings(self, conditions: Conditions, held: Mask) -> Earnings:
        start_s = CURVE_STEP_S * np.arange(
            (self.whole.end_s - self.whole.start_s) // CURVE_STEP_S + 3
        )
        # Every tile counts for something, so that the last are not left to wander.
        ones, weight = np.ones(len(self.field)), self.probability + 0.5 * self.probability.mean()
        return Earnings(ones, weight[:, None] * 0.5 ** (start_s / _HALF_LIFE_S), False, ones)
