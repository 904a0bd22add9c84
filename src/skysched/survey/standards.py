"""Which exposures count, and which are to be retaken."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats
from skysched.model.calendar import sky_over
from skysched.model.filters import seeing_limits_arcsec
from skysched.model.requests import Requests
from skysched.model.visits import Visits
from skysched.sky.atmosphere import fwhm_arcsec, simple_tau
from skysched.sky.brightness import SunAndMoon, aureole_lobe, combined_tau, light, path
from skysched.sky.weather import Weather

_SAMPLES = 500


class Standards(NamedTuple):
    """An exposure counts for nothing under its row's least τ, or in seeing over its row's limit."""

    least_tau: Floats
    max_seeing_arcsec: Floats  # NaN is no limit.
    requests: Requests
    weather: Weather

    @classmethod
    def of(cls, requests: Requests, weather: Weather, has_goals: bool) -> Standards:
        least_tau = np.array([band.least_tau for band in requests.bands])[requests.band]
        limits_arcsec = seeing_limits_arcsec(requests.targets, requests.telescope)
        return cls(least_tau * has_goals, limits_arcsec, requests, weather)

    def counted_tau(self, visits: Visits) -> Floats:
        """The seeing is the weather's, for visits in the time being planned."""
        counts = visits.tau >= self.least_tau[visits.target]
        if not np.isnan(self.max_seeing_arcsec).all():
            seeing_arcsec = self.weather.at(visits.middle_s).zenith_seeing_arcsec
            ahead = visits.middle_s > self.requests.calendar.start_s
            counts &= ~(ahead & (seeing_arcsec > self.max_seeing_arcsec[visits.target]))
        return visits.tau * counts

    def mean_tau(self) -> Floats:
        """By row: the mean of what counts in its band at the zenith, through the time there is."""
        requests, spans = self.requests, self.requests.calendar.spans
        ends_s = np.cumsum(spans.lengths)
        marks_s = (np.arange(_SAMPLES) + 0.5) * ends_s[-1] / _SAMPLES
        span = np.searchsorted(ends_s, marks_s)
        lights = SunAndMoon.at(requests.calendar.sky, spans.closes[span] - ends_s[span] + marks_s)
        lobes = 0.5, aureole_lobe(0.5), 1.0
        tau = np.array(
            [combined_tau(light(b, lights), path(b, 1.0), lobes) for b in requests.bands]
        )
        tau *= tau >= np.array([[band.least_tau] for band in requests.bands])
        mean_tau: Floats = np.maximum(tau.mean(axis=1), 0.01)[requests.band] ** requests.full_sky
        return mean_tau

    def settled(self, done: Visits) -> Visits:
        """With the τ measured; or else as modelled for the visit's time; or else 1.

        It is 0 where the measured seeing, brought to the zenith, was over the limit.
        """
        requests, tau, limit_arcsec = (
            self.requests,
            done.tau.copy(),
            self.max_seeing_arcsec[done.target],
        )
        site, timed = requests.telescope.site, done.clocked & ~np.isnan(done.end_s)
        modelled, judged = (
            timed & np.isnan(tau),
            timed & (done.fwhm_arcsec > 0) & (limit_arcsec > 0),
        )
        if (modelled | judged).any():
            sky = sky_over(site, done.middle_s[timed].min(), done.middle_s[timed].max())
            tau[modelled] = requests.tau(done.target[modelled], done.middle_s[modelled], sky)
            tau[modelled] *= simple_tau(site.zenith_seeing_arcsec, 1.0)
            target = done.target[judged]
            ratio = np.array([band.fwhm_ratio for band in requests.bands])[requests.band[target]]
            airmass = requests.view(target, done.middle_s[judged], sky).airmass
            tau[judged] *= done.fwhm_arcsec[judged] <= fwhm_arcsec(
                limit_arcsec[judged] * ratio, airmass
            )
        return replace(done, tau=np.nan_to_num(tau, nan=1.0))
