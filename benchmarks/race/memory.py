"""How far a running process and its children grow. It reads Linux's /proc."""

import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

_WATCHING_SHARE = 0.02  # of one core


class Growth:
    """The peak memory above what was held when this was made.

    The kernel keeps one process's peak exactly. With children there is only sampling, of
    proportional set sizes, so that pages shared after a fork count once.
    """

    def __init__(self, process: psutil.Process) -> None:
        self._process, self._folder = process, Path("/proc", str(process.pid))
        self._start = self._peak = self._family_size()
        (self._folder / "clear_refs").write_text("5")  # resets the peak
        self._own_start = self._own_peak()

    def sample(self) -> float:
        """Take a look, and give the seconds to wait before the next."""
        start = time.process_time()
        if self._process.children():
            self._peak = max(self._peak, self._family_size())
        return (time.process_time() - start) / _WATCHING_SHARE

    def n_bytes(self) -> int:
        return max(self._peak - self._start, self._own_peak() - self._own_start, 0)

    def _family_size(self) -> int:
        total = 0
        for process in (self._process, *self._process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total

    def _own_peak(self) -> int:
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", (self._folder / "status").read_text())[1])
