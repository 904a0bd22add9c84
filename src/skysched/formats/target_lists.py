"""Lists of targets and fields, read from any table."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import erfa
import numpy as np

from skysched.core.arrays import Columns, Floats, Ints, Texts
from skysched.core.errors import InputError
from skysched.core.times import DAY_S, parse_time_s
from skysched.formats import cells, positions
from skysched.formats import headings as h
from skysched.formats.ephemerides import key_of
from skysched.formats.opening import Source
from skysched.formats.priorities import read_weights
from skysched.formats.reading import Reading, each, plain_numbers
from skysched.formats.sheet import Options, Sheet
from skysched.formats.starlist import KECK_KEYS
from skysched.formats.ties import ties_in
from skysched.model.columns import RANGES, ExposureTable, Range
from skysched.model.targets import Targets
from skysched.sky.names import position_of
from skysched.sky.orbits import Body, Tabulated, body_named

_NUMBERS = (
    h.EXPOSURE,
    h.COUNT,
    h.MAX_AIRMASS,
    h.MIN_ALTITUDE,
    h.MIN_MOON,
    h.GOAL,
    h.VISITS,
    h.MIN_VISITS,
    h.MIN_GAP,
    h.NIGHTS,
    h.MIN_GAP_D,
    h.TILING,
    h.CADENCE,
    h.ACQUISITION,
    h.MAX_SUN,
    h.MAX_MOON,
    h.MAX_SEEING,
    h.BASELINE,
    h.PHASE_MIN,
    h.PHASE_MAX,
)
_TEXTS = h.FILTER, h.GROUP, h.ONE_OF, h.CALIBRATOR, h.COMPANION
ROLES = (
    h.NAME, h.POSITION, *positions.ROLES, *_NUMBERS, h.PRIORITY, h.RANK, *_TEXTS, h.ASAP,
    h.PERIOD, h.T0, h.DURATION, h.MAG, h.EARLIEST, h.LATEST, h.CADENCE_H,
    h.REQUIRED, h.ACTIVE, h.EXPOSURE_AT, h.PROGRAMME,
)  # fmt: skip


def read_list(
    source: Source,
    options: Options,
    priority: str | None,
    resolve: bool,
    bodies: Mapping[str, Body],
) -> Targets:
    reading = Reading(source, ROLES, [(h.RA, h.DEC), (h.POSITION,), (h.NAME,)], options)
    _set_aside_what_only_looks_like_ours(reading)
    sheet, names = reading.sheet, reading.texts(h.NAME)
    values = positions.read_positions(reading)
    body = _bodies(names, values, bodies, options)
    _look_up(sheet, names, values["ra_deg"], values["dec_deg"], resolve)
    values |= {role.name: reading.numbers(role, RANGES[role.name]) for role in _NUMBERS}
    values["priority"], question = read_weights(reading, priority)
    cadence_s = reading.numbers(h.CADENCE_H, RANGES["min_gap_s"], unit=3600)
    values |= {
        "min_gap_s": np.fmax(values["min_gap_s"], cadence_s),
        "earliest_s": reading.times_s(h.EARLIEST),
        "latest_s": reading.times_s(h.LATEST),
        "required": reading.parsed(h.REQUIRED, cells.truth),
    }
    values |= _periodic(reading) | {
        "asap": reading.parsed(h.ASAP, cells.truth),
        "mag": _magnitudes(reading),
    }
    values |= {role.name: reading.texts(role) for role in (*_TEXTS, h.PROGRAMME)}
    if (column := reading.used.get("programme")) and column.heading.lower() != "programme":
        del reading.used["programme"]  # A telescope's script may need it under its own heading.
    for role in (*_TEXTS, h.PROGRAMME):
        values[role.name][[text.lower() in cells.BLANK for text in values[role.name]]] = ""
    exposure_at_s, unused = reading.times_s(h.EXPOSURE_AT), reading.unused()
    values |= ties_in(sheet.format, unused, names, values)
    active = reading.parsed(h.ACTIVE, cells.truth) != 0
    sheet.fault(
        values["latest_s"] <= values["earliest_s"],
        "the window ends before it begins; dates change at midnight UTC",
    )
    sheet.fault(
        (values["required"] == 1) & (values["priority"] <= 0) & active & (not question),
        "it is required, but its priority switches it off; give one above 0",
    )
    sheet.fault(
        values["min_visits"] > np.nan_to_num(values["visits"], nan=1),
        "min_visits is more than visits, which is the most in a night",
    )
    owner = _owners(sheet, names, exposure_at_s, values["exposure_s"])
    sound = reading.finish(values["ra_deg"], values["dec_deg"])
    rows, timed = (
        np.unique(owner[sound & sound[owner]]),
        np.flatnonzero(sound & sound[owner] & ~np.isnan(exposure_at_s)),
    )
    timed = timed[np.lexsort((exposure_at_s[timed], owner[timed]))]
    table = ExposureTable(
        np.searchsorted(rows, owner[timed]), exposure_at_s[timed], values["exposure_s"][timed]
    )
    for target in np.unique(owner[timed]).tolist():  # A table's rows may also trace a path.
        own = timed[owner[timed] == target]
        ra_deg, dec_deg = values["ra_deg"][own], values["dec_deg"][own]
        if np.ptp(ra_deg) or np.ptp(dec_deg):
            body[target] = Tabulated(exposure_at_s[own], ra_deg, dec_deg, ra_deg * np.nan)
    return Targets(
        name=names[rows],
        body=body[rows],
        exposure_table=table if len(timed) else None,
        extra={heading: texts[rows] for heading, texts in unused.items()},
        origin=replace(
            reading.origin(rows, question),
            heeded=tuple(
                own
                for own in unused
                if any(h.match(role, own) for role in (h.MAG, h.SLIT, h.PROGRAMME))
                or own.lower() in KECK_KEYS
            ),
        ),
        **{column: numbers[rows] for column, numbers in values.items()},
    )


def _set_aside_what_only_looks_like_ours(reading: Reading) -> None:
    """A transit's duration is no exposure, and the filter of a discovery is not one to use."""
    if "discoverymag" in reading.sheet.headings:
        reading.ignored.add("filter")
    for column in reading.candidates(h.EXPOSURE)[:1]:
        if column.heading.lower().startswith("duration") and column.match.rank:
            if reading.candidates(h.PERIOD):
                reading.sheet.headings[column.place] = f"transit {column.heading}"
            elif column.match.unit is None and not all(
                re.search("[a-z:]|^$", cell) for cell in column.cells
            ):
                raise InputError(
                    f"{reading.sheet.source}: {column.heading} has no unit. If it is the "
                    "exposure, give "
                    f"`columns={{'exposure': '{column.heading}(min)'}}`, or with (s). If not, give "
                    f"`ignore_columns=[{column.heading!r}]`."
                )


