"""Judging any plan for a survey."""

import numpy as np

from skysched.arrays import ranges
from skysched.log import Log
from skysched.problem import Visits
from skysched.rules import SKY_TOLERANCE_S, Judgement, Rules
from skysched.sky.windows import Windows
from skysched.survey.problem import Survey

_SAMPLE_S = 120.0


def check_survey(survey: Survey, plan: Log) -> Judgement:
    """The score counts only the visits that break no rule, at the model's τ."""
    fields, model, origin_s = survey.targets, survey.model, survey.origin_s
    rules = Rules(plan, fields)
    target, start_s, rows = rules.target, rules.start_s, model.rows[survey.row_of]
    end_s = rules.lengths(model.mount, rows.visit_s[target])
    rules.own_windows()
    rules.flag_all(fields.priority[target] <= 0, "is switched off")
    rules.inside(survey.calendar.spans, "is not wholly in the dark time given")
    changes_s = np.concatenate([[-np.inf], survey.weather.time_s[1:], [np.inf]])
    opening = np.flatnonzero(np.diff(~survey.weather.closed, prepend=False, append=False))
    edges_s = changes_s[opening]
    rules.inside(Windows(opening[::2], edges_s[::2], edges_s[1::2]), "meets a closed dome")

    timely = np.flatnonzero(rules.sound)
    for visits in np.array_split(timely, len(timely) // 100_000 + 1):
        length_s = np.maximum(end_s[visits] - start_s[visits] - 2 * SKY_TOLERANCE_S, 0)
        samples = (length_s // _SAMPLE_S).astype(int) + 2
        visit, row = np.repeat(visits, samples), np.repeat(target[visits], samples)
        along = ranges(0 * samples, samples) / np.repeat(samples - 1, samples) - 0.5
        time_s = (start_s + end_s)[visit] / 2 + along * np.repeat(length_s, samples)
        for limit, holds in survey.masks(row, time_s).items():
            for broken in np.unique(visit[~holds]).tolist():
                rules.flag(broken, f"breaks the {limit}")

    needed_s, tau = survey.assess(target, start_s - origin_s, end_s - origin_s)
    rules.transitions(needed_s, origin_s + survey.new_state().clock[0].left_s)
    rules.least_gaps(rows.place[target], rows.min_gap_s[target])
    made = Visits(target, start_s, end_s, fields.exposure_s[target], tau * rules.sound, 0.0)
    return rules.judgement(survey.objective.score(survey.depth_s(made)), survey.bound)
