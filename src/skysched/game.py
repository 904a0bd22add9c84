"""A problem as a choice among a fixed number of candidates, whatever its size.

The environments, the learners and the shipped policies all play these games.
"""

from typing import Any, ClassVar, Protocol

from skysched.arrays import Floats
from skysched.problem import Decisions

CANDIDATES = 16
FEATURE_LIMIT = 5.0


class Game(Protocol):
    DISCOUNT: ClassVar[float]  # Suits how far ahead a lesson's consequences reach.
    FEATURES: ClassVar[tuple[str, ...]]

    problem: Any
    features: Floats  # A row a candidate, most promising first; zero past `count`.
    count: int  # 0 once the game is over.
    lesson: float  # The last reward, shaped for learning: near 0 for a good choice.

    @property
    def progress(self) -> float:
        """The share of the time that has passed."""

    def restart(self) -> None: ...

    def play(self, candidate: int) -> float:
        """Returns the reward: the rise in the score."""

    def decisions(self) -> Decisions: ...
