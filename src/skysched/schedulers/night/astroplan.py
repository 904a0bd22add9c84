"""astroplan's PriorityScheduler for a night. Visits that do not survive replay are left out."""

import numpy as np

from skysched.arrays import Floats, Mask
from skysched.budget import Budget
from skysched.night.episode import new_episode, nodes_for, visit
from skysched.night.model import observable
from skysched.night.problem import Night
from skysched.problem import Decisions
from skysched.schedulers.astroplan import priority_schedule


def schedule(night: Night, budget: Budget, seed: int) -> Decisions:
    model, sky = night.model, night.visibility
    nodes = model.nodes[observable(model)]

    def allowed(target: int, time_s: Floats) -> Mask:
        own = sky.windows.row == target
        opens_s, closes_s = sky.windows.opens[own, None], sky.windows.closes[own, None]
        inside: Mask = np.logical_or.reduce((opens_s <= time_s) & (time_s <= closes_s))
        return inside

    span_s = sky.start_s, sky.end_s
    placed = priority_schedule(
        night.telescope, night.targets, nodes.target, nodes.shortest_s, span_s, allowed
    )
    episode = new_episode(model)
    order = nodes_for(model, np.array([target for target, _ in placed], int))
    for node, (_, start_s) in zip(order, placed, strict=True):
        visit(model, episode, node, start_s - night.origin_s)
    return episode.decisions(model)
