"""The thesis's tables: a survey's state quantised in time, in each t_eff and in pointing."""

import math
from typing import Any, NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import inlined, kernel
from skysched.core.errors import InputError
from skysched.core.randomness import below, new_stream, uniform
from skysched.learning.agents import Agent, episodes_of
from skysched.learning.learner import Learner, ProblemDistribution
from skysched.model.problem import Decisions
from skysched.sky.brightness import DEFAULT_BAND
from skysched.sources.thesis.form import attempt, default_penalty
from skysched.survey.model import Model
from skysched.survey.problem import SurveyProblem
from skysched.survey.state import NEVER, State
from skysched.survey.step import goes_on

TIME_LEVELS, DEPTH_LEVELS = 36, 5
LEARNING_RATE, DISCOUNT, EXPLORATION = 0.4, 0.99, 0.005
MAX_TABLE_BYTES = 10**9

_FIRST_REWARD = 0.05  # Rewards are scaled so that Q's random start is hopeful, and explores.


class Sizes(NamedTuple):
    """The thesis's equations 3.9, 3.10 and 3.12."""

    depth_states: int
    states: int
    q_entries: int

    @classmethod
    def of(
        cls, targets: int, time_levels: int = TIME_LEVELS, depth_levels: int = DEPTH_LEVELS
    ) -> Sizes:
        depth_states = depth_levels**targets
        return cls(
            depth_states,
            time_levels * depth_states * targets,
            time_levels * depth_states * targets**2,
        )


class World(NamedTuple):
    model: Model
    start: State
    state: State
    level_s: Floats  # By row: the width of a level of depth.
    penalty: float
    reward_scale: float


def require_fit(survey: SurveyProblem, bytes_an_entry: int = 8) -> None:
    rows = survey.model.rows
    entries = Sizes.of(len(rows)).q_entries
    if entries * bytes_an_entry > MAX_TABLE_BYTES:
        power = math.log10(entries * bytes_an_entry) - 9
        size = (
            f"{entries:,} entries and {10**power:,.1f} GB"
            if power < 9
            else f"10^{math.log10(entries):,.0f} entries"
        )
        raise InputError(
            f"A table for {len(rows):,} fields needs {size}, and the most is 1 GB. Use "
            "`scheduler='forecast'`, or to learn at this size double-dqn or actor-critic."
        )


def world_of(survey: SurveyProblem) -> World:
    rows = survey.model.rows
    # The levels reach a row's goal, or else the depth that half of all the time would give it.
    deepest_s = survey.calendar.spans.lengths.sum() / 2 * rows.open_s / rows.cycle_s
    deepest_s = np.minimum(
        deepest_s, survey.model.saturation / rows.per_scale * DEPTH_LEVELS / (DEPTH_LEVELS - 1)
    )
    penalty = default_penalty(survey)
    scale = _FIRST_REWARD / (10 * penalty or 1)
    return World(
        survey.model,
        survey.new_state(),
        survey.new_state(),
        deepest_s / DEPTH_LEVELS,
        penalty,
        scale,
    )


def table_shape(world: World) -> tuple[int, int, int, int]:
    """Time, depths, pointing and action."""
    rows = len(world.level_s)
    return TIME_LEVELS, Sizes.of(rows).depth_states, rows, rows


def table_settings(survey: SurveyProblem) -> dict[str, Any]:
    rows = survey.model.rows.target
    return {
        "fields": [
            f"{name} {band}".strip()
            for name, band in zip(
                survey.targets.name[rows], survey.targets.filter[rows], strict=True
            )
        ]
    }


def _require_fields(survey: SurveyProblem, agent: Agent) -> None:
    """The first release left out the band of a field that named none."""
    fields = table_settings(survey)["fields"]
    if agent.settings.get("fields") != [name.removesuffix(f" {DEFAULT_BAND}") for name in fields]:
        agent.require("fields", fields)


def stored_table(survey: SurveyProblem, agent: Agent, name: str, shape: tuple[int, ...]) -> Any:
    _require_fields(survey, agent)
    return agent.array(name, shape)


