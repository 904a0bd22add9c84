"""Plans, exposure logs and lists of what is done."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skysched.core.arrays import Floats, Texts
from skysched.core.times import TimeLike
from skysched.formats import headings as h
from skysched.formats import positions
from skysched.formats.opening import Source
from skysched.formats.reading import NoHeaderError, Reading
from skysched.model.targets import RANGES, Origin, Range, with_exposure
from skysched.model.visits import UNKNOWN, Visits
from skysched.telescope.description import Site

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
    exposure_s: float | None = None,
    columns: Mapping[str, str] | None = None,
    ra_unit: str | None = None,
    site: Site | None = None,
    date: TimeLike = None,
) -> Visits:
    """Read visits: each needs a name or a position. A file of bare names, one a line, will do."""
    try:
        reading = Reading(source, ROLES, (), columns, site, date, one_of=(h.NAME, h.RA))
    except NoHeaderError as missing:
        return Visits.of(Origin(str(source)), name=missing.lines)
    log = log_of(reading, ra_unit)
    return replace(log, exposure_s=with_exposure(log.exposure_s, exposure_s))


def read_plan(source: Source, site: Site, date: TimeLike = None) -> Visits:
    """Visits that each have a start time."""
    return log_of(Reading(source, ROLES, (h.START,), None, site, date, one_of=(h.NAME, h.RA)))


def log_of(reading: Reading, ra_unit: str | None = None) -> Visits:
    sheet, names, filters = reading.sheet, reading.texts(h.NAME), reading.texts(h.FILTER)
    ra_deg, dec_deg, _ = positions.read_positions(reading, ra_unit)
    tau, fwhm_arcsec = reading.numbers(h.TAU, _MEASURED), reading.numbers(h.FWHM, _MEASURED)
    log = Visits(
        names,
        filters,
        ra_deg,
        dec_deg,
        reading.times_s(h.START),
        reading.times_s(h.END),
        reading.numbers(h.EXPOSURE, Range(0, 1e6)),
        reading.numbers(h.COUNT, RANGES["count"]),
        _trusted(np.where(tau >= 0, tau, np.nan), filters, sheet.notes),
        np.where(fwhm_arcsec > 0, fwhm_arcsec, np.nan),
        np.full(len(names), UNKNOWN),
        Origin(),
    )
    sheet.raise_faults()
    lines = None if sheet.lines is None else np.asarray(sheet.lines, int)
    return replace(log, origin=Origin(sheet.source, lines, notes=tuple(sheet.notes)))


def _trusted(tau: Floats, filters: Texts, notes: list[str]) -> Floats:
    """A pipeline that lacks a band's fiducial values reports a τ far above any real one."""
    measured = tau > 0
    for band in sorted(set(filters[measured & (tau > 3)])):
        own, others = tau[measured & (filters == band)], tau[measured & (filters != band)]
        if len(others) and np.median(own) > max(3, 10 * np.median(others)):
            notes.append(f"τ in {band} has a median of {np.median(own):.3g}, so it was not used.")
            tau = np.where(filters == band, np.nan, tau)
    return tau
