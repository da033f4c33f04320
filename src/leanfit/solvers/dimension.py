"""The effective dimension: the trace of the hat matrix, less a free intercept's part."""

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.design import InMemory
from leanfit.problem.path import Path
from leanfit.solvers.ladder import Solver, has_spectrum
from leanfit.solvers.local import MOST_EXACT_WEIGHTS, Local, locals_along


def effective_dimensions(solver: Solver, fit: int, path: Path) -> Floats:
    """At each point of one fit's path."""
    if _is_count(solver, path):
        loss = solver.problem.loss
        by_term = np.count_nonzero(path.weights, axis=1)
        if loss.is_squared:
            return by_term.sum(axis=1) / loss.n_outputs
        # Moving a term's weight in every class alike changes nothing.
        return 1.0 * np.minimum(by_term, loss.n_classes - 1).sum(axis=1)
    if _is_spectral(solver, path):
        spectra = (solver.outputs[0] if solver.outputs else solver).spectra
        spectrum = spectra.of(fit, path.alphas.min())
        shrink = path.alphas[:, None] * spectrum.is_penalized
        return (spectrum.variances / (spectrum.variances + shrink)).sum(axis=1)
    return np.array(solver.problem.design.each(Local.dimension, locals_along(solver, fit, path)))


def dimension_work(solver: Solver, path: Path) -> float:
    """Roughly how many operations `effective_dimensions` takes."""
    problem, sizes = solver.problem, _sizes(solver, path)
    has_moments = problem.loss.is_squared and problem.known_moments is not None
    rows = 0 if has_moments else problem.design.n_rows
    return float((sizes * (sizes + 100) * (sizes + rows)).sum())


def is_estimated(solver: Solver, path: Path) -> bool:
    """Whether some point has too many weights for an exact answer."""
    is_in_memory = isinstance(solver.problem.design, InMemory)
    return is_in_memory and bool(_sizes(solver, path).max() > MOST_EXACT_WEIGHTS)


def _sizes(solver: Solver, path: Path) -> Floats:
    """The side of the Hessian that each point needs, if it needs one."""
    problem = solver.problem
    if _is_count(solver, path) or _is_spectral(solver, path):
        return np.zeros(len(path))
    sizes = 1.0 * np.count_nonzero(path.weights, axis=(1, 2))
    if not solver.regularizer.l1_ratio and has_spectrum(problem):
        return np.minimum(sizes, problem.loss.n_outputs * problem.design.n_rows)
    return sizes


def _is_count(solver: Solver, path: Path) -> bool:
    """The terms that the lasso keeps are independent, and it does not bend the fit along them."""
    regularizer = solver.regularizer
    return bool(regularizer.l1_ratio == 1 and regularizer.factors.all() and path.alphas.all())


def _is_spectral(solver: Solver, path: Path) -> bool:
    problem, regularizer = solver.problem, solver.regularizer
    is_smooth = not (regularizer.l1_ratio and path.alphas.any())
    can_decompose = has_spectrum(problem) or regularizer.matrix is not None
    return problem.loss.is_squared and is_smooth and can_decompose
