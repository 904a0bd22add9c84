"""Any table, as text: what every format becomes before its columns get a meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from skysched.core.errors import InputError

MAX_ROWS = 2_000_000
_FAULTS_SHOWN = 50


@dataclass
class Sheet:
    source: str
    headings: list[str]
    columns: list[Sequence[str]]
    lines: Sequence[int] | None = None  # Each row's line in the file, where the format has lines.
    notes: list[str] = field(default_factory=list)
    faults: list[tuple[int, str]] = field(default_factory=list)  # By line, or by row from 1.

    def __post_init__(self) -> None:
        require_at_most(len(self), self.source)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else self.lines[row]

    def raise_faults(self) -> None:
        """Report every bad row at once."""
        unit = "row" if self.lines is None else "line"
        faults = sorted(self.faults, key=lambda fault: fault[0])
        shown = [f"{self.source}, {unit} {line}: {text}." for line, text in faults[:_FAULTS_SHOWN]]
        if rest := sorted({line for line, _ in faults[_FAULTS_SHOWN:]}):
            listed = ", ".join(map(str, rest[:200])) + ", …" * (len(rest) > 200)
            shown.append(f"{len(faults) - _FAULTS_SHOWN:,} more faults, on {unit}s {listed}")
        if shown:
            raise InputError("\n".join(shown))


def require_at_most(rows: int, source: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{source} has over {MAX_ROWS:,} rows, the most that is read. Split it.")


def sheet_of_records(
    source: str, entries: Iterable[dict[str, Any]], lines: Sequence[int] | None = None
) -> Sheet:
    """From rows that each name their own columns. Names that differ only in case are one."""
    spelling: dict[str, str] = {}
    rows = [
        {spelling.setdefault(key.lower(), key): value for key, value in entry.items()}
        for entry in entries
    ]
    headings = list(spelling.values())
    return Sheet(source, headings, [[cell(row.get(h)) for row in rows] for h in headings], lines)


def cell(value: Any) -> str:
    return "" if value is None else str(value).strip()
