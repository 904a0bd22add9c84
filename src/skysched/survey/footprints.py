"""Fields laid evenly over a footprint, and seeded lists of targets for experiments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from skysched.core.arrays import Floats, Mask, Numbers
from skysched.core.errors import InputError
from skysched.core.units import in_unit
from skysched.model.targets import Targets
from skysched.sky.ephemeris import dot, unit_vectors

Region = Callable[[Floats, Floats], Mask]

MAX_FIELDS = 1_000_000
_MAX_LATTICE = 200_000_000
_GALACTIC_POLE = unit_vectors(192.85948, 27.12825)
_GOLDEN_ANGLE_DEG = 180 * (3 - np.sqrt(5))
_SKY_DEG2 = 4 * 180**2 / np.pi


@dataclass
class Footprint:
    """The sky within every one of some limits.

    Parameters
    ----------
    dec_deg, ra_deg
        Each a lower and an upper end. A range of RA may run through 0°.
    min_galactic_latitude_deg
        From the plane, on either side.
    regions
        Functions of arrays of RA and declination in degrees, true inside.

    Examples
    --------
    >>> len(skysched.Footprint(dec_deg=(-60, -20) * u.deg).grid(500, exposure_s=90))
    500
    """

    dec_deg: tuple[float, float] = (-90, 90)
    ra_deg: tuple[float, float] = (0, 360)
    min_galactic_latitude_deg: float = 0  # From the plane, on either side.
    regions: Sequence[Region] = ()

    def __post_init__(self) -> None:
        for name in ("dec_deg", "ra_deg", "min_galactic_latitude_deg"):
            setattr(self, name, in_unit(name, getattr(self, name)))
        if not -90 <= self.dec_deg[0] < self.dec_deg[1] <= 90:
            raise InputError(f"Declination runs over {self.dec_deg}. Give −90 ≤ low < high ≤ 90.")

    def holds(self, ra_deg: Floats, dec_deg: Floats) -> Mask:
        west, east = self.ra_deg
        inside: Mask = (ra_deg - west) % 360 <= ((east - west) % 360 or 360)
        height = np.abs(dot(unit_vectors(ra_deg, dec_deg), _GALACTIC_POLE))
        inside &= height >= np.sin(np.radians(self.min_galactic_latitude_deg))
        for region in self.regions:
            inside[inside] = region(ra_deg[inside], dec_deg[inside])
        return inside

    def grid(
        self, count: int | None = None, spacing_deg: float | None = None, **columns: Numbers
    ) -> Targets:
        """Lay fields evenly, on a Fibonacci lattice.

        Parameters
        ----------
        count, spacing_deg
            Exactly so many fields, or as many as fit so far apart.
        **columns
            Any column of `Targets`.

        Examples
        --------
        >>> skysched.Footprint().grid(spacing_deg=10, goal_s=900)
        <413 targets from targets>
        """
        spacing_deg = in_unit("spacing_deg", spacing_deg)
        if (count is None) == (spacing_deg is None) or not (count or spacing_deg or 0) > 0:
            raise InputError("Give either a count of fields or their spacing, above 0.")
        share = self._share()
        wanted = (
            _SKY_DEG2 / spacing_deg / spacing_deg
            if spacing_deg
            else min(count or 0, 10**18) / share
        )
        _require_size((wanted + 1) * share, wanted)
        points = int(wanted) + 1
        ra_deg, dec_deg = self._lattice(points)
        while count and len(ra_deg) < count:
            points = int(points * 1.001 * count / max(len(ra_deg), count / 2)) + 1
            ra_deg, dec_deg = self._lattice(points)
        return _named("field", ra_deg[:count], dec_deg[:count], columns)

    def scatter(self, count: int, seed: int = 0, **columns: Numbers) -> Targets:
        """Draw targets at random, with priorities from 1 to 10 and exposures from 60 to 900 s.

        Parameters
        ----------
        count, seed
            How many, and which draw.
        **columns
            Any column of `Targets`.

        Examples
        --------
        >>> len(skysched.Footprint().scatter(20, seed=1))
        20
        """
        random, share = np.random.default_rng(seed), self._share()
        _require_size(min(count, 10**18), min(count, 10**18) / share)
        places = np.empty((2, 0))
        while places.shape[1] < count:
            ra_deg, sine = random.uniform((0, -1), (360, 1), (100_000, 2)).T
            places = np.hstack([places, self._inside(ra_deg, sine)])
        drawn = {
            "priority": random.integers(1, 11, count),
            "exposure_s": random.integers(60, 901, count),
        }
        return _named("target", places[0, :count], places[1, :count], drawn | columns)

    def _inside(self, ra_deg: Floats, sin_dec: Floats) -> Floats:
        places = np.stack([ra_deg, np.degrees(np.arcsin(sin_dec))])
        places = places[:, (self.dec_deg[0] <= places[1]) & (places[1] <= self.dec_deg[1])]
        return places[:, self.holds(places[0], places[1])]

    def _lattice(self, points: int) -> Floats:
        low, high = ((1 + np.sin(np.radians(self.dec_deg))) * points / 2).astype(int)
        blocks = (
            np.arange(n, min(n + 10**6, high + 1, points)) for n in range(low, high + 1, 10**6)
        )
        inside = (
            self._inside(n * _GOLDEN_ANGLE_DEG % 360, (2 * n + 1) / points - 1) for n in blocks
        )
        return np.hstack(list(inside))

    def _share(self) -> float:
        for points in (10**5, 10**7):
            if (found := self._lattice(points).shape[1]) >= 20:
                return float(found / points)
        raise InputError("The footprint is empty, or nearly so. Widen its limits.")


def polygon(ra_deg: Floats, dec_deg: Floats) -> Region:
    """The smaller side of an outline whose edges are straight in RA and declination."""
    width_deg = (np.roll(ra_deg, -1) - ra_deg + 180) % 360 - 180
    rise_deg = np.roll(dec_deg, -1) - dec_deg
    # An outline that circles the axis has the south pole on one side and the north on the other.
    northern = abs(width_deg.sum()) > 180 and np.abs(width_deg) @ dec_deg > 0

    def holds(ra: Floats, dec: Floats) -> Mask:
        inside = np.full(len(ra), northern)
        for start, height, width, rise in zip(ra_deg, dec_deg, width_deg, rise_deg, strict=True):
            if width:
                east_deg = (ra - min(start, start + width)) % 360
                share = east_deg / width if width > 0 else 1 + east_deg / width
                inside ^= (east_deg < abs(width)) & (height + share * rise > dec)
        return inside

    return holds


def _require_size(fields: float, points: float) -> None:
    if not 0 < fields <= MAX_FIELDS * 1.01 or points > _MAX_LATTICE:
        raise InputError(
            f"That is {fields:,.7g} fields. Ask for 1 to {MAX_FIELDS:,}, 0.015° or more apart."
        )


def _named(kind: str, ra_deg: Floats, dec_deg: Floats, columns: dict[str, Numbers]) -> Targets:
    digits = len(str(len(ra_deg)))
    names = [f"{kind}-{number + 1:0{digits}}" for number in range(len(ra_deg))]
    return Targets(name=names, ra_deg=ra_deg.round(6), dec_deg=dec_deg.round(6), **columns)
