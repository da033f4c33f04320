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
        """Solve each output for its distance from `toward`."""
        problem, n_terms, origin = self.problem, self.problem.n_terms, self._strengths[2]
        coef, tol, stop = np.zeros(alphas.shape + origin.shape[1:]), problem.tol, stop_flag()
        gaps = np.empty((*origin.shape[:2], alphas.shape[1]))
        self._warm_start(alphas[:, 0], coef[:, 0])

        def follow(fit: int) -> None:
            # NumPy asks for large pages, and Numba would take a page fault for every row.
            gram, factor = problem.correlations(fit), np.empty((n_terms, n_terms))
            for k, row in enumerate(range(n_terms, len(gram))):
                l1, l2, start, lower, upper = [part[fit, k] for part in self._strengths]
                model = Quadratic(gram, gram[row, :n_terms], start, l1, l2, lower, upper)
                unit, own = gram.item(row, row) / 2 or 1.0, np.ascontiguousarray(coef[fit, :, k])
                follow_path(model, alphas[fit], unit, tol, stop, factor, own, gaps[fit, k])
                coef[fit, :, k] = own

        parallel_map(follow, range(len(alphas)), 4 * coef.size * n_terms)
        if self.regularizer.toward is not None:
            coef -= origin[:, None]
        coef /= problem.scaling.norm[:, None, None]
        return self._starts.kept(problem.paths(alphas, coef, gaps.sum(axis=1)))

    def _warm_start(self, alphas: Floats, out: Floats) -> None:
        """Write each fit's nearest solved point, with what was on a kink or a bound still there."""
        starts = [self._starts.above(*one) for one in enumerate(alphas.tolist())]
        if fits := [fit for fit, start in enumerate(starts) if start]:
            origin, lower, upper = (part[fits] for part in self._strengths[2:])
            scaled = np.concatenate([start.coef for start in starts if start])
            scaled *= self.problem.scaling.norm[fits, None]
            coef, rounding = scaled + origin, 1e-14 * np.abs(scaled)
            for edge in (0, lower, upper):
                coef = np.where(np.abs(coef - edge) <= rounding, edge, coef)
            out[fits] = coef
