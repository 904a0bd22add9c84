"""Transits and phases. An ephemeris is in BJD_TDB, and a telescope's clock in UTC."""

import numpy as np

from skysched.core.arrays import Floats, Mask, first
from skysched.core.errors import InputError
from skysched.core.times import DAY_S, iso_utc
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar
from skysched.model.constraints import Constraint
from skysched.model.limits import Spans
from skysched.model.targets import Targets
from skysched.sky.ephemeris import UNIX_EPOCH_JD, unit_vectors
from skysched.sky.orbits import barycentric_jd
from skysched.telescope.mount import Mount, visit_s

_BASELINE_S = 1800.0


def transiting(targets: Targets) -> Mask:
    """The rows whose frames are to fill a transit."""
    return ~np.isnan(targets.period_d + targets.t0_bjd + targets.duration_h) & np.isnan(
        targets.phase_min
    )


def with_transit_frames(targets: Targets, mount: Mount) -> Targets:
    """With as many frames as cover each transit and its baselines."""
    fault = np.isnan(targets.phase_min) != np.isnan(targets.phase_max)
    fault |= ~np.isnan(targets.phase_min) & np.isnan(targets.period_d + targets.t0_bjd)
    if (row := first(fault)) is not None:
        raise InputError(
            f"{targets.origin.place(row)}: a window in phase needs phase_min, phase_max, "
            "period_d and t0_bjd. Give all four."
        )
    length_s = 3600 * targets.duration_h + 2 * np.nan_to_num(targets.baseline_s, nan=_BASELINE_S)
    frames = np.ceil((length_s + mount.readout_s) / (targets.exposure_s + mount.readout_s) - 1e-9)
    filling = transiting(targets) & np.isfinite(frames)
    return (
        targets.changed(count=np.where(filling, frames, targets.count))
        if filling.any()
        else targets
    )


def periodic_limits(targets: Targets, mount: Mount, calendar: Calendar) -> list[Constraint]:
    """A transit's window is its frames and a second to spare."""
    transits, phases, middles_s = {}, {}, {}
    length_s = np.nan_to_num(visit_s(mount, targets.exposure_s, targets.count)) + 1
    for row in np.flatnonzero(transiting(targets)).tolist():
        middles_s[row] = _times_of_phase_s(targets, row, 0.0, calendar)
        transits[row] = Windows.of(
            middles_s[row] - length_s[row] / 2, middles_s[row] + length_s[row] / 2
        )
    for row in np.flatnonzero(~np.isnan(targets.phase_min)).tolist():
        opens_s = _times_of_phase_s(targets, row, targets.phase_min[row], calendar)
        width = (targets.phase_max[row] - targets.phase_min[row]) % 1 or 1
        closes_s = _utc_s(
            _barycentric_jd(targets, row, opens_s) + width * targets.period_d[row], targets, row
        )
        phases[row] = Windows.of(opens_s, closes_s)

    def nearest(times_s: Floats) -> str:
        apart_s = np.abs(times_s[:, None] - (calendar.spans.opens + calendar.spans.closes) / 2)
        return str(iso_utc(times_s[apart_s.min(axis=1).argmin()]))[:16]

    limits = [
        Spans(
            transits,
            "transit",
            lambda row: f"the nearest is centred on {nearest(middles_s[row])} UT",
        ),
        Spans(
            phases,
            "window in phase",
            lambda row: f"the nearest opens at {nearest(phases[row].opens)} UT",
        ),
    ]
    return [limit for limit in limits if limit.spans]


def _times_of_phase_s(targets: Targets, row: int, phase: float, calendar: Calendar) -> Floats:
    """From the last before the calendar to the first after it."""
    ends_jd = _barycentric_jd(
        targets, row, calendar.noon_s + DAY_S * np.array([0, calendar.nights])
    )
    low, high = (ends_jd - targets.t0_bjd[row]) / targets.period_d[row] - phase
    cycles = np.arange(np.floor(low), np.ceil(high) + 1) + phase
    return _utc_s(targets.t0_bjd[row] + cycles * targets.period_d[row], targets, row)


def _barycentric_jd(targets: Targets, row: int, time_s: Floats) -> Floats:
    return barycentric_jd(time_s, unit_vectors(targets.ra_deg[row], targets.dec_deg[row]))


def _utc_s(date: Floats, targets: Targets, row: int) -> Floats:
    time_s = (date - UNIX_EPOCH_JD) * DAY_S
    for _ in range(2):
        time_s = time_s + (date - _barycentric_jd(targets, row, time_s)) * DAY_S
    return time_s
