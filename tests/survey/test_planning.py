from itertools import product

import numpy as np
import oracle
import pytest
from astropy.time import Time
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import broken_rules, random_targets, random_telescope, small_survey

from skysched import (
    Decisions,
    InputError,
    LiveSurvey,
    Plan,
    Survey,
    Targets,
    Telescope,
    check,
    read_log,
    solve,
)
from skysched.core.times import iso_utc
from skysched.model.logbook import Logbook
from skysched.sky.weather import Weather
from skysched.survey.state import NEVER

PILOTS = ["forecast", "greedy", "greedy-rate", "random"]


@pytest.mark.parametrize("seed", range(12))
def test_plans_pass_the_astropy_checker_and_stay_under_the_bound(seed):
    telescope = random_telescope(seed)
    fields = random_targets(200, seed, goal_s=900 if seed % 3 == 0 else None)
    options = {
        "sky": "simple" if seed % 5 == 0 else "full",
        "weather": "simulated" if seed % 2 else "clear",
    }
    survey = Survey(
        fields,
        telescope,
        np.datetime64("1980-01-01") + np.timedelta64(3111 * seed, "D"),
        4,
        **options,
    )
    plan = solve(survey, PILOTS[seed % 4])
    assert 0 < plan.score < plan.bound
    assert broken_rules(plan) == {}
    judgement = check(plan, survey)
    assert (judgement.violations, judgement.score) == ([], pytest.approx(plan.score))


def test_the_last_nights_of_ten_years_are_still_right():
    windows = {
        "start": ["2027-03-01", "2037-02-20"],
        "end": ["2027-03-01 05:00", "2037-02-22 00:00"],
    }
    telescope = Telescope.load("keck1")
    plan = solve(Survey(random_targets(300), telescope, windows=windows), "random")
    assert plan.columns["start_utc"][-1].startswith("2037-02-21")
    assert broken_rules(plan) == {}


def test_the_simple_score_is_the_thesis_formula():
    survey = small_survey(sky="simple", columns={"priority": np.resize([1, 2], 300)})
    plan, depth_s = solve(survey), np.zeros(300)
    with oracle.offline():
        start, end = (Time(plan.columns[key]) for key in ("start_utc", "end_utc"))
        site = survey.telescope.site.model_dump()
        sky = oracle.seen(
            site, plan.columns["ra_deg"], plan.columns["dec_deg"], start + (end - start) / 2
        )
    np.add.at(
        depth_s,
        plan.order,
        120 * (0.9 / (site["zenith_seeing_arcsec"] * oracle.hardie(sky.alt.deg) ** 0.6)) ** 2,
    )
    assert plan.score == pytest.approx(survey.targets.priority**0.25 @ depth_s**0.75, rel=1e-4)


def test_the_kernels_tables_agree_with_the_full_sky():
    survey = small_survey(bands="gz", nights=12)
    plan = solve(survey, "random")
    seen = Logbook(plan.visits, survey.telescope)
    ratio = plan.visits.tau / (seen.tau(survey.telescope.bands) * survey.model.usual_weather_factor)
    assert np.percentile(ratio, [2, 50, 98]) == pytest.approx(1, abs=0.03)


@settings(max_examples=20)
@given(
    st.integers(0, 10**6), st.sampled_from(["volume", "goal", "complete", np.log1p]), st.booleans()
)
def test_the_bound_is_never_below_the_brute_force_optimum(seed, objective, mixed):
    random = np.random.default_rng(seed)
    fields = Targets(
        ra_deg=random.uniform(130, 200, 3),
        dec_deg=random.uniform(-60, 0, 3),
        exposure_s=random.uniform(500, 900, 3) if mixed else 550,
        priority=random.uniform(1, 3, 3),
        filter=["g", "i", "z"],
        goal_s=random.uniform(300, 1200, 3),
    )
    options = {
        "start": "04:00Z",
        "end": "2027-03-11T05:00",
        "weather": "simulated",
        "weather_seed": seed,
    }
    survey = Survey(
        fields, Telescope.load("blanco"), "2027-03-10", 1, objective=objective, **options
    )
    best = 0.0
    for order in (order for length in range(4, 7) for order in product(range(3), repeat=length)):
        try:
            best = max(best, Plan(survey, Decisions.without_waiting(order)).score)
        except ValueError:
            continue
    assert max(best, solve(survey).score) <= survey.bound * (1 + 1e-12)


