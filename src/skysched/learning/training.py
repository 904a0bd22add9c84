"""The training loop."""

import logging
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skysched.core.budget import Budget
from skysched.core.compiled import running_s
from skysched.core.files import write_all
from skysched.core.parallel import Progress, unwatched
from skysched.learning.agents import STORES, Agent
from skysched.learning.learner import VALIDATION_SEEDS, Actor, Learner, ProblemDistribution
from skysched.model.plan import Plan
from skysched.model.problem import Playable

_CHECKPOINT_S = 30.0
_EVALUATIONS = 12


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the agent as far as it had come."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent


class Course(NamedTuple):
    """All that a run of training needs but its seed."""

    problems: ProblemDistribution
    method: str
    learner: Callable[..., Learner]
    act: Actor | None  # To evaluate it along the way.
    time_limit_s: float | None
    iterations: int | None
    resumed: Agent | None = None
    command: str = ""


def learn(
    course: Course, seed: int, checkpoint: Path | None = None, on_progress: Progress = unwatched
) -> Agent:
    problems, method, learner_type, act, time_limit_s, iterations, resumed, command = course
    budget = Budget(time_limit_s, iterations, on_progress=on_progress)
    learner = learner_type(problems, seed, resumed)
    budget.default_to(learner.DEFAULT_TIME_S, learner.DEFAULT_EPISODES)
    scores: list[float] = []
    examiner = _Examiner(problems, act, resumed.evaluations.tolist() if resumed else [])

    def so_far() -> Agent:
        arrays, settings = learner.saved()
        measure = "Share of the bound" if problems.family and learner.SCORES_SHARES else "Score"
        settings |= {
            "seed": seed,
            "command": command,
            "curve": measure,
            "evaluations": examiner.measure,
        }
        settings["steps"] = int(learner.steps) + (resumed.steps if resumed else 0)
        curve = np.append(resumed.curve if resumed else [], scores)
        return Agent(
            method,
            problems.kind,
            arrays,
            settings,
            curve,
            evaluations=np.reshape(examiner.found, (-1, 2)),
        )

    saved_at_s, share = time.monotonic(), 0.0
    try:
        while share < 1:
            examiner.examine(so_far, share, budget)
            ended = learner.learn(share, (budget.iterations or 1 << 60) - len(scores))
            if ended is None:
                break
            scores += ended
            share = budget.spent(len(scores))
            if checkpoint and time.monotonic() - saved_at_s > _CHECKPOINT_S:
                write_all(so_far(), [checkpoint], STORES)
                saved_at_s = time.monotonic()
    except KeyboardInterrupt:
        agent = so_far()
        if checkpoint:
            write_all(agent, [checkpoint], STORES)
            logging.getLogger("skysched").warning(
                f"Stopped after {len(agent.curve):,} episodes. Go on with `resume='{checkpoint}'`."
            )
        raise Interrupted(agent) from None
    examiner.examine(so_far, 1.0, budget)
    return so_far()


class _Examiner:
    """Scores the agent now and then, without exploring, on problems that it does not train on.

    One night, or one survey under a clear sky, has no other draw, and is scored itself.
    """

    def __init__(
        self, problems: ProblemDistribution, act: Actor | None, found: list[list[float]]
    ) -> None:
        self._problems, self._act, self.found, self._due = problems, act, found, 0.0
        self._rested_s = 0.0
        self.measure = "Share of the bound" if problems.family else "Score"

    @cached_property
    def _held_out(self) -> list[Playable]:
        return list(dict.fromkeys(map(self._problems.draw, VALIDATION_SEEDS)))

    def examine(self, so_far: Callable[[], Agent], share: float, budget: Budget) -> None:
        """If it is due. It is not charged to the budget, and has a quarter of the time at most."""
        began_s = running_s()
        if self._act is None or (share < 1 and (share < self._due or began_s < self._rested_s)):
            return
        agent = so_far()
        plans = [Plan(problem, self._act(problem, agent)) for problem in self._held_out]
        scores = [plan.score / (plan.bound or 1 if self._problems.family else 1) for plan in plans]
        self.found.append([agent.steps, float(np.mean(scores))])
        budget.started_s += running_s() - began_s
        self._due, self._rested_s = share + 1 / _EVALUATIONS, began_s + 4 * (running_s() - began_s)


def learn_beside_others(course: Course, checkpoint: Path | None, seed: int) -> Agent:
    own = checkpoint and seed_checkpoint(checkpoint, seed)
    agent = learn(course, seed, own)
    write_all(agent, [own] if own else [], STORES)
    return agent


def seed_checkpoint(checkpoint: Path, seed: int) -> Path:
    """For agent.h5, they are agent.seed0.h5, agent.seed1.h5, and so on."""
    return checkpoint.with_suffix(f".seed{seed}{checkpoint.suffix}")
