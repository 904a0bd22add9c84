"""The charts of one night's visits, planned or logged."""

from functools import partial
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats, Texts
from skysched.core.times import DAY_S, format_time
from skysched.model.calendar import Calendar
from skysched.model.limits import mount_limits
from skysched.model.visits import Visits
from skysched.report.page import Axes, Canvas, Chart
from skysched.sky.brightness import SunAndMoon
from skysched.sky.ephemeris import Pointing
from skysched.sky.view import View
from skysched.telescope.description import Telescope

_MOST_NAMES = 50
_MOST_CURVES = 25
_TWILIGHTS_DEG = 0, -6, -12, -18


class Track(NamedTuple):
    """One night's visits in time order, planned or logged."""

    telescope: Telescope
    calendar: Calendar
    visits: Visits

    def pointing(self, time_s: Floats) -> Pointing:
        """A row a visit, and a column a time."""
        return View.of(
            self.calendar.sky, self.visits.ra_deg[:, None], self.visits.dec_deg[:, None], time_s
        )


def altitude_chart(track: Track) -> Chart:
    return Chart("Altitude", partial(draw_altitudes, track), 4.2)


def draw_altitudes(track: Track, canvas: Canvas) -> None:
    axes, sky, visits = canvas.subplots(), track.calendar.sky, track.visits
    time_s = _sunless_s(track)
    sun_and_moon = SunAndMoon.at(sky, time_s)
    for twilight_deg in _TWILIGHTS_DEG:
        light = sun_and_moon.sun_altitude_deg > twilight_deg
        axes.fill_between(time_s, 0, 90, where=light, color="#f0a030", alpha=0.13, linewidth=0)
    lit = (1 + np.cos(np.radians(sun_and_moon.moon_phase_deg.mean()))) / 2
    axes.plot(time_s, sky.moon_altitude_deg(time_s), "--", c="0.4", label=f"Moon, {lit:.0%} lit")
    if len(visits) <= _MOST_CURVES:
        axes.plot(time_s, track.pointing(time_s).altitude_deg.T, color="0.8", linewidth=0.6)
    during_s = np.linspace(visits.start_s, visits.end_s, 8, axis=1)
    altitude_deg = track.pointing(during_s).altitude_deg
    for number, band in enumerate(sorted(set(visits.filter))):
        own = visits.filter == band
        strokes = _strokes(during_s[own]), _strokes(altitude_deg[own])
        axes.plot(
            *strokes,
            c=f"C{number}",
            linewidth=3.5,
            solid_capstyle="round",
            label=f" {band or 'Visits'}",
        )
    if len(visits) <= _MOST_NAMES:
        middles = during_s.mean(axis=1), altitude_deg.min(axis=1)
        _label_visits(axes, visits.name, *middles, float(np.ptp(time_s)) / 62)
    label_hours(axes, track, time_s)
    axes.set(xlim=time_s[[0, -1]], ylim=(0, 90), ylabel="Altitude (°)")
    legend = canvas.legend(loc="outside lower center", ncols=6, columnspacing=1, handlelength=1.4)
    for text in legend.get_texts():
        text.set_parse_math(False)


def draw_path(track: Track, canvas: Canvas) -> None:
    """As the sky looks overhead, with north up and east to the left."""
    axes, visits = canvas.add_subplot(projection="polar"), track.visits
    axes.set_theta_zero_location("N")
    _shade_limits(axes, track.telescope)
    middle_s = (visits.start_s + visits.end_s) / 2
    pointing = track.pointing(middle_s[:, None])
    place = np.radians(pointing.azimuth_deg[:, 0]), 90 - pointing.altitude_deg[:, 0]
    axes.plot(*place, color="0.55", linewidth=0.7)
    night_s = _sunless_s(track)
    size = np.clip(2500 / max(len(middle_s), 1), 9, 50)
    dots = axes.scatter(*place, size, middle_s, zorder=3, vmin=night_s[0], vmax=night_s[-1])
    for name, *where in zip(visits.name, *place, strict=True) if len(middle_s) <= 15 else ():
        axes.annotate(
            name[:20], where, (5, 5), textcoords="offset points", size=9, parse_math=False
        )
    axes.set_xticks(np.radians([0, 90, 180, 270]), list("NESW"))
    axes.set_yticks([30, 60], ["60°", "30°"])
    axes.set(ylim=(0, 90), rlabel_position=157 if track.telescope.site.latitude_deg < 0 else 22)
    bar = canvas.colorbar(dots, label="UT", shrink=0.7, pad=0.06)
    bar.set_ticks(_hours_s(night_s), labels=[format_time(s) for s in _hours_s(night_s)])


def _shade_limits(axes: Axes, telescope: Telescope) -> None:
    import erfa

    latitude_deg, limits = telescope.site.latitude_deg, telescope.limits
    azimuth_rad, zenith_deg = np.meshgrid(np.linspace(0, 2 * np.pi, 361), np.linspace(0, 90, 181))
    equatorial = erfa.ae2hd(azimuth_rad, np.radians(90 - zenith_deg), np.radians(latitude_deg))
    pointing = Pointing(latitude_deg, *equatorial)
    allowed = pointing.airmass <= limits.airmass_limit
    allowed &= pointing.altitude_deg >= (limits.min_altitude_deg or 0)
    for limit in mount_limits(limits):
        allowed &= limit.margin(pointing) >= 0
    axes.contourf(azimuth_rad, zenith_deg, allowed, [-1, 0.5], colors="0.88")


def _sunless_s(track: Track) -> Floats:
    """From just before sunset to just after sunrise, and over every visit."""
    time_s, visits = track.calendar.noon_s + np.linspace(0, DAY_S, 721), track.visits
    altitude_deg = track.calendar.sky.sun_altitude_deg(time_s)
    shown_s = np.concatenate(
        [time_s[altitude_deg < max(2, altitude_deg.min() + 2)], visits.start_s, visits.end_s]
    )
    return np.linspace(shown_s.min(), shown_s.max(), 400)


def _strokes(rows: Floats) -> Floats:
    """One line, broken between the rows."""
    return np.pad(rows, ((0, 0), (0, 1)), constant_values=np.nan).ravel()


def _hours_s(time_s: Floats) -> Floats:
    step_s = 3600 * (int(np.ptp(time_s) / 3600 / 8) + 1)
    return np.arange(np.ceil(time_s[0] / step_s) * step_s, time_s[-1], step_s)


def label_hours(axes: Axes, track: Track, time_s: Floats) -> None:
    hours_s, zone = _hours_s(time_s), track.telescope.site.zone
    axes.set_xticks(hours_s, [f"{format_time(s)}\n{format_time(s, zone)}" for s in hours_s])
    axes.set_xlabel("UT, and below it local time")


def _label_visits(
    axes: Axes, names: Texts, time_s: Floats, altitude_deg: Floats, room_s: float
) -> None:
    """Names hang below their visits. Where they would touch, they move apart evenly."""
    steps_s = room_s * np.arange(len(names))
    later_s = np.maximum.accumulate(time_s - steps_s)
    earlier_s = np.minimum.accumulate((time_s - steps_s)[::-1])[::-1]
    style = {"rotation": 90, "ha": "center", "va": "top", "size": 7.5, "parse_math": False}
    for name, *where in zip(
        names, steps_s + (later_s + earlier_s) / 2, altitude_deg - 2, strict=True
    ):
        axes.text(*where, name[:16], in_layout=False, **style)
