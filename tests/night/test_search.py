from itertools import permutations

import numpy as np
import oracle
import pytest
from astropy.coordinates import SkyCoord
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import KECK, at, broken_rules, keck_night, random_targets, random_telescope

from skysched import Decisions, InputError, Night, Plan, Targets, Telescope, check, solve
from skysched.model.columns import ExposureTable
from skysched.night import bound

seeds = st.integers(0, 10**6)


def best_by_brute_force(priority, soonest_end_s, gets_home=lambda last, time_s: True):
    def extend(last, time_s, left):
        scores = [0 if gets_home(last, time_s) else -np.inf]
        for target in left:
            if (end_s := soonest_end_s(last, time_s, target)) is not None:
                scores.append(priority[target] + extend(target, end_s, left - {target}))
        return max(scores)

    return extend(-1, 0.0, set(range(len(priority))))


def assert_optimal_and_bounded(make_night, optimum, monkeypatch):
    plan = solve(make_night(), iterations=5000)
    assert (plan.score, plan.bound) == pytest.approx((optimum, optimum))
    with monkeypatch.context() as patch:
        patch.setattr(bound, "MAX_EXACT_NODES", 1)
        assert make_night().bound >= optimum - 1e-9


@settings(max_examples=60)
@given(seeds)
def test_search_equals_brute_force_on_arrays(monkeypatch, seed):
    random = np.random.default_rng(seed)
    priority, duration_s = random.uniform(1, 10, 8), random.uniform(0, 20, 8)
    opens_s = random.uniform(0, 70, 8)
    closes_s, transition_s = opens_s + random.uniform(0, 60, 8), random.uniform(0, 25, (9, 9))

    def soonest_end_s(last, time_s, target):
        start_s = max(time_s + transition_s[last + 1, target + 1], opens_s[target])
        return start_s + duration_s[target] if start_s <= closes_s[target] else None

    optimum = best_by_brute_force(
        priority, soonest_end_s, lambda last, time_s: time_s + transition_s[last + 1, 0] <= 100
    )
    arrays = {"priority": priority, "duration_s": duration_s, "transition_s": transition_s}
    arrays |= {"earliest_start_s": opens_s, "latest_start_s": closes_s, "length_s": 100}
    assert_optimal_and_bounded(lambda: Night.from_arrays(**arrays), optimum, monkeypatch)


@settings(max_examples=40)
@given(seeds)
def test_search_equals_brute_force_when_a_later_start_can_end_sooner(monkeypatch, seed):
    random = np.random.default_rng(seed)
    ra_deg, dec_deg = random.uniform(135, 175, 7), random.uniform(0, 40, 7)
    priority, knots_s = random.integers(1, 11, 7), np.arange(0, 3601, 600.0)
    exposure_s = random.uniform(200, 1900, (7, 7))
    places = SkyCoord(ra_deg, dec_deg, unit="deg")
    slew_s = places[:, None].separation(places).deg

    def soonest_end_s(last, time_s, target):
        ready_s = time_s + (slew_s[last, target] if last >= 0 else 0)
        starts_s = np.append(knots_s[knots_s > ready_s], ready_s)
        end_s = (starts_s + np.interp(starts_s, knots_s, exposure_s[target])).min()
        return end_s if end_s <= 3600 else None

    table = ExposureTable(
        np.repeat(range(7), 7), at("10:00") + np.tile(knots_s, 7), exposure_s.ravel()
    )
    columns = {"ra_deg": ra_deg, "dec_deg": dec_deg, "priority": priority, "exposure_table": table}
    assert_optimal_and_bounded(
        lambda: keck_night(columns, {"min_moon_separation_deg": 0}, start="10:00Z", end="11:00Z"),
        best_by_brute_force(priority, soonest_end_s),
        monkeypatch,
    )


@settings(max_examples=25)
@given(seeds)
def test_the_priced_bound_is_never_below_the_exact_one(monkeypatch, seed):
    def night():
        dark = Night(targets := random_targets(400, seed), random_telescope(seed), "2027-03-01")
        up = np.unique(dark.requests.windows.row[dark.requests.windows.opens < dark.origin_s + 900])
        end = np.datetime64(int(dark.origin_s) + 5400, "s")
        return Night(
            targets.take(up[:14]), dark.telescope, dark.date, end=end, scale_exposures=seed % 5 == 0
        )

    score = solve(night(), iterations=5000).score
    assert night().bound >= score * (1 - 1e-12)  # They are summed in different orders.
    with monkeypatch.context() as patch:
        patch.setattr(bound, "MAX_EXACT_NODES", 1)
        assert night().bound >= score * (1 - 1e-12)  # They are summed in different orders.


