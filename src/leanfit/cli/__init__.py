"""The command line.

A command's module imports only Typer and the flags at its top, and the rest when it runs, so that
no command pays for another's libraries.
"""

import gc
import sys
from typing import NoReturn


def main() -> NoReturn:
    from leanfit.cli.stopping import stopping_promptly

    # Imports make half a million lasting objects. Searching them for garbage, as they are made
    # and again on the way out, would take a quarter of a small fit's time.
    gc.set_threshold(50_000)
    with stopping_promptly():
        from leanfit.cli.app import run

        # What leanfit prints is UTF-8 on every system, as the files that it writes are.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
