"""The limits that a telescope and a list set."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from skysched.core.arrays import Floats, Ints
from skysched.core.times import iso_utc
from skysched.core.windows import Windows
from skysched.model.constraints import Constraint, PointingLimit, Viewer
from skysched.model.targets import Targets
from skysched.sky.atmosphere import airmass, altitude_at_deg
from skysched.sky.ephemeris import Pointing
from skysched.sky.view import View
from skysched.telescope.description import Limits, Obstruction


@dataclass
class TimeWindow(Constraint):
    """Each row's own earliest and latest times. NaN is no end."""

    earliest_s: Floats
    latest_s: Floats
    name: str = "window"
    rate_per_s = 1.0

    def margin(self, view: View) -> Floats:
        ends_s = view.time_s - self.earliest_s[view.row], self.latest_s[view.row] - view.time_s
        margin: Floats = np.nan_to_num(np.fmin(*ends_s), nan=np.inf)
        return margin

    def windows(self, view: Viewer, target: Ints, within: Windows) -> Windows:
        row = target[within.row]
        return within.clipped(self.earliest_s[row], self.latest_s[row])

    def failure(self, always: bool) -> str:
        return f"outside its {self}"

    def shortfalls(self, view: View) -> list[str]:
        early = view.time_s <= self.earliest_s[view.row]
        edges = iso_utc(np.where(early, self.earliest_s[view.row], self.latest_s[view.row]))
        sides = np.where(early, "opens", "closes")
        return [f"it {side} at {edge[:16]} UT" for side, edge in zip(sides, edges, strict=True)]


@dataclass
class AltitudeFloor(Constraint):
    """Each row's least altitude. An airmass limit is one too."""

    least_deg: Floats
    name: str = "altitude floor"

    def margin(self, view: View) -> Floats:
        margin: Floats = view.altitude_deg - self.least_deg[view.row]
        return margin

    def failure(self, always: bool) -> str:
        return "never high enough" if always else "too low"

    def shortfalls(self, view: View) -> list[str]:
        least_deg = self.least_deg[view.row]
        return [
            f"at best {best:.1f}°, and the limit is {least:.3g}°"
            + (f", airmass {x:.3g}" if "airmass" in self.name else "")
            for best, least, x in zip(
                view.altitude_deg, least_deg, airmass(np.sin(np.radians(least_deg))), strict=True
            )
        ]


@dataclass
class MoonSeparation(Constraint):
    """Each row's least distance from the Moon, while that is up."""

    least_deg: Floats
    name = "Moon limit"

    def margin(self, view: View) -> Floats:
        least_deg = self.least_deg[view.row]
        apart_deg = np.where(least_deg > 0, view.moon_separation_deg - least_deg, np.inf)
        return np.maximum(apart_deg, -view.moon_altitude_deg)

    def failure(self, always: bool) -> str:
        return "too near the Moon"

    def shortfalls(self, view: View) -> list[str]:
        pairs = zip(view.moon_separation_deg, self.least_deg[view.row], strict=True)
        return [f"{apart:.0f}° away, and the limit is {least:.3g}°" for apart, least in pairs]


@dataclass
class _MountLimit(PointingLimit):
    """No target overrides these."""

    limits: Limits


class AltitudeCeiling(_MountLimit):
    name = "altitude ceiling"

    def margin(self, view: Pointing) -> Floats:
        return self.limits.max_altitude_deg - view.altitude_deg

    def shortfalls(self, view: View) -> list[str]:
        return [f"the limit is {self.limits.max_altitude_deg:g}°"] * len(view.row)


class DeclinationLimit(_MountLimit):
    name = "declination limit"

    def margin(self, view: Pointing) -> Floats:
        margin: Floats = np.minimum(
            view.dec_deg - self.limits.min_dec_deg, self.limits.max_dec_deg - view.dec_deg
        )
        return margin

    def shortfalls(self, view: View) -> list[str]:
        reach = f"{self.limits.min_dec_deg:g}° to {self.limits.max_dec_deg:+g}°"
        return [f"the mount reaches {reach}"] * len(view.row)


