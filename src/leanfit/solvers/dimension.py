"""The effective dimension: the trace of the hat matrix, less a free intercept's part."""

import numpy as np
from scipy import linalg

from leanfit.arrays import Flags, Floats, Ints
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.solvers.base import has_spectrum
from leanfit.solvers.gram import GramActiveSet
from leanfit.solvers.local import DEPENDENT, MOST_EXACT_WEIGHTS, Local, locals_along
from leanfit.solvers.select import Solver
from leanfit.solvers.wide_trace import MOST_EXACT_FITTED

_NONE = 1e-24  # what is left at the alpha that stands in for infinity


def effective_dimensions(solver: Solver, fit: int, path: Path) -> Floats:
    """Return the effective dimension at each point of one fit's path."""
    if _is_rank(solver, path):
        return _ranks(solver.problem.only(fit), path, _keeps_independent_terms(solver))
    if _is_spectral(solver, path):
        spectrum = solver.spectra.of(fit, path.alphas.min())
        shrink = path.alphas[:, None] * spectrum.is_penalized
        traces = (spectrum.variances / (spectrum.variances + shrink)).sum(axis=1)
        return np.where(traces < _NONE, 0.0, traces)
    return np.array(solver.problem.design.each(Local.dimension, locals_along(solver, fit, path)))


def rank_of_terms(solver: Solver, fit: int) -> int:
    """Return the rank of one fit's live terms. The problem must have a spectrum."""
    return len(solver.spectra.of(fit, 0).variances)


def dimension_work(solver: Solver, path: Path) -> float:
    """Return roughly how many operations `effective_dimensions` takes."""
    problem, sizes = solver.problem, _sizes(solver, path)
    if _is_rank(solver, path) and not _keeps_independent_terms(solver):
        return float(len(path.columns) ** 2 * problem.design.n_rows + (sizes**3).sum() / 3)
    has_moments = problem.loss.is_quadratic and problem.known_moments is not None
    rows = 0 if has_moments else problem.design.n_rows
    return float((sizes * (sizes + 100) * (sizes + rows)).sum())


def is_estimated(solver: Solver, path: Path) -> bool:
    """Return whether some point has too many coefficients, and rows, for an exact answer."""
    design, n_outputs = solver.problem.design, solver.problem.loss.n_outputs
    is_long = design.has_random_access and design.n_rows * n_outputs > MOST_EXACT_FITTED
    return is_long and bool(_sizes(solver, path).max() > MOST_EXACT_WEIGHTS)


def _sizes(solver: Solver, path: Path) -> Floats:
    """Return the side of the Hessian that each point needs, if it needs one."""
    problem = solver.problem
    if _is_spectral(solver, path) or (_is_rank(solver, path) and _keeps_independent_terms(solver)):
        return np.zeros(len(path))
    if _is_rank(solver, path):
        return 1.0 * np.count_nonzero(path.coef, axis=2).max(axis=1)
    sizes = 1.0 * np.count_nonzero(path.coef, axis=(1, 2))
    if solver.regularizer.is_ridge and has_spectrum(problem):
        return np.minimum(sizes, problem.loss.n_outputs * problem.design.n_rows)
    return sizes


def _ranks(problem: Problem, path: Path, is_known_independent: bool) -> Floats:
    """Return the rank of the active terms, or their count where they are too many to factor."""
    is_kept = path.coef != 0
    most = problem.design.n_rows - (problem.intercept == "free")
    if is_known_independent:
        return np.minimum(is_kept.sum(axis=2), most).sum(axis=1) / is_kept.shape[1]
    is_small = is_kept.sum(axis=2).max(axis=1) <= MOST_EXACT_WEIGHTS
    is_checked = is_kept[is_small].any(axis=(0, 1))
    correlations = _correlations(problem, path.columns[is_checked])
    are_independent = _rank(correlations) == len(correlations)

    def ranks(sets: Flags) -> Floats:
        found = 1.0 * np.minimum(sets.sum(axis=-1), most)
        if not are_independent:
            for at in map(tuple, np.argwhere(~(sets & ~is_checked).any(axis=-1))):
                kept = sets[at][is_checked]
                found[at] = _rank(correlations[np.ix_(kept, kept)])
        return found

    if not problem.loss.is_shift_invariant:
        return ranks(is_kept).mean(axis=1)
    # Moving a term's coefficient in every class alike changes nothing.
    return ranks(is_kept).sum(axis=1) - ranks(is_kept.all(axis=1))


def _correlations(problem: Problem, terms: Ints) -> Floats:
    if not len(terms):
        return np.zeros((0, 0))
    norm = problem.scaling.norm[FINAL, terms]
    return problem.gram_of(FINAL, terms)[: len(terms), : len(terms)] / norm / norm[:, None]


def _rank(correlations: Floats) -> int:
    return int(linalg.lapack.dpstrf(correlations, tol=DEPENDENT)[2]) if len(correlations) else 0


def _keeps_independent_terms(solver: Solver) -> bool:
    """Return whether the lasso is solved on moments, where no dependent term ever stays."""
    given = solver.problem, solver.regularizer
    return GramActiveSet.applies(*given) and GramActiveSet.suits(*given)


def _is_rank(solver: Solver, path: Path) -> bool:
    """Return whether the dimension is a rank, as it is where Ω has no curvature."""
    regularizer = solver.regularizer
    is_lasso = regularizer.is_elastic_net and regularizer.l1_ratio == 1
    return bool(is_lasso and regularizer.factors.all() and path.alphas.all())


def _is_spectral(solver: Solver, path: Path) -> bool:
    problem, regularizer = solver.problem, solver.regularizer
    is_smooth = bool(regularizer.is_smooth_at(path.alphas).all())
    can_decompose = has_spectrum(problem) or regularizer.matrix is not None
    return problem.loss.is_quadratic and is_smooth and can_decompose
