"""A campaign's schedulers."""

import math
from collections.abc import Sequence
from functools import partial

from skysched.campaign.allotting import allot, guide_of
from skysched.campaign.diary import new_diary
from skysched.campaign.ordering import Timetable
from skysched.campaign.problem import CampaignProblem
from skysched.core.budget import Budget
from skysched.model.problem import Decisions, Scheduler
from skysched.night.planners import greedy as night_greedy
from skysched.night.planners import random as night_random
from skysched.night.planners import search as night_search
from skysched.telescope.mount import Mount, overhead_s, turn_s

_NIGHT_S = 0.02  # To set a night up.
_ORDERING_S = 0.03, 0.28  # And by default to order it: where slews take no time, and where they do.
_MOST_ORDERING_S = 46.0  # So that a whole semester takes under two minutes.
_SECOND_SWEEP_SHARE = 0.08
_SLEW_DEG = 30.0  # That of a rough plan.
_SLEW_FACTORS = 1.0, 0.0, 2.0, 0.5, 3.5, 1.5  # On the typical slew, in each round.
_FEW_VISITS = 20  # Under a budget of iterations, only so few get more than one round.


def search(campaign: CampaignProblem, budget: Budget, seed: int) -> Decisions:
    """Allot, order each night, and offer each what the others dropped. Again, while time lasts."""
    model, found = campaign.model, []
    allotting_s, ordering_s = _default_s(campaign)
    budget.default_to(time_limit_s=allotting_s + ordering_s)
    share, nights = allotting_s / (allotting_s + ordering_s), range(len(model.numbers))
    mount, least_s = campaign.requests.mount, model.least_transition_s
    slew_s = overhead_s(mount, turn_s(mount, _SLEW_DEG, _SLEW_DEG), False) - least_s
    for turn, factor in enumerate(_SLEW_FACTORS):
        began_s = budget.elapsed_s
        diary = new_diary(model, least_s + factor * slew_s)
        guide = guide_of(model, campaign.prices.dual, diary, seed + turn)
        allot(model, diary, guide, _part(budget, share * budget.remaining_s, 1.0))
        timetable = Timetable(campaign, diary)
        _sweep(timetable, nights, night_search.schedule, budget, seed, 1 - _SECOND_SWEEP_SHARE)
        if budget.remaining_s > 0:
            again = [night for night in nights if timetable.has_news(night)]
            _sweep(timetable, again, night_search.schedule, budget, seed, 1.0)
        visits = campaign.sketched(decisions := timetable.decisions())
        found.append((-len(campaign.missing(visits)), campaign.score(visits), -turn, decisions))
        lacking, score, _, best = max(found)
        over = (
            budget.remaining_s < budget.elapsed_s - began_s
            if budget.time_limit_s
            else len(visits) > _FEW_VISITS
        )
        if over or (not lacking and score >= campaign.bound * (1 - 1e-4)):
            break
    return best


def _slews_count(mount: Mount) -> bool:
    longest_s = overhead_s(mount, turn_s(mount, 90.0, 45.0) + mount.flip_s, True)
    return bool(longest_s > overhead_s(mount, 0.0, False) + 1)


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
    budget.default_to(time_limit_s=sum(_default_s(campaign)))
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


def _default_s(campaign: CampaignProblem) -> tuple[float, float]:
    """The time for allotting, and for ordering."""
    model, wants = campaign.model, campaign.model.wants
    wanted = wants.nights * wants.most
    charged_s = model.ways.charged_s[wants.first_way] @ wanted
    visits = wanted.sum() * min(model.capacity_s.sum() / (charged_s or 1), 1)
    each_s = _NIGHT_S + _ORDERING_S[_slews_count(campaign.requests.mount)]
    return float(0.25 + visits / 1500), min(0.2 + each_s * len(model.numbers), _MOST_ORDERING_S)
