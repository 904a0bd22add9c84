"""Rows of cells under a header, with whatever people put around them."""

import csv
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skysched.core.arrays import Texts
from skysched.core.errors import InputError
from skysched.formats import headings as h
from skysched.formats.cells import SPREADSHEET_ERROR, from_spreadsheet_text
from skysched.formats.sheet import TEXT, Options, Sheet, require_at_most

Row = tuple[int, list[str]]
# How many of a row's cells are known headings; 0 unless all the needed ones are there.
HeaderTest = Callable[[Sequence[str]], int]

HEAD = 200  # The lines in which a header is sought.
TRIPLE = r"\d\d?[ \t:]{1,2}\d\d?[ \t:]{1,2}\d\d?(?:\.\d*)?"
_SEPARATORS = ",", ";", "\t", "|", "  ", " "
_UNIT = re.compile(
    "|".join([*h.RA_UNITS, *h.SECONDS, *h.PM_RA_UNITS, "′|″|mag|icrs|j20000?|b19500?"])
)
_NUMBER = re.compile(r"[-+]?(?!2000|1950)\d+[.:]\d")
_MISFIT = (
    "its cells do not fit the {} headings in just one way; put quotes round a cell that holds the "
    "separator, and a - in an empty one"
)
_CELL = r'(?>"[^"]*"|\S+)'


class Header(NamedTuple):
    line: int  # From 1, or 0 for one that was given.
    headings: list[str]
    separator: str


def find_header(
    head: list[str], recognises: HeaderTest, commented: bool, least: int = 2
) -> Header | None:
    """With at least so many known headings. Of comments, the one nearest the data is likely."""
    lines = [pair for pair in enumerate(head, 1) if (pair[1].lstrip()[:1] == "#") == commented]
    found, most = None, 0
    for number, line in reversed(lines) if commented else lines:
        ways = [Header(number, _headings(line, separator), separator) for separator in _SEPARATORS]
        worded = [way for way in ways if not any(map(_NUMBER.match, way.headings))]
        best = max(worded or ways, key=lambda way: _fit(way, head, recognises))
        known = recognises(best.headings) if worded else 0
        if known > most and known >= least + (least == 1 and best.separator == " "):
            found, most = best, known
        elif found and line.strip(",; \t"):  # A title like a header yields only to the next line.
            break
    return found


def given_header(head: list[str], headings: Sequence[str]) -> Header:
    ways = (Header(0, [name.strip().strip("-") for name in headings], s) for s in _SEPARATORS)
    ties = {" ": 0.5, "\t": 0.25}  # These are the least likely to stand within a cell.
    return max(ways, key=lambda way: ties.get(way.separator, 0) + _fit(way, head, len)[-1])


def read_delimited(source: str, lines: Iterable[str], header: Header, options: Options) -> Sheet:
    below, spaced = islice(lines, header.line, None), header.separator.startswith(" ")
    rows = _spaced_rows(below, header) if spaced else _csv_rows(source, below, header)
    sheet = sheet_of_rows(source, header.headings, rows, options, exact=spaced)
    sheet.separator = header.separator
    return sheet


def sheet_of_rows(
    source: str, headings: list[str], rows: Iterable[Row], options: Options, exact: bool = False
) -> Sheet:
    """With `exact`, an empty cell cannot show, so a short row cannot be read."""
    width, faults, comments, given = len(headings), [], 0, headings
    kept, lines = list[list[str]](), array("q")
    blocks = {n: list[Texts]() for n, name in enumerate(headings) if name not in options.unread}

    def store() -> None:
        block = np.array(kept, TEXT).reshape(-1, width)
        for place, parts in blocks.items():
            parts.append(block[:, place].copy())
        kept.clear()

    angles = {heading for heading in headings if h.match(h.RA, heading) or h.match(h.DEC, heading)}
    probe = next((n for n, heading in enumerate(headings) if heading in angles), 0)
    for line, cells in rows:
        first = cells[0].strip() if cells else ""
        units = not lines and _are_units(cells)
        if units and (not exact or len(cells) in (width, width - (not _word(first)))):
            pairs = zip(headings, [c.strip("#[]()- ") for c in cells] + [""] * width, strict=False)
            headings = [f"{name} [{unit}]".strip() if unit else name for name, unit in pairs]
        elif units:  # They cannot be placed. Those of angles are asked for where they matter.
            faults += [(line, _MISFIT.format(width))] * bool(re.search("min|1950", str(cells)))
        elif first[:1] == "#" and not SPREADSHEET_ERROR.match(first):
            comments += bool(lines) or len(cells) == width
        elif cells == given or (first[:1] in "-=:`+" and not "".join(cells).strip("-=:+` \t")):
            continue
        elif (
            lines
            and len(angles) > 1
            and not (len(cells) == width and cells[probe][:1].isdigit())
            and angles.issubset(cells)
        ):
            raise InputError(f"{source}, line {line}: another table begins. Give each a file.")
        elif len(cells) != width and (exact or any(map(str.strip, cells[width:]))):
            faults.append((line, _MISFIT.format(width)))
        else:
            kept.append(cells if len(cells) == width else (cells + [""] * width)[:width])
            lines.append(line)
            if len(kept) == 20_000:  # Python's strings take four times the room of NumPy's.
                require_at_most(len(lines), source, options)
                store()
    store()
    columns: list[NDArray[Any]] = [np.broadcast_to(np.nan, len(lines))] * width
    for place in list(blocks):
        column = columns[place] = np.concatenate(blocks.pop(place))
        guarded = np.flatnonzero(np.strings.startswith(column, "'"))
        column[guarded] = [from_spreadsheet_text(text) for text in column[guarded]]
    notes = [f"Lines that begin with # were skipped: {comments}."] * bool(comments)
    return Sheet(source, headings, columns, np.array(lines, int), notes, faults)


