"""The terms by column, for methods that need only products with a working set."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from leanfit.arrays import Floats, Ints, Matrix, aligned
from leanfit.lanes import LANES
from leanfit.problem.design import InMemory
from leanfit.problem.kernels import columns as kernels
from leanfit.problem.kernels.columns import Columns, Coordinates
from leanfit.problem.kernels.rounded_columns import Rounded

_TILE_LINES = 128  # rows × outputs, so that a loss finds a tile in the nearest cache
_LEAST_TILE_ROWS = 32
_SAMPLE_ROWS = 1_000


class ColumnStore:
    """Column 0 is all ones, and column `1 + j` is term `terms[j]` less `shift[j]`.

    Fuller columns come first. The coordinate of a column in an output is `output * width + column`.
    `counts` has each column's entries, and `sizes` its 1-norm. `by_term` has each term's column.
    """

    def __init__(self, design: InMemory, n_outputs: int, has_intercept: bool) -> None:
        full, dense_terms, rest, sparse_terms = _parts(design)
        n_rows, n_terms, n_dense = design.n_rows, design.n_terms, len(dense_terms)
        self.n_rows, self.n_outputs, self.width = n_rows, n_outputs, 1 + n_terms
        self._height = max(_LEAST_TILE_ROWS, _TILE_LINES // n_outputs // 8 * 8)
        self._n_tiles = -(-n_rows // self._height)

        # A mean that dwarfs a column's variation would cancel every digit of its products.
        self.shift = np.zeros(n_terms)
        if has_intercept and n_dense:
            sample = np.sort(full[:: 1 + n_rows // _SAMPLE_ROWS], axis=0)
            self.shift[:n_dense] = sample[len(sample) // 2]
        dense = np.ones((self._n_tiles * self._height, 1 + n_dense))
        np.subtract(full, self.shift[:n_dense], out=dense[:n_rows, 1:])

        order = np.argsort(-np.diff(rest.indptr), kind="stable")
        self._rest = rest[:, order]
        self.terms = np.append(dense_terms, sparse_terms[order])
        self.by_term = 1 + np.argsort(self.terms)
        self.counts = np.append(np.full(1 + n_dense, n_rows), np.diff(self._rest.indptr))
        self.sizes = np.append(np.abs(dense[:n_rows]).sum(axis=0), self._sums(abs(self._rest.data)))
        rows = self._rest.indices.astype(np.uint32)
        self.columns = Columns(
            np.ascontiguousarray(dense.reshape(-1, 4, 1 + n_dense).swapaxes(1, 2)),
            np.pad(self._rest.indptr, (1 + n_dense, 0)).astype(np.uint64),
            rows + rows // np.uint32(self._height) * np.uint32(self._height * (n_outputs - 1)),
            self._rest.data,
        )
        self.everything = self.select(np.arange(n_outputs * self.width))

    def _sums(self, by_entry: Floats) -> Floats:
        starts = self._rest.indptr
        return np.add.reduceat(np.append(by_entry, 0), starts[:-1]) * (np.diff(starts) > 0)

    def select(self, coordinates: Ints) -> Coordinates:
        """Return ascending coordinates as the kernels take them."""
        edges = self.width * np.arange(self.n_outputs + 1)
        ends = np.searchsorted(coordinates, edges[:-1] + self.columns.dense.shape[1])
        columns = (coordinates % self.width).astype(np.uint32)
        firsts = np.searchsorted(coordinates, edges)
        has_compressed = bool((ends < firsts[1:]).any())
        return Coordinates(
            columns, firsts.astype(np.uint64), ends.astype(np.uint64), has_compressed
        )

    def leading(self, count: int, rows: slice) -> Floats:
        """Return some rows of the first columns, as an array."""
        dense = self.columns.dense[:, :count].swapaxes(1, 2)
        dense = dense.reshape(-1, dense.shape[2])[: self.n_rows][rows]
        return np.hstack([dense, self._rest[:, : count - dense.shape[1]][rows].toarray()])

    def tiled(self, values: Floats, padding: Floats | float) -> Floats:
        """Arrange values shaped rows × `LANES` as tiles × (rows of a tile × `LANES`)."""
        out = np.empty((self._n_tiles * self._height, LANES))
        out[: self.n_rows], out[self.n_rows :] = values, padding
        return out.reshape(self._n_tiles, -1)

    def untiled(self, values: Floats) -> Floats:
        """Arrange values shaped tiles × outputs × rows of a tile as outputs × rows."""
        return values.swapaxes(0, 1).reshape(self.n_outputs, -1)[:, : self.n_rows]

    def zeros(self) -> Floats:
        """Return room for a value in each row, output and lane."""
        return aligned(np.zeros, (self._n_tiles, self.n_outputs, self._height * LANES), np.float64)

    def multiply(self, chosen: Coordinates, coef: Floats, out: Floats) -> None:
        kernels.multiply(self.columns, chosen, coef, out)

    def correlate(
        self,
        chosen: Coordinates,
        by_row: Floats,
        weights: Floats,
        scratch: Floats,
        squared: tuple[bool, bool] = (False, False),
    ) -> Floats:
        """Return the weighted products of the chosen columns with values by row.

        `squared` says whether the columns are squared first, and whether the values are.
        """
        out = np.empty((len(chosen.columns), LANES))
        matrix = self._squares if squared[0] else self.columns
        kernels.correlate(matrix, chosen, by_row, weights, squared[1], scratch, out)
        return out

    @cached_property
    def rounded(self) -> Rounded | None:
        """The columns in single precision, if their products stay in its range."""
        sizes, dense = self.sizes / np.maximum(self.counts, 1), self.columns.dense
        if not is_tame(sizes[sizes > 0]):
            return None
        eights = dense.reshape(-1, 2, *dense.shape[1:]).swapaxes(1, 2).astype(np.float32, order="C")
        return Rounded(eights.reshape(len(eights), -1, 8), self.columns.values.astype(np.float32))

    @cached_property
    def _squares(self) -> Columns:
        return self.columns._replace(dense=self.columns.dense**2, values=self.columns.values**2)


def is_tame(sizes: Floats) -> bool:
    """Return whether products of a few numbers of these sizes stay in single precision's range."""
    return bool(((sizes > 1e-8) & (sizes < 1e8)).all())


def _parts(design: InMemory) -> tuple[Floats, Ints, Matrix, Ints]:
    """Return the dense terms and their numbers, and then the compressed ones and theirs."""
    if design.is_sparse and not design.is_coded:
        rest, terms = design.by_column, np.arange(design.n_terms)
        if 2 * np.diff(rest.indptr).max(initial=0) <= design.n_rows:  # it need not be split
            return np.empty((design.n_rows, 0)), terms[:0], rest, terms
    matrix = design.split.X
    return matrix.dense, matrix.dense_terms, matrix.compressed().tocsc(), matrix.sparse_terms
