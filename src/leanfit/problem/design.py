"""The terms, target and row weights, wherever they are stored."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, ClassVar, TypeVar

import numpy as np

from leanfit.arrays import Floats, Ints, Matrix, read_only
from leanfit.features.building import SplitTerms
from leanfit.problem.matrix import SplitMatrix
from leanfit.problem.path import Path
from leanfit.threads import Item, Result, parallel_map, raise_if_stopped, thread_count

Total = TypeVar("Total")
_FEW_ENTRIES, _FEW_VECTORS = 100_000, 16


@dataclass(frozen=True)
class Rows:
    """A run of rows. Those of one *row block* are trained on, and held out, together."""

    X: Matrix
    y: Floats  # the target, or the position of the class
    sample_weight: Floats
    row_blocks: Ints
    offset: Floats | None = None  # is added to the predictor; a quadratic loss has it in y instead

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: slice | Ints) -> Rows:
        own = self.y[chosen], self.sample_weight[chosen], self.row_blocks[chosen]
        return Rows(self.X[chosen], *own, None if self.offset is None else self.offset[chosen])

    def predictor(self, path: Path) -> Floats:
        """Return the linear predictor, with the offset, as points × outputs × rows."""
        predictor = _predict(path, self.X)
        return predictor if self.offset is None else predictor + self.offset

    def counted(self, copies: Floats) -> Rows:
        """Return the rows of the row blocks that have `copies`, each weighted by its number."""
        sample_weight = self.sample_weight * copies[self.row_blocks]
        rows = replace(self, sample_weight=sample_weight)
        return rows if sample_weight.all() else rows[np.flatnonzero(sample_weight)]


class Design(ABC):
    """Rows that can be summed over. Whatever needs only that works on data of any length."""

    n_rows: int
    n_terms: int
    has_offset: bool
    has_random_access: ClassVar[bool]  # if so, a pass costs no more than its arithmetic

    @property
    def can_be_dense(self) -> bool:
        """Return whether a dense copy of all the terms is affordable."""
        return False

    @property
    def stored_width(self) -> int:
        """Return the numbers that a copy of one row takes."""
        return self.n_terms

    @property
    def row_shape(self) -> tuple[int, float]:
        """Return a row's dense terms, and its other non-zeros, when the terms are split."""
        return self.n_terms, 0.0

    @abstractmethod
    def total(
        self,
        measure: Callable[[Rows], Total],
        merge: Callable[[Total, Total], Total] = operator.add,
        *,
        width: int = 1,
        split: bool | None = False,
        in_parallel: bool | None = None,
    ) -> Total:
        """Make one pass: `measure` each run of rows, and `merge` the results in the rows' order.

        `measure` may hold `width` numbers for each row, and runs are sized to allow for that.
        It gets the terms as a `SplitMatrix` if `split` is true, as an array or a SciPy matrix if
        it is false, and with None as whichever is at hand. `in_parallel` says whether the work is
        worth several threads, where the count of entries would mislead. Both functions may be
        sent to other processes.
        """

    @abstractmethod
    def mapped(self, change: Callable[[Rows], Rows], n_terms: int) -> Design:
        """Return the design whose rows are these, changed."""

    def relabelled(self, change: Callable[[Rows], Rows]) -> Design:
        """Act as `mapped`, for a change that leaves the terms alone, however they are stored."""
        return self.mapped(change, self.n_terms)

    def without_terms(self) -> Design:
        """Return a design for passes that do not read the terms."""
        return self

    def each(
        self, task: Callable[[Item], Result], items: Iterable[Item], work: float = 0.0
    ) -> list[Result]:
        """Act as `parallel_map`, for tasks that may make passes. They share any dear pass."""
        return parallel_map(task, items, work)


