"""The thesis's form of the survey: any field may be asked for, and a bad choice wastes a visit."""

import numpy as np

from skysched.core.compiled import inlined, kernel
from skysched.survey.model import NOTHING, Model
from skysched.survey.problem import SurveyProblem
from skysched.survey.state import NEVER, State
from skysched.survey.step import move_clock, preview, take
from skysched.survey.timing import least_transition_s


def default_penalty(survey: SurveyProblem) -> float:
    """The thesis gives none. This is a tenth of a typical first visit's reward at τ = 1."""
    objective, rows = survey.worth, survey.model.rows[survey.row_of]
    first = objective.weight * objective.curve(rows.open_s / objective.scale_s)
    return 0.1 * float(np.median(first))


@kernel
def attempt(model: Model, state: State, index: int, penalty: float) -> tuple[float, bool, bool]:
    """The reward, whether the action was invalid, and whether it ran past the end of the time."""
    clock, row = state.clock[0], model.rows[index]
    time_s, slot = clock.time_s, clock.slot
    end_s = max(time_s, clock.left_s + least_transition_s(model, state, row)) + row.visit_s
    valid, reward = take(model, state, index)
    overflow = not valid and end_s > model.slots[slot].span_end_s
    invalid = not (valid or overflow)
    if not valid:
        clock.slot = slot
        move_clock(model, state, time_s + row.cycle_s)
    _wait_for_a_field(model, state, index)
    return reward - penalty * invalid, invalid, overflow


@inlined
def _wait_for_a_field(model: Model, state: State, likely: int) -> None:
    """As in the thesis, the agent is not asked while no field is up."""
    rows = len(model.rows)
    while (
        state.clock[0].time_s + model.rows[likely].cycle_s
        <= model.slots[state.clock[0].slot].span_end_s
    ):
        for offset in range(rows):
            if preview(model, state, (likely + offset) % rows)[0] < NEVER:
                return
        take(model, state, NOTHING)
