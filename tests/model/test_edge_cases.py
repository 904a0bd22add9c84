import numpy as np
import pytest
from astropy import units as u

from skysched import (
    Night,
    Survey,
    Targets,
    Telescope,
    Visits,
    read_log,
    read_targets,
    solve,
    write_targets,
)
from skysched.sky.brightness import band_like

PAIR = {"name": ["A", "B"], "ra_deg": [100, 110], "dec_deg": [10, 10], "exposure_s": 90}


def test_a_visit_with_a_date_and_no_time_keeps_its_depth():
    dated, named = (
        solve(Survey(Targets(**PAIR), "keck1", "2027-03-01", 1, done={"name": ["A"]} | date))
        for date in ({"date": ["2027-02-20"]}, {})
    )
    assert dated.score == pytest.approx(named.score, rel=1e-6)


def test_a_survey_never_observes_an_offset_star():
    survey = Survey(Targets(**PAIR, companion_of=["", "A"]), "keck1", "2027-03-01", 1)
    assert set(solve(survey).visits.name) == {"A"}


def test_an_alternative_does_not_stand_in_for_the_target_named_first():
    night = Night(Targets(**PAIR, one_of="x", priority=[9, 1]), "keck1", "2027-02-06", first="B")
    assert list(solve(night, iterations=200).visits.name) == ["B"]


@pytest.mark.parametrize("name", ["g'", "sdss_g", "ZTF-g"])
def test_a_sloan_filter_by_another_name(name):
    bands = Telescope.load("keck1").bands
    assert band_like(bands, name) == bands["g"]


def test_weights_of_nought_switch_every_row_off(saved):
    assert not read_targets(saved("name,ra_deg,dec,weight\nA,1,2,0\nB,3,4,0\n")).priority.any()


def test_a_fading_moon_limit_replaces_a_fixed_one():
    limits = Telescope.load("rubin").changed(limits={"full_moon_separation_deg": 60}).limits
    assert (limits.min_moon_separation_deg, limits.full_moon_separation_deg) == (None, 60)


def test_a_logged_visit_may_cross_midnight(saved):
    log = read_log(saved("name,date,start,end\nA,2027-02-06,23:55:00,00:05:00\n"))
    assert log.end_s - log.start_s == pytest.approx([600])


def test_logs_that_repeat_each_other_lose_nothing():
    start_s = 1.8e9 + 86400 * np.arange(3)
    whole = Visits.of(name=[*"ABC"], start_s=start_s, end_s=start_s + 60)
    assert sorted(Visits.joined([whole, whole.take(np.array([0, 2]))]).name) == [*"ABC"]


def test_m102_is_not_m101_and_a_magnitude_may_have_its_unit():
    assert read_targets({"name": ["M102"]}).dec_deg == pytest.approx([55.76], abs=0.01)
    assert list(Targets(**PAIR, mag=15 * u.mag).mag) == [15, 15]


def test_a_script_has_no_row_that_is_switched_off(tmp_path):
    write_targets(Targets(**PAIR, priority=[0, 1]), tmp_path / "a.sispi")
    assert list(read_targets(tmp_path / "a.sispi").name) == ["B"]
