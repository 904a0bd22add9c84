"""Training agents, and their files."""

import logging
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from skysched.api.inputs import as_agent
from skysched.api.results import FIGURE_WRITERS, Writers
from skysched.api.schedulers import actor_for, learner_for
from skysched.core.errors import InputError, suggest
from skysched.core.files import write_all
from skysched.core.parallel import Progress, cores, run_all, seeds_from, unwatched
from skysched.core.units import Measure
from skysched.families import FAMILIES, KINDS
from skysched.learning import agents
from skysched.learning.learner import ProblemDistribution
from skysched.learning.training import (
    Course,
    Interrupted,
    learn,
    learn_beside_others,
    seed_checkpoint,
)
from skysched.model.problem import Playable
from skysched.report.page import Page
from skysched.report.study_charts import learning_page


class Agent(agents.Agent):
    """What `train` returns. Plan with it by `solve(problem, policy=agent)`.

    Attributes
    ----------
    method, kind
        The learner's name, and "night" or "survey".
    curve
        The score of each episode of training.
    steps, evaluations
        The actions that it learned from. Each evaluation is the steps so far and a held-out score.

    Examples
    --------
    >>> agent = skysched.train(night, "q-learning", iterations=20)
    >>> agent.write("agent.h5", "curve.png")
    """

    WRITERS: ClassVar[Writers] = agents.STORES | FIGURE_WRITERS

    def page(self) -> Page:
        """Its learning curve."""
        return learning_page(self)

    def write(self, *paths: str | Path) -> None:
        """To .h5 or .npz; or, to .png, .pdf or .svg, a plot of its learning curve."""
        write_all(self, paths, self.WRITERS)


def read_agent(path: str | Path) -> Agent:
    """Read a trained agent.

    Parameters
    ----------
    path
        An .h5 or .npz file from `train`.

    Examples
    --------
    >>> skysched.train(night, "q-learning", iterations=20).write("agent.npz")
    >>> skysched.read_agent("agent.npz").method
    'q-learning'
    """
    return Agent(**vars(agents.read_agent(path)))


def train(
    problem: Playable | str,
    scheduler: str,
    *,
    form: str | None = None,
    width: int | None = None,
    time_limit_s: Measure = None,
    iterations: int | None = None,
    seed: int = 0,
    seeds: int = 1,
    workers: int | None = None,
    cluster: str | None = None,
    resume: agents.Agent | str | Path | None = None,
    checkpoint: str | Path | None = None,
    command: str = "",
    on_progress: Progress = unwatched,
) -> Agent:
    """Train a learner.

    Parameters
    ----------
    problem
        A `Night` or a `Survey`; or for generated ones, "night", "signal", "survey" or "cadence".
    scheduler
        The learner's name.
    form, width
        For evolution: "candidates", "physical" or "blocks"; and the size of its hidden layer. By
        default it has none, and is linear.
    time_limit_s, iterations
        How long to train, or for how many episodes.
    seed, seeds
        The first seed, and how many train side by side. The best of them is returned.
    resume, checkpoint
        An agent to go on from, and a file to write every 30 s and on Ctrl-C.
    command
        A note of how it was trained, for its file.
    workers, cluster
        How many local cores to use, or the address of a Dask scheduler.
    on_progress
        Called now and then with the share of the work that is done.

    Examples
    --------
    >>> len(skysched.train(night, "q-learning", iterations=40).curve)
    40
    """
    problems, every_seed, workers = _problems(problem), seeds_from(seed, seeds), cores(workers)
    resumed, path = (
        None if resume is None else as_agent(resume),
        Path(checkpoint) if checkpoint else None,
    )
    if resumed and (resumed.method, resumed.kind) != (scheduler, problems.kind):
        raise InputError(
            f"{resumed.source} is {resumed.method} for a {resumed.kind}, so {scheduler} for a "
            f"{problems.kind} cannot resume it."
        )
    options: dict[str, Any] = (
        {} if (form, width) == (None, None) else {"form": form, "width": width}
    )
    if options and scheduler != "evolution":
        raise InputError(f"{scheduler} has one form and one width. Only evolution has a choice.")
    learner, act = (
        partial(learner_for(problems.kind, scheduler), **options),
        actor_for(problems.kind, scheduler),
    )
    course = Course(problems, scheduler, learner, act, time_limit_s, iterations, resumed, command)
    if seeds == 1 and not cluster:
        try:
            return Agent(**vars(learn(course, every_seed[0], path, on_progress)))
        except Interrupted as stopped:
            raise Interrupted(Agent(**vars(stopped.agent))) from None
    # A cluster's workers may not share our disk.
    job = partial(learn_beside_others, course, None if cluster else path)
    try:
        trained = run_all(job, every_seed, workers, cluster, on_progress)
    except KeyboardInterrupt:
        own = (seed_checkpoint(path, seed) for seed in every_seed if path)
        kept = ", ".join(str(file) for file in own if file.exists())
        logging.getLogger("skysched").warning(f"Stopped. Kept: {kept or 'nothing yet'}.")
        raise
    return Agent(**vars(max(trained, key=lambda agent: agent.evaluations[-1, 1])))


def _problems(problem: Playable | str) -> ProblemDistribution:
    if not isinstance(problem, str):
        return ProblemDistribution(problem.kind, problem)
    if problem not in FAMILIES:
        raise InputError(f"There is no family {problem!r}. {suggest(problem, FAMILIES)}")
    return ProblemDistribution(KINDS[problem], family=FAMILIES[problem])
