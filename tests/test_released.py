"""What the first release wrote opens whole. The files in released/ are never made again."""

import json
from pathlib import Path

import pytest

from skysched import Night, Survey, check, read_log, read_targets, solve
from skysched.core.times import parse_time_s

RELEASED = Path(__file__).with_name("released")
TABLES = ["csv", "csv.gz", "tsv", "ecsv", "fits", "json"]
NAMES = ["HD 1", "A very long name of a target", "Étoile", "never"]


def night():
    return Night(
        read_targets(RELEASED / "targets.csv", priority="weight"),
        RELEASED / "keck1.toml",
        "2027-02-06",
    )


def survey():
    return Survey(
        RELEASED / "fields.csv",
        RELEASED / "calibrated.toml",
        "2027-03-01",
        1,
        start="03:00Z",
        end="2027-03-02T06:00",
    )


@pytest.mark.parametrize("ending", [*TABLES, "starlist", "sispi"])
def test_a_list(ending):
    targets = read_targets(RELEASED / f"targets.{ending}")
    assert (list(targets.name), list(targets.filter)) == (NAMES, ["g", "r", "", "r"])
    assert (list(targets.exposure_s), list(targets.count)) == ([600, 300, 120, 60], [2, 1, 1, 1])
    assert targets.dec_deg == pytest.approx([20, -0.5, 35.97, -80])
    if ending != "sispi":
        assert (list(targets.priority), list(targets.required)) == ([3, 1, 2, 5], [0, 1, 0, 0])
        assert (targets.visits[0], targets.min_gap_s[0], targets.max_airmass[1]) == (2, 1800, 1.8)
        assert targets.latest_s[1] == parse_time_s("2027-02-07T11:00")
        assert (targets.pm_ra_mas_per_yr[2], targets.pm_dec_mas_per_yr[2]) == pytest.approx(
            (-580, -4770), abs=0.01
        )
    if ending in TABLES:
        assert list(targets.extra["note"]) == ["=bright", "", "rapide", ""]


@pytest.mark.parametrize("ending", [*TABLES, "starlist", "sispi"])
def test_a_nights_plan(ending):
    assert check(RELEASED / f"night.{ending}", night())[2:] == (4, [])
    assert night().after(read_log(RELEASED / f"night.{ending}")).history.made(4).tolist() == [
        2,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("name", ["survey.csv", "survey.db"])
def test_a_surveys_plan(name):
    judgement = check(RELEASED / name, survey())
    assert (judgement.score, judgement.violations) == (pytest.approx(983.5, abs=0.05), [])


@pytest.mark.parametrize(
    ("name", "order"), json.loads((RELEASED / "orders.json").read_text()).items()
)
def test_an_agent_plans_as_it_did(name, order):
    problem = night() if name.startswith("night") else survey()
    assert solve(problem, policy=RELEASED / name).order == order
