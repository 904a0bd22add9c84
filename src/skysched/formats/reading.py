"""Giving a sheet's columns their meanings, and collecting every fault on the way."""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skysched.core.arrays import Columns, Floats, Ints, Mask, Texts
from skysched.core.errors import InputError, suggest
from skysched.core.times import (
    CLOCK,
    FIRST_TIME_S,
    LAST_TIME_S,
    ZONES_H,
    clock_s,
    day_comes_first,
    parse_datetime,
    plain_times_s,
    timestamp_s,
    zone_named,
)
from skysched.formats import cells
from skysched.formats import headings as h
from skysched.formats.angles import join_angles
from skysched.formats.delimited import HEAD
from skysched.formats.headings import Match, Role
from skysched.formats.opening import Source, open_sheet
from skysched.formats.sheet import TEXT, Options, require_at_most, texts_of
from skysched.model.calendar import date_of, noon_s
from skysched.model.columns import Range
from skysched.model.origin import Origin

Faults = list[tuple[int, str]]


class Column(NamedTuple):
    place: int
    heading: str
    values: NDArray[Any]
    match: Match

    @property
    def cells(self) -> Texts:
        return texts_of(self.values)

    def cell(self, row: int) -> str:
        return str(texts_of(self.values[row : row + 1])[0])


