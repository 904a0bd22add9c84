"""Airmass, seeing, and τ: the share of an exposure's time that counts as effective time."""

import numpy as np

from skysched.core.arrays import Floats, Numbers
from skysched.core.compiled import formula

FIDUCIAL_FWHM_ARCSEC = 0.9
_LOWEST_SIN_ALTITUDE = float(np.sin(np.radians(3.0)))


@formula
def airmass(sin_altitude: Numbers) -> Numbers:
    """Hardie's polynomial, held at 3° of altitude because it turns over below."""
    excess = 1 / np.maximum(sin_altitude, _LOWEST_SIN_ALTITUDE) - 1
    return 1 + excess * (1 - 0.0018167 - excess * (0.002875 + excess * 0.0008083))


def fwhm_arcsec(zenith_seeing_arcsec: Numbers, airmass: Numbers) -> Numbers:
    return zenith_seeing_arcsec * airmass**0.6


def simple_tau(zenith_seeing_arcsec: Numbers, airmass: Numbers, cloud_mag: Numbers = 0) -> Numbers:
    """τ from seeing and grey cloud alone."""
    sharpness = FIDUCIAL_FWHM_ARCSEC / fwhm_arcsec(zenith_seeing_arcsec, airmass)
    return (sharpness * transmission(cloud_mag)) ** 2


def transmission(extinction_mag: Numbers) -> Numbers:
    return 10 ** (-0.4 * extinction_mag)


def altitude_at_deg(x: Floats) -> Floats:
    """The altitude at which the airmass is `x`, or 0 if it is never so great."""
    altitude_deg = np.linspace(90, 3, 20_000)
    return np.interp(x, airmass(np.sin(np.radians(altitude_deg))), altitude_deg, right=0)
