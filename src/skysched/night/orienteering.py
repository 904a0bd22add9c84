"""A night with the sky taken out: prizes, windows and transitions."""

import math
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Texts
from skysched.core.errors import InputError
from skysched.model.batch import Batch
from skysched.model.problem import Candidates, Decisions, Episode
from skysched.model.reasons import Dropped
from skysched.model.visits import Visits
from skysched.night import step
from skysched.night.bound import Relaxation, relax
from skysched.night.candidates import NightCandidates
from skysched.night.episode import NightEpisode
from skysched.night.matching import nodes_for
from skysched.night.model import Model, required_alone
from skysched.night.physical import SKY_STEPS, NightBatch
from skysched.night.reasons import left_out


class Orienteering:
    """The orienteering problem with time windows. A night under the sky builds on it."""

    kind: ClassVar[str] = "night"

    def __init__(self, model: Model, names: Texts, origin_s: float = 0.0) -> None:
        self.model, self._names, self.origin_s = model, names, origin_s
        # Where rows are tied, the same with each on its own; and that, with no cable wrap.
        self.untied = self.unwrapped = model

    @property
    def standing(self) -> Decisions | None:
        """What is left of an earlier plan, from which a new one should differ little."""
        return None

    @cached_property
    def relaxation(self) -> Relaxation:
        return relax(self.model)

    @property
    def bound(self) -> float:
        return self.relaxation.bound

    def episode(self) -> Episode:
        return NightEpisode(self.model, self.origin_s, self._visits)

    def candidates(self, shaping: bool = False) -> Candidates:
        return NightCandidates(self.model, self.relaxation)

    def physical(self, episodes: int) -> Batch:
        return NightBatch(self.model, np.zeros((len(self._names), SKY_STEPS, 2)), 1.0, episodes)

    def redrawn(self, seed: int) -> Self:
        """Nothing in a night is left to chance."""
        return self

    def replay(self, decisions: Decisions) -> Visits:
        model, state = self.untied, step.new_state(self.untied)
        target, not_before_s = decisions = decisions.checked(len(self._names))
        for node, wait_s in zip(nodes_for(model, decisions)[0].tolist(), not_before_s, strict=True):
            if not step.take(model, state, node, float(wait_s)):
                raise InputError(f"Target {model.nodes.target[node]} does not fit at its turn.")
        clock, log = state.clock[0], state.log[: len(target)]
        if not step.can_park(model, clock.at, clock.time_s):
            raise InputError("The plan does not reach the park position in time.")
        return self._visits(target, log.start_s, log.end_s)

    def score(self, visits: Visits) -> float:
        return math.fsum(self.model.nodes.priority[visits.target])

    def missing(self, visits: Visits) -> list[str]:
        return []

    @cached_property
    def infeasible(self) -> bool:
        alone = required_alone(self.unwrapped)
        return bool(relax(alone).bound < alone.nodes.priority.sum() * (1 - 1e-9))

    def summary(self, visits: Visits) -> dict[str, Any]:
        return {}

    def dropped(self, visits: Visits) -> list[Dropped]:
        absent = np.setdiff1d(np.arange(len(self._names)), visits.target)
        tried = left_out(self.model, visits, self.origin_s, absent)
        reasons = self._unobservable(np.setdiff1d(absent, list(tried)).astype(int), visits)
        reasons |= {row: Dropped(self._names[row], *reason) for row, reason in tried.items()}
        return [reasons[row] for row in absent.tolist() if row in reasons]

    def columns(self, visits: Visits) -> Columns:
        return {"target": visits.target, "start_s": visits.start_s, "end_s": visits.end_s}

    def _visits(self, target: Ints, start_s: Floats, end_s: Floats) -> Visits:
        times_s = {"start_s": start_s, "end_s": end_s, "exposure_s": end_s - start_s}
        return Visits.of(name=self._names[target], target=target, count=1, tau=1, **times_s)

    def _unobservable(self, rows: Ints, visits: Visits) -> dict[int, Dropped]:
        off = "switched off", "inactive, or priority 0 or negative"
        return {
            row: Dropped(self._names[row], *off if priority <= 0 else ("window too short",))
            for row, priority in zip(
                rows.tolist(), self.unwrapped.nodes.priority[rows], strict=True
            )
        }
