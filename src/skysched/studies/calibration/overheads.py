"""Readout, settling, slew rate and filter change, from the gaps between exposures."""

from typing import Any, NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.model.logbook import Logbook
from skysched.studies.calibration.fitting import Fit, Unknown, Values, robust_fit
from skysched.telescope.description import Telescope
from skysched.telescope.mount import Mount, aims, filter_codes, mount_of, overhead_s, visit_s
from skysched.telescope.moves import moves

LONGEST_GAP_S = 900.0  # A longer one is a break, and not an overhead.
KEYS = (
    "instrument.readout_s",
    "instrument.filter_change_s",
    "slew.settle_s",
    "slew.rate_deg_per_s",
)

_LEAST_PAIRS = 20
_CLEARLY_BETTER = 0.95


class Pairs(NamedTuple):
    """Each exposure but the last, with the next. Slews are at the base telescope's rates."""

    apart_s: Floats  # From start to start.
    exposure_s: Floats
    exposures: Floats
    slew_s: Floats
    new_filter: Mask
    night: Ints

    @classmethod
    def of(cls, logbook: Logbook, night: Ints, base: Telescope) -> Pairs:
        log = logbook.log
        aim = aims(log.ra_deg, log.dec_deg, filter_codes(log.filter))
        moved = moves(
            mount_of(base), logbook.view.sky, aim, log.start_s, logbook.end_s, np.zeros(1)
        )
        return cls(
            np.diff(log.start_s), log.exposure_s[:-1], log.exposures[:-1], *moved[:2], night[:-1]
        )

    def take(self, rows: Mask) -> Pairs:
        return Pairs._make(part[rows] for part in self)

    def gap_s(self, mount: Mount) -> Floats:
        gap_s: Floats = self.apart_s - visit_s(mount, self.exposure_s, self.exposures)
        return gap_s

    def consecutive(self, base: Telescope) -> Mask:
        gap_s = self.gap_s(mount_of(base)._replace(readout_s=0.0))
        return (gap_s > -1) & (gap_s < LONGEST_GAP_S)

    def modelled_s(self, mount: Mount, slowness: float) -> Floats:
        gap_s: Floats = overhead_s(mount, self.slew_s * slowness, self.new_filter)
        return gap_s

    def expected_s(self, base: Telescope, fitted: Telescope) -> Floats:
        mount = mount_of(fitted)
        return self.modelled_s(mount, mount.around_s_per_deg / mount_of(base).around_s_per_deg)


def fit_overheads(pairs: Pairs, base: Telescope) -> dict[str, Any]:
    """The settings that the pairs determine. The mount's kind stays, and its rates scale as one."""
    if len(pairs.night) < _LEAST_PAIRS:
        return {}
    mount = mount_of(base)
    fit, other = (
        _fit(pairs, mount._replace(parallel=p)) for p in (mount.parallel, not mount.parallel)
    )
    found: dict[str, Any] = {}
    if other.loss < _CLEARLY_BETTER * fit.loss:
        found["instrument.overheads"] = "serial" if mount.parallel else "parallel"
        fit, mount = other, mount._replace(parallel=not mount.parallel)
    # A pause, or an exposure missing from the log, only ever lengthens a gap, most of all after a
    # long slew. So even a median is too slow, and the fit is made again without them.
    for _ in range(2):
        gap_s, modelled_s = _gaps_s(pairs, mount, fit.values)
        spread_s = np.median(np.abs(gap_s - modelled_s))
        fit = _fit(pairs.take(gap_s < 1.1 * modelled_s + 5 * spread_s), mount)
    if slowness := fit.values.pop("slowness", None):
        rates = {key: rate for key, rate in base.slew if key.endswith("deg_per_s") and rate}
        found |= {f"slew.{key}": rate / slowness for key, rate in rates.items()}
        gains = {key: gain for key, gain in base.slew if key.endswith("deg_per_s2") and gain}
        found |= {f"slew.{key}": gain / slowness**2 for key, gain in gains.items()}
    return found | {
        key: fit.values[name] for key in KEYS if (name := key.split(".")[1]) in fit.values
    }


def _gaps_s(pairs: Pairs, mount: Mount, values: Values) -> tuple[Floats, Floats]:
    """As logged and as modelled, with these values in place of the mount's own."""
    times_s: dict[str, Any] = {key: value for key, value in values.items() if key != "slowness"}
    trial = mount._replace(**times_s)
    return pairs.gap_s(trial), pairs.modelled_s(trial, values.get("slowness", 1))


def _fit(pairs: Pairs, mount: Mount) -> Fit:
    def residuals(values: Values) -> Floats:
        gap_s, modelled_s = _gaps_s(pairs, mount, values)
        return modelled_s - gap_s

    # Side by side, a part shows only where it is the longest, so each guess makes it so somewhere.
    gap_s = pairs.gap_s(mount)
    least_s, far = float(np.quantile(gap_s, 0.1)), pairs.slew_s >= np.quantile(pairs.slew_s, 0.97)
    slowness = float(np.median((gap_s[far] - least_s / 2).clip(1) / pairs.slew_s[far].clip(1)))
    changing_s = float(np.quantile(gap_s[pairs.new_filter], 0.2) if pairs.new_filter.any() else 0)
    unknowns = {
        "readout_s": Unknown(mount.readout_s, least_s, 0, LONGEST_GAP_S, 5),
        "settle_s": Unknown(mount.settle_s, least_s / 2, 0, LONGEST_GAP_S, 5),
        "filter_change_s": Unknown(mount.filter_change_s, changing_s, 0, LONGEST_GAP_S, 5),
        "slowness": Unknown(1, slowness, 1e-3, 1e3, 0),
    }
    if not mount.parallel:  # One after the other, only the sum of readout and settling shows.
        del unknowns["settle_s" if least_s >= mount.settle_s else "readout_s"]
    return robust_fit(residuals, unknowns, 0.5, pairs.night)
