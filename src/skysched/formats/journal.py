"""A night's journal: a line of JSON for each event, after a first that says what it is."""

import json
import zlib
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
    """With a checksum, so that damage is never read as an event."""
    return _json(entry | {"crc32": zlib.crc32(_json(entry))}) + b"\n"


def entries_in(source: str, content: bytes) -> list[Entry]:
    """The entries, in order. A torn last line was never acknowledged, and is passed over."""
    *entries, last = map(entry_on, content.split(b"\n"))
    if not content.startswith(f'{{"{MARK}":{VERSION},'.encode()) and entries:
        raise InputError(f"{source} is not a journal of version {VERSION}. Upgrade skysched.")
    if None in entries:
        number = entries.index(None) + 1
        advice = "Delete that line." if number > 1 else "Give another."
        raise InputError(f"{source}, line {number}: the journal is damaged. {advice}")
    return [entry for entry in (*entries, last) if entry]


def entry_on(line: bytes) -> Entry | None:
    try:
        entry: Entry = json.loads(line)
        return entry if entry.pop("crc32") == zlib.crc32(_json(entry)) else None
    except ValueError, TypeError, KeyError, AttributeError:
        return None


def _json(entry: Entry) -> bytes:
    return json.dumps(entry, allow_nan=False, separators=(",", ":")).encode()


def standing(entries: Iterable[Entry]) -> list[Entry]:
    """The entries, less each undo and what it undid."""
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
