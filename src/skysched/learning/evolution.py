"""`evolution`: direct search on the true score, with no gradient and no shaped reward."""

from typing import Any

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.errors import InputError, suggest
from skysched.learning import learner
from skysched.learning.agents import Agent, episodes_of
from skysched.learning.blocks import MOVED, Learned, require_cadence
from skysched.learning.policy import features_of, scorer_of
from skysched.learning.scorers import Scorer
from skysched.learning.strategy import Strategy
from skysched.model.batch import Screen
from skysched.model.problem import Playable
from skysched.survey.planners.blocks import ByBlocks
from skysched.survey.problem import has_cadence
from skysched.survey.state import NEVER

FORMS = "candidates", "physical", "blocks"
MOST_WIDTH = 64
_SPREAD = {"candidates": 0.15, "physical": 0.25, "blocks": 0.2}
_RATE = 0.25


class Learner(learner.Learner):
    DEFAULT_TIME_S = 30.0
    SCORES_SHARES = False

    def __init__(
        self,
        problems: learner.ProblemDistribution,
        seed: int,
        resumed: Agent | None,
        form: str | None = None,
        width: int | None = None,
    ) -> None:
        self._problems, self._random = problems, np.random.default_rng([seed, episodes_of(resumed)])
        problem = problems.draw(0)
        cadenced = has_cadence(problem)
        self._form = (
            form
            or (resumed and resumed.settings.get("form"))
            or ("blocks" if cadenced else "candidates")
        )
        if self._form not in FORMS:
            raise InputError(f"There is no form {self._form!r}. {suggest(self._form, FORMS)}")
        if width is not None and width not in range(MOST_WIDTH + 1):
            raise InputError(f"The width is {width}. Give 0, for a linear policy, to {MOST_WIDTH}.")
        self._features = features_of(problem, self._form)
        linear = np.zeros((len(self._features), len(MOVED) if self._form == "blocks" else 1))
        linear[0] = self._form == "candidates"  # So it begins as the planner, by merit alone.
        self._scorer = (
            scorer_of(resumed, self._features) if resumed else Scorer.new(linear, 0, self._random)
        )
        if width is not None and width != self._scorer.bias.size:
            self._scorer = Scorer.new(self._scorer.linear, width, self._random)
        # A policy that starts from nothing has far to go, and must then settle.
        rate, narrowing = (2.5 * _RATE, 0.3) if self._form == "physical" else (_RATE, 1.0)
        self._strategy = Strategy(
            self._scorer.flat, _SPREAD[self._form], rate, self._random, narrowing
        )
        # A night is quicker to play than to make.
        self._pairs = (2 if self._form != "physical" else 6) if problems.kind == "survey" else 16

    def learn(self, share: float, most_episodes: int) -> list[float]:
        problem = self._problems.draw(int(self._random.integers(1 << 30)))
        trials = self._strategy.ask(min(self._pairs, (most_episodes + 1) // 2))
        if self._form == "physical":
            scores = self._play_together(problem, self._scorer.with_values(trials))
        else:
            play = self._play_blocks if self._form == "blocks" else self._play_candidates
            scores = np.array([play(problem, self._scorer.with_values(trial)) for trial in trials])
        self._strategy.tell(scores, share)
        return [*scores]

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        settings = {"form": self._form, "features": list(self._features)}
        return self._scorer.with_values(self._strategy.best)._asdict(), settings

    def _play_together(self, problem: Playable, scorers: Scorer) -> Floats:
        size = len(scorers.linear)
        batch, scores = problem.physical(size), np.zeros(size)
        screen = Screen.blank(size, batch)
        batch.restart(np.arange(size), np.full(size, self._random.integers(1 << 30)), screen)
        while len(playing := np.flatnonzero(screen.counts)):
            merits = np.where(
                np.arange(batch.SHOWN) < screen.counts[:, None],
                scorers(screen.features)[..., 0],
                -np.inf,
            )
            batch.step(playing, merits.argmax(axis=1), screen)
            scores[playing] += screen.reward[playing]
            self.steps += len(playing)
        return scores

    def _play_candidates(self, problem: Playable, scorer: Scorer) -> float:
        candidates, score = problem.candidates(), 0.0
        while candidates.count:
            score += candidates.play(int(scorer(candidates.features[: candidates.count]).argmax()))
            self.steps += 1
        return score

    def _play_blocks(self, problem: Playable, scorer: Scorer) -> float:
        survey = require_cadence(problem)
        state, planner = survey.new_state(), ByBlocks(survey.model, 0, Learned(scorer))
        planner.run(survey.model, state, NEVER)
        self.steps += planner.blocks
        return float(state.clock[0].score)
