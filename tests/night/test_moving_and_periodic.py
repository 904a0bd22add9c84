"""Transits and bodies that move, against astropy and Horizons."""

import numpy as np
import oracle
import pytest
from astropy.coordinates import SkyCoord, get_body
from astropy.time import Time
from samples import broken_rules

from skysched import InputError, Night, Targets, Telescope, check, read_targets, solve
from skysched.sky.ephemeris import separation_deg, unit_vectors
from skysched.sky.orbits import Elements

PALOMAR = Telescope.load("palomar200")


def barycentric_jd(time_s, ra_deg, dec_deg):
    with oracle.offline():
        time = Time(time_s, format="unix", location=oracle.location(PALOMAR.site.model_dump()))
        return (time.tdb + time.light_travel_time(SkyCoord(ra_deg, dec_deg, unit="deg"))).jd


@pytest.mark.parametrize("ra_deg", [100, 140, 185])
def test_frames_fill_a_transit_in_barycentric_time(ra_deg):
    middle_s = Time("2027-02-07T06:00").unix + (ra_deg - 100) * 200
    t0_bjd = barycentric_jd(middle_s, ra_deg, 30) - 700 * 3.21
    targets = Targets(
        ra_deg=[ra_deg], dec_deg=[30], exposure_s=60, period_d=3.21, t0_bjd=t0_bjd, duration_h=2
    )
    night = Night(targets, PALOMAR, "2027-02-06")
    visits = (plan := solve(night, iterations=50)).visits
    assert visits.middle_s[0] == pytest.approx(middle_s, abs=1)
    assert 10_800 <= visits.end_s[0] - visits.start_s[0] < 10_800 + 200
    assert check(plan, night).violations == []
    assert (
        "nearest is centred on 2027-02-07"
        in solve(night.changed(date="2027-02-07"), "greedy").dropped[0].reason
    )


def test_a_window_in_phase():
    targets = Targets(
        ra_deg=[140],
        dec_deg=[30],
        exposure_s=300,
        period_d=0.2,
        t0_bjd=2459000.0,
        phase_min=0.95,
        phase_max=0.05,
    )
    visits = solve(Night(targets, PALOMAR, "2027-02-06"), iterations=50).visits
    phase = (barycentric_jd([visits.start_s[0], visits.end_s[0]], 140, 30) - 2459000) / 0.2
    assert np.abs((phase + 0.5) % 1 - 0.5).max() < 0.0501


@pytest.mark.parametrize("telescope", [PALOMAR, Telescope.load("keck1")])
def test_planets_are_where_astropy_has_them_at_the_visit(telescope):
    targets = read_targets({"name": ["Jupiter", "Mars", "Uranus", "Moon", "M51"]}, exposure_s=300)
    night = Night(targets, telescope.changed(limits={"min_moon_separation_deg": 0}), "2027-02-14")
    plan, place = solve(night, iterations=500), oracle.location(telescope.site.model_dump())
    assert (len(plan), check(plan, night).violations) == (5, [])
    for name, ra_deg, dec_deg, time_s in zip(
        plan.visits.name, plan.visits.ra_deg, plan.visits.dec_deg, plan.visits.start_s, strict=True
    ):
        if name != "M51":
            with oracle.offline():
                seen = get_body(name, Time(time_s, format="unix"), place)
            assert (
                SkyCoord(seen.ra, seen.dec).separation(SkyCoord(ra_deg, dec_deg, unit="deg")).arcmin
                < 1
            )
    rates = dict(zip(plan.visits.name, plan.columns["dra_arcsec_per_h"], strict=True))
    assert rates["Moon"] > 1000 > 0 == rates["M51"] > rates["Jupiter"]


def test_a_table_of_positions_is_interpolated(tmp_path):
    times = ["2027-02-07T04:00", "2027-02-07T08:00", "2027-02-07T12:00"]
    table = {
        "name": ["rock"] * 3,
        "ra_deg": [150, 151, 152],
        "dec_deg": [20, 21, 22],
        "exposure_s": [300] * 3,
        "exposure_at_utc": times,
    }
    plan = solve(Night(table, PALOMAR, "2027-02-06"), iterations=50)
    assert plan.visits.dec_deg[0] == pytest.approx(
        np.interp(plan.visits.start_s[0], Time(times).unix, [20, 21, 22]), abs=2e-3
    )
    assert plan.columns["ddec_arcsec_per_h"][0] == pytest.approx(900, rel=0.01)
    assert plan.columns["airmass"][0] < 1.1
    assert set(broken_rules(plan)) <= {"airmass column"}


def test_old_elements_are_refused(tmp_path):
    (path := tmp_path / "elements.txt").write_text(
        "00001    3.3   0.15 K205V 162.68631   73.73161   80.28698   10.58862  0.0775571  "
        + "0.21406009   2.7676569".ljust(85)
        + "(1) Ceres\n"
    )
    targets = read_targets({"name": ["Ceres"]}, exposure_s=60, ephemerides=[path])
    assert len(solve(Night(targets, "blanco", "2020-08-20"), "greedy")) == 1
    with pytest.raises(InputError, match="Get newer ones"):
        Night(targets, "blanco", "2027-02-06")


def test_ceres_is_where_horizons_has_it():
    """The elements and the geocentric position are JPL's, from Horizons."""
    ceres = Elements(
        2459740.5,
        2459920.5251712,
        2.54901217314,
        0.07857509432,
        10.587125978,
        80.267752967,
        73.56968535,
    )
    direction = ceres.direction(np.array([Time("2022-07-10").unix]))
    assert separation_deg(direction, unit_vectors(116.30339, 25.79505)) * 3600 < 1


HORIZONS = """Target body name: 99 Rock (A900 AA)  {source: test}
 Date__(UT)__HR:MN     R.A._____(ICRF)_____DEC
$$SOE
 2027-Feb-07 00:00     10 00 00.00 +20 00 00.0
 2027-Feb-08 00:00     10 00 00.00 +22 24 00.0
$$EOE
"""
MPC = """(99) Rock

Date       UT      R.A. (J2000) Decl.    Delta     r
            h m s
2027 02 07 000000 10 00 00.0 +20 00 00   1.200   2.100
2027 02 08 000000 10 00 00.0 +22 24 00   1.200   2.100
"""


@pytest.mark.parametrize("text", [HORIZONS, MPC], ids=["Horizons", "MPC"])
def test_an_ephemeris_table_places_its_row(tmp_path, text):
    (path := tmp_path / "rock.txt").write_text(text)
    targets = read_targets({"name": ["Rock"]}, exposure_s=60, ephemerides=[path])
    visits = solve(Night(targets, PALOMAR, "2027-02-06"), "greedy").visits
    hours = (visits.start_s[0] - Time("2027-02-07").unix) / 3600
    assert (visits.ra_deg[0], visits.dec_deg[0]) == pytest.approx((150, 20 + hours / 10), abs=1e-3)
    assert (
        "it runs from" in solve(Night(targets, PALOMAR, "2027-02-09"), "greedy").dropped[0].reason
    )
