"""The Sun, the Moon and the stars from one site, without Earth-orientation tables.

Directions are unit vectors on the equator of date (CIRS), along the last axis. UT1 is taken to
be UTC, which turns the sky by at most 14″. Altitudes are geometric: there is no refraction.
"""

from dataclasses import dataclass
from functools import cached_property

import erfa
import numpy as np

from skysched.core.arrays import Floats, Numbers
from skysched.core.compiled import formula
from skysched.core.times import DAY_S
from skysched.sky.atmosphere import airmass

UNIX_EPOCH_JD = 2_440_587.5
TURN_RAD_PER_S = 2 * np.pi * 1.00273781191135448 / DAY_S
TT_MINUS_UTC_S = 69.184  # It was 42 s in 1972, and the Moon moves 15″ in the difference.


def unit_vectors(longitude_deg: Numbers, latitude_deg: Numbers) -> Floats:
    vectors: Floats = erfa.s2c(np.radians(longitude_deg), np.radians(latitude_deg))
    return vectors


def dot(a: Floats, b: Floats) -> Floats:
    product: Floats = a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2]
    return product


def separation_deg(a: Floats, b: Floats) -> Floats:
    return np.degrees(np.arccos(np.clip(dot(a, b), -1, 1)))


def normalised(vectors: Floats) -> Floats:
    return vectors / np.sqrt(dot(vectors, vectors))[..., None]


@formula
def sin_altitude(latitude_rad: float, hour_angle_rad: Numbers, dec_rad: Numbers) -> Numbers:
    meridian = np.cos(dec_rad) * np.cos(hour_angle_rad)
    return np.sin(latitude_rad) * np.sin(dec_rad) + np.cos(latitude_rad) * meridian


@formula
def azimuth_deg(latitude_rad: float, hour_angle_rad: Numbers, dec_rad: Numbers) -> Numbers:
    """From north through east."""
    meridian = np.cos(dec_rad) * np.cos(hour_angle_rad)
    north = np.cos(latitude_rad) * np.sin(dec_rad) - np.sin(latitude_rad) * meridian
    return 180 + np.degrees(np.arctan2(np.cos(dec_rad) * np.sin(hour_angle_rad), -north))


@dataclass(eq=False)
class Pointing:
    """Directions as the telescope sees them. The arrays broadcast."""

    latitude_deg: float
    hour_angle_rad: Floats
    dec_rad: Floats

    @cached_property
    def hour_angle_h(self) -> Floats:
        hours: Floats = (self.hour_angle_rad * (12 / np.pi) + 12) % 24 - 12
        return hours

    @property
    def dec_deg(self) -> Floats:
        """Of date."""
        return np.degrees(self.dec_rad)

    @property
    def parallactic_deg(self) -> Floats:
        latitude_rad = np.radians(self.latitude_deg)
        angle: Floats = np.degrees(erfa.hd2pa(self.hour_angle_rad, self.dec_rad, latitude_rad))
        return angle

    @cached_property
    def sin_altitude(self) -> Floats:
        up: Floats = sin_altitude(np.radians(self.latitude_deg), self.hour_angle_rad, self.dec_rad)
        return up

    @cached_property
    def altitude_deg(self) -> Floats:
        return np.degrees(np.arcsin(np.clip(self.sin_altitude, -1, 1)))

    @cached_property
    def azimuth_deg(self) -> Floats:
        angle: Floats = azimuth_deg(
            np.radians(self.latitude_deg), self.hour_angle_rad, self.dec_rad
        )
        return angle

    @cached_property
    def airmass(self) -> Floats:
        values: Floats = airmass(self.sin_altitude)
        return values


