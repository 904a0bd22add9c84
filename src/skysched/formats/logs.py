"""Plans, exposure logs and lists of what is done."""

from dataclasses import replace

import numpy as np

from skysched.core.arrays import Floats, Texts
from skysched.core.times import DAY_S
from skysched.formats import headings as h
from skysched.formats import positions
from skysched.formats.opening import Source
from skysched.formats.reading import Reading
from skysched.formats.sheet import Options
from skysched.model.columns import RANGES, Range
from skysched.model.visits import Visits

ROLES = (
    h.NAME, *positions.ROLES, h.START, h.END, h.DATE, h.EXPOSURE, h.COUNT, h.FILTER,
    h.TAU, h.FWHM, h.UNPLANNED,
)  # fmt: skip
_DERIVED = "airmass", "altitude_deg", "azimuth_deg", "priority", "night"
_MEASURED = Range(-1e4, 1e3)  # Logs mark a failed measurement with a negative number.


def read_visits(source: Source, options: Options, timed: bool = False) -> Visits:
    """Each needs a name or a position, and if `timed`, a start."""
    # The limits are those of the longest survey.
    options = replace(options, most_rows=20_000_000, most_bytes=10**10, unread=_DERIVED)
    needed = [(h.START,) * timed + roles for roles in ((h.NAME,), (h.RA, h.DEC))]
    return log_of(Reading(source, ROLES, needed, options), timed)


def log_of(reading: Reading, timed: bool) -> Visits:
    filters, start_s = reading.texts(h.FILTER), reading.times_s(h.START)
    end_s = reading.times_s(h.END)
    if reading.candidates(h.DATE):  # The row's date is that of its start.
        past_midnight = (start_s - end_s > DAY_S / 2) & (start_s - end_s < DAY_S)
        end_s += DAY_S * past_midnight
    place = positions.read_positions(reading)
    tau, fwhm_arcsec = reading.numbers(h.TAU, _MEASURED), reading.numbers(h.FWHM, _MEASURED)
    log = Visits.of(
        name=reading.texts(h.NAME),
        filter=filters,
        ra_deg=place["ra_deg"],
        dec_deg=place["dec_deg"],
        start_s=start_s,
        end_s=end_s,
        exposure_s=reading.numbers(h.EXPOSURE, Range(0, 1e6)),
        count=reading.numbers(h.COUNT, RANGES["count"]),
        tau=_trusted(np.where(tau >= 0, tau, np.nan), filters, reading.sheet.notes),
        fwhm_arcsec=np.where(fwhm_arcsec > 0, fwhm_arcsec, np.nan),
    )
    planned = reading.texts(h.UNPLANNED) == ""  # Our starlists also hold backups and offset stars.
    kept = planned & reading.finish(*[np.where(planned, start_s, 0)] * timed, may_be_empty=True)
    return replace(log.take(kept), origin=reading.origin(kept))


def _trusted(tau: Floats, filters: Texts, notes: list[str]) -> Floats:
    """A pipeline that lacks a band's fiducial values reports a τ far above any real one."""
    measured = tau > 0
    for band in sorted(set(filters[measured & (tau > 3)])):
        own, others = tau[measured & (filters == band)], tau[measured & (filters != band)]
        if len(others) and np.median(own) > max(3, 10 * np.median(others)):
            notes.append(f"τ in {band} has a median of {np.median(own):.3g}, so it was not used.")
            tau = np.where(filters == band, np.nan, tau)
    return tau
