import json

import numpy as np
import pytest

from skysched import read_log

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


def test_tonights_script_is_cut_from_a_season_with_a_cadence_and_shares(run, saved):
    rows = [f"F{n},{120 + n % 20 * 4},{-50 + n // 20 * 4},30,{'ab'[n % 2]}" for n in range(200)]
    listed = saved("\n".join(["name,ra,dec,exptime,Program", *rows]))
    shares = saved("Allocations\n\nProgramme;Share\nA;60%\nB;40 %\n", "shares.csv")
    words = "--telescope", "rubin", "--date", "2027-03-01", "--nights", 9, "--bands", "ugrizy"
    words += "--cadence", 2, "--pair-gap", "900,2400", "--programmes", shares
    result = run(
        "survey",
        listed,
        *words,
        "--write-nights",
        1,
        "-o",
        "tonight.csv",
        "-o",
        "all.html",
        "--json",
    )
    summary, tonight = json.loads(result.out), read_log("tonight.csv")
    assert 900 <= summary["median_pair_gap_s"] <= 2400
    assert set(summary["programmes"]) == {"a", "b"}
    assert 0 < len(tonight) < summary["visits"] / 3
    assert np.ptp(tonight.start_s) < 43_200
    assert run("check", "tonight.csv", listed, *words).status == 0
    assert "--pair-gap" in run("survey", listed, *words, "--pair-gap", "20min").err
