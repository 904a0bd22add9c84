"""The poster's form of the night: one number for the state, and one for the action.

Its distance is here the transition time. Its two divisions can meet a zero, so one second is
added to each divisor.
"""

from functools import cached_property

from skysched.core.arrays import Record
from skysched.core.compiled import inlined, kernel
from skysched.model.problem import Decisions
from skysched.night.model import Model
from skysched.night.step import State, fill_choices, new_state, restart, take
from skysched.night.timing import NEVER


class PosterForm:
    def __init__(self, model: Model) -> None:
        self.model, self.night = model, new_state(model)
        self.total = float(model.nodes.priority.sum()) or 1.0
        self.restart()

    @cached_property
    def reward_scale(self) -> float:
        """A greedy night's rewards then add up to 10, less that of a first visit with no slew."""
        greedy, rewards = PosterForm(self.model), []
        while not greedy.over:
            rewards.append(greedy.play(1.0))
        return 10 / (sum(rewards[1:]) or sum(rewards) or 1)

    def restart(self) -> None:
        restart(self.model, self.night)
        self._count, self.priority = fill_choices(self.model, self.night, False), 0.0

    @property
    def over(self) -> bool:
        return self._count == 0

    @property
    def state(self) -> float:
        return min(self.priority / self.total, 1.0)

    def play(self, action: float) -> float:
        """Returns the poster's reward."""
        if self.over:
            return 0.0
        reward, self._count = act(self.model, self.night, self._count, action)
        self.priority = float(self.night.clock[0].priority)
        return reward

    def decisions(self) -> Decisions:
        return self.night.decisions(self.model)


@inlined
def _priority_over_distance(model: Model, choice: Record) -> float:
    return float(model.nodes[choice.node].worth / (choice.gap_s + 1))


@inlined
def _choice_for(model: Model, state: State, count: int, action: float) -> int:
    """The choice whose priority over distance, scaled to run from 0 to 1, is nearest `action`."""
    lowest, highest = NEVER, 0.0
    for index in range(count):
        ratio = _priority_over_distance(model, state.choices[index])
        lowest, highest = min(lowest, ratio), max(highest, ratio)
    wanted, nearest, least_miss = lowest + action * (highest - lowest), 0, NEVER
    for index in range(count):
        miss = abs(_priority_over_distance(model, state.choices[index]) - wanted)
        if miss < least_miss:
            nearest, least_miss = index, miss
    return nearest


@kernel
def act(model: Model, state: State, count: int, action: float) -> tuple[float, int]:
    """Take one of `count` listed choices. Returns the poster's reward and the next count."""
    choice = state.choices[_choice_for(model, state, count, action)]
    last_piece = model.pieces[model.nodes[choice.node].stop_piece - 1]
    remaining_s = last_piece.last_start_s - choice.start_s
    reward = _priority_over_distance(model, choice) + 1 / (remaining_s + 1)
    take(model, state, choice.node, 0.0)
    return reward, fill_choices(model, state, False)
