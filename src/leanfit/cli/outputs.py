"""Checking, before any long work, that the results can be written."""

import os
from collections.abc import Mapping, Sequence

from leanfit.atomic import check_output
from leanfit.errors import InputError


def check_outputs(by_flag: Mapping[str, str | None], inputs: Sequence[str]) -> None:
    """Each output that was asked for must be writable, and be neither an input nor another."""
    taken: dict[str, str] = {}
    for flag, path in by_flag.items():
        if path in ("", "-"):
            raise InputError(f"{flag} needs the name of a file, and has {path!r}. Give it one.")
        if path is not None:
            check_output(path, inputs)
            if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
                raise InputError(f"{other} and {flag} both name {path}. Give each its own file.")
