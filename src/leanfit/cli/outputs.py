"""Checking, before any long work, that the results can be written."""

import os
from collections.abc import Mapping, Sequence

from leanfit.atomic import check_output
from leanfit.errors import InputError

# Other programs go by a file's ending, and would call plain text under one of these damaged.
_BINARY_ENDINGS = (
    *(".xlsx", ".xls", ".ods", ".parquet", ".pq", ".feather", ".pdf", ".docx", ".png"),
    *(".gz", ".zip", ".zst", ".bz2", ".xz"),
)


def check_outputs(
    by_flag: Mapping[str, str | None], inputs: Sequence[str], out_format: str = "CSV"
) -> None:
    """Each output that was asked for must be writable, and be neither an input nor another."""
    taken: dict[str, str] = {}
    for flag, path in by_flag.items():
        if path in ("", "-"):
            raise InputError(f"{flag} needs the name of a file, and has {path!r}. Give it one.")
        if path is not None:
            check_output(path, inputs)
            if (ending := os.path.splitext(path)[1]).lower() in _BINARY_ENDINGS:
                written = "HTML" if flag == "--report" else out_format
                raise InputError(
                    f"{flag} writes plain {written}, so {path} would not open as {ending}. "
                    f"End its name in .{written.lower()}."
                )
            if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
                raise InputError(f"{other} and {flag} both name {path}. Give each its own file.")
