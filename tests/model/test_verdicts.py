"""No wrong result: filters, rounding, required targets and the word "optimal"."""

import numpy as np
import pytest
from samples import KECK, at, keck_night, random_targets

from skysched import (
    Decisions,
    InputError,
    Night,
    Plan,
    Survey,
    Targets,
    Telescope,
    Visits,
    check,
    solve,
)
from skysched.model.plan import verdict

SLOW = Telescope(site=KECK, instrument={"filter_change_s": 120})


def test_the_mounted_filter_carries_through_a_blank_visit():
    windows = {
        "earliest_s": [at("10:00"), at("10:05"), at("10:05")],
        "latest_s": [at("10:05:01"), at("10:06"), at("10:11")],
    }
    targets = Targets(
        name=list("GXR"),
        ra_deg=[150] * 3,
        dec_deg=30,
        exposure_s=[300, 10, 300],
        filter=["g", "", "r"],
        **windows,
    )
    night = Night(targets, SLOW, "2024-02-18")
    assert len(solve(night, iterations=500)) == 2
    hasty = {"name": list("GXR"), "start_utc": ["10:00:00", "10:05:00", "10:05:10"]}
    assert "need 120.0 s" in check(hasty, night).violations[0].problem


def test_a_blank_band_in_a_survey_is_r():
    fields = Targets(ra_deg=[150, 151], dec_deg=30, exposure_s=300, filter=["g", ""])
    visits = solve(Survey(fields, SLOW, "2024-02-18", 1)).visits
    changes = visits.filter[1:] != visits.filter[:-1]
    assert (set(visits.filter), changes.any()) == ({"g", "r"}, True)
    assert (visits.start_s[1:] - visits.end_s[:-1])[changes].min() >= 120


@pytest.mark.parametrize("step_s", [1, 1.895])
def test_the_allowance_for_rounding_does_not_add_up(step_s):
    night = keck_night({"exposure_s": 1.9, "visits": 100}, start="10:00Z", end="10:01Z")
    judgement = check(
        Visits.of(name="target-1", start_s=at("10:00") + np.arange(0, 58, step_s)), night
    )
    assert judgement.violations
    assert judgement.score <= judgement.bound == 31


def test_a_plan_rounded_to_seconds_is_sound():
    night = Night(random_targets(200), "keck1", "2027-02-06")
    visits = solve(night, "greedy").visits
    assert (
        check(Visits.of(name=visits.name, start_s=visits.start_s.round()), night).violations == []
    )


def test_a_plan_that_fits_only_by_the_allowance_is_not_above_the_bound():
    night = keck_night({"exposure_s": 30.3, "visits": 2}, start="10:00Z", end="10:01Z")
    judgement = check(Visits.of(name="target-1", start_s=at("10:00") + np.array([0, 30])), night)
    assert judgement.score <= judgement.bound == 1
    assert judgement.violations


def test_optimal_is_said_only_when_it_is_true():
    assert verdict(1e12, 1e12 + 500) == "within 0.1% of the best possible"
    assert "error in skysched" in verdict(11, 10)
    night = keck_night(
        {"ra_deg": [150, 151], "dec_deg": 20, "priority": [1, 9], "required": [1, 0]},
        start="10:00Z",
        end="10:30Z",
    )
    lacking = Plan(night, Decisions.without_waiting([1]))
    assert lacking.verdict.startswith("incomplete")
    assert check(lacking, night).verdict != "optimal"
    assert "is required" in check(lacking, night).violations[0].problem


@pytest.mark.parametrize("seed", range(8))
def test_required_targets_that_fit_are_placed(seed):
    """They are what a plan for them alone holds, among fillers that are worth far more."""
    long = random_targets(
        60, seed, exposure_s=3700, count=1, visits=np.arange(60) % 2 + 1, min_gap_s=3600
    )
    made = np.bincount(
        solve(Night(long, "keck1", "2027-02-06"), iterations=2000, seed=1).order, minlength=400
    )
    both = random_targets(
        400, seed + 50, exposure_s=np.where(np.arange(400) < 60, 3700, 300), count=1, min_gap_s=3600
    )
    places = {
        key: np.append(getattr(long, key), getattr(both, key)[60:])
        for key in ("ra_deg", "dec_deg", "filter")
    }
    both = both.changed(**places, required=made > 0, visits=np.maximum(made, 1))
    plan = solve(Night(both, "keck1", "2027-02-06"), iterations=20_000)
    assert (np.bincount(plan.order, minlength=400) >= made).all()


def test_do_not_fit_is_said_only_when_it_is_proved():
    targets = {
        "ra_deg": [150, 150],
        "dec_deg": 20,
        "priority": [1, 99],
        "required": [1, 0],
        "earliest_s": [at("10:05"), np.nan],
    }
    with pytest.raises(InputError, match="none is ruled out"):
        solve(keck_night(targets, start="10:00Z", end="10:30Z"), "greedy")


@pytest.mark.parametrize("count", [2, 12, 40])
def test_targets_that_only_each_other_can_reach(count):
    order = np.random.default_rng(count).permutation(count)
    transition_s, path = np.full((count + 2, count + 2), 9999), np.r_[0, order + 1, 0]
    transition_s[path[:-1], path[1:]] = 1
    night = Night.from_arrays(
        priority=np.ones(count + 1),
        duration_s=10,
        earliest_start_s=0,
        latest_start_s=1000,
        transition_s=transition_s,
        length_s=1000,
    )
    assert solve(night, iterations=2000).order == order.tolist()
