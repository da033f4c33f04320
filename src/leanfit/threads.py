"""Work on all cores: a pool of threads around kernels that release the GIL."""

import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from leanfit.arrays import Flags

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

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
    """OpenBLAS's thread count belongs to the process: the first fit in sets it, and the last out
    restores it, often from another thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas()[0].limit(limits=1)
                self._hand_over()
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()
                self._hand_over()

    @staticmethod
    def _hand_over() -> None:
        """threadpoolctl ignores all but the thread that set a limit, until that ends a `with`."""
        with _no_blas().limit(limits=None):
            pass

    def forget(self) -> None:
        """In a forked child the parent's fits never end, and one of them may hold the lock."""
        self._lock = threading.Lock()
        if self._users:
            self._users = 1
            self.__exit__()


_one_blas_thread = _OneBlasThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_one_blas_thread.forget)


@functools.cache
def _blas() -> "tuple[ThreadpoolController, ThreadpoolController]":
    """Return the libraries that have one thread count, and those with one for each thread."""
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    every = ThreadpoolController().select(user_api="blas")
    by_thread = every.select(internal_api="mkl", threading_layer="openmp")
    others = [one.filepath for one in every.lib_controllers if one not in by_thread.lib_controllers]
    return every.select(filepath=others), by_thread


@functools.cache
def _no_blas() -> "ThreadpoolController":
    return _blas()[0].select(filepath=[])


def _limit_this_thread() -> Any:
    by_thread = _blas()[1]
    return by_thread.limit(limits=1) if by_thread.lib_controllers else nullcontext()


def _core_count() -> int:
    """Return the cores that this process may use, under any affinity and any cgroup's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(count or 1, _cpu_quota()))


@functools.cache
def _cpu_quota() -> float:
    import proclimits

    return proclimits.get_cpu_limit() or math.inf


@contextmanager
def cores(n_jobs: int | None) -> Iterator[None]:
    """Let `parallel_map` use `n_jobs` threads: None or -1 is all cores, -2 all but one."""
    if _team.get() is not None:
        yield
        return
    n_jobs = -1 if n_jobs is None else n_jobs
    size = n_jobs if n_jobs > 0 else max(1, _core_count() + 1 + n_jobs)
    pool = ThreadPoolExecutor(size, initializer=_limit_this_thread)
    with _one_blas_thread, _limit_this_thread():
        team, is_interrupted = _Team(size, pool), False
        token = _team.set(team)
        try:
            yield
        except KeyboardInterrupt:
            is_interrupted = True  # LAPACK watches no flag, so a worker in it is left to end alone
            raise
        finally:
            team.stop[0] = True
            _team.reset(token)
            pool.shutdown(wait=not is_interrupted, cancel_futures=True)


def thread_count() -> int:
    """Return how many items `parallel_map` would work on at once."""
    return (_team.get() or _Team()).size


def stop_flag() -> Flags:
    """Return a one-element array that turns true on Ctrl-C, which long kernels watch."""
    return (_team.get() or _Team()).stop


def raise_if_stopped() -> None:
    """End a worker's task once nobody waits for its result."""
    if stop_flag()[0]:
        raise CancelledError


def parallel_map(
    task: Callable[[Item], Result], items: Iterable[Item], work: float = np.inf
) -> list[Result]:
    """Return `task` of each item, in order. `work` is a rough count of all their operations.

    Long work leaves the calling thread even on one core, since only a thread that is waiting
    sees Ctrl-C. A call from within a task runs in that task's thread.
    """
    team = _team.get()
    if team is None or team.pool is None or work < _WORTH_A_THREAD:
        return [task(item) for item in items]
    futures = [team.submit(task, item) for item in items]
    return [future.result() for future in futures]


def runs(length: int, work: float = np.inf) -> list[slice]:
    """Return a run of so many items for each thread, or one run if the `work` is light."""
    count = min(length, thread_count() if work >= _WORTH_A_THREAD else 1)
    return [slice(length * k // count, length * (k + 1) // count) for k in range(count)]


def side_by_side(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Act as `parallel_map`, for a few long tasks that alternate short kernels with Python.

    Each has a thread, so that one's kernels run during another's Python, and a share of the cores.
    """
    team = _team.get()
    if team is None or team.pool is None or team.size == 1 or len(items) < 2:
        return [task(item) for item in items]
    count = min(len(items), team.size + 1)
    size = math.ceil(team.size / count)

    def with_share(item: Item) -> Result:
        _team.set(_Team(size, team.pool if size > 1 else None, team.stop))
        raise_if_stopped()
        return task(item)

    leaders = ThreadPoolExecutor(count, initializer=_limit_this_thread)
    try:
        futures = [leaders.submit(copy_context().run, with_share, item) for item in items]
        return [future.result() for future in futures]
    finally:
        leaders.shutdown(wait=False, cancel_futures=True)


def parallel_stream(
    task: Callable[[Item], Result], items: Iterable[Item], most: float
) -> Iterator[Result]:
    """Yield what `parallel_map` returns, with at `most` so many items begun and not yet taken."""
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
    """A cached property without the lock that Python 3.11 shares among all instances.

    A thread that holds it while it waits for a shared pass would keep the others from joining.
    """

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
