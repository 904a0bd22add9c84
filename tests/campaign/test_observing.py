"""Campaigns as observers ask for them."""

import json

import numpy as np
import pytest
from samples import broken_rules, random_targets

from skysched import (
    Campaign,
    InputError,
    Night,
    Targets,
    Telescope,
    Visits,
    check,
    read_log,
    read_targets,
    realise,
    solve,
)

RUN = "--telescope", "keck1", "--date", "2027-02-06", "--iterations", 20_000
HEAD = "name,ra_deg,dec_deg,exposure_s"


def planned(targets, nights, date="2027-02-06", telescope="keck1", **options):
    campaign = Campaign(targets, telescope, date, nights, **options)
    plan = solve(campaign, iterations=60_000)
    assert check(plan, campaign).violations == []
    assert plan.score <= plan.bound
    return plan


def nights_of(plan, name):
    return plan.columns["night"][plan.visits.name == name].tolist()


def crowd(count, seed=0, **columns):
    random = np.random.default_rng(seed)
    place = {"ra_deg": random.uniform(60, 220, count), "dec_deg": random.uniform(-10, 50, count)}
    return Targets(**place | {"exposure_s": 1200} | columns)


def test_faint_targets_get_the_dark_nights():
    plan = planned(crowd(150, mag=[24, 9] * 75), 8, "2027-02-13")  # From half Moon to full.
    moon_up = plan.problem.calendar.sky.moon_altitude_deg(plan.visits.middle_s) > 0
    faint = plan.visits.target % 2 == 0
    assert faint[~moon_up].mean() > 0.85
    assert plan.columns["night"][faint].mean() < plan.columns["night"][~faint].mean() - 1


def test_a_transit_gets_the_night_on_which_it_is_whole(saved):
    text = f"{HEAD},period_d,t0_bjd,duration_h\nplanet,140,45,60,2.3,2461446.02,2\nx,140,45,6,,,\n"
    targets = read_targets(saved(text))
    plan = planned(targets, 8)
    (night,) = nights_of(plan, "planet")
    whole = [
        day + 1
        for day in range(8)
        if "planet"
        in solve(Night(targets, "keck1", f"2027-02-{6 + day:02}"), iterations=50).visits.name
    ]
    assert night in whole != [*range(1, 9)]
    assert np.ptp([plan.visits.start_s, plan.visits.end_s], axis=0).max() >= 3 * 3600


def test_all_that_a_night_can_be_asked_is_kept(saved):
    text = f"""{HEAD},filter,group,one_of,calibrator_for,asap,required,nights,weight
a,120,30,600,,pair,,,,,2,5
b,122,31,600,,pair,,,,,2,5
c,150,10,900,,,either,,,,,5
d,151,12,900,,,either,,,,,5
e,170,40,300,"g,r",,,,,,3,5
f,100,5,900,,,,,,,,5
standard,101,6,30,,,,f,,,,1
burst,200,10,600,,,,,yes,,,1
duty,80,50,3000,,,,,,yes,2,0.01
Jupiter,,,60,,,,,,,3,5
"""
    lists = [read_targets(saved(text), date="2027-02-06"), crowd(90, priority=7)]
    plan = planned(Targets.joined(lists), 3, objective="priority")
    assert nights_of(plan, "burst") == [1]
    assert len(nights_of(plan, "duty")) == 2
    assert nights_of(plan, "Jupiter") == [1, 2, 3]
    plan = planned(lists[0], 3)
    assert nights_of(plan, "a") == nights_of(plan, "b") != []
    assert len(nights_of(plan, "c") + nights_of(plan, "d")) == 1
    assert nights_of(plan, "e") == [1, 1, 2, 2, 3, 3]
    assert nights_of(plan, "standard") == nights_of(plan, "f")
    assert np.ptp(plan.visits.ra_deg[plan.visits.name == "Jupiter"]) > 0.2
    assert plan.score > 0.95 * plan.bound


def test_required_nights_that_cannot_fit_are_said_so():
    targets = Targets(ra_deg=[135], dec_deg=[40], exposure_s=60, nights=3, min_gap_d=2, required=1)
    with pytest.raises(InputError, match=r"(?s)cadence cannot fit.*do not all fit"):
        planned(targets, 4)


def test_shares_outrank_weights_and_leave_no_time_idle():
    owners = np.array(["big", "small", "few"], object)[np.repeat([0, 1, 2], [70, 70, 3])]
    targets = crowd(143, programme=owners, priority=np.where(owners == "big", 1000, 1))
    plan = planned(targets, 3, programmes={"big": 30, "small": 50, "few": 20})
    share = {name: own["share"] for name, own in plan.summary()["programmes"].items()}
    assert share["small"] > 0.48
    assert share["big"] > 0.29
    assert plan.summary()["programmes"]["few"]["completion"] == 1
    assert plan.summary()["open_shutter_fraction"] > 0.9
    assert plan.score > 0.9 * plan.bound
    assert planned(targets, 3).summary()["programmes"]["big"]["share"] > 0.8


