"""A quadratic with a group penalty, in double precision: its gradient, gap and Newton step."""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Ints, Singles
from leanfit.blas import add_row_products, add_scaled, cholesky, dot, solve_factored
from leanfit.compiler import inner_kernel, kernel

WATCHED = 0.95  # the KKT ratio from which sweeps visit a group that is at 0
_NOISE = 2e-15  # the most rounding in a gradient, for each unit of the coefficients
_FLATTEST = 1e-12  # a direction with less curvature than this counts as dependent


class Groups(NamedTuple):
    """A quadratic that all outputs share, whose coordinates lie in consecutive groups.

    A coordinate is `term * n_outputs + output`, and group g pays
    `alpha * (l1[g] * ‖w‖ + l2[g] * ‖w‖² / 2)`. `matrix` is the terms' Hessian, or if `is_factor`
    the terms × rows whose products make it. The Hessian's diagonal is about 1 or less.
    """

    matrix: Floats
    rounded: Singles  # the same, for the sweeps; its rows are padded with 0
    is_factor: bool
    is_diagonal: bool  # of a factor with one output and no bounds: whether its blocks are
    n_outputs: int
    starts: Ints  # each group's first coordinate, and last their count
    l1: Floats
    l2: Floats
    lower: Floats  # by coordinate
    upper: Floats
    blocks: Floats  # the Hessian, or for a factor each term's products within its group
    lipschitz: Floats  # for each group, at least its block's largest eigenvalue


class Iterate(NamedTuple):
    coef: Floats
    neg_gradient: Floats


@kernel
def measure_blocks(model: Groups) -> None:
    for g in range(len(model.l1)):
        measure_block(model, g)


@inner_kernel
def measure_block(model: Groups, g: int) -> None:
    """Fill in a group's part of `blocks` and `lipschitz`."""
    matrix, blocks = model.matrix, model.blocks
    start, stop = model.starts[g] // model.n_outputs, model.starts[g + 1] // model.n_outputs
    widest, squares, corner = 0.0, 0.0, start if model.is_factor else 0
    for j in range(start, stop if model.is_factor else 0):
        for i in range(j, stop):
            is_zero = model.is_diagonal and i != j
            entry = 0.0 if is_zero else dot(matrix[j], matrix[i], 0, matrix.shape[1])
            blocks[j, i - start] = blocks[i, j - start] = entry
    for j in range(start, stop):
        total = 0.0
        for i in range(start - corner, stop - corner):
            total, squares = total + abs(blocks[j, i]), squares + blocks[j, i] ** 2
        widest = max(widest, total)
    model.lipschitz[g] = max(min(widest, np.sqrt(squares)), _FLATTEST)


@kernel
def move_to(model: Groups, target: Floats, at: Iterate) -> None:
    matrix, n_outputs, length = model.matrix, model.n_outputs, model.matrix.shape[1]
    image = np.zeros((n_outputs, length))
    for j in range(len(matrix)):
        for k in range(n_outputs):
            t = j * n_outputs + k
            if at.coef[t] != target[t]:
                add_scaled(at.coef[t] - target[t], matrix[j], image[k], 0, length)
                at.coef[t] = target[t]
    for j in range(len(matrix)):
        for k in range(n_outputs):
            change = dot(matrix[j], image[k], 0, length) if model.is_factor else image[k, j]
            at.neg_gradient[j * n_outputs + k] += change


