"""A campaign's schedulers."""

import math
from collections.abc import Sequence
from functools import partial

from skysched.campaign.allotting import allot, guide_of
from skysched.campaign.diary import new_diary
from skysched.campaign.model import Model
from skysched.campaign.ordering import Timetable
from skysched.campaign.problem import CampaignProblem
from skysched.core.budget import Budget
from skysched.model.problem import Decisions, Scheduler
from skysched.night.earnings import typical_transition_s
from skysched.night.planners import greedy as night_greedy
from skysched.night.planners import random as night_random
from skysched.night.planners import search as night_search

_ALLOTTING_SHARE = 0.5  # Of a round's time, once each night has had the least that it needs.
_NIGHT_S = 0.03  # To set a night up.
_SECOND_SWEEP_SHARE = 0.25
_SLEW_FACTORS = 1.0, 0.0, 2.0, 0.5, 3.5, 1.5  # On the typical slew, in each round.


def search(campaign: CampaignProblem, budget: Budget, seed: int) -> Decisions:
    """Allot, order each night, and offer each what the others dropped. Again, while time lasts."""
    model, market, found = campaign.model, campaign.prices.market, []
    budget.default_to(time_limit_s=_default_s(model))
    slew_s = typical_transition_s(campaign.requests.mount) - model.least_transition_s
    for turn, factor in enumerate(_SLEW_FACTORS):
        began_s = budget.elapsed_s
        diary = new_diary(model, model.least_transition_s + factor * slew_s)
        guide = guide_of(model, market, diary, seed + turn)
        spare_s = max(budget.remaining_s - _NIGHT_S * len(model.numbers), 0.2 * budget.remaining_s)
        allot(model, diary, guide, _part(budget, spare_s * _ALLOTTING_SHARE, 1.0))
        timetable, nights = Timetable(campaign, diary), range(len(model.numbers))
        _sweep(timetable, nights, night_search.schedule, budget, seed, 1 - _SECOND_SWEEP_SHARE)
        again = [night for night in nights if timetable.has_news(night)]
        if budget.remaining_s > _NIGHT_S * len(again):
            _sweep(timetable, again, night_search.schedule, budget, seed, 1.0)
        visits = campaign.sketched(decisions := timetable.decisions())
        found.append((-len(campaign.missing(visits)), campaign.score(visits), -turn, decisions))
        taken_s, best = budget.elapsed_s - began_s, max(found, key=lambda entry: entry[:3])
        if best[1] >= campaign.bound * (1 - 1e-4) or (
            budget.remaining_s < taken_s if budget.time_limit_s else len(visits) > 20
        ):
            break
    return best[3]


def nightly(campaign: CampaignProblem, budget: Budget, seed: int) -> Decisions:
    """Each night the best that it can be, with no thought for the next."""
    return _in_turn(night_search.schedule, campaign, budget, seed)


def greedy(campaign: CampaignProblem, budget: Budget, seed: int) -> Decisions:
    return _in_turn(night_greedy.schedule, campaign, budget, seed)


def random(campaign: CampaignProblem, budget: Budget, seed: int) -> Decisions:
    return _in_turn(night_random.schedule, campaign, budget, seed)


def _in_turn(
    scheduler: Scheduler, campaign: CampaignProblem, budget: Budget, seed: int
) -> Decisions:
    budget.default_to(time_limit_s=_default_s(campaign.model))
    timetable = Timetable(campaign, None)
    _sweep(timetable, range(len(campaign.each_night)), scheduler, budget, seed, 1.0)
    return timetable.decisions()


def _sweep(
    timetable: Timetable,
    nights: Sequence[int],
    scheduler: Scheduler,
    budget: Budget,
    seed: int,
    share: float,
) -> None:
    """In a share of the time that is left."""
    kept_s = (1 - share) * min(budget.remaining_s, 1e9)
    for place, night in enumerate(nights):
        each_s = (budget.remaining_s - kept_s) / (len(nights) - place) - _NIGHT_S
        timetable.order(night, scheduler, partial(_part, budget, each_s, 0.1 / len(nights)), seed)
        budget.spent(0)


def _part(budget: Budget, time_s: float, share: float) -> Budget:
    """So much time, or that share of the iterations."""
    iterations = budget.iterations and math.ceil(budget.iterations * share)
    return Budget(budget.time_limit_s and max(time_s, 0.005), iterations, budget.workers)


def _default_s(model: Model) -> float:
    wants = model.wants
    wanted = (wants.nights * wants.most).sum()
    charged_s = model.ways.charged_s[wants.first_way] @ (wants.nights * wants.most)
    visits = wanted * min(model.capacity_s.sum() / (charged_s or 1), 1)
    return float(1.3 + 0.04 * len(model.numbers) + visits / 1200)
