"""Each row's prospects in each night: its windows, its length, and what it earns by its start."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.errors import InputError
from skysched.core.parallel import cores
from skysched.core.windows import Windows
from skysched.model.calendar import Calendar
from skysched.model.requests import Requests
from skysched.night.demands import timed_under
from skysched.night.durations import shortest_of, start_pieces
from skysched.night.earnings import Conditions, Earnings, earnings_of
from skysched.night.model import CURVE_STEP_S, between_steps

STEP_S = 4 * CURVE_STEP_S
MAX_CELLS = 150_000_000  # Rows × nights × steps.
_THREADED_FROM = 500  # Rows.


class _OneNight(NamedTuple):
    windows: Windows
    starts: Windows
    shortest_s: Floats
    earnings: Earnings
    held: Mask


class Prospects:
    """Times count from the start of each night.

    Attributes
    ----------
    windows, starts
        By night: where a whole visit must lie, in UTC seconds; and where one can start.
    shortest_s
        By row and night. It is infinite where no visit fits.
    most, curves, timed
        As for a night's `Earnings`. The curves are by row, night and step of `STEP_S`.
    """

    def __init__(
        self, requests: Requests, nights: Sequence[Calendar], objective: str, scale: bool
    ) -> None:
        rows = len(requests.targets)
        self.steps = int(max(night.end_s - night.start_s for night in nights) // STEP_S) + 3
        if rows * len(nights) * self.steps > MAX_CELLS:
            raise InputError(
                f"That is {rows:,} rows over {len(nights):,} nights. A campaign takes about "
                f"{MAX_CELLS // self.steps:,} rows × nights: plan a part of it, or a survey."
            )
        self.curves = np.zeros((rows, len(nights), self.steps), "f4")
        with ThreadPoolExecutor(cores(None) if rows >= _THREADED_FROM else 1) as threads:
            look = partial(self._look, requests, objective, scale)
            found = list(threads.map(look, range(len(nights)), nights))
        self.windows, self.starts = [one.windows for one in found], [one.starts for one in found]
        self.shortest_s = np.column_stack([one.shortest_s for one in found])
        most, best_tau = (
            np.column_stack([getattr(one.earnings, part) for one in found])
            for part in ("most", "best_tau")
        )
        # A scaled exposure earns its shortest time, in whichever night that is.
        self.most = most[np.arange(rows), self.shortest_s.argmin(axis=1)]
        self.timed, self.held = found[0].earnings.timed, found[0].held
        self.curves *= np.sqrt(best_tau / best_tau.max(axis=1, keepdims=True).clip(1e-300))[
            ..., None
        ]
        self.curves[self.held] = self.most[self.held, None, None]

    def scale(self, factor: Floats) -> None:
        self.most = self.most * factor
        self.curves *= factor[:, None, None]

    def earned(self, row: Ints, night: Ints, start_s: Floats) -> Floats:
        return (
            earned_at(self.curves, row, night, start_s) if self.timed else np.take(self.most, row)
        )

    def _look(
        self, whole: Requests, objective: str, scale: bool, place: int, night: Calendar
    ) -> _OneNight:
        requests, conditions = whole.during(night), Conditions.at(whole.telescope)
        durations, held = timed_under(requests, conditions, scale)
        row, pieces = start_pieces(durations, requests.windows, night.start_s)
        pieces.first_start_s = np.maximum(pieces.first_start_s, requests.acquisition_s[row])
        fits = pieces.first_start_s <= pieces.last_start_s
        row, pieces, shortest_s = row[fits], pieces[fits], np.full(len(held), np.inf)
        np.minimum.at(shortest_s, row, shortest_of(pieces))
        starts = Windows(row, pieces.first_start_s, pieces.last_start_s).joined()
        earnings = earnings_of(requests, conditions, durations, held, objective, STEP_S)
        self.curves[:, place, : earnings.curves.shape[1]] = earnings.curves
        earnings = earnings._replace(curves=np.empty(0))
        return _OneNight(requests.windows, starts, shortest_s, earnings, held)


def earned_at(curves: Floats, row: Ints, night: Ints, start_s: Floats) -> Floats:
    by_cell = curves.reshape(-1, curves.shape[2])
    return between_steps(by_cell, row * curves.shape[1] + night, start_s / STEP_S)
