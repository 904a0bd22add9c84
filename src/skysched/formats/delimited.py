"""Rows of cells under a header, with whatever people put around them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from skysched.core.errors import InputError
from skysched.formats.cells import from_spreadsheet_text
from skysched.formats.headings import DEGREES, MAS_A_YEAR, RA_UNITS, SECONDS
from skysched.formats.sheet import Sheet, require_at_most

Row = tuple[int, list[str]]
# How many of a row's cells are known headings; 0 unless all the needed ones are there.
HeaderTest = Callable[[Sequence[str]], int]

_WIDE_SPACE, _SPACE = "  ", " "
_SEPARATORS = (",", ";", "\t", "|"), (_WIDE_SPACE, _SPACE)  # Spaces only if nothing else fits.
_LINES_SEARCHED = 200
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
_UNIT = re.compile("|".join([*RA_UNITS, *DEGREES, *SECONDS, *MAS_A_YEAR]))


def read_delimited(source: str, lines: list[str], recognises: HeaderTest) -> Sheet | None:
    """None if no line is a header."""
    require_at_most(len(lines) - _LINES_SEARCHED, source)
    head = list(enumerate(lines[:_LINES_SEARCHED]))
    # A header may be commented out, but then the comment nearest the data is the likely one.
    plain = [(index, line) for index, line in head if not line.lstrip().startswith("#")]
    for index, line in plain + [entry for entry in reversed(head) if entry not in plain]:
        header = line.lstrip("# ")
        for rivals in _SEPARATORS:
            separator = max(rivals, key=lambda s: _fit(s, header, lines, index, recognises))
            headings = next(_split([header], separator), (0, []))[1]
            if recognises(headings):
                return _below(source, headings, lines, index + 1, separator)
    return None


def _below(source: str, headings: list[str], lines: list[str], first: int, separator: str) -> Sheet:
    try:
        rows = [(first + line, cells) for line, cells in _split(lines[first:], separator, True)]
    except csv.Error as problem:
        raise InputError(f"{source}, line {first + problem.args[0]}: close the quotes.") from None
    sheet = sheet_of_rows(source, headings, rows, exact=separator in (_SPACE, _WIDE_SPACE))
    sheet.columns = [
        [from_spreadsheet_text(cell) for cell in column] if "'" in "".join(column) else column
        for column in sheet.columns
    ]
    return sheet


def sheet_of_rows(source: str, headings: list[str], rows: list[Row], exact: bool = False) -> Sheet:
    """With `exact`, an empty cell cannot show, so a short row cannot be read."""
    width, kept, faults, comments = len(headings), list[Row](), [], 0
    for line, cells in rows:
        first = cells[0] if cells else ""
        if first[:1] == "#" and not _SPREADSHEET_ERROR.fullmatch(first):
            comments += bool(kept) or len(cells) == width
        elif cells == headings or (first[:1] in "-=:`" and not "".join(cells).strip("-=:+` ")):
            continue
        elif not kept and len(cells) <= width and _are_units(cells):
            pairs = zip_longest(headings, cells, fillvalue="")
            headings = [f"{h} [{unit.strip('[]()')}]" if unit else h for h, unit in pairs]
        elif len(cells) == width:
            kept.append((line, cells))
        elif exact or any(cells[width:]):
            cure = "put quotes round a cell that holds the separator"
            faults.append((line, f"{len(cells)} cells stand under {width} headings; {cure}"))
        else:
            kept.append((line, (cells + [""] * width)[:width]))
    columns: list[Sequence[str]] = [[cells[i] for _, cells in kept] for i in range(width)]
    notes = [f"Lines that begin with # were skipped: {comments}."] * bool(comments)
    return Sheet(source, headings, columns, [line for line, _ in kept], notes, faults)


def _are_units(cells: list[str]) -> bool:
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    known = sum(bool(_UNIT.fullmatch(word)) for word in words)
    return known >= 2 and not any(word.isdigit() for word in words)


def _fit(
    separator: str, header: str, lines: list[str], index: int, recognises: HeaderTest
) -> tuple[int, int]:
    """How many headings this separator reveals, and how many rows then have as many cells."""
    headings = next(_split([header], separator), (0, []))[1]
    if not (known := recognises(headings)):
        return 0, 0
    rows = _split(islice(lines, index + 1, index + 200), separator)
    return known, sum(len(cells) == len(headings) for _, cells in rows)


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    """Rows with their line numbers. If `strict`, an open quote raises csv.Error with its line."""
    if separator == _WIDE_SPACE:
        lines, separator = (re.sub(r"\s{2,}|\t", "\t", line.strip()) for line in lines), "\t"
    elif separator == _SPACE:
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if strict and cells and cells[-1].endswith("\n") and reader.line_num > line:
                raise csv.Error
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise csv.Error(line) from None
