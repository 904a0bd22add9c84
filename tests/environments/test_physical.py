import gymnasium
import numpy as np
import pytest
from samples import broken_rules, small_survey

from skysched import check, families, reference_set, solve

PROBLEMS = {
    "signal": ("Night", lambda seed: families.random_signal_night(seed, 60)),
    "depth": (
        "Survey",
        lambda seed: small_survey(200, 2, bands="gi", weather="simulated", weather_seed=seed),
    ),
    "cadence": ("Survey", lambda seed: families.random_cadence(seed, 300, 2, weather="clear")),
}


def any_valid(random, mask):
    return (random.random(mask.shape) * mask).argmax(axis=-1)


@pytest.mark.parametrize("case", PROBLEMS)
def test_rewards_add_up_to_the_score_and_no_planner_is_asked(case, monkeypatch):
    def refuse(*arguments):
        raise AssertionError

    kind, draw = PROBLEMS[case]
    with monkeypatch.context() as patched:
        for name in ("night.problem.relax_in_time", "night.problem.relax", "survey.forecast.relax"):
            patched.setattr(f"skysched.{name}", refuse)
        env, random = (
            gymnasium.make(f"skysched/{kind}-v0", problem=draw, form="physical"),
            np.random.default_rng(0),
        )
        (observation, info), total, over = env.reset(seed=3), 0.0, False
        while not over:
            assert not observation[info["action_mask"] == 0].any()
            observation, reward, over, _, info = env.step(any_valid(random, info["action_mask"]))
            total += reward
            assert not info["invalid_action"]
    plan = env.unwrapped.plan()
    assert 0 < total == pytest.approx(plan.score, rel=1e-4)
    assert (broken_rules(plan), check(plan, plan.problem).violations) == ({}, [])


@pytest.mark.parametrize(
    ("case", "form"),
    [*((case, "physical") for case in PROBLEMS), ("signal", "candidates"), ("depth", "candidates")],
)
def test_a_batchs_episodes_are_sound_and_each_reset_brings_a_new_problem(case, form):
    kind, draw = PROBLEMS[case]
    envs = gymnasium.make_vec(
        f"skysched/{kind}-v0", 3, "vector_entry_point", problem=draw, form=form
    )
    (observation, info), random = envs.reset(seed=1), np.random.default_rng(0)
    totals, played = np.zeros(3), [[], [], []]
    while min(map(len, played)) < 2:
        observation, reward, over, _, info = envs.step(any_valid(random, info["action_mask"]))
        totals += reward
        for episode in np.flatnonzero(over):
            plan = envs.plan(episode)
            assert totals[episode] == pytest.approx(plan.score, rel=1e-4)
            assert plan.problem not in played[episode]
            played[episode].append(plan.problem)
            totals[episode] = 0
    assert observation in envs.observation_space


def test_a_batch_steps_as_one_night_does():
    night = families.random_signal_night(2, 80)
    one = gymnasium.make("skysched/Night-v0", problem=night, form="physical", penalty=2)
    many = gymnasium.make_vec("skysched/Night-v0", 2, problem=night, form="physical", penalty=2)
    one.reset(), many.reset()
    for action in [*np.random.default_rng(0).integers(24, size=300), *[0] * 99]:
        alone, together = one.step(action), many.step(np.array([0, action]))
        assert np.array_equal(alone[0], together[0][1])
        assert alone[1:4] == tuple(part[1] for part in together[1:4])
        if alone[2]:
            break
    assert alone[2]
    with pytest.raises(ValueError, match="outside"):
        many.step(np.array([0, 24]))


@pytest.mark.parametrize(
    ("kind", "form"),
    [("Night", "candidates"), ("Night", "poster"), ("Survey", "thesis"), ("Survey", "physical")],
)
def test_without_a_problem_each_reset_draws_one(kind, form):
    env, sites = gymnasium.make(f"skysched/{kind}-v0", form=form), []
    for seed in (1, None, 1):
        assert env.reset(seed=seed)[0] in env.observation_space
        sites.append(env.unwrapped.problem.telescope.site)
    assert sites[0] == sites[2] != sites[1]


@pytest.mark.parametrize("family", families.FAMILIES)
def test_the_reference_set_is_what_the_code_gives(family):
    case = reference_set(family)[1]
    problem = case.problem()
    assert problem.bound == pytest.approx(case.bound, rel=0.01)
    for scheduler in ("greedy", "physical", "forecast" if family == "cadence" else "policy"):
        assert solve(problem, scheduler).score == pytest.approx(case.scores[scheduler], rel=0.05)
