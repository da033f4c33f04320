"""Ridge under squared loss on many terms, at a third of the cost of an eigendecomposition."""

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import Method, has_gram
from leanfit.solvers.kernels.tridiagonal import reduce, solve_shifted
from leanfit.solvers.spectral import Spectra
from leanfit.threads import parallel_map

_FEWEST_TERMS = 100
_MOST_KEPT = 3e7  # numbers, in all the fits' reductions
_LEAST_ALPHA = 1e-8  # as a share of the trace; below it the Gram matrix has too few digits


class Tridiagonal(Method):
    """Householder's reduction of each fit's Gram matrix, after which an alpha costs `O(terms²)`.

    It minimizes `w G w / 2 - c w + alpha ‖w‖² / 2` in the coordinates that make the penalty round
    (Eldén, 1977). The dual point is the residual, so the gap is `‖gradient‖² / (2 alpha)`. Nothing
    iterates. Alphas that are too small for the Gram matrix go to `Spectra`, which can use the rows.
    """

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        if not (Spectra.applies(problem, regularizer) and problem.n_terms):
            return False
        return bool(regularizer.factors.all() and not regularizer.moves_dead_terms.any())

    @staticmethod
    def suits(problem: Problem, regularizer: Regularizer) -> bool:
        return has_gram(problem) and problem.n_terms >= _FEWEST_TERMS and problem.n_fits > 1

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        problem.share_moments()
        self._spectra = Spectra(problem, regularizer)
        self._kept: dict[int, tuple[Floats, Floats, Floats]] = {}
        scaling, is_kept = problem.scaling, np.isfinite(regularizer.factors)
        strengths = np.where(is_kept, regularizer.strengths(scaling.scale)[1], 1)
        self._units = scaling.norm * (scaling.is_live & is_kept) / np.sqrt(strengths)

    @property
    def resumes(self) -> bool:
        return 2 * self.problem.n_fits * self.problem.n_terms**2 <= _MOST_KEPT

    def solve(self, alphas: Floats) -> list[Path]:
        if (alphas[:, -1] <= _LEAST_ALPHA * np.square(self._units).sum(axis=1)).any():
            return self._spectra.solve(alphas)
        return parallel_map(lambda fit: self._solve(fit, alphas[fit]), range(len(alphas)))

    def _solve(self, fit: int, alphas: Floats) -> Path:
        problem, n_terms, unit = self.problem, self.problem.n_terms, self._units[fit]
        correlations = problem.correlations(fit)
        gram, cross = correlations[:n_terms, :n_terms], correlations[n_terms:, :n_terms] * unit
        if (known := self._kept.get(fit)) is None:
            reflections, right = gram * unit * unit[:, None], cross.copy()
            known = reflections, reduce(reflections, right), right
            if self.resumes:
                self._kept[fit] = known
        found = solve_shifted(*known, alphas) * (unit > 0)
        shape = len(alphas), -1, n_terms
        neg_gradients = cross - ((found * unit) @ gram * unit).reshape(shape)
        neg_gradients -= alphas[:, None, None] * found.reshape(shape)
        gaps = np.square(neg_gradients).sum(axis=(1, 2)) / (2 * alphas)
        coef = found.reshape(shape) * (unit / problem.scaling.norm[fit])
        return problem.path(fit, alphas, np.arange(n_terms), coef, gaps)