class HourAngleLimit(_MountLimit):
    name = "hour angle limit"

    def margin(self, view: Pointing) -> Floats:
        return 15 * (self._greatest_h(view) - np.abs(view.hour_angle_h))

    def shortfalls(self, view: View) -> list[str]:
        pairs = zip(np.abs(view.hour_angle_h), self._greatest_h(view), strict=True)
        return [f"at best {best:.2f} h, and the limit is {most:.3g} h" for best, most in pairs]

    def _greatest_h(self, view: Pointing) -> Floats:
        dec_deg, hours = np.transpose(sorted(self.limits.hour_angle_by_dec) or [(0, 12)])
        return np.minimum(self.limits.max_hour_angle_h, np.interp(view.dec_deg, dec_deg, hours))


class HorizonLimit(_MountLimit):
    name = "horizon limit"

    def margin(self, view: Pointing) -> Floats:
        return reduce(np.minimum, (self._clearance_deg(s, view) for s in self.limits.horizon))

    def shortfalls(self, view: View) -> list[str]:
        sectors = self.limits.horizon
        blocking = np.argmin([self._clearance_deg(s, view) for s in sectors], axis=0)
        return [
            f"it is {s.min_altitude_deg:g}° over azimuth {s.from_azimuth_deg:g}° to "
            f"{s.to_azimuth_deg:g}°"
            for s in map(sectors.__getitem__, blocking)
        ]

    @staticmethod
    def _clearance_deg(sector: Obstruction, view: Pointing) -> Floats:
        """Over the top, or past the nearer side."""
        width_deg = sector.to_azimuth_deg - sector.from_azimuth_deg
        width_deg += 360 * (width_deg < 0)
        above_deg = view.altitude_deg - sector.min_altitude_deg
        off_deg = (view.azimuth_deg - sector.from_azimuth_deg - width_deg / 2 + 180) % 360 - 180
        past = np.sin(np.radians(np.clip(np.abs(off_deg) - width_deg / 2, -90, 90)))
        beside_deg = np.degrees(past * np.cos(np.radians(view.altitude_deg)))
        return above_deg if width_deg == 360 else np.maximum(above_deg, beside_deg)


def mount_limits(limits: Limits) -> list[PointingLimit]:
    """Those that can bind."""
    binding: dict[type[_MountLimit], object] = {
        DeclinationLimit: (limits.min_dec_deg, limits.max_dec_deg) != (-90, 90),
        AltitudeCeiling: limits.max_altitude_deg < 90,
        HourAngleLimit: limits.max_hour_angle_h < 12 or limits.hour_angle_by_dec,
        HorizonLimit: limits.horizon,
    }
    return [limit(limits) for limit, binds in binding.items() if binds]


def limits_on(targets: Targets, limits: Limits) -> list[Constraint]:
    """In the order in which they are blamed for a target that cannot be observed."""
    by_airmass_deg = altitude_at_deg(np.nan_to_num(targets.max_airmass, nan=limits.airmass_limit))
    floor_deg = np.fmax(targets.min_altitude_deg, limits.min_altitude_deg or 0)
    moon_deg = np.nan_to_num(targets.min_moon_separation_deg, nan=limits.min_moon_separation_deg)
    stricter = by_airmass_deg > floor_deg
    floors = {
        "airmass limit": np.where(stricter, by_airmass_deg, -90),
        "altitude floor": np.where(stricter, -90, floor_deg),
    }
    return [
        TimeWindow(targets.earliest_s, targets.latest_s),
        *(AltitudeFloor(least, name) for name, least in floors.items() if (least > -90).any()),
        *mount_limits(limits),
        MoonSeparation(moon_deg),
    ]
