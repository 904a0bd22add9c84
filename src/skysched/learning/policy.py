"""Planning with a trained policy, which needs no JAX. By default, with one that is shipped."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.budget import Budget
from skysched.core.errors import InputError
from skysched.core.parallel import Progress, unwatched
from skysched.learning.agents import Agent, read_agent
from skysched.learning.blocks import MOVED, Learned, RolledOut, require_cadence
from skysched.learning.networks import forward, stored_layers
from skysched.learning.scorers import Scorer
from skysched.model.batch import Alone
from skysched.model.problem import CANDIDATES, Candidates, Decisions, Playable
from skysched.night.problem import NightProblem
from skysched.survey.cadence.situation import SITUATION
from skysched.survey.candidates import SurveyCandidates, list_candidates
from skysched.survey.forecast import nearest_fields, new_forecast, refresh
from skysched.survey.model import NOTHING, Model
from skysched.survey.planners import Dispatcher
from skysched.survey.planners.blocks import ByBlocks
from skysched.survey.problem import has_cadence
from skysched.survey.state import State


def shipped(problem: Playable, form: str = "") -> Agent:
    """The agent for this kind of problem, in the physical form or in the one that does best."""
    name = problem.kind
    if has_cadence(problem):
        name = "cadence"
    elif isinstance(problem, NightProblem) and problem.objective == "signal" and not form:
        name = "signal"
    return _shipped(f"{name}-{form}" if form else name)


@cache
def _shipped(name: str) -> Agent:
    return read_agent(Path(__file__).with_name("weights") / f"{name}.npz")


def schedule(problem: Playable, budget: Budget, seed: int) -> Decisions:
    """For cadence, the shipped agent is the base of rollouts."""
    agent = shipped(problem)
    if agent.settings.get("form") != "blocks":
        return act(problem, agent, budget.on_progress)
    survey, steering = require_cadence(problem), RolledOut(Learned(scorer_of(agent, SITUATION)))
    return ByBlocks(survey.model, seed, steering).plan(survey, budget.on_progress)


def schedule_physically(problem: Playable, budget: Budget, seed: int) -> Decisions:
    return act(problem, shipped(problem, "physical"), budget.on_progress)


def act(problem: Playable, agent: Agent, on_progress: Progress = unwatched) -> Decisions:
    form = agent.settings.get("form")
    if form == "blocks":
        survey = require_cadence(problem)
        return dispatcher(survey.model, 0, agent).plan(survey, on_progress)
    candidates: Candidates = (
        Alone(problem.physical(1)) if form == "physical" else problem.candidates()
    )
    merits, turn = _merits(agent, candidates.FEATURES), 0
    while candidates.count:
        candidates.play(int(merits(candidates.features[: candidates.count]).argmax()))
        turn += 1
        if turn % 1000 == 0:
            on_progress(candidates.progress)
    return candidates.decisions()


def dispatcher(model: Model, seed: int, agent: Agent | None = None) -> Dispatcher:
    """For a survey, and for its live loop."""
    agent = agent or _shipped("cadence" if model.counts_epochs else "survey")
    form = agent.settings.get("form")
    if form == "physical" or (form == "blocks" and not model.counts_epochs):
        raise InputError(f"{agent.source} is for the {form} form, and cannot run this survey live.")
    if form == "blocks":
        return ByBlocks(model, seed, Learned(scorer_of(agent, SITUATION)))
    return _AmongCandidates(model, _merits(agent, SurveyCandidates.FEATURES))


class _AmongCandidates(Dispatcher):
    def __init__(self, model: Model, merits: Callable[[Floats], Floats]) -> None:
        self._merits, self._forecast = (
            merits,
            new_forecast(model, nearest_fields(model), CANDIDATES),
        )
        self._features = np.zeros((CANDIDATES, len(SurveyCandidates.FEATURES)), "f4")

    def choose(self, model: Model, state: State) -> int:
        refresh(model, state, self._forecast)
        count = list_candidates(model, state, self._forecast, self._features)
        if not count:
            return NOTHING
        return int(self._forecast.offers[self._merits(self._features[:count]).argmax()].row)


def features_of(problem: Playable, form: str) -> tuple[str, ...]:
    if form == "blocks":
        require_cadence(problem)
        return SITUATION
    names: tuple[str, ...] = (
        problem.physical(1) if form == "physical" else problem.candidates()
    ).FEATURES
    return names


def scorer_of(agent: Agent, features: tuple[str, ...]) -> Scorer:
    agent.require("features", list(features))
    return Scorer.of(agent, len(features), len(MOVED) if features == SITUATION else 1)


def _merits(agent: Agent, features: tuple[str, ...]) -> Callable[[Floats], Floats]:
    if agent.method == "evolution":
        return scorer_of(agent, features).__call__
    agent.require("features", list(features))
    return partial(forward, stored_layers(agent, "scorer", len(features)))
