"""Many plans of one problem: schedulers compared, and draws of the weather."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skysched.api.inputs import as_agent
from skysched.api.results import Result
from skysched.api.schedulers import method_for
from skysched.campaign.problem import CampaignProblem
from skysched.core.errors import InputError
from skysched.core.parallel import Progress, run_all, seeds_from, unwatched
from skysched.core.units import Measure
from skysched.learning.agents import Agent
from skysched.model.plan import Method, Plan
from skysched.model.problem import Problem, Scheduler
from skysched.model.sky_problem import SkyProblem
from skysched.report.campaign import chances_page
from skysched.report.comparison import comparison_page
from skysched.report.realisations import realisations_page
from skysched.studies import chances, comparison
from skysched.studies import realisations as odds
from skysched.survey.problem import SurveyProblem

_USUAL = {
    "night": ("search", "policy", "genetic", "greedy", "random"),
    "campaign": ("search", "nightly", "greedy", "random"),
    "tiling": ("search", "greedy"),
    "survey": ("forecast", "policy", "greedy-rate", "greedy", "random"),
}


class Comparison(comparison.Comparison, Result):
    page = comparison_page


class Realisations(odds.Realisations, Result):
    page = realisations_page


class Chances(chances.Chances, Result):
    page = chances_page


def compare(
    problem: Problem | Callable[[int], Problem],
    schedulers: str | Sequence[str | Scheduler] = (),
    *,
    seeds: int = 5,
    seed: int = 0,
    time_limit_s: Measure = None,
    iterations: int | None = None,
    policies: Agent | str | Path | Sequence[Agent | str | Path] = (),
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Progress = unwatched,
) -> Comparison:
    """Run several schedulers, each on one core, with the same seeds and weather.

    Parameters
    ----------
    problem
        A `Night`, `Campaign` or `Survey`, or a function that makes one from a seed.
    schedulers
        Names, or functions of your own. By default, the usual five.
    seeds, seed
        How many, and the first.
    time_limit_s, iterations
        The budget of each run.
    policies
        Trained agents. One alone serves the scheduler named for its method, or else `policy`.
        Otherwise each joins under its own name.
    workers, cluster
        How many local cores to use, or the address of a Dask scheduler.
    on_progress
        Called now and then with the share of the work that is done.

    Examples
    --------
    >>> skysched.compare(night, ["greedy", "random"], seeds=3, workers=1).score.shape
    (2, 3)
    """
    every_seed = seeds_from(seed, seeds)
    if isinstance(schedulers, str):
        schedulers = schedulers.replace(",", " ").split()
    given = [policies] if isinstance(policies, str | Path | Agent) else policies
    example = problem(seed) if callable(problem) else problem
    kind = example.kind
    subject = f"a {kind} for each seed" if callable(problem) else f"a {kind}"
    if isinstance(problem, SkyProblem):
        subject += f" of {problem.subject} at {problem.telescope.name}, {problem.date}"
    budgeted = partial(method_for, kind, time_limit_s=time_limit_s, iterations=iterations)
    agents, methods = [as_agent(policy) for policy in given], dict[str, Method]()
    stands_for = (
        [n for n in (agents[0].method, "policy") if n in schedulers][:1] if len(agents) == 1 else []
    )
    for scheduler in schedulers or _USUAL[kind]:
        method = (
            budgeted(policy=agents.pop())
            if scheduler in stands_for and agents
            else budgeted(scheduler)
        )
        if (name := scheduler if isinstance(scheduler, str) else method.name) in methods:
            raise InputError(f"Two schedulers are named {name}. Give each once.")
        methods[name] = method
    for number, agent in enumerate(agents, 1):
        name = f"{agent.source} {number}" if agent.source in methods else agent.source
        methods[name] = budgeted(policy=agent)
    job = partial(comparison.run_methods, problem, list(methods.values()))
    runs = run_all(job, every_seed, workers, cluster, on_progress)
    return Comparison(list(methods), every_seed, np.array(runs), subject)


def realise(
    survey: SurveyProblem | CampaignProblem,
    realisations: int,
    scheduler: str | Scheduler | None = None,
    *,
    seed: int = 0,
    policy: Agent | str | Path | None = None,
    time_limit_s: Measure = None,
    iterations: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Progress = unwatched,
) -> Any:
    """Plan a survey or a campaign under many draws of weather, to see whether it will finish.

    Parameters
    ----------
    survey
        A `Survey`, or a `Campaign`, which is planned again after each night that it loses.
    realisations, seed
        How many draws, and the seed of the first.
    scheduler, policy, time_limit_s, iterations
        As for `solve`.
    workers, cluster
        How many local cores to use, or the address of a Dask scheduler.
    on_progress
        Called now and then with the share of the work that is done.

    Examples
    --------
    >>> list(skysched.realise(survey, 3, workers=1).percentiles()["completion"])
    ['p10', 'p50', 'p90']
    """
    seeds = seeds_from(seed, realisations)
    if isinstance(survey, CampaignProblem):
        if scheduler not in (None, "search") or policy:
            raise InputError("A campaign is planned again by `search` alone. Drop the scheduler.")
        method = method_for("campaign", "search", None, time_limit_s, iterations, workers)
        clear = Plan.by(method, survey, seed)
        return Chances(
            clear, seeds, run_all(chances.job_for(clear), seeds, workers, cluster, on_progress)
        )
    if not isinstance(survey, SurveyProblem):
        raise InputError("Realisations are for a survey or a campaign.")
    if survey.weather_name == "recorded":
        raise InputError("Realisations draw their own weather. Drop `weather=FILE`.")
    job = partial(
        odds.draw, survey, method_for("survey", scheduler, policy, time_limit_s, iterations)
    )
    return Realisations(survey, seeds, run_all(job, seeds, workers, cluster, on_progress))
