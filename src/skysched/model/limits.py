"""The limits that a telescope and a list set."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from operator import attrgetter

import numpy as np

from skysched.core.arrays import Floats, Ints, Mask, Numbers
from skysched.core.times import iso_utc
from skysched.core.windows import Windows
from skysched.model.constraints import Constraint, PointingLimit, Viewer
from skysched.model.targets import Targets
from skysched.sky.atmosphere import airmass, altitude_at_deg
from skysched.sky.ephemeris import Pointing
from skysched.sky.orbits import Moon
from skysched.sky.view import View
from skysched.telescope.description import Limits, Obstruction

_NEAREST_MOON_DEG = 5.0


@dataclass
class TimeWindow(Constraint):
    """Each row's own earliest and latest times. NaN is no end."""

    earliest_s: Floats
    latest_s: Floats
    name: str = "window"
    rate_per_s = 1.0
    by_the_clock = True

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
    sidereal = True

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
    """The least distance from the Moon while it is up: each row's own, or else one that fades."""

    least_deg: Floats
    full_moon_deg: float = 0.0
    name = "Moon limit"

    def margin(self, view: View) -> Floats:
        least_deg = self._least_deg(view)
        apart_deg = np.where(least_deg > 0, view.moon_separation_deg - least_deg, np.inf)
        return np.maximum(apart_deg, -view.moon_altitude_deg)

    def faded_deg(self, illumination: Floats) -> Floats:
        faded_deg: Floats = np.maximum(
            self.full_moon_deg * illumination, min(self.full_moon_deg, _NEAREST_MOON_DEG)
        )
        return faded_deg

    def failure(self, always: bool) -> str:
        return "too near the Moon"

    def shortfalls(self, view: View) -> list[str]:
        pairs = zip(view.moon_separation_deg, self._least_deg(view), strict=True)
        return [f"{apart:.0f}° away, and the limit is {least:.3g}°" for apart, least in pairs]

    def _least_deg(self, view: View) -> Floats:
        own_deg = self.least_deg[view.row]
        return np.where(np.isnan(own_deg), self.faded_deg(view.moon_illumination), own_deg)


@dataclass
class Ceiling(Constraint):
    """Each row's greatest value of something that is the same all over the sky. NaN is no limit."""

    most: Floats
    name: str = field()
    value: Callable[[View], Numbers]
    unit: str = ""

    def margin(self, view: View) -> Floats:
        margin: Floats = np.nan_to_num(self.most[view.row] - self.value(view), nan=1e6)
        return margin

    def shortfalls(self, view: View) -> list[str]:
        pairs = zip(
            np.broadcast_to(self.value(view), len(view.row)), self.most[view.row], strict=True
        )
        return [
            f"at best {best:.3g}{self.unit}, and the limit is {most:g}{self.unit}"
            for best, most in pairs
        ]


class Moonlight(Ceiling):
    """A limit on the Moon's illumination, which applies only while the Moon is up."""

    def margin(self, view: View) -> Floats:
        return np.maximum(1000 * super().margin(view), -view.moon_altitude_deg)


