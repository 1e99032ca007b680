"""The one thread pool, on which `nogil` kernels run side by side.

OpenMP is avoided: its idle threads spin against those of BLAS, and it hangs in a forked child.
The number of threads follows BLAS's, which `threadpool_limits`, joblib's workers and variables
such as `OMP_NUM_THREADS` all control.
"""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Waking a thread costs tens of microseconds, so it must get several times as much to do.
# Work is counted in simple operations, such as a multiply-add on a value read from memory.
MIN_WORK_PER_THREAD = 400_000


@functools.cache
def blas_libraries() -> list[Any]:
    """The controllers of NumPy's and SciPy's BLAS."""
    import scipy.linalg  # noqa: F401  (threadpoolctl sees only libraries that are loaded)

    return ThreadpoolController().select(user_api="blas").lib_controllers


@functools.cache
def _pool_setters() -> list[Callable[[int], None] | None]:
    """For each BLAS, the C function that sizes its process-wide pool, if it is OpenBLAS with one.

    threadpoolctl's own setter ignores every thread but one, and a fit may run on any.
    """

    def setter(library: Any) -> Callable[[int], None] | None:
        if library.internal_api != "openblas" or library.threading_layer != "pthreads":
            return None
        getter = next(name for name in library.check_symbols if hasattr(library.dynlib, name))
        return getattr(library.dynlib, getter.replace("_get_", "_set_"))

    return [setter(library) for library in blas_libraries()]


class _SerialBlas:
    """A context that holds OpenBLAS to one thread, since its pool and ours stall each other.

    The setting is process-wide, so the first thread to enter saves it and the last to leave
    restores it.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.saved: list[int] = []

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.saved = self.user_settings()
                self.apply([1] * len(self.saved))
            self.users += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.apply(self.saved)

    def unless_trifling(self, multiply_adds: float) -> AbstractContextManager[None]:
        """This context, or none if the whole job is too small for BLAS to use threads on."""
        return self if multiply_adds > 2**16 else nullcontext()

    def user_settings(self) -> list[int]:
        return self.saved if self.users else [lib.num_threads for lib in blas_libraries()]

    def apply(self, counts: list[int]) -> None:
        for set_threads, threads, saved in zip(_pool_setters(), counts, self.saved):
            if set_threads and saved > 1:
                set_threads(threads)

    def reset_in_child(self) -> None:
        """The threads that held the limit do not exist after a fork."""
        if self.users:
            self.apply(self.saved)
        self.lock, self.users = threading.Lock(), 0


class _Membership(threading.local):
    """`failures` collects the exceptions of the `parallel_map` that this thread is serving."""

    failures: list[BaseException] | None = None


serial_blas = _SerialBlas()
_membership = _Membership()


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="sklin")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=serial_blas.reset_in_child)


def budget() -> int:
    """How many threads the caller may keep busy: one, if it is itself a parallel task."""
    if _membership.failures is not None:
        return 1
    with serial_blas.lock:
        return min(serial_blas.user_settings() or [os.cpu_count() or 1])


def threads_for(work: float) -> int:
    """How many threads are worth waking for `work` simple operations."""
    worthwhile = int(work // MIN_WORK_PER_THREAD)
    return min(worthwhile, budget()) if worthwhile > 1 else 1


def checkpoint() -> None:
    """Abandon this task if another of the same `parallel_map` failed or met Ctrl-C.

    Signals reach the main thread alone, so a loop that may run as a task calls this now and then.
    """
    if _membership.failures:
        raise CancelledError


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], work: float = 1e18
) -> list[Result]:
    """`[function(item) for item in items]`, on as many threads as their total `work` merits.

    Threads take the next item as they come free, and the caller is one of them.
    """
    threads = min(threads_for(work), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    failures: list[BaseException] = []
    tickets = count()

    def serve() -> None:
        _membership.failures = failures
        try:
            while not failures and (index := next(tickets)) < len(items):
                results[index] = function(items[index])
        except BaseException as failure:
            failures.append(failure)
        finally:
            _membership.failures = None

    with serial_blas:
        workers = [_pool().submit(serve) for _ in range(threads - 1)]
        serve()
        running = [worker for worker in workers if not worker.cancel()]
        try:
            for worker in running:
                worker.result()
        except BaseException as interruption:
            failures.append(interruption)
            wait(running)
    if failures:
        raise failures[0]
    return results


def map_ranges(function: Callable[[int, int], Result], size: int, work: float) -> list[Result]:
    """`function(start, stop)` for equal parts of `range(size)`, one part a thread."""
    parts = min(threads_for(work), size)
    if parts <= 1:
        return [function(0, size)]
    return parallel_map(
        lambda part: function(size * part // parts, size * (part + 1) // parts), range(parts)
    )
