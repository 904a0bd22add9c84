"""What a survey is worth: the sum over its rows of weight × curve(depth / scale).

Kernels read the curve from a table, so that a user's own function runs as fast as ours.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Records, records
from skysched.core.compiled import inlined
from skysched.core.errors import InputError, suggest
from skysched.model.targets import Targets
from skysched.survey.tilings import Series

Curve = Callable[[Floats], Floats]

OBJECTIVES = "volume", "goal", "complete", "cadence"
MET = 0.95  # Of a goal. It is 0.03 mag short, and the model knows τ no better.
_KNEE = 0.125
_ANY_TAU = 1e-3

# Knots are the floats whose low bits are zero, so the high bits of a depth are its index.
_LOW_BITS = 44
_FIRST_KNOT = int(np.float64(2.0**-24).view(np.int64)) >> _LOW_BITS
_KNOTS = 64 << (52 - _LOW_BITS)
_KNOT = [("depth", "f8"), ("value", "f8"), ("slope", "f8")]


class Objective(NamedTuple):
    """All but the name and the curve are by row. For `complete`, the sum only guides and bounds."""

    name: str
    curve: Curve
    weight: Floats
    scale_s: Floats
    single: Mask  # The rows that are one exposure to be taken.
    whole: Ints  # The first row of its field.
    whole_worth: Floats

    @property
    def has_goals(self) -> bool:
        return self.name in ("goal", "complete")

    @property
    def enough_s(self) -> Floats:
        """A row is complete at its goal or, where there are no goals, once it has any depth."""
        return np.where(self.has_goals, self.scale_s, 1e-300)

    def finished(self, depth_s: Floats) -> Mask:
        """For each field that is wanted, in the order of their first rows: are all its rows?"""
        lacking = np.bincount(self.whole, (self.weight > 0) & (depth_s < self.enough_s))
        finished: Mask = lacking[np.unique(self.whole[self.weight > 0])] == 0
        return finished

    def score(self, depth_s: Floats) -> float:
        # Not a dot product, whose last bits depend on how many threads BLAS has.
        if self.name == "complete":
            fields = np.unique(self.whole[self.weight > 0])
            return float(self.whole_worth[fields][self.finished(depth_s)].sum())
        gained = self.curve(depth_s / self.scale_s) - self.curve(np.zeros(1))
        return float((self.weight * gained).sum())


def objective_name(choice: str | Curve | None, fields: Targets, cadenced: bool) -> str:
    """By default, what the list and the options ask for; and if they ask for nothing, volume."""
    if callable(choice):
        return "custom"
    if choice is None:
        if cadenced or not np.isnan(fields.cadence_d).all():
            return "cadence"
        return "volume" if np.isnan([fields.tiling, fields.goal_s]).all() else "goal"
    if choice not in OBJECTIVES:
        raise InputError(f"There is no objective {choice!r}. {suggest(choice, OBJECTIVES)}")
    return choice


def objective_for(
    name: str,
    own: Curve | None,
    fields: Targets,
    series: Series,
    whole: Ints,
    held_s: Floats,
    mean_tau: Callable[[], Floats],
) -> Objective:
    """`own` is a user's curve. `held_s` is the depth that each row already has."""
    priority, rows = np.maximum(fields.priority, 0), len(fields)
    whole_worth = np.zeros(rows)
    np.maximum.at(whole_worth, whole, priority)
    of_fields = whole, whole_worth[whole]
    if name not in ("goal", "complete"):
        # Under volume the best depth goes as the weight's fourth power.
        weight = priority**0.25 if name == "volume" else priority
        curve = own or _three_quarters
        return Objective(name, curve, weight, np.ones(rows), np.zeros(rows, bool), *of_fields)
    open_s, single = np.nan_to_num(fields.exposure_s * fields.count, nan=1), np.isnan(fields.goal_s)
    wanted_s = np.where(single, open_s, fields.goal_s)
    scale_s = wanted_s * np.where(single, _ANY_TAU, MET)
    if name == "goal":
        # A place's tilings share out the curve, so that the first is worth most.
        begun, ended = ((series.rank + step) / series.length for step in (0, 1))
        weight = priority * wanted_s * series.length * (_evenly(ended) - _evenly(begun))
        return Objective(name, _evenly, weight, scale_s, single, *of_fields)
    # A field's worth is spread over the time that its rows lack. So the sum is never less than
    # the score, and scarce dark time goes to the bands that need it.
    wanted_s = wanted_s / mean_tau()
    lacking = np.clip(1 - held_s / scale_s, 0, 1) * (priority > 0)
    lacking_s = np.bincount(whole, lacking * wanted_s)[whole]
    weight = np.where(
        lacking > 0, of_fields[1] * wanted_s / np.maximum(lacking_s, 1e-300), priority
    )
    return Objective(name, _up_to_one, weight, scale_s, single, *of_fields)


def _evenly(depth: Floats) -> Floats:
    """Nearly a logarithm, which gives every row the same time whatever its τ."""
    worth: Floats = np.log1p(np.minimum(depth, 1.0) / _KNEE) / np.log1p(1 / _KNEE)
    return worth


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
