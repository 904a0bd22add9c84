"""One night of a campaign, as a night like any other."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skysched.campaign.prospects import STEP_S
from skysched.core.arrays import Floats, Mask
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar
from skysched.model.constraints import Constraint
from skysched.model.links import Lag
from skysched.model.problem import Decisions
from skysched.night.bound import Relaxation
from skysched.night.earnings import Conditions, Earnings, typical_transition_s
from skysched.night.matching import nodes_for
from skysched.night.model import CURVE_STEP_S, between_steps, observable
from skysched.night.problem import NightProblem


class Part(NamedTuple):
    """What a campaign hands to one of its nights. All but the calendar are by the night's rows."""

    calendar: Calendar
    windows: Windows
    most: Floats
    curves: Floats | None  # By step of `STEP_S`, if they are the score.
    bonus: Floats  # For the planner alone: it is no part of the score.


@dataclass(eq=False, repr=False)
class CampaignNight(NightProblem):
    """Its windows and earnings are the campaign's, so that the two agree to the last digit."""

    _: KW_ONLY
    part: Part
    price: Floats | None = None  # Of a second, by step.
    sketch: Decisions | None = None  # From which the search starts.

    @cached_property
    def relaxation(self) -> Relaxation:
        """The campaign's prices stand in for the night's own, which take longer than its search."""
        if self.price is None:
            return super().relaxation
        nodes, edges_s = self.model.nodes[:-1], STEP_S * np.arange(len(self.price) + 1.0)
        price = np.interp(nodes.peak_s, edges_s[:-1], self.price)
        busy_s = nodes.shortest_s + nodes.acquisition_s + typical_transition_s(self.model.mount)
        cost = np.maximum(price * np.nan_to_num(busy_s, posinf=0), 0.05 * nodes.priority)
        order = (
            nodes_for(self.model, self.sketch)[0]
            if self.sketch and len(self.sketch.target)
            else None
        )
        everything = nodes.priority[observable(self.model)].sum()
        paid: Floats = np.append(0.0, STEP_S * self.price.cumsum())
        return Relaxation(
            float(everything), nodes.worth / np.maximum(cost, 1e-300), edges_s, paid, order
        )

    def _calendar(self) -> Calendar:
        return self.part.calendar

    def _own_limits(self, calendar: Calendar, conditions: Conditions) -> list[Constraint]:
        return []

    def _resume(self, calendar: Calendar, lag: Lag, *own: Constraint) -> None:
        super()._resume(calendar, lag, *own)
        self.requests.windows = self.part.windows

    def _earnings(self, conditions: Conditions, held: Mask) -> Earnings:
        part, calendar = self.part, self.calendar
        most = part.most + part.bonus
        if part.curves is None:
            own = super()._earnings(conditions, held)
            return own._replace(most=most, timed=False)
        start_s = CURVE_STEP_S * np.arange((calendar.end_s - calendar.start_s) // CURVE_STEP_S + 3)
        curves = between_steps(part.curves, np.arange(len(most))[:, None], start_s / STEP_S)
        return Earnings(most, curves + part.bonus[:, None], True, np.ones(len(most)))
