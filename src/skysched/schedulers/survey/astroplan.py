"""astroplan for a survey. It must be told each field's visits, and takes them from greedy."""

import numpy as np

from skysched.arrays import Floats, Mask
from skysched.budget import Budget
from skysched.errors import InputError
from skysched.problem import Decisions
from skysched.schedulers.astroplan import priority_schedule
from skysched.schedulers.survey import greedy
from skysched.survey import step
from skysched.survey.problem import Survey
from skysched.times import DAY_S

MAX_VISITS = 5000


def schedule(survey: Survey, budget: Budget, seed: int) -> Decisions:
    """It plans one night at a time. Visits that do not survive the step are left out."""
    model, state, origin_s = survey.model, survey.new_state(), survey.origin_s
    wanted = greedy.schedule(survey.with_weather("clear"), Budget(), seed)
    if len(wanted.target) > MAX_VISITS:
        raise InputError(
            f"astroplan would take hours over these {len(wanted.target):,} visits, and the most is "
            f"{MAX_VISITS:,}. Give fewer nights, or use --scheduler forecast."
        )

    def allowed(target: int, time_s: Floats) -> Mask:
        every: Mask = np.logical_and.reduce(
            list(survey.masks(np.full(len(time_s), target), time_s).values())
        )
        return every

    for night in np.unique(wanted.not_before_s // DAY_S):
        blocks = wanted.target[wanted.not_before_s // DAY_S == night]
        spans = survey.calendar.spans.clipped(
            origin_s + night * DAY_S, origin_s + (night + 1) * DAY_S
        )
        lengths_s, span_s = (
            model.rows.visit_s[survey.row_of[blocks]],
            (spans.opens[0], spans.closes[-1]),
        )
        for target, start_s in priority_schedule(
            survey.telescope, survey.targets, blocks, lengths_s, span_s, allowed
        ):
            step.move_clock(model, state, max(state.clock[0].time_s, start_s - origin_s))
            if step.preview(model, state, survey.row_of[target])[0] < start_s - origin_s + 3600:
                step.take(model, state, survey.row_of[target])
        budget.on_progress((night + 1) / survey.calendar.nights)
    return state.decisions(model)
