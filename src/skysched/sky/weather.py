"""Seeing, cloud and closures over time."""

from statistics import NormalDist
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from skysched.core.arrays import Floats, Mask
from skysched.core.compiled import kernel
from skysched.core.errors import InputError
from skysched.core.sections import Section, Share
from skysched.core.units import Measure, in_unit
from skysched.sky.atmosphere import simple_tau

STEP_S = 900.0
SEEING_ARCSEC, CLOUD_MAG = (0.01, 20), (-1, 20)  # The least and the most that are believed.
_GUST_H = 0.5  # How long the quick part of the seeing is remembered.
_CLOUD_H = 12.0
_THICKEST_CLOUD_MAG = 1.0  # Beyond it, the dome closes.


class Climate(Section):
    """The statistics of simulated weather. The median seeing is the site's."""

    seeing_scatter: Annotated[float, Field(ge=0, le=1)]  # The standard deviation of its logarithm.
    seeing_correlation_1h: Share
    seeing_correlation_24h: Share
    clear_fraction: Share
    closed_fraction: Share


class Weather(NamedTuple):
    """Each entry holds from its time until the next; the first also holds before it."""

    time_s: Floats
    zenith_seeing_arcsec: Floats
    cloud_mag: Floats
    closed: Mask

    @classmethod
    def steady(cls, zenith_seeing_arcsec: float) -> Weather:
        return cls(np.zeros(1), np.array([zenith_seeing_arcsec]), np.zeros(1), np.zeros(1, bool))

    def checked(self) -> Weather:
        """As arrays, if it is weather that a survey can meet."""
        time_s, seeing, cloud_mag = (np.atleast_1d(np.asarray(p, float)) for p in self[:3])
        weather = Weather(time_s, seeing, cloud_mag, np.atleast_1d(self.closed).astype(bool))
        if {part.shape for part in weather} != {(time_s.size or 1,)}:
            raise InputError("The weather needs one time or more, and one of each value for each.")
        sound = np.isfinite(time_s + seeing + cloud_mag) & (seeing >= SEEING_ARCSEC[0])
        if not (sound & (cloud_mag > -20)).all() or (np.diff(time_s) < 0).any():
            raise InputError("The weather needs times in order, and seeing and cloud in range.")
        return weather

    def at(self, time_s: Floats) -> Weather:
        entry = np.maximum(np.searchsorted(self.time_s, time_s, "right") - 1, 0)
        return Weather._make([time_s, *(part[entry] for part in self[1:])])

    @property
    def factor(self) -> Floats:
        """The factor by which the weather scales τ; 0 while the dome is closed."""
        return np.where(self.closed, 0, simple_tau(self.zenith_seeing_arcsec, 1.0, self.cloud_mag))


def simulate(
    climate: Climate, median_seeing_arcsec: float, start_s: float, end_s: float, seed: int
) -> Weather:
    """A longer span with the same start and seed begins with the same weather."""
    time_s = np.arange(start_s // STEP_S, end_s // STEP_S + 1) * STEP_S
    slow_share, slow_h = _slow_seeing(climate)
    draws = np.random.default_rng(seed).standard_normal((len(time_s), 3))
    _correlate(draws, np.exp(-STEP_S / 3600 / np.array([_GUST_H, slow_h, _CLOUD_H])))
    gust, slow, gloom = draws.T
    log_seeing = climate.seeing_scatter * (
        np.sqrt(1 - slow_share) * gust + np.sqrt(slow_share) * slow
    )
    clear_below, closed_above = (
        NormalDist().inv_cdf(np.clip(share, 1e-12, 1 - 1e-12))
        for share in (climate.clear_fraction, 1 - climate.closed_fraction)
    )
    thickness = np.clip((gloom - clear_below) / max(closed_above - clear_below, 1e-9), 0, 1)
    return Weather(
        time_s,
        median_seeing_arcsec * np.exp(log_seeing),
        _THICKEST_CLOUD_MAG * thickness**2,
        gloom > closed_above,
    )


def _slow_seeing(climate: Climate) -> tuple[float, float]:
    """The slow part's share of the variance, and its memory, that give both correlations."""
    share, gust_1h = climate.seeing_correlation_1h, np.exp(-1 / _GUST_H)
    for _ in range(20):
        share = float(np.clip(share, 1e-3, 1))
        memory_h = -24 / np.log(np.clip(climate.seeing_correlation_24h / share, 1e-3, 0.99))
        share = (climate.seeing_correlation_1h - gust_1h) / (np.exp(-1 / memory_h) - gust_1h)
    return float(np.clip(share, 0, 1)), float(memory_h)


@kernel
def _correlate(draws: Floats, memory: Floats) -> None:
    for step in range(1, len(draws)):
        for series in range(len(memory)):
            fresh = np.sqrt(1 - memory[series] ** 2) * draws[step, series]
            draws[step, series] = memory[series] * draws[step - 1, series] + fresh


def steady_factor(seeing_arcsec: Measure, cloud_mag: Measure) -> float:
    """The factor on τ of the conditions that an observer reports."""
    seeing_arcsec, cloud_mag = (
        in_unit("seeing_arcsec", seeing_arcsec),
        in_unit("cloud_mag", cloud_mag),
    )
    if not SEEING_ARCSEC[0] <= seeing_arcsec <= SEEING_ARCSEC[1]:
        raise InputError(f"The seeing is {seeing_arcsec:g}″. Give 0.01 to 20.")
    if not CLOUD_MAG[0] <= cloud_mag <= CLOUD_MAG[1]:
        raise InputError(f"The cloud is {cloud_mag:g} magnitudes. Give 0 to 20.")
    return float(simple_tau(seeing_arcsec, 1.0, cloud_mag))
