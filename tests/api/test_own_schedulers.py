"""Nothing public reaches a kernel unchecked."""

import numpy as np
import pytest
from samples import KECK, keck_night, small_survey

from skysched import (
    Decisions,
    Footprint,
    InputError,
    LiveSurvey,
    Plan,
    Problem,
    Telescope,
    Visit,
    check,
    solve,
)
from skysched.families import random_night
from skysched.model.columns import ExposureTable
from skysched.night.episode import list_choices, new_episode, visit
from skysched.sky.weather import Weather

PROBLEMS = {
    "night": lambda: random_night(0, 40),
    "survey": lambda: small_survey(60, 2, weather="simulated"),
}


def sharpest_first(problem, budget, seed):
    episode = problem.episode()
    while len(choices := episode.choices()):
        episode.visit(choices.target[choices.tau.argmax()])
    return episode.decisions()


@pytest.mark.parametrize("kind", PROBLEMS)
def test_one_scheduler_serves_every_problem(kind):
    problem = PROBLEMS[kind]()
    plan = solve(problem, sharpest_first)
    assert isinstance(problem, Problem)
    assert (len(plan) > 3, plan.scheduler, check(plan, problem).violations) == (
        True,
        "sharpest_first",
        [],
    )


@pytest.mark.parametrize("kind", PROBLEMS)
@pytest.mark.parametrize(
    ("target", "time_s"),
    [(10**9, None), (-5, None), (0.5, None), ("a", None), (0, np.nan), (0, np.inf)],
)
def test_a_bad_visit_is_refused_and_changes_nothing(kind, target, time_s):
    episode = PROBLEMS[kind]().episode()
    before = episode.choices().start_s.tolist()
    with pytest.raises(InputError):
        episode.visit(target, time_s)
    assert episode.choices().start_s.tolist() == before


@pytest.mark.parametrize("kind", PROBLEMS)
@pytest.mark.parametrize(
    "decisions", [([0, 1, 2], [0]), ([[0]], [[0]]), ([0], [np.nan]), ([2**70], [0])]
)
def test_bad_decisions_are_refused(kind, decisions):
    with pytest.raises(InputError):
        PROBLEMS[kind]().replay(Decisions(*decisions))


@pytest.mark.parametrize("kind", PROBLEMS)
def test_a_candidate_that_is_not_there_is_refused(kind):
    with pytest.raises(InputError, match="no candidate"):
        PROBLEMS[kind]().candidates().play(10**6)


def test_the_first_releases_episode_still_plays_and_is_checked():
    night = random_night(0)
    episode = new_episode(night.model)
    for node in (10**9, -5):
        with pytest.raises(InputError, match="no node"):
            visit(night.model, episode, node, 0.0)
    with pytest.raises(InputError, match="own episode"):
        list_choices(random_night(1, 500).model, episode, True)
    while count := list_choices(night.model, episode, True):
        choices = episode.choices[:count]
        visit(night.model, episode, choices.node[choices.end_s.argmin()], 0.0)
    assert 0 < Plan(night, episode.decisions(night.model)).score <= night.bound


@pytest.mark.parametrize(
    "make",
    [
        lambda: Telescope(site=KECK).changed(slew={"rate_deg_per_s": 5e-324}),
        lambda: small_survey(weather=Weather([1.8e9, 1.9e9], [0.9], [0], [False])),
        lambda: small_survey(weather=Weather([1.8e9], [np.nan], [0], [False])),
        lambda: LiveSurvey(small_survey()).report(
            Visit("a", 1, 1, "r", 1, 1, "2027-03-11", "2027-03-11", 1, 10**9)
        ),
        lambda: keck_night({"exposure_table": ExposureTable([5], [0], [1])}),
        lambda: keck_night({"ra_deg": [], "dec_deg": []}),
        lambda: Footprint().grid(spacing_deg=1e-300),
    ],
)
def test_what_a_kernel_could_not_take_is_refused(make):
    with pytest.raises(InputError) as refusal:
        make()
    assert "--" not in str(refusal.value)
