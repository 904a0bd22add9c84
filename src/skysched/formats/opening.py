"""From a path or a table to a sheet, whatever the format."""

import gzip
import os
import zlib
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from skysched.core.errors import InputError
from skysched.formats import tables
from skysched.formats.astro_tsp import read_astro_tsp
from skysched.formats.delimited import HeaderTest, read_delimited
from skysched.formats.opsim import read_opsim
from skysched.formats.sheet import Sheet
from skysched.formats.starlist import read_starlist

MAX_BYTES = 500_000_000

# A path, an astropy Table, a pandas DataFrame, or a mapping of headings to columns.
Source: TypeAlias = Any

_ASTROPY_FORMATS = {
    ".ecsv": "ascii.ecsv",
    ".fits": "fits",
    ".fit": "fits",
    ".vot": "votable",
    ".votable": "votable",
    ".xml": "votable",
}


def open_sheet(source: Source, recognises: HeaderTest) -> Sheet:
    """Text with no header that we know becomes one column, of its lines, without a heading."""
    if not isinstance(source, str | os.PathLike):
        return tables.sheet_of_table("the table", source)
    name, content = str(source), read_bytes(Path(source))
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    try:
        if suffix in _ASTROPY_FORMATS:
            return tables.read_with_astropy(name, content, _ASTROPY_FORMATS[suffix])
        if suffix in (".db", ".sqlite"):
            return read_opsim(name, content)
        if suffix in (".xlsx", ".xlsm"):
            return tables.read_workbook(name, content, recognises) or Sheet(name, [], [])
    except InputError:
        raise
    except Exception as problem:  # Each library has its own ways to reject a file.
        raise InputError(f"{name} is not a readable {suffix} file: {problem}") from None
    text = decoded(name, content)
    if suffix in (".json", ".sispi"):
        return tables.read_json(name, text)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for reader in (
        read_astro_tsp,
        partial(read_delimited, recognises=recognises),
        read_starlist,
    ):
        if (sheet := reader(name, lines)) is not None:
            return sheet
    return Sheet(name, [""], [[line.strip() for line in lines if line.strip()[:1] not in "#"]])


def read_bytes(path: Path) -> bytes:
    try:
        too_large = path.stat().st_size > MAX_BYTES
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content: bytes = b"" if too_large else file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise InputError(f"Cannot read {path}: {reason}. Check the path and the file.") from None
    if too_large or len(content) > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES // 10**6} MB, the most that is read. Split it."
        )
    return content


def decoded(name: str, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as problem:
        line = content.count(b"\n", 0, problem.start) + 1
        raise InputError(
            f"{name}, line {line}: the text is not UTF-8. Save the file with the UTF-8 encoding."
        ) from None
