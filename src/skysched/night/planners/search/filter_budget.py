"""Keeping to a night's budget of filter changes, which the search itself does not count."""

from contextlib import suppress

import numpy as np

from skysched.core.budget import Budget
from skysched.core.errors import InputError
from skysched.core.windows import Windows
from skysched.model.limits import Spans
from skysched.model.problem import Decisions, Scheduler
from skysched.model.visits import Visits
from skysched.night.orienteering import Orienteering
from skysched.night.problem import NightProblem

_PENALTIES_S = 60.0, 240.0, 900.0, 2700.0, 7200.0, 86_400.0


def within_filter_budget(
    search: Scheduler, night: Orienteering, budget: Budget, seed: int
) -> Decisions:
    """Search again as if changes were slower, by as little as makes them few enough.

    That settles when each filter is in place. A last search fills those hours at the true speed.
    """
    if not isinstance(night, NightProblem) or night.telescope.limits.max_filter_changes is None:
        return search(night, budget, seed)

    def part(share: float) -> Budget:
        limit_s = budget.time_limit_s and share * budget.time_limit_s
        return Budget(limit_s, budget.iterations, budget.workers)

    if _sound(night, decisions := search(night, part(0.35), seed)):
        return decisions
    penalties_s, plans = list(_PENALTIES_S), list[Decisions]()
    while penalties_s:  # By bisection.
        middle = len(penalties_s) // 2
        change_s = max(penalties_s[middle], night.requests.mount.filter_change_s)
        slow = night.telescope.changed(instrument={"filter_change_s": change_s})
        found = _sound(night, search(night.changed(telescope=slow), part(0.1), seed))
        penalties_s = penalties_s[:middle] if found else penalties_s[middle + 1 :]
        plans += found
    if not plans:
        return decisions

    def score(plan: Decisions) -> float:
        return night.score(night.replay(plan))

    blocks = _blocks_of(night, night.replay(max(plans, key=score)))
    blocked = night.changed(constraints=[*night.constraints, blocks])
    return max([*plans, *_sound(night, search(blocked, part(0.35), seed))], key=score)


def _blocks_of(night: NightProblem, visits: Visits) -> Spans:
    """Each filter keeps the stretches of the night in which these visits have it."""
    visits = visits.take(visits.filter != "")
    last = np.flatnonzero(visits.filter[:-1] != visits.filter[1:])
    changes_s = (visits.end_s[last] + visits.start_s[last + 1]) / 2
    edges_s = np.array([night.calendar.start_s, *changes_s, night.calendar.end_s])
    filters = np.append(visits.filter[last], visits.filter[-1:])
    spans = {
        name: Windows.of(edges_s[own := np.flatnonzero(filters == name)], edges_s[own + 1])
        for name in set(night.targets.filter) - {""}
    }
    return Spans(
        {row: spans[f] for row, f in enumerate(night.targets.filter) if f}, "filter's turn"
    )


def _sound(night: NightProblem, decisions: Decisions) -> list[Decisions]:
    """Of the order as it was timed, and with its waits taken out."""
    found = []
    for plan in (decisions, Decisions.without_waiting(decisions.target)):
        with suppress(InputError):
            night.replay(plan)
            found.append(plan)
    return found