@pytest.mark.parametrize("seed", range(18))
def test_plans_pass_the_astropy_checker(seed):
    telescope, date = (
        random_telescope(seed),
        np.datetime64("1975-01-01") + np.timedelta64(2531 * seed, "D"),
    )
    night = Night(
        random_targets(40 + 15 * seed, seed),
        telescope,
        date,
        scale_exposures=seed % 4 == 0,
        objective=["signal", "priority"][seed // 9],
    )
    plan = solve(
        night, ["search", "search", "greedy", "search", "random"][seed % 5], iterations=3000
    )
    assert len(plan) == len(set(plan.order)) > 3
    assert plan.score <= plan.bound
    assert night.objective == "signal" or plan.score == night.targets.priority[plan.order].sum()
    assert broken_rules(plan) == {}
    assert check(plan, night).violations == []


def test_the_astropy_checker_can_fail():
    telescope = random_telescope(2)
    plan = solve(Night(random_targets(200), telescope, "2027-03-01"), "greedy")
    stricter = telescope.changed(
        slew={"settle_s": 99}, limits={"max_sun_altitude_deg": -30, "max_airmass": 1.1}
    )
    assert {"transition", "twilight", "airmass"} <= set(
        oracle.broken_rules(plan.columns, stricter.model_dump())
    )


def test_scaled_exposures_hold_signal_to_noise():
    targets = random_targets(80)
    night = Night(
        targets,
        Telescope.load("keck1"),
        "2027-02-18",
        sky="simple",
        scale_exposures=True,
        seeing_arcsec=1.1,
        cloud_mag=0.2,
    )
    plan = solve(night, iterations=2000)
    tau = (0.9 / 1.1) ** 2 * plan.columns["airmass"] ** -1.2 * 10 ** (-0.8 * 0.2)
    assert plan.columns["exposure_s"] * tau == pytest.approx(
        targets.exposure_s[plan.order], rel=3e-3
    )


def test_the_order_and_timing_give_the_best_tau():
    night = keck_night(
        {"ra_deg": [150, 156, 152, 147], "dec_deg": [-20, 50, 10, -5], "priority": [1, 2, 3, 4]}
    )

    def quality(plan):
        return plan.visits.tau @ night.targets.priority[plan.order]

    tried = (
        Plan(night, Decisions(np.array(order), np.full(4, start_s)))
        for order in permutations(range(4))
        for start_s in at("09:30") - night.origin_s + np.arange(0, 2400, 120)
    )
    assert quality(solve(night, iterations=5000)) >= max(map(quality, tried)) - 1e-4


def test_search_beats_greedy_which_beats_chance_and_the_bound_is_close():
    targets = random_targets(
        100, ra_deg=np.linspace(70, 230, 100), dec_deg=np.resize([0, 35, -15, 50, 10], 100)
    )
    night = Night(targets, Telescope.load("keck1"), "2027-02-06")
    plans = [solve(night, name, iterations=40_000) for name in ("random", "greedy", "search")]
    assert plans[0].score < plans[1].score < plans[2].score <= night.bound < 1.04 * plans[2].score


def test_a_seed_with_iterations_repeats_on_any_number_of_cores():
    night = Night(random_targets(300), Telescope.load("keck1"), "2027-02-18")
    starts = [
        solve(night, iterations=20_000, seed=seed, workers=workers).visits.start_s.tolist()
        for seed, workers in [(1, 1), (1, 3), (2, 1)]
    ]
    assert starts[0] == starts[1] != starts[2]


def test_a_list_too_long_for_a_matrix_is_planned_alike():
    telescope = random_telescope(4)
    plan = solve(Night(random_targets(2500), telescope, "2027-02-18"), iterations=5000)
    assert 0.8 * plan.bound < plan.score < plan.bound
    assert broken_rules(plan) == {}


def test_a_plan_cannot_be_made_from_bad_decisions():
    for order in ([0, 0], [1], [-1]):
        with pytest.raises(ValueError, match=r"does not (fit|exist)"):
            Plan(keck_night(), Decisions.without_waiting(order))


def test_a_list_past_the_limit_is_refused():
    with pytest.raises(InputError, match="at most 20,000"):
        Night(
            Targets(ra_deg=np.zeros(20_001), dec_deg=0, exposure_s=1),
            Telescope(site=KECK),
            "2027-02-18",
        )


@pytest.mark.parametrize(
    "fault",
    [{"transition_s": np.zeros((2, 2))}, {"duration_s": [1, -1]}, {"priority": [1, np.nan]}],
)
def test_bad_arrays_are_refused(fault):
    arrays = {"priority": [1, 2], "duration_s": [1, 1], "transition_s": np.zeros((3, 3))}
    with pytest.raises(InputError, match=next(iter(fault))):
        Night.from_arrays(**arrays | fault, earliest_start_s=0, latest_start_s=np.inf, length_s=9)
