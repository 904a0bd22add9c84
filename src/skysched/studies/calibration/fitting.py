"""A robust fit that changes only the numbers that the data determine."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.errors import missing_extra

Values = dict[str, float]

_WORST_ERROR = 0.33  # Of a number's size.
_HARMLESS = 1.01  # The rise in the loss that leaving a number alone may cost.


class Unknown(NamedTuple):
    base: float  # It keeps this value unless the data say otherwise.
    guess: float
    low: float
    high: float
    least_size: float  # Its error is judged against this, if its values are smaller.


class Fit(NamedTuple):
    values: Values  # Only those that are determined.
    loss: float


def robust_fit(
    residuals: Callable[[Values], Floats],
    unknowns: dict[str, Unknown],
    scale: float,
    night: Ints,
    night_scatter: float = 0.0,
) -> Fit:
    """Residuals beyond `scale` count by their size, and not by its square.

    `night_scatter` is the size of an error that all of a night's rows share, as weather is.
    """
    with missing_extra("calibrate", "Calibration"):
        from scipy.optimize import least_squares

    bases = {key: unknown.base for key, unknown in unknowns.items()}

    def fit(start: Values) -> tuple[Fit, Values]:
        def misses(trial: Floats) -> Floats:
            return residuals(bases | dict(zip(start, trial, strict=True))) / scale

        values = np.array(list(start.values()))
        if start:
            bounds = np.transpose([(unknowns[key].low, unknowns[key].high) for key in start])
            values = least_squares(
                misses,
                values.clip(*bounds),
                bounds=bounds,
                loss="soft_l1",
                x_scale="jac",
                ftol=1e-5,
            ).x
        found = dict(zip(start, values.tolist(), strict=True))
        errors = _standard_errors(misses, values, night, night_scatter / scale) if start else ()
        sizes = (max(abs(found[k]), abs(bases[k]), unknowns[k].least_size) for k in start)
        doubts = {key: error / size for key, error, size in zip(start, errors, sizes, strict=True)}
        return Fit(found, float(np.hypot(1, misses(values)).sum() - 0.99 * len(night))), doubts

    best, doubts = fit({key: unknown.guess for key, unknown in unknowns.items()})
    needed: set[str] = set()
    while doubtful := [key for key in doubts if doubts[key] > _WORST_ERROR and key not in needed]:
        worst = max(doubtful, key=doubts.__getitem__)
        without, fewer_doubts = fit({k: v for k, v in best.values.items() if k != worst})
        if night_scatter or without.loss <= _HARMLESS * best.loss:
            best, doubts = without, fewer_doubts
        else:  # The data do not pin it down, but with no weather to blame they rule out its base.
            needed.add(worst)
    return best


def _standard_errors(
    misses: Callable[[Floats], Floats], values: Floats, night: Ints, night_scatter: float
) -> Floats:
    from scipy.optimize import approx_fprime

    miss, slopes = misses(values), approx_fprime(values, misses, 1e-6).reshape(len(night), -1)
    softening = 1 / np.hypot(1, miss)
    curvature = slopes.T @ (slopes * softening[:, None] ** 3)
    inverse = np.linalg.inv(curvature + np.diag(1e-9 * np.diag(curvature) + 1e-12))
    pulls = np.array([np.bincount(night, slope * softening**3) for slope in slopes.T])
    by_night = ((night_scatter * inverse @ pulls) ** 2).sum(axis=1)
    by_row = np.diag(inverse) * max(np.mean((miss * softening) ** 2), 1e-3)
    errors: Floats = np.sqrt(by_night + by_row)
    return errors
