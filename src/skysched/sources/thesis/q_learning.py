"""Q-learning: the thesis's Algorithm 3."""

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import kernel
from skysched.sources.thesis import tables
from skysched.sources.thesis.tables import DISCOUNT, EXPLORATION, LEARNING_RATE, World
from skysched.survey.state import NEVER
from skysched.survey.step import goes_on

act = tables.act


@kernel
def _episode(world: World, q: Floats, stream: Ints) -> tuple[float, int]:
    tables.restart(world)
    state = tables.observe(world)
    steps = 0
    while goes_on(world.state, NEVER):
        steps += 1
        action = tables.epsilon_greedy(q[state], EXPLORATION, stream)
        reward = tables.step(world, action)
        following = tables.observe(world)
        future = q[following, tables.best_action(q[following])] * goes_on(world.state, NEVER)
        q[state, action] += LEARNING_RATE * (reward + DISCOUNT * future - q[state, action])
        state = following
    return float(world.state.clock[0].score), steps


class Learner(tables.TemporalDifference):
    episode = _episode
