"""A band's throughput, moonlight, twilight and airglow, from measured τ."""

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.sky.brightness import Band
from skysched.sky.view import View
from skysched.studies.calibration.fitting import Unknown, Values, robust_fit

TAU_RANGE = 0.02, 3.0  # Outside it, a measurement is of thick cloud or of a fault.

# The low end, the high end and the least size of each.
KEYS = {
    "throughput": (0.01, 10, 0.1),
    "moonlight": (0, 1e3, 0.1),
    "aureole": (0, 1e3, 0.5),
    "moonrise": (0, 5, 1),
    "twilight": (0, 1e3, 1),
    "airglow_trend": (-2, 2, 0.5),
    "airglow_dip": (-2, 2, 0.5),
}

_LEAST_EXPOSURES = 30
_LEAST_NIGHTS = 3  # In fewer, the weather would pass for the telescope.
_CLOUDY = 0.5  # In ln τ. A miss beyond it is mostly cloud.
_NIGHT_SCATTER, _UNKNOWN_SEEING = 0.25, 0.25  # In ln τ: by cloud and airglow, and by seeing.
_MOST_BIAS = 0.035  # Cloud only ever dims, so it drags the fit away from the typical exposure.


def fit_band(
    band: Band,
    view: View,
    rows: Mask,
    fiducial_tau: Floats,
    seeing_arcsec: Floats,
    night: Ints,
) -> Values:
    """`fiducial_tau` is each exposure's τ with its seeing taken out."""
    if rows.sum() < _LEAST_EXPOSURES or len(np.unique(night[rows])) < _LEAST_NIGHTS:
        return {}
    tau_in, measured = view.take(rows).tau_in, np.log(fiducial_tau[rows])
    unknowns = {key: Unknown(getattr(band, key), getattr(band, key), *KEYS[key]) for key in KEYS}

    def residuals(values: Values) -> Floats:
        return np.log(tau_in(band.model_copy(update=values))) - measured

    night_scatter = _NIGHT_SCATTER + _UNKNOWN_SEEING * np.isnan(seeing_arcsec[rows]).all()
    found = robust_fit(residuals, unknowns, _CLOUDY, night[rows], night_scatter).values
    if "throughput" in found:
        bias = np.median(residuals(found))
        centred = found["throughput"] * np.exp(np.clip(bias, -_MOST_BIAS, _MOST_BIAS) - bias)
        found["throughput"] = float(np.clip(centred, *KEYS["throughput"][:2]))
    return found
