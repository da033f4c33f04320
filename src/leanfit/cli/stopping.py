"""Ctrl-C ends a command within a second, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130
_GRACE = 0.6  # seconds in which to stop in good order
_SHOW_CURSOR = b"\x1b[?25h\n"


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """Python sees a signal only between calls, and a compilation or a factoring is one long call.

    So a thread listens too, and ends the process if it lingers. No output is left half written,
    since files are replaced whole.
    """
    heard, told = socket.socketpair()
    told.setblocking(False)

    def listen() -> None:
        while heard.recv(1) not in (bytes([signal.SIGINT]), bytes([signal.SIGTERM])):
            pass
        time.sleep(_GRACE)
        if sys.stderr.isatty():
            os.write(sys.stderr.fileno(), _SHOW_CURSOR)
        os._exit(INTERRUPTED)

    signal.set_wakeup_fd(told.detach())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=listen, daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
