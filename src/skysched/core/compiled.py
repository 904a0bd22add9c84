"""How kernels are compiled and cached. All our use of Numba's private parts is in this file.

Kernels allocate nothing: Python hands them their arrays. That lets them run without reference
counts, which otherwise cost more than the arithmetic when named tuples of arrays are passed.
Kernels check nothing either, so whatever calls one from Python checks its arguments first.
"""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"nsz"}}
_compiling_s = 0.0


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Numba optimises twice, the first time to prune reference counts. We have none."""

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _SubroutineLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Its code is linked into kernels, and only there optimised and turned into machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """With no machine code, there is nowhere to store a pointer to its Python globals."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class _KernelCompiler(Compiler):  # type: ignore[misc]
    library: type[JITCodeLibrary] = _KernelLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _SubroutineCompiler(_KernelCompiler):
    library = _SubroutineLibrary


_INTERNAL = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _SubroutineCompiler,
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return _cached(function, _OPTIONS)


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be taken in any order, so that they run as vectors."""
    return _cached(function, _OPTIONS | {"fastmath": {"nsz", "reassoc"}})


def _cached[Function: Callable[..., Any]](
    function: Function, options: dict[str, object]
) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(
        nogil=True, no_cfunc_wrapper=True, pipeline_class=_KernelCompiler, **options
    )(function)
    dispatcher.compile = partial(_timed, dispatcher.compile)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_cache_folder())
    with suppress(RuntimeError):  # No folder is writable, so every run compiles.
        dispatcher._cache = _ForgivingCache(function)
    numba.config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _internal(function)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A subroutine too small to be worth a call."""
    return _internal(function, forceinline=True)


def formula[Function: Callable[..., Any]](function: Function) -> Function:
    """Share a formula: NumPy runs it on arrays, and kernels inline it on numbers."""
    return cast(
        Function,
        register_jitable(forceinline=True, pipeline_class=_SubroutineCompiler, **_OPTIONS)(
            function
        ),
    )


def running_s() -> float:
    """A clock that stands still during compilation, so that a first run plans as well as any."""
    return time.perf_counter() - _compiling_s


def _internal[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(**options, **_INTERNAL, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        dispatcher.compile = partial(_timed, dispatcher.compile)
    return cast(Function, dispatcher)


def _timed(compile: Callable[[Any], Any], signature: Any) -> Any:
    global _compiling_s
    with global_compiler_lock:
        began_s = running_s()  # So the kernels that this one calls are not counted twice.
        # Numba would compile a function anew for each constant that it is called with.
        compiled = compile(tuple(map(numba.types.unliteral, signature)))
        _compiling_s = time.perf_counter() - began_s
    return compiled


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged entry is compiled again, and one that cannot be saved is used unsaved."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = None
        try:
            # Numba would first import all that it could need to compile: a third of a second.
            compiled = self._load_overload(signature, context)
        except Exception:  # A broken pickle can raise anything.
            with suppress(OSError):
                self.flush()
        if compiled is None:
            _announce()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


@cache
def _announce() -> None:
    logging.getLogger("skysched").info(
        "Compiling the scheduler for this computer. Later runs start at once."
    )


@cache
def _cache_folder() -> Path:
    """Numba misses edits to callees and constants in other files, so the name covers them all."""
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("skysched")
    return Path(root, digest.hexdigest()[:16])
