"""The gradient in every term, which shows whether those outside a working set can stay out."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.problem import Problem
from leanfit.solvers.columns import Screen

_MOST_SINGLE_ROWS = 4_000  # in longer sums, the worst rounding would hide too much


class AllGradients:
    """All fits share the terms. Short dense ones are multiplied in single precision."""

    def __init__(self, problem: Problem) -> None:
        self._problem, design = problem, problem.in_memory
        is_short = not design.is_sparse and design.n_rows <= _MOST_SINGLE_ROWS
        self._X, self._screen = design.rows.X, Screen(problem) if is_short else None

    def gradients(self, fit: int, residuals: Floats) -> tuple[Floats, Floats]:
        """Return minus a fit's gradients at unit norm, and by term a bound on their rounding."""
        problem, screen = self._problem, self._screen
        by_row = np.zeros((len(residuals), problem.design.n_rows))
        by_row[:, problem.joint_losses[fit].rows] = residuals
        units = 1 / (problem.scaling.norm[fit] * problem.total_weights[fit])
        if screen is None:
            found = by_row @ self._X
            found -= residuals.sum(axis=1, keepdims=True) * problem.scaling.centre[fit]
            return found * units, np.zeros(problem.n_terms)
        # Residuals sum to 0, so any centre will do.
        length = np.linalg.norm(residuals, axis=1).max() + 1e-150
        units *= length / screen.unit
        found = screen.products([screen.narrowed(by_row / length)])
        return found * units, screen.rounding * screen.lengths * units
