"""Exposure logs held against the sky: whether they can be true, and the weather that they show."""

from collections.abc import Iterator, Mapping

import numpy as np

from skysched.core.arrays import Floats, Mask, carried, medians
from skysched.core.errors import InputError
from skysched.model.calendar import sky_over
from skysched.model.visits import Visits
from skysched.sky.atmosphere import fwhm_arcsec, simple_tau
from skysched.sky.brightness import Band, band_named
from skysched.sky.view import View
from skysched.sky.weather import STEP_S, Weather
from skysched.telescope.description import Telescope

_MOST_IMPOSSIBLE = 0.05  # A few are flats and slips. More mean that the whole log is misread.


class Logbook:
    """Logged exposures in time order, each under the sky at its middle."""

    def __init__(self, log: Visits, telescope: Telescope) -> None:
        self.log, self.end_s = log, log.ends_s(telescope.instrument.readout_s)
        sky = sky_over(telescope.site, log.start_s.min(), self.end_s.max())
        self.view = View.of(sky, log.ra_deg, log.dec_deg, (log.start_s + self.end_s) / 2)

    def tau(self, bands: Mapping[str, Band]) -> Floats:
        """Under fiducial seeing and no cloud. NaN in a band that is not known."""
        tau = np.full(len(self.log), np.nan)
        for rows, band in self._by_band(bands):
            tau[rows] = self.view.take(rows).tau_in(band)
        return tau

    def zenith_seeing_arcsec(self, bands: Mapping[str, Band]) -> Floats:
        """In i, from the FWHM of each image."""
        ratio = np.full(len(self.log), np.nan)
        for rows, band in self._by_band(bands):
            ratio[rows] = band.fwhm_ratio
        seeing: Floats = self.log.fwhm_arcsec / fwhm_arcsec(ratio, self.view.airmass)
        return seeing

    def weather(self, telescope: Telescope) -> Weather:
        """Medians over each step of time, so that one exposure's own misfit is not weather.

        A step without measurements has those of the one before.
        """
        log, bands = self.log, telescope.bands
        steps, firsts = np.unique(self.view.time_s // STEP_S, return_index=True)
        seeing = _held(self.zenith_seeing_arcsec(bands), telescope.site.zenith_seeing_arcsec)
        # An exposure that came out at 0 says that the cloud was thick, not how thick.
        shortfall = np.maximum(log.tau, 0.005) / (self.tau(bands) * simple_tau(seeing, 1.0))
        if np.isnan(shortfall).all() and np.isnan(log.fwhm_arcsec).all():
            raise InputError(
                "The log has no τ and no FWHM in a known band, so it shows no weather."
            )
        cloud_mag = _held(medians(-1.25 * np.log10(shortfall), firsts), 0.0)
        return Weather(
            steps * STEP_S, medians(seeing, firsts), cloud_mag, np.zeros(len(steps), bool)
        )

    def _by_band(self, bands: Mapping[str, Band]) -> Iterator[tuple[Mask, Band]]:
        for filter in set(self.log.filter):
            if name := band_named(bands, filter):
                yield self.log.filter == filter, bands[name]


def exposure_log(log: Visits, telescope: Telescope) -> Visits:
    """A log of the night sky, with an exposure time on every row."""
    _require(log, "exposure", log.exposure_s)
    if not log.exposure_s.any():
        raise InputError(f"{log.origin.source} has no exposure above 0 s. Give a log of some.")
    return on_the_sky(log.take(log.exposure_s > 0), telescope)


def on_the_sky(log: Visits, telescope: Telescope) -> Visits:
    """In time order, less rows that are repeated, in daylight or below the horizon."""
    if not len(log):
        raise InputError(f"{log.origin.source} has no rows. Add some.")
    _require(log, "time", log.start_s)
    _require(log, "position", log.ra_deg + log.dec_deg)
    log = log.in_time_order()
    view = Logbook(log, telescope).view
    daylit, sunk = view.sun_altitude_deg > 0, view.sin_altitude < 0
    impossible, repeated = daylit | sunk, np.diff(log.start_s, prepend=-np.inf) == 0
    if impossible.mean() > _MOST_IMPOSSIBLE:
        row = int(impossible.argmax())
        raise InputError(
            f"{log.origin.place(row)}: at {telescope.name}, this exposure is "
            f"{'in daylight' if daylit[row] else 'below the horizon'}, and {impossible.mean():.0%} "
            "of the log is impossible. Check the telescope, the time zone and the unit of RA, and "
            "leave out flats and darks."
        )
    for rows, why in (impossible, "daylit or below the horizon"), (repeated, "repeats"):
        log = log.noting(f"Exposures left out as {why}: {rows.sum():,}.") if rows.any() else log
    return log.take(~impossible & ~repeated)


def _require(log: Visits, what: str, values: Floats) -> None:
    if np.isnan(values).any():
        raise InputError(
            f"{log.origin.place(int(np.isnan(values).argmax()))}: there is no {what}, and a log "
            "needs one on every row. Fill it, drop the row, or give `columns={ROLE: HEADING}`."
        )


def _held(values: Floats, default: float) -> Floats:
    """Fill each gap with the value before it, or at the start with the first."""
    known = ~np.isnan(values)
    held: Floats = np.nan_to_num(
        carried(values, known), nan=values[known][0] if known.any() else default
    )
    return held
