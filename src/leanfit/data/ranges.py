"""The one pass over all cells: each column's extremes, and whether any value is missing."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Matrix
from leanfit.threads import parallel_map, thread_count

_BLOCK = 1 << 17  # numbers; the maximum finds in cache what the minimum has just read
_LINE = 1 << 11  # numbers; NumPy is slow to reduce over rows shorter than this


class Ranges(NamedTuple):
    """By column. `low` and `high` are NaN for a column with no values."""

    low: Floats
    high: Floats
    has_missing: Flags


def column_ranges(columns: Sequence[Floats]) -> Ranges:
    return Ranges(
        np.array([np.fmin.reduce(values, initial=np.nan) for values in columns]),
        np.array([np.fmax.reduce(values, initial=np.nan) for values in columns]),
        np.array([np.isnan(values).any() for values in columns], dtype=bool),
    )


def matrix_ranges(X: Matrix) -> Ranges:
    if not X.shape[0]:
        return column_ranges([np.empty(0)] * X.shape[1])
    if not isinstance(X, np.ndarray):
        return _sparse_ranges(canonical(X))
    low, high = _extremes(X, np.minimum, np.maximum)
    has_missing = np.isnan(low)
    if has_missing.any():
        low, high = _extremes(X, np.fmin, np.fmax)
    return Ranges(low, high, has_missing)


def canonical(X: Matrix) -> Matrix:
    """Return a compressed sparse matrix with at most one entry a cell, leaving `X` as it is."""
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _extremes(X: Floats, lower: np.ufunc, higher: np.ufunc) -> tuple[Floats, Floats]:
    if X.size <= _BLOCK:
        return lower.reduce(X).astype(np.float64), higher.reduce(X).astype(np.float64)
    n_rows, n_columns = X.shape
    by_column = abs(X.strides[0]) < abs(X.strides[1])

    def scan(bounds: tuple[int, int]) -> tuple[Floats, Floats]:
        rows = X[slice(*bounds)]
        if by_column:
            return _scan(rows, min(len(rows), _BLOCK), lower, higher)
        # Several short rows are read as one long one.
        fold = max(1, _LINE // n_columns) if rows.flags.c_contiguous else 1
        whole = len(rows) - len(rows) % fold
        lines = rows[:whole].reshape(-1, fold * n_columns)
        low, high = _scan(lines, _BLOCK // min(lines.shape[1], 4 * _LINE), lower, higher)
        return (
            lower.reduce(np.vstack([low.reshape(fold, -1), rows[whole:]])),
            higher.reduce(np.vstack([high.reshape(fold, -1), rows[whole:]])),
        )

    shares = min(thread_count(), n_rows, X.size // _BLOCK)
    edges = [n_rows * k // shares for k in range(shares + 1)]
    lows, highs = zip(*parallel_map(scan, pairwise(edges), work=X.size), strict=True)
    return lower.reduce(lows).astype(np.float64), higher.reduce(highs).astype(np.float64)


def _scan(X: Floats, height: int, lower: np.ufunc, higher: np.ufunc) -> tuple[Floats, Floats]:
    low, high = X[0].copy(), X[0].copy()
    width = _BLOCK // height
    for top in range(0, len(X), height):
        for left in range(0, X.shape[1], width):
            part = slice(left, left + width)
            block = X[top : top + height, part]
            lower(low[part], lower.reduce(block), out=low[part])
            higher(high[part], higher.reduce(block), out=high[part])
    return low, high


def _sparse_ranges(X: Matrix) -> Ranges:
    n_rows, n_columns = X.shape
    # Unlike `astype`, this replaces an unpickled dtype, under which `ufunc.at` is 25 times slower.
    data = np.asarray(X.data[: X.nnz], np.float64)
    if X.format == "csr":
        columns = X.indices[: X.nnz].astype(np.intp)
        counts = np.bincount(columns, minlength=n_columns)
    else:
        counts = np.diff(X.indptr)
        columns = np.repeat(np.arange(n_columns), counts)
    has_missing = np.zeros(n_columns, dtype=bool)
    if (is_missing := np.isnan(data)).any():
        has_missing[columns[is_missing]] = True
        columns, data = columns[~is_missing], data[~is_missing]
    is_full = counts == n_rows
    low, high = np.where(is_full, np.inf, 0.0), np.where(is_full, -np.inf, 0.0)
    if is_full.any() or data.min(initial=0) < 0:
        np.minimum.at(low, columns, data)
    np.maximum.at(high, columns, data)
    is_empty = low > high
    low[is_empty] = high[is_empty] = np.nan
    return Ranges(low, high, has_missing)
