"""Keeping a journal on disk, so that no acknowledged event is ever lost."""

import json
import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from skysched.core.errors import InputError
from skysched.core.files import read_bytes, require_writable
from skysched.formats.journal import MARK, Entry, entries_in, entry_on, is_journal, line_of

_MOST_BYTES = 2 * 10**9


class NotSavedError(InputError):
    """The event was sound, and could not be written."""


class Journal:
    """`entries` holds all that is in it. Without a path, it is kept only in memory."""

    def __init__(self, path: str | Path | None) -> None:
        self.path, self.entries, self._size = path and Path(path), list[Entry](), 0
        self._owed = b""
        if not self.path:
            return
        if self.path.suffix.lower() == ".gz":
            raise InputError(f"A journal cannot be compressed. Give {self.path.stem}.")
        require_writable([self.path])
        self._lock = FileLock(f"{self.path.resolve()}.lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"Another console is using {path}. Open that one, or stop it first."
            ) from None
        except OSError as problem:
            raise InputError(f"Cannot write beside {path}: {problem.strerror}.") from None
        try:
            self.entries, self._size, self._owed = read_journal(self.path)
        except InputError:
            self.close()
            raise

    def append(self, entry: Entry) -> None:
        """It returns once the entry is on disk. If it raises, the journal is as it was."""
        line = self._owed + line_of(entry)
        if self.path:
            try:
                self._write(self.path, line)
            except OSError as problem:
                with suppress(OSError):
                    os.truncate(self.path, self._size)
                raise NotSavedError(
                    f"Cannot write {self.path}: {problem.strerror}. Nothing has changed. Make "
                    "room, and try again."
                ) from None
        self._size, self._owed = self._size + len(line), b""
        self.entries.append(json.loads(json.dumps(entry)))  # As it would be read back.

    def close(self) -> None:
        if self.path:
            self._lock.release()

    def _write(self, path: Path, line: bytes) -> None:
        with path.open("rb+" if self._size else "wb") as file:
            file.truncate(self._size)  # Any torn line goes.
            file.seek(self._size)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        if not self._size and os.name == "posix":  # A new file's name must reach the disk too.
            folder = os.open(path.resolve().parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def read_journal(path: Path) -> tuple[list[Entry], int, bytes]:
    """Its entries, the bytes that they take, and any last newline that an editor has dropped."""
    content = read_bytes(path, _MOST_BYTES) if path.exists() else b""
    if not (is_journal(content) or f'{{"{MARK}"'.encode().startswith(content)):
        raise InputError(f"{path} is not a journal, and writing would destroy it. Choose another.")
    entries, size = entries_in(str(path), content), content.rfind(b"\n") + 1
    return (entries, len(content), b"\n") if entry_on(content[size:]) else (entries, size, b"")
