"""The physical form: many episodes of one problem, stepped together by one kernel.

An episode shows a few visits that can come next, chosen and described by where things stand and
what has been done. No planner's price or ordering enters it.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import inlined
from skysched.model.problem import FEATURE_LIMIT, Decisions, require_candidate


class Screen(NamedTuple):
    """What each episode shows. Episodes of different problems may share one."""

    features: Floats  # A row for each visit shown, and then zeros.
    counts: Ints  # 0 once the episode is over.
    reward: Floats  # Of its last step.
    shown: Ints  # What each row stands for.

    @classmethod
    def blank(cls, episodes: int, batch: Batch) -> Screen:
        counts, shown = np.zeros(episodes, int), np.zeros((episodes, batch.SHOWN), int)
        return cls(
            np.zeros((episodes, batch.SHOWN, len(batch.FEATURES)), "f4"),
            counts,
            np.zeros(episodes),
            shown,
        )


class Batch(Protocol):
    """Its methods trust their arguments: episodes that it has, and rows that are shown."""

    SHOWN: int  # The most visits at once.
    FEATURES: tuple[str, ...]

    def restart(self, episodes: Ints, seeds: Ints, screen: Screen) -> None: ...

    def step(self, episodes: Ints, rows: Ints, screen: Screen) -> None:
        """`rows` has an entry for every episode of the screen."""

    def decisions(self, episode: int) -> Decisions: ...

    def progress(self, episode: int) -> float: ...


def stacked[State: tuple[Any, ...]](state: State, episodes: int) -> State:
    """Room for a state in each of so many episodes."""
    parts = (np.zeros((episodes, *part.shape), part.dtype).view(type(part)) for part in state)
    return type(state)(*parts)


@inlined
def show(features: Floats, values: tuple[float, ...]) -> None:
    for column in range(len(values)):
        features[column] = min(max(values[column], -FEATURE_LIMIT), FEATURE_LIMIT)


@inlined
def clear_from(features: Floats, first: int) -> None:
    for row in range(first, len(features)):
        for column in range(features.shape[1]):
            features[row, column] = 0.0


class Alone:
    """One episode of a batch, as `Candidates`."""

    DISCOUNT = 0.99
    shaped_reward = 0.0

    def __init__(self, batch: Batch, seed: int = 0) -> None:
        self._batch, self._seeds, self.FEATURES = batch, np.array([seed]), batch.FEATURES
        self._screen, self._only = Screen.blank(1, batch), np.zeros(1, int)
        self.features = self._screen.features[0]
        self.restart()

    @property
    def progress(self) -> float:
        return self._batch.progress(0)

    def restart(self) -> None:
        self._batch.restart(self._only, self._seeds, self._screen)
        self.count = int(self._screen.counts[0])

    def play(self, candidate: int) -> float:
        self._batch.step(
            self._only, np.array([require_candidate(candidate, self.count)]), self._screen
        )
        self.count = int(self._screen.counts[0])
        return float(self._screen.reward[0])

    def decisions(self) -> Decisions:
        return self._batch.decisions(0)
