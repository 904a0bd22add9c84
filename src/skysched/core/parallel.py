"""Many independent runs, on this computer's cores or on a Dask cluster."""

import operator
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager
from typing import Any

from skysched.core.errors import InputError, missing_extra

# Called now and then with the share of the work that is done.
Progress = Callable[[float], None]

MAX_RUNS = 100_000
_MOST_DEFAULT_WORKERS = 8
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def unwatched(share: float) -> None:
    pass


def cores(workers: int | None) -> int:
    """As many as were asked for, or else those that the process may use."""
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers is {workers}. Give 1 or more.")
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return workers or min(usable or 1, _MOST_DEFAULT_WORKERS)


def seeds_from(first: int, count: int) -> list[int]:
    if not 0 <= first < 1 << 63 or first % 1 or not 1 <= count <= MAX_RUNS:
        raise InputError(
            f"That is {count} seeds from {first}. Give 1 to {MAX_RUNS:,}, from 0 or more."
        )
    return list(range(int(first), int(first) + count))


def run_all[Item, Outcome](
    job: Callable[[Item], Outcome],
    items: Sequence[Item],
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Progress = unwatched,
) -> list[Outcome]:
    """`job(item)` for each item, in order. `cluster` is the address of a Dask scheduler."""
    workers = min(cores(workers), len(items))
    if workers <= 1 and not cluster:
        outcomes = []
        for item in items:
            outcomes.append(job(item))
            on_progress(len(outcomes) / len(items))
        return outcomes
    with _on_cluster(job, cluster) if cluster else _on_cores(job, workers) as (executor, shared):
        futures = [executor.submit(operator.call, shared, item) for item in items]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()  # Raises at the first failure, and not after the rest.
            on_progress(done / len(items))
        return [future.result() for future in futures]


@contextmanager
def _on_cores(job: Any, workers: int) -> Iterator[tuple[Executor, Any]]:
    """Loky's processes start safely beside threads, and from a script with no main guard."""
    import loky

    ignore_ctrl_c = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    executor = loky.ProcessPoolExecutor(workers, env=_ONE_THREAD, **ignore_ctrl_c)
    try:
        yield executor, job
    except BrokenExecutor:
        raise InputError(
            "A worker died, perhaps for lack of memory. Give fewer `workers=N`."
        ) from None
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _on_cluster(job: Any, address: str) -> Iterator[tuple[Executor, Any]]:
    """The job travels once, as a task, so that it outlives any worker that holds it."""
    with missing_extra("cluster", "A cluster"):
        import dask
        from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=30, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise InputError(
            f"No Dask scheduler answers at {address}: {problem}. Give the address that "
            "`dask scheduler` printed."
        ) from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        try:
            yield client.get_executor(pure=False), client.submit(lambda: job, pure=False)
        except KilledWorker as problem:
            raise InputError(f"Workers keep dying, perhaps for lack of memory: {problem}") from None
