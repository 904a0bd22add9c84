"""Names for the arrays that pass between modules."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pykdtree.kdtree import KDTree

type Floats = NDArray[np.float64 | Any]  # Features and some large tables are float32.
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
type Texts = NDArray[Any]
type Columns = dict[str, NDArray[Any]]

# Fields of a record are attributes, in Python and in kernels, which no type checker can follow.
type Records = Any
type Record = Any

# A formula that takes a number in a kernel and an array in NumPy.
type Numbers = Any


def records(shape: int | tuple[int, ...], layout: Sequence[Any], **fields: Any) -> Records:
    """A record array, zero but for the given fields."""
    array = np.zeros(shape, np.dtype(list(layout), align=True)).view(np.recarray)
    for name, values in fields.items():
        array[name] = values
    return array


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`arange(start, start + count)` for each pair, joined."""
    offsets = np.cumsum(counts) - counts
    joined: Ints = np.repeat(starts - offsets, counts) + np.arange(counts.sum())
    return joined


def smallest(values: Floats, count: int) -> tuple[Ints, Floats]:
    """The columns and values of the `count` smallest entries in each row, in order."""
    count = min(count, values.shape[1])
    columns = np.argpartition(values, count - 1, axis=1)[:, :count]
    order = np.argsort(np.take_along_axis(values, columns, axis=1), axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, axis=1)
    return columns, np.take_along_axis(values, columns, axis=1)


def medians(values: Floats, firsts: Ints) -> Floats:
    """The median of each run of values, from its first to the next run's, with NaNs passed over."""
    run = np.searchsorted(firsts, np.arange(len(values)), "right")
    ordered, known = values[np.lexsort((values, run))], np.add.reduceat(~np.isnan(values), firsts)
    middle: Floats = (ordered[firsts + (known - 1).clip(0) // 2] + ordered[firsts + known // 2]) / 2
    return middle


def carried(values: NDArray[Any], given: Mask) -> NDArray[Any]:
    """Each value that is not `given` becomes the last one that was, or else the first."""
    return values[np.maximum.accumulate(np.where(given, np.arange(len(values)), 0))]


def search_pairs(keys: tuple[Ints, Floats], wanted: tuple[Ints, Floats]) -> Ints:
    """How many of the sorted (row, value) `keys` are at or before each wanted pair."""
    row, value = (np.concatenate(part) for part in zip(keys, wanted, strict=True))
    order = np.lexsort((value, row))
    keys_before = np.empty(len(order), np.int64)
    keys_before[order] = np.cumsum(order < len(keys[0]))
    return keys_before[len(keys[0]) :]


def sums(group: Ints, values: Floats, groups: int = 0) -> Floats:
    """Of each group's values."""
    return np.bincount(group, values, groups).astype(float)


def running_totals(group: Ints, values: Floats) -> Floats:
    """For each value, its sum with the earlier ones of its group."""
    order = np.argsort(group, kind="stable")
    sums, totals = np.append(0, np.cumsum(values[order])), np.empty(len(order))
    totals[order] = sums[1:] - sums[np.searchsorted(group[order], group[order])]
    return totals


def nearest(places: Floats, to: Floats, count: int = 1) -> tuple[Floats, Ints]:
    """For each row of `to`, the distances and rows of the nearest places, nearest first."""
    distance, row = KDTree(np.ascontiguousarray(places)).query(np.ascontiguousarray(to), count)
    return distance.reshape(-1, count), row.reshape(-1, count).astype(int)


def first(mask: Mask) -> int | None:
    """The index of the first entry that is true."""
    return int(mask.argmax()) if mask.any() else None


def first_alike(keys: Iterable[Hashable]) -> Ints:
    """For each key, the place of the first that equals it."""
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(key, place) for place, key in enumerate(keys)], int)
