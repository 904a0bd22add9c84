"""The training loop."""

import logging
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skysched.core.budget import Budget
from skysched.core.files import write_all
from skysched.core.parallel import Progress, unwatched
from skysched.learning.agents import STORES, Agent
from skysched.learning.learner import Learner, ProblemDistribution

_CHECKPOINT_S = 30.0


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the agent as far as it had come."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent


class Course(NamedTuple):
    """All that a run of training needs but its seed."""

    problems: ProblemDistribution
    method: str
    learner: type[Learner]
    time_limit_s: float | None
    iterations: int | None
    resumed: Agent | None = None
    command: str = ""


def learn(
    course: Course, seed: int, checkpoint: Path | None = None, on_progress: Progress = unwatched
) -> Agent:
    problems, method, learner_type, time_limit_s, iterations, resumed, command = course
    budget = Budget(time_limit_s, iterations, on_progress=on_progress)
    learner = learner_type(problems, seed, resumed)
    budget.default_to(learner.DEFAULT_TIME_S, learner.DEFAULT_EPISODES)
    scores: list[float] = []

    def so_far() -> Agent:
        arrays, settings = learner.saved()
        measure = "Share of the bound" if problems.family else "Score"
        settings |= {"seed": seed, "command": command, "curve": measure}
        curve = np.append(resumed.curve if resumed else [], scores)
        return Agent(method, problems.kind, arrays, settings, curve)

    saved_at_s, share = time.monotonic(), 0.0
    try:
        while share < 1:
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
    return so_far()


def learn_beside_others(course: Course, checkpoint: Path | None, seed: int) -> Agent:
    own = checkpoint and seed_checkpoint(checkpoint, seed)
    agent = learn(course, seed, own)
    write_all(agent, [own] if own else [], STORES)
    return agent


def seed_checkpoint(checkpoint: Path, seed: int) -> Path:
    """For agent.h5, they are agent.seed0.h5, agent.seed1.h5, and so on."""
    return checkpoint.with_suffix(f".seed{seed}{checkpoint.suffix}")
