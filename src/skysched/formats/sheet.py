"""Any table: what every format becomes before its columns get a meaning."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skysched.core.arrays import Ints, Mask, Texts
from skysched.core.errors import InputError
from skysched.core.times import TimeLike
from skysched.telescope.description import Site

TEXT = np.dtypes.StringDType()
_FAULTS_SHOWN = 50


@dataclass(frozen=True)
class Options:
    """What settles an unclear file. `read_targets` describes them."""

    format: str | None = None
    headings: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    ignore_columns: Sequence[str] = ()
    sheet: str | int | None = None
    skip_bad_rows: bool = False
    ra_unit: str | None = None
    site: Site | None = None
    date: TimeLike = None
    most_rows: int = 2_000_000
    most_bytes: int = 500_000_000
    unread: Sequence[str] = ()  # Headings whose cells are not worth their memory.


@dataclass
class Sheet:
    """A column is text, or numbers where the format has types."""

    source: str
    headings: list[str]
    columns: list[NDArray[Any]]
    lines: Ints | None = None  # Each row's line in the file, where the format has lines.
    notes: list[str] = field(default_factory=list)
    faults: list[tuple[int, str]] = field(default_factory=list)  # By line, or by row from 1.
    format: str = ""
    separator: str = ""
    preamble: str = ""  # The titles and comments above the rows.

    @classmethod
    def of_records(cls, source: str, entries: Sequence[Mapping[str, Any]], **rest: Any) -> Self:
        """From rows that each name their own columns. Names that differ only in case are one."""
        spelling: dict[str, str] = {}
        columns = defaultdict[str, Texts](lambda: np.full(len(entries), "", object))
        for row, entry in enumerate(entries):
            for key, value in entry.items():
                columns[spelling.setdefault(key.lower(), key)][row] = "" if value is None else value
        return cls(source, list(columns), list(columns.values()), **rest)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def add(self, heading: str, cells: Any) -> None:
        self.columns.append(np.broadcast_to(np.asarray(cells, TEXT), len(self)))
        self.headings.append(heading)

    def line(self, row: Any) -> int:
        return int(row + 1 if self.lines is None else self.lines[row])

    def fault(self, rows: Any, text: str) -> None:
        """For a mask, or a list of rows."""
        listed = np.flatnonzero(rows) if isinstance(rows, np.ndarray) else rows
        self.faults += [(self.line(row), text) for row in listed]

    def sound_rows(self, skip_bad_rows: bool) -> Mask:
        """Without `skip_bad_rows`, every fault is reported at once."""
        unit = "row" if self.lines is None else "line"
        faults = sorted(dict.fromkeys(self.faults), key=lambda fault: fault[0])
        shown = [f"{self.source}, {unit} {line}: {text}." for line, text in faults[:_FAULTS_SHOWN]]
        shown += [f"And {len(faults) - len(shown):,} more."] * (len(faults) > len(shown))
        if faults and not skip_bad_rows:
            raise InputError("\n".join([*shown, "Mend them, or give `skip_bad_rows=True`."]))
        self.notes += [f"Skipped: {fault}" for fault in shown]
        lines = np.arange(1, len(self) + 1) if self.lines is None else self.lines
        return ~np.isin(lines, [line for line, _ in faults])


@contextmanager
def without_options() -> Iterator[None]:
    """For a file that no option applies to, so that none is advised."""
    try:
        yield
    except InputError as problem:
        advice = r", or give `\w*(?:columns|rows)=[^`]*`| For a file with no header.*"
        raise InputError(re.sub(advice, "", str(problem))) from None


def texts_of(column: NDArray[Any]) -> Texts:
    if column.dtype.kind == "f":
        column = np.where(
            np.isnan(column), "", np.strings.replace(column.astype(TEXT) + " ", ".0 ", "")
        )
    return np.strings.strip(column.astype(TEXT, copy=False))


def require_at_most(rows: int, source: str, options: Options) -> None:
    if rows > options.most_rows:
        raise InputError(f"{source} has over {options.most_rows:,} rows, the most that is read.")


def chosen_table(source: str, tables: Mapping[str, Any], options: Options) -> Any:
    """The one table in a file, or the one asked for by name or by number from 1."""
    numbered = {str(number): table for number, table in enumerate(tables.values(), 1)}
    wanted = "1" if options.sheet is None and len(tables) == 1 else str(options.sheet)
    if wanted not in (known := numbered | dict(tables)):
        listed = ", ".join(f"{number}: {name}" for number, name in enumerate(tables, 1))
        raise InputError(
            f"{source} has {len(tables)} tables ({listed}). Choose one with `sheet=NAME`."
        )
    return known[wanted]
