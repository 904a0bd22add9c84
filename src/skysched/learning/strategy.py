"""An evolution strategy with antithetic pairs (Salimans et al. 2017), and Polyak's averaging."""

import numpy as np

from skysched.core.arrays import Floats

_AVERAGED_FROM = 0.6  # Of the budget.


class Strategy:
    """It climbs a noisy score. `spread` is how far each parameter is tried on either side.

    By the end of the budget, the spread has shrunk by the factor `narrowing`.
    """

    def __init__(
        self,
        start: Floats,
        spread: Floats | float,
        rate: float,
        random: np.random.Generator,
        narrowing: float = 1.0,
    ) -> None:
        self._centre, self._spread, self._random = np.array(start, float), spread, random
        self._widest, self._narrowing = spread, narrowing
        self._rate = rate / np.sqrt(len(start))
        self.best, self._averaged, self._square, self._pairs = self._centre.copy(), 0, 0.0, 0

    def ask(self, pairs: int) -> Floats:
        """Parameters to try, a row each. All must meet the same problem."""
        self._noise = self._random.standard_normal((pairs, len(self._centre)))
        trials: Floats = self._centre + self._spread * np.concatenate([self._noise, -self._noise])
        return trials

    def tell(self, scores: Floats, share: float) -> None:
        """`share` of the budget is gone. A score counts by its ratio to that of its opposite."""
        ahead, behind = scores.reshape(2, -1)
        lead = (ahead - behind) / (ahead + behind + 1e-300)
        self._pairs += len(lead)
        self._square += (np.mean(lead**2) - self._square) * min(
            max(len(lead) / self._pairs, 0.03), 1
        )
        lead = np.clip(lead / (np.sqrt(self._square) + 1e-300), -2.5, 2.5)
        # Pairs that meet one problem share its quirks, so each counts for less.
        rate = self._rate * (1.15 - share) * np.sqrt(2 / len(lead))
        self._centre += rate * self._spread * (lead @ self._noise)
        self._spread = self._widest * self._narrowing**share
        self._averaged = self._averaged + 1 if share > _AVERAGED_FROM else 1
        self.best += (self._centre - self.best) / self._averaged
