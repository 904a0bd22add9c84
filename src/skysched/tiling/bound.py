"""A probability that no plan exceeds, from the dual of a linear program.

Patch a has probability w_a and some needs n_ar: visits in each band, and all but one of its visits
early enough to be followed by another, and all but one late enough to follow one. A visit v takes
d_v seconds of a stretch in which its field is up, and meets s_vr of each need of the field's
patches. With a price λ ≥ 0 for each second, and u_ar ≥ 0 for each need:

    g(u, λ) = ∫ λ + Σ_a max(0, w_a − Σ_r n_ar u_ar) + Σ_v m_v max(0, Σ_ar s_vr u_ar − d_v min λ)

where m_v is the most such visits that are any use. Every g is a bound. HiGHS finds the prices on
the likeliest fields, and g is then taken over them all. It leaves out slews and filter changes.
"""

from itertools import product
from typing import Any, NamedTuple

import highspy
import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.windows import Windows
from skysched.tiling.cover import Holdings

_LEAVES = 256  # Equal stretches of the time, each with its price.
_MOST_S = 5.0
_MOST_EXACT = (
    20_000  # Entries. A larger program is solved by a first-order method, to a thousandth.
)


class Cover(NamedTuple):
    """Bands that all patches need alike are counted as one kind."""

    patches: Holdings  # By field.
    probability: Floats  # By patch.
    needs: Ints  # By patch and kind of band.
    bands: Ints  # How many of each kind.
    busy_s: Floats  # By field: a visit and the least transition.
    windows: Windows  # By field, with that transition.
    least_transition_s: float
    min_gap_s: float


class _Visits(NamedTuple):
    """Each stands for one in every band of a kind, to a field in one stretch of its time."""

    field: Ints
    supply: Floats  # By need.
    busy_s: Floats
    most: Ints
    windows: Windows


def bound_of(cover: Cover, likeliest: Ints) -> float:
    everything = float(cover.probability[np.unique(cover.patches.members)].sum())
    if not len(likeliest):
        return everything
    visits, needs = _visits_and_needs(cover)
    windows = visits.windows
    usable = Windows.of(windows.opens, windows.closes)
    # Time is counted only while some field is up.
    edges_s, passed_s = (
        np.column_stack(usable[1:]).ravel(),
        np.repeat(np.append(0, usable.lengths.cumsum()), 2)[1:-1],
    )
    leaf_s = passed_s[-1] / _LEAVES
    opens, closes = (np.interp(end_s, edges_s, passed_s) / leaf_s for end_s in windows[1:])
    leaves = (
        np.floor(opens).astype(int).clip(0, _LEAVES - 1),
        np.ceil(closes).astype(int).clip(1, _LEAVES),
    )
    window, node = _nodes(*leaves)
    need_price, leaf_price = _prices(
        cover,
        likeliest,
        visits._replace(busy_s=visits.busy_s / leaf_s),
        needs,
        windows.row[window],
        node,
    )

    cheapest = np.tile(leaf_price, 2)
    for parent in range(_LEAVES - 1, 0, -1):
        cheapest[parent] = min(cheapest[2 * parent], cheapest[2 * parent + 1])
    rate = np.full(len(visits.field), np.inf)
    np.minimum.at(rate, windows.row[window], cheapest[node] / leaf_s)
    worth = np.column_stack([cover.patches.totals(own) for own in need_price.T])
    profit = (worth[visits.field] * visits.supply).sum(axis=1) - visits.busy_s * rate
    surplus = cover.probability - (needs * need_price).sum(axis=1)
    value = leaf_price.sum() + np.maximum(surplus, 0).sum() + visits.most @ np.maximum(profit, 0)
    return min(float(value), everything)


def _visits_and_needs(cover: Cover) -> tuple[_Visits, Ints]:
    """A visit can come first only if a neighbour is still up after the gap, and last likewise."""
    patches, windows, kinds = cover.patches, cover.windows, len(cover.bands)
    starts = windows._replace(closes=windows.closes - cover.busy_s[windows.row] + 1e-3)
    length_s = cover.busy_s - cover.least_transition_s
    apart = cover.min_gap_s > 0 and (cover.needs @ cover.bands).max() > 1
    follows_s = (
        -_around(patches, starts.row, -starts.opens)
        + length_s[windows.row].min()
        + cover.min_gap_s
        - 0.1
    )
    leads_s = _around(patches, starts.row, starts.closes) - length_s - cover.min_gap_s + 0.1
    field, role, parts = list[Ints](), list[Floats](), list[Windows]()
    for leads, follows in product((True, False), repeat=2) if apart else [(True, True)]:
        own = starts
        if apart:
            own = own.clipped(
                *((np.nan, leads_s[own.row]) if leads else (leads_s[own.row], np.nan))
            )
            own = own.clipped(
                *((follows_s[own.row], np.nan) if follows else (np.nan, follows_s[own.row]))
            )
        fields, place = np.unique(own.row, return_inverse=True)
        for kind in range(kinds):
            parts.append(
                Windows(place + sum(map(len, field)), own.opens, own.closes + cover.busy_s[own.row])
            )
            field.append(fields)
            role.append(np.tile([kind, leads, follows], (len(fields), 1)))
    of_field, (kind, *roles) = np.concatenate(field), np.concatenate(role).astype(int).T
    supply = np.column_stack([np.eye(kinds)[kind], *(cover.bands[kind] * own for own in roles)])
    # The other two needs say nothing new where every visit could meet them.
    limited = (np.isin(patches.owners, of_field[own == 0]) for own in roles)
    others = [
        (np.bincount(patches.members, own, len(cover.needs)) > 0)
        * np.maximum(cover.needs @ cover.bands - 1, 0)
        for own in limited
    ]
    busy_s, most = cover.busy_s[of_field] * cover.bands[kind], cover.needs.max(axis=0)[kind]
    return _Visits(of_field, supply, busy_s, most, Windows.sorted(parts)), np.column_stack(
        [cover.needs, *others]
    )


