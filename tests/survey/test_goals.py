import numpy as np
import pytest
from samples import broken_rules, random_targets, small_survey

from skysched import (
    Footprint,
    InputError,
    Night,
    Survey,
    Targets,
    Telescope,
    check,
    read_log,
    solve,
)

BLANCO = Telescope.load("blanco")


def tiled(places=60, tilings=4, **columns):
    centres = Footprint((-50, -20), (140, 190)).grid(places)
    row, tiling = np.divmod(np.arange(places * tilings), tilings)
    listed = {"ra_deg": centres.ra_deg[row] + 0.3 * tiling, "dec_deg": centres.dec_deg[row]}
    return Targets(name=centres.name[row], tiling=tiling + 1, exposure_s=90, **listed, **columns)


def fewest_visits_left(survey, budget, seed):
    episode, lacking_s = survey.episode(), survey.worth.enough_s.copy()
    while len(choices := episode.choices()):
        added_s = choices.open_s * choices.tau * (choices.tau >= 0.3)
        left = np.ceil(lacking_s[choices.target] / (added_s + 1e-9))
        best = np.lexsort((choices.start_s - 200 * choices.tau, np.where(left > 0, left, np.inf)))[
            0
        ]
        episode.visit(choices.target[best])
        lacking_s[choices.target[best]] -= added_s[best]
    return episode.decisions()


def test_every_band_advances_towards_its_goal():
    survey = small_survey(200, 20, bands="grizY", columns={"goal_s": 900})
    depths_s = [band["median_depth_s"] for band in solve(survey).summary()["bands"].values()]
    assert min(depths_s) > 0.3 * max(depths_s) > 0


def test_a_priority_asks_for_so_many_times_the_depth():
    fields = Targets(
        ra_deg=150 + np.arange(12) / 4, dec_deg=-30, exposure_s=60, priority=[10] + [1] * 11
    )
    survey = Survey(fields, BLANCO, "2027-03-05", 3)
    depth_s = survey.depth_s(solve(survey).visits)
    assert depth_s[0] / depth_s[1:].mean() == pytest.approx(10, rel=0.2)


def test_complete_finishes_more_than_a_simple_rule_and_more_than_goal():
    fields = Footprint((-50, -10), (120, 240)).grid(1500, exposure_s=90, goal_s=200, filter="i")
    survey = Survey(
        fields, BLANCO, "2027-03-01", 16, objective="complete", weather="simulated", weather_seed=1
    )
    plan, even = solve(survey), solve(survey.changed(objective="goal"))
    assert plan.score == sum(survey.depth_s(plan.visits) >= 190) < plan.bound
    assert plan.score > 1.3 * survey.score(even.visits)
    draws = [survey.with_weather("simulated", seed) for seed in range(3)]
    assert sum(solve(d).score - solve(d, fewest_visits_left).score for d in draws) > 0


def test_complete_counts_only_fields_that_have_every_band():
    survey = small_survey(300, 6, bands="giz", objective="complete", columns={"goal_s": 200})
    plan = solve(survey)
    met = (survey.depth_s(plan.visits) >= 190).reshape(-1, 3)
    assert 0.6 * plan.bound < plan.score == met.all(axis=1).sum() < plan.bound
    assert met.sum() < 3.6 * plan.score


@pytest.mark.parametrize("scheduler", ["forecast", "greedy", "random", "policy"])
def test_tilings_come_in_order_and_on_different_nights(scheduler):
    survey = Survey(tiled(), BLANCO, "2027-03-03", 8, bands="gi", weather="simulated")
    plan = solve(survey, scheduler)
    good = plan.visits.take(survey.added_s(plan.visits) > 0)
    places = survey.targets.given_name[good.target] + good.filter
    for place in set(places):
        own = good.take(places == place)
        assert survey.targets.tiling[own.target].tolist() == list(range(1, len(own) + 1))
        assert (np.diff(survey.calendar.night_number(own.start_s)) > 0).all()
    assert len(good) > 300
    assert check(plan, survey).violations == []


