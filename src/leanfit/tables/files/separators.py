"""Splitting lines into cells, and finding the character that does so."""

import csv
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from leanfit.tables.files.layout import NUMBER, Row, is_value

if TYPE_CHECKING:
    from _csv import Reader

# On a tie the earlier wins, since commas and spaces also turn up inside cells.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "pipes", ",": "commas", " ": "spaces"}


def split_rows(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    if separator == " ":
        lines = map(single_spaced, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def single_spaced(line: str) -> str:
    return " ".join(filter(None, line[:-1].replace("\t", " ").split(" "))) + "\n"


def find_separator(head: list[str]) -> str:
    """The one that splits the most lines into the same number of cells."""
    lines = [line for line in head if line.strip() and not line.startswith("# ")]
    even = {mark: _even_rows(lines, mark) for mark in SEPARATORS}
    spaced = even.pop(" ")
    best = max(even, key=lambda mark: len(even[mark]))
    # A title splits on spaces too, and so does every line that splits on tabs.
    beats_best = len(spaced) > max(len(even[best]) + 2 * bool(even["\t"]), len(lines) / 2)
    cells = [cell for row in spaced[-12:] for cell in row]
    if (
        beats_best
        and (len(spaced[0]) > 2 or len(spaced) == len(lines))
        and any(map(is_value, cells))
        and all(
            is_value(cell) and cell[-1] != best for cell in cells if even[best] and best in cell
        )
    ):
        return " "
    if not even[best]:
        return ","
    if best == "," and "," not in lines[0] and all(map(_has_decimal_comma, lines[1:])):
        return ";"  # one column
    return best


def _has_decimal_comma(line: str) -> bool:
    return bool(NUMBER.fullmatch(line.strip())) and line.count(",") < 2 and "." not in line


def _even_rows(lines: list[str], separator: str) -> list[Row]:
    """The rows that have the commonest number of cells, if that is more than one."""
    if separator != " " and not any(separator in line for line in lines):
        return []
    rows = [row for row in split_rows(lines, separator) if len(row) > 1]
    widths = Counter(map(len, rows))
    commonest = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == commonest]
