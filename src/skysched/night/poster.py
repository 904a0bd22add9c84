"""The poster's form of the night: one number for the state, and one for the action.

Its distance is here the transition time. Its two divisions can meet a zero, so one second is
added to each divisor.
"""

from skysched.arrays import Record
from skysched.compiled import inlined, kernel
from skysched.night.episode import Episode, list_choices, visit
from skysched.night.model import Model
from skysched.night.timing import NEVER


@inlined
def _priority_over_distance(model: Model, choice: Record) -> float:
    return float(model.nodes[choice.node].worth / (choice.gap_s + 1))


@kernel
def choice_for(model: Model, episode: Episode, count: int, action: float) -> int:
    """The choice whose priority over distance, scaled to run from 0 to 1, is nearest `action`."""
    lowest, highest = NEVER, 0.0
    for index in range(count):
        ratio = _priority_over_distance(model, episode.choices[index])
        lowest, highest = min(lowest, ratio), max(highest, ratio)
    wanted, nearest, least_miss = lowest + action * (highest - lowest), 0, NEVER
    for index in range(count):
        miss = abs(_priority_over_distance(model, episode.choices[index]) - wanted)
        if miss < least_miss:
            nearest, least_miss = index, miss
    return nearest


@kernel
def act(model: Model, episode: Episode, count: int, action: float) -> tuple[float, int]:
    """Take one of `count` listed choices. Returns the poster's reward and the next count."""
    choice = episode.choices[choice_for(model, episode, count, action)]
    last_piece = model.pieces[model.nodes[choice.node].stop_piece - 1]
    remaining_s = last_piece.last_start_s - choice.start_s
    reward = _priority_over_distance(model, choice) + 1 / (remaining_s + 1)
    visit(model, episode, choice.node, 0.0)
    return reward, list_choices(model, episode, False)
