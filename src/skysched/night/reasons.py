"""Why a target that has a window is not in a night's plan."""

import numpy as np

from skysched.core.arrays import Ints, Texts
from skysched.model.reasons import Dropped
from skysched.model.visits import Visits
from skysched.night.building import least_transitions_s
from skysched.night.model import Model, reach_s
from skysched.night.route import new_route, reorder
from skysched.night.step import nodes_for

_MOST_NAMED = 3


def left_out(
    model: Model, visits: Visits, origin_s: float, rows: Ints, names: Texts
) -> dict[int, Dropped]:
    """For rows that are wanted and whose visits fit their windows. Each reason is tried out."""
    order, trial = nodes_for(model, visits.target), new_route(model)
    stops = new_route(model, order).stops[: len(order) + 2]
    earliest_end_s, latest_start_s = (time_s[:, None] for time_s in reach_s(model, rows))
    arrive_s = stops.end_s[:-1] + least_transitions_s(model, stops.node[:-1].copy(), rows).T
    leave_s = stops.latest_s[1:] - least_transitions_s(model, rows, stops.node[1:].copy())
    shortest_s = model.nodes.shortest_s[rows, None]
    hopeful = (arrive_s <= latest_start_s) & (
        np.maximum(arrive_s + shortest_s, earliest_end_s) <= leave_s
    )
    rivals = (visits.end_s - origin_s > earliest_end_s - shortest_s) & (
        visits.start_s - origin_s < latest_start_s + shortest_s
    )

    def fits(nodes: Ints) -> bool:
        reorder(model, trial, nodes)
        return len(trial.visits) == len(nodes)

    def reason(place: int, row: int) -> tuple[str, str]:
        if any(fits(np.insert(order, index, row)) for index in np.flatnonzero(hopeful[place])):
            return "not chosen", "the plan has room for it"
        if arrive_s[place, 0] > latest_start_s[place] or not len(order):
            return "out of reach", "the first slew, or the last, takes too long"
        if 0 < len(others := visits.name[rivals[place]]) <= _MOST_NAMED:
            return "crowded out", f"its time goes to {', '.join(dict.fromkeys(others))}"
        return "crowded out", "no gap is long enough while it is up"

    return {
        row: Dropped(names[row], *reason(place, row)) for place, row in enumerate(rows.tolist())
    }
