"""What a new plan changes in the one that stood, and why."""

from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher

import numpy as np

from skysched.core.times import format_time
from skysched.model.reasons import Dropped
from skysched.model.visits import Visits

MOVED_S = 1800.0  # A visit that is further from its planned time has been moved.


def changes_to(
    before: Visits, after: Visits, dropped: Callable[[Visits], list[Dropped]]
) -> list[str]:
    """`dropped` gives the reasons for what a plan leaves out."""
    if not len(before):
        return []
    old, new = _turns(before), _turns(after)
    gone = [name for name, count in old if (name, count) not in new]
    reasons = {entry.name: entry.reason for entry in dropped(after)} if gone else {}
    found = [
        f"{name} is dropped: {reasons.get(name, 'there is no longer time for all its visits')}."
        for name in dict.fromkeys(gone)
        if not reasons.get(name, "").startswith(("already observed", "switched off"))
    ]
    why = "it earns more than what it replaces" if found else "there is time for it"
    found += [
        f"{turn[0]} is added at {format_time(new[turn])} UT: {why}."
        for turn in new
        if turn not in old
    ]
    common = [turn for turn in old if turn in new]
    matcher = SequenceMatcher(None, common, [turn for turn in new if turn in old], autojunk=False)
    in_turn = {
        turn
        for block in matcher.get_matching_blocks()
        for turn in common[block.a : block.a + block.size]
    }
    shift_s = np.median([new[turn] - old[turn] for turn in in_turn] or 0)
    for turn in common:
        if turn not in in_turn or abs(new[turn] - old[turn] - shift_s) > MOVED_S:
            why = (
                "its time has passed"
                if old[turn] < after.start_s[0] - 60
                else "the night earns more that way"
            )
            found.append(
                f"{turn[0]} moves from {format_time(old[turn])} to {format_time(new[turn])} UT: "
                f"{why}."
            )
    return found


def _turns(visits: Visits) -> dict[tuple[str, int], float]:
    """The start of each target's first visit, its second, and so on. Its filters make one."""
    turns, seen = dict[tuple[str, int], float](), Counter[tuple[str, str]]()
    for name, band, start_s in zip(
        visits.name, visits.filter, visits.start_s.tolist(), strict=True
    ):
        seen[name, band] += 1
        turns.setdefault((name, seen[name, band]), start_s)
    return turns
