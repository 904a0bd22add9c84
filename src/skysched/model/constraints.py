"""The contract that every limit keeps. It is written once, and gives windows and a reason."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Numbers
from skysched.core.errors import InputError
from skysched.core.windows import Windows, find_windows
from skysched.model.calendar import SKY_DEG_PER_S
from skysched.sky.ephemeris import Pointing
from skysched.sky.view import View

# The view of some of a list's rows at some times.
Viewer = Callable[[Numbers, Numbers], View]

_SAMPLING_S = 60.0


class Constraint(ABC):
    """A limit that must hold throughout every visit. Subclass it, and write `margin`.

    Give it to a `Night` or a `Survey` as `constraints=[...]`. Their schedulers, bounds, checks
    and reasons then all obey it. For a target added at the telescope, `view.row` is −1.

    Attributes
    ----------
    name
        As in "breaks the ...". By default, the class's name.
    rate_per_s
        The most that the margin changes in a second. The default suits degrees on the sky.

    Examples
    --------
    >>> class Eastern(skysched.Constraint):
    ...     name = "eastern sky"
    ...
    ...     def margin(self, view):
    ...         return -15 * view.hour_angle_h
    >>> east = skysched.Night(targets, "keck1", "2027-02-06", constraints=[Eastern()])
    >>> bool(skysched.solve(east, "greedy").columns["azimuth_deg"].max() < 180)
    True
    """

    name = ""
    rate_per_s = SKY_DEG_PER_S
    sidereal = False  # So it depends only on hour angle and declination.
    by_the_clock = False  # So its edges owe nothing to the ephemeris, and are exact.

    @abstractmethod
    def margin(self, view: View) -> Floats | Mask:
        """By how much the limit holds in a `View`: negative where it fails.

        Plain true or false also serves. It is sampled each minute, where a margin misses nothing.
        """

    def __str__(self) -> str:
        return self.name or type(self).__name__

    def failure(self, always: bool) -> str:
        """The kind of reason: where the limit holds at no dark time, or only at some."""
        return f"ruled out by the {self}"

    def shortfalls(self, view: View) -> list[str]:
        """The particulars, for each of some targets at the moment when it comes closest."""
        return [""] * len(view.row)

    def margin_s(self, view: View) -> Floats:
        """For how long the limit surely goes on holding, or if negative, failing."""
        margin: Numbers = np.asarray(self.margin(view))
        if margin.dtype == bool:
            margin = (margin - 0.5) * _SAMPLING_S * self.rate_per_s
        if np.isnan(margin).any():
            raise InputError(f"The margin of the {self} is NaN. Give a number.")
        shape = np.broadcast_shapes(np.shape(view.row), np.shape(view.time_s))
        return np.broadcast_to(margin / self.rate_per_s, shape)

    def windows(self, view: Viewer, target: Ints, within: Windows) -> Windows:
        """The parts of `within` in which it holds. Their rows are places in `target`."""
        return find_windows(lambda row, time_s: self.margin_s(view(target[row], time_s)), within)


class PointingLimit(Constraint):
    """One that depends only on hour angle and declination, so that a survey can map it.

    Its margin is in degrees, and is never more than the distance to where it fails.
    """

    sidereal = True

    @abstractmethod
    def margin(self, view: Pointing) -> Floats: ...


@dataclass
class Renumbered(Constraint):
    """A user's limit, for another list than the one whose rows it knows."""

    limit: Constraint
    rows: Ints  # In the list that it knows. Any past these has been added, and is −1.

    def __post_init__(self) -> None:
        self.name, self.rate_per_s = str(self.limit), self.limit.rate_per_s

    def margin(self, view: View) -> Floats | Mask:
        row = np.append(self.rows, -1)[np.minimum(view.row, len(self.rows))]
        return self.limit.margin(View(view.sky, view.direction, view.time_s, row))
