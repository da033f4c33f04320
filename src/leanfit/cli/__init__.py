"""The command line.

A command's module imports only Typer and the flags at its top, and the rest when it runs, so that
no command pays for another's libraries.
"""

import sys
from typing import NoReturn


def main() -> NoReturn:
    from leanfit.cli.app import run

    sys.exit(run(sys.argv[1:]))