@dataclass
class Spans(Constraint):
    """For some rows, a list of the times in which a visit must lie."""

    spans: dict[int, Windows]
    name: str = field()
    remark: Callable[[int], str] = lambda row: ""
    rate_per_s = 1.0
    by_the_clock = True

    def margin(self, view: View) -> Floats:
        row, time_s = np.broadcast_arrays(view.row, view.time_s)
        margin_s = np.full(row.shape, np.inf)
        for own in self.spans.keys() & set(np.unique(row).tolist()):
            at_s, spans = time_s[row == own][:, None], self.spans[own]
            inside_s = np.minimum(at_s - spans.opens, spans.closes - at_s)
            margin_s[row == own] = inside_s.max(axis=1, initial=-np.inf)
        return margin_s

    def windows(self, view: Viewer, target: Ints, within: Windows) -> Windows:
        row = target[within.row]
        parts = [within.take(row == own).within(spans) for own, spans in self.spans.items()]
        return Windows.sorted([within.take(~np.isin(row, list(self.spans))), *parts])

    def failure(self, always: bool) -> str:
        return f"outside its {self}"

    def shortfalls(self, view: View) -> list[str]:
        return [*map(self.remark, view.row.tolist())]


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
        least_h, greatest_h = self._ends_h(view)
        return 15 * np.minimum(greatest_h - view.hour_angle_h, view.hour_angle_h - least_h)

    def shortfalls(self, view: View) -> list[str]:
        cases = zip(view.hour_angle_h, *self._ends_h(view), strict=True)
        return [
            f"at best {best:+.2f} h, and it runs from {a:.3g} h to {b:+.3g} h"
            for best, a, b in cases
        ]

    def _ends_h(self, view: Pointing) -> tuple[Floats, Floats]:
        limits = self.limits
        dec_deg, hours = np.transpose(sorted(limits.hour_angle_by_dec) or [(0, 12)])
        reach_h = np.interp(view.dec_deg, dec_deg, hours)
        least_h = (
            -limits.max_hour_angle_h if limits.min_hour_angle_h is None else limits.min_hour_angle_h
        )
        return np.maximum(least_h, -reach_h), np.minimum(limits.max_hour_angle_h, reach_h)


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


@dataclass
class MeridianFlip(Constraint):
    """A German mount cannot track through the meridian. A time series flips and goes on."""

    exempt: Mask
    name = "meridian flip"

    def margin(self, view: View) -> Floats:
        return np.where(self.exempt[view.row], np.inf, 15 * np.abs(view.hour_angle_h) - 0.01)


def mount_limits(limits: Limits) -> list[PointingLimit]:
    """Those that can bind."""
    binding: dict[type[_MountLimit], object] = {
        DeclinationLimit: (limits.min_dec_deg, limits.max_dec_deg) != (-90, 90),
        AltitudeCeiling: limits.max_altitude_deg < 90,
        HourAngleLimit: limits.max_hour_angle_h < 12
        or limits.hour_angle_by_dec
        or limits.min_hour_angle_h is not None,
        HorizonLimit: limits.horizon,
    }
    return [limit(limits) for limit, binds in binding.items() if binds]


def limits_on(targets: Targets, limits: Limits) -> list[Constraint]:
    """In the order in which they are blamed for a target that cannot be observed."""
    by_airmass_deg = altitude_at_deg(np.nan_to_num(targets.max_airmass, nan=limits.airmass_limit))
    floor_deg = np.fmax(targets.min_altitude_deg, limits.min_altitude_deg or 0)
    itself = [isinstance(body, Moon) for body in targets.body]
    moon_deg = np.where(itself, 0, targets.min_moon_separation_deg)
    if limits.min_moon_separation_deg is not None:
        moon_deg = np.nan_to_num(moon_deg, nan=limits.min_moon_separation_deg)
    own: list[Constraint] = []
    if not np.isnan(targets.max_sun_altitude_deg).all():
        sun_deg = np.nan_to_num(targets.max_sun_altitude_deg, nan=limits.max_sun_altitude_deg)
        own.append(Ceiling(sun_deg, "twilight limit", attrgetter("sun_altitude_deg"), "°"))
    if not np.isnan(lit := targets.max_moon_illumination).all():
        own.append(Moonlight(lit, "limit on moonlight", attrgetter("moon_illumination")))
    stricter = by_airmass_deg > floor_deg
    floors = {
        "airmass limit": np.where(stricter, by_airmass_deg, -90),
        "altitude floor": np.where(stricter, -90, floor_deg),
    }
    return [
        TimeWindow(targets.earliest_s, targets.latest_s),
        *(AltitudeFloor(least, name) for name, least in floors.items() if (least > -90).any()),
        *mount_limits(limits),
        MoonSeparation(moon_deg, limits.full_moon_separation_deg or 0),
        *own,
    ]


def seeing_ceiling(most_arcsec: Floats, seeing_arcsec: float) -> list[Constraint]:
    """For a seeing that does not change."""
    ceiling = Ceiling(
        most_arcsec, "seeing limit", lambda view: seeing_arcsec + 0 * view.time_s, "″"
    )
    return [] if np.isnan(most_arcsec).all() else [ceiling]
