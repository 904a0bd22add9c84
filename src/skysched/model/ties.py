"""From a list's groups, alternatives and calibrators to the ways in which each can be observed."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, first
from skysched.core.errors import InputError, suggest
from skysched.core.windows import Windows
from skysched.model.constraints import Constraint, Viewer
from skysched.model.links import Quota
from skysched.model.matching import matched
from skysched.model.requests import Requests
from skysched.model.targets import Targets
from skysched.model.visits import UNKNOWN, Visits
from skysched.sky.view import View

_MOST_WAYS = 200
_AS_NEAR = 0.02  # In airmass.


class Request(NamedTuple):
    """So many visits, each made in any one of these ways: rows in order, back to back."""

    ways: list[tuple[int, ...]]
    fewest: int
    most: int


def by_filter(targets: Targets) -> Targets:
    """A row for each filter of a visit, tied as a group."""
    filters = [
        [*dict.fromkeys(re.split(r"\s*[,;]\s*", text.strip(",; ")))] for text in targets.filter
    ]
    counts = np.array([*map(len, filters)], int)
    if (counts == 1).all():
        return targets
    row = np.repeat(np.arange(len(targets)), counts)
    later = np.diff(row, prepend=-1) == 0
    group = np.where(
        (targets.group == "") & (counts > 1),
        "filters of " + targets.name + targets.filter,
        targets.group,
    )
    changes = {"group": group[row], "acquisition_s": np.where(later, 0, targets.acquisition_s[row])}
    return targets.take(
        row, filter=np.array([f for own in filters for f in own], object), **changes
    )


def shares_of(targets: Targets) -> Floats:
    """Each row's share of its visit: the filters of one target in one group make one."""
    visits = [*zip(targets.group, targets.name, strict=True)]
    parts = Counter(
        visit for visit, on in zip(visits, targets.priority > 0, strict=True) if visit[0] and on
    )
    shares_of: Floats = 1 / np.array([parts[visit] or 1 for visit in visits])
    return shares_of


def with_calibrators_filters(targets: Targets) -> Targets:
    """A calibrator that names no filter takes its target's."""
    filters = targets.filter.copy()
    for target, rows in calibrators_of(targets).items():
        filters[rows] = np.where(filters[rows] == "", filters[target], filters[rows])
    return targets if (filters == targets.filter).all() else targets.changed(filter=filters)


def requests_of(targets: Targets, made: Ints) -> tuple[list[Request], Quota]:
    """`made` is the visits to each row that are already done."""
    calibrators = calibrators_of(targets)
    on = (targets.priority > 0) & (targets.companion_of == "")
    groups, choices = (
        defaultdict[str | int, list[int]](list),
        defaultdict[str | int, list[list[int]]](list),
    )
    for row in np.flatnonzero(targets.calibrator_for == "").tolist():
        groups[targets.group[row] if on[row] and targets.group[row] else row].append(row)
    for rows in groups.values():
        require_alike(targets, rows, "visits", "one_of")
        choices[
            targets.one_of[rows[0]] if on[rows[0]] and targets.one_of[rows[0]] else rows[0]
        ].append(rows)
    quota, requests = Quota(np.arange(len(targets)), *np.zeros((2, len(targets)), int)), []
    for options in choices.values():
        rows, leads = [row for own in options for row in own], [own[0] for own in options]
        require_alike(targets, leads, "visits")
        done = sum(min(made[row] for row in own) for own in options)
        most = max(int(targets.visits[rows[0]] - done), 0) * bool(on[rows[0]])
        if most == 1:  # A group that was broken off goes on from where it stopped.
            options = [[row for row in own if made[row] == made[own].min()] for own in options]
        ways = [way for own in options for way in _ways(targets, own, calibrators)]
        fewest = int(np.clip(np.nan_to_num(targets.min_visits[rows[0]] - done, nan=most), 0, most))
        requests.append(Request(ways, fewest * bool(targets.required[rows].any()), most))
        for way in ways:
            for row in way:
                quota.most[row] = most
        quota.label[[own[0] for own in options]] = options[0][0]
        quota.fewest[options[0][0]] = requests[-1].fewest
    return requests, quota


