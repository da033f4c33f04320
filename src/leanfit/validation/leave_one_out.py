"""What each row would be predicted as if it were left out of the fit.

The fit without a row keeps the scaling and the summed penalty of the fit with it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats, Ints
from leanfit.errors import InputError
from leanfit.problem.design import InMemory, Rows
from leanfit.problem.folds import FINAL, Folds
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.solvers.amounts import solve_at_alphas
from leanfit.solvers.ladder import Solver, has_spectrum
from leanfit.solvers.local import MOST_EXACT_WEIGHTS, locals_along
from leanfit.solvers.reduction import scored
from leanfit.validation.held_out import forecast_of
from leanfit.validation.schemes import Scheme
from leanfit.validation.scoring import Scoring, row_errors
from leanfit.validation.selection import Scores

_LEAST_SLACK = 1e-6  # 1 less the leverage; below this, dividing by it loses too many digits
_MOST_CROWDED_REFITS = 1_000  # rows
_REFITS_AT_ONCE = 32
_MOST_DENSE_CELLS = 5e7  # that sparse terms may be spread into


def left_out_predictor(solver: Solver, scheme: Scheme, path: Path) -> Floats:
    """Points × outputs × rows: in closed form, by a Newton step, or where those fail by refits."""
    problem = solver.problem
    if solver.outputs:
        by_output = [
            left_out_predictor(part, scheme, _output(path, k))
            for k, part in enumerate(solver.outputs)
        ]
        return np.concatenate(by_output, axis=1)

    def refitted(rows: Ints, points: Ints) -> Floats:
        def solve(fits: Problem) -> list[Path]:
            alphas = path.alphas[points] * (problem.total_weights / fits.total_weights)[:, None]
            return solve_at_alphas(Solver(fits, solver.regularizer), alphas)

        return refitted_predictor(problem, scheme, rows, solve)

    n_rows, everything = problem.design.n_rows, np.arange(len(path))
    if scheme.sources is not None:
        return refitted(np.arange(scheme.sources.max() + 1), everything)
    if is_exact(solver, path):
        predictor, slack = _closed_form(solver, path)
    else:
        predictor, slack = _newton_steps(solver, path)
    if not problem.loss.is_squared:
        labels = problem.in_memory.y.astype(np.intp)
        slack[:, np.bincount(labels)[labels] == 1] = 0  # without such a row, its class is absent
    outputs = np.arange(predictor.shape[1])
    is_doubtful = ~(slack >= _LEAST_SLACK)
    is_crowded = is_doubtful.sum(axis=1) == n_rows
    for points in (everything[is_crowded], everything[is_doubtful.any(axis=1) & ~is_crowded]):
        if len(points):
            rows = np.flatnonzero(is_doubtful[points].any(axis=0))
            predictor[np.ix_(points, outputs, rows)] = refitted(rows, points)
    return predictor


def is_exact(solver: Solver, path: Path) -> bool:
    problem, regularizer = solver.problem, solver.regularizer
    is_smooth = not (regularizer.l1_ratio and path.alphas.any())
    return problem.loss.is_squared and is_smooth


def refitted_predictor(
    problem: Problem, scheme: Scheme, rows: Ints, solve: Callable[[Problem], list[Path]]
) -> Floats:
    """Points × outputs × `rows`, from fits that each lack one of them and its virtual copies."""
    given = problem.in_memory.rows
    sources = np.arange(len(given)) if scheme.sources is None else scheme.sources
    parts = []
    for start in range(0, len(rows), _REFITS_AT_ONCE):
        progress.report("Refitting without each row", start / len(rows))
        batch = rows[start : start + _REFITS_AT_ONCE]
        cell_of = np.full(len(given), len(batch))
        cell_of[batch] = np.arange(len(batch))
        test = np.eye(len(batch), cell_of[sources].max() + 1)
        fits = replace(
            problem,
            design=InMemory(replace(given, cells=cell_of[sources])),
            folds=Folds(1 - test, test, np.arange(len(batch))),
            fixed_scale=problem.scaling.scale[FINAL],
        )
        for fit, (row, path) in enumerate(zip(batch, solve(fits), strict=True)):
            parts.append(forecast_of(fits, fit, path).predict(given.X[row : row + 1]))
    return np.concatenate(parts, axis=2)


def left_out_scores(
    problem: Problem, scheme: Scheme, scoring: Scoring, predictor: Floats
) -> Scores:
    """The rows' errors, pooled into the scheme's sets."""
    n_sets, n_rows = len(scheme.choosers), predictor.shape[-1]
    y, weights = problem.in_memory.y[:n_rows], problem.in_memory.weights[:n_rows]
    sums = np.zeros((len(predictor), n_sets))
    for start in range(0, n_rows, n_sets):
        run = slice(start, start + n_sets)
        errors = row_errors(problem.loss, scoring, predictor[..., run], y[run])
        sums[:, : errors.shape[1]] += errors * weights[run]
    totals = np.bincount(np.arange(n_rows) % n_sets, weights).astype(np.float64)
    return Scores.pooled((sums / totals).T, totals)


def _closed_form(solver: Solver, path: Path) -> tuple[Floats, Floats]:
    """The left-out residual is the residual over 1 less the leverage.

    Each of the two is summed as its value at alpha 0 plus what alpha adds, so neither cancels.
    For a row that the terms can fit exactly both start from 0, and alpha divides out.
    """
    problem, toward = solver.problem, solver.regularizer.toward
    side = min(problem.design.n_rows, problem.n_terms)
    is_vast = side > 2 * MOST_EXACT_WEIGHTS or side * problem.n_terms > _MOST_DENSE_CELLS
    if is_vast and not has_spectrum(problem):
        raise _too_large(side)
    spectrum = solver.spectra.of(FINAL, path.alphas.min(), margin=1e-6)
    terms, variances, alphas = spectrum.terms, spectrum.variances, path.alphas[:, None]
    has_intercept = problem.intercept == "free"
    centre, plain = problem.scaling.centre[FINAL, terms], spectrum.least_squares(toward) / variances
    given_up = spectrum.is_penalized / (variances + alphas)  # per unit of alpha
    interpolates = len(variances) + has_intercept >= problem.design.n_rows

    def measure(rows: Rows, scores: Floats) -> list[tuple[Floats, Floats]]:
        shares = rows.weights / problem.total_weights[FINAL]
        aim = rows.y - problem.scaling.target_centre[FINAL]
        if toward is not None:
            aim = aim - (rows.X @ toward[0] - problem.scaling.centre[FINAL] @ toward[0])
        residual, residual_rate = aim - scores @ plain, (given_up * plain) @ scores.T
        squares = np.square(scores)
        slack = 1 - shares * (has_intercept + squares @ (1 / variances))
        slack_rate = (given_up / variances) @ squares.T * shares
        residuals, slacks = residual + alphas * residual_rate, slack + alphas * slack_rate
        if (is_fitted := (np.abs(slack) < 1e-14) | interpolates).any():
            rates = slack_rate[:, is_fitted]
            # A row that the free terms fit by themselves has a rate of mere rounding.
            unit = given_up.sum(axis=1, keepdims=True) / problem.design.n_rows * 1e-6 + 1e-300
            residuals[:, is_fitted] = residual_rate[:, is_fitted] / unit
            slacks[:, is_fitted] = rates / unit
        return [(rows.y - residuals / np.maximum(slacks, _LEAST_SLACK), slacks)]

    if spectrum.row_scores is not None:
        parts = measure(problem.in_memory.rows, spectrum.row_scores)
    else:
        directions = spectrum.directions()
        parts = problem.design.total(
            lambda rows: measure(rows, scored(rows, terms, centre, directions).X),
            width=len(terms) + 4 * len(path),
        )
    predictors, slacks = zip(*parts, strict=True)
    return np.concatenate(predictors, axis=1)[:, None], np.concatenate(slacks, axis=1)


def _newton_steps(solver: Solver, path: Path) -> tuple[Floats, Floats]:
    """Rahnama Rad and Maleki's approximation. It fails as the lasso's terms near the rows."""
    n_rows = solver.problem.design.n_rows
    predictor = np.zeros((*path.intercepts.shape, n_rows))
    slack = np.zeros((len(path), n_rows))
    for point, local in enumerate(locals_along(solver, FINAL, path)):
        progress.report("Leaving out each row", point / len(path))
        is_crowded = solver.regularizer.l1_ratio and local.size > n_rows / 2
        if is_crowded and n_rows <= _MOST_CROWDED_REFITS:
            continue
        if local.size > 2 * MOST_EXACT_WEIGHTS:
            raise _too_large(local.size)
        predictor[point], slack[point] = local.left_out()
    return predictor, slack


def _too_large(size: int) -> InputError:
    return InputError(
        f"Leave-one-out would have to factor a dense matrix with a side of {size:,}. "
        "Give cv a number of folds."
    )


def _output(path: Path, output: int) -> Path:
    return replace(path, weights=path.weights[:, [output]], intercepts=path.intercepts[:, [output]])
