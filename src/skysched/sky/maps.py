"""HEALPix maps: flat or multi-order, whole or partial."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import hpgeom
import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Numbers

_FINEST = 29  # HEALPix's last order.
CREDIBLE = 0.9


@dataclass(eq=False, repr=False)
class SkyMap:
    """Where on the sky a source is likely to be. `read_map` makes one.

    Attributes
    ----------
    pixel, order
        Each pixel's number, or None if the map has them all in turn; and log₂ of its NSIDE.
    probability
        In each pixel.
    nested, frame
        The numbering, and the frame as astropy names it.
    time_s
        That of the event, in UTC seconds, or NaN.

    Examples
    --------
    >>> round(skysched.SkyMap(None, 0, [1 / 12] * 12).area_deg2(1.0))
    41253
    """

    pixel: Ints | None
    order: Numbers
    probability: Floats
    nested: bool = True
    frame: str = "icrs"
    time_s: float = math.nan
    source: str = "the map"

    def __post_init__(self) -> None:
        self.probability = np.asarray(self.probability)

    def samples(self, count: int) -> tuple[Floats, Floats]:
        """RA and declination of points that each stand for an equal part of the probability.

        They are spread evenly along the pixels' own curve, so that they fill any shape smoothly.
        """
        total = np.cumsum(self.probability, dtype=float)
        marks = (
            (np.arange(count) + (np.arange(count) * 0.618_033_988_75 + 0.5) % 1) * total[-1] / count
        )
        place = np.searchsorted(total, marks).clip(0, len(total) - 1)
        within = 1 - (total[place] - marks) / np.maximum(self.probability[place], 1e-300)
        pixel, order = self._pixels(place), np.broadcast_to(self.order, total.shape)[place]
        pixel = pixel if self.nested else hpgeom.ring_to_nest(2 ** int(order[0]), pixel)
        parts = 4 ** (_FINEST - order.astype(np.int64))
        finest = pixel * parts + np.minimum((within.clip(0, 1) * parts).astype(np.int64), parts - 1)
        longitude_deg, latitude_deg = hpgeom.pixel_to_angle(2**_FINEST, finest)
        return _turned(longitude_deg, latitude_deg, self.frame, "icrs")

    def area_deg2(self, level: float = CREDIBLE) -> float:
        """Of the smallest region that holds so much of the probability."""
        inside = self._credible(level)
        return float(np.broadcast_to(self._pixel_deg2, inside.shape)[inside].sum())

    def region(self, level: float | None) -> Callable[[Floats, Floats], Mask]:
        """What tells whether places are in that region; or with None, in any pixel above 0."""
        place = np.flatnonzero(self.probability > 0 if level is None else self._credible(level))
        pixel, order = (
            self._pixels(place),
            np.broadcast_to(self.order, self.probability.shape)[place],
        )

        def holds(ra_deg: Floats, dec_deg: Floats) -> Mask:
            own, inside = _turned(ra_deg, dec_deg, "icrs", self.frame), np.zeros(len(ra_deg), bool)
            for each in np.unique(order).tolist() if len(ra_deg) else ():
                found = hpgeom.angle_to_pixel(2**each, *own, nest=self.nested)
                inside |= np.isin(found, pixel[order == each])
            return inside

        return holds

    @property
    def _pixel_deg2(self) -> Floats:
        area_deg2: Floats = 4 * 180**2 / np.pi / 12 / 4.0 ** np.asarray(self.order)
        return area_deg2

    def _pixels(self, place: Ints) -> Ints:
        return place if self.pixel is None else self.pixel[place]

    def _credible(self, level: float) -> Mask:
        """The density at its edge is found from a sample, since a fine map is slow to sort."""
        density = self.probability / self._pixel_deg2.astype(self.probability.dtype)
        total = np.cumsum(self.probability, dtype=float)
        met = density[np.searchsorted(total, (np.arange(20_000) + 0.5) / 20_000 * total[-1])]
        inside: Mask = density >= np.quantile(met, 1 - level, method="lower")
        return inside


def _turned(
    longitude_deg: Floats, latitude_deg: Floats, given: str, wanted: str
) -> tuple[Floats, Floats]:
    if given == wanted:
        return longitude_deg, latitude_deg
    from astropy.coordinates import SkyCoord

    place = SkyCoord(longitude_deg, latitude_deg, unit="deg", frame=given).transform_to(wanted)
    return place.spherical.lon.deg, place.spherical.lat.deg
