"""A ridge problem restated in its spectrum's coordinates."""

from dataclasses import replace
from functools import partial

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.problem.design import Design, InMemory, Rows, dense
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.spectrum import Spectrum


class Reduction:
    """The restated problem has uncorrelated terms, no more than its rows, and a diagonal Ω.

    `spectrum` is that of the given problem's final fit.
    """

    def __init__(self, given: Problem, spectrum: Spectrum, toward: Floats | None) -> None:
        self._spectrum = spectrum
        self._centre = given.scaling.centre[FINAL, spectrum.terms]
        self._toward = np.zeros((given.loss.n_outputs, len(spectrum.terms)))
        self._start = np.zeros((given.loss.n_outputs, len(spectrum.variances)))
        if toward is not None:
            self._toward = toward[:, spectrum.terms]
            self._start = self._coordinates(self._toward)
        self.problem = replace(
            given,
            design=self._design(given),
            is_scaled=np.zeros(len(spectrum.variances), dtype=bool),
            intercept="free" if given.intercept == "free" else "none",
            rounding=None,
            fixed_scale=None,
        )
        self.regularizer = Regularizer(
            0, spectrum.is_penalized, toward=self._start if self._start.any() else None
        )

    def lift(self, path: Path) -> Path:
        """Return a path of the reduced problem, in the given one's terms."""
        size, terms = len(self._spectrum.variances), self._spectrum.terms
        moves = (path.coefs(size) - self._start).reshape(path.intercepts.size, size)
        coef = self._spectrum.lift(moves).reshape(*path.intercepts.shape, len(terms))
        if self._toward.any():
            coef += self._toward
        intercepts = path.intercepts - coef @ self._centre
        return Path(path.alphas, terms, coef, intercepts, path.gaps)

    def lower(self, path: Path) -> Path:
        """Return the path of the reduced problem that fits the training rows as `path` does."""
        terms, size = self._spectrum.terms, len(self._spectrum.variances)
        coef = path.coefs(1 + max(terms.max(initial=0), path.columns.max(initial=0)))[..., terms]
        coordinates = self._coordinates(coef.reshape(path.intercepts.size, len(terms)))
        return Path(
            path.alphas,
            np.arange(size),
            coordinates.reshape(*path.intercepts.shape, size),
            path.intercepts + coef @ self._centre,
            path.gaps,
        )

    def _coordinates(self, coef: Floats) -> Floats:
        without_target = np.hstack([coef, np.zeros((len(coef), 1))])
        return self._spectrum.correlate(without_target) / self._spectrum.variances

    def _design(self, given: Problem) -> Design:
        spectrum = self._spectrum
        if spectrum.row_scores is None:
            directions = spectrum.directions()
            change = partial(
                scored, terms=spectrum.terms, centre=self._centre, directions=directions
            )
            return given.design.mapped(change, len(directions))
        design = given.in_memory
        seen = np.flatnonzero(given.folds.train[FINAL][design.row_blocks])
        return InMemory(replace(design.without_terms().rows[seen], X=spectrum.row_scores))


def scored(rows: Rows, terms: Ints, centre: Floats, directions: Floats) -> Rows:
    """Return the rows with their centred `terms` measured along each direction."""
    step = max(1, (1 << 20) // max(1, len(terms)))
    scores = np.empty((len(rows), len(directions)))
    for start in range(0, len(rows), step):
        run = slice(start, start + step)
        X = rows.X[run] if len(terms) == rows.X.shape[1] else rows.X[run][:, terms]
        scores[run] = (dense(X) - centre) @ directions.T
    return replace(rows, X=scores)
