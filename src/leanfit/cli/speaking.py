"""Results go to standard output; notes, progress and errors go to standard error."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from leanfit.cli.messages import in_shell_words
from leanfit.show.text import printable


def say(message: str) -> None:
    """One line of standard error, never wrapped, so that it can be searched for."""
    sys.stdout.flush()
    print(printable(message), file=sys.stderr)


def print_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        say(f"Note: {in_shell_words(note)}")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))
