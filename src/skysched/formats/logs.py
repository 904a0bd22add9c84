"""Plans, exposure logs and lists of what is done."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skysched.formats import headings as h
from skysched.formats import positions
from skysched.formats.opening import Source
from skysched.formats.reading import NoHeaderError, Reading
from skysched.log import Log
from skysched.targets import RANGES, Origin, Range
from skysched.telescope.description import Site
from skysched.times import TimeLike

ROLES = (
    h.NAME,
    *positions.ROLES,
    h.START,
    h.END,
    h.DATE,
    h.EXPOSURE,
    h.COUNT,
    h.FILTER,
    h.TAU,
    h.FWHM,
)
_MEASURED = Range(-1e4, 1e3)  # Logs mark a failed measurement with a negative number.


def read_log(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    ra_unit: str | None = None,
    site: Site | None = None,
    date: TimeLike = None,
) -> Log:
    """Read visits: each needs a name or a position. A file of bare names, one a line, will do."""
    try:
        reading = Reading(source, ROLES, (), columns, site, date, one_of=(h.NAME, h.RA))
    except NoHeaderError as missing:
        return Log.of_names(missing.lines, str(source))
    return log_of(reading, ra_unit)


def read_plan(source: Source, site: Site, date: TimeLike = None) -> Log:
    """Visits that each have a start time."""
    return log_of(Reading(source, ROLES, (h.START,), None, site, date, one_of=(h.NAME, h.RA)))


def log_of(reading: Reading, ra_unit: str | None = None) -> Log:
    sheet, names = reading.sheet, reading.texts(h.NAME)
    # A name settles which target is meant, so the unit of RA need not be asked for.
    ra_deg, dec_deg, _ = positions.read_positions(
        reading, ra_unit or ("degrees" if any(names) else None)
    )
    tau, fwhm_arcsec = reading.numbers(h.TAU, _MEASURED), reading.numbers(h.FWHM, _MEASURED)
    log = Log(
        names,
        reading.texts(h.FILTER),
        ra_deg,
        dec_deg,
        reading.times_s(h.START),
        reading.times_s(h.END),
        reading.numbers(h.EXPOSURE, Range(0, 1e6)),
        reading.numbers(h.COUNT, RANGES["count"]),
        np.where(tau >= 0, tau, np.nan),
        np.where(fwhm_arcsec > 0, fwhm_arcsec, np.nan),
    )
    sheet.raise_faults()
    lines = None if sheet.lines is None else np.asarray(sheet.lines, int)
    return replace(log, origin=Origin(sheet.source, lines, notes=tuple(sheet.notes)))
