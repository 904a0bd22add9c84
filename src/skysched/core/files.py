"""Bytes in and out. A file is read within a limit, and appears whole or not at all."""

import gzip
import os
import secrets
import shutil
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from skysched.core.errors import InputError


def read_bytes(path: Path, most_bytes: int) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            blocks, size = [], path.stat().st_size
            while size <= most_bytes and (block := file.read(1 << 26)):
                blocks.append(block)
                size = sum(map(len, blocks))
    except (OSError, EOFError, zlib.error) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise InputError(f"Cannot read {path}: {reason}. Check the path and the file.") from None
    if size > most_bytes:
        raise InputError(f"{path} is over {most_bytes // 10**6:,} MB, the most that is read.")
    return b"".join(blocks)


def text_of(content: bytes) -> str:
    """Unicode, or what Excel saves on Windows."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "cp1252"]
    found = from_bytes(
        content, threshold=np.inf, cp_isolation=encodings, preemptive_behaviour=False
    )
    return str(min(found, key=lambda match: match.encoding == "cp1252", default=""))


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


def writer_for[Writer](path: str | Path, writers: Mapping[str, Writer]) -> Writer:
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


def write_all[Subject](
    subject: Subject,
    paths: Iterable[str | Path],
    writers: Mapping[str, Callable[[Subject, Path], None]],
) -> None:
    write_each(((subject, path) for path in paths), writers)


def write_each[Subject](
    jobs: Iterable[tuple[Subject, str | Path]],
    writers: Mapping[str, Callable[[Subject, Path], None]],
) -> None:
    """If any file cannot be written, none is replaced."""
    with ExitStack() as files:
        for subject, path in jobs:
            writer_for(path, writers)(subject, files.enter_context(replacing(path)))
