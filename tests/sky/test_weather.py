import numpy as np
import pytest

from skysched import Telescope
from skysched.formats.conditions import read_weather, read_windows
from skysched.sky.weather import simulate

BLANCO = Telescope.load("blanco")


def test_simulated_weather_has_the_climates_statistics():
    climate = BLANCO.weather
    weather = simulate(climate, 0.88, 0, 6000 * 86_400, seed=0)
    log_seeing = np.log(weather.zenith_seeing_arcsec)
    correlations = [np.corrcoef(log_seeing[lag:], log_seeing[:-lag])[0, 1] for lag in (4, 96)]
    found = np.exp(np.median(log_seeing)), log_seeing.std(), *correlations
    found += np.mean(weather.cloud_mag == 0), weather.closed.mean()
    assert found == pytest.approx((0.88, *climate.model_dump().values()), abs=0.025)


def test_a_longer_span_begins_with_the_same_weather():
    short, long = (simulate(BLANCO.weather, 0.9, 0, end_s, seed=3) for end_s in (1e5, 1e6))
    assert short.factor.tolist() == long.factor[: len(short.time_s)].tolist()


def test_a_weather_file(saved):
    text = "Date;Time (UTC);Seeing (arcsec);Transparency;Open\n11.03.2027;03:00;1,8;1;yes\n11.03.2027;01:00;0,9;0,5;yes\n11.03.2027;04:00;;;no"
    assert read_weather(saved(text), BLANCO).factor == pytest.approx([0.25, 0.25, 0])


def test_windows_that_overlap_are_joined():
    windows = read_windows(
        {
            "start": ["2027-01-03", "2027-01-01", "2027-01-02"],
            "end": ["2027-01-04", "2027-01-02 12:00", "2027-01-02 06:00"],
        }
    )
    assert (windows.lengths / 3600).tolist() == [36, 24]
