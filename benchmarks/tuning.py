"""Tune the cadence planner's constants, with the strategy and the surveys that train its policy.

python benchmarks/tuning.py EPISODES
"""

import sys

import numpy as np

from skysched.families import random_cadence
from skysched.learning.learner import FIRST_TRAINING_SEED
from skysched.learning.strategy import Strategy
from skysched.survey.cadence.constants import STEPS, Constants
from skysched.survey.planners.blocks import ByBlocks
from skysched.survey.state import NEVER

PAIRS = 2


def constants(steps):
    return Constants().moved(dict(zip(STEPS, steps, strict=True)))


def score(survey, steps):
    state = survey.new_state()
    planner = ByBlocks(survey.model, 0)
    planner.workspace = planner.workspace._replace(constants=constants(steps))
    planner.run(survey.model, state, NEVER)
    return state.clock[0].score


if __name__ == "__main__":
    rounds = int(sys.argv[1]) // (2 * PAIRS)
    strategy = Strategy(np.zeros(len(STEPS)), 0.6, 0.25, np.random.default_rng(0))
    for turn in range(rounds):
        survey = random_cadence(FIRST_TRAINING_SEED + turn)
        strategy.tell(
            np.array([score(survey, steps) for steps in strategy.ask(PAIRS)]), turn / rounds
        )
        if turn % 50 == 49 or turn == rounds - 1:
            print(
                {
                    name: round(float(value), 3)
                    for name, value in constants(strategy.best)._asdict().items()
                },
                flush=True,
            )
