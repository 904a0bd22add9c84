"""How kernels are compiled and cached.

Kernels allocate nothing: Python hands them their arrays. That lets them run without reference
counts, which otherwise cost more than the arithmetic when named tuples of arrays are passed.
"""

import hashlib
import logging
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder())
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        pass  # No folder is writable, so every run compiles.
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_INTERNAL, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A subroutine too small to be worth a call."""
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL, **_OPTIONS)(function))


def formula(function: Function) -> Function:
    """Share a formula: NumPy runs it on arrays, and kernels inline it on numbers."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


@cache
def _cache_folder() -> Path:
    """Numba misses edits to a callee in another file, so the name covers every kernel's source."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    digest = hashlib.sha256(b"".join(code for code in sources if b"compiled import" in code))
    digest.update(Path(__file__).read_bytes() + str(numba.config.BOUNDSCHECK).encode())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("skysched")
    return Path(root, digest.hexdigest()[:16])


class _Stopwatch(event.Listener):  # type: ignore[misc]
    """Counts the time during which any thread is compiling or loading a kernel."""

    def __init__(self) -> None:
        self.total_s = 0.0
        self._depth = 0
        self._lock = threading.Lock()

    def on_start(self, _: object) -> None:
        with self._lock:
            if self._depth == 0:
                self._since_s = time.perf_counter()
            self._depth += 1

    def on_end(self, _: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self.total_s += time.perf_counter() - self._since_s


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("skysched")
        if ours and not self.announced:
            self.announced = True
            logging.getLogger("skysched").info(
                "Compiling the scheduler for this computer. Later runs start at once."
            )

    def on_end(self, _: object) -> None:
        pass


_compiler = _Stopwatch()
event.register("numba:compiler_lock", _compiler)
event.register("numba:compile", _Announcer())


def running_s() -> float:
    """A clock that stands still during compilation, so that a first run plans as well as any."""
    return time.perf_counter() - _compiler.total_s