class Sky:
    """The sky over a site between two times."""

    def __init__(
        self,
        latitude_deg: float,
        longitude_deg: float,
        height_m: float,
        start_s: float,
        end_s: float,
    ) -> None:
        self.latitude_deg = latitude_deg
        self.longitude_deg = longitude_deg
        site_m = erfa.gd2gc(erfa.WGS84, 0.0, np.radians(latitude_deg), height_m)
        self._axis_distance_au, _, self._equator_height_au = site_m / erfa.DAU

        # The series are slow and the motions smooth, so ten years interpolate between nodes.
        self._days_s = _nodes_s(start_s, end_s, DAY_S)
        self._start_rad = erfa.era00(UNIX_EPOCH_JD, self._days_s[0] / DAY_S) + np.radians(
            longitude_deg
        )
        dates = terrestrial_dates(self._days_s)
        heliocentric, barycentric, _ = erfa.ufunc.epv00(*dates)
        self._to_date = erfa.c2i00b(*dates)
        self._velocity_c = barycentric["v"] / erfa.DC
        sun = normalised(normalised(-heliocentric["p"]) + self._velocity_c)
        self._sun = erfa.rxp(self._to_date, sun)

        self._one_frame = self.frame((start_s + end_s) / 2) if end_s - start_s <= DAY_S else None

        self._hours_s = _nodes_s(start_s, end_s, DAY_S / 8)
        to_date = _interpolate(self._hours_s, self._days_s, self._to_date)
        self._moon_au = erfa.rxp(to_date, erfa.moon98(*terrestrial_dates(self._hours_s))["p"])

    def meridian_rad(self, time_s: Numbers) -> Floats:
        """The right ascension of date that is on the meridian."""
        turned: Floats = self._start_rad + TURN_RAD_PER_S * (np.asarray(time_s) - self._days_s[0])
        return turned - 2 * np.pi * np.floor(turned / (2 * np.pi))

    def sidereal_time_h(self, time_s: Numbers) -> Floats:
        greenwich = erfa.gmst06(UNIX_EPOCH_JD, time_s / DAY_S, *terrestrial_dates(time_s))
        hours: Floats = (np.degrees(greenwich) + self.longitude_deg) / 15 % 24
        return hours

    def frame(self, time_s: Numbers) -> tuple[Floats, Floats]:
        """The rotation from ICRS to the equator of date, and the Earth's velocity over c."""
        return (
            _interpolate(time_s, self._days_s, self._to_date),
            _interpolate(time_s, self._days_s, self._velocity_c),
        )

    def apparent(self, icrs: Floats, time_s: Numbers) -> Floats:
        """ICRS directions after aberration, precession and nutation."""
        # In half a day they change by 0.2″, so one night needs only one frame.
        to_date, velocity_c = self._one_frame or self.frame(time_s)
        return normalised(erfa.rxp(to_date, icrs + velocity_c))

    def sun(self, time_s: Numbers) -> Floats:
        return normalised(_interpolate(time_s, self._days_s, self._sun))

    def moon(self, time_s: Numbers) -> Floats:
        """Seen from the site, which moves it by up to a degree."""
        return normalised(_interpolate(time_s, self._hours_s, self._moon_au) - self.site_au(time_s))

    def site_au(self, time_s: Numbers) -> Floats:
        """From the Earth's centre."""
        site_au: Floats = (
            unit_vectors(np.degrees(self.meridian_rad(time_s)), 0.0) * self._axis_distance_au
        )
        site_au[..., 2] = self._equator_height_au
        return site_au

    def pointing(self, direction: Floats, time_s: Numbers) -> Pointing:
        ra_rad, dec_rad = erfa.c2s(direction)
        return Pointing(self.latitude_deg, self.meridian_rad(time_s) - ra_rad, dec_rad)

    def sun_altitude_deg(self, time_s: Numbers) -> Floats:
        return self.pointing(self.sun(time_s), time_s).altitude_deg

    def moon_altitude_deg(self, time_s: Numbers) -> Floats:
        return self.pointing(self.moon(time_s), time_s).altitude_deg


def terrestrial_dates(time_s: Numbers) -> tuple[float, Floats]:
    return UNIX_EPOCH_JD, (time_s + TT_MINUS_UTC_S) / DAY_S


def _nodes_s(start_s: float, end_s: float, step_s: float) -> Floats:
    """Whole steps since 1970, so that the sky at a time does not depend on the span asked for."""
    return np.arange(start_s // step_s, end_s // step_s + 2) * step_s


def _interpolate(time_s: Numbers, nodes_s: Floats, values: Floats) -> Floats:
    """Between even nodes, and held at the ends."""
    steps = (np.asarray(time_s) - nodes_s[0]) / (nodes_s[1] - nodes_s[0])
    node = np.fmin(np.fmax(steps, 0), len(nodes_s) - 2).astype(int)
    past = np.clip(steps - node, 0, 1).reshape(steps.shape + (1,) * (values.ndim - 1))
    before = values.take(node, axis=0)
    between: Floats = before + past * (values.take(node + 1, axis=0) - before)
    return between