class Reading:
    """A table read for some roles. Its header must have every role in one of the `needed` sets.

    A role's column is chosen by its heading alone, so no cell changes how the others are read.
    """

    def __init__(
        self,
        source: Source,
        roles: Sequence[Role],
        needed: Sequence[Sequence[Role]],
        options: Options,
    ) -> None:
        self._roles, self._needed, self.options = roles, needed, options
        self._chosen = {
            self._role_named(key): (key, heading) for key, heading in options.columns.items()
        }
        self.ignored = {_spaced(heading) for heading in options.ignore_columns}
        self.sheet = sheet = open_sheet(source, self._known_headings, options)
        self.used: dict[str, Column] = {}
        require_at_most(len(sheet), sheet.source, options)
        join_angles(sheet)
        if absent := sorted(self.ignored - set(map(_spaced, sheet.headings))):
            raise InputError(
                f"{sheet.source} has no column {absent[0]!r}. {suggest(absent[0], sheet.headings)}"
            )
        self.bare = sheet.headings == [""]
        if (
            len(sheet)
            and self.bare
            and [h.NAME] in map(list, needed)
            and not any(
                re.search(r"[,;\t|]|\d[.:]\d+\s+[-+]?\d", t) for t in sheet.columns[0][:HEAD]
            )
        ):
            sheet.headings = ["name"]
        if (lacking := self._lacking(sheet.headings, self._chosen)) and (
            len(sheet) or sheet.faults or (not self.bare and sheet.headings)
        ):
            sheet.sound_rows(skip_bad_rows=bool(len(sheet)))
            seen = str(sheet.columns[0][0]) if self.bare else ", ".join(sheet.headings)
            role = (self._lacking(re.split(r"\s*[,;|\t]\s*", seen), self._chosen) or lacking)[0]
            raise InputError(
                f"{sheet.source} has no column "
                f"{self._chosen.get(role, [f'for {role.name}'])[-1]}: it "
                f"begins {seen[:300]!r}. Head the column {role.name}, or give "
                f"`columns={{{role.name!r}: HEADING}}`. For a file with no header, name "
                "its columns "
                "in order, as in `headings=['name', 'ra', 'dec', '-']`."
            )

    def candidates(self, role: Role) -> list[Column]:
        """The columns that could play the role and are not empty, the likeliest first."""
        sheet = self.sheet
        found = [
            Column(n, sheet.headings[n], sheet.columns[n], matched)
            for n, matched in self._matches(role, sheet.headings)
        ]
        filled = [column for column in found if len(found) == 1 or column.cells.any()]
        return sorted(filled or found[:1], key=lambda column: column.match.preference)

    def texts(self, role: Role) -> Texts:
        """An empty cell is filled from the next likeliest column."""
        texts = np.full(len(self.sheet), "", object)
        for column in self.candidates(role):
            self.used.setdefault(role.name, column)
            clean = cache(
                lambda cell: cell.replace("\xa0", " ").strip("\0")
            )  # Equal texts are then one.
            texts[texts == ""] = [*map(clean, column.cells[texts == ""])]
        for text in filter(cells.SPREADSHEET_ERROR.match, set(texts)):
            self.sheet.fault(texts == text, f"{role.name} is {text}; type its value")
        return texts

    def numbers(self, role: Role, allowed: Range, unit: float = 1.0) -> Floats:
        """`unit` applies where the heading gives none."""

        def read(column: Column, faults: Faults) -> Floats:
            scale, mark = abs(column.match.unit or unit), self.decimal_mark
            if (plain := plain_numbers(column, mark)) is not None:
                return plain * scale
            if role.units is h.SECONDS:
                return each(column, faults, partial(cells.seconds, unit_s=scale, decimal_mark=mark))
            return each(column, faults, partial(cells.number, decimal_mark=mark)) * scale

        return self.values(role, read, allowed)

    def parsed(self, role: Role, parse: Callable[[str], float]) -> Floats:
        return self.values(role, lambda column, faults: each(column, faults, parse))

    def times_s(self, role: Role) -> Floats:
        def read(column: Column, faults: Faults) -> Floats:
            zone = re.search(
                "|".join(["local", *(name for name in ZONES_H if ZONES_H[name])]),
                column.match.remarks,
            )
            for dates in self.candidates(h.DATE)[:1]:
                pairs = zip(dates.cells, column.cells, strict=True)
                dated = [f"{d} {t}".strip() if CLOCK.fullmatch(t) else t for d, t in pairs]
                column = column._replace(values=np.array(dated, TEXT))
            times_s = None if zone else plain_times_s(column.cells)
            if times_s is None:
                times_s = each(
                    column, faults, partial(self._time_s, zone=zone[0] if zone else "utc")
                )
            for row in np.flatnonzero((times_s < FIRST_TIME_S) | (times_s > LAST_TIME_S)).tolist():
                faults.append((row, f"{column.heading} is {column.cell(row)!r}; use 1972 to 2100"))
            return times_s

        return self.values(role, read, tolerance=1)

    def _time_s(self, text: str, zone: str) -> float:
        site, date, bare = self.options.site, self.options.date, re.sub(r"(?i)\s*local$", "", text)
        clock = CLOCK.fullmatch(text) if len(text) < 30 else None
        zone = "local" if bare != text else (clock and clock[5]) or zone
        if site is None and zone == "local":
            raise ValueError("is a local time; give `telescope=NAME`")
        tzinfo = zone_named(zone, site.zone if site else dt.UTC)
        if clock is None:
            return timestamp_s(parse_datetime(bare, self._day_comes_first), tzinfo)
        if site is None or date is None:
            raise ValueError("has no date; add one, or give `telescope=NAME` and `date=DATE`")
        return clock_s(clock, noon_s(site, date_of(site, date)), tzinfo)

    def values(
        self,
        role: Role,
        read: Callable[[Column, Faults], Floats],
        allowed: Range | None = None,
        tolerance: float = 0,
    ) -> Floats:
        """The role's values, NaN where blank. Columns with as good a heading must agree."""
        if not (candidates := self.candidates(role)):
            return np.full(len(self.sheet), np.nan)
        column, *rivals = candidates
        if column.match.unknown and column.match.unit is None:
            raise InputError(
                f"{self.sheet.source}: the heading {column.heading!r} has a unit or remark, "
                f"{column.match.unknown!r}, that is not known. Head the column {role.name}"
                f", or give `ignore_columns=[{column.heading!r}]`."
            )
        self.used[role.name], faults = column, Faults()
        values = read(column, faults)
        for row in np.flatnonzero(allowed.excludes(values)).tolist() if allowed else ():
            faults.append((row, f"{column.heading} is {column.cell(row)!r}; give {allowed}"))
        for rival in (r for r in rivals if r.match.preference == column.match.preference):
            others = read(rival, [])
            differ = (np.abs(others - values) > tolerance) & ~(
                allowed.excludes(others) if allowed else np.False_
            )
            for row in np.flatnonzero(differ).tolist():
                both = (
                    f"{column.heading} is {column.cell(row)!r} but {rival.heading} is "
                    f"{rival.cell(row)!r}"
                )
                faults.append(
                    (row, f"{both}; choose one with `columns={{{role.name!r}: HEADING}}`")
                )
        for row, text in faults:
            self.sheet.fault([row], text)
            values[row] = np.nan
        return values

    def finish(self, *filled: Floats, may_be_empty: bool = False) -> Mask:
        """The rows to keep. Raises InputError for the faults found, or for a table without rows."""
        sheet, blamed = self.sheet, len(self.sheet.faults)
        if filled and not blamed:
            sheet.fault(np.isnan(filled).any(axis=0), "a cell that is needed is empty; fill it")
        sound = sheet.sound_rows(self.options.skip_bad_rows) & ~np.isnan(np.sum(filled, axis=0))
        if not (sound.any() or may_be_empty):
            raise InputError(f"{sheet.source} has no rows that can be read. Add some.")
        finish: Mask = sound
        return finish

    def origin(self, kept: Mask | Ints, question: str = "") -> Origin:
        sheet, headings = self.sheet, {role: column.heading for role, column in self.used.items()}
        return Origin(
            sheet.source,
            sheet.lines,
            headings,
            tuple(dict.fromkeys(sheet.notes)),
            sheet.format,
            question,
        ).take(kept)

    def unused(self) -> Columns:
        taken, unused = {column.place for column in self.used.values()}, dict[str, Any]()
        for place, (heading, column) in enumerate(
            zip(self.sheet.headings, self.sheet.columns, strict=True)
        ):
            if place not in taken and (heading or texts_of(column).any()):
                name = heading if heading and heading not in unused else f"{heading}_{place + 1}"
                unused[name] = column if column.dtype == object else texts_of(column).astype(object)
        return unused

    @cached_property
    def decimal_mark(self) -> str | None:
        """Coordinates never have thousands, so they show the decimal mark. It is ? if in doubt."""
        text = "".join(
            "".join(texts_of(c.values[:999])) for r in (h.RA, h.DEC) for c in self.candidates(r)
        )
        marks = [mark for mark in ",." if mark in text]
        if len(marks) == 1:
            return marks[0]
        return "?" if marks or self.sheet.separator == ";" else None

    @cached_property
    def _day_comes_first(self) -> bool | None:
        dated = (c for role in self._roles if "utc" in role.name for c in self.candidates(role))
        return day_comes_first([cell for column in dated for cell in column.cells])

    def _role_named(self, key: str) -> Role:
        for role in self._roles:
            if key == role.name or h.match(role, key):
                return role
        raise InputError(
            f"No column can be {key!r} here. {suggest(key, (r.name for r in self._roles))}"
        )

    def _matches(self, role: Role, headings: Sequence[str]) -> list[tuple[int, Match]]:
        if role in self._chosen:
            key, chosen = self._chosen[role]
            stems = [_spaced(re.split(r"[(\[]", name)[0]) for name in (chosen, *headings)]
            places = [n for n, own in enumerate(headings) if _spaced(own) == _spaced(chosen)]
            places += [n for n, stem in enumerate(stems[1:]) if stem == stems[0]]
            return [(n, _chosen_match(role, key, chosen, headings[n])) for n in places[:1]]
        reserved = self.ignored | {_spaced(heading) for _, heading in self._chosen.values()}
        matches = (
            (n, h.match(role, own))
            for n, own in enumerate(headings)
            if _spaced(own) not in reserved
        )
        found = [(place, matched) for place, matched in matches if matched]
        return found or (self._matches(h.DATE, headings) if role is h.START else [])

    def _lacking(self, headings: Sequence[str], chosen: Iterable[Role] = ()) -> list[Role]:
        """Half a position is a slip, even where names alone would do."""
        present = [
            role for role in (h.RA, h.DEC) if role in self._roles and self._matches(role, headings)
        ]
        needed = [[h.RA, h.DEC]] if len(present) == 1 else self._needed
        ways = [
            [role for role in (*chosen, *roles) if not self._matches(role, headings)]
            for roles in needed
        ]
        return ways[0] if all(ways) else []

    def _known_headings(self, headings: Sequence[str]) -> int:
        if len(headings) > 2000 or self._lacking(headings):
            return 0
        return sum(bool(self._matches(role, headings)) for role in self._roles)


