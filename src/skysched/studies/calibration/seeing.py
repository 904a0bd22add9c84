"""The statistics of the seeing, which drive simulated weather."""

import numpy as np

from skysched.core.arrays import Floats, Ints, medians
from skysched.sky.weather import STEP_S
from skysched.studies.calibration.fitting import Values

_LAGS_H = {"weather.seeing_correlation_1h": 1, "weather.seeing_correlation_24h": 24}
KEYS = "site.zenith_seeing_arcsec", "weather.seeing_scatter", *_LAGS_H

_LEAST_NIGHTS = 10


def fit_seeing(time_s: Floats, zenith_seeing_arcsec: Floats, night: Ints) -> Values:
    """Each step of the weather counts once, so that short exposures do not outvote long ones."""
    measured = np.isfinite(zenith_seeing_arcsec)
    if len(np.unique(night[measured])) < _LEAST_NIGHTS:
        return {}
    steps, first = np.unique(time_s[measured] // STEP_S, return_index=True)
    log_seeing = medians(np.log(zenith_seeing_arcsec[measured]), first)
    low, median, high = np.quantile(log_seeing, [0.158_66, 0.5, 0.841_34])
    scatter = (high - low) / 2
    found = {KEYS[0]: float(np.exp(median)), KEYS[1]: float(min(scatter, 1))}
    tamed = np.clip(log_seeing, median - 3 * scatter, median + 3 * scatter)
    for key, lag_h in _LAGS_H.items():
        _, now, later = np.intersect1d(steps + lag_h * 3600 / STEP_S, steps, return_indices=True)
        if len(np.unique(night[measured][first[now]])) >= _LEAST_NIGHTS and scatter > 1e-3:
            found[key] = float(np.clip(np.corrcoef(tamed[now], tamed[later])[0, 1], 0, 1))
    return found
