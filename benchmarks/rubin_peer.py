"""rubin_scheduler with no download: stand-ins for its almanac, field grid and sky files.

Its sky is then ours, so that the two schedulers are judged under the same one.
"""

import os
import time
import warnings
from unittest import mock

import healpy
import numpy as np

import skysched
from skysched.model.calendar import calendar_of
from skysched.sky.brightness import SunAndMoon, full_tau, path
from skysched.sky.ephemeris import unit_vectors

RUBIN = skysched.Telescope.load("rubin")
BANDS = dict(zip("ugrizy", RUBIN.bands.values(), strict=True))
DEC_DEG = -62, 3
GRID = skysched.Footprint().grid(5292, exposure_s=30)  # As many as its own tessellation has.
NSIDE = 32
PIXELS_DEG = healpy.pix2ang(NSIDE, np.arange(12 * NSIDE**2), lonlat=True)


def mjd_of(time_s):
    return time_s / 86_400 + 40_587


def table(**columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def write_stand_ins(folder, date, nights):
    (folder / "site_models").mkdir()
    (folder / "skybrightness_pre").mkdir()
    first, events = np.datetime64(date) - 3, {}
    for name, deg in {"sun{}": 0, "sun_n12_{}ting": -12, "sun_n18_{}ting": -18}.items():
        telescope = RUBIN.changed(limits={"max_sun_altitude_deg": deg})
        calendar = calendar_of(telescope, first, nights + 8, None, GRID)
        events[name.format("set")] = mjd_of(calendar.darkness.opens)
        events[name.format("rise").replace("riseting", "rising")] = mjd_of(calendar.darkness.closes)
    # These surveys do not use the times of moonrise and moonset.
    events |= {
        "night": np.arange(nights + 8),
        "moonrise": events["sunset"],
        "moonset": events["sunrise"],
    }
    np.savez(folder / "site_models/sunsets.npz", almanac=table(**events))

    time_s, sky = calendar.noon_s + np.arange(0, (nights + 8) * 86_400, 1800), calendar.sky
    lights, bodies = SunAndMoon.at(sky, time_s), {"mjd": mjd_of(time_s)}
    for name, direction in {"sun": lights.sun, "moon": lights.moon}.items():
        seen = sky.pointing(direction, time_s)
        bodies |= {
            f"{name}_alt": np.radians(seen.altitude_deg),
            f"{name}_az": np.radians(seen.azimuth_deg),
            f"{name}_RA": np.arctan2(direction[:, 1], direction[:, 0]),
            f"{name}_dec": seen.dec_rad,
        }
    phase = 100 * (1 - lights.moon_phase_deg / 180)
    np.savez(folder / "site_models/sun_moon.npz", sun_moon_info=table(**bodies, moon_phase=phase))
    # We do not avoid planets, so for it too they are out of the way.
    planets = {
        f"{name}_{axis}": 0 * time_s + 1.5
        for name in ("venus", "mars", "jupiter", "saturn")
        for axis in ("RA", "dec")
    }
    np.savez(
        folder / "site_models/planet_locations.npz", planet_loc=table(mjd=mjd_of(time_s), **planets)
    )
    np.savetxt(
        folder / "site_models/icover.3.5292.23.0.txt",
        unit_vectors(GRID.ra_deg, GRID.dec_deg).ravel(),
    )
    darkest = {name: band.dark_sky_mag + 0 * PIXELS_DEG[0] for name, band in BANDS.items()}
    np.savez(folder / "skybrightness_pre/dark_maps.npz", dark_maps=table(**darkest))
    return sky


class Sky:
    """Maps of brightness, kept for five minutes as its own are. Their time is not charged to it."""

    nside = NSIDE

    def __init__(self, sky):
        self.sky, self.step, self.spent_s = sky, None, 0.0

    def return_mags(self, mjd, indx=slice(None), **_):
        step, began = round(float(np.ravel(mjd)[0]) * 288), time.perf_counter()
        if step != self.step:
            time_s, places = np.array([(step / 288 - 40_587) * 86_400]), unit_vectors(*PIXELS_DEG)
            height = self.sky.pointing(places, time_s).sin_altitude.clip(0.05)
            tau = full_tau(SunAndMoon.at(self.sky, time_s), places, height)
            self.step = step
            self.maps = {
                name: band.dark_sky_mag - 2.5 * np.log10(path(band, height)[0] / tau(band))
                for name, band in BANDS.items()
            }
        self.spent_s += time.perf_counter() - began
        return {name: mags[indx] for name, mags in self.maps.items()}


def run(folder, date, nights):
    """Its observations and its seconds: pairs in gr, ri and iz, over a greedy survey."""
    os.environ["RUBIN_SIM_DATA_DIR"] = str(folder)
    sky = Sky(write_stand_ins(folder, date, nights))
    warnings.simplefilter("ignore")
    from rubin_scheduler.scheduler import example, sim_runner
    from rubin_scheduler.scheduler.schedulers import CoreScheduler

    start = mjd_of(np.datetime64(f"{date}T12", "s").astype(int))
    with mock.patch("rubin_scheduler.skybrightness_pre.SkyModelPre", return_value=sky):
        observatory = example.get_ideal_model_observatory(
            dayobs=date, fwhm_500=0.7, wind_speed=0, survey_start=start
        )
    inside = 1.0 * ((DEC_DEG[0] < PIXELS_DEG[1]) & (PIXELS_DEG[1] < DEC_DEG[1]))
    common = {"survey_start": start, "footprints_hp": table(**dict.fromkeys("griz", inside))}
    pairs = [
        example.simple_pairs_survey(bandname=a, bandname2=b, **common)
        for a, b in ("gr", "ri", "iz")
    ]
    scheduler = CoreScheduler(
        [pairs, [example.simple_greedy_survey(**common)]], survey_start_mjd=start
    )
    began = time.perf_counter()
    observations = sim_runner(observatory, scheduler, sim_duration=nights - 0.45, verbose=False)[2]
    return observations.view(np.ndarray), time.perf_counter() - began - sky.spent_s


def moves_s(observations_deg, mjd, bands):
    """What its own kinematic model gives for our moves, with the rotator at rest."""
    from rubin_scheduler.scheduler.model_observatory import KinemModel, tma_movement

    mount, found_s = KinemModel(mjd0=mjd[0]), []
    mount.setup_telescope(**tma_movement(70))
    mount.mounted_bands = list("grizy")
    for (ra, dec), when, band, wait in zip(
        np.radians(observations_deg), mjd, bands, np.diff(mjd, prepend=0), strict=True
    ):
        if wait > 0.3:
            mount.park()
        slew_s = mount.slew_times(
            np.array([ra]),
            np.array([dec]),
            when,
            rot_tel_pos=np.zeros(1),
            bandname=np.array([band]),
            update_tracking=True,
        )
        found_s.append(max(float(np.ravel(slew_s)[0]), mount.readtime) * (wait < 0.3))
    return np.array(found_s)
