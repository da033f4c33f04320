"""The unit of streaming: a part of one file, and the typed batches that it gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from leanfit.errors import InputError
from leanfit.tables.files import arrow
from leanfit.tables.files.blocks import Block, Reader
from leanfit.tables.files.cells import BadCell, Spelling, parse
from leanfit.tables.files.options import ReadOptions
from leanfit.tables.files.survey import describe, survey
from leanfit.tables.table import Column, Kind, Table

Kept = dict[str, pa.Array]  # columns as the file spells them, ready for `CsvWriter`


class Piece(Protocol):
    """Picklable, and readable any number of times."""

    def batches_with_kept(self) -> Iterator[tuple[Table, Kept]]: ...

    def batches(self) -> Iterator[Table]:
        """In order, of bounded size, and all of the same kinds. Each has its own `levels`."""
        return (table for table, _ in self.batches_with_kept())


@dataclass(frozen=True)
class ColumnPiece(Piece):
    reader: Reader
    part: range | None
    options: ReadOptions
    kinds: Mapping[str, Kind]
    keep: tuple[str, ...]
    spelled: Mapping[str, str]  # what this file calls each column
    usual: Mapping[Kind, str]
    spellings: dict[str, Spelling] = field(default_factory=dict)  # by this file's names

    def batches_with_kept(self) -> Iterator[tuple[Table, Kept]]:
        kinds = {self.spelled[name]: kind for name, kind in self.kinds.items()}
        if not self.spellings:
            self.spellings.update(survey(self.reader, kinds, self.options, usual=self.usual))
        notes = (*self.reader.notes, *describe(self.spellings))
        names = list(dict.fromkeys(self.spelled.values()))
        for block in self.reader.blocks(names, self.part):
            cells = dict(zip(names, block.columns, strict=True))
            columns = tuple(
                self._parse(name, cells[self.spelled[name]], block) for name in self.kinds
            )
            table = Table(
                len(block),
                columns,
                source=self.reader.file.name,
                row_numbers=block.numbers,
                notes=notes + block.notes,
            )
            if table.n_rows:
                notes = ()
                yield table, {name: arrow.as_text(cells[self.spelled[name]]) for name in self.keep}

    def _parse(self, name: str, cells: pa.Array, block: Block) -> Column:
        spelling = self.spellings.get(self.spelled[name]) or Spelling(self.kinds[name])
        try:
            return parse(name, cells, spelling, self.options)
        except BadCell as bad:
            place = f"{self.reader.file.name}, row {block.numbers[bad.row]}, column {name!r}"
            raise InputError(f"{place}: {bad}") from None
