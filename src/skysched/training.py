"""The training loop."""

import logging
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skysched import schedulers
from skysched.budget import Budget
from skysched.errors import InputError, suggest
from skysched.learning.agents import Agent, read_agent
from skysched.learning.learner import Curriculum
from skysched.parallel import cores, run_all, seeds_from

_CHECKPOINT_S = 30.0


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the agent as far as it had come."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent


class _Course(NamedTuple):
    curriculum: Curriculum
    scheduler: str
    time_limit_s: float | None
    iterations: int | None
    resumed: Agent | None
    command: str


def train(
    problem: Any,
    scheduler: str,
    *,
    time_limit_s: float | None = None,
    iterations: int | None = None,
    seed: int = 0,
    seeds: int = 1,
    workers: int | None = None,
    cluster: str | None = None,
    resume: Agent | str | Path | None = None,
    checkpoint: str | Path | None = None,
    command: str = "",
    on_progress: Callable[[float], None] = lambda share: None,
) -> Agent:
    """Train on a problem, or on the seeded family named "night" or "survey".

    `iterations` are episodes. `checkpoint` is written every 30 s and on Ctrl-C. Several `seeds`
    train side by side, and the one whose curve ends highest is returned.
    """
    curriculum, every_seed, workers = _curriculum(problem), seeds_from(seed, seeds), cores(workers)
    resumed = resume if isinstance(resume, Agent | None) else read_agent(resume)
    if resumed and (resumed.method, resumed.kind) != (scheduler, curriculum.kind):
        raise InputError(
            f"{resumed.source} is {resumed.method} for a {resumed.kind}, so {scheduler} for a "
            f"{curriculum.kind} cannot resume it."
        )
    course = _Course(curriculum, scheduler, time_limit_s, iterations, resumed, command)
    if seeds == 1 and not cluster:
        return _learn(course, seed, checkpoint, on_progress)
    # A cluster's workers may not share our disk.
    job = partial(_learn_beside_others, course, None if cluster else checkpoint)
    try:
        agents = run_all(job, every_seed, workers, cluster, on_progress)
    except KeyboardInterrupt:
        kept = (str(path) for path in seed_checkpoints(checkpoint, every_seed) if path.exists())
        logging.getLogger("skysched").warning(f"Stopped. Kept: {', '.join(kept) or 'nothing yet'}.")
        raise
    return max(agents, key=lambda agent: agent.late_mean or 0)


def seed_checkpoints(checkpoint: str | Path | None, seeds: Iterable[int]) -> list[Path]:
    """For agent.h5, they are agent.seed0.h5, agent.seed1.h5, and so on."""
    if checkpoint is None:
        return []
    return [Path(checkpoint).with_suffix(f".seed{seed}{Path(checkpoint).suffix}") for seed in seeds]


def _learn_beside_others(course: _Course, checkpoint: str | Path | None, seed: int) -> Agent:
    own = seed_checkpoints(checkpoint, [seed])
    agent = _learn(course, seed, next(iter(own), None), lambda share: None)
    agent.write(*own)
    return agent


def _learn(
    course: _Course, seed: int, checkpoint: str | Path | None, on_progress: Callable[[float], None]
) -> Agent:
    curriculum, scheduler, time_limit_s, iterations, resumed, command = course
    module = schedulers.find_learner(curriculum.kind, scheduler)
    budget = Budget(time_limit_s, iterations, on_progress=on_progress)
    learner = module.Learner(curriculum, seed, resumed)
    budget.default_to(learner.DEFAULT_TIME_S, learner.DEFAULT_EPISODES)
    scores: list[float] = []

    def so_far() -> Agent:
        arrays, settings = learner.saved()
        measure = "Share of the bound" if curriculum.family else "Score"
        settings |= {"seed": seed, "command": command, "curve": measure}
        curve = np.append(resumed.curve if resumed else [], scores)
        return Agent(scheduler, curriculum.kind, arrays, settings, curve)

    saved_at_s, share = time.monotonic(), 0.0
    try:
        while share < 1:
            ended = learner.learn(share, (budget.iterations or 1 << 60) - len(scores))
            if ended is None:
                break
            scores += ended
            share = budget.spent(len(scores))
            if checkpoint and time.monotonic() - saved_at_s > _CHECKPOINT_S:
                so_far().write(checkpoint)
                saved_at_s = time.monotonic()
    except KeyboardInterrupt:
        agent = so_far()
        if checkpoint:
            agent.write(checkpoint)
            logging.getLogger("skysched").warning(
                f"Stopped after {len(agent.curve):,} episodes. Go on with --resume {checkpoint}."
            )
        raise Interrupted(agent) from None
    return so_far()


def _curriculum(problem: Any) -> Curriculum:
    if not isinstance(problem, str):
        return Curriculum(problem.kind, problem)
    from skysched.families import FAMILIES

    if problem not in FAMILIES:
        raise InputError(f"There is no family {problem!r}. {suggest(problem, FAMILIES)}")
    return Curriculum(problem, family=FAMILIES[problem])
