"""A campaign's coming night, as a night of its own."""

import datetime as dt
from typing import Any

import numpy as np

from skysched.campaign import planners
from skysched.campaign.model import possible_nights
from skysched.campaign.problem import CampaignProblem
from skysched.core.errors import InputError
from skysched.model.calendar import Calendar
from skysched.model.constraints import Renumbered
from skysched.model.matching import matched
from skysched.model.plan import Method, Plan
from skysched.night.problem import NightProblem
from skysched.observing.situation import plan_in_brief, visits_named

_BACKUP_WEIGHT = 0.02  # So a backup fills a gap, and takes no planned visit's place.


def coming_in(campaign: CampaignProblem, time_s: float) -> Calendar:
    """The night that is under way or comes next; after them all, the last."""
    nights = campaign.each_night
    return next((night for night in nights if night.end_s > time_s), nights[-1])


def from_tonight(campaign: CampaignProblem, night: Calendar) -> CampaignProblem:
    """The campaign without the nights before this one, so that nothing is allotted to the past."""
    if night is campaign.each_night[0]:
        return campaign
    return campaign.changed(start=dt.datetime.fromtimestamp(night.start_s, dt.UTC))


def first_night_planned(campaign: CampaignProblem, seed: int) -> list[list[Any]]:
    """Plan the campaign, and return the name, filter and start of its first night's visits."""
    visits = Plan.by(Method("search", planners.search), campaign, seed).visits
    return plan_in_brief(visits.take(campaign.night_of(visits.start_s) == 0))


def first_night_of(campaign: CampaignProblem, plan: list[list[Any]]) -> NightProblem:
    """A night with the requests that are in `plan`, and as backups all others that could be."""
    targets, wants = campaign.targets, campaign.wants
    calendar, planned = campaign.each_night[0], visits_named(plan)
    allotted = wants.of_row[matched(planned, targets).target]
    free = possible_nights(campaign.model)[:, 0] & (campaign.model.wants.fewest == 1)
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
            asap=targets.asap[rows] * (campaign.model.due[wants.of_row[rows]] == 0),
        ),
        campaign.telescope,
        calendar.date,
        windows=calendar.spans,
        done=done.take(done.start_s > calendar.noon_s),
        planned=planned,
        constraints=[Renumbered(limit, rows) for limit in campaign.constraints],
        **{key: getattr(campaign, key) for key in ("sky", "objective", "scale_exposures")},
    )
