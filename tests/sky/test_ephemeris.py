import datetime as dt

import numpy as np
import oracle
import pytest
from astropy.coordinates import angular_separation
from astropy.time import Time
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import at, keck_night

from skysched.core.times import parse_time_s
from skysched.core.windows import Windows, find_windows
from skysched.sky.atmosphere import airmass, simple_tau
from skysched.sky.ephemeris import Sky, unit_vectors


@settings(max_examples=25)
@given(
    st.floats(-90, 90),
    st.floats(-180, 180),
    st.datetimes(dt.datetime(1972, 1, 1), dt.datetime(2100, 12, 31)),
    st.floats(0, 360),
    st.floats(-90, 90),
)
def test_stars_sun_and_moon_are_within_an_arcminute(latitude, longitude, moment, ra, dec):
    site = {"latitude_deg": latitude, "longitude_deg": longitude, "height_m": 2000}
    time_s = parse_time_s(moment)
    sky = Sky(latitude, longitude, 2000, time_s - 40_000, time_s + 40_000)
    ours = sky.apparent(unit_vectors(ra, dec), time_s + 40_000), sky.sun(time_s), sky.moon(time_s)
    with oracle.offline():
        time = Time(moment)
        theirs = [oracle.seen(site, ra, dec, time)]
        theirs += [oracle.body(site, name, time) for name in ("sun", "moon")]
        sidereal_h = time.sidereal_time("mean", oracle.location(site).lon).hour
    for direction, expected in zip(ours, theirs, strict=True):
        pointing = sky.pointing(direction, time_s)
        found = np.radians([pointing.azimuth_deg, pointing.altitude_deg])
        assert np.degrees(angular_separation(*found, expected.az.rad, expected.alt.rad)) < 0.5 / 60
    assert abs((sky.sidereal_time_h(time_s) - sidereal_h + 12) % 24 - 12) < 2 / 3600


def test_the_moon_is_seen_from_the_site():
    view = keck_night().requests.view(0, at("10:00"))
    assert view.moon_separation_deg == pytest.approx(52.4, abs=0.05)


def test_a_future_date_needs_no_tables():
    night = keck_night(date="2035-02-18").requests
    pointing = night.view(0, parse_time_s("2035-02-19T10:00"))
    assert pointing.altitude_deg == pytest.approx(83.63, abs=0.01)


def test_airmass_is_hardies_and_never_turns_over():
    altitude_deg = np.linspace(-90, 90, 721)
    values = airmass(np.sin(np.radians(altitude_deg)))
    assert values == pytest.approx(oracle.hardie(altitude_deg))
    assert (np.diff(values) <= 0).all()
    assert airmass(0.5) == pytest.approx(1.9945, abs=1e-4)


def test_tau_follows_seeing_airmass_and_cloud():
    assert simple_tau(0.9, 1.0) == 1
    assert simple_tau(1.8, 2.0, 2.5) == pytest.approx(0.25 * 2**-1.2 * 0.01)


def test_no_window_or_hole_is_missed():
    def margin_s(row, time_s):
        return 1000 * (np.sin(time_s / 1000) - np.array([-0.999_99, 0.5, 1.1])[row])

    windows = find_windows(margin_s, Windows.of(100, 8000).for_each(np.arange(3)))
    hole_s = 1500 * np.pi + 1000 * np.arccos(0.999_99) * np.array([-1, 1])
    assert windows.row.tolist() == [0, 0, 1, 1]
    assert windows.opens == pytest.approx(
        [100, hole_s[1], 500 * np.pi / 3, 6500 * np.pi / 3], abs=2e-3
    )
    assert windows.closes == pytest.approx([hole_s[0], 8000, 2500 * np.pi / 3, 8000], abs=2e-3)
