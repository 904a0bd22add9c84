"""Bodies that move: planets, orbits and tables. Each gives astrometric ICRS directions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import erfa
import numpy as np

from skysched.core.arrays import Floats, Numbers
from skysched.core.times import DAY_S
from skysched.sky.ephemeris import UNIX_EPOCH_JD, dot, normalised, terrestrial_dates, unit_vectors

OLDEST_ELEMENTS_D = 200.0  # The planets' pull has then moved an asteroid by some 15″.
_PLANETS = "mercury", "venus", "earth", "mars", "jupiter", "saturn", "uranus", "neptune"
GAUSS = 0.01720209895  # The square root of the Sun's GM, in au and days.
_OBLIQUITY_RAD = np.radians(84_381.448 / 3600)


class Body(ABC):
    """Times are UTC seconds. `site_au` is the observer's place from the Earth's centre."""

    span_s = -np.inf, np.inf  # When its position is known.

    @abstractmethod
    def direction(self, time_s: Floats, site_au: Numbers = 0.0) -> Floats: ...

    def unfit(self, time_s: float) -> str:
        """Why one cannot point by it at this time, if so."""
        return ""


class _Orbiting(Body):
    def direction(self, time_s: Floats, site_au: Numbers = 0.0) -> Floats:
        date = np.add(*terrestrial_dates(time_s))
        observer_au, light_d = erfa.ufunc.epv00(date, 0.0)[0]["p"] + site_au, 0.0
        for _ in range(3):
            offset_au = self._heliocentric_au(date - light_d) - observer_au
            light_d = np.linalg.norm(offset_au, axis=-1) / erfa.DC
        return normalised(offset_au)

    @abstractmethod
    def _heliocentric_au(self, date: Floats) -> Floats: ...


@dataclass
class Planet(_Orbiting):
    number: int

    def _heliocentric_au(self, date: Floats) -> Floats:
        place_au: Floats = erfa.ufunc.plan94(date, 0.0, self.number)[0]["p"]
        return place_au


class Moon(Body):
    def direction(self, time_s: Floats, site_au: Numbers = 0.0) -> Floats:
        return normalised(erfa.moon98(*terrestrial_dates(time_s))["p"] - site_au)


def body_named(name: str) -> Body | None:
    word = name.lower()
    if word in _PLANETS and word != "earth":
        return Planet(_PLANETS.index(word) + 1)
    return Moon() if word == "moon" else None


@dataclass
class Elements(_Orbiting):
    """Osculating, on the ecliptic of J2000. Dates are Julian, in TT."""

    epoch_jd: float
    perihelion_jd: float
    perihelion_au: float
    eccentricity: float
    inclination_deg: float
    node_deg: float
    argument_deg: float

    def unfit(self, time_s: float) -> str:
        age_d = abs(time_s / DAY_S + UNIX_EPOCH_JD - self.epoch_jd)
        stale = f"has elements from {age_d:,.0f} days away, and the most is {OLDEST_ELEMENTS_D:g}"
        return stale * (age_d > OLDEST_ELEMENTS_D)

    def _heliocentric_au(self, date: Floats) -> Floats:
        """Kepler's equation in the universal anomaly, which serves every eccentricity."""
        q, e, since = self.perihelion_au, self.eccentricity, GAUSS * (date - self.perihelion_jd)
        root = np.sqrt(complex((1 - e) / q or 1e-12))  # Of 1 / a, so imaginary for a hyperbola.
        low, high = np.minimum(since / q, 0), np.maximum(since / q, 0)
        for _ in range(80):
            anomaly = (low + high) / 2
            with np.errstate(all="ignore"):
                angle = root * anomaly
                cubic = np.where(
                    abs(angle) < 1e-3, anomaly**3 / 6, ((angle - np.sin(angle)) / root**3).real
                )
            short = np.abs(q * anomaly + e * cubic) < np.abs(since)
            rise = short == (since > 0)
            low, high = np.where(rise, anomaly, low), np.where(rise, high, anomaly)
        x = q - (2 * (np.sin(angle / 2) / root) ** 2).real
        y = np.sqrt(q * (1 + e)) * (np.sin(angle) / root).real
        node, tilt, argument = np.radians([self.node_deg, self.inclination_deg, self.argument_deg])
        turn = erfa.rx(
            -_OBLIQUITY_RAD, erfa.rz(-node, erfa.rx(-tilt, erfa.rz(-argument, np.eye(3))))
        )
        place_au: Floats = np.stack([x, y, 0 * x], axis=-1) @ turn.T
        return place_au


class Tabulated(Body):
    """Rows of time and position. With distances they are geocentric; without, the site's own."""

    def __init__(
        self, time_s: Floats, ra_deg: Floats, dec_deg: Floats, distance_au: Floats
    ) -> None:
        time_s, rows = np.unique(time_s, return_index=True)
        self.span_s, self._geocentric = (time_s[0], time_s[-1]), np.isfinite(distance_au).all()
        places = unit_vectors(ra_deg, dec_deg) * np.nan_to_num(distance_au, nan=1)[:, None]
        self._time_s, self._places = time_s, places[rows]

    def direction(self, time_s: Floats, site_au: Numbers = 0.0) -> Floats:
        """By Lagrange's polynomial through the nearest rows."""
        time_s, count = np.clip(time_s, *self.span_s), min(len(self._time_s), 4)
        first = np.searchsorted(self._time_s, time_s) - count // 2
        rows = [first.clip(0, len(self._time_s) - count) + n for n in range(count)]
        place = -site_au * self._geocentric
        for own in rows:
            others_s = [self._time_s[row] for row in rows if row is not own]
            weight = np.prod([(time_s - s) / (self._time_s[own] - s) for s in others_s], axis=0)
            place = place + np.expand_dims(weight, -1) * self._places[own]
        return normalised(np.asarray(place))


def barycentric_jd(time_s: Floats, direction: Floats) -> Floats:
    """BJD_TDB: when light that reaches the Earth at these UTC seconds passes the barycentre."""
    terrestrial = erfa.ufunc.taitt(*erfa.ufunc.utctai(UNIX_EPOCH_JD, time_s / DAY_S)[:2])[:2]
    earth_au = erfa.ufunc.epv00(*terrestrial)[1]["p"]
    date: Floats = np.add(*terrestrial) + dot(earth_au, direction) / erfa.DC
    return date
