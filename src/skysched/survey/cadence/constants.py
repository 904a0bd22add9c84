"""The cadence planner's constants. `benchmarks/tuning.py` finds them on generated surveys."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Self


class Constants(NamedTuple):
    """Most allow for the market's optimism: it lets each field have any moment, with no slews."""

    pass_s: float = 1360.0  # The length of one pass over a block, if a filter change takes 120 s.
    early: float = 0.84  # A factor on epochs that come before their time.
    smoothing: float = 0.15  # Of the market's choices, as a share of an epoch's worth.
    supply: float = 1.02  # A factor on the time that the market sells.
    caution: float = 0.83  # And on the chance that a later night can be used.
    persistence: float = 0.64  # How far the rest of the night is taken to be like now.
    later: float = 2.7  # Only a time so many blocks ahead counts as another chance tonight.
    carry: float = 0.84  # The weight of the nights to come.
    waiting: float = 1.14  # And of that other chance tonight.
    change: float = 3.0  # The weight of a filter change that begins a block.
    rate: float = 1.7  # The price of a slew, against the least gain that a block would take.
    # What a field gains besides, as shares of its worth, unless its epoch would be early:
    due: float = 0.02
    late: float = 0.07  # For each cadence that it is overdue, until it lapses.
    lapsed: float = 0.075
    setting: float = 0.05  # For each radian of hour angle.
    low: float = -0.18  # For each unit by which the sine of its altitude is under 1.

    def moved(self, steps: Mapping[str, float]) -> Self:
        """With some constants changed by so many of their `STEPS`."""
        values = self._asdict()
        for name, count in steps.items():
            step = STEPS[name] * min(max(count, -_MOST_STEPS), _MOST_STEPS)
            values[name] = values[name] + step if name in _ADDED else values[name] * math.exp(step)
        return type(self)(**values)


# A step costs a few tenths of a percent. `early` has none: it keeps the cadence that was asked for.
STEPS = {
    "pass_s": 0.25, "smoothing": 0.3, "supply": 0.08, "caution": 0.1, "persistence": 0.35,
    "later": 0.35, "carry": 0.2, "waiting": 0.15, "change": 0.6, "rate": 0.4,
    "due": 0.08, "late": 0.08, "lapsed": 0.08, "setting": 0.06, "low": 0.2,
}  # fmt: skip
_ADDED = {"persistence", "due", "late", "lapsed", "setting", "low"}
_MOST_STEPS = 4.0
