"""Work on all cores: a pool of threads around kernels that release the GIL."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from leanfit.arrays import Flags

Item = TypeVar("Item")
Result = TypeVar("Result")
_WORTH_A_THREAD = 2e6  # arithmetic operations; below this, waking a thread costs more than it saves


@dataclass
class _Team:
    size: int = 1
    pool: ThreadPoolExecutor | None = None
    stop: Flags = field(default_factory=lambda: np.zeros(1, dtype=bool))

    def submit(self, task: Callable[[Item], Result], item: Item) -> Future[Result]:
        def alone() -> Result:
            _team.set(_Team(stop=self.stop))
            raise_if_stopped()
            return task(item)

        assert self.pool is not None
        return self.pool.submit(copy_context().run, alone)


_team: ContextVar[_Team | None] = ContextVar("team", default=None)


class _OneBlasThread:
    """BLAS's thread count belongs to the process, so the first fit in sets it for all."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_one_blas_thread = _OneBlasThread()


@functools.cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


def _core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def cores(n_jobs: int | None) -> Iterator[None]:
    """Let `parallel_map` use `n_jobs` threads: None or -1 is all cores, -2 all but one."""
    if _team.get() is not None:
        yield
        return
    n_jobs = -1 if n_jobs is None else n_jobs
    size = n_jobs if n_jobs > 0 else max(1, _core_count() + 1 + n_jobs)
    with _one_blas_thread, ThreadPoolExecutor(size) as pool:
        team = _Team(size, pool)
        token = _team.set(team)
        try:
            yield
        finally:
            team.stop[0] = True
            pool.shutdown(cancel_futures=True)
            _team.reset(token)


def thread_count() -> int:
    """How many items `parallel_map` would work on at once."""
    return (_team.get() or _Team()).size


def stop_flag() -> Flags:
    """A one-element array that turns true on Ctrl-C. Long kernels watch it, and return early."""
    return (_team.get() or _Team()).stop


def raise_if_stopped() -> None:
    """End a worker's task once nobody waits for its result."""
    if stop_flag()[0]:
        raise CancelledError


def parallel_map(
    task: Callable[[Item], Result], items: Iterable[Item], work: float = np.inf
) -> list[Result]:
    """`task` of each item, in order. `work` is a rough count of all their operations.

    Long work leaves the calling thread even on one core, since only a thread that is waiting
    sees Ctrl-C. A call from within a task runs in that task's thread.
    """
    team = _team.get()
    if team is None or team.pool is None or work < _WORTH_A_THREAD:
        return [task(item) for item in items]
    futures = [team.submit(task, item) for item in items]
    return [future.result() for future in futures]


def parallel_stream(
    task: Callable[[Item], Result], items: Iterable[Item], most: float
) -> Iterator[Result]:
    """As `parallel_map`, but with only a few items, and at `most` so many, begun and not taken."""
    team = _team.get()
    if team is None or team.pool is None:
        yield from map(task, items)
        return
    futures: deque[Future[Result]] = deque()
    for item in items:
        futures.append(team.submit(task, item))
        if len(futures) >= min(2 * team.size, most):
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()


class cached_property(functools.cached_property[Result]):
    """Without the lock that Python 3.11 shares among all instances.

    A thread that holds it while it waits for a shared pass would keep the others from joining.
    """

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
