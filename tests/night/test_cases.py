"""Small nights of the kinds that break other schedulers."""

import datetime as dt

import numpy as np
import pytest
from samples import KECK, at, keck_night, random_targets

from skysched import InputError, Night, Targets, Telescope, solve
from skysched.core.times import format_time, parse_time_s
from skysched.model.limits import HorizonLimit
from skysched.sky.ephemeris import Pointing


def planned(night):
    return solve(night, iterations=2000)


def reason(night):
    (entry,) = planned(night).summary()["dropped"]
    return entry["reason"]


def test_no_grid_shortens_an_exposure():
    visits = planned(
        keck_night({"ra_deg": [150, 151], "dec_deg": 20, "exposure_s": [119, 10]})
    ).visits
    assert sorted(visits.end_s - visits.start_s) == pytest.approx([10, 119])


def test_a_visit_can_fill_its_window():
    plan = planned(keck_night({"earliest_s": at("10:07"), "latest_s": at("10:27")}))
    assert plan.columns["start_utc"].tolist() == ["2024-02-19T10:07:00.000"]


def test_a_window_a_second_too_short_says_so():
    night = keck_night({"earliest_s": at("10:07"), "latest_s": at("10:26:59")})
    assert reason(night).startswith("window too short")


def test_of_two_visits_that_do_not_both_fit_one_is_crowded_out():
    night = keck_night({"ra_deg": [150, 151], "dec_deg": 20}, start="10:00Z", end="10:30Z")
    assert planned(night).verdict == "optimal"
    assert reason(night).startswith("crowded out")


def test_the_moon_limit_holds_only_while_the_moon_is_up():
    target, limits = (
        {"ra_deg": [60], "dec_deg": [50], "exposure_s": 60},
        {"min_moon_separation_deg": 60, "max_airmass": 5},
    )
    down = keck_night(target, limits, date="2024-02-13", start="09:29Z", end="09:31Z")
    assert len(planned(down)) == 1
    up = keck_night(target, limits, date="2024-02-13", end="07:00Z")
    assert reason(up).startswith("too near the Moon")


def test_a_target_overrides_the_airmass_and_moon_limits():
    limits = {"min_moon_separation_deg": 90, "max_airmass": 1.1}
    own = {"dec_deg": [-20], "max_airmass": 2, "min_moon_separation_deg": 5}
    assert len(planned(keck_night(own, limits, end="12:00Z"))) == 1
    assert reason(keck_night(own | {"max_airmass": 1.2})).startswith("never high enough")


def test_nothing_under_the_horizon_is_observed():
    night = keck_night(
        {"ra_deg": [330], "dec_deg": [-20]}, {"max_airmass": 99}, start="09:00Z", end="11:00Z"
    )
    assert len(planned(night)) == 0


def test_rigel_peaks_under_a_high_floor():
    night = keck_night({"ra_deg": [78.6345], "dec_deg": [-8.2016]}, {"min_altitude_deg": 70})
    assert reason(night) == "never high enough: at best 62.0°, and the limit is 70°"


def test_polaris_is_up_all_night():
    polaris = Targets(ra_deg=[37.9546], dec_deg=[89.2641], exposure_s=60)
    night = Night(polaris, Telescope.load("keck1"), "2024-02-18").requests
    altitude_deg = night.view(0, np.linspace(at("06:00"), at("15:00"))).altitude_deg
    assert night.windows.lengths == pytest.approx(night.calendar.spans.lengths)
    assert 19.15 < altitude_deg.min() < altitude_deg.max() < 20.55


def test_a_blocked_sector_can_span_north():
    limits = Telescope(
        site=KECK, limits={"horizon": [{"from_azimuth_deg": 350, "to_azimuth_deg": 10}]}
    ).limits
    north_and_south = Pointing(20, np.zeros(2), np.radians([60, -20]))
    assert (HorizonLimit(limits).margin(north_and_south) > 0).tolist() == [False, True]


