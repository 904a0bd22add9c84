"""The cadence planner's constants. `benchmarks/tuning.py` finds them on generated surveys."""

from typing import NamedTuple


class Constants(NamedTuple):
    """Most allow for the market's optimism: it lets each field have any moment, with no slews."""

    pass_s: float = 1640.0  # The length of one pass over a block, if a filter change takes 120 s.
    early: float = 0.84  # A factor on epochs that come before their time.
    smoothing: float = 0.14  # Of the market's choices, as a share of an epoch's worth.
    supply: float = 1.1  # A factor on the time that the market sells.
    caution: float = 0.8  # And on the chance that a later night can be used.
    persistence: float = 0.65  # How far the rest of the night is taken to be like now.
    later: float = 2.6  # Only a time so many blocks ahead counts as another chance tonight.
    carry: float = 0.75  # The weight of the nights to come.
    waiting: float = 0.9  # And of that other chance tonight.
    change: float = 2.5  # The weight of a filter change that begins a block.
    rate: float = 1.0  # The price of a slew, against the least gain that a block would take.
