"""The time that a survey is given, and the weather that it meets."""

import datetime as dt
import logging
import re

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.times import DAY_S
from skysched.core.windows import Windows
from skysched.formats import cells, logs
from skysched.formats import headings as h
from skysched.formats.opening import Source
from skysched.formats.reading import Reading
from skysched.formats.sheet import Options, without_options
from skysched.model.calendar import noon_s
from skysched.model.columns import Range
from skysched.model.logbook import Logbook, on_the_sky
from skysched.sky.weather import CLOUD_MAG, SEEING_ARCSEC, Weather
from skysched.telescope.description import Site, Telescope

SEEING = h.Role("zenith_seeing_arcsec", "zenithseeing seeing fwhm", h.ARCSECONDS)
CLOUD = h.Role("cloud_mag", "cloud(?:extinction)? extinction", {"mag(?:nitude)?s?": 1.0})
TRANSPARENCY = h.Role("transparency", "transparency transmission")
CLOSED = h.Role("closed", "(?:dome)?closed")
OPEN = h.Role("open", "(?:dome)?open")
_CONDITIONS = (SEEING, CLOUD, TRANSPARENCY, CLOSED, OPEN)
_TIMED = re.compile(r":|^\d{5,7}(\.\d*)?$")  # A time of day, or a Julian date.


@without_options()
def read_windows(source: Source, site: Site | None = None) -> Windows:
    """Allocated time: a start and an end on each row. Windows that overlap are joined.

    Dates without times name the first and last nights, as `--date` does.
    """
    reading = Reading(source, (h.START, h.END, h.DATE), [(h.START, h.END)], Options(site=site))
    opens_s, closes_s = reading.times_s(h.START), reading.times_s(h.END)
    rows = zip(*(column.cells for column in reading.used.values()), strict=True)
    dates = np.array([not any(map(_TIMED.search, row)) for row in rows], bool)
    dates &= (opens_s % DAY_S == 0) & (closes_s % DAY_S == 0)
    if site:
        opens_s[dates] = _noons_s(site, opens_s[dates])
        closes_s[dates] = _noons_s(site, closes_s[dates]) + DAY_S
    reading.sheet.fault(
        closes_s <= opens_s, "the window ends before it begins; give the end its own date"
    )
    reading.finish(opens_s, closes_s)
    return Windows.of(opens_s, closes_s)


def _noons_s(site: Site, midnights_s: Floats) -> Floats:
    return np.array(
        [noon_s(site, dt.datetime.fromtimestamp(s, dt.UTC).date()) for s in midnights_s]
    )


@without_options()
def read_weather(source: Source, telescope: Telescope) -> Weather:
    """Conditions that each hold from their time on, or an exposure log to recover them from."""
    roles, site = (*_CONDITIONS, *logs.ROLES), telescope.site
    reading = Reading(
        source,
        roles,
        [(h.START, role) for role in (*_CONDITIONS, h.TAU, h.FWHM)],
        Options(site=site),
    )
    if reading.candidates(h.RA):
        return Logbook(on_the_sky(logs.log_of(reading, timed=True), telescope), telescope).weather(
            telescope
        )
    time_s = reading.times_s(h.START)
    seeing = reading.numbers(SEEING, Range(*SEEING_ARCSEC))
    cloud_mag = reading.numbers(CLOUD, Range(*CLOUD_MAG))
    transparency = np.nan_to_num(reading.numbers(TRANSPARENCY, Range(0, 1.2)), nan=1)
    closed = (reading.parsed(CLOSED, cells.truth) == 1) | (reading.parsed(OPEN, cells.truth) == 0)
    if unused := ", ".join(reading.unused()):
        logging.getLogger("skysched").warning(f"Unused in {reading.sheet.source}: {unused}.")
    reading.finish(time_s)
    cloud_mag = np.where(
        np.isnan(cloud_mag), -2.5 * np.log10(np.maximum(transparency, 1e-8)), cloud_mag
    )
    seeing = np.nan_to_num(seeing, nan=site.zenith_seeing_arcsec)
    parts = time_s, seeing, cloud_mag, closed | (transparency == 0)
    return Weather._make(part[np.argsort(time_s, kind="stable")] for part in parts)
