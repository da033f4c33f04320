"""Named, typed columns: what every file and data frame becomes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leanfit.arrays import Floats, Ints, Matrix
from leanfit.data.ranges import Ranges, column_ranges, matrix_ranges
from leanfit.data.reading import Kind, Reading
from leanfit.errors import InputError, quoted, suggest

EXACT_BELOW = 2**53  # float64 holds every whole number up to this size


@dataclass(frozen=True, eq=False)
class Column:
    """One column, as float64 with NaN for a missing value.

    A date is days since 1970, a boolean 0 or 1, and a text its position in `levels`.

    Numbers or dates may have texts among them, such as `3+` or `Unknown`. Such a cell is NaN in
    `values`, and `codes` has its position in `levels`. What the texts mean is not decided here.
    """

    name: str
    kind: Kind
    values: Floats
    levels: tuple[str, ...] = ()
    codes: Floats | None = None  # NaN for a number or a missing value
    exact: NDArray[Any] | None = None  # for labels: periods, or integers that float64 rounds
    is_category: bool = False  # a data frame's type says so, whatever the labels spell
    order: tuple[str, ...] = ()  # the levels from the lowest up, if that type has an order

    @property
    def texts(self) -> Column | None:
        """Return the texts among the numbers as a column of their own, if there are any."""
        if self.codes is None or np.isnan(self.codes).all():
            return None
        return Column(self.name, "text", self.codes, self.levels)

    def take(self, rows: Ints) -> Column:
        return replace(
            self,
            values=self.values[rows],
            codes=None if self.codes is None else self.codes[rows],
            exact=None if self.exact is None else self.exact[rows],
        )


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of data: typed `columns`, or else one numeric `matrix`, which is kept uncopied."""

    n_rows: int
    columns: tuple[Column, ...] = ()
    matrix: Matrix = None
    matrix_names: Sequence[str] | None = None  # None: matched by position, and called x0, x1, ...
    source: str | None = None  # the file, for messages
    row_numbers: Ints | None = None  # each row's number in that file
    notes: tuple[str, ...] = ()  # what the reader understood
    by_position: bool = False  # the names of `columns` are made up, as for an array with text
    repeated: frozenset[str] = frozenset()  # names that stood twice, before `unique_names`
    reading: Reading | None = None  # None: no cell of text has been parsed yet

    @property
    def n_columns(self) -> int:
        return len(self.columns) if self.matrix is None else int(self.matrix.shape[1])

    @property
    def is_named(self) -> bool:
        return not self.by_position if self.matrix is None else self.matrix_names is not None

    @property
    def is_sparse(self) -> bool:
        return self.matrix is not None and not isinstance(self.matrix, np.ndarray)

    @cached_property
    def ranges(self) -> Ranges:
        if self.matrix is None:
            return column_ranges([column.values for column in self.columns])
        return matrix_ranges(self.matrix)

    @cached_property
    def names(self) -> Sequence[str]:
        if self.matrix is None:
            return [column.name for column in self.columns]
        return self.matrix_names or [f"x{j}" for j in range(self.n_columns)]

    def position(self, name: str) -> int:
        if name not in self._positions:
            raise InputError(
                f"{self.source or 'X'} has no column {name!r}. {suggest(name, self.names)}"
            )
        return self._positions[name]

    def column(self, name: str) -> Column:
        return self.column_at(self.position(name))

    def column_at(self, position: int) -> Column:
        if self.matrix is None:
            return self.columns[position]
        return Column(self.names[position], "number", self.cells(np.array([position])).ravel())

    def cells(self, positions: Ints, rows: slice | Ints = slice(None)) -> Floats:
        """Return the values in some columns and rows, as a new dense array."""
        if self.matrix is None:
            if not len(positions):
                return np.empty((self.n_rows, 0))[rows]
            return np.array([self.columns[j].values[rows] for j in positions], dtype=np.float64).T
        if self.is_sparse and self.matrix.format == "csc":
            values = self.matrix[:, positions][rows]
        elif self.is_sparse or isinstance(rows, slice):
            values = self.matrix[rows][:, positions]
        elif 2 * len(positions) > self.n_columns:
            values = self.matrix[rows].take(positions, axis=1)
        else:  # in one step, since the rows of a wide table would be a large copy
            values = self.matrix[np.ix_(rows, positions)]
        return np.asarray(values.toarray() if self.is_sparse else values, dtype=np.float64)

    def refuse_infinity(self, positions: Ints | slice = slice(None)) -> None:
        low, high, _ = self.ranges
        if (is_infinite := np.isinf(low[positions]) | np.isinf(high[positions])).any():
            column = self.column_at(np.arange(self.n_columns)[positions][is_infinite.argmax()])
            raise InputError(
                f"{self.locate(int(np.isinf(column.values).argmax()), column.name)} holds "
                "infinity. Replace it with a finite number, or make it a missing value."
            )

    def refuse_texts(self, names: Iterable[str], remedy: str) -> None:
        """Refuse a text among the numbers of these columns."""
        for name in names if self.matrix is None else ():
            if (texts := self.column(name).texts) is not None:
                row = int(np.isnan(texts.values).argmin())
                text = texts.levels[int(texts.values[row])][:40]
                kind = self.column(name).kind
                raise InputError(f"{self.locate(row, name)}: {text!r} is not a {kind}. {remedy}")

    def refuse_repeats(self, needed: Collection[str]) -> None:
        """Refuse new rows that have a needed name twice, unless the training rows did too."""
        refuse_repeats(self.repeated, needed, self.source or "X")

    def without(self, names: Sequence[str]) -> Table:
        dropped = {self.position(name) for name in names}
        kept = [j for j in range(self.n_columns) if j not in dropped]
        if not dropped:
            return self
        if self.matrix is None:
            return replace(self, columns=tuple(self.columns[j] for j in kept))
        return replace(
            self, matrix=self.matrix[:, kept], matrix_names=[self.names[j] for j in kept]
        )

    def take(self, rows: Ints) -> Table:
        """Return these rows, which keep their numbers."""
        return replace(
            self,
            n_rows=len(rows),
            columns=tuple(column.take(rows) for column in self.columns),
            matrix=None if self.matrix is None else self.matrix[rows],
            row_numbers=rows if self.row_numbers is None else self.row_numbers[rows],
        )

    def file_of(self, row: int) -> str | None:
        return self.source

    def locate(self, row: int, column: str) -> str:
        """Return a cell's place, as a message gives it."""
        number = row if self.row_numbers is None else self.row_numbers[row]
        return f"{self.file_of(row) or 'X'}, row {number}, column {column!r}"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}


def repeated_names(names: Sequence[str]) -> frozenset[str]:
    if len(set(names)) == len(names):
        return frozenset()
    return frozenset(name for name, count in Counter(names).items() if count > 1)


def refuse_repeats(repeated: Iterable[str], needed: Collection[str], source: str) -> None:
    if twice := sorted(name for name in repeated if name in needed and f"{name}_2" not in needed):
        raise InputError(
            f"{source} has more than one column called {quoted(twice)}, which the model needs. "
            "Rename or drop the others."
        )


def unique_names(names: Iterable[str]) -> list[str]:
    """Return the names, with a repeat of `a` renamed `a_2`, `a_3`, ..."""
    unique = list(names)
    taken = set(unique)
    if len(taken) == len(unique):
        return unique
    last_suffix: dict[str, int] = {}
    for j, name in enumerate(unique):
        suffix = last_suffix.get(name, 0) + 1
        if suffix > 1:
            while f"{name}_{suffix}" in taken:
                suffix += 1
            unique[j] = f"{name}_{suffix}"
            taken.add(unique[j])
        last_suffix[name] = suffix
    return unique
