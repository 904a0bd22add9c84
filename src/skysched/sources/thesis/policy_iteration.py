"""Policy iteration: the thesis's Algorithm 1. An iteration evaluates a policy and improves it.

A quantised state stands for many real ones. Its transition probabilities come from taking the
survey's own step from a few points spread through it.
"""

from typing import Any

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import inlined, kernel
from skysched.learning import learner
from skysched.learning.agents import Agent
from skysched.model.plan import Plan
from skysched.sources.thesis import tables
from skysched.sources.thesis.tables import DEPTH_LEVELS, DISCOUNT, TIME_LEVELS, World
from skysched.survey.state import NEVER
from skysched.survey.step import credit, deepen, goes_on

SAMPLES = 16
TOLERANCE = 1e-6

act = tables.act


class Learner(learner.Learner):
    DEFAULT_EPISODES = 100

    def __init__(
        self, problems: learner.ProblemDistribution, seed: int, resumed: Agent | None
    ) -> None:
        tables.require_fit(problems.only(), bytes_an_entry=8 * (SAMPLES + 2))
        self._survey = problems.only().with_weather("clear")
        world = tables.world_of(self._survey)
        *self._shape, actions = tables.table_shape(world)
        states = int(np.prod(self._shape))
        self._reward = np.zeros((states, actions))
        self._following = np.empty((states, actions, SAMPLES), np.int32)
        _sample_transitions(world, self._reward, self._following)
        self._value = np.zeros(states + 1)  # The last is the end of the survey.
        self._policy = np.random.default_rng(seed).integers(actions, size=states)
        if resumed:
            stored = tables.stored_table(self._survey, resumed, "policy", tuple(self._shape))
            self._policy = stored.ravel().astype(np.int64).clip(0, actions - 1)
        self._stable = False

    def learn(self, share: float, most_episodes: int) -> list[float] | None:
        self.steps = self._following.size  # It samples every transition once, at the start.
        if self._stable:
            return None
        _evaluate(self._policy, self._reward, self._following, self._value)
        q = self._reward + DISCOUNT * self._value[self._following].mean(axis=-1)
        better = q.max(axis=1) > q[np.arange(len(q)), self._policy] + 100 * TOLERANCE
        self._policy, self._stable = (
            np.where(better, q.argmax(axis=1), self._policy),
            not better.any(),
        )
        return [Plan(self._survey, act(self._survey, Agent("", "", *self.saved()))).score]

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        arrays = {"policy": self._policy.astype("i1"), "value": self._value[:-1]}
        settings = tables.table_settings(self._survey) | {"gamma": DISCOUNT}
        return {name: values.reshape(self._shape) for name, values in arrays.items()}, settings


@kernel
def _evaluate(policy: Ints, reward: Floats, following: Ints, value: Floats) -> None:
    change = NEVER
    while change > TOLERANCE:
        change = 0.0
        for state in range(len(policy) - 1, -1, -1):  # Late states first: time only runs forward.
            expected = reward[state, policy[state]]
            for outcome in following[state, policy[state]]:
                expected += DISCOUNT * value[outcome] / SAMPLES
            change, value[state] = max(change, abs(expected - value[state])), expected


@kernel
def _sample_transitions(world: World, reward: Floats, following: Ints) -> None:
    for state in range(len(reward)):
        for action in range(reward.shape[1]):
            for sample in range(SAMPLES):
                _enter(world, state, sample)
                reward[state, action] += tables.step(world, action) / SAMPLES
                going = goes_on(world.state, NEVER)
                following[state, action, sample] = tables.observe(world) if going else len(reward)


@inlined
def _enter(world: World, state: int, sample: int) -> None:
    """Put the survey at one of the points that a quantised state stands for."""
    model, rows, clock = world.model, len(world.level_s), world.state.clock[0]
    tables.restart(world)
    index, pointing = divmod(state, rows)
    for row in range(rows - 1, -1, -1):
        index, level = divmod(index, DEPTH_LEVELS)
        depth_s = (level + (sample * 7 % SAMPLES + 0.5) / SAMPLES) * world.level_s[row]
        deepen(model, world.state, row, depth_s - world.state.rows[row].depth_s)
    elapsed = (index + (sample + 0.5) / SAMPLES) / TIME_LEVELS * len(model.slots)
    clock.slot = int(elapsed)
    slot = model.slots[clock.slot]
    clock.time_s = slot.start_s + elapsed % 1 * (slot.end_s - slot.start_s)
    credit(model, world.state, pointing, clock.time_s, 0.0)
