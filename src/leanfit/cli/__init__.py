"""The command line.

A command's module imports only Typer and the flags at its top, and the rest when it runs, so that
no command pays for another's libraries.
"""

import sys
from typing import NoReturn


def main() -> NoReturn:
    from leanfit.cli.stopping import stopping_promptly

    with stopping_promptly():
        from leanfit.cli.app import run

        # What leanfit prints is UTF-8 on every system, as the files that it writes are.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        sys.exit(run(sys.argv[1:]))
