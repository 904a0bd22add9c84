"""The least τ at which a planner takes a row: well clear of a retake, and more if it can wait."""

import numpy as np

from skysched.core.arrays import Floats, Ints, Records
from skysched.core.compiled import kernel
from skysched.survey.model import Model
from skysched.survey.moments import tau_in
from skysched.survey.state import State
from skysched.survey.step import wanted_rows

MARGIN = 1.25  # The model misses a measured τ by about so much.
_NEAR_BEST = 0.9  # A row that can never have the margin is tried this near its best.
_ROOM = 2.0  # A row waits only for a choice of so many times the time that it needs.
_CHOOSIEST = 0.15  # And for no smaller a share of its time than this.
_ROWS_AT_ONCE = 4000


def least_taus(model: Model, state: State, later: Records) -> Floats:
    """`later` stands for the time after the next forecast.

    A goal is met by depth, however it comes. But a single exposure is as good as its τ, so where
    there is time to spare, it waits for one as good as it could count on later.
    """
    rows = model.rows
    least_tau: Floats = np.clip(
        _NEAR_BEST / rows.per_best_tau, rows.least_tau, MARGIN * rows.least_tau
    )
    wanted = wanted_rows(model, state)
    singles = wanted[rows.single[wanted]]
    if not len(singles) or not len(later):
        return least_tau
    load = _load(model, state, wanted, later, least_tau)
    nights = len(np.unique(model.slots.night[later.slot.min() :]))
    # Each of a place's tilings needs a night of its own.
    tilings = np.bincount(rows.series[singles] + 1)[rows.series[singles] + 1] * (
        rows.series[singles] >= 0
    )
    for some in np.array_split(np.arange(len(singles)), 1 + len(singles) // _ROWS_AT_ONCE):
        tau = _usable_taus(model, singles[some], later, least_tau)
        usable = np.count_nonzero(tau, axis=1)
        needed = _ROOM * ((tau > 0) @ load + tilings[some] * len(later) / nights)
        choice = np.maximum(needed, _CHOOSIEST * usable + 1).astype(int)
        tau.sort(axis=1)
        bar = tau[np.arange(len(some)), -np.minimum(choice, len(later))] * (choice < usable)
        least_tau[singles[some]] = np.maximum(least_tau[singles[some]], _NEAR_BEST * bar)
    return least_tau


def _load(model: Model, state: State, wanted: Ints, moments: Records, least_tau: Floats) -> Floats:
    """The share of each moment that is taken, if each row spreads its need over all its time."""
    some = wanted[np.linspace(0, len(wanted) - 1, min(len(wanted), _ROWS_AT_ONCE)).astype(int)]
    rows, tau = model.rows[some], _usable_taus(model, some, moments, least_tau)
    usable = np.maximum(np.count_nonzero(tau, axis=1), 1)
    added_s = np.maximum(rows.open_s * tau.sum(axis=1) / usable, 1e-9)
    visits = np.ceil((1 / rows.per_scale - state.rows.depth_s[some]) / added_s)
    load: Floats = (visits * rows.cycle_s / usable) @ (tau > 0) / moments.length_s
    return load * len(wanted) / len(some)


def _usable_taus(model: Model, rows: Ints, moments: Records, least_tau: Floats) -> Floats:
    tau = np.empty((len(rows), len(moments)), "f4")
    _fill_usable(model, rows, moments, least_tau, tau)
    return tau


@kernel
def _fill_usable(
    model: Model, rows: Ints, moments: Records, least_tau: Floats, out: Floats
) -> None:
    for place, index in enumerate(rows):
        for column in range(len(moments)):
            tau = tau_in(model, model.rows[index], moments[column])
            out[place, column] = tau * (tau >= least_tau[index])
