"""Plain text for the terminal. It pastes into a night log, and a user's text stays text."""

import json
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any


def say(text: str = "") -> None:
    print("".join(c if c.isprintable() or c == "\n" else " " for c in text))


def paragraph(text: str, indent: str = "") -> None:
    say(
        textwrap.fill(
            text,
            100,
            initial_indent=indent,
            subsequent_indent=indent + "  ",
            break_on_hyphens=False,
        )
    )


def table(columns: Mapping[str, Sequence[str]], left: Iterable[str] = ()) -> None:
    """Columns are set to the right, but for those named in `left`. Empty ones are left out."""
    padded = []
    for heading, cells in columns.items():
        if any(cells):
            width = max(map(len, [heading, *cells]))
            pad = str.ljust if heading in left else str.rjust
            padded.append([pad(cell.replace("\n", " "), width) for cell in (heading, *cells)])
    for row in zip(*padded, strict=True):
        say("  ".join(row).rstrip())


def notes(summary: Mapping[str, Any]) -> None:
    for note in summary.get("notes", ()):
        paragraph(note)
    if unused := summary.get("unused_columns"):
        paragraph(f"Unused columns: {', '.join(unused)}.")


def as_json(summary: Mapping[str, Any]) -> None:
    print(json.dumps(summary, allow_nan=False))


@contextmanager
def progress(label: str, measured: bool = True) -> Iterator[Callable[[float], None]]:
    """A function to call with the share done. It draws a bar only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1 if measured else None)
        yield lambda share: bar.update(task, completed=share)
