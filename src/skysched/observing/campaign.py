"""A campaign's coming night, as a night of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skysched.campaign import planners
from skysched.campaign.model import possible_nights
from skysched.campaign.problem import CampaignProblem
from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.errors import InputError
from skysched.model.constraints import Constraint
from skysched.model.matching import matched
from skysched.model.plan import Method, Plan
from skysched.night.problem import NightProblem
from skysched.observing.situation import plan_in_brief, visits_named
from skysched.sky.view import View

_BACKUP_WEIGHT = 0.02  # So a backup fills a gap, and takes no planned visit's place.


def planned_tonight(campaign: CampaignProblem, time_s: float, seed: int) -> list[list[Any]]:
    """The name, filter and start of each of its visits."""
    visits = Plan.by(Method("search", planners.search), campaign, seed).visits
    visits = visits.take(campaign.night_of(visits.start_s) == _coming(campaign, time_s))
    return plan_in_brief(visits)


def tonight_of(campaign: CampaignProblem, time_s: float, plan: list[list[Any]]) -> NightProblem:
    """It has the requests that were allotted to it, and as backups all others that could be."""
    night, targets, wants = _coming(campaign, time_s), campaign.targets, campaign.wants
    calendar, planned = campaign.each_night[night], visits_named(plan)
    allotted = wants.of_row[matched(planned, targets).target]
    free = possible_nights(campaign.model)[:, night] & (campaign.model.wants.fewest == 1)
    rows = np.union1d(
        wants.rows_of(np.union1d(allotted, np.flatnonzero(free))),
        np.flatnonzero(targets.companion_of != ""),
    )
    if not len(rows):
        raise InputError(f"Nothing that is still wanted can be observed on {calendar.date}.")
    held = np.isin(wants.of_row[rows], allotted)
    weight = (
        campaign.prospects.most[rows] / campaign.charged_s[rows] * 3600
        if campaign.objective == "signal"
        else campaign.prospects.most[rows]
    )
    weight = np.where(weight > 0, weight, targets.priority[rows]) * np.where(
        held, 1, _BACKUP_WEIGHT
    )
    done = campaign.history.visits
    return NightProblem(
        targets.take(
            rows,
            priority=weight.round(9),
            required=targets.required[rows] * held,
            asap=targets.asap[rows] * (campaign.model.due[wants.of_row[rows]] == night),
        ),
        campaign.telescope,
        calendar.date,
        windows=calendar.spans,
        done=done.take(done.start_s > calendar.noon_s),
        planned=planned,
        constraints=[Renumbered(limit, rows) for limit in campaign.constraints],
        **{key: getattr(campaign, key) for key in ("sky", "objective", "scale_exposures")},
    )


@dataclass
class Renumbered(Constraint):
    """A user's limit knows the rows of the whole list."""

    limit: Constraint
    rows: Ints

    def __post_init__(self) -> None:
        self.name, self.rate_per_s = str(self.limit), self.limit.rate_per_s

    def margin(self, view: View) -> Floats | Mask:
        return self.limit.margin(View(view.sky, view.direction, view.time_s, self.rows[view.row]))


def _coming(campaign: CampaignProblem, time_s: float) -> int:
    ends_s = [night.end_s for night in campaign.each_night]
    return min(int(np.searchsorted(ends_s, time_s)), len(ends_s) - 1)
