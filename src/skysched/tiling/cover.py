"""Which of a map's points each pointing holds, and the patches into which the pointings cut it."""

import math
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, ranges, sums
from skysched.core.compiled import kernel
from skysched.core.errors import InputError
from skysched.sky.ephemeris import unit_vectors
from skysched.sky.maps import SkyMap
from skysched.telescope.camera import Camera

_MOST_HELD = 100_000_000
_POINTS_A_TILE, _POINTS = 200, (100_000, 2_000_000)


class Holdings(NamedTuple):
    """For each of some owners, a list of members."""

    ends: Ints
    members: Ints

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.ends) - 1), np.diff(self.ends))

    def of(self, owner: int) -> Ints:
        return self.members[self.ends[owner] : self.ends[owner + 1]]

    def take(self, owners: Ints) -> Holdings:
        counts = np.diff(self.ends)[owners]
        return Holdings(
            np.append(0, counts.cumsum()), self.members[ranges(self.ends[owners], counts)]
        )

    def totals(self, values: Floats) -> Floats:
        return sums(self.owners, values[self.members], len(self.ends) - 1)

    def kept(self, keep: Mask) -> Holdings:
        """`keep` is by entry of `members`."""
        return Holdings(np.append(0, keep.cumsum())[self.ends], self.members[keep])

    def inverse(self, members: int) -> Holdings:
        order = np.argsort(self.members, kind="stable")
        return Holdings(
            np.searchsorted(self.members[order], np.arange(members + 1)), self.owners[order]
        )


class Points:
    """A map as points of equal probability, `weight`, in order of declination."""

    def __init__(self, skymap: SkyMap, camera: Camera) -> None:
        self.area_deg2, self.camera = skymap.area_deg2(), camera
        count = int(np.clip(_POINTS_A_TILE * self.area_deg2 / camera.area_deg2, *_POINTS))
        ra_deg, dec_deg = skymap.samples(count)
        order = np.argsort(dec_deg)
        self.ra_deg, self.dec_deg = ra_deg[order], dec_deg[order]
        self.weight = min(float(skymap.probability.sum(dtype=float)), 1.0) / count
        self._places = np.ascontiguousarray(unit_vectors(self.ra_deg, self.dec_deg).T, "f4")

    def __len__(self) -> int:
        return len(self.ra_deg)

    def held_by(self, ra_deg: Floats, dec_deg: Floats) -> Holdings:
        camera, radius_deg = self.camera, np.degrees(self.camera.radius_rad)
        axes = np.stack(
            [
                unit_vectors(ra_deg, dec_deg),
                unit_vectors(ra_deg + 90, 0),
                unit_vectors(ra_deg, dec_deg + 90),
            ],
            axis=1,
        )
        bands = np.searchsorted(self.dec_deg, dec_deg[:, None] + [-radius_deg, radius_deg])
        ends, room = np.zeros(len(ra_deg) + 1, int), 4 * len(self)
        while True:
            members = np.empty(room, "i4")
            _hold(self._places, axes, bands, camera.picture, camera.reach, ends, members)
            if (room := int(ends[-1])) <= len(members):
                return Holdings(ends, members[:room])
            if room > _MOST_HELD:
                raise InputError("The fields overlap too many times over. Give a sparser grid.")


@kernel
def _hold(
    places: Floats,
    axes: Floats,
    bands: Ints,
    picture: Mask,
    reach: float,
    ends: Ints,
    members: Ints,
) -> None:
    """It counts all the members, and stores those that there is room for."""
    count, cells, least = 0, len(picture), 1 / math.sqrt(1 + 2 * reach**2) - 1e-6
    for pointing, (centre, east, north) in enumerate(zip(axes[:, 0], axes[:, 1], axes[:, 2])):  # noqa: B905
        for point in range(bands[pointing, 0], bands[pointing, 1]):
            x, y, z = places[0, point], places[1, point], places[2, point]
            depth = x * centre[0] + y * centre[1] + z * centre[2]
            if depth < least:
                continue
            column = ((x * east[0] + y * east[1]) / (depth * reach) + 1) * cells / 2
            row = ((x * north[0] + y * north[1] + z * north[2]) / (depth * reach) + 1) * cells / 2
            if 0 <= column < cells and 0 <= row < cells and picture[int(row), int(column)]:
                if count < len(members):
                    members[count] = point
                count += 1
        ends[pointing + 1] = count


def patches_of(held: Holdings, kinds: Ints) -> tuple[Holdings, Ints, Ints]:
    """Points of one kind that the same pointings hold are one patch.

    Returns each pointing's patches, a point of each patch, and how many points each has.
    """
    marks = np.random.default_rng(0).integers(1 << 62, size=len(held.ends))
    key = kinds * marks[-1]
    np.add.at(key, held.members, marks[held.owners])
    _, example, patch, sizes = np.unique(key, True, True, True)
    stands = np.zeros(len(key), bool)
    stands[example] = True
    own = held.kept(stands[held.members])
    return Holdings(own.ends, patch[own.members]), example, sizes
