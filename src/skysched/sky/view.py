"""Some directions at some times: all that a limit or τ can depend on."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import erfa
import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Numbers
from skysched.sky.brightness import Band, SunAndMoon, full_tau
from skysched.sky.ephemeris import Pointing, Sky, dot, separation_deg, unit_vectors


class View(Pointing):
    """Directions as the telescope sees them at some times.

    Each attribute is an array, worked out when it is first asked for. They all broadcast.

    Attributes
    ----------
    row
        Each direction's row in the list of targets.
    time_s
        UTC seconds since 1970.
    altitude_deg, azimuth_deg, airmass, hour_angle_h, dec_deg
        Of the target. Azimuth runs from north through east.
    sun_altitude_deg, moon_altitude_deg, moon_separation_deg, moon_illumination
        Illumination runs from 0 to 1.

    Examples
    --------
    >>> view = night.requests.view(0, night.origin_s)
    >>> round(float(view.sun_altitude_deg))
    -18
    """

    def __init__(self, sky: Sky, direction: Floats, time_s: Numbers, row: Numbers = 0) -> None:
        ra_rad, dec_rad = erfa.c2s(direction)
        super().__init__(sky.latitude_deg, sky.meridian_rad(time_s) - ra_rad, dec_rad)
        self.sky, self.direction, self.time_s, self.row = sky, direction, time_s, row

    @classmethod
    def of(cls, sky: Sky, ra_deg: Floats, dec_deg: Floats, time_s: Numbers) -> Self:
        """From ICRS positions."""
        return cls(sky, sky.apparent(unit_vectors(ra_deg, dec_deg), time_s), time_s)

    def take(self, which: Ints | Mask) -> View:
        return View(self.sky, self.direction[which], self.time_s[which])

    @cached_property
    def sun_and_moon(self) -> SunAndMoon:
        return SunAndMoon.at(self.sky, self.time_s)

    @cached_property
    def sun_altitude_deg(self) -> Floats:
        return self.sky.sun_altitude_deg(self.time_s)

    @cached_property
    def moon_altitude_deg(self) -> Floats:
        return self.sky.pointing(self._moon, self.time_s).altitude_deg

    @cached_property
    def moon_separation_deg(self) -> Floats:
        return separation_deg(self.direction, self._moon)

    @cached_property
    def moon_illumination(self) -> Floats:
        return (1 - dot(self.sky.sun(self.time_s), self._moon)) / 2

    @cached_property
    def _moon(self) -> Floats:
        return self.sky.moon(self.time_s)

    @cached_property
    def tau_in(self) -> Callable[[Band], Floats]:
        """τ in a band under the full sky, with fiducial seeing and no cloud."""
        return full_tau(self.sun_and_moon, self.direction, self.sin_altitude)

    def tau(self, bands: Sequence[Band], band: Ints) -> Floats:
        """Likewise, where each direction has its own index among `bands`."""
        used = np.unique(band).tolist() or [0]
        return np.select([band == own for own in used], [self.tau_in(bands[own]) for own in used])