class InMemory(Design):
    """A dense, sparse or coded matrix of terms. A large dense one is never copied whole.

    Other forms are made when they are first asked for.
    """

    has_random_access = True
    _RUN_SIZE = 1 << 20  # numbers
    _SMALL = 1_000_000  # entries: so few may be made dense, however sparse they are

    def __init__(self, rows: Rows) -> None:
        self.is_coded = isinstance(rows.X, SplitMatrix)
        self.n_rows, self.n_terms = rows.X.shape
        self.given, self.has_offset = rows, rows.offset is not None
        self.is_sparse = not isinstance(rows.X, np.ndarray)
        if self.is_coded:
            self.is_sparse = 4 * (len(rows.X.dense_terms) + rows.X.entries_per_row) < self.n_terms
            self.is_sparse &= self.n_rows * self.n_terms > self._SMALL

    @cached_property
    def rows(self) -> Rows:
        """Return all the rows, as an array or a SciPy matrix that is quick to slice."""
        if self.is_coded:
            X = self.given.X
            return replace(self.given, X=X.tocsr() if self.is_sparse else X.toarray())
        if self.is_sparse:
            return replace(self.given, X=self.by_column.tocsr())
        is_small = (
            self.given.X.size <= self._SMALL
        )  # a data frame's columns are slow to slice by row
        return replace(self.given, X=np.ascontiguousarray(self.given.X)) if is_small else self.given

    @cached_property
    def array(self) -> Matrix:
        """Return all the terms as a dense array. Ask only where the design `can_be_dense`."""
        return self.given.X.toarray() if self.is_sparse else self.rows.X

    @cached_property
    def split(self) -> Rows:
        """Return all the rows, with their terms as a `SplitMatrix`."""
        return replace(self.given, X=SplitMatrix.of(self.given.X))

    @cached_property
    def by_column(self) -> Any:
        """Return a private copy of sparse terms, as compressed columns without duplicates."""
        from scipy import sparse

        given = self.rows if self.is_coded else self.given
        matrix = sparse.csc_array(given.X, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        return matrix

    @property
    def can_be_dense(self) -> bool:
        return not self.is_sparse or self.n_rows * self.n_terms <= self._SMALL

    @property
    def row_shape(self) -> tuple[int, float]:
        return len(self.split.X.dense_terms), self.split.X.entries_per_row

    @property
    def stored_width(self) -> int:
        if self.is_coded:
            return int(sum(self.row_shape))
        return self.given.X.size // max(1, self.n_rows)

    @property
    def y(self) -> Floats:
        return self.given.y

    @property
    def sample_weight(self) -> Floats:
        return self.given.sample_weight

    @property
    def row_blocks(self) -> Ints:
        return self.given.row_blocks

    @property
    def offset(self) -> Floats | None:
        return self.given.offset

    def without_terms(self) -> InMemory:
        return InMemory(replace(self.given, X=np.empty((self.n_rows, 0))))

    def columns(self, chosen: Ints) -> Floats:
        """Return some terms as a dense array, one row a term."""
        if self.is_sparse:
            return np.ascontiguousarray(self.by_column[:, chosen].T.toarray())
        return np.ascontiguousarray(self.rows.X.T[chosen], dtype=np.float64)

    def total(
        self,
        measure: Callable[[Rows], Total],
        merge: Callable[[Total, Total], Total] = operator.add,
        *,
        width: int = 1,
        split: bool | None = False,
        in_parallel: bool | None = None,
    ) -> Total:
        split = self.is_coded if split is None else split
        rows = self.split if split else self.rows
        length = max(256, self._RUN_SIZE // width)
        if in_parallel is None:
            size = self.n_rows * sum(self.row_shape) if split else rows.X.size
            in_parallel = size >= self._RUN_SIZE // 4
        if self.n_rows <= length and not in_parallel:
            return measure(rows)

        def share(bounds: tuple[int, int]) -> Total:
            def run(start: int) -> Total:
                raise_if_stopped()
                return measure(rows[start : min(start + length, bounds[1])])

            return reduce(merge, map(run, range(*bounds, length)))

        shares = min(thread_count(), self.n_rows)
        edges = [self.n_rows * k // shares for k in range(shares + 1)]
        return reduce(merge, parallel_map(share, pairwise(edges)))

    def mapped(self, change: Callable[[Rows], Rows], n_terms: int) -> InMemory:
        return InMemory(change(self.rows))

    def relabelled(self, change: Callable[[Rows], Rows]) -> InMemory:
        return InMemory(change(self.given))


def stored(terms: SplitTerms, is_for_moments: bool) -> Matrix:
    """Return the matrix that holds these terms: with categories as level codes, where any are.

    The moments of a small table come sooner from its indicators, and need less to be compiled.
    """
    if terms.sparse is None and not terms.coded:
        return terms.dense
    if terms.sparse is None:
        n_rows, n_terms = len(terms.dense), len(terms.dense_terms)
        n_terms += sum(len(own) for _, own in terms.coded)
        if not is_for_moments or n_rows * n_terms > _FEW_ENTRIES:
            return SplitMatrix.of_codes(terms.dense, terms.dense_terms, terms.coded)
        X = np.empty((n_rows, n_terms))
        X[:, terms.dense_terms] = terms.dense
        for codes, own in terms.coded:
            X[:, own] = codes[:, None] == np.arange(len(own))
        return X
    if not (terms.coded or len(terms.dense_terms)):
        return terms.sparse
    from scipy import sparse

    rest = SplitMatrix.of_codes(terms.dense, terms.dense_terms, terms.coded)
    whole = sparse.hstack([sparse.csr_array(rest.dense), rest.compressed(), terms.sparse], "csr")
    return whole[
        :, np.argsort(np.concatenate([terms.dense_terms, rest.sparse_terms, terms.sparse_terms]))
    ]


def _predict(path: Path, X: Matrix) -> Floats:
    """Act as `path.predict`, but through `times_rows` where that is quicker."""
    if not (2 * len(path.columns) > X.shape[1] and _meets_few(X, path.intercepts.size)):
        return path.predict(X)
    out = times_rows(path.coefs(X.shape[1]).reshape(path.intercepts.size, -1), X)
    out += path.intercepts.reshape(-1, 1)
    return out.reshape(*path.intercepts.shape, -1)


def times_rows(vectors: Floats, X: Floats) -> Floats:
    """Return `vectors @ X.T`, but spare BLAS's copy of a large array that meets few vectors."""
    if not _meets_few(X, len(vectors)):
        return vectors @ X.T
    from leanfit.blas import multiply_few  # the shell checks its outputs before it loads Numba

    out = np.empty((len(vectors), len(X)))
    multiply_few(np.array(vectors, order="C"), read_only(X), 0, out)
    return out


def _meets_few(X: Matrix, n_vectors: int) -> bool:
    is_plain = isinstance(X, np.ndarray) and X.dtype == np.float64 and X.flags.c_contiguous
    return is_plain and 1 < n_vectors <= _FEW_VECTORS and X.shape[1] >= 32 and X.size > _FEW_ENTRIES


def add_each(left: tuple[Any, ...], right: tuple[Any, ...]) -> Any:
    """Merge measures that are tuples of sums."""
    return tuple(map(operator.add, left, right))


def stacked(parts: list[Matrix]) -> Matrix:
    """Return one run of rows below another: sparse if all of them are."""
    if any(isinstance(part, np.ndarray) for part in parts):
        return np.vstack([dense(part) for part in parts])
    from scipy import sparse

    return sparse.vstack(parts, format="csr")


def correlate(X: Matrix, by_row: Floats) -> Floats:
    """Return `by_row @ X`, for a run of rows in any form."""
    if not isinstance(X, SplitMatrix):
        return (X.T @ by_row.T).T
    out = np.empty((len(by_row), X.shape[1]))
    out[:, X.dense_terms], out[:, X.sparse_terms] = (
        by_row @ X.dense,
        correlate(X.compressed(), by_row),
    )
    return out


def dense(X: Matrix) -> Floats:
    """Return a run of rows as a float64 array."""
    return np.asarray(X if isinstance(X, np.ndarray) else X.toarray(), dtype=np.float64)
