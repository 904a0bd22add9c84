"""The full sky: τ from extinction, seeing, airglow, moonlight and twilight.

Moonlight follows Krisciunas & Schaefer (1991), with a scale in each band for its Rayleigh part
and for its aureole. Each source of light is a factor of time times a factor of direction, so
that kernels can hold both in tables. Brightness is in units of the dark zenith at midnight.
"""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from skysched.core.arrays import Floats, Numbers
from skysched.core.compiled import formula
from skysched.core.errors import InputError
from skysched.core.sections import Positive, Section
from skysched.sky.atmosphere import FIDUCIAL_FWHM_ARCSEC, airmass, simple_tau, transmission
from skysched.sky.ephemeris import Sky, dot

Strength = Annotated[float, Field(ge=0, le=1e4)]
Exponent = Annotated[float, Field(ge=-5, le=5)]

DEFAULT_BAND = "r"
_DARK_SKY_NANOLAMBERT = 79.0


class Band(Section):
    extinction_mag: Annotated[float, Field(ge=0, le=2)] = 0.1
    fwhm_ratio: Positive = 1.0  # Seeing in this band, and its fiducial value, over those in i.
    throughput: Annotated[float, Field(gt=0, le=10)] = 1.0
    moonlight: Strength = 1.0
    aureole: Strength = 1.0
    moonrise: Annotated[float, Field(ge=0, le=5)] = 0.0  # Moonlight goes as sin(altitude) to this.
    twilight: Strength = 5.0  # With the Sun at −12°, at right angles to it.
    airglow_trend: Exponent = 0.0  # ln airglow = trend × h + dip × h², with h in units of
    airglow_dip: Exponent = 0.0  # five hours from midnight.
    dark_sky_mag: Annotated[float, Field(ge=10, le=30)] = 21.46  # Of a square arcsecond.
    least_tau: Annotated[float, Field(ge=0, le=1)] = 0.0  # Under it, a survey retakes an exposure.
    max_seeing_arcsec: Positive | None = None  # At the zenith, for the rows that give none.
    depth_mag: Annotated[float, Field(ge=0, le=40)] = 24.0  # At 5σ, in 100 effective seconds.


def band_named(bands: Mapping[str, Band], filter: str) -> str | None:
    """The band for a filter, in any case if need be. No filter means r."""
    name = filter or DEFAULT_BAND
    return name if name in bands else {band.lower(): band for band in bands}.get(name.lower())


# Other filters, as the band that each is most like, and the share of its moonlight that counts.
_LIKE = {"b|blue|oiii|o3|hb": "g", "j|h|k|ks|kp": "Y", "ic|ip": "i", "gp|green": "g", "zs|zp": "z"}
_NARROW = {"ha|halpha|hα|sii|s2|nii": 0.1, "oiii|o3|hb": 0.3}


def band_like(bands: Mapping[str, Band], filter: str) -> Band:
    """For a filter that the telescope does not describe. A narrow one minds the Moon less."""
    word = re.sub(r"[\W_]|\d+(\.\d)?nm|sdss|sloan|ztf|ps1|lsst", "", filter.lower())
    like = (b for names, b in _LIKE.items() if word in names.split("|"))
    band = bands[band_named(bands, word) or next(like, DEFAULT_BAND)]
    share = next((s for names, s in _NARROW.items() if word in names.split("|")), 1.0)
    return band.model_copy(
        update={key: share * getattr(band, key) for key in ("moonlight", "aureole")}
    )


def is_full(sky: str) -> bool:
    if sky not in ("full", "simple"):
        raise InputError(f"The sky is {sky!r}. Give full or simple.")
    return sky == "full"


