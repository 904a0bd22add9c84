"""How much of each field's time in the sky, and of each band's dark sky, has gone by."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.compiled import kernel
from skysched.survey.model import Model
from skysched.survey.moments import moments_at
from skysched.survey.view import fiducial_tau

STAGES = 32  # Equal parts of the survey's time.
_MOMENTS_A_STAGE = 24
_HEAD_START = 0.1  # Of an average stage's time in each, so that a share is never 0.


class Seasons(NamedTuple):
    """By stage: the logarithm of the share that has passed at its end, less that of the survey."""

    by_field: Floats
    by_band: Floats


def seasons_of(model: Model) -> Seasons:
    count = STAGES * _MOMENTS_A_STAGE
    slot = np.arange(count) * len(model.slots) // count
    zenith = moments_at(model, slot, model.slots.start_s[slot], slot).zenith.astype("f4")
    places = np.array([model.fields.x, model.fields.y, model.fields.z], "f4")
    # Only time well above the limit is worth waiting for.
    up = [
        (np.maximum(stage @ places - model.lowest_sin_altitude, 0) ** 2).sum(axis=0)
        for stage in np.split(zenith, STAGES)
    ]
    tau = np.empty((count, len(model.paths)))
    _fill_zenith_taus(model, slot, tau)
    dark = (tau**2).reshape(STAGES, _MOMENTS_A_STAGE, -1).sum(axis=1)
    return Seasons(_passed(np.array(up, float)), _passed(dark))


@kernel
def _fill_zenith_taus(model: Model, slot: Ints, tau: Floats) -> None:
    for moment in range(len(slot)):
        for band in range(tau.shape[1]):
            tau[moment, band] = fiducial_tau(model, band, slot[moment], 1.0, (0.0, 0.0, 0.0))


def _passed(by_stage: Floats) -> Floats:
    so_far = (by_stage + _HEAD_START * by_stage.mean(axis=0) + 1e-9).cumsum(axis=0)
    evenly = np.arange(1, STAGES + 1)[:, None] / STAGES
    passed: Floats = np.log(so_far / so_far[-1] / evenly)
    return passed