class TemporalDifference(Learner):
    """What Q-learning and SARSA share. `episode` is the kernel that plays one and learns."""

    DEFAULT_EPISODES = 20_000
    episode: Any

    def __init__(self, problems: ProblemDistribution, seed: int, resumed: Agent | None) -> None:
        require_fit(problems.only())
        self._survey = problems.only().with_weather("clear")  # The state has no weather in it.
        self._world = world_of(self._survey)
        shape = table_shape(self._world)
        if resumed:
            self._q = stored_table(self._survey, resumed, "q", shape).astype(float)
        else:
            self._q = np.random.default_rng(seed).random(shape)
        self._stream = new_stream(seed, episodes_of(resumed))

    def learn(self, share: float, most_episodes: int) -> list[float]:
        q = self._q.reshape(-1, self._q.shape[-1])
        episodes = min(most_episodes, 1 + 20_000 // len(self._world.state.log))
        scores, steps = zip(
            *(type(self).episode(self._world, q, self._stream) for _ in range(episodes)),
            strict=True,
        )
        self.steps += sum(steps)
        return list(scores)

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        rates = {"alpha": LEARNING_RATE, "gamma": DISCOUNT, "epsilon": EXPLORATION}
        return {"q": self._q, "policy": self._q.argmax(axis=-1).astype("i1")}, table_settings(
            self._survey
        ) | rates


def follow_table(survey: SurveyProblem, agent: Agent) -> tuple[Decisions, int, int]:
    """The thesis's Algorithm 4. Also counts the actions, and the invalid ones among them."""
    _require_fields(survey, agent)  # Before any table's shape.
    world = world_of(survey)
    policy = agent.array("policy", table_shape(world)[:3]).astype(np.int64).ravel()
    actions, invalid = _follow(world, policy.clip(0, len(world.level_s) - 1))
    return world.state.decisions(survey.model), actions, invalid


def act(survey: SurveyProblem, agent: Agent) -> Decisions:
    return follow_table(survey, agent)[0]


@kernel
def _follow(world: World, policy: Ints) -> tuple[int, int]:
    actions, invalid = 0, 0
    while goes_on(world.state, NEVER):
        invalid += attempt(world.model, world.state, policy[observe(world)], 0.0)[1]
        actions += 1
    return actions, invalid


@inlined
def restart(world: World) -> None:
    world.state.clock[0] = world.start.clock[0]
    for index in range(len(world.level_s)):
        world.state.rows[index] = world.start.rows[index]
    for field in range(len(world.state.fields)):
        world.state.fields[field] = world.start.fields[field]
    for programme in range(len(world.state.programmes)):
        world.state.programmes[programme] = world.start.programmes[programme]
    for entry in range(len(world.state.recent)):
        world.state.recent[entry] = world.start.recent[entry]


@inlined
def observe(world: World) -> int:
    """The index of the quantised state."""
    clock, slots, rows = world.state.clock[0], world.model.slots, len(world.level_s)
    slot = slots[clock.slot]
    elapsed = (clock.slot + (clock.time_s - slot.start_s) / (slot.end_s - slot.start_s)) / len(
        slots
    )
    index = int(min(elapsed * TIME_LEVELS, TIME_LEVELS - 1))
    for row in range(rows):
        level = min(world.state.rows[row].depth_s / world.level_s[row], DEPTH_LEVELS - 1)
        index = index * DEPTH_LEVELS + int(level)
    return int(index * rows + max(clock.at, 0))


@inlined
def step(world: World, action: int) -> float:
    return attempt(world.model, world.state, action, world.penalty)[0] * world.reward_scale


@inlined
def best_action(values: Floats) -> int:
    best = 0
    for action in range(1, len(values)):
        if values[action] > values[best]:
            best = action
    return best


@inlined
def epsilon_greedy(values: Floats, epsilon: float, stream: Ints) -> int:
    if uniform(stream) < epsilon:
        return below(stream, len(values))
    return best_action(values)