@pytest.mark.parametrize("options", [{"sky": "simple"}, {"bands": "gri", "weather": "simulated"}])
def test_each_scheduler_beats_the_simpler_and_the_bound_is_close(options):
    survey = small_survey(2000, 40, **options)
    scores = [solve(survey, name).score for name in ("random", "greedy-rate", "forecast")]
    assert scores == sorted(scores)
    assert scores[-1] < survey.bound < 1.05 * scores[-1]


def test_the_forecast_saves_dark_time_for_the_blue():
    survey = small_survey(600, 30, bands="gz")
    plan = solve(survey)
    middle_s = plan.visits.start_s
    dark, blue = survey.calendar.sky.moon_altitude_deg(middle_s) < 0, plan.columns["filter"] == "g"
    assert dark[blue].mean() > dark[~blue].mean() + 0.4


@pytest.mark.parametrize("scheduler", PILOTS)
def test_no_scheduler_sees_the_future(scheduler):
    one = small_survey(nights=8, weather="simulated", bands="gi")
    change_s = one.origin_s + 4.5 * 86_400
    later, other = one.conditions.time_s >= change_s, one.with_weather("simulated", 5).conditions
    spliced = Weather(*(np.where(later, b, a) for a, b in zip(one.conditions, other, strict=True)))
    plans = [solve(survey, scheduler).visits for survey in (one, one.with_weather(spliced))]
    before = [plan.target[plan.end_s <= change_s].tolist() for plan in plans]
    assert len(before[0]) > 200
    assert before[0] == before[1]
    assert plans[0].target.tolist() != plans[1].target.tolist()


def test_a_poor_exposure_is_retaken_and_a_finished_row_is_left():
    weather = {
        "time": ["2027-03-10", "2027-03-11T03:00:30", "2027-03-11T04:00"],
        "cloud_mag": [0, 3, 0],
    }
    survey = small_survey(1500, 8, objective="goal", weather=weather)
    plan = solve(survey, "random")
    good = plan.visits.tau >= 0.3
    assert plan.summary()["retakes"] == sum(~good) > 0
    assert set(plan.visits.target[~good]) & set(plan.visits.target[good])
    assert np.bincount(plan.visits.target[good]).max() == 1
    assert plan.score == 120 * sum(good)


def test_a_survey_that_meets_every_goal_stops_and_is_optimal():
    fields = Targets(
        ra_deg=[150, 160], dec_deg=-30, exposure_s=100, goal_s=[500, 800], priority=[1, 2]
    )
    plan = solve(Survey(fields, Telescope.load("blanco"), "2027-03-10", 300))
    assert (plan.score, plan.verdict) == (2100, "optimal")
    assert plan.summary()["finished_utc"].startswith("2027-03-11")


def test_a_users_objective_is_planned_for():
    steep, flat = (solve(small_survey(objective=curve)) for curve in (np.log1p, lambda d: d**0.95))
    assert steep.score == pytest.approx(np.log1p(steep.problem.depth_s(steep.visits)).sum())
    assert 0.95 * steep.bound < steep.score < steep.bound
    assert steep.summary()["completion"] > flat.summary()["completion"]
    with pytest.raises(InputError, match="concave"):
        small_survey(objective=np.square)


@pytest.mark.parametrize("scheduler", PILOTS)
def test_the_least_gap_holds_across_a_fields_bands(scheduler):
    plan = solve(small_survey(40, 3, bands="gri", min_gap_s=7200), scheduler)
    for name in set(plan.columns["name"]):
        own = plan.columns["name"] == name
        assert (plan.visits.start_s[own][1:] - plan.visits.end_s[own][:-1] >= 7200).all()
    assert len(plan) > 100


def test_with_no_field_up_the_telescope_waits():
    fields = Targets(ra_deg=[260], dec_deg=-30, exposure_s=100)
    plan = solve(Survey(fields, Telescope.load("blanco"), "2027-03-10", 1))
    assert plan.columns["start_utc"][0] > "2027-03-11T05"
    assert plan.columns["airmass"].max() == pytest.approx(2, abs=0.03)
    empty = solve(Survey(fields.changed(dec_deg=80), Telescope.load("blanco"), "2027-03-10", 1))
    assert (len(empty), empty.bound, empty.summary()["mean_airmass"]) == (0, 0, None)