class SunAndMoon(NamedTuple):
    """What lights the sky at some times."""

    sun: Floats
    moon: Floats
    sun_altitude_deg: Floats
    hours_from_midnight: Floats
    moon_sin_altitude: Floats
    moon_phase_deg: Floats

    @property
    def moon_illumination(self) -> Floats:
        lit: Floats = (1 + np.cos(np.radians(self.moon_phase_deg))) / 2
        return lit

    @classmethod
    def at(cls, sky: Sky, time_s: Floats) -> SunAndMoon:
        sun, moon = sky.sun(time_s), sky.moon(time_s)
        to_sun, to_moon = sky.pointing(sun, time_s), sky.pointing(moon, time_s)
        phase_deg = np.degrees(np.arccos(np.clip(-dot(sun, moon), -1, 1)))
        hours = to_sun.hour_angle_h % 24 - 12
        return cls(sun, moon, to_sun.altitude_deg, hours, to_moon.sin_altitude, phase_deg)


def light(band: Band, sun_and_moon: SunAndMoon) -> tuple[Floats, Floats, Floats, Floats]:
    """The factors of time: airglow, Rayleigh moonlight, the aureole, and twilight."""
    late = np.clip(sun_and_moon.hours_from_midnight / 5, -1.2, 1.2)
    phase_deg = sun_and_moon.moon_phase_deg
    moon_mag = 3.84 + 0.026 * phase_deg + 4e-9 * phase_deg**4
    moon_mag += band.extinction_mag * _scattering_airmass(sun_and_moon.moon_sin_altitude)
    risen = (sun_and_moon.moon_sin_altitude > 0) * np.abs(
        sun_and_moon.moon_sin_altitude
    ) ** band.moonrise
    moon = transmission(moon_mag) * risen / _DARK_SKY_NANOLAMBERT
    return (
        np.exp(band.airglow_trend * late + band.airglow_dip * late**2),
        band.moonlight * 10**5.36 * moon,
        band.aureole * 10**6.15 * moon,
        band.twilight * transmission(-12 - sun_and_moon.sun_altitude_deg),
    )


def path(band: Band, sin_altitude: Numbers) -> tuple[Floats, Floats, Floats]:
    """The factors of altitude: the signal's square, airglow, and the share of light scattered."""
    x, scattering_x = airmass(sin_altitude), _scattering_airmass(sin_altitude)
    signal = band.throughput * simple_tau(FIDUCIAL_FWHM_ARCSEC, x, band.extinction_mag * (x - 1))
    airglow = scattering_x * transmission(band.extinction_mag * (scattering_x - 1))
    return signal, airglow, 1 - transmission(band.extinction_mag * scattering_x)


def aureole_lobe(cos_moon: Numbers) -> Floats:
    lobe: Floats = 10 ** (-np.degrees(np.arccos(np.clip(cos_moon, -1, 1))) / 30)
    return lobe


def twilight_lobe(cos_sun: Numbers) -> Floats:
    lobe: Floats = np.exp(1.2 * cos_sun)
    return lobe


@formula
def combined_tau(light: Numbers, path: Numbers, lobes: Numbers) -> Numbers:
    """τ under fiducial seeing and no cloud. `lobes` are the Moon's cosine and the two lobes."""
    moonlight = light[1] * (1.06 + lobes[0] * lobes[0]) + light[2] * lobes[1]
    return path[0] / (light[0] * path[1] + moonlight * path[2] + light[3] * lobes[2])


def full_tau(
    sun_and_moon: SunAndMoon, direction: Floats, sin_altitude: Floats
) -> Callable[[Band], Floats]:
    """τ in any band, under fiducial seeing and no cloud."""
    cos_moon = dot(direction, sun_and_moon.moon)
    lobes = cos_moon, aureole_lobe(cos_moon), twilight_lobe(dot(direction, sun_and_moon.sun))
    return lambda band: combined_tau(light(band, sun_and_moon), path(band, sin_altitude), lobes)


def _scattering_airmass(sin_altitude: Numbers) -> Floats:
    x: Floats = (1 - 0.96 * (1 - np.minimum(sin_altitude, 1) ** 2)) ** -0.5
    return x