def _periodic(reading: Reading) -> Columns:
    """A catalogue's period of 0 is one that is not known."""
    if not (reading.candidates(h.PERIOD) and reading.candidates(h.T0)):
        return {}
    period_s, duration_s = (
        reading.numbers(role, Range(0, 1e12), unit)
        for role, unit in ((h.PERIOD, DAY_S), (h.DURATION, 3600))
    )
    return {
        "period_d": np.where(period_s > 0, period_s / DAY_S, np.nan),
        "t0_bjd": reading.numbers(h.T0, RANGES["t0_bjd"]),
        "duration_h": np.where(duration_s > 0, duration_s / 3600, np.nan),
    }


def _magnitudes(reading: Reading) -> Floats:
    """From the first column that has one. Limits and remarks are passed over, and all travel on."""
    mag = np.full(len(reading.sheet), np.nan)
    for column in reading.candidates(h.MAG):
        own = plain_numbers(column, ".")
        own = each(column, [], cells.number) if own is None else own
        mag = np.where(np.isnan(mag) & ~RANGES["mag"].excludes(own), own, mag)
    return mag


def _bodies(names: Texts, place: Columns, known: Mapping[str, Body], options: Options) -> Texts:
    """An ephemeris comes before a listed position, and that before a planet of the same name."""
    body, unplaced = np.full(len(names), None, object), np.isnan(place["ra_deg"])
    for row in range(len(names)) if known else np.flatnonzero(unplaced).tolist():
        body[row] = known.get(key_of(names[row])) or (
            body_named(names[row]) if unplaced[row] else None
        )
        if body[row]:
            time_s = np.array([parse_time_s("now" if options.date is None else options.date)])
            place["ra_deg"][row], place["dec_deg"][row] = np.degrees(
                erfa.c2s(body[row].direction(time_s)[0])
            )
    return body


def _look_up(sheet: Sheet, names: Texts, ra_deg: Floats, dec_deg: Floats, resolve: bool) -> None:
    """For the rows that have a name and no position."""
    blamed, found = {line for line, _ in sheet.faults}, cache(position_of)
    unplaced = np.isnan(ra_deg).all() and len(sheet.headings) > 2
    advice = ". If RA and dec have other headings, give `columns={'ra': HEADING}`" * bool(unplaced)
    for row in np.flatnonzero(np.isnan(ra_deg) | np.isnan(dec_deg)).tolist():
        if sheet.line(row) in blamed:
            continue
        try:
            if not (names[row] and np.isnan(ra_deg[row]) and np.isnan(dec_deg[row])):
                raise ValueError("has an empty RA or declination; fill it")
            ra_deg[row], dec_deg[row] = found(names[row], resolve)
            sheet.notes.append("Rows without a position were looked up by name.")
        except ValueError as problem:
            sheet.fault([row], f"{names[row] or 'the row'} {problem}{advice}")


def _owners(sheet: Sheet, names: Texts, at_s: Floats, exposure_s: Floats) -> Ints:
    """Rows with a name in common and a time each are one target. Returns each one's first row."""
    timed, owner, first_row = (
        np.flatnonzero(~np.isnan(at_s)),
        np.arange(len(names)),
        dict[str, int](),
    )
    owner[timed] = [first_row.setdefault(names[row], row) for row in timed.tolist()]
    timed = timed[np.lexsort((at_s[timed], owner[timed]))]
    repeated = timed[1:][(np.diff(owner[timed]) == 0) & (np.diff(at_s[timed]) == 0)]
    sheet.fault(
        [*repeated, *timed[np.isnan(exposure_s[timed])]],
        "a table needs exactly one exposure for each time",
    )
    return owner
