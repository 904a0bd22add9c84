"""Judging any plan for a night."""

import numpy as np

from skysched.arrays import Floats, Ints
from skysched.log import Log
from skysched.night.episode import nodes_for
from skysched.night.problem import Night
from skysched.night.timing import fill_transitions
from skysched.rules import SKY_TOLERANCE_S, Judgement, Rules
from skysched.sky.windows import even_grid
from skysched.times import format_time


def check_night(night: Night, plan: Log) -> Judgement:
    """The score counts only the visits that break no rule."""
    sky, targets, model = night.visibility, night.targets, night.model
    rules = Rules(plan, targets)
    target, start_s = rules.target, rules.start_s
    needed_s = np.array([night.durations.at(t, s) for t, s in zip(target, start_s, strict=True)])
    end_s = rules.lengths(model.mount, needed_s)
    rules.own_windows()
    rules.inside(sky.available, "is not wholly in the dark time given")

    for visit, row in enumerate(target.tolist()):
        knots_s = night.durations.start_s[night.durations.target == row]
        tabled = targets.exposure_table is not None and row in targets.exposure_table.target
        if tabled and not knots_s[0] - 0.01 <= start_s[visit] <= knots_s[-1] + 0.01:
            rules.flag(visit, "starts outside the times of its exposure table")
        margin_s = min(SKY_TOLERANCE_S, (end_s[visit] - start_s[visit]) / 2)
        if sky.darkness.opens[0] - 1e4 < start_s[visit] <= end_s[visit] < sky.end_s + 1e4:
            time_s = even_grid(start_s[visit] + margin_s, end_s[visit] - margin_s, 60)
            for limit, holds in sky.masks(np.array([row]), time_s).items():
                if not holds.all():
                    when = format_time(time_s[holds.argmin()], pattern="%H:%M:%S")
                    rules.flag(visit, f"breaks the {limit} at {when} UT")

    earlier = np.array(
        [np.count_nonzero(target[:visit] == row) for visit, row in enumerate(target)]
    )
    rules.flag_all(earlier >= targets.visits[target], "is visited more often than the list asks")
    rules.transitions(_transitions_s(night, target, start_s, end_s), sky.start_s)
    rules.least_gaps(target, np.nan_to_num(targets.min_gap_s[target]))
    made = np.bincount(target, minlength=len(targets))
    for row in np.flatnonzero((targets.required * (targets.priority > 0) * targets.visits) > made):
        rules.flag_plan(targets.name[row], "is required, and the plan lacks a visit to it")
    score = np.maximum(targets.priority[target[rules.sound]], 0).sum()
    return rules.judgement(float(score), night.bound)


def _transitions_s(night: Night, target: Ints, start_s: Floats, end_s: Floats) -> Floats:
    model = night.model
    leave_s, arrive_s = (
        np.clip(time_s - night.origin_s, 0, model.length_s)
        for time_s in (np.append(night.origin_s, end_s)[:-1], start_s)
    )
    needed_s = np.empty(len(target))
    fill_transitions(model, nodes_for(model, target), leave_s, arrive_s, needed_s)
    return needed_s
