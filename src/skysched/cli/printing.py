"""Plain text for the terminal. It pastes into a night log, and a user's text stays text."""

import json
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skysched.cli.spelling import in_options
from skysched.report.page import Page, Table, lines_of

if TYPE_CHECKING:
    from skysched.api.results import Result


_MOST_NAMED = 300


def say(text: str = "") -> None:
    print("".join(c if c.isprintable() or c == "\n" else " " for c in text))


def paragraph(text: str, indent: str = "") -> None:
    say(
        textwrap.fill(
            in_options(text),
            100,
            initial_indent=indent,
            subsequent_indent=indent + "  ",
            break_on_hyphens=False,
        )
    )


def table(shown: Table) -> None:
    for line in lines_of(shown, shown.extras):
        say(line)


def reasons(left_out: Table) -> None:
    why, counts, names = left_out.columns.values()
    if why:
        say(f"\n{left_out.title}:")
    if sum(int(count.replace(",", "")) for count in counts) > _MOST_NAMED:
        kinds = Counter[str]()
        for reason, count in zip(why, counts, strict=True):
            kinds[reason.partition(":")[0]] += int(count.replace(",", ""))
        for kind, number in kinds.most_common():
            say(f"  {number:,} {kind}")
        say("  Each one's reason is in --json and in -o report.html.")
        return
    for reason, *parts in zip(why, names, left_out.more, strict=True):
        paragraph(f"{reason} - {', '.join(filter(None, parts))}", "  ")


def facts(page: Page) -> None:
    """A page's first fact is its verdict, and on a terminal the last line is the one read."""
    say()
    for fact in (*page.facts[1:], page.facts[0]):
        paragraph(fact)


def deliver(result: Result, paths: Sequence[Path], json: bool) -> None:
    """Write a result's files, and print its summary or its page."""
    with progress("Finishing", measured=False):
        summary = result.summary()
        result.write(*paths)
    if json:
        as_json(summary)
        return
    page = result.page()
    say(page.title)
    for part in (part for part in page.tables if part.filled and not part.folded):
        if part.more:
            reasons(part)
        else:
            say(f"\n{part.title}:" if len(page.tables) > 3 else "")
            table(part)
    facts(page)


def as_json(summary: Mapping[str, Any]) -> None:
    notes = {"notes": [*map(in_options, summary["notes"])]} if "notes" in summary else {}
    print(json.dumps({**summary, **notes}, allow_nan=False))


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
