"""The contract between a problem and its schedulers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from skysched.core.arrays import Columns, Floats, Ints
from skysched.core.budget import Budget
from skysched.core.errors import InputError
from skysched.core.units import Measure, in_unit
from skysched.model.reasons import Dropped
from skysched.model.visits import Visits


class Decisions(NamedTuple):
    """What a scheduler returns: targets in order, each to start as soon as it can.

    Parameters
    ----------
    target
        Rows of the problem's list, from 0.
    not_before_s
        For each, a time to wait for, in seconds from the problem's `origin_s`.

    Examples
    --------
    >>> skysched.Plan(night, skysched.Decisions.without_waiting([0])).order
    [0]
    """

    target: Ints
    not_before_s: Floats

    @classmethod
    def without_waiting(cls, target: Ints) -> Decisions:
        """For targets that each start as soon as they can."""
        return cls(np.asarray(target), np.zeros(len(target)))

    def checked(self, rows: int) -> Decisions:
        """As arrays that a kernel can trust, for a list of so many rows."""
        target, not_before_s = np.asarray(self.target), np.array(self.not_before_s, float)
        if target.ndim != 1 or target.shape != not_before_s.shape or np.isnan(not_before_s).any():
            raise InputError("Decisions need a list of targets, and a time for each.")
        if len(target) and not (
            target.dtype.kind in "iuf" and np.isin(target, np.arange(rows)).all()
        ):
            raise InputError(
                f"A decision names a target that does not exist. Give 0 to {rows - 1}."
            )
        return Decisions(target.astype(np.int64), not_before_s)


class Episode(ABC):
    """A problem played one visit at a time: the safe way to write a scheduler.

    Examples
    --------
    >>> def shortest_first(problem, budget, seed):
    ...     episode = problem.episode()
    ...     while len(choices := episode.choices()):
    ...         episode.visit(choices.target[choices.end_s.argmin()])
    ...     return episode.decisions()
    >>> len(skysched.solve(night, shortest_first)) > 10
    True
    """

    def __init__(self, origin_s: float, rows: int) -> None:
        self._origin_s, self._rows = origin_s, rows

    @abstractmethod
    def choices(self) -> Visits:
        """Each visit that can come next, timed at its earliest. Empty when nothing is left."""

    def visit(self, target: int, not_before_s: Measure = None) -> None:
        """Make a visit. Raises InputError, and changes nothing, if it cannot be made.

        Parameters
        ----------
        target
            A row of the problem's list.
        not_before_s
            A time to wait for: UTC seconds, as `choices` gives them, or a Time.
        """
        wait_s = 0.0 if not_before_s is None else in_unit("time_s", not_before_s) - self._origin_s
        wanted = Decisions(np.array([target]), np.array([wait_s])).checked(self._rows)
        if not self._try(int(wanted.target[0]), float(wanted.not_before_s[0])):
            raise InputError(f"Target {target} does not fit at its turn.")

    @abstractmethod
    def decisions(self) -> Decisions:
        """Those made so far."""

    @abstractmethod
    def _try(self, target: int, not_before_s: float) -> bool: ...


@runtime_checkable
class Problem(Protocol):
    """What every scheduler, plan and study may ask of a problem.

    Attributes
    ----------
    kind
        "night", "campaign", "survey" or "tiling". It says which schedulers and agents serve.
    origin_s
        The UTC second from which decisions count their times.

    Examples
    --------
    >>> visits = night.replay(skysched.Decisions.without_waiting([0]))
    >>> 0 < night.score(visits) <= night.bound
    True
    """

    kind: ClassVar[str]
    origin_s: float

    @property
    def bound(self) -> float:
        """A score that no plan exceeds."""

    def replay(self, decisions: Decisions) -> Visits:
        """The visits that come of some decisions. Raises InputError if one cannot be made."""

    def score(self, visits: Visits) -> float:
        """What some visits are worth."""

    def missing(self, visits: Visits) -> list[str]:
        """The names of the required targets that the visits lack."""

    @property
    def infeasible(self) -> bool:
        """Whether it is proved that no plan holds every required target."""

    def dropped(self, visits: Visits) -> list[Dropped]:
        """Each target that is not visited, and why."""

    def columns(self, visits: Visits) -> Columns:
        """The table of a plan."""

    def summary(self, visits: Visits) -> dict[str, Any]:
        """The figures by which a plan is judged."""

    def redrawn(self, seed: int) -> Self:
        """With whatever is left to chance drawn from this seed."""


class Playable(Problem, Protocol):
    """A night or a survey, which can also be played one visit at a time."""

    def episode(self) -> Episode:
        """A fresh start, to be played one visit at a time."""

    def candidates(self, shaping: bool = False) -> Candidates:
        """A fresh start, as the choice among a few candidates that learners are given."""

    def physical(self, episodes: int) -> Any:
        """So many episodes in the physical form, as a `Batch`."""


# A function of a problem, a budget and a seed.
Scheduler = Callable[[Any, Budget, int], Decisions]

CANDIDATES = 16

FEATURE_LIMIT = 5.0


class Candidates(Protocol):
    """A problem as a choice among a fixed number of candidates, whatever its size."""

    DISCOUNT: float  # Suits how far ahead a choice's consequences reach.
    FEATURES: tuple[str, ...]
    features: Floats  # A row a candidate, most promising first; zero past `count`.
    count: int  # 0 once the episode is over.
    shaped_reward: float  # Of the last choice: near 0 for a good one.

    @property
    def progress(self) -> float:
        """The share of the time that has passed."""

    def restart(self) -> None: ...

    def play(self, candidate: int) -> float:
        """Returns the reward: the rise in the score."""

    def decisions(self) -> Decisions: ...


def require_candidate(candidate: int, count: int) -> int:
    if int(candidate) not in range(count):
        raise InputError(f"There is no candidate {candidate}. Give one under {count}.")
    return int(candidate)
