import re
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from samples import EXAMPLES, small_survey

from skysched import (
    Decisions,
    InputError,
    Night,
    Plan,
    Survey,
    Targets,
    Telescope,
    check,
    read_targets,
    solve,
)
from skysched.families import FAMILIES, random_night, random_signal_night, random_survey
from skysched.learning.policy import features_of, shipped
from skysched.sources.thesis.tables import Sizes


def thesis_case(name):
    fields, telescope = read_targets(EXAMPLES / name), Telescope.load(EXAMPLES / "thesis.toml")
    return Survey(fields, telescope, "2018-09-22", 1, start="23:37Z", sky="simple")


@pytest.fixture(scope="module")
def lure():
    """The nearest target takes the whole night. Two further off are worth three times it."""
    transition_s = np.full((4, 4), 10.0)
    transition_s[0, 1] = transition_s[2, 3] = transition_s[3, 2] = transition_s[1:, 0] = 0
    arrays = {"earliest_start_s": 0, "latest_start_s": 100, "length_s": 100}
    return Night.from_arrays(
        priority=[2, 3, 3], duration_s=[95, 40, 40], transition_s=transition_s, **arrays
    )


@pytest.fixture(scope="module")
def setting_field():
    """The low field is about to set, and greedy turns to it too late. With its best score."""
    fields = Targets(ra_deg=[118, 165], dec_deg=-30, exposure_s=900, priority=[1.1**4, 1])
    telescope = Telescope.load(EXAMPLES / "thesis.toml")
    survey = Survey(fields, telescope, "2027-03-10", 1, start="04:20Z", end="06:27Z", sky="simple")
    scores = []
    for order in product(range(2), repeat=8):
        with suppress(ValueError):
            scores.append(Plan(survey, Decisions.without_waiting(order)).score)
    return survey, max(scores)


@pytest.mark.parametrize(
    ("learner", "episodes"),
    [
        ("q-learning", 300),
        ("ddpg", 300),
        ("genetic", 5),
        ("actor-critic", 9000),
        ("double-dqn", 9000),
    ],
)
def test_a_learner_finds_the_night_that_greedy_misses(lure, learner, episodes):
    assert solve(lure, "greedy").score == 2
    assert solve(lure, learner, iterations=episodes).score == lure.bound == 6


@pytest.mark.parametrize(
    ("learner", "episodes"),
    [
        ("q-learning", 20_000),
        ("sarsa", 20_000),
        ("policy-iteration", 50),
    ],
)
def test_a_learner_finds_the_survey_that_greedy_misses(setting_field, learner, episodes):
    survey, optimum = setting_field
    assert solve(survey, "greedy").score < 0.995 * optimum
    for seed in range(2):
        assert solve(survey, learner, iterations=episodes, seed=seed).score == pytest.approx(
            optimum
        )


@pytest.mark.parametrize("learner", ["actor-critic", "double-dqn"])
def test_training_improves_a_policy(learner):
    night = random_signal_night(1, 100)
    before = [solve(night, learner, iterations=1, seed=seed).score for seed in range(2)]
    after = [solve(night, learner, iterations=1000, seed=seed).score for seed in range(2)]
    assert np.mean(after) > 1.01 * np.mean(before)


def test_the_thesis_cases():
    two, three = thesis_case("thesis-two.csv"), thesis_case("thesis-three.csv")
    assert solve(two, "greedy").order.count(1) == pytest.approx(21, abs=1)
    assert solve(three, "greedy").order.count(1) == pytest.approx(34, abs=1)
    assert (Sizes.of(2).states, Sizes.of(3).states) == (1800, 13_500)
    for survey, learner in product((two, three), ("q-learning", "policy-iteration")):
        assert solve(survey, learner).score >= 0.99 * solve(survey, "greedy").score


def test_astroplan_plans_a_survey_from_greedys_counts():
    survey = thesis_case("thesis-two.csv")
    plan = solve(survey, "astroplan")
    assert check(plan, survey).violations == []
    assert 30 <= len(plan) <= len(solve(survey, "greedy"))


@pytest.mark.parametrize("learner", ["q-learning", "sarsa", "policy-iteration"])
def test_a_table_that_cannot_fit_is_refused(learner):
    with pytest.raises(InputError, match=r"300 fields needs 10\^216 entries.*forecast"):
        solve(small_survey(), learner)


@pytest.mark.parametrize("form", ["", "physical"])
@pytest.mark.parametrize("family", ["night", "signal", "survey", "cadence"])
def test_the_shipped_weights_match_the_features_and_record_their_training(family, form):
    problem = FAMILIES[family](0)
    agent = shipped(problem, form)
    assert agent.settings["features"] == list(features_of(problem, agent.settings.get("form")))
    assert re.match(r"skysched train .*--family ", agent.settings["command"])
    assert agent.settings["seed"] == 0


def test_the_shipped_night_policy_closes_half_the_way_from_greedy_to_search():
    settings = {"greedy": {}, "policy": {}, "search": {"iterations": 3000}}
    nights = [random_night(seed) for seed in range(8)]
    greedy, policy, search = (
        np.mean([solve(night, name, **settings[name]).score / night.bound for night in nights])
        for name in settings
    )
    assert policy > (greedy + search) / 2


def test_the_shipped_survey_policy_beats_greedy_rate():
    survey = random_survey(
        3, 1000, 20, sky="full", bands="gri", weather="simulated", objective="volume"
    )
    plan = solve(survey, "policy")
    assert check(plan, survey).violations == []
    assert plan.score > 1.01 * solve(survey, "greedy-rate").score