def test_check_finds_tilings_out_of_turn_and_a_resumed_night_keeps_them_apart():
    survey = Survey(tiled(1, 3), BLANCO, "2027-03-03", 3)
    names = survey.targets.name
    wrong = {"name": names[[1, 0]], "start_utc": ["2027-03-04T03:00", "2027-03-04T04:00"]}
    assert [v.problem[:14] for v in check(wrong, survey).violations] == [
        "comes before a",
        "shares a night",
    ]
    rest = solve(survey.after(read_log({"name": names[:1], "start_utc": ["2027-03-04T04:00"]})))
    assert (rest.columns["night"].tolist(), rest.columns["tiling"].tolist()) == ([2, 3], [2, 3])


def test_spare_time_buys_quality_and_no_exposure_is_planned_near_its_retake():
    survey = Survey(tiled(), BLANCO, "2027-03-16", 30, bands="gr")
    plan, hasty = solve(survey), solve(survey, "greedy")
    assert plan.summary()["completion"] == 1
    assert plan.visits.tau.mean() > 1.25 * hasty.visits.tau.mean()
    assert (plan.visits.tau >= 1.24 * survey.standards.least_tau[plan.visits.target]).all()


def test_another_telescope_does_not_take_decams_retake_rule():
    star = Targets(ra_deg=[348.3], dec_deg=57.2, exposure_s=60)
    assert len(solve(Survey(star, "keck1", "2027-08-16", 3, objective="goal"))) == 1


def test_the_best_seeing_is_kept_for_the_band_that_asks_for_it():
    telescope = BLANCO.changed(bands={"i": {"max_seeing_arcsec": 0.85}})
    survey = small_survey(300, 20, telescope, {"goal_s": 2000}, bands="iz", weather="simulated")
    plan = solve(survey)
    sharp = survey.conditions.at(plan.visits.middle_s).zenith_seeing_arcsec <= 0.85
    asks = plan.visits.filter == "i"
    assert sharp[asks].mean() > 0.95
    assert asks[sharp].mean() > 0.65
    assert (survey.added_s(plan.visits)[asks & ~sharp] == 0).all()


def test_every_field_that_is_never_visited_has_a_reason():
    fields = Targets(
        name=["north", "blurred", "moonlit", "first", "second"],
        ra_deg=[150, 150, 215, 150, 150],
        dec_deg=[70, -30, -40, -31, -31],
        filter=["z", "z", "g", "z", "z"],
        exposure_s=90,
        max_seeing_arcsec=[np.nan, 0.5, np.nan, np.nan, np.nan],
        tiling=[1, 1, 1, 1, 2],
        extra={"hex": np.array(["1", "2", "3", "4", "4"], object)},
    )
    dropped = solve(Survey(fields, BLANCO, "2027-03-21", 1)).summary()["dropped"]
    assert {entry["name"]: entry["kind"] for entry in dropped} == {
        "north": "never high enough",
        "blurred": "seeing too poor",
        "moonlit": "sky too poor",
        "second": "waiting for an earlier tiling",
    }


def test_planning_each_afternoon_loses_next_to_nothing():
    survey = small_survey(400, 12, bands="gi")
    left, whole = survey, solve(survey)
    for night in range(1, 13):
        tonight = solve(left).first_nights(1)
        assert set(tonight.columns["night"]) == {night}
        left = left.after(tonight.visits) if night < 12 else left
    assert tonight.score > 0.997 * whole.score


@pytest.mark.parametrize("scheduler", ["forecast", "greedy"])
def test_a_survey_keeps_the_filter_budget(scheduler):
    thrifty = BLANCO.changed(limits={"max_filter_changes": 4})
    plan = solve(small_survey(100, 3, thrifty, bands="griz"), scheduler)
    assert (plan.summary()["most_filter_changes_a_night"], broken_rules(plan)) == (4, {})
    lavish = solve(small_survey(100, 3, bands="griz"), "random")
    problems = {v.problem for v in check(lavish, plan.problem).violations}
    assert problems == {"changes the filter over 4 times a night"}


def test_a_night_keeps_it_too():
    thrifty = BLANCO.changed(limits={"max_filter_changes": 2})
    night = Night(random_targets(150), thrifty, "2027-03-10")
    plan = solve(night, iterations=20_000)
    assert broken_rules(plan) == {}
    assert plan.score > 0.85 * plan.bound
    with pytest.raises(InputError, match="changes the filter over 2 times"):
        solve(night, "random")
