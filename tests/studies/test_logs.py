import json

import numpy as np
import oracle
import pytest

from skysched import Footprint, InputError, Survey, Telescope, calibrate, read_log, replay, solve
from skysched.formats.writing import write_table

BLANCO = Telescope.load("blanco")
TRUTH = BLANCO.changed(
    site={"zenith_seeing_arcsec": 1.1},
    slew={"rate_deg_per_s": 0.9, "settle_s": 12},
    instrument={"readout_s": 41, "filter_change_s": 66},
    weather={"seeing_scatter": 0.3, "clear_fraction": 0.9, "closed_fraction": 0.05},
    bands={"g": {"throughput": 0.6, "moonlight": 3.0}, "i": {"throughput": 1.3}},
)


def simulated_log(telescope, nights, bands="gi", scheduler="random", **options):
    """As an observatory would keep it: with noise and missing rows."""
    fields = Footprint((-65, 5)).grid(500, exposure_s=200)
    survey = Survey(
        fields, telescope, "2027-03-01", nights, bands=bands, weather="simulated", **options
    )
    plan, random = solve(survey, scheduler), np.random.default_rng(0)
    log = {
        key: plan.columns[key] for key in ("ra_deg", "dec_deg", "start_utc", "exposure_s", "filter")
    }
    middle_s = (plan.visits.start_s + plan.visits.end_s) / 2
    ratio = np.array([telescope.bands[band].fwhm_ratio for band in log["filter"]])
    seeing = (
        survey.conditions.at(middle_s).zenith_seeing_arcsec * ratio * plan.columns["airmass"] ** 0.6
    )
    log |= {"fwhm": seeing, "teff": plan.visits.tau * random.lognormal(0, 0.05, len(plan))}
    kept = random.random(len(plan)) > 0.03
    return {key: values[kept] for key, values in log.items()}


@pytest.fixture(scope="module")
def log():
    return simulated_log(TRUTH, 90)


def test_calibration_recovers_known_numbers(log):
    result = calibrate(log, BLANCO)
    found, summary = result.telescope, result.summary()
    assert (found.slew.rate_deg_per_s, found.slew.settle_s) == pytest.approx((0.9, 12), rel=0.02)
    assert (found.instrument.readout_s, found.instrument.filter_change_s) == pytest.approx(
        (41, 66), rel=0.02
    )
    assert (found.bands["g"].throughput, found.bands["i"].throughput) == pytest.approx(
        (0.6, 1.3), rel=0.05
    )
    assert found.bands["g"].moonlight == pytest.approx(3, rel=0.1)
    assert found.site.zenith_seeing_arcsec == pytest.approx(1.1, rel=0.08)
    assert found.weather.seeing_scatter == pytest.approx(0.3, rel=0.15)
    assert found.weather.seeing_correlation_1h == pytest.approx(0.78, abs=0.08)
    assert found.bands["z"] == BLANCO.bands["z"]
    assert summary["median_gap_error_s"] < 0.5
    assert summary["bands"]["g"]["r_squared"] > 0.95


@pytest.mark.parametrize("model", ["great-circle", "alt-az"])
def test_serial_overheads_are_recognised(model):
    base = BLANCO.changed(slew={"model": model, "settle_s": 5})
    truth = base.changed(
        slew={"rate_deg_per_s": 2},
        instrument={"overheads": "serial", "readout_s": 50, "filter_change_s": 20},
    )
    result = calibrate(simulated_log(truth, 4), base)
    found = result.telescope.instrument
    assert found.overheads == "serial"
    assert (found.readout_s, found.filter_change_s) == pytest.approx((50, 20), rel=0.02)
    assert result.telescope.slew.rate_deg_per_s == pytest.approx(2, rel=0.02)
    assert "slew.settle_s" in result.undetermined


def test_what_the_log_cannot_show_is_left_alone():
    base = BLANCO.changed(instrument={"filter_change_s": 77})
    log = simulated_log(TRUTH, 4, bands="g")  # One filter, and the Moon down for most of it.
    result = calibrate({key: log[key] for key in log if key != "fwhm"}, base)
    assert {"instrument.filter_change_s", "bands.g.twilight", "weather.seeing_scatter"} <= set(
        result.undetermined
    )
    assert result.telescope.instrument.filter_change_s == 77
    assert result.telescope.weather == base.weather
    assert result.telescope.bands["g"].twilight == base.bands["g"].twilight


def test_errors_come_from_nights_that_the_fit_did_not_see():
    slow = TRUTH.changed(instrument={"readout_s": 400})
    first, second = simulated_log(TRUTH, 1), simulated_log(slow, 2, start="2027-03-02T20:00")
    both = {key: np.append(first[key], second[key]) for key in first}
    assert calibrate(both, BLANCO).summary()["median_gap_error_s"] > 250


def test_a_band_whose_tau_is_not_tau_is_not_used(log):
    broken = read_log(log | {"teff": np.where(log["filter"] == "g", 60, 1) * log["teff"]})
    assert np.isnan(broken.tau[broken.filter == "g"]).all()
    assert "τ in g" in broken.origin.notes[0]


