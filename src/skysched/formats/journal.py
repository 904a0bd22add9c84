"""A night's journal: a line of JSON for each event, after a first that says what it is."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from skysched.core.arrays import Columns
from skysched.core.errors import InputError

VERSION = 1
MARK = "skysched_journal"
_LOGGED = (
    "name",
    "ra_deg",
    "dec_deg",
    "start_utc",
    "end_utc",
    "exposure_s",
    "count",
    "filter",
    "tau",
)

type Entry = dict[str, Any]


def is_journal(content: bytes) -> bool:
    return content.startswith(f'{{"{MARK}"'.encode())


def line_of(entry: Entry) -> bytes:
    return json.dumps(entry, allow_nan=False, separators=(",", ":")).encode() + b"\n"


def entries_in(source: str, content: bytes) -> list[Entry]:
    """A last line with no end was never acknowledged, and is passed over."""
    entries = []
    for number, line in enumerate(content.split(b"\n")[:-1], 1):
        try:
            entry = json.loads(line)
            sound = isinstance(entry["kind"], str) and isinstance(entry["time_utc"], str)
        except ValueError, TypeError, KeyError:
            sound = False
        if not sound:
            raise InputError(
                f"{source}, line {number}: the journal is damaged. Mend or delete that line."
            )
        entries.append(entry)
    if entries and entries[0].get(MARK) != VERSION:
        raise InputError(f"{source} is not a journal of version {VERSION}. Upgrade skysched.")
    return entries


def standing(entries: Iterable[Entry]) -> list[Entry]:
    """Less each that was undone."""
    kept: list[Entry] = []
    for entry in entries:
        if entry["kind"] != "undo":
            kept.append(entry)
        elif len(kept) > 1:
            kept.pop()
    return kept


def log_in(entries: Iterable[Entry]) -> Columns:
    """The visits that were made or failed."""
    visits = [entry["visit"] for entry in entries if "visit" in entry]
    return {
        key: np.array(
            [visit[key] for visit in visits],
            object if key in ("name", "filter") or "utc" in key else float,
        )
        for key in _LOGGED
    }
