"""A survey's plan in the columns of a Rubin opsim database, whose angles are degrees."""

import erfa
import numpy as np

from skysched.arrays import Columns
from skysched.problem import Visits
from skysched.sky.atmosphere import fwhm_arcsec
from skysched.sky.brightness import Heavens
from skysched.sky.ephemeris import separation_deg, unit_vectors
from skysched.survey.calendar import night_number
from skysched.survey.problem import Survey
from skysched.survey.statistics import band_names
from skysched.telescope.filters import bands_of
from skysched.times import DAY_S, UNIX_EPOCH_MJD


def observations(survey: Survey, visits: Visits) -> Columns:
    fields, sky, row = survey.targets, survey.calendar.sky, visits.target
    start_s, middle_s = survey.origin_s + visits.start_s, (visits.start_s + visits.end_s) / 2
    pointing, heavens = survey.pointing(row, middle_s), Heavens.at(sky, survey.origin_s + middle_s)
    bands, band = bands_of(fields, survey.telescope, survey.full_sky)
    ratio, depth_mag = np.array([(b.fwhm_ratio, b.depth_mag) for b in bands])[band[row]].T
    zenith_arcsec = survey.weather.at(survey.origin_s + middle_s).zenith_seeing_arcsec
    seeing_arcsec = fwhm_arcsec(zenith_arcsec * ratio**survey.full_sky, pointing.airmass)
    open_s, places = (
        visits.exposure_s * fields.count[row],
        unit_vectors(fields.ra_deg, fields.dec_deg)[row],
    )
    night, names = night_number(visits.start_s), band_names(survey)[row]
    continues = np.diff(night, prepend=0) == 0
    parallactic_rad = erfa.hd2pa(
        pointing.hour_angle_rad, pointing.dec_rad, np.radians(sky.latitude_deg)
    )
    return {
        "observationId": np.arange(len(row)),
        "target_name": fields.name[row],
        "fieldRA": fields.ra_deg[row],
        "fieldDec": fields.dec_deg[row],
        "observationStartMJD": start_s / DAY_S + UNIX_EPOCH_MJD,
        "observationStartLST": 15 * sky.sidereal_time_h(start_s),
        "night": night,
        "band": names,
        "filter": names,
        "numExposures": fields.count[row],
        "visitExposureTime": open_s,
        "visitTime": visits.end_s - visits.start_s,
        "slewTime": survey.assess(row, visits.start_s, visits.end_s)[0] * continues,
        "slewDistance": separation_deg(places, np.roll(places, 1, axis=0)) * continues,
        "airmass": pointing.airmass,
        "altitude": pointing.altitude_deg,
        "azimuth": pointing.azimuth_deg,
        "paraAngle": np.degrees(parallactic_rad),
        "rotSkyPos": np.zeros(len(row)),  # The camera keeps north up.
        "seeingFwhmEff": seeing_arcsec,
        "fiveSigmaDepth": depth_mag + 1.25 * np.log10(np.maximum(visits.tau * open_s, 1e-9) / 100),
        "tau": visits.tau,
        "sunAlt": heavens.sun_altitude_deg,
        "moonAlt": np.degrees(np.arcsin(heavens.moon_sin_altitude)),
        "moonDistance": separation_deg(sky.apparent(places, start_s), heavens.moon),
        "moonPhase": 100 * (1 - heavens.moon_phase_deg / 180),
    }
