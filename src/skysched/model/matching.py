"""Which row of a list each visit was to."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import cycle

import numpy as np

from skysched.core.arrays import Floats, Ints, Texts, first, nearest
from skysched.core.errors import InputError, suggest
from skysched.model.origin import Origin
from skysched.model.targets import Targets
from skysched.model.visits import UNKNOWN, Visits
from skysched.sky.ephemeris import separation_deg, unit_vectors

SAME_PLACE_DEG = 0.1


def matched(visits: Visits, targets: Targets) -> Visits:
    """With each visit's row, or UNKNOWN: by name where that fits, or else by position."""
    filters = _as_listed(visits.filter, targets.filter)
    rows: dict[tuple[str, str], int] = {}
    for spell in (str, _loosely):
        for row, (name, band) in enumerate(zip(targets.name, targets.filter, strict=True)):
            rows.setdefault((spell(name), band), row)
            rows.setdefault((spell(name), ""), row)
    unfiltered = targets.filter == ""

    @cache
    def by_name(name: str, band: str) -> int:
        spellings = (name, _loosely(name))
        exact = (rows[s, band] for s in spellings if (s, band) in rows)
        plain = (rows[s, ""] for s in spellings if (s, "") in rows and unfiltered[rows[s, ""]])
        return next(exact, next(plain, UNKNOWN))

    target = np.fromiter(map(by_name, visits.name, filters, strict=True), np.int64, len(visits))
    seen, listed = (unit_vectors(x.ra_deg, x.dec_deg) for x in (visits, targets))
    if len(targets):
        target[
            (separation_deg(seen, listed[target]) > SAME_PLACE_DEG) & ~targets.moving[target]
        ] = UNKNOWN
    renamed = targets.name != targets.given_name
    if renamed.any() and set(visits.name).isdisjoint(targets.name[renamed]):
        shared = set(targets.given_name[renamed])  # As in a script, where only position tells.
        target[
            np.array([name in shared for name in visits.name], bool) & ~np.isnan(visits.ra_deg)
        ] = UNKNOWN
    unmatched = (target == UNKNOWN) & np.isfinite(visits.ra_deg + visits.dec_deg)
    for band in set(filters[unmatched]):
        some = np.flatnonzero(unmatched & (filters == band))
        options = np.flatnonzero(unfiltered | (targets.filter == band) | (band == ""))
        target[some] = _nearest(seen[some], listed, options)
    return replace(visits, target=target, filter=filters)


def matched_or_placed(visits: Visits, targets: Targets) -> Visits:
    """A position off the list was some other observation; a bare name off it is a slip."""
    visits = matched(visits, targets)
    if (row := first((visits.target == UNKNOWN) & np.isnan(visits.ra_deg))) is not None:
        raise InputError(
            f"{visits.origin.place(row)}: {visits.name[row]!r} is not in {targets.origin.source}, "
            f"or not in that filter. {suggest(visits.name[row], targets.name)}"
        )
    return visits


def _as_listed(filters: Texts, listed: Texts) -> Texts:
    """R is the list's r, unless the list has an R too."""
    known = set(listed)
    by_case = {name.lower(): name for name in sorted(known)}
    spelling = {f: f if f in known else by_case.get(f.lower(), f) for f in set(filters)}
    return np.array([spelling[name] for name in filters], object)


def _loosely(name: str) -> str:
    return "".join(name.casefold().split())


def _nearest(seen: Floats, listed: Floats, options: Ints) -> list[int]:
    """Rows that share a position take their visits in turn."""
    twins = defaultdict(list)
    for row in options.tolist():
        twins[listed[row].tobytes()].append(row)
    turns = [cycle(rows) for rows in twins.values()] + [cycle([UNKNOWN])]
    places = listed[[rows[0] for rows in twins.values()]]
    chord, place = nearest(places, seen)
    return [
        next(turns[own]) for own in np.where(chord < np.radians(SAME_PLACE_DEG), place, -1).flat
    ]


def row_named(targets: Targets, name: str, source: str) -> int:
    """`source` is what gave the name, for the message if it is not there."""
    return int(matched_or_placed(Visits.of(Origin(source), name=name), targets).target[0])
