"""Ridge and no penalty: one decomposition a fit serves every alpha."""

from collections.abc import Callable

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.design import InMemory
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.reduction import Reduction
from leanfit.solvers.refinement import refine_least_squares
from leanfit.solvers.spectrum import Spectrum, decompose

Method = Callable[[Problem, Regularizer, Floats], list[Path]]
_MOST_KEPT = 3e7  # numbers, in all the fits' spectra


class Spectra:
    """The decompositions of a problem's fits, kept for later alphas where memory allows."""

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        self.problem, self.regularizer = problem, regularizer
        self._kept: dict[int, Spectrum] = {}
        size = problem.n_terms * min(problem.n_terms, problem.design.n_rows)
        self._keeps_folds = 2 * size * problem.n_fits <= _MOST_KEPT
        self._work = 50.0 * size * min(problem.n_terms, problem.design.n_rows) * problem.n_fits

    def of(self, fit: int, least_alpha: float, margin: float = 1e-8) -> Spectrum:
        spectrum = self._kept.get(fit)
        if spectrum is None or spectrum.clearance(least_alpha) <= margin:
            spectrum = decompose(self.problem, self.regularizer, fit, least_alpha, margin)
            if fit == FINAL or self._keeps_folds:
                self._kept[fit] = spectrum
        return spectrum

    def solve_squared(self, alphas: Floats) -> list[Path]:
        """Each coordinate is solved alone. The gap is the Newton decrement that rounding left."""
        problem, toward = self.problem, self.regularizer.toward

        def solve(fit: int) -> Path:
            spectrum = self.of(fit, alphas[fit].min())
            shrink = alphas[fit, :, None] * spectrum.is_penalized
            stiffness = spectrum.variances + shrink
            coordinates = spectrum.least_squares(toward) / stiffness
            weights = spectrum.lift(coordinates)
            if toward is not None:
                weights += toward[0, spectrum.terms]
            slopes = spectrum.correlate(np.hstack([-weights, np.ones((len(weights), 1))]))
            gaps = (np.square(slopes - shrink * coordinates) / stiffness).sum(axis=1) / 2
            path = problem.path(fit, alphas[fit], spectrum.terms, weights[:, None], gaps)
            is_plain = fit == FINAL and not alphas[fit].any()
            return refine_least_squares(problem, spectrum, path) if is_plain else path

        return problem.design.each(solve, range(problem.n_fits), self._work)

    def solve_reduced(self, method: Method, alphas: Floats) -> list[Path]:
        """Solve any loss in the spectrum's coordinates, which are fewer and simply penalized."""
        problem = self.problem

        def solve(fit: int, fits: Problem, alphas: Floats) -> list[Path]:
            reduction = Reduction(fits, self.of(fit, alphas.min()), self.regularizer.toward)
            paths = method(reduction.problem, reduction.regularizer, alphas)
            return [reduction.lift(path) for path in paths]

        if not isinstance(problem.design, InMemory) and not alphas.any():
            return solve(FINAL, problem, alphas)  # the fits can share passes
        return problem.design.each(
            lambda fit: solve(fit, problem.only(fit), alphas[fit : fit + 1])[0],
            range(problem.n_fits),
            np.inf,
        )
