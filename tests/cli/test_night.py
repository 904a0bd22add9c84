import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from samples import EXAMPLES

LIST = EXAMPLES / "messier.csv"
TONIGHT = "--telescope", "palomar200", "--date", "2027-02-06"
QUICK = *TONIGHT, "--iterations", 3000


def test_the_table_accounts_for_every_target(run):
    result = run("night", LIST, *QUICK)
    assert result.status == 0
    for row in csv.DictReader(LIST.read_text().splitlines()):
        assert f" {row['name']} " in result.out.replace(",", " ")
    assert "First in priority: M42, M51." in result.out
    assert "Unused columns: object." in result.out


def test_the_summary_agrees_with_the_file(run):
    summary = json.loads(run("night", LIST, *QUICK, "--json", "-o", "plan.csv").out)
    rows = list(csv.DictReader(Path("plan.csv").read_text().splitlines()))
    assert 0 < summary["score"] <= summary["bound"]
    assert summary["visits"] == len(rows) == 42 - len(summary["dropped"])
    assert "Whirlpool Galaxy" in {row["object"] for row in rows}


@pytest.mark.parametrize(
    "name", ["a.csv", "a.ecsv", "a.fits", "a.json", "a.starlist", "a.sispi.json"]
)
def test_check_accepts_each_kind_of_plan(run, name):
    planned = json.loads(run("night", LIST, *QUICK, "--json", "-o", name).out)
    result = run("check", name, LIST, "--telescope", "palomar200", "--json")
    assert (result.status, json.loads(result.out)["score"]) == (0, pytest.approx(planned["score"]))


def test_check_exits_with_1_and_names_the_line(run, saved):
    result = run("check", saved("target;start\nM42;04:00\nM1;04:01\n", "mine.csv"), LIST, *TONIGHT)
    assert result.status == 1
    assert "mine.csv, line 3: M1 overlaps the visit before" in result.out


def test_replanning_takes_names_a_pointing_and_the_conditions(run, saved):
    now = (
        "--start",
        "23:00 local",
        "--pointing",
        "05:35:17,-05:23:28",
        "--seeing",
        1.4,
        "--scale-exposures",
    )
    result = run(
        "night", LIST, *QUICK, *now, "--done", "M1,m 42", "--done", saved("M51\nM81\n"), "--json"
    )
    dropped = json.loads(result.out)["dropped"]
    assert [d["name"] for d in dropped if d["reason"] == "already observed"] == [
        "M1",
        "M42",
        "M51",
        "M81",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv", *TONIGHT], "Cannot read missing.csv"),
        ([LIST, "--telescope", "kek1"], "Did you mean keck1"),
        ([LIST, *TONIGHT, "--date", "1850-01-01"], "1972 to 2100"),
        ([LIST, *TONIGHT, "--scheduler", "serch"], "Did you mean search"),
        ([LIST, *TONIGHT, "--time-limit", 0], "above 0"),
        ([LIST, *TONIGHT, "--start", "09:00Z", "--end", "08:00Z"], "No dark time"),
        ([LIST, *TONIGHT, "-o", "plan.doc"], "Cannot tell the format"),
        ([LIST, *TONIGHT, "-o", "nowhere/plan.csv"], "no folder"),
        (["list.csv", *TONIGHT], "list.csv, line 2: A has no exposure time"),
        (["list.csv", *TONIGHT, "--exposure", 60, "-o", "./list.csv"], "is an input"),
    ],
)
def test_bad_input_gets_one_message_and_touches_nothing(run, saved, tmp_path, arguments, message):
    before = {saved("name,ra,dec\nA,150,20\n"): None, saved("precious", "plan.csv"): None}
    before = {path: path.read_text() for path in before}
    result = run("night", *arguments, "-o", "plan.csv")
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert {path: path.read_text() for path in tmp_path.iterdir()} == before


def test_targets_shows_how_a_list_was_read(run):
    result = run("targets", LIST, "-o", "again.ecsv")
    assert "83.633333" in result.out
    assert "ra from 'ra'" in result.out
    assert json.loads(run("targets", "again.ecsv", "--json").out)["rows"] == 42


def test_help_loads_no_heavy_library():
    code = "import sys, skysched.cli; print({'numba', 'astropy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