@pytest.mark.parametrize(("ends_h", "visits"), [(2.1, 0), (1.99, 1)])
def test_the_hour_angle_limit_holds_to_the_end_of_a_visit(ends_h, visits):
    sky = keck_night().requests
    end_s = at("10:00") + (ends_h - sky.view(0, at("10:00")).hour_angle_h) * 3590.17
    assert len(planned(keck_night({"earliest_s": end_s - 1200}, {"max_hour_angle_h": 2}))) == visits


@pytest.mark.parametrize(
    "limits",
    [{"max_altitude_deg": 85}, {"horizon": [{"from_azimuth_deg": 290, "to_azimuth_deg": 70}]}],
)
def test_a_hole_makes_two_windows_and_no_visit_spans_it(limits):
    night = keck_night({"dec_deg": [22]}, limits)
    _, opens, closes = night.requests.windows
    visits = planned(night).visits
    start_s, end_s = visits.start_s[0], visits.end_s[0]
    assert len(opens) == 2
    assert 0 <= closes[0] - end_s < 331 or 0 <= start_s - opens[1] < 1


def test_the_midnight_sun_is_reported():
    with pytest.raises(InputError, match="never gets dark"):
        keck_night(site={"latitude_deg": 69.66, "longitude_deg": 18.82}, date="2021-07-16")


def test_the_polar_night_lasts_a_day():
    night = keck_night(
        {"dec_deg": [-60]}, site={"latitude_deg": -90, "longitude_deg": 0}, date="2024-06-21"
    )
    assert night.calendar.spans.lengths.tolist() == [86_400]
    assert len(planned(night)) == 1


def test_the_date_is_the_local_evening():
    paranal = keck_night(
        site={"latitude_deg": -24.6272, "longitude_deg": -70.4042}, date="2024-06-21"
    )
    assert paranal.calendar.start_s == pytest.approx(parse_time_s("2024-06-21T23:23"), abs=60)
    assert paranal.calendar.end_s == pytest.approx(parse_time_s("2024-06-22T10:04"), abs=60)
    site = {"latitude_deg": -35.28, "longitude_deg": 149.13, "timezone": "Australia/Sydney"}
    canberra = keck_night(site=site, date="2025-06-07").calendar
    assert canberra.start_s == pytest.approx(parse_time_s("2025-06-07T18:28+10:00"), abs=60)
    assert canberra.end_s == pytest.approx(parse_time_s("2025-06-08T05:37+10:00"), abs=60)


def test_local_times_survive_a_change_of_the_clocks():
    plan = planned(Night(random_targets(150), Telescope.load("palomar200"), "2024-11-02"))
    shown = plan.page().tables[0].columns
    assert {local[-3:] for local in shown["Local"]} == {"PDT", "PST"}
    for universal, local in zip(shown["UT"], shown["Local"], strict=True):
        ahead_h = (int(universal[:2]) - int(local[:2])) + (
            int(universal[3:5]) - int(local[3:5])
        ) / 60
        assert round(ahead_h % 24) == {"PDT": 7, "PST": 8}[local[-3:]]


@pytest.mark.parametrize(
    "start",
    ["10:00", "10:00Z", "00:00 local", "12:00 am", "2024-02-19 10:00", "2024-02-19T00:00-10:00",
     "19 Feb 2024 00:00 local", "2024-02-19 00:00 UTC-10", dt.datetime(2024, 2, 19, 10)],
)  # fmt: skip
def test_a_start_can_be_written_many_ways(start):
    assert format_time(keck_night(start=start).calendar.start_s, pattern="%d %H:%M") == "19 10:00"


def test_a_start_that_is_dark_both_ways_is_not_guessed():
    with pytest.raises(InputError, match="could be UT or local"):
        Night(random_targets(3), Telescope.load("blanco"), "2024-06-01", start="03:00")


def test_a_lone_target_waits_for_its_transit():
    plan = planned(keck_night({"dec_deg": [-10]}))
    assert plan.columns["azimuth_deg"][0] == pytest.approx(180, abs=0.2)
