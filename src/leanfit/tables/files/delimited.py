"""Text whose cells are set apart by commas, semicolons, tabs, pipes or runs of spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from leanfit.errors import InputError
from leanfit.tables.files import arrow
from leanfit.tables.files.blocks import Block
from leanfit.tables.files.inputs import Input, Lines
from leanfit.tables.files.layout import HEAD_ROWS, NUMBER, Row, find_layout, is_value
from leanfit.tables.files.options import LONGEST_LINE, ReadOptions
from leanfit.tables.files.sheets import Sheet

BLOCK_SIZE = 1 << 21  # characters; more for wide tables, where each column has a cost of its own
_HEAD_SIZE = 1 << 18
# On a tie the earlier wins, since commas also turn up inside cells.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "pipes", ",": "commas", " ": "spaces"}


class Delimited(Sheet):
    def __init__(self, file: Input, options: ReadOptions) -> None:
        self.file, self.options = file, options
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        with file.explained(), Lines(file, options.encoding) as lines:
            head = [lines.read() for _ in range((options.skip or 0) and min(options.skip, 10**6))]
            skipped = len(head)
            head += _split(lines.read(_HEAD_SIZE) + "".join(lines.read() for _ in range(8)))
            sample = _split(lines.read(BLOCK_SIZE))
            self.n_rows = int((len(head) + len(sample)) / lines.share_read)
        hint = re.fullmatch(r'"?sep=([\t -~])"?\n', head[0] if head else "")
        if hint:
            head[0] = "\n"
        self.separator = options.separator or (
            hint[1] if hint else _separator(head[skipped:][:HEAD_ROWS])
        )
        rows = list(islice(_reader(iter(head), self.separator), skipped + HEAD_ROWS))
        self.layout = find_layout(rows, file.name, options)
        self.n_rows = max(self.n_rows - self.layout.start, 0)
        # Those who write decimal commas save with semicolons, and rarely with commas.
        self.decimal = {",": ".", ";": None}.get(self.separator, "plain")
        self.notes = self.layout.notes
        if self.separator != "," and self.layout.width > 1:
            called = _SEPARATORS.get(self.separator, repr(self.separator))
            self.notes = (f"Cells are separated by {called}.", *self.notes)

    def _rows(self) -> Iterator[Block]:
        size = min(max(BLOCK_SIZE, 4096 * self.layout.width), LONGEST_LINE)
        with Lines(self.file, self.options.encoding) as lines:
            done = len(
                list(islice(_reader(iter(lines.read, ""), self.separator), self.layout.start))
            )
            while text := lines.read(size):
                block = self._regular(text, done) or self._irregular(text, lines, done)
                done += len(block)
                yield block

    def _regular(self, text: str, done: int) -> Block | None:
        """By Arrow, which is ten times faster, if each line is one row of the right width."""
        if self.separator == " ":
            text = "".join(map(_single_spaced, _split(text)))
        if (
            '"' in text
            and self.separator != " "
            and re.search(f'{re.escape(self.separator)} +"', text)
        ):
            return None
        names = [str(j) for j in range(self.layout.width)]
        data = (text + "\n").encode()  # an open quote would swallow this last, empty row
        with suppress(pa.ArrowInvalid):
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                pa.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                pa.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
            if '"' not in text or len(table) == data.count(b"\n"):
                (batch,) = table.combine_chunks().to_batches()
                return Block(batch[:-1].columns, np.arange(1, len(table)) + done)
        return None

    def _irregular(self, text: str, lines: Lines, done: int) -> Block:
        own, taken, rows = _split(text), [], []

        def feed() -> Iterator[str]:
            for line in chain(own, iter(lines.read, ""), ["\n"]):
                taken.append(line)
                yield line

        reader = _reader(feed(), self.separator)
        try:
            while reader.line_num < len(own):
                row = next(reader)
                if len(taken) > 1:  # a cell of several lines, unless a stray quote began it
                    next(_reader(iter(taken), self.separator, strict=True))
                rows.append(row)
                taken.clear()
        except csv.Error:
            raise InputError(
                f"{self.file.name}, row {done + len(rows) + 1} opens a quote that is not closed. "
                'Close it, and write a quote inside a quoted cell as "".'
            ) from None
        width = self.layout.width
        widths = [
            len(row) if any(map(str.strip, row[width:])) else min(len(row), width) for row in rows
        ]
        columns = zip(*(row[:width] + [""] * (width - len(row)) for row in rows), strict=True)
        numbers = np.arange(1, len(rows) + 1) + done
        return Block(
            [*map(arrow.strings, columns)],
            numbers,
            np.array(widths) if width > 1 else np.maximum(widths, 1),
        )


def _split(text: str) -> list[str]:
    return [line + "\n" for line in text.split("\n")[:-1]]


def _single_spaced(line: str) -> str:
    return " ".join(filter(None, line[:-1].replace("\t", " ").split(" "))) + "\n"


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> "csv.Reader":
    if separator == " ":
        lines = map(_single_spaced, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _separator(head: list[str]) -> str:
    """The one that splits the most rows into the same number of cells."""
    head = [line for line in head if line.strip() and not line.startswith("# ")] or head
    if head and all(
        NUMBER.fullmatch(line.strip()) and line.count(",") < 2 and not re.search(r"\d\s+\d", line)
        for line in head[1:]
    ):
        if not re.search(r"[\t;|,]|\d +\S*\d", head[0]) and (len(head) > 1 or " " not in head[0]):
            return ";"  # one column, whose commas are decimal
    even = {
        mark: _even_rows(head, mark)
        for mark in _SEPARATORS
        if any(mark in line or (mark == " " and "\t" in line) for line in head)
    }
    spaced = even.pop(" ", [])
    best = max(even, key=lambda mark: len(even[mark]), default=",")
    found = len(even.get(best, ()))
    cells = [cell for row in spaced[-12:] for cell in row]
    if (
        len(spaced) > max(found + 2 * (best == "\t"), len(head) / 2)
        and all(NUMBER.fullmatch(cell) and cell[-1] != "," for cell in cells if best in cell)
        and (any(map(is_value, cells)) and (len(spaced[0]) > 2 or len(spaced) == len(head)))
    ):
        return " "
    return best


def _even_rows(head: list[str], separator: str) -> list[Row]:
    """The rows that have the commonest number of cells, if that is more than one."""
    rows = [row for row in _reader(iter(head), separator) if len(row) > 1]
    widths = Counter(map(len, rows))
    commonest = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == commonest]