def test_the_command_writes_a_telescope_that_loads(run, log, tmp_path):
    write_table({key: values[:1500] for key, values in log.items()}, "log.csv")
    done = run("calibrate", "log.csv", "--telescope", "blanco", "-o", "mine.toml", "-o", "fit.html")
    assert Telescope.load("mine.toml") == calibrate("log.csv", BLANCO).telescope != BLANCO
    assert "weather.closed_fraction" in done.out
    assert "R² of ln τ" in (tmp_path / "fit.html").read_text()
    assert run("calibrate", "log.csv", "--telescope", "mine.toml", "-o", "mine.toml").status == 2


def test_a_replay_models_the_log_and_improves_on_a_random_night(log):
    result = replay(log, TRUTH, "2027-03-04", iterations=20_000)
    summary = result.summary()
    assert summary["modelled_effective_s"] == pytest.approx(summary["logged_effective_s"], rel=0.03)
    assert summary["modelled_effective_s"] != summary["logged_effective_s"]
    assert summary["visits"] == summary["logged_visits"]
    assert summary["replanned_effective_s"] > 1.1 * summary["modelled_effective_s"]
    assert oracle.broken_rules(result.columns, result.night.telescope.model_dump()) == {}


def test_a_replayed_plan_does_not_know_the_weather(log):
    late = np.char.find(log["start_utc"], "T07") > 0
    cloudy = log | {"teff": np.where(late, 0.1, 1) * log["teff"]}
    clear, clouded = (replay(one, TRUTH, "2027-03-04", iterations=3000) for one in (log, cloudy))
    assert clear.plan.order == clouded.plan.order
    assert clouded.planned_tau.sum() < 0.95 * clear.planned_tau.sum()


def test_a_replay_keeps_out_of_a_long_break(log):
    kept = np.char.find(log["start_utc"], "T04") < 0
    result = replay({key: log[key][kept] for key in log}, TRUTH, "2027-03-04", iterations=3000)
    assert not any("T04:1" <= time[10:15] <= "T04:4" for time in result.columns["start_utc"])


def test_the_command_replays_one_night_or_all_and_with_free_choice(run, log, tmp_path):
    write_table({key: values[:420] for key, values in log.items()}, "log.csv")
    run("calibrate", "log.csv", "--telescope", "blanco", "-o", "mine.toml")
    run("fields", "--count", 900, "--exposure", 200, "--bands", "gi", "-o", "fields.csv")
    words = "replay", "log.csv", "--telescope", "mine.toml", "--json", "--iterations", 3000
    own = json.loads(run(*words, "--date", "2027-03-02", "-o", "night.html").out)
    free = json.loads(run(*words, "--date", "2027-03-02", "--fields", "fields.csv").out)
    assert own["replanned_effective_s"] < free["replanned_effective_s"]
    assert "time-critical" in (tmp_path / "night.html").read_text()
    assert json.loads(run(*words, "--workers", 1, "-o", "all.png").out)["nights"] >= 2
    assert "The nearest is 2027-03-01" in run(*words, "--date", "2027-02-01").err


def test_a_log_serves_as_weather_and_as_visits_done(log):
    fields, first = (
        Footprint((-65, 5)).grid(500, exposure_s=200),
        {k: v[:400] for k, v in log.items()},
    )
    truth = Survey(fields, TRUTH, "2027-03-01", 2, bands="gi", weather="simulated")
    recovered, open_ = (
        truth.with_weather(first).model.weather_factor,
        truth.model.weather_factor > 0,
    )
    assert np.median(np.abs(np.log(recovered[open_] / truth.model.weather_factor[open_]))) < 0.05
    resumed = Survey(fields, TRUTH, "2027-03-01", 9, bands="gi", done=first)
    assert resumed.new_state().rows.depth_s.sum() == pytest.approx(200 * first["teff"].sum())


def test_a_row_without_a_position_is_named(log):
    holed = log | {"dec_deg": np.where(np.arange(len(log["teff"])) == 6, np.nan, log["dec_deg"])}
    with pytest.raises(InputError, match="row 7: there is no position"):
        calibrate(holed, BLANCO)


def test_a_few_nights_of_weather_are_not_taken_for_the_telescope():
    log = simulated_log(BLANCO, 4, start="2027-03-01T20:00")
    result = calibrate({key: log[key] for key in log if key != "fwhm"}, BLANCO)
    for band in "gi":
        for key in ("moonlight", "aureole", "twilight"):
            assert f"bands.{band}.{key}" in result.undetermined


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda log: {"ra": log.pop("ra_deg") / 15, "name": log["filter"]}, "hours or degrees"),
        (lambda log: {"start_utc": np.char.add(log["start_utc"], "-04:00")}, "time zone"),
    ],
)
def test_a_misread_log_is_refused(log, changes, message):
    own = {key: values[:400] for key, values in log.items()}
    own |= changes(own)
    with pytest.raises(InputError, match=message):
        calibrate(own, BLANCO)


def test_repeated_rows_count_once(log):
    once = {key: values[:200] for key, values in log.items()}
    twice = {key: np.tile(values, 2) for key, values in once.items()}
    first, second = (
        replay(one, TRUTH, "2027-03-01", iterations=10).summary() for one in (once, twice)
    )
    assert first["logged_effective_s"] == second["logged_effective_s"]
    assert "Exposures left out as repeats: 200." in second["notes"]
