"""Ridge and no penalty: one decomposition a fit serves every alpha."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.problem.design import InMemory, Rows, dense
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.refinement import refine_least_squares
from leanfit.solvers.spectrum import Spectrum, decompose
from leanfit.threads import parallel_map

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

    def of(self, fit: int, least_alpha: float) -> Spectrum:
        spectrum = self._kept.get(fit)
        if spectrum is None or not spectrum.is_sound(least_alpha):
            spectrum = decompose(self.problem, self.regularizer, fit, least_alpha)
            if fit == FINAL or self._keeps_folds:
                self._kept[fit] = spectrum
        return spectrum

    def solve_squared(self, alphas: Floats) -> list[Path]:
        """Each coordinate is solved alone. The gap is the Newton decrement of what rounding left."""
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

        return parallel_map(solve, range(problem.n_fits), self._work)

    def solve_reduced(self, method: Method, alphas: Floats) -> list[Path]:
        """Solve any loss in the spectrum's coordinates, which are fewer and simply penalized."""
        problem = self.problem
        if not isinstance(problem.design, InMemory) and not alphas.any():
            return self._reduced(method, problem, FINAL, alphas)  # the fits can share passes

        def solve(fit: int) -> Path:
            return self._reduced(method, problem.only(fit), fit, alphas[fit : fit + 1])[0]

        return parallel_map(solve, range(problem.n_fits))

    def _reduced(self, method: Method, problem: Problem, fit: int, alphas: Floats) -> list[Path]:
        spectrum, toward = self.of(fit, alphas.min()), self.regularizer.toward
        terms, size = spectrum.terms, len(spectrum.variances)
        centre = self.problem.scaling.centre[fit, terms]
        if spectrum.row_scores is None:
            score = partial(_scores, terms=terms, centre=centre, directions=spectrum.directions())
            design = problem.design.mapped(score, size)
        else:
            given = problem.in_memory
            seen = np.flatnonzero(problem.folds.train[FINAL][given.cells])
            y, weights, cells = given.y[seen], given.weights[seen], given.cells[seen]
            design = InMemory(Rows(spectrum.row_scores, y, weights, cells))
        reduced = replace(
            problem,
            design=design,
            is_scaled=np.zeros(size, dtype=bool),
            intercept="free" if problem.intercept == "free" else "none",
            rounding=None,
        )
        start = np.zeros((problem.loss.n_outputs, size))
        if toward is not None:
            padded = np.hstack([toward[:, terms], np.zeros((len(toward), 1))])
            start = spectrum.correlate(padded) / spectrum.variances
        regularizer = Regularizer(0, spectrum.is_penalized, toward=start if start.any() else None)

        def lifted(path: Path) -> Path:
            moves = (path.coefs(size) - start).reshape(path.intercepts.size, size)
            weights = spectrum.lift(moves).reshape(*path.intercepts.shape, len(terms))
            if toward is not None:
                weights += toward[:, terms]
            return Path(path.alphas, terms, weights, path.intercepts - weights @ centre, path.gaps)

        return [lifted(path) for path in method(reduced, regularizer, alphas)]


def _scores(rows: Rows, terms: Ints, centre: Floats, directions: Floats) -> Rows:
    step = max(1, (1 << 20) // max(1, len(terms)))
    scores = np.empty((len(rows), len(directions)))
    for start in range(0, len(rows), step):
        run = slice(start, start + step)
        scores[run] = (dense(rows.X[run][:, terms]) - centre) @ directions.T
    return replace(rows, X=scores)
