"""Targets that move: tables and elements from Horizons or the MPC, or rows of time and place."""

import datetime as dt
import os
import re
from pathlib import Path

import erfa
import numpy as np

from skysched.core.errors import InputError
from skysched.core.files import read_bytes, text_of
from skysched.core.times import DAY_S, TimeLike, parse_datetime, parse_time_s, timestamp_s
from skysched.formats import cells, positions
from skysched.formats import headings as h
from skysched.formats.delimited import TRIPLE
from skysched.formats.opening import Source
from skysched.formats.reading import Reading
from skysched.formats.sheet import Options, without_options
from skysched.sky.ephemeris import UNIX_EPOCH_JD
from skysched.sky.orbits import GAUSS, Body, Elements, Tabulated

_CENTURIES = {"I": 1800, "J": 1900, "K": 2000}
_HORIZONS_ROW = re.compile(
    rf"\s*(\d{{4}}-\w{{3}}-\d\d \d\d:\d\d\S*?)[\s,]+(?:24\d{{5}}\.\d+[\s,]+)?[*A-Za-z ,]*"
    rf"({TRIPLE}|\d+\.\d+)[\s,]+([-+]?(?:{TRIPLE}|\d+\.\d+))"
)


def key_of(name: str) -> str:
    return re.sub(r"\W|_", "", name.lower())


def read_ephemerides(source: Source, date: TimeLike) -> dict[str, Body]:
    """By `key_of` each of a body's names: (1) Ceres is also Ceres, and 1."""
    text = (
        text_of(read_bytes(Path(source), Options.most_bytes))
        if isinstance(source, str | os.PathLike)
        else ""
    )
    try:
        found = (
            _horizons(text, date)
            if "$$SOE" in text
            else _one_line_elements(text) or _mpc_tables(text)
        )
    except (ValueError, LookupError, TypeError) as problem:
        raise InputError(f"Cannot read {source} as an ephemeris: {problem}.") from None
    bodies: dict[str, Body] = {}
    for name, body in (found or _rows(source)).items():
        stem = re.sub(r"\s*\([^)]*\)$", "", name)
        numbered = re.fullmatch(r"\(?(\d+[PD]?)[)/ ]\s*([A-Za-z]{3}.*)", stem)
        others = [*(numbered.groups() if numbered else ()), *re.findall(r"\(([^)]*)\)$", name)]
        bodies |= {key_of(alias): body for alias in (*others, stem, name)}
    return bodies


@without_options()
def _rows(source: Source) -> dict[str, Body]:
    reading = Reading(
        source,
        (h.NAME, h.START, h.DATE, *positions.ROLES),
        [(h.NAME, h.START, h.RA, h.DEC)],
        Options(),
    )
    names, time_s, place = (
        reading.texts(h.NAME),
        reading.times_s(h.START),
        positions.read_positions(reading),
    )
    table = np.array([time_s, place["ra_deg"], place["dec_deg"], time_s * np.nan])
    for name in set(names):
        lone = len(np.unique(time_s[names == name])) < 2
        reading.sheet.fault(
            (names == name) & lone, f"{name} has one time, and a path needs two or more"
        )
    reading.finish(*table[:3])
    return {name: Tabulated(*table[:, names == name]) for name in dict.fromkeys(names)}


