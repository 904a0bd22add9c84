"""A trained network picks among the game's candidates. By default, with the shipped weights."""

from pathlib import Path
from typing import Any

import numpy as np

from skysched.budget import Budget
from skysched.game import CANDIDATES
from skysched.learning.agents import Agent, read_agent
from skysched.learning.games import GAMES
from skysched.learning.networks import Layers, forward, stored_layers
from skysched.problem import Decisions
from skysched.survey.game import list_candidates
from skysched.survey.outlook import new_outlook, refresh
from skysched.survey.problem import Survey
from skysched.survey.step import NOTHING, State


def shipped(kind: str) -> Agent:
    return read_agent(Path(__file__).with_name("weights") / f"{kind}.npz")


def schedule(problem: Any, budget: Budget, seed: int) -> Decisions:
    return act(problem, shipped(problem.kind), budget)


def act(problem: Any, agent: Agent, budget: Budget | None = None) -> Decisions:
    scorer, game, turn = _scorer(agent), GAMES[problem.kind](problem), 0
    while game.count:
        game.play(int(forward(scorer, game.features)[: game.count].argmax()))
        turn += 1
        if budget and turn % 1000 == 0:
            budget.on_progress(game.progress)
    decisions: Decisions = game.decisions()
    return decisions


class Pilot:
    """For the live loop."""

    def __init__(self, survey: Survey, seed: int, agent: Agent | None = None) -> None:
        self._scorer = _scorer(agent or shipped("survey"))
        self._model, self._outlook = (
            survey.model,
            new_outlook(survey.model, CANDIDATES),
        )
        self._features = np.zeros((CANDIDATES, len(GAMES["survey"].FEATURES)), np.float32)

    def choose(self, state: State) -> int:
        refresh(self._model, state, self._outlook)
        count = list_candidates(self._model, state, self._outlook, self._features)
        scores = forward(self._scorer, self._features)[:count]
        return int(self._outlook.offers[scores.argmax()].row) if count else NOTHING


def _scorer(agent: Agent) -> Layers:
    features = GAMES[agent.kind].FEATURES
    agent.require("features", list(features))
    return stored_layers(agent, "scorer", len(features))