def test_each_shortfall_has_its_reason(saved):
    text = f"""{HEAD},nights,min_gap_d,visits,min_gap_s,weight
south,135,-80,60,,,,,9
sparse,135,40,60,4,2,,,9
hurried,135,40,60,1,,5,14400,9
cheap,135,30,7200,,,,,0.001
"""
    plan = planned(Targets.joined([read_targets(saved(text)), crowd(90, priority=2)]), 3)
    kinds = {entry.name: entry.kind for entry in plan.dropped}
    assert [kinds[name] for name in ("south", "sparse", "hurried", "cheap")] == [
        "never up", "cadence cannot fit", "cadence cannot fit", "out-competed"
    ]  # fmt: skip
    assert nights_of(plan, "sparse") == [1, 3]


def test_planning_each_afternoon_keeps_the_cadence_and_loses_little():
    targets = crowd(40, nights=3, min_gap_d=2, visits=[1, 1, 1, 2] * 10, min_gap_s=1800)
    campaign = left = Campaign(targets, "keck1", "2027-02-04", 6)
    whole, done = solve(campaign, iterations=100_000), Visits.of()
    for night in range(6):
        tonight = solve(left, iterations=100_000).first_nights(1).visits
        done = Visits.joined([done, tonight])
        left = night < 5 and campaign.changed(
            done=done, date=f"2027-02-{5 + night:02}", nights=5 - night
        )
    judgement = check(done, campaign)
    assert judgement.violations == []
    assert judgement.score > 0.98 * whole.score


def test_a_night_that_is_under_way_goes_on():
    targets = crowd(30, nights=2, visits=[1, 2] * 15, min_gap_s=3600, exposure_s=900)
    first = planned(targets, 3)
    done = first.visits.take(slice(9))
    rest = solve(first.problem.after(done), iterations=20_000)
    assert check(Visits.joined([done, rest.visits]), first.problem).violations == []
    assert rest.columns["night"][0] == 1


def test_scaled_exposures_and_a_budget_of_filter_changes_hold():
    telescope = Telescope.load("palomar200").changed(limits={"max_filter_changes": 2})
    plan = planned(random_targets(150, 2), 2, telescope=telescope, scale_exposures=True)
    assert broken_rules(plan).keys() <= {"exposure", "count"}
    assert plan.score > 0.8 * plan.bound


def test_the_command_writes_a_starlist_for_each_night_and_checks_its_plan(run, saved, tmp_path):
    path = saved(
        f"{HEAD},n_inter_max,tau_inter,program_code\nA,135,40,600,2,2,P1\nB,150,0,600,1,0,P2\nC,9,9,60,0,1,P2\n"
    )
    done = run(
        "campaign",
        path,
        *RUN,
        "--nights",
        3,
        "-o",
        "run.starlist",
        "-o",
        "run.csv",
        "-o",
        "run.html",
        "--json",
    )
    summary = json.loads(done.out)
    assert (summary["visits"], [entry["name"] for entry in summary["dropped"]]) == (3, ["C"])
    lists = sorted(tmp_path.glob("run-*.starlist"))
    assert [own.name[4:14] for own in lists] == ["2027-02-06", "2027-02-07", "2027-02-08"]
    assert sum(len(read_log(own)) for own in lists if own.stat().st_size) == 3
    judged = run("check", "run.csv", path, "--campaign", *RUN[:4], "--nights", 3)
    assert (judged.status, "no violations" in judged.out) == (0, True)
    assert (
        run("check", "run.csv", path, "--campaign", *RUN[:4], "--nights", 3, "--done", "A").status
        == 1
    )
    run("campaign", path, *RUN, "--nights", 3, "--write-nights", 1, "-o", "tonight.starlist")
    assert [own.name for own in tmp_path.glob("tonight*")] == ["tonight.starlist"]
    assert "campaign" in run("night", path, *RUN, "--nights", 3).err
    assert "nightly" in run("compare", path, "--campaign", *RUN, "--nights", 3, "--seeds", 1).out


def test_lost_nights_are_planned_again():
    targets = Targets(
        ra_deg=[135, 140],
        dec_deg=[40, 40],
        exposure_s=600,
        nights=[2, 8],
        programme=["easy", "tight"],
    )
    chances = realise(Campaign(targets, "keck1", "2027-02-01", 8), 40, iterations=2000, workers=1)
    easy, tight = chances.columns["chance"]
    assert easy > 0.95
    assert 0.05 < tight < 0.9
    assert chances.summary()["programmes"]["tight"]["chance"] == tight
    assert chances.page().tables[0].columns["Programme"] == ["easy", "tight", "All"]
