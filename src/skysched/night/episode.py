"""A night's kernels for schedulers written in Python, with every argument checked."""

from collections.abc import Callable

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.errors import InputError
from skysched.model.problem import Decisions, Episode
from skysched.model.visits import Visits
from skysched.night import step
from skysched.night.model import Model
from skysched.night.step import State

new_episode = step.new_state


class NightEpisode(Episode):
    def __init__(
        self, model: Model, origin_s: float, visits: Callable[[Ints, Floats, Floats], Visits]
    ) -> None:
        super().__init__(origin_s, model.nodes.target[-1])
        self._model, self._state, self._visits = model, step.new_state(model), visits

    def choices(self) -> Visits:
        listed = self._state.choices[: list_choices(self._model, self._state, True)]
        listed = listed[np.argsort(listed.start_s, kind="stable")]
        target, place = np.unique(self._model.nodes.target[listed.node], return_index=True)
        return self._visits(target, listed.start_s[place], listed.end_s[place])

    def decisions(self) -> Decisions:
        return self._state.decisions(self._model)

    def _try(self, target: int, not_before_s: float) -> bool:
        nodes = np.flatnonzero(self._model.nodes.target == target).tolist()
        nodes.sort(key=lambda node: step.preview(self._model, self._state, node, not_before_s)[1])
        return any(visit(self._model, self._state, node, not_before_s) for node in nodes)


def list_choices(model: Model, episode: State, waiting: bool) -> int:
    """Count the visits that can come next, and store them in `episode.choices`."""
    _require_own(model, episode, 0)
    return step.fill_choices(model, episode, bool(waiting))


def visit(model: Model, episode: State, node: int, not_before_s: float) -> bool:
    """Make the visit, waiting if need be. False, and no change, if it cannot be made."""
    _require_own(model, episode, not_before_s)
    if node not in range(model.park):
        raise InputError(f"There is no node {node}. Give 0 to {model.park - 1}.")
    return step.take(model, episode, int(node), float(not_before_s))


def _require_own(model: Model, episode: State, time_s: float) -> None:
    if len(episode.ready_s) != model.park or np.isnan(time_s):
        raise InputError("Give this night's own episode, and a time that is a number.")