def test_windows_and_closures_are_kept_to():
    windows = {
        "UTC_START": ["2027/03/12 05:00", "2027/03/11 01:00"],
        "UTC_END": ["2027/03/12 15:00", "2027/03/11 03:00"],
    }
    weather = {
        "time": ["2027-03-11T00:00", "2027-03-12T06:01", "2027-03-12T07:00"],
        "closed": ["no", "yes", "no"],
    }
    plan = solve(small_survey(nights=None, windows=windows, weather=weather))
    hours = {
        time[8:13]
        for key in ("start_utc", "end_utc")
        for time in plan.columns[key]
        if time[11:16] != "06:00"
    }
    assert hours == {"11T01", "11T02", "12T05", "12T07", "12T08", "12T09"}
    open_sky = solve(small_survey(nights=None, windows=windows))
    assert {v.problem for v in check(open_sky, plan.problem).violations} == {"meets a closed dome"}


def test_a_survey_resumes_with_measured_depth():
    whole = solve(small_survey(nights=6))
    half = {key: column[: len(whole) // 2] for key, column in whole.columns.items()}
    rest = solve(small_survey(nights=6, done=read_log(half)))
    assert rest.columns["start_utc"][0] > half["end_utc"][-1]
    assert rest.score == pytest.approx(whole.score, rel=0.01)
    unmeasured = small_survey(nights=6, done={key: half[key] for key in ("name", "start_utc")})
    assert solve(unmeasured).score == pytest.approx(rest.score, rel=0.01)
    ruined = solve(small_survey(nights=6, done=half | {"tau": 0 * half["tau"]}))
    assert ruined.score < ruined.bound < 0.7 * whole.score


def test_the_live_loop_makes_a_sound_plan_nearly_as_good():
    survey = small_survey(nights=3, bands="gi")
    live, visits, time = LiveSurvey(survey), [], "2027-03-10T18:00"
    assert live.next_visit(time) is None
    for opens_s in survey.calendar.spans.opens:
        time = iso_utc(opens_s + 0.001)
        while visit := live.next_visit(time):
            assert live.report(visit) > 0
            visits.append(visit)
            time = visit.end_utc
    judgement = check(
        {key: [getattr(v, key) for v in visits] for key in ("name", "filter", "start_utc")}, survey
    )
    assert judgement.violations == []
    assert live.score == pytest.approx(judgement.score, rel=1e-4)
    assert live.score > 0.97 * solve(survey).score


def test_the_live_loop_follows_the_conditions_and_counts_only_reports():
    live = LiveSurvey(small_survey(), "greedy")
    sharp, blurred = (live.next_visit("2027-03-11T04:00", seeing_arcsec=s) for s in (0.7, 1.4))
    assert (sharp.tau / blurred.tau, live.score) == (pytest.approx(4), 0)
    live.report(sharp, tau=0.25)
    assert live.depth_s[sharp.target] == live.depth_s.sum() == 30
    with pytest.raises(InputError, match="already counted"):
        live.report(sharp)


def test_replay_refuses_a_visit_that_breaks_a_limit():
    survey = small_survey()
    for decisions in (
        Decisions.without_waiting(range(300)),
        Decisions([0], [NEVER]),
        Decisions([300], [0]),
    ):
        with pytest.raises(ValueError, match=r"does not (fit|exist)"):
            Plan(survey, decisions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bands": "g,Halpha"}, "brightness in 'Halpha' is not known"),
        ({"nights": 10_000}, "1 to 7,400"),
        ({"nights": None}, "needs a length"),
        ({"weather": {"time": ["2020-01-01"], "seeing": [1]}}, "misses the survey"),
        ({"windows": {"start": ["2027-03-11T14:00"], "end": ["2027-03-11T16:00"]}}, "No dark time"),
        ({"done": ["nothing"]}, "'nothing' is not in"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        small_survey(**options)


def test_windows_of_bare_dates_are_whole_local_nights():
    fields = {"ra": [150], "dec": [-30], "exposure_s": [600]}
    windows = {"start": ["2027-03-01", "2027-03-05"], "end": ["2027-03-02", "2027-03-05"]}
    survey = Survey(fields, "blanco", windows=windows)
    assert (str(survey.date), set(solve(survey).columns["night"])) == ("2027-03-01", {1, 2, 5})
