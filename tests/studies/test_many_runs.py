import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from samples import EXAMPLES, at, keck_night, small_survey
from scipy import stats

from skysched import InputError, compare, realise, solve, train
from skysched.core.parallel import run_all
from skysched.families import random_night
from skysched.survey.planners.forecast import Forecasting

REPEATABLE = "score", "bound", "visits", "completion", "nine_tenths_night"


def survey():
    return small_survey(120, 8, columns={"goal_s": 300}, weather="simulated")


def repeatable(realisations):
    return {key: realisations.measures[key].tolist() for key in REPEATABLE}


def test_compared_schedulers_meet_the_same_weather():
    result = compare(survey(), ["forecast", "random"], seeds=4, seed=2, workers=1)
    plan = solve(survey().with_weather("simulated", 3), "random", seed=3)
    assert (result.score[1, 1], result.bound[1, 1]) == (plan.score, plan.bound)
    assert (result.bound[0] == result.bound[1]).all()
    paired = stats.ttest_rel(result.share[1], result.share[0]).confidence_interval()
    assert result.summary()["schedulers"]["random"]["lead_interval"] == pytest.approx(list(paired))


def test_the_compare_command(run, tmp_path):
    night = EXAMPLES / "messier.csv", "--telescope", "keck1", "--date", "2027-02-06"
    options = "--seeds", 6, "--iterations", 500, "--workers", 1, "-o", "runs.csv", "-o", "runs.svg"
    done = run("compare", *night, "--scheduler", "search,random", "--scheduler", "greedy", *options)
    assert "Best: search" in done.out
    assert len((tmp_path / "runs.csv").read_text().splitlines()) == 1 + 3 * 6
    assert "Did you mean greedy?" in run("compare", *night, "--scheduler", "gready").err


def test_a_run_that_misses_a_required_target_scores_nothing():
    targets = {"ra_deg": [150, 150], "dec_deg": 20, "priority": [1, 99], "required": [1, 0]}
    night = keck_night(
        targets | {"earliest_s": [at("10:05"), np.nan]}, start="10:00Z", end="10:30Z"
    )
    assert compare(night, "search,greedy", seeds=1, iterations=50).score.tolist() == [[1], [0]]


def test_a_format_for_targets_is_refused_before_the_work(run):
    done = run("compare", EXAMPLES / "messier.csv", "--telescope", "keck1", "-o", "runs.txt")
    assert (done.status, "Cannot tell the format" in done.err) == (2, True)


def test_realisations_say_when_a_survey_finishes():
    easy = small_survey(40, 12, columns={"goal_s": 400, "exposure_s": 300})
    easy = easy.targets.take(np.flatnonzero(np.abs(easy.targets.ra_deg - 170) < 70))
    problem = type(survey())(easy, survey().telescope, "2027-03-10", 12)
    result = realise(problem, 5, seed=7, workers=1)
    plans = [solve(problem.with_weather("simulated", seed)) for seed in range(7, 12)]
    assert result.measures["finishing_night"].tolist() == [
        plan.columns["night"][-1] for plan in plans
    ]
    median_night = int(np.median(result.measures["finishing_night"]))
    assert result.percentiles()["finishing_date"]["p50"] == f"2027-03-{9 + median_night}"
    assert result.summary()["finished_share"] == 1


def test_the_realisations_command_for_a_survey_that_cannot_finish(run, tmp_path):
    run("fields", "--count", 300, "--exposure", 90, "--goal", 900, "-o", "f.csv")
    words = (
        "survey",
        "f.csv",
        "--telescope",
        "blanco",
        "--nights",
        3,
        "--realisations",
        4,
        "--workers",
        1,
    )
    summary = json.loads(run(*words, "--json", "-o", "odds.html", "-o", "odds.csv").out)
    assert (summary["finished_share"], summary["percentiles"]["finishing_date"]["p10"]) == (0, None)
    assert "not in time" in (tmp_path / "odds.html").read_text()


def test_local_processes_give_what_one_process_gives():
    problem = small_survey(60, 3, objective=lambda depth: np.log1p(depth))
    assert repeatable(realise(problem, 3, workers=2)) == repeatable(realise(problem, 3, workers=1))


def test_of_several_seeds_the_best_agent_is_kept(tmp_path):
    night, options = random_night(0, 40), {"iterations": 60}
    best = train(night, "q-learning", seeds=3, workers=1, checkpoint=tmp_path / "q.h5", **options)
    assert best.evaluations[-1, 1] == max(
        train(night, "q-learning", seed=n, **options).evaluations[-1, 1] for n in range(3)
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"q.seed{n}.h5" for n in range(3)]


def test_a_workers_error_arrives_as_ours():
    with pytest.raises(InputError, match="A table for 120 fields"):
        compare(survey(), ["sarsa"], seeds=2, workers=2)
    with pytest.raises(InputError, match="A worker died"):
        run_all(os._exit, [1, 1], workers=2)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, on loopback. Its address, and the workers."""
    from distributed import Client

    def start(*words):
        loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [
            sys.executable,
            "-m",
            "dask",
            *words,
            *loopback,
            "--scheduler-file",
            str(address),
        ]
        process = running.enter_context(
            subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)
        )
        running.callback(process.kill)
        return process

    address = tmp_path / "scheduler.json"
    with ExitStack() as running:
        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=str(address), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            found = client.scheduler.address
        yield found, workers


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(cluster, tmp_path):
    address, workers = cluster

    def fatal_once(problem, budget, seed):
        """The first worker to reach seed 4 is killed in the middle of it."""
        if seed == 4 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

        return Forecasting.schedule(problem, budget, seed)

    remote = realise(survey(), 8, fatal_once, cluster=address)
    assert repeatable(remote) == repeatable(realise(survey(), 8, workers=1))
    assert sorted(worker.poll() or 0 for worker in workers) == [-signal.SIGKILL, 0]
    there, here = (
        compare(random_night, ["search"], seeds=2, iterations=300, **where)
        for where in ({"cluster": address}, {"workers": 1})
    )
    assert there.score.tolist() == here.score.tolist()
