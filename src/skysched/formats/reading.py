"""Giving a sheet's columns their meanings, and collecting every fault on the way."""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from skysched.core.arrays import Columns, Floats, Texts
from skysched.core.errors import InputError, suggest
from skysched.core.times import (
    CLOCK,
    FIRST_TIME_S,
    LAST_TIME_S,
    TimeLike,
    clock_s,
    day_comes_first,
    parse_date,
    parse_datetime,
    plain_times_s,
    timestamp_s,
)
from skysched.formats import cells
from skysched.formats.headings import DATE, DEC, RA, SECONDS, START, Match, Role, match
from skysched.formats.opening import Source, open_sheet
from skysched.model.calendar import noon_s
from skysched.model.targets import Range
from skysched.telescope.description import Site

Faults = list[tuple[int, str]]


class NoHeaderError(InputError):
    """No line of a text file is a header that we know."""

    def __init__(self, message: str, lines: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.lines = lines


class Column(NamedTuple):
    place: int
    heading: str
    cells: Sequence[str]
    match: Match


class Reading:
    """A table read for some roles.

    Every row must fill the `needed` roles, and the header must have `one_of` those. `columns`
    names the heading for a role. `site` and `date` place local times and bare times of day.
    """

    def __init__(
        self,
        source: Source,
        roles: Sequence[Role],
        needed: Sequence[Role],
        columns: Mapping[str, str] | None = None,
        site: Site | None = None,
        date: TimeLike = None,
        one_of: Sequence[Role] = (),
    ) -> None:
        self._roles, self._site, self._date = roles, site, date
        self._needed, self._one_of = needed, one_of
        self._chosen = {self._role_named(key): heading for key, heading in (columns or {}).items()}
        self.sheet = sheet = open_sheet(source, self._known_headings)
        self.used: dict[str, Column] = {}
        if lacking := self._lacking(sheet.headings, self._chosen):
            sheet.raise_faults()
            lines = sheet.columns[0] if sheet.headings == [""] else None
            seen = ", ".join(sheet.headings if lines is None else lines[:1])
            lacking = self._lacking(re.split(r"\s*[,;|\t]\s*", seen), self._chosen) or lacking
            role = lacking[0]
            message = (
                f"{sheet.source} has no column {self._chosen.get(role) or 'for ' + role.name}: "
                + (f"it begins {seen[:300]!r}. " if seen else "it has no header. ")
                + f"Head the column {role.name}"
                + f", or give --column {role.name}=HEADING" * (RA in needed or columns is not None)
                + "."
            )
            raise InputError(message) if lines is None else NoHeaderError(message, lines)

    def candidates(self, role: Role) -> list[Column]:
        """The columns that could play the role and are not empty, the likeliest first."""
        sheet = self.sheet
        found = [
            Column(place, sheet.headings[place], sheet.columns[place], matched)
            for place, matched in self._matches(role, sheet.headings)
        ]
        filled = [column for column in found if any(column.cells)]
        return sorted(filled or found[:1], key=lambda column: column.match.rank)

    def texts(self, role: Role) -> Texts:
        for column in self.candidates(role)[:1]:
            self.used[role.name] = column
            return np.array(
                [cell.replace("\xa0", " ").strip("\0") for cell in column.cells], object
            )
        return np.full(len(self.sheet), "", object)

    def numbers(self, role: Role, allowed: Range, unit: float = 1.0) -> Floats:
        """`unit` applies where the heading gives none."""

        def read(column: Column, faults: Faults) -> Floats:
            scale, mark = column.match.unit or unit, self._decimal_mark
            if mark != "," and (plain := plain_numbers(column.cells)) is not None:
                return plain * scale
            if role.units is SECONDS:
                return each(column, faults, partial(cells.seconds, unit_s=scale, decimal_mark=mark))
            return each(column, faults, partial(cells.number, decimal_mark=mark)) * scale

        return self.values(role, read, allowed)

    def parsed(self, role: Role, parse: Callable[[str], float]) -> Floats:
        return self.values(role, lambda column, faults: each(column, faults, parse))

    def times_s(self, role: Role) -> Floats:
        def read(column: Column, faults: Faults) -> Floats:
            local = "local" in column.match.remarks
            for dates in self.candidates(DATE)[:1]:
                pairs = zip(dates.cells, column.cells, strict=True)
                dated = [f"{d} {t}".strip() if CLOCK.fullmatch(t) else t for d, t in pairs]
                column = column._replace(cells=dated)
            times_s = None if local else plain_times_s(column.cells)
            if times_s is None:
                times_s = each(column, faults, partial(self._time_s, local=local))
            for row in np.flatnonzero((times_s < FIRST_TIME_S) | (times_s > LAST_TIME_S)).tolist():
                faults.append((row, f"{column.heading} is {column.cells[row]!r}; use 1972 to 2100"))
            return times_s

        return self.values(role, read, tolerance=1)

    def _time_s(self, text: str, local: bool) -> float:
        bare = text[:-5].rstrip() if text[-5:].lower() == "local" else text
        zone: dt.tzinfo = dt.UTC
        if local or bare != text:
            if self._site is None:
                raise ValueError("is a local time; give --telescope")
            zone = self._site.zone
        if len(bare) < 20 and (clock := CLOCK.fullmatch(bare)):
            if self._site is None or self._date is None:
                raise ValueError("has no date; add one, or give --telescope and --date")
            return clock_s(
                clock, noon_s(self._site, parse_date(self._date)), dt.UTC if clock[5] else zone
            )
        return timestamp_s(parse_datetime(bare, self._day_comes_first), zone)

    def values(
        self,
        role: Role,
        read: Callable[[Column, Faults], Floats],
        allowed: Range | None = None,
        tolerance: float = 0,
    ) -> Floats:
        """The role's values, NaN where blank. Columns that share a role must agree."""
        readings = []
        for column in self.candidates(role):
            faults: Faults = []
            values = read(column, faults)
            self._check(role, column, values, allowed, faults)
            readings.append((column, values, faults))
        if not readings:
            return np.full(len(self.sheet), np.nan)
        readings.sort(key=lambda reading: len(reading[2]))
        (column, values, faults), *rivals = readings
        self.used[role.name] = column
        self.sheet.faults += [(self.sheet.line(row), text) for row, text in faults]
        for rival, others, _ in (reading for reading in rivals if not reading[2]):
            for row in np.flatnonzero(np.abs(others - values) > tolerance)[:1]:
                self.fault(
                    int(row),
                    f"{column.heading} is {column.cells[row]!r} but {rival.heading} is "
                    f"{rival.cells[row]!r}; choose one with --column {role.name}=HEADING",
                )
        return values

    def fault(self, row: int, text: str) -> None:
        self.sheet.faults.append((self.sheet.line(row), text))

    def finish(self) -> None:
        """Raise InputError for the faults found, or for a table without rows."""
        self.sheet.raise_faults()
        if not len(self.sheet):
            raise InputError(f"{self.sheet.source} has a header and no rows. Add some.")

    def unused(self) -> Columns:
        taken, unused = {column.place for column in self.used.values()}, Columns()
        for place, heading in enumerate(self.sheet.headings):
            if place not in taken and (heading or any(self.sheet.columns[place])):
                name = heading if heading and heading not in unused else f"{heading}_{place + 1}"
                unused[name] = np.array(self.sheet.columns[place], object)
        return unused

    def _check(
        self, role: Role, column: Column, values: Floats, allowed: Range | None, faults: Faults
    ) -> None:
        if column.match.unknown and column.match.unit is None:
            raise InputError(
                f"{self.sheet.source}: the heading {column.heading!r} has a unit or remark, "
                f"{column.match.unknown!r}, that is not known. Head the column {role.name}."
            )
        if role in self._needed:
            blank = set(np.flatnonzero(np.isnan(values)).tolist()) - {row for row, _ in faults}
            faults += [
                (row, f"{column.heading} is empty; fill it or drop the row") for row in blank
            ]
        for row in np.flatnonzero(allowed.excludes(values)).tolist() if allowed else ():
            faults.append((row, f"{column.heading} is {column.cells[row]!r}; give {allowed}"))

    @cached_property
    def _decimal_mark(self) -> str | None:
        """Coordinates never have thousands, so they show the file's decimal mark."""
        text = "".join(
            cell for r in (RA, DEC) for c in self.candidates(r) for cell in c.cells[:999]
        )
        return "," if "," in text else "." if "." in text else None

    @cached_property
    def _day_comes_first(self) -> bool | None:
        dated = (c for role in self._roles if "utc" in role.name for c in self.candidates(role))
        return day_comes_first([cell for column in dated for cell in column.cells])

    def _role_named(self, key: str) -> Role:
        for role in self._roles:
            if match(role, key) or key == role.name:
                return role
        names = (role.name for role in self._roles)
        raise InputError(f"No column can be {key!r} here. {suggest(key, names)}")

    def _matches(self, role: Role, headings: Sequence[str]) -> list[tuple[int, Match]]:
        chosen = self._chosen.get(role)
        if chosen is not None:
            places = [i for i, h in enumerate(headings) if h.lower() == chosen.strip().lower()]
            # The unit may still stand in the heading's brackets or at its end.
            tail = "".join(chosen.partition("(")[1:] or chosen.partition("[")[1:])
            spellings = (chosen, role.aliases.split()[0] + tail, role.name)
            matched = next(
                filter(None, (match(role, s) for s in spellings)), Match(0, None, "", "")
            )
            return [(place, matched) for place in places[:1]]
        reserved = {heading.lower() for heading in self._chosen.values()}
        matches = ((i, match(role, h)) for i, h in enumerate(headings) if h.lower() not in reserved)
        found = [(place, matched) for place, matched in matches if matched]
        return found or (self._matches(DATE, headings) if role is START else [])

    def _lacking(self, headings: Sequence[str], chosen: Iterable[Role] = ()) -> list[Role]:
        lacking = [role for role in (*chosen, *self._needed) if not self._matches(role, headings)]
        if not any(self._matches(role, headings) for role in self._one_of):
            lacking += self._one_of
        return lacking

    def _known_headings(self, headings: Sequence[str]) -> int:
        if len(headings) > 2000 or self._lacking(headings):
            return 0
        return sum(bool(self._matches(role, headings)) for role in self._roles)


def plain_numbers(texts: Sequence[str]) -> Floats | None:
    """The quick way, for a column of nothing but ordinary numbers and empty cells."""
    with suppress(ValueError):
        values = np.array([float(text or "nan") for text in texts])
        if not np.isinf(values).any() and "_" not in "".join(texts):
            return values
    return None


def each(column: Column, faults: Faults, parse: Callable[[str], float]) -> Floats:
    values = np.full(len(column.cells), np.nan)
    for row, text in enumerate(column.cells):
        if text.lower() not in cells.BLANK:
            try:
                values[row] = parse(text)
            except (ValueError, OverflowError) as problem:
                faults.append((row, f"{column.heading} {text!r} {problem}"))
    return values
