"""What a survey is worth: the sum over its rows of weight × curve(depth / scale).

Kernels read the curve from a table, so that a user's own function runs as fast as ours.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Records, records
from skysched.core.compiled import inlined
from skysched.core.errors import InputError, suggest
from skysched.model.targets import Targets

Curve = Callable[[Floats], Floats]

# Knots are the floats whose low bits are zero, so the high bits of a depth are its index.
_LOW_BITS = 44
_FIRST_KNOT = int(np.float64(2.0**-24).view(np.int64)) >> _LOW_BITS
_KNOTS = 64 << (52 - _LOW_BITS)
_KNOT = [("depth", "f8"), ("value", "f8"), ("slope", "f8")]


class Objective(NamedTuple):
    name: str
    curve: Curve
    weight: Floats
    scale_s: Floats
    least_tau: Floats  # An exposure under it counts for nothing.

    @property
    def enough_s(self) -> Floats:
        """A row is complete at its goal or, where there are no goals, once it has any depth."""
        return np.where(self.name == "goal", self.scale_s, 1e-300)

    def score(self, depth_s: Floats) -> float:
        # Not a dot product, whose last bits depend on how many threads BLAS has.
        gained = self.curve(depth_s / self.scale_s) - self.curve(np.zeros(1))
        return float((self.weight * gained).sum())


def volume(fields: Targets, least_tau: Floats) -> Objective:
    return _of_depth("volume", _three_quarters, fields)


def goal(fields: Targets, least_tau: Floats) -> Objective:
    """A row without a goal is one exposure: a visit that is no retake earns its open seconds."""
    open_s, single = np.nan_to_num(fields.exposure_s * fields.count, nan=1), np.isnan(fields.goal_s)
    weight = np.maximum(fields.priority, 0) * np.where(single, open_s, fields.goal_s)
    scale_s = np.where(single, open_s * np.maximum(least_tau, 1e-3), fields.goal_s)
    return Objective("goal", _up_to_one, weight, scale_s, least_tau)


OBJECTIVES = {"volume": volume, "goal": goal}


def objective_for(choice: str | Curve | None, fields: Targets, least_tau: Floats) -> Objective:
    """By default, goal for a list with goals or with a row for each tiling; otherwise volume."""
    if callable(choice):
        return _of_depth("custom", choice, fields)
    if choice is None:
        tiled = not np.isnan(fields.tiling).all()
        choice = "goal" if tiled or not np.isnan(fields.goal_s).all() else "volume"
    if choice not in OBJECTIVES:
        raise InputError(f"There is no objective {choice!r}. {suggest(choice, OBJECTIVES)}")
    return OBJECTIVES[choice](fields, least_tau)


def _of_depth(name: str, curve: Curve, fields: Targets) -> Objective:
    rows = len(fields)
    return Objective(name, curve, np.maximum(fields.priority, 0), np.ones(rows), np.zeros(rows))


def _three_quarters(depth: Floats) -> Floats:
    return depth**0.75


def _up_to_one(depth: Floats) -> Floats:
    return np.minimum(depth, 1.0)


def tabulate(curve: Curve) -> tuple[Records, float]:
    """The table, and the largest share by which the curve can stand above it."""
    depth = ((_FIRST_KNOT + np.arange(_KNOTS)) << _LOW_BITS).view(np.float64)
    depth[0] = 0
    value = np.asarray(curve(depth), float)
    middle = np.asarray(curve((depth[:-1] + depth[1:]) / 2), float)
    if value.shape != depth.shape or not np.isfinite(value).all():
        raise InputError(
            "The objective must give a finite value for each depth in an array, from 0."
        )
    noise = 1e-12 * np.abs(value[1:]) + 1e-15
    bulge = middle - (value[:-1] + value[1:]) / 2
    if (np.diff(value) < -noise).any() or (bulge < -noise).any() or value[-1] <= value[0]:
        raise InputError("The objective must be concave and rise with depth, as np.sqrt does.")
    value = value - value[0]
    slope = np.diff(np.maximum.accumulate(value)) / np.diff(depth)
    # Below a millisecond of depth, rounding swamps the bulge and no visit can land.
    excess = (2 * bulge / np.maximum(value[:-1], 1e-300))[depth[:-1] > 1e-3].max()
    return records(_KNOTS, _KNOT, depth=depth, value=value, slope=np.append(slope, 0)), excess


@inlined
def knot_below(depth: float) -> int:
    return min(max(int(np.float64(depth).view(np.int64) >> _LOW_BITS) - _FIRST_KNOT, 0), _KNOTS - 1)


@inlined
def curve_at(table: Records, depth: float) -> float:
    knot = table[knot_below(depth)]
    return float(knot.value + knot.slope * (depth - knot.depth))
