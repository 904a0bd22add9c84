"""Keeping to a night's budget of filter changes, which the search itself does not count."""

from contextlib import suppress

from skysched.core.budget import Budget
from skysched.core.errors import InputError
from skysched.model.problem import Decisions, Scheduler
from skysched.night.orienteering import Orienteering
from skysched.night.problem import NightProblem

_PENALTIES_S = 60.0, 240.0, 900.0, 2700.0, 7200.0, 86_400.0


def within_filter_budget(
    search: Scheduler, night: Orienteering, budget: Budget, seed: int
) -> Decisions:
    """Search again as if changes were slower and slower, until there are few enough."""
    decisions = search(night, budget, seed)
    if not isinstance(night, NightProblem) or night.telescope.limits.max_filter_changes is None:
        return decisions
    if _sound(night, decisions):
        return decisions
    for penalty_s in _PENALTIES_S:
        slow = night.changed(
            telescope=night.telescope.changed(
                instrument={"filter_change_s": max(penalty_s, night.requests.mount.filter_change_s)}
            )
        )
        decisions = search(
            slow, Budget(budget.time_limit_s, budget.iterations, budget.workers), seed
        )
        if plans := _sound(night, decisions):
            return max(plans, key=lambda plan: night.score(night.replay(plan)))
    return decisions


def _sound(night: NightProblem, decisions: Decisions) -> list[Decisions]:
    """Of the order as it was timed, and with its waits taken out."""
    found = []
    for plan in (decisions, Decisions.without_waiting(decisions.target)):
        with suppress(InputError):
            night.replay(plan)
            found.append(plan)
    return found
