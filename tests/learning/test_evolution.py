import json

import numpy as np
import pytest

from skysched import InputError, LiveSurvey, check, read_agent, solve, train
from skysched.families import random_cadence, random_signal_night
from skysched.learning.strategy import Strategy


def test_the_strategy_climbs_a_noisy_hill():
    random, top = np.random.default_rng(0), np.array([2.0, -1.0, 0.5])
    strategy = Strategy(np.zeros(3), 0.5, 0.25, random)
    for turn in range(400):
        trials = strategy.ask(2)
        strategy.tell(
            100 - ((trials - top) ** 2).sum(axis=1) + random.normal(0, 0.3, 4), turn / 400
        )
    assert strategy.best == pytest.approx(top, abs=0.15)


def test_it_passes_greedy_from_the_physical_form_and_its_evaluations_show_it():
    agent = train("signal", "evolution", form="physical", iterations=3000)
    nights = [random_signal_night(seed) for seed in range(6)]
    assert np.mean([solve(n, policy=agent).score / solve(n, "greedy").score for n in nights]) > 1.05
    steps, shares = agent.evaluations.T
    assert (steps[0], steps[-1]) == (0, agent.steps)
    assert (np.diff(steps) > 0).all()
    assert shares[0] + 0.1 < shares[-1] < 1


@pytest.mark.parametrize("form", ["blocks", "physical", "candidates"])
def test_an_agent_for_cadence_is_saved_widened_and_plans_soundly(form, tmp_path):
    survey = random_cadence(1, 300, 3)
    train(survey, "evolution", form=form, iterations=4).write(tmp_path / "linear.h5")
    wide = train(survey, "evolution", width=4, iterations=4, resume=tmp_path / "linear.h5")
    assert wide.steps > read_agent(tmp_path / "linear.h5").steps > 0
    assert (wide.settings["form"], wide.arrays["bias"].size) == (form, 4)
    plan = solve(survey, policy=wide)
    assert (len(plan) > 0, check(plan, survey).violations) == (True, [])


def test_an_untrained_block_policy_is_the_planner():
    survey = random_cadence(2, 400, 5)
    agent = train(survey, "evolution", iterations=2)
    agent.arrays["linear"][:] = 0
    assert solve(survey, policy=agent).order == solve(survey, "forecast").order
    assert solve(survey, "policy").order != solve(survey, "forecast").order
    assert LiveSurvey(survey, "policy").score == 0


def test_the_command_counts_steps_and_draws_its_evaluations(run, tmp_path):
    words = "train", "--family", "signal", "--scheduler", "evolution", "--form", "physical"
    told = json.loads(run(*words, "--iterations", 64, "-o", "a.npz", "-o", "a.png", "--json").out)
    assert told["steps"] == told["evaluations"][-1][0] > 64
    assert (tmp_path / "a.png").stat().st_size > 5000


@pytest.mark.parametrize(
    ("scheduler", "options", "message"),
    [
        ("evolution", {"form": "blocks"}, "needs a survey with a cadence"),
        ("evolution", {"form": "physics"}, "physical"),
        ("evolution", {"width": -1}, "Give 0"),
        ("q-learning", {"form": "physical"}, "Only evolution"),
    ],
)
def test_bad_options_are_explained(scheduler, options, message):
    with pytest.raises(InputError, match=message):
        train(random_signal_night(0, 10), scheduler, iterations=2, **options)


def test_a_short_cadence_under_weather_is_planned_by_the_policy_which_sees_no_future():
    one = random_cadence(4, 300, 4)
    change_s = one.origin_s + 1.5 * 86_400
    later, other = one.conditions.time_s >= change_s, one.with_weather("simulated", 5).conditions
    spliced = type(other)(
        *(np.where(later, b, a) for a, b in zip(one.conditions, other, strict=True))
    )
    plans = [solve(survey) for survey in (one, one.with_weather(spliced))]
    before = [plan.visits.target[plan.visits.end_s <= change_s].tolist() for plan in plans]
    assert (plans[0].scheduler, len(before[0]) > 100) == ("policy", True)
    assert before[0] == before[1]
    assert check(plans[0], one).violations == []
    assert solve(one.with_weather("clear")).scheduler == "forecast"
