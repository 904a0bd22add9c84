import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from samples import random_targets, small_survey

from skysched import Night, Survey, Targets, Telescope, check, solve

FORMS = [
    ("Night", "candidates"),
    ("Night", "physical"),
    ("Night", "poster"),
    ("Survey", "physical"),
    ("Survey", "candidates"),
    ("Survey", "thesis"),
]


def problem_for(kind, size=60):
    if kind == "Night":
        return Night(random_targets(size), Telescope.load("keck1"), "2027-02-18")
    return small_survey(size, 2, weather="simulated", bands="gi")


def play(env, choose, seed=0):
    (observation, _), total, over = env.reset(seed=seed), 0.0, False
    while not over:
        assert observation in env.observation_space
        observation, reward, over, _, _ = env.step(choose(env.unwrapped))
        total += reward
    return total


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # The poster's range is 0 to 1.
@pytest.mark.parametrize(("kind", "form"), FORMS)
def test_gymnasium_accepts_every_form(kind, form):
    check_env(gymnasium.make(f"skysched/{kind}-v0", problem=problem_for(kind), form=form).unwrapped)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("mode", ["sync", "async", "vector_entry_point"])
@pytest.mark.parametrize(("kind", "form"), FORMS)
def test_vector_wrappers(kind, form, mode):
    envs = gymnasium.make_vec(f"skysched/{kind}-v0", 2, mode, problem=problem_for(kind), form=form)
    assert len(envs.reset(seed=0)[1]["action_mask"]) == 2
    envs.action_space.seed(0)
    ended = sum(envs.step(envs.action_space.sample())[2].sum() for _ in range(700))
    envs.close()
    assert ended >= 2


@pytest.mark.parametrize("kind", ["Night", "Survey"])
def test_rewards_add_up_to_the_score_of_a_sound_plan(kind):
    env, random = (
        gymnasium.make(f"skysched/{kind}-v0", problem=problem_for(kind), render_mode="ansi"),
        np.random.default_rng(0),
    )
    total = play(env, lambda env: random.choice(np.flatnonzero(env.action_masks())))
    plan = env.unwrapped.plan()
    assert 0 < total == pytest.approx(plan.score, rel=1e-5)
    assert check(plan, plan.problem).violations == []
    assert f"{len(plan)} visits" in env.render()


@pytest.mark.parametrize("kind", ["Night", "Survey"])
def test_the_default_form_does_not_grow_with_the_problem(kind):
    small, large = (
        gymnasium.make(f"skysched/{kind}-v0", problem=problem_for(kind, n)) for n in (5, 900)
    )
    assert (
        small.observation_space
        == large.observation_space
        == gymnasium.make(f"skysched/{kind}-v0").observation_space
    )


def test_the_seed_draws_the_weather():
    env = gymnasium.make("skysched/Survey-v0", problem=problem_for("Survey"))
    totals = [play(env, lambda env: 0, seed) for seed in (1, 1, 2)]
    assert totals[0] == totals[1] != totals[2]


def test_the_posters_action_1_is_greedy():
    env = gymnasium.make(
        "skysched/Night-v0", problem=(night := problem_for("Night")), form="poster"
    )
    play(env, lambda env: np.ones(1, "f4"))
    assert env.unwrapped.plan().order == solve(night, "greedy").order


def test_the_thesis_form_penalises_and_flags():
    fields = Targets(ra_deg=[100, 280], dec_deg=-30, exposure_s=600)
    survey = Survey(fields, Telescope.load("blanco"), "2027-03-10", 1, sky="simple", end="01:00Z")
    env = gymnasium.make("skysched/Survey-v0", problem=survey, form="thesis", penalty=7)
    start, _ = env.reset()
    assert env.unwrapped.action_masks().tolist() == [True, False]
    state, reward, _, _, info = env.step(1)
    assert (reward, info["invalid_action"], state["pointing"]) == (-7, True, 2)
    assert state["time"] - start["time"] == pytest.approx(
        (600 + survey.telescope.instrument.readout_s) / 86_400
    )
    state, reward, _, _, info = env.step(0)
    assert reward == pytest.approx((600 * state["t_eff"][0]) ** 0.75, rel=1e-5)
    while not (outcome := env.step(0))[2]:
        assert (outcome[4]["invalid_action"], outcome[4]["time_overflow"]) == (False, False)
    assert (outcome[4]["invalid_action"], outcome[4]["time_overflow"]) == (False, True)