@kernel
def duality_gap(
    model: Groups, alpha: float, at: Iterate, unit: float, is_watched: Flags
) -> tuple[float, float]:
    """Return the gap and the penalty's l1 part, and mark the groups that sweeps should visit.

    The dual point is the residual, scaled down until every group's gradient is within its l1.
    The bounds' multipliers take what they can of it first. No scaling helps a free term, so what
    is left of its gradient is charged as if it lay along the flattest direction that counts. Taking
    that much out of the residual may also raise every other term's gradient by as much.
    """
    (coef, neg_gradient), starts, lower, upper = at, model.starts, model.lower, model.upper
    noise = np.sqrt(unit)
    for t in range(len(coef)):
        noise += abs(coef[t])
    noise *= _NOISE
    left = 0.0
    for g in range(len(model.l1)):
        for t in range(starts[g], starts[g + 1] if alpha * model.l1[g] == 0 else 0):
            own = neg_gradient[t] - alpha * model.l2[g] * coef[t]
            if not _is_pinned(lower[t], upper[t], coef[t], own):
                left += max(abs(own) - noise, 0.0) ** 2
    share, paid, earned = 1.0, 0.0, 0.0
    for g in range(len(model.l1)):
        limit, norm, squares = alpha * model.l1[g], group_norm(coef, starts, g), 0.0
        rate, ridge = limit / norm if norm > 0 else 0.0, alpha * model.l2[g]
        for t in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
            own, wanted = neg_gradient[t] - ridge * coef[t], rate * coef[t]
            if _is_pinned(lower[t], upper[t], coef[t], own - wanted):
                own = wanted
            squares, earned = squares + own**2, earned + own * coef[t] * (limit > 0)
        magnitude = max(np.sqrt(squares) - noise, 0.0)
        is_watched[g] = norm > 0 or magnitude >= WATCHED * limit
        magnitude += np.sqrt(left * model.lipschitz[g]) if left else 0.0
        if magnitude > limit > 0:
            share = min(share, limit / magnitude)
        paid += limit * norm
    unearned = max(paid - share * earned, 0.0)
    return (1 - share) ** 2 * unit + unearned + left / (2 * _FLATTEST), paid


@kernel
def newton_direction(model: Groups, alpha: float, at: Iterate) -> Floats:
    """Return Newton's step on the groups that are not 0, less the terms that a bound holds."""
    coef, starts, n_outputs, norms = at.coef, model.starts, model.n_outputs, np.empty(len(model.l1))
    places, descent = np.empty((len(coef), 4), np.int64), np.empty(len(coef))
    terms, count, n_used = np.empty(len(model.matrix), np.int64), 0, 0
    for g in range(len(model.l1)):
        norms[g] = group_norm(coef, starts, g)
        if norms[g] == 0 and model.l1[g] > 0:
            continue
        rate = alpha * (model.l2[g] + model.l1[g] / max(norms[g], 1e-300))
        for j in range(starts[g] // n_outputs, starts[g + 1] // n_outputs):
            for k in range(n_outputs):
                t = j * n_outputs + k
                descent[count] = at.neg_gradient[t] - rate * coef[t]
                if not _is_pinned(model.lower[t], model.upper[t], coef[t], descent[count]):
                    places[count, 0], places[count, 1] = t, k
                    places[count, 2], places[count, 3] = g, n_used
                    count += 1
            terms[n_used] = j
            n_used += 1
    products = _products(model, terms, n_used)
    factor, jitter = np.empty((count, count)), _FLATTEST / 10
    while count > 0 and jitter < 10:
        for a in range(count):
            t, k, g = places[a, 0], places[a, 1], places[a, 2]
            rate = alpha * model.l1[g] / max(norms[g], 1e-300)
            for b in range(a, count):
                factor[a, b] = products[places[a, 3], places[b, 3]] if places[b, 1] == k else 0.0
                if places[b, 2] == g and rate > 0:
                    factor[a, b] -= rate * (coef[t] / norms[g]) * (coef[places[b, 0]] / norms[g])
            factor[a, a] += rate + alpha * model.l2[g] + jitter * model.lipschitz[g]
        if cholesky(factor, count):
            solve_factored(factor, count, descent)
            break
        jitter *= 100
    direction = np.zeros(len(coef))
    for a in range(count):
        direction[places[a, 0]] = descent[a]
    return direction


@inner_kernel
def group_norm(coef: Floats, starts: Ints, g: int) -> float:
    squares = 0.0
    for t in range(np.uint64(starts[g]), np.uint64(starts[g + 1])):
        squares += coef[t] ** 2
    return float(np.sqrt(squares))


@kernel
def _products(model: Groups, terms: Ints, count: int) -> Floats:
    """Return the upper triangle of the Hessian of some terms."""
    matrix, products = model.matrix, np.zeros((count, count))
    if model.is_factor and count > 0:
        rows = np.empty((count, matrix.shape[1]))
        for a in range(count):
            for i in range(matrix.shape[1]):
                rows[a, i] = matrix[terms[a], i]
        add_row_products(rows, matrix.shape[1], 1.0, products)
    else:
        for a in range(count):
            for b in range(a, count):
                products[a, b] = matrix[terms[a], terms[b]]
    return products


@kernel
def _is_pinned(lower: float, upper: float, value: float, descent: float) -> bool:
    return bool(value >= upper if descent > 0 else value <= lower)
