"""Long work shows its progress where somebody is waiting for it, and nowhere else."""

import io
import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from leanfit import Regressor, progress
from leanfit.fitting import fit
from leanfit.report import progress_display

X = np.arange(20.0)[:, None]


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def shown(monkeypatch):
    fit_undescribed = fit.fit_undescribed
    Regressor(alpha=1).fit(X, X[:, 0])  # compiles

    def slowly(*job):
        progress.report("Waiting")
        time.sleep(0.3)
        return fit_undescribed(*job)

    def text(stream, delay=0.01, **parameters):
        with monkeypatch.context() as patch:
            patch.setenv("TERM", "xterm")
            patch.setattr(fit, "fit_undescribed", slowly)
            patch.setattr(progress_display, "_UNASKED_DELAY", delay)
            patch.setattr(sys, "stderr", stream)
            Regressor(alpha=1, **parameters).fit(X, X[:, 0])
        return stream.getvalue()

    return text


@pytest.mark.parametrize("kind", [Terminal, Notebook])
def test_only_long_work_is_shown_and_only_unless_it_is_silenced(shown, kind):
    assert "Waiting" in shown(kind())
    assert shown(kind(), delay=60) == shown(kind(), verbose=False) == ""


def test_a_pipe_gets_progress_only_if_it_asks(shown):
    assert shown(io.StringIO()) == ""
    assert "Waiting" in shown(io.StringIO(), verbose=True)


def test_the_threads_and_processes_of_a_search_are_silent(shown, monkeypatch):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(shown, Terminal()).result() == ""
    monkeypatch.setattr(multiprocessing.current_process(), "name", "LokyProcess-1")
    assert shown(Terminal()) == ""
