"""Where and when the telescope may point. Each limit is a mask."""

from collections.abc import Callable

import numpy as np

from skysched.arrays import Floats, Ints, Mask, Numbers
from skysched.sky.ephemeris import Pointing, Sky, dot
from skysched.targets import Targets
from skysched.telescope.description import Limits


def above_floor(limits: Limits, pointing: Pointing) -> Mask:
    return pointing.altitude_deg >= (limits.min_altitude_deg or 0)


def below_ceiling(limits: Limits, pointing: Pointing) -> Mask:
    return pointing.altitude_deg <= limits.max_altitude_deg


def within_hour_angle(limits: Limits, pointing: Pointing) -> Mask:
    greatest_h: Numbers = limits.max_hour_angle_h
    if limits.hour_angle_by_dec:
        dec_deg, hours = np.transpose(sorted(limits.hour_angle_by_dec))
        greatest_h = np.minimum(greatest_h, np.interp(np.degrees(pointing.dec_rad), dec_deg, hours))
    within: Mask = np.abs(pointing.hour_angle_h) <= greatest_h
    return within


def clear_of_horizon(limits: Limits, pointing: Pointing) -> Mask:
    clear = np.ones(pointing.altitude_deg.shape, bool)
    for sector in limits.horizon:
        width_deg = sector.to_azimuth_deg - sector.from_azimuth_deg
        width_deg += 360 * (width_deg < 0)
        outside = (pointing.azimuth_deg - sector.from_azimuth_deg) % 360 > width_deg
        clear &= outside | (pointing.altitude_deg > sector.min_altitude_deg)
    return clear


# Limits of the mount and the dome. No target overrides them.
MOUNT_LIMITS: dict[str, Callable[[Limits, Pointing], Mask]] = {
    "altitude floor": above_floor,
    "altitude ceiling": below_ceiling,
    "hour angle limit": within_hour_angle,
    "horizon limit": clear_of_horizon,
}


def sky_masks(
    limits: Limits, sky: Sky, targets: Targets, row: Ints, direction: Floats, time_s: Floats
) -> dict[str, Mask]:
    """Whether each limit on a place in the sky holds, with the targets' own in force."""
    pointing = sky.pointing(direction, time_s)
    moon_deg = moon_limit_deg(limits, targets.min_moon_separation_deg[row])
    return {
        "airmass limit": pointing.airmass <= airmass_limit(limits, targets.max_airmass[row]),
        "target's altitude floor": ~(pointing.altitude_deg < targets.min_altitude_deg[row]),
        **{name: holds(limits, pointing) for name, holds in MOUNT_LIMITS.items()},
        "Moon limit": clear_of_moon(sky, direction, time_s, moon_deg),
    }


def airmass_limit(limits: Limits, own: Floats) -> Floats:
    return np.where(np.isnan(own), limits.airmass_limit, own)


def moon_limit_deg(limits: Limits, own_deg: Floats) -> Floats:
    return np.where(np.isnan(own_deg), limits.min_moon_separation_deg, own_deg)


def clear_of_moon(sky: Sky, direction: Floats, time_s: Floats, least_deg: Floats) -> Mask:
    moon = sky.moon(time_s)
    far: Mask = dot(direction, moon) <= np.cos(np.radians(least_deg))
    return far | (sky.pointing(moon, time_s).sin_altitude < 0)


def dark(limits: Limits, sky: Sky, time_s: Floats) -> Mask:
    return sky.sun_altitude_deg(time_s) <= limits.max_sun_altitude_deg