def _horizons(text: str, date: TimeLike) -> dict[str, Body]:
    head, _, rest = text.partition("$$SOE")
    rows = [line for line in rest.partition("$$EOE")[0].splitlines() if line.strip()]
    name = re.findall(r"Target body name: (.*?)\s*(?:\{|$)", text, re.M)[0]
    header = [line for line in head.splitlines() if line.strip("* ")][-1]
    headings = [heading.strip() for heading in header.split(",")]
    if "QR" in headings:
        if not re.search(r"(?s)Center body name: Sun.*AU-D.*Ecliptic of J2000", head):
            raise ValueError("elements must be about the Sun, in au and days, on the ecliptic")
        columns = [headings.index(key) for key in ("JDTDB", "Tp", "QR", "EC", "IN", "OM", "W")]
        orbits = [Elements(*(float(row.split(",")[n]) for n in columns)) for row in rows]
        wanted_jd = parse_time_s("now" if date is None else date) / DAY_S + UNIX_EPOCH_JD
        return {name: min(orbits, key=lambda orbit: abs(orbit.epoch_jd - wanted_jd))}
    if not re.match(
        r"\s*Date_+\(UT\)\S*[\s,]+(?:Date_+JDUT[\s,]+)?R\.A\._*\((?:ICRF|J2000)", header
    ):
        raise ValueError(
            "it must begin with calendar dates in UT and astrometric RA and DEC (ICRF)"
        )
    table, geocentric = [], "GEOCENTRIC" in head and "delta" in headings
    for row in rows:
        if not row.startswith(">"):  # Where it left out the daylight.
            when, ra, dec = _HORIZONS_ROW.findall(row)[0]
            (ra_value, spelling), dec_deg = cells.angle(ra), cells.angle(dec)[0]
            distance_au = float(row.split(",")[headings.index("delta")]) if geocentric else np.nan
            table.append(
                [
                    timestamp_s(parse_datetime(when)),
                    ra_value * (15 if spelling else 1),
                    dec_deg,
                    distance_au,
                ]
            )
    return {name: Tabulated(*np.transpose(table))}


def _mpc_tables(text: str) -> dict[str, Body]:
    """Each table follows its body's name, which is the first line after the last table."""
    bodies, geocentric = dict[str, Body](), "for the geocenter" in text
    text = "\n".join(filter(str.strip, text.splitlines()))
    for head, rows in re.findall(
        r"(?s)(.*?)\nDate +UT +R\.A\. \(J2000\).*?\n((?:\d{4} \d\d [^\n]*\n?)+)",
        text if "R.A. (J2000)" in text else "",
    ):
        name = next(
            line.strip()
            for line in head.splitlines()
            if line.strip() and "results of your" not in line
        )
        table = [
            (
                timestamp_s(dt.datetime.strptime(when, "%Y %m %d %H%M%S")),
                15 * cells.angle(ra)[0],
                cells.angle(dec)[0],
                float(distance_au) if geocentric else np.nan,
            )
            for when, ra, dec, distance_au in re.findall(
                rf"(?m)^(.{{17}}) ({TRIPLE}) +([-+]{TRIPLE}) +(\S+)", rows
            )
        ]
        bodies[name] = Tabulated(*np.transpose(table))
    return bodies


def _one_line_elements(text: str) -> dict[str, Body]:
    bodies: dict[str, Body] = {}
    for line in text.splitlines():
        if re.match(r".{20}[IJK]\d\d[1-9A-C][1-9A-V] +\d", line):
            epoch_jd = _julian_date(
                _CENTURIES[line[20]] + int(line[21:23]), int(line[23], 36), int(line[24], 36)
            )
            anomaly, argument, node, tilt, eccentricity, _, axis_au = map(
                float, line[26:103].split()
            )
            perihelion = (
                epoch_jd - anomaly / np.degrees(GAUSS / axis_au**1.5),
                axis_au * (1 - eccentricity),
            )
            bodies[line[166:194].strip() or line[:7].strip()] = Elements(
                epoch_jd, *perihelion, eccentricity, tilt, node, argument
            )
        elif re.match(r".{4}[CPDXIA].{9}\d{4} \d\d [ \d]\d\.\d", line):
            year, month, day, distance_au, eccentricity, argument, node, tilt = map(
                float, line[14:79].split()
            )
            perihelion_jd, epoch = (
                _julian_date(int(year), int(month), 1) + day - 1,
                line[81:89].strip(),
            )
            epoch_jd = (
                _julian_date(int(epoch[:4]), int(epoch[4:6]), int(epoch[6:]))
                if epoch
                else perihelion_jd
            )
            bodies[line[102:158].strip()] = Elements(
                epoch_jd, perihelion_jd, distance_au, eccentricity, tilt, node, argument
            )
    return bodies


def _julian_date(year: int, month: int, day: int) -> float:
    return float(sum(erfa.cal2jd(year, month, day)))
