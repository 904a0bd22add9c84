import numpy as np
import oracle
import pytest
from astropy.time import Time
from samples import random_targets, random_telescope

from skysched import Night, observability, read_targets


@pytest.mark.parametrize("seed", range(3))
def test_each_nights_hours_are_those_of_its_own_windows(seed):
    targets, telescope = random_targets(40, seed), random_telescope(seed)
    found = observability(targets, telescope, "2027-01-10", 400)
    for night in (0, 11, 200, 399):
        windows = Night(targets, telescope, str(found.dates[night])).requests.windows
        assert found.hours[:, night] == pytest.approx(
            np.bincount(windows.row, windows.lengths, 40) / 3600, abs=0.03
        )


def test_dark_and_bright_hours_by_astropy():
    targets = read_targets(
        {
            "name": ["M42"],
            "ra_deg": [83.82],
            "dec_deg": [-5.39],
            "min_moon_separation_deg": [0],
            "min_altitude_deg": [35],
        }
    )
    found = observability(targets, "palomar200", "2027-01-05", 20)
    site, limits = (found.telescope.model_dump()[key] for key in ("site", "limits"))
    for night in (1, 10, 17):
        with oracle.offline():
            time = Time(
                found.calendar.noon_s + 86_400 * (night + np.arange(720) / 720), format="unix"
            )
            sun, moon = (oracle.body(site, name, time) for name in ("sun", "moon"))
            altitude_deg = oracle.seen(site, 83.82, -5.39, time).alt.deg
            faint = (1 - np.cos(sun.separation(moon).rad)) / 2 < 0.25
        up = (sun.alt.deg < limits["max_sun_altitude_deg"]) & (altitude_deg > 35)
        assert found.hours[0, night] == pytest.approx(up.sum() / 30, abs=0.07)
        assert found.dark_hours[0, night] == pytest.approx(
            (up & (faint | (moon.alt.deg < 0))).sum() / 30, abs=0.07
        )


def test_the_command_needs_only_names(run, saved, tmp_path):
    done = run(
        "observability",
        saved("name\nM31\nMars\n"),
        "--telescope",
        "keck1",
        "--date",
        "2027-08-01",
        "--nights",
        184,
        "-o",
        "up.csv",
        "-o",
        "up.html",
    )
    assert "Aug" in done.out
    assert "Dec" in done.out
    lines = (tmp_path / "up.csv").read_text().splitlines()
    assert (lines[0].startswith("name,date,hours"), len(lines)) == (True, 1 + 2 * 184)
