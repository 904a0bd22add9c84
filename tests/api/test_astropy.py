import re
from pathlib import Path

import oracle
import pytest
from astroplan import FixedTarget, Observer
from astropy import units as u
from astropy.coordinates import EarthLocation, SkyCoord
from astropy.time import Time
from samples import KECK, keck_night

import skysched
from skysched import InputError, Night, Targets, check, solve

SITE = EarthLocation.from_geodetic(KECK["longitude_deg"], KECK["latitude_deg"], KECK["height_m"])
PLACES = SkyCoord([150, 160], [20, -5], unit="deg")


def plain_plan():
    night = keck_night(
        {"ra_deg": [150, 160], "dec_deg": [20, -5]},
        start="10:00Z",
        pointing=(140, 0),
        seeing_arcsec=1.2,
    )
    return solve(night, "greedy")


@pytest.mark.parametrize("telescope", [SITE, Observer(SITE, timezone="Pacific/Honolulu")])
@pytest.mark.parametrize(
    "targets",
    [
        PLACES.galactic,
        [FixedTarget(place, f"t{n}") for n, place in enumerate(PLACES)],
        Targets(coord=PLACES.fk4),
    ],
)
def test_astropys_objects_give_the_same_plan(targets, telescope):
    now = Time("2024-02-19T10:00")
    night = Night(
        targets,
        telescope,
        now,
        start=now,
        pointing=SkyCoord(140, 0, unit="deg"),
        seeing_arcsec=1200 * u.mas,
        exposure_s=20 * u.min,
        sky="simple",
    )
    plan = solve(night, "greedy", time_limit_s=1 * u.min)
    assert str(night.date) == "2024-02-18"
    assert plan.visits.start_s == pytest.approx(plain_plan().visits.start_s, abs=0.01, rel=0)
    assert plan.visits.tau == pytest.approx(plain_plan().visits.tau, rel=1e-5)


def test_a_plan_comes_with_units_and_times():
    plan = plain_plan()
    table = plan.to_qtable()
    assert (table["end"] - table["start"]).to_value("min") == pytest.approx(
        table["exposure"].to_value("min")
    )
    assert table["coord"].separation(PLACES[plan.order]).max() < 1 * u.mas
    assert check(table, plan.problem).violations == []


def test_a_skycoords_motion_is_applied():
    star = SkyCoord(
        269.45 * u.deg,
        4.69 * u.deg,
        distance=1.83 * u.pc,
        pm_ra_cosdec=-801.6 * u.mas / u.yr,
        pm_dec=10.36 * u.arcsec / u.yr,
        obstime=Time("J2016"),
    )
    visit = solve(Night(star, "keck1", "2027-06-01", exposure_s=60), "greedy").visits[0]
    with oracle.offline():
        moved = star.apply_space_motion(Time(visit.start_utc))
    assert moved.separation(SkyCoord(visit.ra_deg, visit.dec_deg, unit="deg")) < 0.01 * u.arcsec


def test_a_wrong_unit_is_refused():
    with pytest.raises(InputError, match="exposure_s is in m"):
        Targets(coord=PLACES, exposure_s=3 * u.m)


def test_errors_speak_python_and_the_command_speaks_options(run, saved):
    path = saved("name,ra,dec\nA,150,20\n")
    with pytest.raises(InputError, match="exposure_s=SECONDS"):
        Night(path, "keck1")
    assert "give --exposure SECONDS." in run("night", path, "--telescope", "keck1").err


def test_no_message_of_the_library_names_an_option():
    sources = (
        path for path in Path(skysched.__file__).parent.rglob("*.py") if "cli" not in path.parts
    )
    named = {
        path.name: re.findall(r"(?<![\w`-])--[a-z]+\b(?!`)", path.read_text(encoding="utf-8"))
        for path in sources
    }
    assert {name: options for name, options in named.items() if options} == {}
