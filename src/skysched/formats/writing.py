"""Writing tables. A file appears whole or not at all."""

import csv
import gzip
import io
import json
import os
import re
import secrets
import shutil
import stat
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from skysched.core.arrays import Columns
from skysched.core.errors import InputError
from skysched.core.units import unit_of
from skysched.formats.cells import as_spreadsheet_text
from skysched.formats.starlist import write_starlist

Writer = TypeVar("Writer")
Subject = TypeVar("Subject")

_ROWS_A_BLOCK = 50_000


@contextmanager
def _writing(path: str | Path) -> Iterator[None]:
    try:
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(Path(path).stat().st_mode):
                raise OSError("it is not a file")
        yield
    except OSError as problem:
        raise InputError(f"Cannot write {path}: {problem.strerror or problem}.") from None


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block ends well."""
    with _writing(path):
        final = Path(path).resolve()
        scratch = final.with_name(f".{secrets.token_hex(4)}.{final.name[-50:]}")
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if final.exists():
                shutil.copymode(final, scratch)
            scratch.replace(final)
        finally:
            scratch.unlink(missing_ok=True)


def writer_for(path: str | Path, writers: Mapping[str, Writer]) -> Writer:
    """The writer for the longest ending that fits."""
    for ending in sorted(writers, key=len, reverse=True):
        if str(path).lower().endswith(ending):
            return writers[ending]
    raise InputError(f"Cannot tell the format of {path}. End it with one of: {' '.join(writers)}.")


def require_writable(outputs: Iterable[Path], inputs: Sequence[str | Path] = ()) -> None:
    """Refuse, before any work is done, an output that could not be written or is an input."""
    for path in outputs:
        with _writing(path):
            if not path.resolve().parent.is_dir():
                raise OSError(f"there is no folder {path.parent}")
            if path.exists() and any(path.samefile(source) for source in inputs):
                raise InputError(
                    f"{path} is an input, and writing would destroy it. Choose another."
                )


def write_csv(columns: Columns, path: Path, separator: str = ",") -> None:
    opener: Any = partial(gzip.open, compresslevel=3) if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(map(as_spreadsheet_text, columns))
        writer.writerows(plain_rows(columns, _csv_cells))


def _csv_cells(values: Any) -> list[Any]:
    cells = plain_values(values)
    if values.dtype.kind != "O":
        return cells
    safe = {text: as_spreadsheet_text(str(text)) for text in set(cells)}
    return [safe[text] for text in cells]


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


def write_sispi(columns: Columns, path: Path) -> None:
    """A DECam script. It keeps the order; the telescope takes each entry when it is ready."""
    ours = {"name": "object", "ra_deg": "RA", "dec_deg": "dec", "filter": "filter"}
    ours |= {"exposure_s": "expTime", "count": "count", "start_utc": "start_utc"}
    theirs = {h: h.lower() for h in columns if h.lower() in ("propid", "program", "comment")}
    kept = {key: columns[heading] for heading, key in (ours | theirs).items() if heading in columns}
    rows = ({key: value for key, value in row.items() if value != ""} for row in rows_of(kept))
    write_objects(({"expType": "object"} | row for row in rows), path)


def to_table(columns: Columns) -> Any:
    """An astropy Table."""
    from astropy.table import Table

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
            _escaped(heading): np.array([*map(_escaped, values)], str)
            if values.dtype.kind == "O"
            else values
            for heading, values in columns.items()
        }
    )
    table.meta["ESCAPED"] = True
    with warnings.catch_warnings(action="ignore"):  # It advises against spaces in headings.
        table.write(path, format="fits")


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode()


TABLE_WRITERS: dict[str, Callable[[Columns, Path], None]] = {
    ".csv": write_csv,
    ".csv.gz": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".ecsv": write_ecsv,
    ".fits": write_fits,
    ".json": lambda columns, path: write_objects(rows_of(columns), path),
}
# For rows that have a name and a position.
LIST_WRITERS = TABLE_WRITERS | {
    ".starlist": write_starlist,
    ".txt": write_starlist,
    ".sispi": write_sispi,
    ".sispi.json": write_sispi,
}


def write_all(
    subject: Subject,
    paths: Iterable[str | Path],
    writers: Mapping[str, Callable[[Subject, Path], None]],
) -> None:
    """If any file cannot be written, none is replaced."""
    with ExitStack() as files:
        for path in paths:
            writer_for(path, writers)(subject, files.enter_context(replacing(path)))


def write_table(columns: Columns, *paths: str | Path) -> None:
    write_all(columns, paths, LIST_WRITERS)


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
