"""The alphas to try when the user names none."""

from dataclasses import replace

import numpy as np

from leanfit.arrays import Flags, Floats
from leanfit.problem.folds import FINAL
from leanfit.problem.gradients import neg_gradients
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import has_spectrum
from leanfit.solvers.select import Solver

_POINTS = 100
_ITERATIVE_RIDGE_POINTS = 30  # each has a weight on every term, and the curve is smooth anyway
_BRIEF_POINTS_A_DECADE = 6
_NOISE_FLOOR = 0.03  # times 1/√rows; on real tables the best alpha lay 2 to 5 times as high
_RIDGE_HEADROOM = 100  # leaves an effective dimension of about 1/100
_CLEAR_EFFECT = 5  # standard errors
_OVERWHELMING = 1e10  # times the variances
_NOTHING_LEFT = 1e-12  # of the gradient, once free terms fit every row; then any alpha will do


def default_alphas(solver: Solver) -> Floats:
    """Return a fine grid, from where no penalized term is left to where Ω barely acts."""
    problem, regularizer = solver.problem, solver.regularizer
    n_live = max(1, len(problem.live_terms(FINAL, regularizer)))
    n_rows = problem.row_counts[FINAL]
    depth = 1e-4 if n_rows > n_live else 1e-2
    top = largest_alpha(solver)
    if regularizer.l1_ratio:
        return top * np.geomspace(1, depth, _POINTS)
    variances = _variances(solver)
    typical = np.median(variances) * max(1, n_live / n_rows) if len(variances) else 1.0
    if has_spectrum(problem):
        return np.geomspace(top, depth * typical, _POINTS)
    # No point is free here, so the search goes higher than one dimension only if that edge wins.
    return np.geomspace(top / _RIDGE_HEADROOM, depth * typical, _ITERATIVE_RIDGE_POINTS)


def brief_alphas(solver: Solver) -> Floats:
    """Return a few for a costly lasso, down to a little below where noise lets terms in."""
    top = largest_alpha(solver)
    bottom = min(top / 10, _NOISE_FLOOR / solver.problem.row_counts[FINAL] ** 0.5)
    return np.geomspace(top, bottom, 1 + round(_BRIEF_POINTS_A_DECADE * np.log10(top / bottom)))


def last_entry_alpha(solver: Solver) -> float:
    """Return the alpha by which any term with a clear effect has begun to lower the error.

    A rare level, which is not scaled, enters long after the columns of noise have. The result is
    for residuals as large as the null model's.
    """
    problem, regularizer = solver.problem, solver.regularizer
    if not regularizer.l1_ratio:
        return _RIDGE_HEADROOM * float(_variances(solver).min(initial=np.inf))
    scaling, n_rows = problem.scaling, problem.row_counts[FINAL]
    noise = np.sqrt(2 * problem.null_objectives[FINAL] * problem.null_curvature / n_rows)
    gradients = np.tile(noise * scaling.norm[FINAL], (problem.loss.n_outputs, 1))
    unbounded = replace(regularizer, lower=None, upper=None)
    ratios = unbounded.kkt_ratios(gradients, scaling.scale[FINAL])[scaling.is_live[FINAL]]
    return _CLEAR_EFFECT * float(ratios[ratios > 0].min(initial=np.inf))


def largest_alpha(solver: Solver) -> float:
    """Return where the first penalized term enters, or for ridge, where they all hardly matter."""
    problem, regularizer = solver.problem, solver.regularizer
    if not regularizer.l1_ratio:
        return float(_RIDGE_HEADROOM * _variances(solver).sum()) or 1.0
    scale, is_live = problem.scaling.scale[FINAL], np.zeros(problem.n_terms, dtype=bool)
    is_live[problem.live_terms(FINAL, regularizer)] = True

    def entry_from(is_free: Flags) -> float:
        [gradient] = neg_gradients(problem, FINAL, _at_rest(problem, regularizer, is_free))
        return float(regularizer.kkt_ratios(gradient * is_live, scale).max(initial=0))

    is_free = is_live & (regularizer.factors == 0)
    plain = entry_from(np.zeros_like(is_free))
    is_fitted = is_free.any() or regularizer.rest(problem.loss.n_outputs).any()
    if is_fitted and (entry := entry_from(is_free)) > _NOTHING_LEFT * plain:
        return entry * (1 + 1e-7)  # the free terms' own fit is no closer than this
    return plain * (1 + 1e-12) or 1.0


def _at_rest(problem: Problem, regularizer: Regularizer, is_free: Flags) -> Path:
    """Return the final fit with these terms unpenalized, and the others where Ω is least."""
    rest = regularizer.rest(problem.loss.n_outputs)
    terms = np.flatnonzero(is_free | rest.any(axis=0))
    if not len(terms) or (problem.loss.is_quadratic and not is_free.any()):
        return problem.path(FINAL, np.zeros(1), terms, rest[None, :, terms], np.zeros(1))
    if rest[:, ~is_free].any():  # an overwhelming ridge holds them there, whatever the output
        held = replace(regularizer, l1_ratio=0, toward=rest, factors=np.where(is_free, 0.0, 1.0))
        alpha = _OVERWHELMING * float(_variances(Solver(problem, held)).sum())
    else:
        held, alpha = replace(regularizer, l1_ratio=0), 0.0
    solver = Solver(problem.only().select(terms), held.select(terms))
    path = solver.solve(np.full((1, 1), alpha))[FINAL]
    return replace(path, columns=terms[path.columns])


def _variances(solver: Solver) -> Floats:
    """Return the loss's curvature in each penalized coefficient, as the penalty scales it."""
    problem, regularizer = solver.problem, solver.regularizer
    if regularizer.matrix is None:
        strengths = regularizer.strengths(problem.scaling.scale[FINAL])[1]
        is_penalized = problem.scaling.is_live[FINAL] & (strengths > 0)
        variances = problem.scaling.norm[FINAL, is_penalized] ** 2 / strengths[is_penalized]
    else:
        spectrum = solver.spectra.of(FINAL, 0.0)
        variances = spectrum.variances[spectrum.is_penalized > 0]
    if problem.loss.is_shift_invariant:  # no class has more curvature than its share of the rows
        return variances * min(problem.null_curvature, problem.class_shares[FINAL].max())
    return variances * problem.null_curvature
