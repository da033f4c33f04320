"""A design's terms, stored the way that the working-set solvers read them."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats, Ints, Singles, aligned_singles, read_only
from leanfit.blas import multiply_few
from leanfit.problem.folds import FINAL
from leanfit.problem.problem import Problem
from leanfit.simd import SINGLE_LANES
from leanfit.solvers.kernels import screening
from leanfit.threads import parallel_map, runs

_SINGLE_EPSILON = float(np.finfo(np.float32).eps)


class DenseStore:
    """One contiguous row for each term that some fit has asked for, after a row of ones."""

    def __init__(self, problem: Problem) -> None:
        self._design = problem.in_memory
        self._slots = np.zeros(problem.n_terms, dtype=np.int64)
        self._used = 1
        self.columns = np.ones((1, self._design.n_rows))

    @classmethod
    def full(cls, problem: Problem) -> DenseStore:
        """Return a store of every term, which nobody need change."""
        store = cls(problem)
        store.fetch([np.arange(problem.n_terms)])
        return store

    def fetch(self, wanted: list[Ints]) -> None:
        is_wanted = np.zeros(len(self._slots), dtype=bool)
        for terms in wanted:
            is_wanted[terms] = True
        missing = np.flatnonzero(is_wanted & (self._slots == 0))
        end = self._used + len(missing)
        if end > len(self.columns):
            grown = np.empty((min(4 * end, len(self._slots) + 1), self._design.n_rows))
            grown[: self._used] = self.columns[: self._used]
            self.columns = grown
        new, X = self.columns[self._used : end], read_only(self._design.array)
        parallel_map(
            lambda run: screening.gather_columns(X, missing[run], new[run]),
            runs(len(missing)),
            work=20 * new.size,
        )
        self._slots[missing] = np.arange(self._used, end)
        self._used = end

    def slots(self, terms: Ints) -> Ints:
        return np.append(0, self._slots[terms])


class Screen:
    """Every term, less the final fit's centre and times `unit`, as a row in single precision."""

    def __init__(self, problem: Problem) -> None:
        design, scaling = problem.in_memory, problem.scaling
        self.unit, self.lengths = 1 / scaling.norm[FINAL], np.empty(design.n_terms)
        n_lines = -(-design.n_rows // SINGLE_LANES)  # the group kernels read whole lines
        self.columns = aligned_singles(design.n_terms, n_lines * SINGLE_LANES)
        # The worst that rounding can do to a product of two vectors of length 1.
        self.rounding = _SINGLE_EPSILON * (design.n_rows + 4)
        X, centre = read_only(design.array), scaling.centre[FINAL]

        def narrow(run: slice) -> None:
            own = centre[run], self.unit[run], self.columns[run], self.lengths[run]
            screening.narrow_columns(X, run.start, *own)

        parallel_map(narrow, runs(design.n_terms), 5 * X.size)

    def narrowed(self, by_row: Floats) -> Singles:
        """Return values by row, on the last axis, in the form that the columns have."""
        out = np.zeros((*by_row.shape[:-1], self.columns.shape[1]), np.float32)
        out[..., : by_row.shape[-1]] = by_row
        return out

    def products(self, parts: list[Singles]) -> Singles:
        """Return the product of each row of some `narrowed` arrays with each term."""
        out = np.empty((sum(map(len, parts)), len(self.columns)), np.float32)
        narrowed = np.concatenate(parts, out=aligned_singles(len(out), self.columns.shape[1]))
        parallel_map(
            lambda run: multiply_few(narrowed, self.columns[run], run.start, out),
            runs(len(self.columns)),
            self.columns.size * len(narrowed),
        )
        return out
