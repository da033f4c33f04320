"""Whether curves or pairs would explain what a fit of degree 1 leaves.

This is a Wald test of a few bent terms and products, on the out-of-fold residuals of a sample of
the rows. Its variance is MacKinnon and White's HC3, so uneven noise does not pass for a curve.
"""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats
from leanfit.data.table import Table
from leanfit.errors import Message, Parameter
from leanfit.features.matching import Match
from leanfit.model.model import Model

_FEWEST_ROWS, _SAMPLE, _ONE_IN = 50, 700, 40  # the sample is the larger of the last two
_MOST_CURVED, _MOST_PAIRED = 12, 5  # numbers
_ROWS_A_TERM = 8
_CLEAR = 3.1  # standard normal units
_WORTHWHILE = 0.02  # the share of the residuals' variance
_POOLED = 0.2  # of the mean variance, added to each row's, since a few rows may agree by chance
_DEPENDENT = 1e-10  # relative, of an eigenvalue


def curve_advice(model: Model, table: Table) -> list[str]:
    """Return a line that suggests `degree="auto"`, or none. `table` is as it was passed."""
    outcomes, schema = model.outcomes, model.encoding.schema
    if outcomes is None or not outcomes.is_held_out or outcomes.y.ndim > 1:
        return []
    if model.parameters.degree != 1 or table.is_sparse or not model.task.loss.is_row_sum:
        return []
    rows = np.flatnonzero(np.isfinite(outcomes.predictor[0]))
    count = min(len(rows), max(_SAMPLE, len(rows) // _ONE_IN))
    rows = rows[np.arange(count) * len(rows) // max(1, count)]
    sizes = np.bincount(
        model.encoding.terms.sources[model.path.columns, 0],
        np.abs(model.path.coef[model.point]).max(axis=0) * model.term_stds,
        schema.n_columns,
    )
    numbers = schema.numbers[schema.high > schema.low]
    most = min(_MOST_CURVED, len(rows) // (3 * _ROWS_A_TERM))
    numbers = numbers[np.argsort(-sizes[numbers], kind="stable")[:most]]
    if len(rows) < _FEWEST_ROWS or not len(numbers):
        return []
    passed = outcomes.positions[rows]
    if table.matrix is None or len(outcomes.positions) < table.n_rows:
        table, passed = table.take(passed), np.arange(len(rows))  # the others may hold anything
    match = Match(schema, table)
    x = match.table.cells(match.positions[numbers], passed)
    np.copyto(x, schema.fill[schema.places[numbers]], where=np.isnan(x))
    loss, weights = model.task.loss, outcomes.weights[rows]
    _, residual, curvature = loss.derivatives(outcomes.predictor[:, rows], outcomes.y[rows])
    information = weights * loss.hessian_diagonal(curvature)
    output = information.sum(axis=1).argmax()
    if not _has_gain(x, weights * residual[output], information[output]):
        return []
    found = "The residuals bend with the columns, so curves or pairs should predict better. Try "
    return [Message(found, Parameter("degree", "auto"), ".")]


def _has_gain(x: Floats, scores: Floats, information: Floats) -> bool:
    """Return whether terms beyond the straight lines in `x` clearly explain enough."""
    x = x - x.mean(axis=0)
    z = x / np.where((stds := x.std(axis=0)) > 0, stds, 1)
    u = z / np.sqrt(1 + z * z)  # bounded, so that no outlier decides
    first, second = np.triu_indices(min(x.shape[1], _MOST_PAIRED), 1)
    lines = np.column_stack([np.ones(len(z)), z])
    bends = np.hstack([u, u * u, u * u * u, u[:, first] * u[:, second]])
    roots = np.sqrt(np.maximum(information, _DEPENDENT * information.max()))
    if not (np.isfinite(scores @ scores) and roots.all()):
        return False
    lines = _orthonormal(lines * roots[:, None])
    bends *= roots[:, None]
    bends = _orthonormal(bends - lines @ (lines.T @ bends), np.square(bends).sum())
    residual = scores / roots - lines @ (scores / roots @ lines)
    sums, leverage = residual @ bends, np.square(lines).sum(axis=1) + np.square(bends).sum(axis=1)
    left = residual - bends @ sums
    variances = np.square(left / np.maximum(1 - leverage, 0.01)) + _POOLED * np.mean(residual**2)
    if not (len(sums) and variances.all()):
        return False
    statistic, count = sums @ np.linalg.solve(bends.T * variances @ bends, sums), len(sums)
    # The cube root of a chi-squared is nearly normal (Wilson and Hilferty, 1931).
    limit = count * (1 - 2 / (9 * count) + _CLEAR * np.sqrt(2 / (9 * count))) ** 3
    return bool(statistic > limit and statistic - count > _WORTHWHILE * len(z))


def _orthonormal(terms: Floats, size: float | None = None) -> Floats:
    """Return a basis of the terms, without the directions that are negligible beside `size`."""
    squares, turn = np.linalg.eigh(terms.T @ terms)
    is_kept = squares > _DEPENDENT * (size or squares[-1])
    return terms @ (turn[:, is_kept] / np.sqrt(squares[is_kept]))
