"""Writing tables. A file appears whole or not at all."""

import csv
import gzip
import io
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skysched.core.arrays import Columns
from skysched.core.errors import InputError
from skysched.core.files import write_all
from skysched.core.units import unit_of
from skysched.formats.cells import as_spreadsheet_text

_ROWS_A_BLOCK = 50_000
_MOST_CHARACTERS = 20_000_000


def write_csv(columns: Columns, path: Path, separator: str = ",") -> None:
    opener: Any = partial(gzip.open, compresslevel=3) if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="") as file:
        # The csv module quotes a carriage return only where its own lines end with one.
        returns = any("\r" in "".join(map(str, v)) for v in columns.values() if v.dtype.kind == "O")
        writer = csv.writer(file, delimiter=separator, lineterminator="\r\n" if returns else "\n")
        writer.writerow(map(as_spreadsheet_text, columns))
        writer.writerows(plain_rows(columns, _csv_cells))


def _csv_cells(values: Any) -> list[Any]:
    cells = plain_values(values)
    if values.dtype.kind != "O":
        return cells
    safe = {text: as_spreadsheet_text(str(text)) for text in set(map(str, cells))}
    return [safe[str(text)] for text in cells]


def plain_values(values: Any) -> list[Any]:
    """Python's own values: None for NaN, and integers for a column of whole numbers."""
    if values.dtype.kind == "f":
        if np.isnan(values).any():
            values = np.where(np.isnan(values), None, values)
        elif (values == values.round()).all():
            values = values.astype(np.int64)
    listed: list[Any] = values.tolist()
    return listed


def plain_rows(
    columns: Columns, cells_of: Callable[[Any], list[Any]] = plain_values
) -> Iterator[tuple[Any, ...]]:
    """Python's values take ten times the room of an array's, so they are made a block at a time."""
    for first in range(0, len(next(iter(columns.values()))), _ROWS_A_BLOCK):
        block = (values[first : first + _ROWS_A_BLOCK] for values in columns.values())
        yield from zip(*map(cells_of, block), strict=True)


def rows_of(columns: Columns) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, cells, strict=True)) for cells in plain_rows(columns))


def write_objects(rows: Iterable[dict[str, Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        for number, row in enumerate(rows):
            file.write(("," if number else "") + "\n" + json.dumps(row, ensure_ascii=False))
        file.write("\n]\n")


def to_table(columns: Columns) -> Any:
    """An astropy Table."""
    from astropy.table import Table

    for heading, cells in columns.items():  # Its text is as wide as the longest cell, in every row.
        longest = max(map(len, map(str, cells)), default=0) if cells.dtype.kind == "O" else 0
        if longest > max(256, _MOST_CHARACTERS / max(len(cells), 1)):
            raise InputError(
                f"A cell under {heading} has {longest:,} characters. Shorten it, or write CSV."
            )
    return Table({h: v.astype(str) if v.dtype.kind == "O" else v for h, v in columns.items()})


def write_ecsv(columns: Columns, path: Path) -> None:
    """astropy would take a name that begins with # for a comment, unless it is in quotes."""
    text = io.StringIO()
    to_table(columns).write(text, format="ascii.ecsv")
    header, _, rows = text.getvalue().partition(f"\n{next(iter(columns))} ")
    rows = re.sub(r"(?m)^(#\S*)", r'"\1"', rows)
    path.write_text(f"{header}\n{next(iter(columns))} {rows}", encoding="utf-8")


def write_fits(columns: Columns, path: Path) -> None:
    """FITS holds only ASCII, so other characters are written as Python escapes them."""
    table = to_table(
        {
            _escaped(heading): np.array([*map(_escaped, values)], object)
            if values.dtype.kind == "O"
            else values
            for heading, values in columns.items()
        }
    )
    table.meta["ESCAPED"] = True
    with warnings.catch_warnings(action="ignore"):  # It advises against spaces in headings.
        table.write(path, format="fits")


def _escaped(text: str) -> str:
    return str(text).encode("unicode_escape").decode()


TABLE_WRITERS: dict[str, Callable[[Columns, Path], None]] = {
    ".csv": write_csv,
    ".csv.gz": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".ecsv": write_ecsv,
    ".fits": write_fits,
    ".json": lambda columns, path: write_objects(rows_of(columns), path),
}


def write_table(columns: Columns, *paths: str | Path) -> None:
    write_all(columns, paths, TABLE_WRITERS)


def to_qtable(columns: Columns) -> Any:
    from astropy import units
    from astropy.coordinates import SkyCoord
    from astropy.table import QTable
    from astropy.time import Time

    table = QTable()
    for heading, values in to_table(columns).items():
        stem, unit = heading.rpartition("_")[0], unit_of(heading)
        if heading == "ra_deg":
            table["coord"] = SkyCoord(values.data, columns["dec_deg"], unit="deg")
        elif heading in ("start_utc", "end_utc"):
            with warnings.catch_warnings(action="ignore"):  # ERFA doubts future leap seconds.
                table[stem] = Time(values.data, format="isot")
        elif unit and values.dtype.kind in "fi" and stem not in columns:
            table[stem] = values.data * units.Unit(unit)
        else:
            table[heading] = values
    if "coord" in table.colnames:
        table.remove_column("dec")
    return table
