import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import EXAMPLES, small_survey

from skysched import InputError, read_agent, solve, train
from skysched.families import random_night
from skysched.learning.training import Interrupted

THESIS = (
    *(EXAMPLES / "thesis-two.csv", "--telescope", EXAMPLES / "thesis.toml"),
    *("--date", "2018-09-22", "--nights", 1, "--sky", "simple"),
)
CASES = [
    *[
        ("survey", name)
        for name in ("q-learning", "sarsa", "policy-iteration", "actor-critic", "evolution")
    ],
    *[
        ("night", name)
        for name in ("q-learning", "ddpg", "actor-critic", "double-dqn", "evolution")
    ],
]


def problem_of(kind):
    return random_night(0, 30) if kind == "night" else small_survey(3, 1)


@pytest.mark.parametrize(("kind", "learner"), CASES)
def test_an_agent_repeats_is_saved_and_resumes(kind, learner, tmp_path):
    problem = problem_of(kind)
    agent, again = (train(problem, learner, iterations=3, seed=4) for _ in range(2))
    assert all(np.array_equal(agent.arrays[name], again.arrays[name]) for name in agent.arrays)
    assert agent.steps == agent.evaluations[-1, 0] > 0
    for path in (tmp_path / "agent.h5", tmp_path / "agent.npz"):
        agent.write(path)
        assert solve(problem, policy=path).order == solve(problem, policy=agent).order
        resumed = train(problem, learner, iterations=3, resume=path)
        assert len(resumed.curve) > len(agent.curve)
        assert resumed.curve[: len(agent.curve)] == pytest.approx(agent.curve)


def test_resuming_starts_from_what_was_learned():
    survey = problem_of("survey")
    learned = train(survey, "q-learning", iterations=20_000)
    fresh = train(survey, "q-learning", iterations=50)
    resumed = train(survey, "q-learning", iterations=50, resume=learned)
    assert resumed.curve[-50:].mean() > 1.05 * fresh.curve.mean()


def test_ctrl_c_keeps_the_work(tmp_path):
    def interrupt(share):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted):
        train(
            problem_of("survey"), "sarsa", checkpoint=tmp_path / "agent.h5", on_progress=interrupt
        )
    assert 6000 < len(read_agent(tmp_path / "agent.h5").curve) < 8000


def test_the_commands_train_plot_and_plan(run, tmp_path):
    trained = run(
        "train", *THESIS, "--scheduler", "q-learning", "-o", "q.h5", "-o", "q.png", "--json"
    )
    planned = run("survey", *THESIS, "--policy", "q.h5", "--json")
    assert json.loads(trained.out)["score"] == json.loads(planned.out)["score"] > 0
    assert (tmp_path / "q.png").read_bytes().startswith(b"\x89PNG")
    assert "needs a file" in run("train", *THESIS, "--scheduler", "sarsa").err


def test_ctrl_c_spares_an_agent_that_is_already_there(run, saved, monkeypatch, tmp_path):
    def interrupt(budget, episodes):
        raise KeyboardInterrupt

    words = "train", *THESIS, "--scheduler", "sarsa", "-o", saved("finished", "q.h5")
    with monkeypatch.context() as patched:
        patched.setattr("skysched.core.budget.Budget.spent", interrupt)
        assert run(*words).status == 130
    assert (tmp_path / "q.h5").read_text() == "finished"
    assert run(*words, "--resume", "q.partial.h5", "--iterations", 5).status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["q.h5"]
    assert len(read_agent(tmp_path / "q.h5").curve) > 5


def test_an_agent_is_refused_for_another_problem():
    agent = train(problem_of("survey"), "q-learning", iterations=1)
    with pytest.raises(InputError, match="trained with other fields"):
        solve(small_survey(2, 1), policy=agent)
    with pytest.raises(InputError, match="this is a night"):
        solve(problem_of("night"), policy=agent)


def test_a_later_format_is_refused(tmp_path):
    np.savez(tmp_path / "agent.npz", header=json.dumps({"version": 3}))
    with pytest.raises(InputError, match="later skysched"):
        read_agent(tmp_path / "agent.npz")


@pytest.fixture(scope="module", params=[".h5", ".npz"])
def stored(request, tmp_path_factory):
    night, path = problem_of("night"), tmp_path_factory.mktemp("agents") / f"agent{request.param}"
    train(night, "q-learning", iterations=200).write(path)
    return night, path, path.read_bytes(), solve(night, policy=path).order


@settings(max_examples=150)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_corrupt_agent_is_refused_or_unharmed(stored, where, bits):
    night, path, content, order = stored
    place = int(where * len(content))
    flipped = bytes([content[place] ^ bits]) + content[place + 1 :]
    path.write_bytes(content[:place] + (flipped if bits else b""))
    try:
        planned = solve(night, policy=path).order
    except InputError:
        return
    assert planned == order


def test_policies_plan_without_jax_and_training_says_how_to_get_it():
    script = """
import sys
sys.modules["jax"] = None
import skysched
from skysched.families import random_night
print(len(skysched.solve(random_night(0), "policy")))
skysched.solve(random_night(0), "ddpg")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert int(done.stdout) > 10
    assert 'pip install ".[train]"' in done.stderr


def test_a_run_spares_a_checkpoint_that_is_not_its_own(run, saved, tmp_path):
    saved("finished", "q.h5"), saved("interrupted", "q.partial.h5")
    assert (
        run("train", *THESIS, "--scheduler", "sarsa", "--iterations", 5, "-o", "q.h5").status == 0
    )
    assert (tmp_path / "q.partial.h5").read_text() == "interrupted"
