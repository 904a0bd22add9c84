"""From a path or a table to a sheet, in the format that is given or that the file shows."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from skysched.core.errors import InputError, suggest
from skysched.core.files import read_bytes, text_of
from skysched.formats import headings as h
from skysched.formats import journal, tables
from skysched.formats.astro_tsp import read_astro_tsp
from skysched.formats.delimited import (
    HEAD,
    Header,
    HeaderTest,
    find_header,
    given_header,
    read_delimited,
)
from skysched.formats.opsim import read_opsim
from skysched.formats.sheet import Options, Sheet, require_at_most
from skysched.formats.sispi import read_json
from skysched.formats.starlist import catalogue_format, read_catalogue

# A path, an astropy Table, a pandas DataFrame, or a mapping of headings to columns.
type Source = Any

_ENDINGS = {
    "fits": "fits fit",
    "votable": "vot votable xml",
    "xlsx": "xlsx xlsm",
    "opsim": "db sqlite",
    "sispi": "json sispi",
    "ecsv": "ecsv",
}
_SIGNATURES = {
    "astro-tsp": r"(?i)otmstart\s+otmairmass",
    "ecsv": r"\A# %ECSV",
    "sispi": r"\A\s*\[\s*\{",
    "ipac": r"(?m)\A\\|^\|.*\|\s*\n\|[ -]*(?:char|int|long|double|float|real)[ -]*\|",
    "mrt": r"(?m)^Byte-by-byte Description",
    "ds9": r"(?m)^# Region file format: DS9|^(?:\w+;\s*)?(?:circle|point|box|ellipse)\(",
}
_CATALOGUES = "keck", "lick", "magellan", "starlist", "plain"
FORMATS = ("table", *_CATALOGUES, *_ENDINGS | _SIGNATURES)


def open_sheet(source: Source, recognises: HeaderTest, options: Options) -> Sheet:
    if options.format not in (None, *FORMATS):
        raise InputError(
            f"There is no format {options.format!r}. {suggest(str(options.format), FORMATS)}"
        )
    if not isinstance(source, str | os.PathLike):
        return tables.sheet_of_table("the table", source)
    name, ending = str(source), Path(str(source).lower().removesuffix(".gz")).suffix[1:]
    format = options.format or next(
        (f for f, ends in _ENDINGS.items() if ending in ends.split()), None
    )
    content = read_bytes(Path(source), options.most_bytes)
    try:
        with warnings.catch_warnings(action="ignore"):
            if journal.is_journal(content):
                entries = journal.standing(journal.entries_in(name, content))
                pretend = any(entry.get("rehearsal") for entry in entries[:1])
                return tables.sheet_of_table(
                    name + " (a rehearsal)" * pretend, journal.log_in(entries)
                )
            if format == "xlsx":
                return tables.read_workbook(name, content, recognises, options)
            binary = {"fits": tables.read_fits, "votable": tables.read_votable, "opsim": read_opsim}
            if format in binary:
                return binary[format](name, content, options)
            content = text_of(content).encode()
            return _read_text(name, content, format, recognises, options)
    except InputError:
        raise
    except Exception as problem:  # Each library has its own ways to reject a file.
        raise InputError(f"{name} is not a readable {format or 'text'} file: {problem}") from None


def _read_text(
    name: str, content: bytes, format: str | None, recognises: HeaderTest, options: Options
) -> Sheet:
    """Text with no header and no position is a column of names."""

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")

    require_at_most(content.count(b"\n") - HEAD if format != "sispi" else 0, name, options)
    # An archive describes each of its hundreds of columns in a comment.
    comments = sum(line[:1] == "#" for line in islice(lines(), 10 * HEAD))
    head, header = [line.rstrip("\r\n") for line in islice(lines(), HEAD + comments)], None
    if options.headings:
        return read_delimited(name, lines(), given_header(head, options.headings), options)
    format = format or next(
        (f for f, mark in _SIGNATURES.items() if re.search(mark, "\n".join(head))), None
    )
    if format in (None, "table"):
        data = [line for line in head if not line.startswith("!")]
        header = find_header(head, recognises, commented=False) if len(data) == len(head) else None
        listed = None if header or format else catalogue_format(head)
        header = header or find_header(head, recognises, commented=True)
        if not (header or listed):  # Names alone, perhaps under their heading.
            header = find_header(head, recognises, commented=False, least=1)
        format = None if header and not _is_catalogue(listed, header, head) else listed
    if format == "astro-tsp":
        return read_astro_tsp(name, lines())
    if format in _CATALOGUES:
        sheet = read_catalogue(name, lines(), None if format == "starlist" else format)
        above = head[: sheet.line(0) - 1] if len(sheet) else []
    elif format:
        text = "".join(lines())
        reader = {"sispi": read_json, "ds9": tables.read_ds9}.get(format)
        return reader(name, text) if reader else tables.read_ascii(name, text, format)
    else:
        sheet = read_delimited(name, lines(), header or Header(0, [""], " "), options)
        above = head[: header.line - 1] if header else []
        titles = {n: line for n, line in enumerate(above, 1) if line.strip(",; \t")[:1] not in "#"}
        sheet.notes += [f"Lines above the header were skipped: {len(titles)}."] * bool(titles)
        cure = "this row stands above the header; move it below"
        sheet.faults += [(n, cure) for n, line in titles.items() if catalogue_format([line])]
    sheet.preamble = "\n".join(above)
    return sheet


def _is_catalogue(format: str | None, header: Header, head: list[str]) -> bool:
    """A comment that names the columns gives way to a format that says as much, and more."""
    named = [heading for heading in header.headings if heading]
    equinox = all(h.match(h.EQUINOX, word) or h.match(h.EPOCH, word) for word in named[3:4])
    roles = [h.EXPOSURE, h.PRIORITY, h.FILTER, h.RANK] + [h.PM_RA] * ("pmra=" not in str(head))
    more = any(h.match(role, heading) for role in roles for heading in named)
    swapped = any(h.match(h.DEC, a) and h.match(h.RA, b) for a, b in pairwise(named))
    return format == "magellan" or (format == "starlist" and equinox and not (more or swapped))
