from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import broken_rules, random_telescope

from skysched import (
    Decisions,
    Footprint,
    InputError,
    LiveSurvey,
    Plan,
    Survey,
    Targets,
    Telescope,
    check,
    solve,
)
from skysched.core.times import iso_utc

RUBIN = Telescope.load("rubin")


def rubin(nights=10, fields=2400, telescope=RUBIN, columns=None, **options):
    listed = Footprint((-62, 3)).grid(fields, **{"exposure_s": 30} | (columns or {}))
    options = {"bands": "gri", "objective": "cadence"} | options
    return Survey(listed, telescope, "2027-03-03", nights, **options)


def with_deep_field(**columns):
    wide = Footprint((-62, 3)).grid(1500, exposure_s=30, filter="g,r,i")
    deep = Targets(
        name="deep",
        ra_deg=[150, 150.1, 150],
        dec_deg=2,
        filter=["g", "r", "i"],
        exposure_s=30,
        count=10,
        group="deep",
        **{"priority": 2} | columns,
    )
    return Targets.joined([wide, deep])


def score_by_hand(plan, cadence_d, gap_s=(1200, 3600)):
    """Under a simple sky, from the plan's table and the definition."""
    table, latitude = plan.columns, plan.problem.telescope.site.latitude_deg
    seeing = plan.problem.telescope.site.zenith_seeing_arcsec
    best_tau = (0.9 / seeing) ** 2 * np.cos(np.radians(table["dec_deg"] - latitude)) ** 1.2
    quality, start_s = np.sqrt(table["tau"] / best_tau), plan.visits.start_s
    seen, last, score = defaultdict(list), {}, 0
    for visit, (name, night) in enumerate(zip(table["name"], table["night"], strict=True)):
        partners = [
            quality[other]
            for other in seen[name, night]
            if table["filter"][other] != table["filter"][visit]
            and gap_s[0] <= start_s[visit] - start_s[other] <= gap_s[1]
        ]
        seen[name, night].append(visit)
        if partners and last.get(name) != night:
            gap = night - last.get(name, -np.inf)
            factor = gap / cadence_d if gap < cadence_d else 1 if gap <= 2 * cadence_d else 0.5
            score += table["priority"][visit] * factor * (quality[visit] + max(partners)) / 2
            last[name] = night
    return score


@pytest.mark.parametrize("scheduler", ["forecast", "greedy", "random"])
def test_the_score_is_the_definition(scheduler):
    priority = np.resize([1, 3], 300)
    plan = solve(
        rubin(
            9,
            300,
            telescope=RUBIN.changed(limits={"max_filter_changes": None}),
            columns={"priority": priority},
            sky="simple",
            cadence_d=2,
        ),
        scheduler,
    )
    assert plan.score == pytest.approx(score_by_hand(plan, 2), rel=3e-3)
    assert 0 < plan.score < plan.bound


def test_rubins_sky_is_observed_in_pairs_and_on_cadence():
    plan = solve(rubin(20))
    summary = plan.summary()
    assert summary["paired_share"] > 0.99
    assert summary["median_epoch_gap_d"] in (3, 4)
    assert summary["most_filter_changes_a_night"] <= 12
    assert summary["open_shutter_fraction"] > 0.763
    assert min(band["visits"] for band in summary["bands"].values()) > 0.2 * len(plan)
    assert plan.score > 0.86 * plan.bound


@pytest.mark.parametrize("seed", range(8))
def test_plans_pass_the_astropy_checker(seed):
    telescope = random_telescope(seed).changed(limits={"max_filter_changes": 3 + seed})
    fields = Footprint().grid(300 + 100 * seed, exposure_s=60, min_gap_s=1500 * (seed % 2))
    gap_s = (600, 2400) if seed % 3 else None
    options = {"bands": "gri", "cadence_d": 2, "pair_gap_s": gap_s, "weather": "simulated"}
    survey = Survey(fields, telescope, f"2031-0{seed + 1}-11", 4, weather_seed=seed, **options)
    plan = solve(survey, "forecast" if seed > 1 else None)  # The default's rollouts are slow.
    assert broken_rules(plan) == {}
    judgement = check(plan.columns, survey)
    assert (judgement.violations, judgement.score) == ([], pytest.approx(plan.score, rel=1e-4))
    assert 0 < plan.score < plan.bound
    assert plan.summary()["paired_share"] > 0.85


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_the_bound_is_never_below_the_brute_force_optimum(seed):
    random = np.random.default_rng(seed)
    fields = Targets(
        ra_deg=random.uniform(130, 200, 2),
        dec_deg=random.uniform(-60, 0, 2),
        exposure_s=random.uniform(500, 800, 2),
        priority=random.uniform(1, 3, 2),
    )
    days = "2027-03-11", "2027-03-12"
    windows = {"start": [f"{day}T04:00" for day in days], "end": [f"{day}T04:45" for day in days]}
    options = {"bands": "gi", "cadence_d": random.uniform(1, 2), "pair_gap_s": (400, 1700)}
    survey = Survey(
        fields, RUBIN, windows=windows, weather="simulated", weather_seed=seed, **options
    )
    nights = [{}, {}]  # The best order for each set of fields that gets an epoch.
    for night, order in product(
        range(2), (o for n in (0, 2, 4) for o in product(range(4), repeat=n))
    ):
        try:
            plan = Plan(survey, Decisions(order, np.full(len(order), 86_400.0 * night)))
        except InputError:
            continue
        nights[night][order] = plan.score
    best = 0.0
    for first, second in product(*(sorted(own, key=own.get)[-12:] for own in nights)):
        waits_s = np.repeat([0, 86_400.0], [len(first), len(second)])
        try:
            best = max(best, Plan(survey, Decisions(first + second, waits_s)).score)
        except InputError:
            continue
    assert max(best, solve(survey).score) <= survey.bound


