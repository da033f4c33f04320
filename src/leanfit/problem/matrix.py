"""Terms held as a dense part beside level codes, or beside compressed rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from leanfit.arrays import Floats, Ints, Matrix, read_only

_MOSTLY_ZERO = 0.3  # the share of non-zeros up to which a column of an array is compressed
_SAMPLE_ROWS = 200
_MOST_COPIED = 2e7  # entries of an array
_MOST_TURNED = 1e6  # entries of an array that is copied into row order


@dataclass(frozen=True, eq=False)
class SplitMatrix:
    """Rows × terms. A row's cost in any product is its dense terms and its other non-zeros."""

    dense: Matrix  # rows × len(dense_terms)
    dense_terms: Ints
    sparse_terms: Ints
    starts: Ints  # where each row's entries begin, and last where they end
    indices: Ints  # among `sparse_terms`
    values: Floats  # empty for level codes, whose values are all 1

    @classmethod
    def of_codes(
        cls, dense: Matrix, dense_terms: Ints, categories: Sequence[tuple[Ints, Ints]]
    ) -> SplitMatrix:
        """Hold each category as its codes, of which -1 has no term, and its levels' terms."""
        codes, first = np.empty((len(dense), len(categories)), dtype=np.int32), 0
        counts = np.zeros(len(dense) + 1, dtype=np.uint64)
        for column, (own, terms) in zip(codes.T, categories, strict=True):
            has_term = own >= 0
            column[:] = np.where(has_term, own + first, -1)
            counts[1:] += has_term
            first += len(terms)
        terms = np.concatenate([np.arange(0), *(terms for _, terms in categories)])
        indices = codes[codes >= 0].view(np.uint32)
        return cls(_by_row(dense), dense_terms, terms, counts.cumsum(), indices, np.zeros(0))

    @classmethod
    def of(cls, X: Matrix) -> SplitMatrix:
        """Split any matrix by how full its columns are. A large full array is not copied."""
        if isinstance(X, SplitMatrix):
            return X
        n_rows, terms = X.shape[0], np.arange(X.shape[1])
        if isinstance(X, np.ndarray):
            is_dense = (X[:: max(1, n_rows // _SAMPLE_ROWS)] != 0).mean(axis=0) > _MOSTLY_ZERO
            if X.size > _MOST_COPIED or 4 * (~is_dense).sum() <= max(len(terms), 16):
                no_entries = np.zeros(0, np.uint64), np.zeros(0, np.uint32), np.zeros(0)
                return cls(_by_row(X), terms, terms[:0], *no_entries)
        else:
            # Only a column that is over half full can have a mean that dwarfs its variation.
            X = X.copy().tocsr()  # SciPy tidies a matrix in place
            is_dense = 2 * np.bincount(X.indices, minlength=len(terms)) > n_rows
        from scipy import sparse

        full = X[:, is_dense] if isinstance(X, np.ndarray) else X[:, is_dense].toarray()
        rest = sparse.csr_array(X[:, ~is_dense] if is_dense.any() else X, dtype=float)
        rest.sum_duplicates()
        values = np.zeros(0) if (rest.data == 1).all() else rest.data
        entries = rest.indptr.astype(np.uint64), rest.indices.astype(np.uint32), values
        return cls(np.ascontiguousarray(full, float), terms[is_dense], terms[~is_dense], *entries)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), len(self.dense_terms) + len(self.sparse_terms)

    @property
    def entries_per_row(self) -> float:
        """Return the mean count of compressed entries in a row."""
        return float(self.starts[-1] - self.starts[0]) / len(self.dense) if len(self.starts) else 0

    @cached_property
    def parts(self) -> Any:
        """Return the form that kernels take."""
        from leanfit.problem.kernels.tiles import Parts

        terms = np.array(self.dense_terms, np.intp), np.array(self.sparse_terms, np.intp)
        return Parts(read_only(self.dense), *terms, self.starts, self.indices, self.values)

    def __getitem__(self, rows: slice | Ints) -> SplitMatrix:
        if not len(self.starts):
            return replace(self, dense=self.dense[rows])
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self.dense))
            return replace(self, dense=self.dense[rows], starts=self.starts[start : stop + 1])
        firsts = self.starts[rows].astype(np.intp)
        counts = self.starts[rows + 1].astype(np.intp) - firsts
        starts = np.append(0, counts.cumsum())
        entries = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts)
        return replace(
            self,
            dense=self.dense.take(rows, axis=0),
            starts=starts.astype(np.uint64),
            indices=self.indices[entries],
            values=self.values[entries] if len(self.values) else self.values,
        )

    def beside(self, columns: Floats) -> SplitMatrix:
        """Return these terms with more dense terms as the last."""
        terms = np.append(self.dense_terms, self.shape[1] + np.arange(columns.shape[1]))
        return replace(self, dense=np.column_stack([self.dense, columns]), dense_terms=terms)

    def predict(self, coef: Floats) -> Floats:
        """Multiply by vectors that end in an intercept, and return vectors × rows."""
        from leanfit.problem.kernels import tiles

        out = np.empty((len(coef), len(self.dense)))
        tiles.predict(self.parts, np.zeros(self.shape[1]), coef, out)
        return out

    def extent(self) -> tuple[Floats, Floats, int]:
        """Return bounds on each term's values, and the most terms that one row stores."""
        low, high = np.zeros(self.shape[1]), np.ones(self.shape[1])
        if len(self.dense_terms):
            low[self.dense_terms], high[self.dense_terms] = self.dense.min(0), self.dense.max(0)
        if len(self.values):
            high[self.sparse_terms] = abs(self.compressed()).max(axis=0).toarray().ravel()
            low[self.sparse_terms] = -high[self.sparse_terms]
        return low, high, len(self.dense_terms) + int(np.diff(self.starts).max(initial=0))

    def compressed(self) -> Matrix:
        """Return the part that is not dense, as a SciPy matrix of `sparse_terms`."""
        from scipy import sparse

        shape = len(self.dense), len(self.sparse_terms)
        if not len(self.starts):
            return sparse.csr_array(shape)
        own = slice(self.starts[0], self.starts[-1])
        values = self.values[own] if len(self.values) else np.ones(own.stop - own.start)
        starts = (self.starts - self.starts[0]).astype(np.intp)
        return sparse.csr_array((values, self.indices[own].astype(np.intp), starts), shape)

    def tocsr(self) -> Matrix:
        from scipy import sparse

        whole = sparse.hstack([sparse.csr_array(self.dense), self.compressed()], format="csr")
        return whole[:, np.argsort(np.append(self.dense_terms, self.sparse_terms))]

    def toarray(self) -> Floats:
        out, entries = np.zeros(self.shape), self.compressed().tocoo()
        out[:, self.dense_terms] = self.dense
        out[entries.row, self.sparse_terms[entries.col]] = entries.data
        return out


def _by_row(X: Matrix) -> Matrix:
    """Return a small array in row order, since the kernels compile anew for any other."""
    return np.ascontiguousarray(X) if X.size <= _MOST_TURNED else X