def _word(cell: str) -> str:
    return re.sub(r"[^\w′″]|_", "", cell.lower().replace("°", "deg"))


def _are_units(cells: list[str]) -> bool:
    words = [*map(_word, cells)]
    known = sum(bool(_UNIT.fullmatch(word)) for word in words)
    numbers = any(re.fullmatch(r"\d[\d′″deghmrstz]*", word) for word in words)
    return known >= 1 + (words[:1] != [""] and words != ["min"]) and not numbers


def _fit(header: Header, head: list[str], recognises: HeaderTest) -> tuple[int, ...]:
    """How many headings this separator reveals, and how many rows then have as many cells."""
    known, (line, headings, separator) = recognises(header.headings), header
    rows = known and sum(len(_cells(row, separator)) == len(headings) for row in head[line:])
    return known > 1 and separator in ",;|", known, separator[0] != " ", rows


def _headings(line: str, separator: str) -> list[str]:
    headings = list[str]()
    for cell in _cells(line, separator):
        if separator == " " and headings and cell[:1] in "([" and _UNIT.fullmatch(_word(cell)):
            headings[-1] += f" {cell}"
        else:
            headings.append(cell)
    return headings


def _cells(line: str, separator: str) -> list[str]:
    line = line.lstrip(" ").removeprefix("#")[:100_000].replace("\0", "")
    if separator[0] != " ":
        reader = csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]
    found = re.findall(_CELL, line) if separator == " " else re.split(r"\s{2,}|\t", line.strip())
    return [cell.strip('"') for cell in found]


def _csv_rows(source: str, lines: Iterable[str], header: Header) -> Iterator[Row]:
    ended = chain(lines, ["\n", "\0\n"])  # An open quote swallows this last line.
    reader, line = csv.reader(ended, delimiter=header.separator, skipinitialspace=True), 1
    with suppress(csv.Error):
        for cells in reader:
            if cells == ["\0"]:
                return
            if cells and cells[-1].endswith("\0\n"):
                break
            yield header.line + line, cells
            line = reader.line_num + 1
    raise InputError(f"{source}, line {header.line + line}: close the quotes.")


def _spaced_rows(lines: Iterable[str], header: Header) -> Iterator[Row]:
    """A name, an angle or a last remark may hold spaces, if the position is then unmistakable."""
    headings = header.headings
    angle = [any(h.match(role, heading) for role in (h.RA, h.DEC)) for heading in headings]
    remark = not any(h.match(role, headings[-1]) for role in h.ALL[1:])
    names = [
        (found.preference, n) for n, own in enumerate(headings) if (found := h.match(h.NAME, own))
    ]

    def pattern(position: str, name: str) -> re.Pattern[str]:
        parts = [position if is_angle else _CELL for is_angle in angle]
        for _, place in sorted(names)[:1]:
            parts[place] = rf'"[^"]*"|\S+(?: [^\s.:]+){name}'
        last = r"(?:\s+(.*))?" if remark else rf"\s+({parts[-1]})"
        return re.compile(r"\s+".join(f"({part})" for part in parts[:-1]) + last)

    # The shortest name and the longest must give one reading.
    positions = rf"[-+−]?{TRIPLE}", r"[-+−]?\d+[.:hd]\S*"
    pairs = [(pattern(p, "*?"), pattern(p, "*")) for p in positions if any(angle)]
    for number, line in enumerate(lines, header.line + 1):
        line = line.strip() if remark else re.split(r"\s#\s", line.strip())[0]
        cells, wide = _cells(line, " "), _cells(line, "  ")
        if len(headings) == 1:
            cells = [line]
        elif line[:1] == "#":
            cells = ["#" + "".join(cells[:1]), *cells[1:]]
        elif len(wide) == len(headings):
            cells = wide
        elif pair := next((pair for pair in pairs if pair[0].fullmatch(line[:2000])), None):
            ways = filter(None, (way.fullmatch(line[:2000]) for way in pair))
            spread, other = ([cell.strip('"') for cell in way.groups("")] for way in ways)
            clear = spread == other and (len(cells) != len(headings) or spread == cells)
            cells = spread if clear else ["?"]
        yield number, cells
