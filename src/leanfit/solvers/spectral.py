"""Ridge and no penalty: one decomposition a fit serves every alpha."""

from collections.abc import Callable

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import Method, has_spectrum
from leanfit.solvers.reduction import Reduction
from leanfit.solvers.refinement import refine_least_squares
from leanfit.solvers.spectrum import Spectrum, decompose

_MOST_KEPT = 3e7  # numbers, in all the fits' spectra


class Spectra(Method):
    """Ridge under squared loss in closed form, from one eigendecomposition for each fit.

    Along the directions of `Spectrum` each coordinate is solved alone (Hoerl and Kennard, 1970).
    Nothing iterates, and the gap is the Newton decrement that rounding leaves, which for a
    quadratic is the exact excess. The decompositions are kept where memory allows.
    """

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        return problem.loss.is_quadratic and regularizer.is_ridge

    @staticmethod
    def suits(problem: Problem, regularizer: Regularizer) -> bool:
        return has_spectrum(problem) or regularizer.matrix is not None

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        self._kept: dict[int, Spectrum] = {}
        side = min(problem.n_terms, problem.design.n_rows)
        self._keeps_folds = 2 * problem.n_terms * side * problem.n_fits <= _MOST_KEPT
        self._work = 50.0 * problem.n_terms * side**2 * problem.n_fits

    @property
    def resumes(self) -> bool:
        return self._keeps_folds

    def of(self, fit: int, least_alpha: float, margin: float = 1e-8) -> Spectrum:
        """Return one fit's spectrum, accurate enough for alphas down to this one."""
        spectrum = self._kept.get(fit)
        if spectrum is None or spectrum.clearance(least_alpha) <= margin:
            spectrum = decompose(self.problem, self.regularizer, fit, least_alpha, margin)
            if fit == FINAL or self._keeps_folds:
                self._kept[fit] = spectrum
        return spectrum

    def solve(self, alphas: Floats) -> list[Path]:
        problem, n_outputs = self.problem, self.problem.loss.n_outputs
        rest = self.regularizer.rest(n_outputs)
        aims = np.tile(-np.eye(n_outputs), (alphas.shape[1], 1))

        def solve(fit: int) -> Path:
            spectrum = self.of(fit, alphas[fit].min())
            shrink = alphas[fit, :, None, None] * spectrum.is_penalized
            curvature, count = spectrum.variances + shrink, alphas.shape[1] * n_outputs
            coordinates = spectrum.least_squares(rest) / curvature
            coef = spectrum.lift(coordinates.reshape(count, -1))
            coef = coef.reshape(alphas.shape[1], n_outputs, -1)
            if self.regularizer.toward is not None:
                coef += rest[:, spectrum.terms]
            gradients = spectrum.correlate(np.hstack([coef.reshape(count, -1), aims]))
            left = gradients.reshape(coordinates.shape) + shrink * coordinates
            gaps = (np.square(left) / curvature).sum(axis=(1, 2)) / 2
            path = problem.path(fit, alphas[fit], spectrum.terms, coef, gaps)
            is_plain = fit == FINAL and problem.is_regression and not alphas[fit].any()
            return refine_least_squares(problem, spectrum, path) if is_plain else path

        return problem.design.each(solve, range(problem.n_fits), self._work)


class Reduced:
    """Ridge under any loss, solved in each fit's spectrum, where it is small and diagonal."""

    def __init__(
        self, spectra: Spectra, method_for: Callable[[Problem, Regularizer], Method]
    ) -> None:
        self._spectra, self._method_for = spectra, method_for
        self._kept: dict[int, tuple[Spectrum, Reduction, Method]] = {}
        self.resumes = spectra.resumes

    def solve(self, alphas: Floats) -> list[Path]:
        problem = self._spectra.problem
        if not problem.design.has_random_access and not alphas.any():
            return self._solve(FINAL, problem, alphas)  # the fits can share passes
        return problem.design.each(
            lambda fit: self._solve(fit, problem.only(fit), alphas[fit : fit + 1])[0],
            range(problem.n_fits),
            np.inf,
        )

    def _solve(self, fit: int, fits: Problem, alphas: Floats) -> list[Path]:
        spectrum = self._spectra.of(fit, alphas.min())
        known = self._kept.get(fit)
        if known is None or known[0] is not spectrum:
            reduction = Reduction(fits, spectrum, self._spectra.regularizer.toward)
            known = spectrum, reduction, self._method_for(reduction.problem, reduction.regularizer)
            if self.resumes:
                self._kept[fit] = known
        _, reduction, method = known
        return [reduction.lift(path) for path in method.solve(alphas)]