def _around(patches: Holdings, field: Ints, values: Floats) -> Floats:
    """By field: the greatest value of any that shares a patch with it."""
    by_field, by_patch = (
        np.full(len(patches.ends) - 1, -np.inf),
        np.full(patches.members.max() + 1, -np.inf),
    )
    np.maximum.at(by_field, field, values)
    np.maximum.at(by_patch, patches.members, by_field[patches.owners])
    np.maximum.at(by_field, patches.owners, by_patch[patches.members])
    return by_field


def _nodes(first: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Each range of leaves as a few nodes of a binary tree: the range, and the node."""
    low, high, every, found = first + _LEAVES, stop + _LEAVES, np.arange(len(first)), []
    while (low < high).any():
        left = (low < high) & (low % 2 == 1)
        right = (low + left < high) & (high % 2 == 1)
        found += [np.array([every[left], low[left]]), np.array([every[right], high[right] - 1])]
        low, high = (low + left) // 2, np.where(low < high, (high - right) // 2, 0)
    window, node = np.concatenate([np.zeros((2, 0), int), *found], axis=1)
    return window, node


def _prices(
    cover: Cover, fields: Ints, visits: _Visits, needs: Ints, visit_of: Ints, node: Ints
) -> tuple[Floats, Floats]:
    """A visit's time flows from the nodes of its windows down the tree, to leaves with room."""
    own, flows = (
        np.flatnonzero(np.isin(visits.field, fields)),
        np.isin(visits.field[visit_of], fields),
    )
    held = cover.patches.take(visits.field[own])
    patches, member = np.unique(held.members, return_inverse=True)
    wanted, scale = needs[patches] > 0, cover.patches.totals(cover.probability).max()
    # Rows: each patch's needs, each visit's time, each node's. Columns: patches, visits, flows,
    # edges.
    row = wanted.cumsum().reshape(wanted.shape) - 1
    timing, tree = int(wanted.sum()), int(wanted.sum()) + len(own)
    visit, flow, child = len(patches), len(patches) + len(own), np.arange(2, 2 * _LEAVES)
    each_flow, edge = flow + np.arange(flows.sum()), flow + flows.sum()
    entries: list[tuple[Any, Any, Any]] = [
        (row, np.arange(len(patches))[:, None], needs[patches]),
        (
            row[member],
            visit + held.owners[:, None],
            -visits.supply[own][held.owners] * wanted[member],
        ),
        (timing + np.arange(len(own)), visit + np.arange(len(own)), visits.busy_s[own]),
        (timing + np.searchsorted(own, visit_of[flows]), each_flow, -1),
        (tree + node[flows], each_flow, 1),
        (tree + child, edge + child - 2, 1),
        (tree + child // 2, edge + child - 2, -1),
    ]
    gain, most = np.zeros(edge + len(child)), np.full(edge + len(child), np.inf)
    gain[:visit], most[:visit], most[visit:flow] = (
        cover.probability[patches] / scale,
        1,
        visits.most[own],
    )
    duals = _duals(gain, most, entries, np.repeat([0.0, 1.0], [tree + _LEAVES, _LEAVES]))

    # A patch that the program never saw shares its probability among its bands.
    need_price, kinds = np.zeros(needs.shape), len(cover.bands)
    need_price[:, :kinds] = (cover.needs > 0) * (
        cover.probability / np.maximum(cover.needs.sum(axis=1), 1)
    )[:, None]
    found = scale * duals[row] * wanted
    paid = np.maximum((found * needs[patches]).sum(axis=1) / cover.probability[patches], 1)
    need_price[patches] = found / paid[:, None]
    return need_price, scale * duals[tree + _LEAVES :]


def _duals(
    gain: Floats, most: Floats, entries: list[tuple[Any, Any, Any]], limits: Floats
) -> Floats:
    """Of the rows, for most gain with 0 ≤ x ≤ most and Ax ≤ limits.

    An entry is row, column, value.
    """
    parts = ([part.ravel() for part in np.broadcast_arrays(*entry)] for entry in entries)
    row, column, value = map(np.concatenate, zip(*parts, strict=True))
    order = np.flatnonzero(value)[np.argsort(row[value != 0], kind="stable")]
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("time_limit", _MOST_S)
    solver.setOptionValue("simplex_strategy", 4)  # The primal method.
    if len(order) > _MOST_EXACT:
        solver.setOptionValue("solver", "pdlp")
        solver.setOptionValue("kkt_tolerance", 1e-3)
    solver.addVars(len(gain), np.zeros(len(gain)), most)
    solver.changeColsCost(len(gain), np.arange(len(gain), dtype="i4"), -gain)
    starts = np.searchsorted(row[order], np.arange(len(limits))).astype("i4")
    solver.addRows(
        len(limits),
        np.full(len(limits), -np.inf),
        limits,
        len(order),
        starts,
        column[order].astype("i4"),
        value[order].astype(float),
    )
    solver.run()
    found, duals = solver.getSolution().row_dual, np.zeros(len(limits))
    duals[: len(found)] = found
    return np.maximum(-duals, 0)
