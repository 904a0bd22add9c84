"""Why a target is not in a plan. Each reason comes from the constraint that is to blame."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.times import format_duration, format_time
from skysched.core.windows import Windows
from skysched.model.constraints import Constraint
from skysched.model.requests import Requests

_SAMPLES, _ZOOMS = 9, 4


class Dropped(NamedTuple):
    """A target that a plan leaves out: the kind of reason, and its own particulars.

    Examples
    --------
    >>> sorted({entry.kind for entry in plan.dropped})[-1]
    'too low in the time given'
    """

    name: str
    kind: str
    detail: str = ""

    @property
    def reason(self) -> str:
        """Both, as one line."""
        return f"{self.kind}: {self.detail}" if self.detail else self.kind


def obstacles(requests: Requests, rows: Ints, length_s: Floats) -> dict[int, Dropped]:
    """For those of the rows that have no window as long as their visit. `length_s` is by row."""
    found, names = dict[int, Dropped](), requests.targets.name
    left = requests.calendar.spans.for_each(rows)
    for constraint in requests.constraints:
        narrower = requests.narrowed(left, [constraint])
        found |= _blamed(requests, constraint, left.take(~np.isin(left.row, narrower.row)))
        left = narrower
    for row, opens_s, closes_s in zip(*left.take(_best_of(left.row, left.lengths)), strict=True):
        if closes_s - opens_s < length_s[row]:
            need, have = (format_duration(s) for s in (length_s[row], closes_s - opens_s))
            lack = format_duration(max(length_s[row] - closes_s + opens_s, 1))
            detail = f"it has {have} from {format_time(opens_s)} UT, {lack} under the {need} needed"
            found[row] = Dropped(names[row], "window too short", detail)
    return found


def _blamed(requests: Requests, constraint: Constraint, lost: Windows) -> dict[int, Dropped]:
    """`lost` is all that the earlier constraints left to some rows, and this one takes."""
    if not len(lost.row):
        return {}
    calendar, rows = requests.calendar, np.unique(lost.row)
    alone = requests.narrowed(calendar.darkness.for_each(rows), [constraint])
    at_times, in_time = set(alone.row.tolist()), set(alone.within(calendar.spans).row.tolist())
    closest = requests.view(rows, _closest_s(requests, constraint, lost))
    found = {}
    for row, detail in zip(rows.tolist(), constraint.shortfalls(closest), strict=True):
        kind = constraint.failure(always=row not in at_times)
        if row in at_times:
            kind += " whenever its other limits hold" if row in in_time else " in the time given"
        found[row] = Dropped(requests.targets.name[row], kind, detail)
    return found


def _closest_s(requests: Requests, constraint: Constraint, windows: Windows) -> Floats:
    """For each row, the time at which the constraint comes closest to holding."""
    row, low_s, high_s = windows
    for zoom in range(_ZOOMS):
        time_s = np.linspace(low_s, high_s, _SAMPLES, axis=1)
        margin_s = constraint.margin_s(requests.view(row[:, None], time_s))
        kept = _best_of(row, margin_s.max(axis=1)) if zoom else np.arange(len(row))
        row, best = row[kept], margin_s.argmax(axis=1)[kept]
        low_s, high_s = (time_s[kept, np.clip(best + step, 0, _SAMPLES - 1)] for step in (-1, 1))
    return (low_s + high_s) / 2


def _best_of(row: Ints, values: Floats) -> Ints:
    """The place of each row's greatest value."""
    order = np.lexsort((-values, row))
    return order[np.unique(row[order], return_index=True)[1]]
