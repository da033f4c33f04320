"""Progress on standard error: a live line on a terminal, and plain lines elsewhere."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from leanfit import progress


@contextmanager
def watching(verbose: bool = False) -> Iterator[None]:
    """Show the enclosed work's progress. With no terminal, only if `verbose`, or it compiles."""
    said: set[str] = set()
    lock = threading.Lock()

    def listen(activity: str, share_done: float | None) -> None:
        with lock:
            if activity not in said and (verbose or activity == progress.COMPILING):
                said.add(activity)
                print(f"{activity}.", file=sys.stderr)

    with progress.listening(listen):
        yield
