"""Exposure logs held against the sky: whether they can be true, and the weather that they show."""

import numpy as np

from skysched.arrays import Floats
from skysched.errors import InputError
from skysched.formats.logs import read_log
from skysched.formats.opening import Source
from skysched.log import Log
from skysched.sky.recovery import Exposures
from skysched.sky.weather import Weather
from skysched.telescope.dark_time import sky_over
from skysched.telescope.description import Telescope

_MOST_IMPOSSIBLE = 0.05  # A few are flats and slips. More mean that the whole log is misread.


def exposure_log(source: Log | Source, telescope: Telescope) -> Log:
    """A log of the night sky, with an exposure time on every row."""
    log = source if isinstance(source, Log) else read_log(source, site=telescope.site)
    _require(log, "exposure", log.exposure_s)
    if not log.exposure_s.any():
        raise InputError(f"{log.origin.source} has no exposure above 0 s. Give a log of some.")
    return on_the_sky(log.take(log.exposure_s > 0), telescope)


def on_the_sky(log: Log, telescope: Telescope) -> Log:
    """In time order, less rows that are repeated, in daylight or below the horizon."""
    if not len(log):
        raise InputError(f"{log.origin.source} has no rows. Add some.")
    _require(log, "time", log.start_s)
    _require(log, "position", log.ra_deg + log.dec_deg)
    log = log.in_time_order()
    seen = under_the_sky(log, telescope)
    daylit, sunk = seen.heavens.sun_altitude_deg > 0, seen.pointing.sin_altitude < 0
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


def under_the_sky(log: Log, telescope: Telescope) -> Exposures:
    end_s = log.ends_s(telescope.instrument.readout_s)
    sky = sky_over(telescope.site, log.start_s.min(), end_s.max())
    return Exposures(sky, log.ra_deg, log.dec_deg, log.filter, (log.start_s + end_s) / 2)


def logged_weather(log: Log, telescope: Telescope) -> Weather:
    usual_arcsec = telescope.site.zenith_seeing_arcsec
    seen = under_the_sky(log, telescope)
    return seen.weather(telescope.bands, log.tau, log.fwhm_arcsec, usual_arcsec)


def _require(log: Log, what: str, values: Floats) -> None:
    for row in np.flatnonzero(np.isnan(values))[:1]:
        raise InputError(
            f"{log.origin.place(row)}: there is no {what}, and a log needs one on every row. "
            "Fill it, drop the row, or name its column with --column."
        )