def test_a_small_survey_keeps_its_cadence_and_waits_for_the_meridian():
    fields = Footprint((-40, -20), (140, 170)).grid(25, exposure_s=30, cadence_d=4)
    summary = solve(Survey(fields, RUBIN, "2027-03-01", 30, bands="iz")).summary()
    assert (summary["objective"], summary["median_epoch_gap_d"]) == ("cadence", 4)
    assert summary["paired_share"] == 1
    assert summary["mean_airmass"] < 1.2


def test_a_deep_field_is_taken_whole_and_in_order():
    survey = Survey(with_deep_field(), RUBIN, "2027-03-01", 12, cadence_d=3)
    plan = solve(survey)
    deep = np.flatnonzero(plan.columns["name"] == "deep").reshape(-1, 3)
    assert 3 <= len(deep) == plan.summary()["sequences"] <= 5
    assert (np.diff(deep) == 1).all()
    assert (plan.columns["filter"][deep] == ["g", "r", "i"]).all()
    assert check(plan, survey).violations == []
    assert plan.score < plan.bound
    broken = check(plan.visits.take(np.arange(len(plan)) != deep[0, 1]), survey)
    assert {v.problem[:27] for v in broken.violations} == {"is not next to the rest of "}
    for other in ("greedy", "random"):
        assert check(solve(survey.changed(nights=2), other), survey).violations == []


@pytest.mark.parametrize(
    "shares", [{"a": 0.7, "b": 0.3}, {"A": 70}, {"programme": ["a", "b"], "hours": [70, 30]}]
)
def test_shares_outrank_priorities(shares):
    columns = {"programme": np.resize(["a", "b"], 4000), "priority": np.resize([1, 5], 4000)}
    plan = solve(rubin(10, 4000, columns=columns, programmes=shares))
    assert plan.summary()["programmes"]["a"]["share"] == pytest.approx(0.7, abs=0.03)
    assert plan.summary()["hours"]["idle"] < 3
    assert 0.6 * plan.bound < plan.score < plan.bound


def test_a_survey_that_resumes_in_mid_block_closes_its_pairs():
    survey = rubin(5)
    whole = solve(survey)
    done = whole.visits.take(slice(np.searchsorted(whole.columns["night"], 3) + 20))
    rest = solve(survey.after(done))
    assert set(done.name[-20:]) <= set(rest.visits.name[:25])
    assert rest.score == pytest.approx(whole.score, rel=0.03)
    assert check(done.joined([done, rest.visits]), survey).violations == []


def test_the_live_loop_makes_pairs():
    survey = rubin(1, 600)
    live, visits, time_s = LiveSurvey(survey), [], survey.calendar.start_s + 0.001
    while len(visits) < 150:
        if visit := live.next_visit(iso_utc(time_s)):
            live.report(visit)
            visits.append(visit)
        time_s = np.datetime64(visit.end_utc).astype(float) / 1e3 if visit else time_s + 60
    judgement = check(
        {k: [getattr(v, k) for v in visits] for k in ("name", "filter", "start_utc")}, survey
    )
    assert (judgement.violations, judgement.score) == ([], pytest.approx(live.score, rel=1e-3))
    assert live.score > 15


def test_the_planner_does_not_see_the_future():
    one = rubin(6, 600, weather="simulated", weather_seed=3)
    change_s = one.origin_s + 3.5 * 86_400
    later, other = one.conditions.time_s >= change_s, one.with_weather("simulated", 5).conditions
    spliced = type(other)(
        *(np.where(later, b, a) for a, b in zip(one.conditions, other, strict=True))
    )
    plans = [solve(survey, "forecast").visits for survey in (one, one.with_weather(spliced))]
    before = [plan.target[plan.end_s <= change_s].tolist() for plan in plans]
    assert len(before[0]) > 500
    assert before[0] == before[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bands": "r"}, "A pair is two bands"),
        ({"cadence_d": 0}, "from 1 to 100"),
        ({"pair_gap_s": (3600, 1200)}, "least and the most"),
        ({"min_gap_s": 4000}, "leaves no pair"),
        ({"objective": "goal", "cadence_d": 3}, "has no cadence"),
        ({"programmes": {"wide": 1}}, "No row of the list is in the programme"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        rubin(2, 50, **options)
