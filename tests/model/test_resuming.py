"""What counts as done, and where the telescope then stands."""

import pytest
from samples import EXAMPLES, keck_night, small_survey

from skysched import LiveSurvey, Night, Survey, Visit, Visits, check, solve
from skysched.core.times import parse_time_s

PAIR = {
    "name": ["A", "B"],
    "ra_deg": [150, 151],
    "dec_deg": 30,
    "exposure_s": [600, 1800],
    "count": [3, 1],
    "filter": "r",
    "visits": [2, 1],
}


def made(**log):
    log["start_utc"] = [
        f"2024-02-19T0{6 + n // 5}:{11 * n % 55:02}" for n in range(len(log["name"]))
    ]
    return keck_night(PAIR, done=log).history.made(2).tolist()


def test_frames_add_up_to_visits_and_a_failure_is_none():
    assert made(name=list("AAAB"), exposure_s=[600, 600, 600, 5], tau=[1, 1, 1, 0]) == [1, 0]
    assert made(name=list("AAB"), exposure_s=[600, 600, 900]) == [0, 0]
    assert made(name=list("AB"), tau=[1, 0]) == [1, 0]


def test_an_exposure_scaled_for_a_sharp_sky_is_a_whole_visit():
    assert made(name=["B"], exposure_s=[900], tau=[2]) == [0, 1]


def test_a_filter_matches_in_either_case_unless_the_list_has_both():
    assert made(name=["B"], filter=["R"]) == [0, 1]
    both = PAIR | {"name": "B", "filter": ["r", "R"]}
    assert keck_night(both, done={"name": ["B"], "filter": ["R"]}).history.made(2).tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize(("exposure_s", "wanted"), [(90, True), (300, False)])
def test_a_short_exposure_does_not_retire_a_request(exposure_s, wanted):
    fields = {"ra": [150], "dec": [-30], "filter": ["g"], "exposure_s": [300], "tiling": [1]}
    done = fields | {"exposure_s": [exposure_s], "start_utc": ["2027-03-02T04:00"], "tau": [0.7]}
    assert len(solve(Survey(fields, "blanco", "2027-03-05", 1, done=done))) == wanted


def test_the_slew_from_an_exposure_off_the_list_takes_time():
    fields = {"ra": [170], "dec": [-30], "exposure_s": [90]}
    other = Visits.of(
        name="ToO", ra_deg=90, dec_deg=-20, exposure_s=600, start_s=parse_time_s("2027-03-02T02:00")
    )
    fresh = Survey(fields, "blanco", "2027-03-01", 1)
    resumed, live = fresh.after(other), LiveSurvey(fresh)
    live.report(Visit("ToO", 90, -20, "r", 600, 1, "2027-03-02T02:00", "2027-03-02T02:10", 1, -1))
    starts = [
        solve(resumed).visits[0],
        *(s.next_visit("2027-03-02T02:10") for s in (live, LiveSurvey(resumed))),
    ]
    assert {visit.start_utc for visit in starts} == {"2027-03-02T02:13:50.454"}  # 23.2 + 80 / 0.386


@pytest.mark.parametrize("telescope", ["palomar200", "keck1"])
@pytest.mark.parametrize("count", [3, 10, 17])
def test_a_plan_joined_to_its_beginning_is_sound(telescope, count, tmp_path):
    night = Night(EXAMPLES / "messier.csv", telescope, "2027-02-06")
    begun = solve(night, "greedy").visits.take(slice(count))
    rest = solve(night.after(begun), "greedy")
    assert check(Visits.joined([begun, rest.visits]), night).violations == []


@pytest.mark.parametrize("scheduler", ["forecast", "random", "policy"])
def test_asking_a_live_survey_changes_nothing(scheduler):
    def choices(peeking):
        live, time, names = LiveSurvey(small_survey(400, 20), scheduler), "2027-03-11T02:00", []
        for _ in range(20):
            if peeking:
                live.next_visit("2027-03-28T05:00", seeing_arcsec=2)
            live.report(visit := live.next_visit(time))
            time = visit.end_utc
            names.append(visit.name)
        return names

    assert choices(True) == choices(False)
