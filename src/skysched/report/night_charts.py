"""The charts of one night's visits, planned or logged."""

from functools import partial
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Floats
from skysched.core.times import DAY_S, format_time, parse_time_s
from skysched.model.calendar import Calendar
from skysched.model.limits import mount_limits
from skysched.model.visits import Visits
from skysched.night.notes import almanac
from skysched.report.axes import band_colours
from skysched.report.page import Axes, Canvas, Chart
from skysched.sky.brightness import SunAndMoon
from skysched.sky.ephemeris import Pointing
from skysched.sky.view import View
from skysched.telescope.description import Telescope

_MOST_NAMES, _MOST_CHARTS = 36, 12
_LONGEST_NAME = 30
_MOST_CURVES = 25
_TWILIGHTS_DEG = 0, -6, -12, -18
EVENTS = {
    "sunset_utc": "sunset", "dusk_12_utc": "12° dusk", "dusk_18_utc": "18° dusk",
    "dawn_18_utc": "18° dawn", "dawn_12_utc": "12° dawn", "sunrise_utc": "sunrise",
    "moonrise_utc": "moonrise", "moonset_utc": "moonset",
}  # fmt: skip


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


def altitude_charts(track: Track, title: str = "Altitude") -> list[Chart]:
    """As many as give each visit room for its number and name."""
    count = len(track.visits)
    if not 0 < count <= _MOST_NAMES * _MOST_CHARTS:
        return [Chart(title, partial(draw_altitudes, track), 3.6)]
    parts = np.array_split(np.arange(count), -(-count // _MOST_NAMES))
    return [
        Chart(
            title + f", visits {part[0] + 1} to {part[-1] + 1}" * (len(parts) > 1),
            partial(draw_altitudes, track, named=slice(part[0], part[-1] + 1)),
            4.6,
        )
        for part in parts
    ]


def draw_altitudes(track: Track, canvas: Canvas, named: slice | None = None) -> None:
    """With `named`, it shows the part of the night that those visits take, and labels them."""
    axes, sky, visits = canvas.subplots(), track.calendar.sky, track.visits
    time_s = _sunless_s(track)
    sun_and_moon = SunAndMoon.at(sky, time_s)
    for twilight_deg in _TWILIGHTS_DEG:
        light = sun_and_moon.sun_altitude_deg > twilight_deg
        axes.fill_between(time_s, 0, 90, where=light, color="#f0a030", alpha=0.13, linewidth=0)
    lit = sun_and_moon.moon_illumination.mean()
    moon_deg = sky.moon_altitude_deg(time_s)
    axes.plot(
        time_s,
        np.where(moon_deg > 0, moon_deg, np.nan),
        "--",
        c="0.4",
        label=f"Moon, {lit:.0%} lit",
    )
    if len(visits) <= _MOST_CURVES:
        axes.plot(time_s, track.pointing(time_s).altitude_deg.clip(0).T, color="0.8", linewidth=0.6)
    during_s = np.linspace(visits.start_s, visits.end_s, 8, axis=1)
    altitude_deg = track.pointing(during_s).altitude_deg
    for band in (colours := band_colours(visits.filter)):
        own = visits.filter == band
        strokes = _strokes(during_s[own]), _strokes(altitude_deg[own])
        axes.plot(
            *strokes,
            c=colours[band],
            linewidth=3.5,
            solid_capstyle="round",
            label=f" {band or 'Visits'}",
        )
    ends_s, lowest_deg = time_s[[0, -1]], 0.0
    if named:
        own = visits.take(named)
        ends_s = np.where(
            [named.start > 0, named.stop < len(visits)],
            [own.start_s[0] - 300, own.end_s[-1] + 300],
            ends_s,
        )
        new = _moves(own)
        labels = [f"{named.start + n + 1}  {_shortened(own.name[n])}" for n in new]
        _label_visits(axes, labels, own.middle_s[new], altitude_deg[named, 3][new], ends_s)
        lowest_deg = -2.9 * max(map(len, labels)) - 4
        axes.spines["left"].set_bounds(0, 90)
    _name_events(axes, track, ends_s)
    label_hours(axes, track, ends_s)
    axes.set(xlim=ends_s, ylim=(lowest_deg, 90), yticks=range(0, 91, 30), ylabel="Altitude (°)")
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
    for n in moves if len(moves := _moves(visits)) <= 60 else ():
        where = place[0][n], place[1][n]
        axes.annotate(str(n + 1), where, (3, 3), textcoords="offset points", size=8)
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


def _moves(visits: Visits) -> list[int]:
    """The visits that go to another target than the last. Only they are labelled."""
    return [n for n, name in enumerate(visits.name) if not n or name != visits.name[n - 1]]


def _strokes(rows: Floats) -> Floats:
    """One line, broken between the rows."""
    return np.pad(rows, ((0, 0), (0, 1)), constant_values=np.nan).ravel()


def _hours_s(time_s: Floats) -> Floats:
    step_s = 3600 * (int(np.ptp(time_s) / 3600 / 8) + 1) if np.ptp(time_s) > 9000 else 1200
    return np.arange(np.ceil(time_s[0] / step_s) * step_s, time_s[-1], step_s)


def label_hours(axes: Axes, track: Track, time_s: Floats) -> None:
    hours_s, zone = _hours_s(time_s), track.telescope.site.zone
    axes.set_xticks(hours_s, [f"{format_time(s)}\n{format_time(s, zone)}" for s in hours_s])
    axes.set_xlabel("UT, and below it local time")


def _label_visits(
    axes: Axes, labels: list[str], time_s: Floats, altitude_deg: Floats, ends_s: Floats
) -> None:
    """They hang below the horizon, moved apart evenly, with a thread to each one's visit."""
    room_s = np.ptp(ends_s) / (_MOST_NAMES + 8)
    steps_s = room_s * np.arange(len(labels))
    later_s = np.maximum.accumulate(time_s - steps_s)
    earlier_s = np.minimum.accumulate((time_s - steps_s)[::-1])[::-1]
    at_s = steps_s + np.clip(
        (later_s + earlier_s) / 2, ends_s[0] + room_s / 2, ends_s[1] - room_s / 2 - steps_s[-1]
    )
    threads = (
        np.column_stack([time_s, time_s, at_s]),
        np.column_stack([altitude_deg, 0 * at_s + 14, 0 * at_s]),
    )
    axes.plot(*map(_strokes, threads), color="0.6", linewidth=0.5, zorder=1)
    style = {"rotation": 90, "ha": "center", "va": "top", "size": 7.5, "parse_math": False}
    for label, own_s in zip(labels, at_s, strict=True):
        axes.text(own_s, -1, label, in_layout=False, **style)


def _shortened(name: str) -> str:
    """Catalogues' names differ at their ends."""
    return name if len(name) <= _LONGEST_NAME else f"{name[:10]}…{name[11 - _LONGEST_NAME :]}"


def _name_events(axes: Axes, track: Track, ends_s: Floats) -> None:
    events = almanac(track.calendar)
    times_s = {label: parse_time_s(events[key]) for key, label in EVENTS.items() if events[key]}
    shown: dict[float, str] = {}
    for label, time_s in sorted(times_s.items(), key=lambda event: event[1]):
        last_s = max(shown, default=-np.inf)
        if ends_s[0] <= time_s <= ends_s[1]:
            crowded = time_s - last_s < np.ptp(ends_s) / 40
            shown |= {last_s: f"{shown[last_s]},\n{label}"} if crowded else {time_s: label}
    axes.secondary_xaxis("top").set_ticks(
        list(shown), list(shown.values()), size=7, rotation=60, ha="left"
    )