@cache
def _chosen_match(role: Role, key: str, chosen: str, own: str) -> Match:
    """A unit, frame or zone may be added to the heading, stand in it, or be in the role's name."""
    nameless = replace(role, aliases="x", optional=False)
    ends = (
        re.search(r"(?i)[(\[].*|[\W_](?:[a-z]{3,}|hr|ms)$|\d{4}$", name) for name in (chosen, own)
    )
    ways = [
        *(h.match(nameless, f"x {end[0]}") for end in ends if end),
        h.match(role, own),
        h.match(role, key),
    ]
    told = [way for way in ways if way]
    unknown = "" if key == role.name else next((way.unknown for way in told if way.unknown), "")
    unit = next((way.unit for way in told if way.unit), None)
    return Match(0, unit, "".join(way.remarks for way in told), unknown)


def _spaced(heading: str) -> str:
    return " ".join(heading.lower().split())


def plain_numbers(column: Column, decimal_mark: str | None = ".") -> Floats | None:
    """The quick way, for a column of nothing but ordinary numbers and empty cells."""
    values = column.values
    with suppress(ValueError):
        if values.dtype.kind not in "fiu":
            texts = column.cells
            if decimal_mark in (",", "?") or (np.strings.find(texts, "_") >= 0).any():
                return None
            texts[texts == ""], values = "nan", texts
        if not np.isinf(numbers := values.astype(float)).any():
            return numbers
    return None


def each(column: Column, faults: Faults, parse: Callable[[str], float]) -> Floats:
    values = np.full(len(column.values), np.nan)
    for row, text in enumerate(column.cells.tolist()):
        if text.lower() not in cells.BLANK:
            try:
                values[row] = parse(text)
            except (ValueError, OverflowError) as problem:
                faults.append((row, f"{column.heading} {text!r} {problem}"))
    return values
