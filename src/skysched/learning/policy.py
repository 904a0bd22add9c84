"""A trained network picks among a problem's candidates. By default, with the shipped weights."""

from pathlib import Path

import numpy as np

from skysched.core.budget import Budget
from skysched.core.parallel import Progress, unwatched
from skysched.learning.agents import Agent, read_agent
from skysched.learning.networks import Layers, forward, stored_layers
from skysched.model.problem import CANDIDATES, Decisions, Problem
from skysched.survey.candidates import SurveyCandidates, list_candidates
from skysched.survey.forecast import nearest_fields, new_forecast, refresh
from skysched.survey.model import NOTHING, Model
from skysched.survey.planners import Dispatcher
from skysched.survey.state import State


def shipped(kind: str) -> Agent:
    return read_agent(Path(__file__).with_name("weights") / f"{kind}.npz")


def schedule(problem: Problem, budget: Budget, seed: int) -> Decisions:
    return act(problem, shipped(problem.kind), budget.on_progress)


def act(problem: Problem, agent: Agent, on_progress: Progress = unwatched) -> Decisions:
    candidates, turn = problem.candidates(), 0
    scorer = _scorer(agent, candidates.FEATURES)
    while candidates.count:
        candidates.play(int(forward(scorer, candidates.features)[: candidates.count].argmax()))
        turn += 1
        if turn % 1000 == 0:
            on_progress(candidates.progress)
    return candidates.decisions()


class Policy(Dispatcher):
    """For the live loop."""

    def __init__(self, model: Model, seed: int, agent: Agent | None = None) -> None:
        self._scorer = _scorer(agent or shipped("survey"), SurveyCandidates.FEATURES)
        self._forecast = new_forecast(model, nearest_fields(model), CANDIDATES)
        self._features = np.zeros((CANDIDATES, len(SurveyCandidates.FEATURES)), np.float32)

    def choose(self, model: Model, state: State) -> int:
        refresh(model, state, self._forecast)
        count = list_candidates(model, state, self._forecast, self._features)
        scores = forward(self._scorer, self._features)[:count]
        return int(self._forecast.offers[scores.argmax()].row) if count else NOTHING


def _scorer(agent: Agent, features: tuple[str, ...]) -> Layers:
    agent.require("features", list(features))
    return stored_layers(agent, "scorer", len(features))
