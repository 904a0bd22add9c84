"""The tiles that a planner is offered, and the problem that the bound relaxes."""

from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask
from skysched.core.windows import Windows
from skysched.tiling.bound import Cover
from skysched.tiling.cover import Holdings, patches_of
from skysched.tiling.scoring import Progress

_CHOICE, _TILES = 2.2, (60, 1200)  # For each hour, so many times the tiles that fit; within limits.
_MOST_VISITS = 12_000
_MOMENTS = 24


class Offer(NamedTuple):
    """A tile is a field, with the visits that it is to have."""

    fields: Ints
    patches: Holdings  # By tile: those that it finishes.
    probability: Floats  # By patch.
    rows: Ints  # Of the tiling's list.
    visits: Ints  # By each of those.
    ready_s: Floats  # By tile: the end of the least gap after what was done before.

    def without(self, taken: Mask) -> Offer:
        """The same tiles, once some have been observed."""
        probability = self.probability.copy()
        probability[self.patches.take(np.flatnonzero(taken)).members] = 0
        return self._replace(probability=probability)


def cover_and_offer(
    held: Holdings,
    weight: float,
    progress: Progress,
    windows: Windows,
    busy_s: Floats,
    least_s: float,
    tiles: int,
) -> tuple[Cover, Offer]:
    """`least_s` is the least transition, and about `tiles` can be observed."""
    (lacking, ready_s), bands = progress.needs(), np.array(progress.bands, object)
    up = np.isin(np.arange(len(busy_s)), windows.row)
    held = held.kept(up[held.owners] & (lacking[held.members] > 0))
    # Points differ if they have had different bands, or could have the next at different times.
    waits = np.nan_to_num(ready_s - progress.origin_s, neginf=0).clip(0).astype(int)
    kind = (progress.had_s < np.inf) @ (1 << np.arange(progress.had_s.shape[1])) + (waits << 32)
    patches, example, sizes = patches_of(held, kind)
    probability, sets = weight * sizes, np.arange(1 << len(bands))
    # By set and distinct band: the visits that it stands for.
    wanted = (sets[:, None] >> np.arange(len(bands)) & 1) @ (
        bands[:, None] == list(dict.fromkeys(bands))
    )
    # Visits that came too close together leave a choice of what to take again; the bound has the
    # best.
    have = np.where((progress.had_s[example] < np.inf)[:, :, None], wanted, 0).max(axis=1)
    kinds, counts = np.unique(wanted[-1] - have, axis=1, return_counts=True)
    cover = Cover(patches, probability, kinds, counts, busy_s, windows, least_s, progress.min_gap_s)

    need = wanted[lacking[example]]
    finishes = (need[None] <= wanted[:, None]).all(axis=2)  # By set and patch.
    by_set = np.array([patches.totals(probability * own) for own in finishes])
    chosen = (by_set / (np.bitwise_count(sets)[:, None] + 0.1)).argmax(axis=0)
    fields = _likeliest(
        by_set[chosen, np.arange(len(chosen))], windows, tiles, _MOST_VISITS // len(bands)
    )
    own = patches.take(fields)
    own = own.kept(finishes[chosen[fields][own.owners], own.members])
    latest_s, soonest_s = ready_s[example], np.full(len(fields), -np.inf)
    short = (need[own.members] == wanted[chosen[fields][own.owners]]).all(axis=1)
    np.maximum.at(soonest_s, own.owners[short], latest_s[own.members[short]])
    tile, band = np.nonzero(wanted[chosen[fields]])
    rows = fields[tile] * wanted.shape[1] + band
    return cover, Offer(
        fields, own, probability, rows, wanted[chosen[fields]][tile, band], soonest_s
    )


def _likeliest(probability: Floats, windows: Windows, tiles: int, most: int) -> Ints:
    """The best of the fields that are up at each time, so that no hour lacks a choice."""
    if not len(windows.row):
        return np.zeros(0, int)
    rank = np.full(len(probability), np.inf)
    for time_s in np.quantile(
        np.append(windows.opens + 1, windows.closes - 1),
        np.linspace(0, 1, _MOMENTS),
        method="lower",
    ):
        own = windows.row[(windows.opens <= time_s) & (time_s <= windows.closes)]
        np.minimum.at(rank, own[np.argsort(-probability[own], kind="stable")], np.arange(len(own)))
    best = np.argsort(-probability, kind="stable")
    rank[best] = np.minimum(rank[best], np.arange(len(best)))
    fields = np.flatnonzero((probability > 0) & (rank < np.clip(_CHOICE * tiles, *_TILES)))
    return np.sort(fields[np.argsort(rank[fields], kind="stable")[:most]])
