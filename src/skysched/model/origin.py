"""Where a table came from, for messages."""

from dataclasses import dataclass, field, replace

from skysched.core.arrays import Ints, Mask, Texts


@dataclass(frozen=True)
class Origin:
    """Where a list came from, and how it was read."""

    source: str = "targets"
    lines: Ints | None = None
    headings: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    format: str = ""
    question: str = ""  # What must be settled before the list is planned.
    files: Texts | None = None  # By row, where there are several.
    heeded: tuple[str, ...] = ()  # Columns that count, and still travel on as they were given.

    def take(self, rows: Ints | Mask | slice) -> Origin:
        lines, files = (None if part is None else part[rows] for part in (self.lines, self.files))
        return replace(self, lines=lines, files=files)

    def place(self, row: int) -> str:
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.source if self.files is None else self.files[row]}, {where}"
