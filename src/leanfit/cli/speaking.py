"""Results go to standard output; notes, progress and errors go to standard error."""

import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from leanfit.errors import ConvergenceWarning
from leanfit.show.text import printable


def say(message: str) -> None:
    """One line of standard error, never wrapped, so that it can be searched for."""
    print(printable(message), file=sys.stderr)


def print_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        say(f"Note: {note}")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


@contextmanager
def collected_warnings() -> Iterator[None]:
    """A fit's warnings are among its notes, so they are not shown twice."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
