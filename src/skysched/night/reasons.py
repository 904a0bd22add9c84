"""Why a target that has a window is not in a night's plan."""

from collections.abc import Sequence

import numpy as np

from skysched.core.arrays import Ints
from skysched.model.problem import Decisions
from skysched.model.reasons import Dropped
from skysched.model.targets import Targets
from skysched.model.ties import Request
from skysched.model.visits import Visits
from skysched.night.matching import nodes_for
from skysched.night.model import Model, observable, reach_s, rows_of
from skysched.night.route import follow, new_route, reorder, route_of
from skysched.night.transitions import least_transitions_s

_MOST_NAMED = 3


def left_out(
    model: Model, visits: Visits, origin_s: float, absent: Ints
) -> dict[int, tuple[str, str]]:
    """For the absent rows that fit and whose slots are empty. Each reason is tried out."""
    order, begins = nodes_for(model, Decisions(visits.target, visits.start_s - origin_s))
    nodes = observable(model)
    made = np.isin(model.nodes.slot[nodes], model.nodes.slot[order])
    nodes = nodes[np.isin(model.nodes.target[nodes], absent) & ~made]
    trial, planned_s = new_route(model), visits.start_s[begins] - origin_s
    stops, shortest_s = (
        new_route(model, order).stops[: len(order) + 2],
        model.nodes.shortest_s[nodes],
    )
    earliest_end_s, latest_start_s = reach_s(model, nodes)
    slot, opens_s, closes_s = (
        model.nodes.slot[nodes],
        np.full(model.park, np.inf),
        np.zeros(model.park),
    )
    np.minimum.at(opens_s, slot, origin_s + earliest_end_s - shortest_s)
    np.maximum.at(closes_s, slot, origin_s + latest_start_s + shortest_s)
    origins, onward = stops.node[:-1].copy(), stops.node[1:].copy()

    def room(node: int, index: int) -> int:
        """2 if it fits with no other visit moved, 1 if it fits only otherwise, or else 0."""
        reorder(model, trial, longer := np.insert(order, index, node))
        if len(trial.visits) < len(longer) or not model.timed:
            return 2 * (len(trial.visits) == len(longer))
        timed = route_of(model, longer, np.insert(planned_s, index, 0))
        kept = (
            follow(model, timed, 1)
            and (np.delete(timed.visits.start_s, index) < planned_s + 1).all()
        )
        return 1 + bool(kept)

    found: dict[int, tuple[int, str, str]] = {}
    for some in np.array_split(np.arange(len(nodes)), len(nodes) // 512 + 1):
        arrive_s = stops.end_s[:-1] + least_transitions_s(model, origins, nodes[some]).T
        leave_s = stops.latest_s[1:] - least_transitions_s(model, nodes[some], onward)
        hopeful = (arrive_s <= latest_start_s[some, None]) & (
            np.maximum(arrive_s + shortest_s[some, None], earliest_end_s[some, None]) <= leave_s
        )
        for place, node, first_s, places in zip(
            some, nodes[some].tolist(), arrive_s[:, 0], hopeful, strict=True
        ):
            rivals = visits.name[
                (visits.end_s > opens_s[slot[place]]) & (visits.start_s < closes_s[slot[place]])
            ]
            if most := next(
                filter(None, (room(node, index) for index in np.flatnonzero(places).tolist())), 0
            ):
                reason = (
                    1 + most,
                    "not chosen",
                    "the plan has room for it" + " if other visits leave their hours" * (most == 1),
                )
            elif first_s > latest_start_s[place] or not len(order):
                reason = 0, "out of reach", "the first slew, or the last, takes too long"
            elif 0 < len(rivals) <= _MOST_NAMED:
                reason = 1, "crowded out", f"its time goes to {', '.join(dict.fromkeys(rivals))}"
            else:
                reason = 1, "crowded out", "no gap is long enough while it is up"
            for row in rows_of(model, node):
                found[row] = max(found.get(row, reason), reason, key=lambda own: own[0])
    return {row: reason[1:] for row, reason in found.items()}


def by_ties(
    targets: Targets,
    wanted: Sequence[Request],
    rows: Ints,
    possible: set[int],
    visits: Visits,
    made: Ints,
) -> dict[int, Dropped]:
    """For those rows that are left out because of others. `possible` are those that fit alone."""
    found, names, absent, seen = (
        dict[int, tuple[str, str]](),
        targets.name,
        set(rows.tolist()),
        set(visits.target.tolist()),
    )
    for request in wanted:
        own = dict.fromkeys(row for way in request.ways for row in way)
        planned = [row for row in own if row in seen or (made[row] and not request.most)]
        for row in (
            row for row in own if row in absent and not made[row] and targets.priority[row] > 0
        ):
            calibrates = bool(targets.calibrator_for[row])
            mates = [other for way in request.ways if row in way for other in way]
            if rivals := [
                other for other in planned if bool(targets.calibrator_for[other]) == calibrates
            ]:
                found[row] = (
                    "not needed",
                    f"{names[rivals[0]]} is "
                    f"{'the calibrator' if calibrates else 'observed in its place'}",
                )
            elif row not in possible:
                continue
            elif lost := [other for other in mates if other not in possible]:
                found[row] = "tied to what cannot be observed", names[lost[0]]
            elif len(set(mates)) > len(set(names[mates])) == 1:
                found[row] = "window too short", "for all its filters together"
            elif len(set(mates)) > 1:
                found[row] = (
                    "cannot be observed back to back",
                    f"with {', '.join(dict.fromkeys(names[sorted(set(mates) - {row})]))}",
                )
            else:
                found[row] = "tracks past the end of the cable wrap", ""
    for row in (row for row in absent if targets.calibrator_for[row] and row not in found):
        if row in possible or (
            targets.priority[row] > 0
            and not made[row]
            and not any(row in way for r in wanted if r.most for way in r.ways)
        ):
            found[row] = "not needed", f"{targets.calibrator_for[row]} is not observed"
    return {row: Dropped(names[row], *reason) for row, reason in found.items()}
