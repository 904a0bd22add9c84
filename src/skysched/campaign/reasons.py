"""Why a request gets less than it asks for."""

from typing import cast

import numpy as np

from skysched.campaign.model import Model, possible_nights
from skysched.campaign.spacing import best_spaced
from skysched.campaign.wants import Wants
from skysched.core.arrays import Floats, Ints, Record
from skysched.core.times import format_duration
from skysched.model.reasons import Dropped, obstacles
from skysched.model.requests import Requests
from skysched.model.visits import Visits
from skysched.telescope.mount import visit_s


def most_nights(model: Model) -> Ints:
    """By request: the nights that it could have with the telescope to itself."""
    wants, count = model.wants, len(model.numbers)
    totals, chosen = np.empty((count + 1, count + 1)), np.empty(count, int)
    usable = np.where(
        _visits_that_fit(model)
        >= wants.fewest[:, None] - wants.begun[:, None] * (np.arange(count) == 0),
        1.0,
        -np.inf,
    )
    return np.array(
        [
            best_spaced(own, model.numbers, gap_d, 0, nights, totals, chosen)
            for own, gap_d, nights in zip(
                usable, wants.gap_d.tolist(), wants.nights.tolist(), strict=True
            )
        ]
    )


def _visits_that_fit(model: Model) -> Ints:
    """By request and night, at most."""
    wants, ways, nights = model.wants, model.ways, len(model.numbers)
    fit = possible_nights(model) * wants.most[:, None]
    alone = (
        (wants.most > 1)
        & (wants.stop_way - wants.first_way == 1)
        & (ways.legs[wants.first_way] == 1)
    )
    for request in np.flatnonzero(alone).tolist():
        way = wants.first_way[request]
        ends = model.first_span[way * nights : (way + 1) * nights + 1]
        up = np.diff(ends) > 0
        reach_s = model.starts_s[ends[1:][up] - 1, 1] - model.starts_s[ends[:-1][up], 0]
        fit[request, up] = reach_s // (model.length_s[way, up] + wants.min_gap_s[request]) + 1
    return cast(Ints, fit)


def shortfalls(
    requests: Requests, wants: Wants, model: Model, shortest_s: Floats, visits: Visits
) -> list[Dropped]:
    """For each row that is left out, and each request that has too few nights."""
    targets, table, had = requests.targets, wants.table, wants.nights_had(visits)
    up, could = possible_nights(model).sum(axis=1), most_nights(model)
    absent = ~np.isin(np.arange(len(targets)), visits.target) & (targets.companion_of == "")
    short = np.append(had < table.nights, False)[wants.of_row] & (targets.calibrator_for == "")
    never = np.flatnonzero(short & np.isinf(shortest_s))
    listed_s = np.nan_to_num(visit_s(requests.mount, targets.exposure_s, targets.count))
    blocked, found = obstacles(requests, never, listed_s), []
    for row in np.flatnonzero(absent | short).tolist():
        request, name = wants.of_row[row], targets.name[row]
        want = table[request]
        if targets.priority[row] <= 0 or (want.nights + want.done == 0):
            reason = "switched off", "inactive, priority 0 or negative, or no nights asked for"
        elif targets.calibrator_for[row]:
            reason = "not needed", f"it is a calibrator for {targets.calibrator_for[row]}"
        elif want.nights == 0:
            reason = "already observed", ""
        elif absent[row] and had[request]:
            reason = "not needed", "an alternative is observed in its place"
        elif np.isinf(shortest_s[row]):
            reason = (
                "never up",
                blocked[row].reason if row in blocked else "no window is long enough",
            )
        else:
            reason = _against_the_calendar(
                want, had[request], up[request], could[request], len(model.numbers)
            )
        found.append(Dropped(name, *reason))
    return found


def _against_the_calendar(
    want: Record, had: int, up: int, could: int, nights: int
) -> tuple[str, str]:
    total = want.nights + want.done
    got = f"it has {had + want.done} of {total} nights" * bool(total > 1)
    if not up and not want.done:
        return "never up", "not at the same time as the rows that it is tied to"
    if had < could:
        limit = f", and {could + want.done} could fit" * bool(could < want.nights)
        rare = f"it can be observed on only {up} night{'s' * bool(up > 1)}" * bool(
            0 < up < 3 < nights
        )
        return "out-competed", got + limit or rare
    if not could and up:
        apart = f", {format_duration(want.min_gap_s)} apart" * bool(want.min_gap_s)
        return "cadence cannot fit", f"no night has room for {want.fewest} visits{apart}"
    apart = f", which must be {want.gap_d} apart" * bool(want.gap_d > 1)
    apart += f", and each needs room for {want.fewest} visits" * bool(want.fewest > 1)
    return (
        "cadence cannot fit",
        f"{got}; it is up on {up} of those left{apart}".removeprefix("; "),
    )
