"""The lasso, the elastic net and bounds under squared loss, from moments alone."""

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.kernels.active_set import Quadratic, follow_path
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import MOST_GRAM_TERMS, Method, has_gram
from leanfit.solvers.warm_start import WarmStarts
from leanfit.threads import parallel_map, stop_flag

_TERMS_A_ROW = 2.5  # past this, moments save little time and cost more memory


class GramActiveSet(Method):
    """The active-set method of Osborne, Presnell and Turlach (2000), on each fit's Gram matrix.

    It minimizes `w G w / 2 - c w + alpha Ω(w)`, where G and c are pooled from the row blocks'
    moments. The dual point is the residual, scaled to be feasible. A point is done when no term
    violates the KKT conditions and the Newton decrement is a millionth of `tol`.
    """

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        return problem.loss.is_quadratic and regularizer.is_separable and not regularizer.is_ridge

    @staticmethod
    def suits(problem: Problem, regularizer: Regularizer) -> bool:
        design = problem.design
        most_terms = min(_TERMS_A_ROW * design.n_rows, MOST_GRAM_TERMS)
        return has_gram(problem) or (design.n_terms <= most_terms and design.can_be_dense)

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        problem.share_moments()
        self._starts = WarmStarts(problem.n_fits)
        l1, l2, toward, lower, upper = problem.unit_strengths(slice(None), regularizer)
        self._strengths = l1, l2, -toward, lower - toward, upper - toward

    def solve(self, alphas: Floats) -> list[Path]:
        problem = self.problem
        work = 4 * alphas.size * problem.n_terms**2 * problem.loss.n_outputs
        paths = parallel_map(lambda fit: self._solve(fit, alphas[fit]), range(len(alphas)), work)
        return self._starts.kept(paths)

    def _solve(self, fit: int, alphas: Floats) -> Path:
        """Solve each output for its distance from `toward`."""
        problem, n_terms = self.problem, self.problem.n_terms
        gram, norm = problem.correlations(fit), problem.scaling.norm[fit]
        l1, l2, origin, lower, upper = [part[fit] for part in self._strengths]
        coef = np.zeros((problem.loss.n_outputs, len(alphas), n_terms))
        # NumPy asks for large pages, and Numba would take a page fault for every row.
        gaps, factor = np.empty(coef.shape[:2]), np.empty((n_terms, n_terms))
        if start := self._starts.above(fit, alphas[0]):
            coef[:, 0] = start.coef[0] * norm + origin
            for edge in (0, lower, upper):
                is_near = np.abs(coef[:, 0] - edge) <= 1e-14 * np.abs(start.coef[0] * norm)
                coef[:, 0] = np.where(is_near, edge, coef[:, 0])
        for k in range(len(coef)):
            cross, square = gram[n_terms + k, :n_terms], gram[n_terms + k, n_terms + k]
            model = Quadratic(gram, cross, origin[k], l1[k], l2[k], lower[k], upper[k])
            unit = float(square / 2) or 1.0
            follow_path(model, alphas, unit, problem.tol, stop_flag(), factor, coef[k], gaps[k])
        if self.regularizer.toward is not None:
            coef -= origin[:, None]
        coef /= norm
        by_point = np.ascontiguousarray(coef.swapaxes(0, 1))
        return problem.path(fit, alphas, np.arange(n_terms), by_point, gaps.sum(axis=0))
