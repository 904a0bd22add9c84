"""A telescope fitted to its log, with its errors on nights that the fit did not see."""

import textwrap
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from skysched.core.arrays import Columns, Floats, Mask
from skysched.core.times import iso_utc
from skysched.model.calendar import night_numbers
from skysched.model.logbook import Logbook
from skysched.model.visits import Visits
from skysched.sky.atmosphere import simple_tau
from skysched.sky.brightness import band_named
from skysched.studies.calibration import bands, overheads, seeing
from skysched.telescope import loading
from skysched.telescope.description import Telescope
from skysched.telescope.mount import mount_of

FOLDS = 5
# A log holds only the hours when the dome was open.
_NEVER_DETERMINED = "weather.clear_fraction", "weather.closed_fraction"


class Calibration:
    """`telescope` is fitted to the whole log. A night's errors are from a fit to the others."""

    def __init__(self, log: Visits, base: Telescope) -> None:
        self.log, self.base = log, base.with_bands(log.filter[log.tau > 0])
        self.night = np.unique(night_numbers(base.site, log.start_s), return_inverse=True)[1]
        self._logbook = Logbook(log, base)
        self._pairs = overheads.Pairs.of(self._logbook, self.night, base)
        self._seeing_arcsec = self._logbook.zenith_seeing_arcsec(self.base.bands)
        self.usable = self._usable_by_band()
        self.fitted = self._fit(np.ones(len(log), bool))
        self.telescope = _with_settings(self.base, self.fitted)
        self.gap_s, self.modelled_gap_s, self.modelled_tau = self._cross_validate()

    @property
    def undetermined(self) -> list[str]:
        in_bands = (f"bands.{name}.{key}" for name in self.usable for key in bands.KEYS)
        keys = *overheads.KEYS, *seeing.KEYS, *_NEVER_DETERMINED, *in_bands
        return [key for key in keys if key not in self.fitted]

    @property
    def columns(self) -> Columns:
        """A row an exposure, with the gap that follows it."""
        return {
            "start_utc": iso_utc(self.log.start_s),
            "filter": self.log.filter,
            "gap_s": self.gap_s.round(3),
            "modelled_gap_s": self.modelled_gap_s.round(3),
            "tau": self.log.tau,
            "modelled_tau": self.modelled_tau.round(5),
        }

    def summary(self) -> dict[str, Any]:
        misses_s = np.abs(self.modelled_gap_s - self.gap_s)[np.isfinite(self.modelled_gap_s)]
        judged = {name: rows & np.isfinite(self.modelled_tau) for name, rows in self.usable.items()}
        return {
            "exposures": len(self.log),
            "nights": int(self.night.max()) + 1,
            "fitted": self.fitted,
            "undetermined": self.undetermined,
            "gaps": len(misses_s),
            "median_gap_error_s": float(np.median(misses_s)) if len(misses_s) else None,
            "bands": {
                name: tau_errors(self.log.tau[rows], self.modelled_tau[rows])
                for name, rows in judged.items()
                if rows.any() and np.ptp(self.log.tau[rows]) > 0
            },
            "notes": list(self.log.origin.notes),
        }

    def _usable_by_band(self) -> dict[str, Mask]:
        """Where a band has FWHMs, only the exposures with one."""
        log, usable = self.log, dict[str, Mask]()
        in_range = (bands.TAU_RANGE[0] <= log.tau) & (log.tau <= bands.TAU_RANGE[1])
        for filter in dict.fromkeys(log.filter):
            if name := band_named(self.base.bands, filter):
                usable[name] = usable.get(name, False) | (log.filter == filter) & in_range
        sharp = np.isfinite(self._seeing_arcsec)
        usable = {name: rows & (sharp | ~(rows & sharp).any()) for name, rows in usable.items()}
        return {name: usable[name] for name in self.base.bands if name in usable}

    def _weather_factor(self, telescope: Telescope) -> Floats:
        usual_arcsec = telescope.site.zenith_seeing_arcsec
        weather_factor: Floats = simple_tau(
            np.nan_to_num(self._seeing_arcsec, nan=usual_arcsec), 1.0
        )
        return weather_factor

    def _fit(self, rows: Mask) -> dict[str, Any]:
        base, night = self.base, self.night
        pairs = self._pairs.take(self._pairs.consecutive(base) & rows[:-1])
        found = overheads.fit_overheads(pairs, base)
        found |= seeing.fit_seeing(self.log.start_s[rows], self._seeing_arcsec[rows], night[rows])
        tau = self.log.tau / self._weather_factor(_with_settings(base, found))
        for name, usable in self.usable.items():
            values = bands.fit_band(
                base.bands[name], self._logbook.view, usable & rows, tau, self._seeing_arcsec, night
            )
            found |= {f"bands.{name}.{key}": value for key, value in values.items()}
        return {
            key: v if isinstance(v, str) else float(f"{round(v, 5):.3g}")
            for key, v in found.items()
        }

    def _cross_validate(self) -> tuple[Floats, Floats, Floats]:
        """Nights are dealt into folds in turn. With one night, there is none to leave out."""
        gap_s, modelled_gap_s, tau = np.full((3, len(self.log)), np.nan)
        for fold in np.unique(self.night % FOLDS) if self.night.any() else ():
            unseen = self.night % FOLDS == fold
            fitted = _with_settings(self.base, self._fit(~unseen))
            timed = np.flatnonzero(self._pairs.consecutive(self.base) & unseen[:-1])
            gap_s[timed] = self._pairs.gap_s(mount_of(fitted))[timed]
            modelled_gap_s[timed] = self._pairs.expected_s(self.base, fitted)[timed]
            tau[unseen] = (self._logbook.tau(fitted.bands) * self._weather_factor(fitted))[unseen]
        return gap_s, modelled_gap_s, tau


def _with_settings(base: Telescope, settings: dict[str, Any]) -> Telescope:
    """A key is a path, as in "slew.settle_s". A band's name may itself hold a dot."""

    def nested(key: str, value: Any) -> dict[str, Any]:
        section, _, rest = key.partition(".")
        band, _, name = rest.rpartition(".")
        return {section: {band: {name: value}} if band else {name: value}}

    sections = reduce(
        loading.merged, map(nested, settings, settings.values(), strict=True), dict[str, Any]()
    )
    return base.changed(**sections)


def tau_errors(measured_tau: Floats, modelled_tau: Floats) -> dict[str, float]:
    measured, modelled = np.log(measured_tau), np.log(modelled_tau)
    return {
        "exposures": len(measured),
        "r_squared": float(1 - np.mean((modelled - measured) ** 2) / measured.var()),
        "median_bias": float(np.expm1(np.median(modelled - measured))),
        "median_error": float(np.expm1(np.median(np.abs(modelled - measured)))),
    }


def write_toml(calibration: Calibration, path: Path) -> None:
    remarks = (
        f"Fitted to {len(calibration.log):,} exposures: {', '.join(calibration.fitted) or '-'}.",
        f"The log could not determine: {', '.join(calibration.undetermined)}.",
    )
    printable = ("".join(c if c.isprintable() else " " for c in remark) for remark in remarks)
    header = "".join(f"# {line}\n" for remark in printable for line in textwrap.wrap(remark, 98))
    settings = calibration.telescope.model_dump(exclude_none=True)
    path.write_text(f"{header}\n{tomli_w.dumps(settings)}", encoding="utf-8")
