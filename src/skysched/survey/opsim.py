"""A survey's plan in the columns of a Rubin opsim database, whose angles are degrees."""

import numpy as np

from skysched.core.arrays import Columns, Texts
from skysched.core.times import DAY_S, UNIX_EPOCH_MJD
from skysched.model.targets import Targets
from skysched.model.visits import Visits
from skysched.sky.atmosphere import fwhm_arcsec
from skysched.sky.brightness import path
from skysched.sky.ephemeris import separation_deg
from skysched.survey.problem import SurveyProblem


def observations(survey: SurveyProblem, visits: Visits) -> Columns:
    requests, row, start_s, open_s = survey.requests, visits.target, visits.start_s, visits.open_s
    view, night = requests.view(row, visits.middle_s), survey.calendar.night_number(start_s)
    ratio, depth_mag, dark_sky_mag = np.array(
        [(b.fwhm_ratio, b.depth_mag, b.dark_sky_mag) for b in requests.bands]
    )[requests.band[row]].T
    zenith_arcsec = survey.conditions.at(visits.middle_s).zenith_seeing_arcsec
    seeing_arcsec = fwhm_arcsec(zenith_arcsec * ratio**requests.full_sky, view.airmass)
    signal = [path(band, view.sin_altitude)[0] for band in requests.bands]
    sky_light = np.array(signal)[requests.band[row], np.arange(len(row))] / view.tau(
        requests.bands, requests.band[row]
    )
    places, continues = view.direction, np.diff(night, prepend=0) == 0
    return {
        "observationId": np.arange(len(row)),
        "target_name": visits.name,
        "fieldRA": visits.ra_deg,
        "fieldDec": visits.dec_deg,
        "observationStartMJD": start_s / DAY_S + UNIX_EPOCH_MJD,
        "observationStartLST": 15 * view.sky.sidereal_time_h(start_s),
        "night": night,
        "band": np.where(visits.filter == "Y", "y", visits.filter),
        "filter": visits.filter,
        "numExposures": visits.count.astype(int),
        "visitExposureTime": open_s,
        "visitTime": visits.end_s - visits.start_s,
        "slewTime": survey.transitions_s(visits) * continues,
        "slewDistance": separation_deg(places, np.roll(places, 1, axis=0)) * continues,
        "airmass": view.airmass,
        "altitude": view.altitude_deg,
        "azimuth": view.azimuth_deg,
        "paraAngle": view.parallactic_deg,
        "rotSkyPos": np.zeros(len(row)),  # The camera keeps north up.
        "seeingFwhmEff": seeing_arcsec,
        "seeingFwhmGeom": 0.822 * seeing_arcsec + 0.052,  # Rubin's own relation.
        "skyBrightness": dark_sky_mag - 2.5 * np.log10(sky_light),
        "scheduler_note": _notes(survey.targets, survey.worth.name)[row],
        "fiveSigmaDepth": depth_mag + 1.25 * np.log10(np.maximum(visits.tau * open_s, 1e-9) / 100),
        "tau": visits.tau,
        "sunAlt": view.sun_and_moon.sun_altitude_deg,
        "moonAlt": view.moon_altitude_deg,
        "moonDistance": view.moon_separation_deg,
        "moonPhase": 100 * (1 - view.sun_and_moon.moon_phase_deg / 180),
    }


def _notes(fields: Targets, objective: str) -> Texts:
    """Rubin's metrics know a deep-drilling sequence by its "DD:"."""
    plain = np.where(fields.programme == "", objective, fields.programme)
    return np.where(fields.group == "", plain, "DD:" + fields.group)
