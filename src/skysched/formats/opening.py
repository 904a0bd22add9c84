"""From a path or a table to a sheet, in the format that is given or that the file shows."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from skysched.core.errors import InputError, suggest
from skysched.core.files import read_bytes, text_of
from skysched.formats import headings as h
from skysched.formats import tables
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
Source: TypeAlias = Any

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
    head, header = [line.rstrip("\r\n") for line in islice(lines(), HEAD)], None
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
        format = None if header and not _is_catalogue(listed, header) else listed
    if format in _CATALOGUES:
        return read_catalogue(name, lines(), None if format == "starlist" else format)
    if format == "astro-tsp":
        return read_astro_tsp(name, lines())
    if format in ("sispi", "ds9"):
        return (read_json if format == "sispi" else tables.read_ds9)(name, "".join(lines()))
    if format:
        return tables.read_ascii(name, "".join(lines()), format)
    sheet = read_delimited(name, lines(), header or Header(0, [""], " "), options)
    for number, line in enumerate(head[: header.line - 1] if header else (), 1):
        if line[:1] != "#" and catalogue_format([line]):
            sheet.faults.append((number, "this row stands above the header; move it below"))
    return sheet


def _is_catalogue(format: str | None, header: Header) -> bool:
    """A comment that names the columns gives way to a format that says as much, and more."""
    later = [heading for heading in header.headings if heading][3:4]
    equinox = all(h.match(h.EQUINOX, heading) or h.match(h.EPOCH, heading) for heading in later)
    roles = any(
        h.match(role, heading)
        for role in (h.EXPOSURE, h.PRIORITY, h.FILTER, h.RANK)
        for heading in header.headings
    )
    return format == "magellan" or (format == "starlist" and equinox and not roles)
