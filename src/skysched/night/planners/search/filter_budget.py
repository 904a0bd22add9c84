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
    if not isinstance(night, NightProblem) or night.telescope.limits.max_filter_changes is None:
        return search(night, budget, seed)

    def part(share: float) -> Budget:
        limit_s = budget.time_limit_s and share * budget.time_limit_s
        return Budget(limit_s, budget.iterations, budget.workers)

    if _sound(night, decisions := search(night, part(1 / 2), seed)):
        return decisions
    penalties_s, plans = list(_PENALTIES_S), list[Decisions]()
    while penalties_s:  # By bisection.
        middle = len(penalties_s) // 2
        change_s = max(penalties_s[middle], night.requests.mount.filter_change_s)
        slow = night.telescope.changed(instrument={"filter_change_s": change_s})
        found = _sound(night, search(night.changed(telescope=slow), part(1 / 6), seed))
        penalties_s = penalties_s[:middle] if found else penalties_s[middle + 1 :]
        plans += found
    return max(plans, key=lambda plan: night.score(night.replay(plan)), default=decisions)


def _sound(night: NightProblem, decisions: Decisions) -> list[Decisions]:
    """Of the order as it was timed, and with its waits taken out."""
    found = []
    for plan in (decisions, Decisions.without_waiting(decisions.target)):
        with suppress(InputError):
            night.replay(plan)
            found.append(plan)
    return found
