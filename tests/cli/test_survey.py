import json

import pytest

SEASON = (
    "--telescope",
    "blanco",
    "--date",
    "2027-03-01",
    "--nights",
    4,
    "--weather",
    "simulated",
    "--seed",
    3,
)


@pytest.fixture
def fields(run):
    run(
        "fields",
        "--count",
        400,
        "--dec-max",
        0,
        "--exposure",
        90,
        "--goal",
        200,
        "--bands",
        "gi",
        "-o",
        "f.csv",
    )
    return "f.csv"


def test_a_plan_is_written_and_checks(run, fields):
    summary = json.loads(run("survey", fields, *SEASON, "--json", "-o", "plan.csv").out)
    judged = run("check", "plan.csv", fields, *SEASON, "--json")
    assert (judged.status, json.loads(judged.out)["score"]) == (0, pytest.approx(summary["score"]))
    assert summary["visits"] == sum(band["visits"] for band in summary["bands"].values())
    assert run("check", "plan.csv", fields, *SEASON, "--max-airmass", 1.01).status == 1


def test_the_summary_reads_as_text(run, fields):
    out = run("survey", fields, *SEASON).out
    for words in ("goal objective", "At goal", "Shutter open", "mean slew", "of the best possible"):
        assert words in " ".join(out.split())
