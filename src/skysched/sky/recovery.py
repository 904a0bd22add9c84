"""What the model expects of logged exposures, and the weather that explains the difference."""

from collections.abc import Callable, Mapping

import numpy as np

from skysched.arrays import Floats, Mask, Texts, medians
from skysched.errors import InputError
from skysched.sky.atmosphere import fwhm_arcsec, simple_tau
from skysched.sky.brightness import Band, Heavens, band_named, full_tau
from skysched.sky.ephemeris import Sky, unit_vectors
from skysched.sky.weather import STEP_S, Weather


class Exposures:
    """Exposures under the sky at their mid-times."""

    def __init__(
        self, sky: Sky, ra_deg: Floats, dec_deg: Floats, filter: Texts, middle_s: Floats
    ) -> None:
        self.sky, self.filter, self.middle_s = sky, filter, middle_s
        self.direction = sky.apparent(unit_vectors(ra_deg, dec_deg), middle_s)
        self.pointing = sky.pointing(self.direction, middle_s)
        self.heavens = Heavens.at(sky, middle_s)

    def model_of(self, rows: Mask) -> Callable[[Band], Floats]:
        """The τ of these exposures in any band, under fiducial seeing and no cloud."""
        heavens = Heavens._make(part[rows] for part in self.heavens)
        return full_tau(heavens, self.direction[rows], self.pointing.sin_altitude[rows])

    def tau(self, bands: Mapping[str, Band]) -> Floats:
        """Likewise, in each exposure's own band; NaN in a band that is not known."""
        tau = np.full(len(self.filter), np.nan)
        for filter in set(self.filter):
            if name := band_named(bands, filter):
                tau[self.filter == filter] = self.model_of(self.filter == filter)(bands[name])
        return tau

    def zenith_seeing_arcsec(self, bands: Mapping[str, Band], measured_arcsec: Floats) -> Floats:
        """In i, from the FWHM of each image."""
        ratios = {f: bands[b].fwhm_ratio for f in set(self.filter) if (b := band_named(bands, f))}
        ratio = np.array([ratios.get(filter, np.nan) for filter in self.filter])
        seeing: Floats = measured_arcsec / fwhm_arcsec(ratio, self.pointing.airmass)
        return seeing

    def weather(
        self,
        bands: Mapping[str, Band],
        tau: Floats,
        measured_arcsec: Floats,
        usual_seeing_arcsec: float,
    ) -> Weather:
        """Medians over each step of time, so that one exposure's own misfit is not weather.

        The exposures are in time order. A step without measurements has those of the one before.
        """
        steps, firsts = np.unique(self.middle_s // STEP_S, return_index=True)
        seeing = _held(self.zenith_seeing_arcsec(bands, measured_arcsec), usual_seeing_arcsec)
        # An exposure that came out at 0 says that the cloud was thick, not how thick.
        shortfall = np.maximum(tau, 0.005) / (self.tau(bands) * simple_tau(seeing, 1.0))
        if np.isnan(shortfall).all() and np.isnan(measured_arcsec).all():
            raise InputError(
                "The log has no τ and no FWHM in a known band, so it shows no weather."
            )
        cloud_mag = _held(medians(-1.25 * np.log10(shortfall), firsts), 0.0)
        return Weather(
            steps * STEP_S, medians(seeing, firsts), cloud_mag, np.zeros(len(steps), bool)
        )


def _held(values: Floats, default: float) -> Floats:
    """Fill each gap with the value before it, or at the start with the first."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.full(len(values), default)
    return values[known[np.maximum(np.searchsorted(known, range(len(values)), "right") - 1, 0)]]
