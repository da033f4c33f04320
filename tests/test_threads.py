"""Fits share the process's BLAS, and stay within the limits of its container."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import proclimits
import pytest
from proclimits import _cgroup
from threadpoolctl import threadpool_info, threadpool_limits

from leanfit import Classifier
from leanfit.data.limits import memory_size, usual_memory_limit
from leanfit.threads import _cpu_quota, cores, parallel_map, side_by_side, thread_count


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


@pytest.fixture
def usual():
    """Give BLAS threads, which the other tests go without, and return the libraries' counts."""
    with cores(1):  # loads both of the libraries
        pass
    limits = threadpool_limits(2)
    with threadpool_limits(None):  # which lets another thread set a limit
        pass
    if (counts := blas_threads()) == {1}:
        pytest.skip("BLAS has one thread in any case")
    yield counts
    with limits:  # whose end restores the counts
        pass


def test_overlapping_fits_leave_blas_as_it_was(usual):
    first, second = cores(2), cores(2)
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        during = other.submit(parallel_map, lambda _: blas_threads(), [0]).result()
        other.submit(second.__exit__, None, None, None).result()
        assert (during, blas_threads()) == ([{1}], usual)
        with threadpool_limits(1):  # and the threads, which live on, have no hold on it
            assert blas_threads() == {1}


def test_a_limit_of_the_users_own_holds_again_after_a_fit(usual):
    with threadpool_limits(3):
        own = blas_threads()  # a BLAS built without threads, as some solvers ship, stays at 1
        with cores(1):
            assert blas_threads() == {1}
        assert blas_threads() == own >= {3}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="it cannot fork")
def test_a_child_that_is_forked_during_a_fit_starts_afresh(usual):
    inside, may_end = threading.Event(), threading.Event()

    def fit():
        with cores(1):
            inside.set()
            may_end.wait()

    threading.Thread(target=fit).start()
    inside.wait()
    if not (child := os.fork()):
        os._exit(blas_threads() != usual)
    may_end.set()
    assert os.waitpid(child, 0)[1] == 0


MB = 1 << 20
NESTED_V2 = {
    "own": "0::/job/step",
    "mounts": "1 0 0:1 / {root} rw - cgroup2 cgroup2 rw",
    "cgroup.controllers": "cpu memory",
    "job/memory.max": 64 * MB,
    "job/memory.current": 24 * MB,
    "job/memory.stat": "inactive_file 0\nactive_file 0\nfile_dirty 0\nfile_writeback 0",
    "job/cpu.max": "50000 100000",
    "job/step/memory.max": "max",
    "job/step/memory.current": 24 * MB,
    "job/step/cpu.max": "max 100000",
}
NESTED_V1 = {
    "own": "4:memory:/job\n1:cpu:/job",
    "mounts": "1 0 0:1 / {root}/m rw - cgroup cgroup rw,memory\n"
    "2 0 0:2 / {root}/c rw - cgroup cgroup rw,cpu",
    "m/job/memory.limit_in_bytes": 64 * MB,
    "m/job/memory.usage_in_bytes": 24 * MB,
    "m/job/memory.stat": "total_inactive_file 0\ntotal_active_file 0\n"
    "total_dirty 0\ntotal_writeback 0",
    "c/job/cpu.cfs_quota_us": 50000,
    "c/job/cpu.cfs_period_us": 100000,
}


@pytest.mark.skipif(not os.path.exists("/proc/meminfo"), reason="cgroups are Linux's")
@pytest.mark.parametrize("files", [NESTED_V1, NESTED_V2], ids=["v1", "v2"])
def test_a_cgroups_caps_on_memory_and_cores_are_seen(files, tmp_path, monkeypatch, request):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n".format(root=tmp_path))
    monkeypatch.setattr(_cgroup, "_PROC_SELF_CGROUP", tmp_path / "own")
    monkeypatch.setattr(_cgroup, "_PROC_SELF_MOUNTINFO", tmp_path / "mounts")
    for clear in (proclimits.clear_cache, _cpu_quota.cache_clear):
        clear()
        request.addfinalizer(clear)
    assert (memory_size(), usual_memory_limit()) == (64 * MB, 20 * MB)
    with cores(None):
        assert thread_count() == 1


def test_tasks_side_by_side_overlap_and_share_out_the_cores():
    together = threading.Barrier(3, timeout=60)

    def task(item):
        together.wait()
        return item, thread_count(), parallel_map(abs, [-item])

    with cores(2):
        assert side_by_side(task, [1, 2, 3]) == [(k, 1, [k]) for k in (1, 2, 3)]
    with cores(6):
        assert side_by_side(task, [1, 2, 3]) == [(k, 2, [k]) for k in (1, 2, 3)]
        with pytest.raises(ZeroDivisionError):
            side_by_side(lambda item: 1 / item, [1, 0])


def test_penalties_side_by_side_give_the_model_of_one_core_to_the_last_digit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 8))
    y = X[:, 0] + rng.logistic(size=900) > 0
    one, two = (Classifier(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert (one.coef_ == two.coef_).all()
    assert (one.validation_.errors == two.validation_.errors).all()
