"""Numbers such as -9999, which stand for a missing value: repeated, and far from all the others."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.data.table import Column, Table

_SIGNS = np.array([[1.0], [-1.0]])  # which turn both ends of a range into lowest values
_FRACTIONS = np.array([99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 99999.9])
_NINES = [10.0**k - less for k in range(2, 11) for less in (1, 2, 3)]
_EIGHTS = [8 * (10**k - 1) / 9 for k in range(3, 11)]
_USUAL = np.sort(np.concatenate([_NINES, _EIGHTS, _FRACTIONS, _FRACTIONS.astype(np.float32)]))
_PROBES = 16  # rows


@dataclass(frozen=True, eq=False)
class Extremes:
    """Each column's two ends, as 2 × columns with the highest values negated. It adds to others."""

    values: Floats
    counts: Floats  # of the rows that hold the value; 0 where it cannot be a sentinel
    nexts: Floats  # the nearest other value, or one that is near enough to rule a sentinel out

    @classmethod
    def of(cls, table: Table, is_suspect: Flags | bool) -> Extremes:
        """Look at the ends that are usual codes, and in suspect columns at any whole number."""
        values = _SIGNS * [table.ranges.low, table.ranges.high]
        counts, nexts = np.zeros_like(values), np.full_like(values, np.nan)
        is_usual, actual = _is_usual(values), _SIGNS * values
        is_open = (values == np.floor(values)) & ((actual < 0) | (actual >= 10)) & is_suspect
        is_open &= ~is_usual
        # Most ends are ruled out by a near value among a few rows, which spares a pass over all.
        rows = slice(0, None, 1 + table.n_rows // _PROBES)
        for side, sign in enumerate(_SIGNS if is_open.any() else ()):
            columns = np.flatnonzero(is_open[side])
            ends, probes = values[side, columns], sign * table.cells(columns, rows)
            nearest = np.fmin.reduce(np.where(probes > ends, probes, np.nan), initial=np.nan)
            nexts[side, columns] = nearest
            is_open[side, columns] = ~(nearest < ends / 2 - values[1 - side, columns] / 2)
        for side, j in zip(*np.nonzero(is_usual | is_open), strict=True):
            column = _SIGNS[side] * table.column_at(j).values
            is_end = column == values[side, j]
            column[is_end] = np.nan
            counts[side, j], nexts[side, j] = np.count_nonzero(is_end), np.fmin.reduce(column)
        return cls(values, counts, nexts)

    def __add__(self, other: Extremes) -> Extremes:
        values = np.fmin(self.values, other.values)
        counts = sum(one.counts * (one.values == values) for one in (self, other))
        nexts = (np.where(one.values == values, one.nexts, one.values) for one in (self, other))
        return Extremes(values, np.asarray(counts), np.fmin(*nexts))

    def take(self, columns: Ints) -> Extremes:
        return Extremes(self.values[:, columns], self.counts[:, columns], self.nexts[:, columns])

    @cached_property
    def stands_apart(self) -> Flags:
        """Return which ends are repeated, and so far out that they may be sentinels."""
        if not self.counts.any():
            return self.counts > 0
        with np.errstate(over="ignore", invalid="ignore"):
            distances, widths = self.nexts - self.values, -self.values[::-1] - self.nexts
            is_usual = _is_usual(self.values)
            is_only_negative = is_usual & (self.values < 0) & (self.nexts >= 0) & (_SIGNS > 0)
            is_far = distances > np.where(is_usual, 2, 10) * widths
        return (self.counts >= np.where(is_usual, 2, 3)) & (is_far | is_only_negative)

    def sentinel(self, column: int, sample: Floats) -> float | None:
        """Return the column's sentinel, if it has one. `sample` is some or all of its values."""
        for side in np.flatnonzero(self.stands_apart[:, column]):
            end, others = self.values[side, column], _SIGNS[side] * sample
            others = np.sort(others[others > end])
            n_distinct = len(np.unique(others))
            if n_distinct >= 3 if _is_usual(end) else n_distinct >= 8 and _is_compact(others):
                return float(_SIGNS[side, 0] * end)
        return None


def sentinel_of(values: Floats) -> float | None:
    """Return the number that stands for a missing value among these, if one does."""
    table = Table(len(values), (Column("", "number", values),))
    return Extremes.of(table, True).sentinel(0, values)


def blanked(table: Table, sentinels: dict[int, float]) -> Table:
    """Return the table with each of these columns' sentinel made a missing value."""
    for position, sentinel in sentinels.items():
        column = table.column_at(position)
        is_sentinel = np.isclose(column.values, sentinel, rtol=1e-7, atol=0)  # also as float32
        if not is_sentinel.any():
            continue
        if table.matrix is None:
            column = replace(column, values=np.where(is_sentinel, np.nan, column.values))
            columns = (*table.columns[:position], column, *table.columns[position + 1 :])
            table = replace(table, columns=columns)
        else:
            matrix = table.matrix.astype(np.float64)
            matrix[np.flatnonzero(is_sentinel), position] = np.nan
            table = replace(table, matrix=matrix)
    return table


def _is_usual(values: Floats) -> Flags:
    sizes = np.abs(values)
    return _USUAL.take(_USUAL.searchsorted(sizes), mode="clip") == sizes


def _is_compact(ascending: Floats) -> bool:
    """Return whether the values have no heavy lower tail, which a far one would just continue."""
    low, quartile, median = ascending[[0, len(ascending) // 4, len(ascending) // 2]]
    return bool(median - low <= 10 * (median - quartile))
