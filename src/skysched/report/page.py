"""A result as people read it. One description serves the terminal, the web page and the figure."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

# A Matplotlib figure or subfigure. Charts use only its methods, so that no text waits for it.
type Canvas = Any
type Axes = Any


class Chart(NamedTuple):
    title: str
    draw: Callable[[Canvas], None]
    height_in: float = 3.2


class Table(NamedTuple):
    title: str
    columns: Mapping[str, Sequence[str]]
    words: tuple[str, ...] = ()  # The columns that hold words. The first names its row.
    more: Sequence[str] = ()  # By row: the rest of its last cell, which a page folds away.
    extras: tuple[str, ...] = ()  # The columns for which a terminal is too narrow.
    leads: bool = False  # It comes before the charts, and a PDF has it too.
    folded: bool = False  # A page shows its title, and the terminal nothing.

    def take(self, rows: slice, title: str) -> Table:
        cells = {heading: column[rows] for heading, column in self.columns.items()}
        return self._replace(title=title, columns=cells)

    @property
    def filled(self) -> dict[str, Sequence[str]]:
        return {heading: cells for heading, cells in self.columns.items() if any(cells)}


class Page(NamedTuple):
    title: str
    facts: Sequence[str]
    charts: Sequence[Chart]
    tables: Sequence[Table] = ()


def lines_of(table: Table, omitted: Sequence[str] = ()) -> list[str]:
    """As plain text, under its headings."""
    padded = []
    for heading, cells in table.filled.items():
        if heading not in omitted:
            width = max(map(len, [heading, *cells]))
            pad = str.ljust if heading in table.words else str.rjust
            padded.append([pad(cell.replace("\n", " "), width) for cell in (heading, *cells)])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def notes_of(summary: Mapping[str, Any]) -> list[str]:
    unused = ", ".join(summary.get("unused_columns", ()))
    return [*summary.get("notes", ()), *[f"Unused columns: {unused}."] * bool(unused)]