def calibrators_of(targets: Targets) -> dict[int, list[int]]:
    """By the first row of each target."""
    found, served = defaultdict[int, list[int]](list), np.flatnonzero(targets.calibrator_for != "")
    named = matched(Visits.of(name=targets.calibrator_for[served]), targets).target
    for row, target in zip(served.tolist(), named.tolist(), strict=True):
        place = f"{targets.origin.place(row)}: {targets.name[row]} is a calibrator"
        if target == UNKNOWN or targets.calibrator_for[target]:
            name = targets.calibrator_for[row]
            raise InputError(
                f"{place} for {name!r}, which is not a target. "
                f"{suggest(name, targets.name[targets.calibrator_for == ''])}"
            )
        if targets.group[row] or targets.one_of[row] or targets.required[row]:
            raise InputError(
                f"{place}, so it cannot also be required, in a group, or in several filters."
            )
        found[target] += [row] * bool(targets.priority[row] > 0)
    return {target: rows for target, rows in found.items() if rows}


def _ways(
    targets: Targets, rows: list[int], calibrators: dict[int, list[int]]
) -> list[tuple[int, ...]]:
    """A calibrator comes just before or just after all of its target's filters."""
    if len(rows) == 1 and rows[0] not in calibrators:
        return [(rows[0],)]
    parts = [tuple(own) for _, own in groupby(rows, targets.name.__getitem__)]
    options = [
        [way for c in calibrators.get(own[0], ()) for way in ((*own, c), (c, *own))] or [own]
        for own in parts
    ]
    if math.prod(map(len, options)) > _MOST_WAYS:
        raise InputError(
            f"{targets.origin.place(rows[0])}: its calibrators give over {_MOST_WAYS} "
            "orders. List fewer."
        )
    return [sum(way, ()) for way in product(*options)]


def require_alike(targets: Targets, rows: list[int], *columns: str) -> None:
    for column in columns if len(rows) > 1 else ():
        values = getattr(targets, column)[rows]
        if (odd := first(values != values[0])) is not None:
            raise InputError(
                f"{targets.origin.place(rows[odd])}: {targets.name[rows[odd]]} is tied to "
                f"{targets.name[rows[0]]}, "
                f"and their {column} differ. Make them the same."
            )


def require_room(targets: Targets, way: tuple[int, ...], length_s: Floats, night_s: float) -> None:
    """Refuse a group that fits no night, or whose own windows come in the wrong order."""
    time_s, total_s = -np.inf, 0.0
    for row in way:
        time_s, total_s = (
            np.fmax(time_s, targets.earliest_s[row]) + length_s[row],
            total_s + length_s[row],
        )
        alone = not targets.earliest_s[row] + length_s[row] > targets.latest_s[row]
        if total_s > night_s or (alone and time_s > targets.latest_s[row]):
            why = "the night is over" if total_s > night_s else "its window has closed"
            raise InputError(
                f"{targets.origin.place(row)}: the group of {targets.name[way[0]]} can "
                f"never fit, since {why} "
                f"before {targets.name[row]} is done. Shorten, reorder or split it."
            )


@dataclass
class NearestAirmass(Constraint):
    """Of a target's calibrators that can be observed, only the one nearest it in airmass is."""

    requests: Requests
    calibrators: dict[int, list[int]]
    name = "choice of the calibrator nearest in airmass"

    def margin(self, view: View) -> Mask:
        row, time_s = np.broadcast_arrays(view.row, view.time_s)
        holds, look = np.ones(row.shape, bool), self.requests.view
        others = [limit for limit in self.requests.constraints if limit is not self]
        for target, rows in self.calibrators.items():
            asked = np.isin(row, rows)
            rivals = look(np.array(rows)[:, None], time_s[asked])
            miss = np.abs(rivals.airmass - look(target, time_s[asked]).airmass)
            usable = np.all([limit.margin_s(rivals) > 0 for limit in others], axis=0)
            own = miss[np.searchsorted(rows, row[asked]), np.arange(asked.sum())]
            holds[asked] = own <= np.where(usable, miss, np.inf).min(axis=0) + _AS_NEAR
        return holds

    def windows(self, view: Viewer, target: Ints, within: Windows) -> Windows:
        own = np.isin(
            target[within.row], [row for rows in self.calibrators.values() for row in rows]
        )
        return Windows.sorted([within.take(~own), super().windows(view, target, within.take(own))])
