"""Curves on rows that can only be passed over: each fit learns its smoothness from its moments.

For squared loss those are all that the marginal likelihood needs. Any other loss is taken as
quadratic about the constant, at its mean curvature. That only sets the factors: the coefficients
are then solved under the loss itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from leanfit.arrays import Floats
from leanfit.features.bases.curves import Curve
from leanfit.features.encoding import Encoding
from leanfit.fitting.curves.columns import components_of, single_blocks
from leanfit.fitting.curves.finished import encoding_of
from leanfit.fitting.curves.learning import MULTIPLES
from leanfit.fitting.feature_sets import FeatureSet
from leanfit.fitting.preparing import Prepared
from leanfit.fitting.settings import Settings
from leanfit.losses import Loss
from leanfit.penalties import L2
from leanfit.penalties.monotone import signs_of
from leanfit.problem.design import Rows, add_each, correlate
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.solvers.evidence import LEAST_SIGNAL, Components, Posterior, bounded
from leanfit.solvers.select import Solver
from leanfit.threads import raise_if_stopped

# Knots in all, since a row costs the square of the terms, and under most losses of their outputs.
_QUADRATIC_KNOTS, _OTHER_KNOTS, _MOST_COEFFICIENTS = 400, 200, 600
_UPDATES = 10
_MOST_SIGNAL = 1e6  # beyond which the moments would have too few digits, and rows be read again


def streamed_encoding(settings: Settings, prepared: Prepared) -> Encoding | None:
    """Return curves on the sample's knots and each column's true range, or None if none bends."""
    plain, sample, loss = prepared.encoding, prepared.sample, prepared.task.loss
    assert sample is not None
    schema = plain.schema
    cells = sample.table.cells(schema.numbers)
    cells = np.vstack([np.where(np.isnan(cells), schema.fill, cells), schema.low, schema.high])
    monotone, weights = signs_of(settings.monotone, plain), np.append(sample.weights, [0, 0])
    n_knots = min(_OTHER_KNOTS, _MOST_COEFFICIENTS // loss.n_outputs)
    n_knots = _QUADRATIC_KNOTS if loss.is_quadratic else n_knots
    blocks = single_blocks(plain, cells.T, weights, monotone, n_knots)
    if not any(isinstance(block, Curve) and block.count for block in blocks):
        return None
    for k, block in enumerate(blocks):
        if isinstance(block, Curve):
            origin = float(schema.origin[schema.places[block.column]])
            blocks[k] = structs.replace(block, origin=origin)
    return encoding_of(schema, blocks)


def learn_streamed(feature_set: FeatureSet) -> tuple[Floats, list[Path]]:
    """Return the prior variances as fits × terms, and each fit's path along the `MULTIPLES`."""
    problem, encoding = feature_set.problem, feature_set.encoding
    shapes, kinds = components_of(encoding.blocks)
    components = Components(shapes[:, np.argsort(np.concatenate(encoding.terms.positions))], kinds)
    models = enumerate(_quadratic_models(problem))
    variances = np.array([_variances(problem, fit, components, model) for fit, model in models])
    solver = Solver(problem.with_scale(variances**-0.5), feature_set.regularizer(L2()))
    return variances, solver.solve(np.tile(MULTIPLES, (problem.n_fits, 1)))


class _Quadratic(NamedTuple):
    """One fit's loss about its constant, in means over the rows."""

    gram: Floats
    aim: Floats  # minus the gradient
    square: float  # of the residuals
    curvature: float


def _variances(problem: Problem, fit: int, components: Components, model: _Quadratic) -> Floats:
    """No term is dropped, since the fits share their terms. A useless one gets next to nothing."""
    loss, n_terms, is_live = problem.loss, problem.n_terms, problem.scaling.is_live[fit]
    gram, aim, square, curvature = model
    n_free = loss.n_outputs - loss.is_shift_invariant
    curvature = curvature / n_free or 1.0
    hessian = curvature * gram[:n_terms, :n_terms]
    diagonal = hessian.diagonal() * is_live
    n_rows = problem.design.n_rows * problem.total_weights[fit] / problem.total_weights.max()
    scales = components.first_scales(diagonal, n_rows)
    for _ in range(_UPDATES):
        raise_if_stopped()
        posterior = Posterior(hessian, bounded(scales @ components.shapes, diagonal))
        coef = posterior.divided(aim)
        left = max(square / curvature - np.vdot(coef, 2 * aim - coef @ hessian), 0.0)
        noise = left / max(n_rows - 1 - posterior.freedom.sum(), n_rows / 10)
        scales = posterior.updated(components, scales, coef, max(noise, 1e-200))
    signals = np.clip(scales @ components.shapes * diagonal, LEAST_SIGNAL / 100, _MOST_SIGNAL)
    return signals / np.where(is_live, diagonal, 1)


def _quadratic_models(problem: Problem) -> Iterator[_Quadratic]:
    loss, n_terms, scaling = problem.loss, problem.n_terms, problem.scaling
    grams = map(problem.gram, range(problem.n_fits))
    if loss.is_quadratic:
        return (
            _Quadratic(gram, gram[n_terms:, :n_terms], square, loss.n_outputs)
            for gram, square in zip(grams, scaling.target_square, strict=True)
        )
    shares = problem.folds.train / problem.total_weights[:, None]
    measure = partial(_sums, loss=loss, shares=shares, intercepts=problem.null_intercepts)
    width = 4 * problem.null_intercepts.size
    aims, totals, squares, curvatures = problem.design.total(measure, add_each, width=width)
    aims = aims - totals[..., None] * scaling.centre[:, None]
    return map(_Quadratic, grams, aims, squares, curvatures)


def _sums(rows: Rows, loss: Loss, shares: Floats, intercepts: Floats) -> tuple[Floats, ...]:
    offset = np.zeros(len(rows)) if rows.offset is None else rows.offset
    _, residual, curvature = loss.derivatives(intercepts[..., None] + offset, rows.y)
    weights = (shares[:, rows.row_blocks] * rows.sample_weight)[:, None]
    scores = weights * residual
    return (
        correlate(rows.X, scores.reshape(-1, len(rows))).reshape(*intercepts.shape, -1),
        scores.sum(axis=2),
        (scores * residual).sum(axis=(1, 2)),
        (weights * loss.hessian_diagonal(curvature)).sum(axis=(1, 2)),
    )
