"""Rows of cells under a header, with whatever people put around them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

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
_UNIT = re.compile("|".join([*h.RA_UNITS, *h.SECONDS, *h.PM_RA_UNITS, "′", "″", "mag"]))
_CELL, _NAME = r'"[^"]*"|\S+', r'"[^"]*"|\S+(?: [^\s.:]+)*?'


class Header(NamedTuple):
    line: int  # From 1, or 0 for one that was given.
    headings: list[str]
    separator: str


def find_header(
    head: list[str], recognises: HeaderTest, commented: bool, least: int = 2
) -> Header | None:
    """With at least so many known headings. Of comments, the one nearest the data is likely."""
    lines = [
        (n, line) for n, line in enumerate(head, 1) if line.lstrip().startswith("#") == commented
    ]
    for number, line in reversed(lines) if commented else lines:
        if not re.search(r"(?<![\w(])(?!2000|1950)\d+[.:]\d", line):
            ways = [Header(number, _cells(line, separator), separator) for separator in _SEPARATORS]
            best = max(ways, key=lambda way: _fit(way, head, recognises))
            if recognises(best.headings) >= least + (least == 1 and best.separator == " "):
                return best
    return None


def given_header(head: list[str], headings: Sequence[str]) -> Header:
    ways = (Header(0, [name.strip().strip("-") for name in headings], s) for s in _SEPARATORS)
    return max(ways, key=lambda way: (way.separator == " ") / 2 + _fit(way, head, len)[2])


def read_delimited(source: str, lines: Iterable[str], header: Header, options: Options) -> Sheet:
    below, spaced = islice(lines, header.line, None), header.separator.startswith(" ")
    rows = _spaced_rows(below, header) if spaced else _csv_rows(source, below, header)
    return sheet_of_rows(source, header.headings, rows, options, exact=spaced)


def sheet_of_rows(
    source: str, headings: list[str], rows: Iterable[Row], options: Options, exact: bool = False
) -> Sheet:
    """With `exact`, an empty cell cannot show, so a short row cannot be read."""
    width, faults, comments = len(headings), [], 0
    blocks, kept, lines = list[Texts](), list[list[str]](), list[int]()
    for line, cells in rows:
        first = cells[0].strip() if cells else ""
        if not lines and len(cells) <= width and _are_units(cells):
            pairs = zip_longest(headings, (cell.strip("#[]()- ") for cell in cells), fillvalue="")
            headings = [
                f"{heading} [{unit}]".strip() if unit else heading for heading, unit in pairs
            ]
        elif first[:1] == "#" and not SPREADSHEET_ERROR.match(first):
            comments += bool(lines) or len(cells) == width
        elif cells == headings or (first[:1] in "-=:`+" and not "".join(cells).strip("-=:+` \t")):
            continue
        elif len(cells) != width and (exact or any(map(str.strip, cells[width:]))):
            cure = "put quotes round a cell that holds the separator, and a - in an empty one"
            faults.append(
                (line, f"its cells do not fit the {width} headings in just one way; {cure}")
            )
        else:
            kept.append(cells if len(cells) == width else (cells + [""] * width)[:width])
            lines.append(line)
            if len(kept) == 20_000:  # Python's strings take four times the room of NumPy's.
                require_at_most(len(lines), source, options)
                blocks.append(np.array(kept, TEXT))
                kept.clear()
    blocks.append(np.array(kept, TEXT).reshape(-1, width))
    columns = [np.concatenate([block[:, place] for block in blocks]) for place in range(width)]
    for column in columns:
        guarded = np.flatnonzero(np.strings.startswith(column, "'"))
        column[guarded] = [from_spreadsheet_text(text) for text in column[guarded]]
    notes = [f"Lines that begin with # were skipped: {comments}."] * bool(comments)
    return Sheet(source, headings, columns, np.array(lines, int), notes, faults)


def _are_units(cells: list[str]) -> bool:
    words = [re.sub(r"[^\w′″]|_", "", cell.lower().replace("°", "deg")) for cell in cells]
    known = sum(bool(_UNIT.fullmatch(word)) for word in words)
    return known >= (2 if words[:1] != [""] else 1) and not any(
        word[:1].isdigit() for word in words
    )


def _fit(header: Header, head: list[str], recognises: HeaderTest) -> tuple[int, bool, int]:
    """How many headings this separator reveals, and how many rows then have as many cells."""
    known, below = recognises(header.headings), head[header.line :]
    return (
        known,
        header.separator[0] != " ",
        known and sum(len(_cells(row, header.separator)) == len(header.headings) for row in below),
    )


def _cells(line: str, separator: str) -> list[str]:
    line = line.lstrip(" ").removeprefix("#")[:100_000].replace("\0", "")
    if separator.startswith(" "):
        found = (
            re.findall(_CELL, line) if separator == " " else re.split(r"\s{2,}|\t", line.strip())
        )
        return [cell.strip('"') for cell in found]
    return [
        cell.strip()
        for cell in next(
            csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
        )
    ]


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
    patterns = []
    for position in (rf"[-+−]?{TRIPLE}", r"[-+−]?\d+[.:hd]\S*"):
        parts = [
            position if is_angle else _NAME if h.match(h.NAME, heading) else _CELL
            for heading, is_angle in zip(headings, angle, strict=True)
        ]
        last = r"(?:\s+(.*))?" if remark else rf"\s+({parts[-1]})"
        patterns.append(re.compile(r"\s+".join(f"({part})" for part in parts[:-1]) + last))
    for number, line in enumerate(lines, header.line + 1):
        cells, wide = _cells(line, " "), _cells(line, "  ")
        if len(headings) == 1 or line.lstrip().startswith("#"):
            yield (
                number,
                [line.strip()] if len(headings) == 1 else ["#" + "".join(cells[:1]), *cells[1:]],
            )
            continue
        found = next(filter(None, (p.fullmatch(line.strip()[:2000]) for p in patterns)), None)
        spread = [cell.strip('"') for cell in found.groups("")] if found and any(angle) else cells
        if len(wide) == len(headings):
            yield number, wide
        else:
            yield number, ["?"] if len(cells) == len(headings) and spread != cells else spread
