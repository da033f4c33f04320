"""One fit's group lasso for squared loss, on its own copy of a few columns."""

from __future__ import annotations

import threading

import numpy as np

from leanfit.arrays import Floats, Ints, Singles, aligned_singles
from leanfit.problem.groups import GroupLayout
from leanfit.problem.kernels.group_factors import copy_groups, turned_back
from leanfit.problem.kernels.group_images import correlate_wanted, padded
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.problem.subproblems import Strengths
from leanfit.solvers.columns import DenseStore, Screen
from leanfit.solvers.groups.follower import Follower

_AMPLE = 8_000_000  # entries
_WIDEST_TURNED = 100  # terms; the axes of a wider group cost more than they save


class SharedColumns:
    """What the fits read the terms from, each in its own thread."""

    def __init__(self, problem: Problem) -> None:
        self.screen, self._store = Screen(problem), DenseStore(problem)
        self._lock = threading.Lock()

    def fetch(self, terms: Ints) -> tuple[Floats, Ints]:
        """Return an array with a row for each of these terms, and which those are."""
        with self._lock:
            self._store.fetch([terms])
            return self._store.columns, self._store.slots(terms)[1:]


class OnRows:
    """A sweep costs terms × rows here, and terms² on a Gram matrix. A wide table has fewer rows."""

    def __init__(
        self, problem: Problem, regularizer: Regularizer, fit: int, shared: SharedColumns
    ) -> None:
        assert regularizer.groups is not None
        self._problem, self._fit, self._groups = problem, fit, regularizer.groups
        self._shared, self.error_by_term = shared, shared.screen.lengths / shared.screen.unit
        is_plain = regularizer.lower is None and problem.loss.n_outputs == 1
        self._is_turned = is_plain and bool(np.bincount(self._groups).max() <= _WIDEST_TURNED)
        self._strengths = Strengths(*(part[0] for part in problem.unit_strengths(fit, regularizer)))
        shares = problem.row_weights(fit)
        self._rows = np.flatnonzero(shares)
        self._roots = np.sqrt(shares[self._rows])
        targets = problem.loss.targets(problem.in_memory.y[self._rows])
        self._targets = np.ascontiguousarray(
            (targets - problem.null_intercepts[fit, :, None]) * self._roots
        )
        self._layout = self._nothing = GroupLayout.of(self._groups, self._strengths, np.arange(0))
        self._follower = Follower(problem, fit)
        self.release()

    def add(self, terms: Ints) -> None:
        """Take in whole groups."""
        self._layout = self._layout.then(GroupLayout.of(self._groups, self._strengths, terms))

    def release(self) -> None:
        """Free the copy of the columns, which the next `solve` makes again."""
        self._matrix, self._rounded = self._room(0)
        self._origin, self._axes = np.empty((0, len(self._targets))), np.empty((0, 0))
        parts = self._matrix, self._rounded, np.empty((0, 0)), np.empty(0)
        self._model = self._nothing.model(*parts, len(self._targets), self._is_turned)

    def solve(self, alphas: Floats) -> tuple[Path, Floats, Floats]:
        """Return the path, and minus the gradient outside the set, as points × outputs × terms.

        Last comes a number for each point, which times `error_by_term` bounds a gradient's error.
        """
        if len(self._model.matrix) < len(self._layout.order):
            self._copy_new_columns()
        coefs, gaps, fitted = self._follower.solve(self._model, self._origin.ravel(), alphas)
        if self._is_turned:
            coefs = turned_back(self._model, self._axes, coefs)
        path = self._follower.path(self._layout, alphas, coefs, gaps)
        return path, *self._screened(self._targets - fitted)

    def _screened(self, residuals: Floats) -> tuple[Floats, Floats]:
        screen, roots = self._shared.screen, self._roots
        if self._problem.intercept == "free":  # then the screen's centre will do for this fit's
            residuals -= (residuals @ roots)[..., None] * roots
        by_row = np.zeros((*residuals.shape[:2], self._problem.design.n_rows))
        by_row[..., self._rows] = residuals * roots
        lengths = np.linalg.norm(by_row, axis=(1, 2), keepdims=True) + 1e-150
        narrowed = aligned_singles(by_row[..., 0].size, screen.columns.shape[1])
        narrowed[:] = screen.narrowed(by_row / lengths).reshape(narrowed.shape)
        is_outside = np.ones(len(screen.columns), dtype=bool)
        is_outside[self._layout.order] = False
        products = correlate_wanted(screen.columns, is_outside, narrowed)
        gradients = products.T.astype(np.float64, order="C").reshape(*residuals.shape[:2], -1)
        gradients *= lengths
        gradients /= screen.unit
        return gradients, screen.rounding * lengths.ravel()

    def _copy_new_columns(self) -> None:
        """They are centred, weighted, and scaled."""
        scaling, fit, layout, old = self._problem.scaling, self._fit, self._layout, self._model
        first, count = len(old.matrix), len(layout.order)
        if count > len(self._matrix):
            self._matrix, self._rounded = self._room(2 * count)
            self._matrix[:first], self._rounded[:first] = old.matrix, old.rounded
        shape = count, np.diff(layout.starts).max()
        blocks, self._axes = _grown(old.blocks, shape), _grown(self._axes, shape)
        self._origin = _grown(self._origin, (count, old.n_outputs))
        parts = self._matrix[:count], self._rounded[:count], blocks
        lipschitz = _grown(old.lipschitz, layout.l1.shape)
        self._model = layout.model(*parts, lipschitz, old.n_outputs, self._is_turned)
        centre, norm = scaling.centre[fit, layout.order], scaling.norm[fit, layout.order]
        terms = *self._shared.fetch(layout.order), centre, 1 / (norm * layout.stretch)
        rows = self._rows, self._roots, self._targets
        copy_groups(*terms, *rows, self._model, len(old.l1), self._axes, self._origin)

    def _room(self, count: int) -> tuple[Floats, Singles]:
        """Return room for at least so many columns. Memory that is never written costs nothing."""
        n_rows = len(self._rows)
        count = count and min(max(count, _AMPLE // n_rows), self._problem.n_terms)
        return np.empty((count, n_rows)), aligned_singles(count, padded(n_rows))


def _grown(array: Floats, shape: tuple[int, ...]) -> Floats:
    out = np.empty(shape)
    out[tuple(map(slice, array.shape))] = array
    return out
