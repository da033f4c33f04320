"""Any loss and its derivatives at many points, from one walk over the rows.

`coef` has a row for each point and output, over the terms less their centre and a last of ones.
A row's weight at a point is multiplied by `shares[point, row block]`.
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.blas import fill
from leanfit.compiler import inner_kernel, kernel
from leanfit.losses.kernels import (
    CompiledLoss,
    Fitted,
    divergence,
    fill_fitted,
    hessian_product,
    linearize,
)
from leanfit.problem.kernels.grams import Sums, add_group, add_one, finish, zero_sums
from leanfit.problem.kernels.tiles import (
    TILE_ROWS,
    Packed,
    Parts,
    Tile,
    correlate_tile,
    empty_tile,
    load_tile,
    pack,
    predict_tile,
    unpack,
    zero_vectors,
    zeros_by_row,
)
from leanfit.simd import LANES

ANCHOR, START, HAS_HESSIAN = range(3)  # the columns of `roles`


class Run(NamedTuple):
    """What a run of rows holds beside its terms. With no offset, that array is empty."""

    y: Floats
    sample_weight: Floats
    row_blocks: Ints
    offset: Floats


@kernel
def sum_points(
    parts: Parts,
    run: Run,
    centre: Floats,
    loss: CompiledLoss,
    coef: Floats,
    shares: Floats,
    roles: Ints,
    members: Ints,
    ends: Ints,
    figures: Floats,
    neg_gradients: Floats,
    hessians: Floats,
    stop: Flags,
) -> None:
    """Sum the leading points' negative gradients, and their losses, divergences and drifts.

    Each of those points names two others in `roles`. Its anchor is where its Hessian was taken, and
    its drift is the farthest that a row's predictor lies from there. Its start, unless that is -1,
    is where its Newton step set out. Its divergence is from the residual that the step expected.

    The rows are `members`, or all if that is empty. Each stretch of them, up to a place in `ends`,
    gets its own `hessians`: a block for each point that has one, and each pair of outputs k ≤ l.
    Where those are too many for `hessians`, it gets the pairs k < l, as `assemble` can take them.
    """
    n_outputs = len(neg_gradients) // len(shares)
    tile, own, usual = empty_tile(parts, centre), _empty_run(), _usual_shares(shares)
    # In one output the points use much the same few terms, so that is the group, if they fill it.
    is_full = -(len(coef) // n_outputs) % LANES * n_outputs * 4 <= len(coef)
    packed = pack(parts, tile, centre, coef, n_outputs if is_full else 1)
    predictors, weighted = zeros_by_row(len(packed.lines) * LANES), zeros_by_row(len(neg_gradients))
    sums = zero_vectors(len(neg_gradients), tile)
    farthest, held = zeros_by_row(len(shares)), zeros_by_row(np.int64(LANES))
    scratch, n_sets = zeros_by_row(5 * n_outputs + 2), hessians.shape[1]
    by_point = predictors[: len(coef)].reshape(-1, n_outputs, TILE_ROWS)
    for stretch, end in enumerate(ends):
        products = zero_sums(n_sets, tile)
        for first in range(ends[stretch - 1] if stretch else 0, end, TILE_ROWS):
            if stop[0]:
                return
            count = min(TILE_ROWS, end - first)
            for i in range(count):
                tile.rows[i] = members[first + i] if len(members) else first + i
            load_tile(parts.dense, tile, count)
            _predict(run, tile, count, packed, own, predictors)
            asked, totals = (by_point, roles, shares, usual), (figures, weighted, farthest)
            _add_points(loss, own, *asked, scratch, *totals, held, tile, count, n_sets, products)
            following = np.int64(parts.dense.ctypes.data) + (first + count) * parts.dense.strides[0]
            correlate_tile(tile, count, weighted, sums, following)
        finish(parts, centre, products, hessians[stretch])
    for point in range(len(shares)):
        for move in farthest[point]:
            figures[2, point] = move if move > figures[2, point] else figures[2, point]
    unpack(parts, centre, sums, neg_gradients)


@inner_kernel
def _add_points(
    loss: CompiledLoss,
    own: Run,
    predictors: Floats,
    roles: Ints,
    shares: Floats,
    usual: Floats,
    scratch: Floats,
    figures: Floats,
    weighted: Floats,
    farthest: Floats,
    held: Floats,
    tile: Tile,
    count: int,
    n_sets: int,
    products: Sums,
) -> None:
    """Add one tile to the sums of every point, and leave its weighted residuals."""
    n_outputs, done, known = predictors.shape[1], np.int64(0), -1
    weights, losses, rest = scratch[0], scratch[1], scratch[2 + 3 * n_outputs :]
    residual, curvature = scratch[2 : 2 + n_outputs], scratch[2 + n_outputs : 2 + 2 * n_outputs]
    at_anchor = scratch[2 + 2 * n_outputs : 2 + 3 * n_outputs]  # the curvature at point `known`
    n_hessians = 0
    for point in range(len(shares)):
        n_hessians += roles[point, HAS_HESSIAN]
    skipped = n_outputs * (n_outputs + 1) // 2 * n_hessians > n_sets
    for point in range(len(shares)):
        fitted = Fitted(predictors[point], losses, residual, curvature)
        fill_fitted(loss, own.y, fitted)
        first = weighted[point * n_outputs]
        figures[0, point] += _share(own, shares[point], usual[point], fitted, weights, first)
        for k in range(1, n_outputs):
            _weigh(weights, residual[k], weighted[point * n_outputs + k])
        if roles[point, HAS_HESSIAN]:
            given = skipped, tile, count, n_sets, products
            done = _add_hessian(loss, weights, curvature, rest, held, done, *given)
        anchor, start = roles[point, ANCHOR], roles[point, START]
        if anchor != point:
            _widen(fitted.predictor, predictors[anchor], weights, rest, farthest[point])
        if start >= 0:
            if anchor != known:
                there = Fitted(predictors[anchor], losses, rest[:n_outputs], at_anchor)
                fill_fitted(loss, own.y, there)
            ways, known = (at_anchor, predictors[start], fitted), anchor
            figures[1, point] += _divergence(loss, own.y, weights, *ways, rest)


@inner_kernel
def _add_hessian(
    loss: CompiledLoss,
    weights: Floats,
    curvature: Floats,
    scratch: Floats,
    held: Floats,
    done: int,
    skipped: bool,
    tile: Tile,
    count: int,
    n_sets: int,
    products: Sums,
) -> int:
    """Hold a set of weights for each pair of outputs, and multiply them a group at a time.

    This returns how many of the tile's `n_sets` are then `done`.
    """
    n_outputs = len(curvature)
    unit, row = scratch[:n_outputs], scratch[n_outputs : 2 * n_outputs]
    for k in range(n_outputs if n_outputs > 1 else 0):
        fill(unit[k], 0.0)
    for k in range(n_outputs - skipped):
        if n_outputs > 1:
            fill(unit[k], 1.0)
            hessian_product(loss, curvature, unit, row)
            fill(unit[k], 0.0)
        for other in range(k + skipped, n_outputs):
            _weigh(weights, row[other] if n_outputs > 1 else curvature[0], held[done % LANES])
            done += 1
            if n_sets == 1:
                add_one(tile, count, held[0], products)
            elif done % LANES == 0 or done == n_sets:
                add_group(tile, count, held, (done - 1) // LANES, products)
    return done


@inner_kernel
def assemble(blocks: Floats, unit: Floats, out: Floats) -> None:
    """Write one point's `blocks` as a whole Hessian, with each term multiplied by its `unit`.

    If the outputs' own blocks are not among them, those are left for `complete`.
    """
    width, pair = blocks.shape[1], 0
    n_outputs = len(out) // width
    skipped = n_outputs * (n_outputs + 1) // 2 > len(blocks)
    for k in range(n_outputs):
        for other in range(k + skipped, n_outputs):
            for a in range(width):
                source, above = blocks[pair, a], out[k * width + a, other * width :]
                below = out[other * width + a, k * width :]
                for b in range(width):
                    above[b] = source[b] * unit[a] * unit[b]
                for b in range(width):
                    below[b] = above[b]
            pair += 1


@inner_kernel
def complete(hessian: Floats, width: int) -> None:
    """Make each output's own block minus the sum of its others, as no shift of all is seen."""
    for at in range(len(hessian)):
        row, first = hessian[at], at // width * width
        own = row[first:]
        for b in range(width):
            own[b] = 0.0
        for other in range(0, len(row), width):
            part = row[other:]
            for b in range(width if other != first else 0):
                own[b] -= part[b]


@kernel
def _empty_run() -> Run:
    blocks = np.zeros(TILE_ROWS, np.int64)
    return Run(np.zeros(TILE_ROWS), np.zeros(TILE_ROWS), blocks, np.zeros(TILE_ROWS))


@inner_kernel
def _predict(run: Run, tile: Tile, count: int, coef: Packed, own: Run, predictors: Floats) -> None:
    """Copy the tile's part of `run` to `own`, padded with rows of no weight, and predict it."""
    y, sample_weight, row_blocks, offset = run
    for i in range(TILE_ROWS):
        row = tile.rows[i if i < count else 0]
        own.y[i], own.row_blocks[i] = y[row], row_blocks[row]
        own.sample_weight[i] = sample_weight[row] if i < count else 0.0
        own.offset[i] = offset[row] if len(offset) else 0.0
    predict_tile(tile, count, coef, predictors)
    for v in range(len(predictors) if len(offset) else 0):
        for i in range(count):
            predictors[v, i] += own.offset[i]


@kernel
def _usual_shares(shares: Floats) -> Floats:
    """Return by point its largest share, and the one row block that has none.

    That is -1 if all have it, and -2 if the shares are not so simple.
    """
    usual = np.full((len(shares), 2), -1.0)
    for point in range(len(shares)):
        for share in shares[point]:
            usual[point, 0] = max(usual[point, 0], share)
        for block, share in enumerate(shares[point]):
            if share != usual[point, 0]:
                usual[point, 1] = block if share == 0 and usual[point, 1] == -1 else -2
    return usual


@inner_kernel
def _share(
    own: Run, shares: Floats, usual: Floats, fitted: Fitted, weights: Floats, weighted: Floats
) -> float:
    """Write the rows' weights and the first output's weighted residual, and sum the losses."""
    (_, sample_weight, row_blocks, _), losses, residual = own, fitted.losses, fitted.residual[0]
    share, held_out, total = usual[0], np.int64(usual[1]), 0.0
    if held_out < -1:  # else a comparison serves, which is several times as quick as a look-up
        for i in range(TILE_ROWS):
            weights[i] = sample_weight[i] * shares[np.uint64(row_blocks[i])]
        for i in range(TILE_ROWS):
            total += weights[i] * losses[i]
        _weigh(weights, residual, weighted)
        return total
    for i in range(TILE_ROWS):
        weight = weights[i] = sample_weight[i] * (0.0 if row_blocks[i] == held_out else share)
        product = weight * residual[i]
        total += weight * losses[i]
        weighted[i] = product if weight > 0 else 0.0
    return total


@inner_kernel
def _weigh(weights: Floats, values: Floats, out: Floats) -> None:
    """Multiply, so that a row of no weight gives 0 even where its value has overflowed."""
    for i in range(TILE_ROWS):
        product = weights[i] * values[i]
        out[i] = product if weights[i] > 0 else 0.0


@inner_kernel
def _widen(predictor: Floats, anchor: Floats, weights: Floats, ends: Floats, out: Floats) -> None:
    """Raise `out` to each row's move from the anchor: for several outputs, the moves' range."""
    if len(anchor) == 1:
        for i in range(TILE_ROWS):
            out[i] = _raised(out[i], abs(predictor[0, i] - anchor[0, i]), weights[i])
        return
    low, high = ends[0], ends[1]
    for i in range(TILE_ROWS):
        low[i] = high[i] = predictor[0, i] - anchor[0, i]
    for k in range(1, len(anchor)):
        own, other = predictor[k], anchor[k]
        for i in range(TILE_ROWS):
            move, least, most = own[i] - other[i], low[i], high[i]
            low[i] = (move if move < least else least) + 0.0  # as in `_raised`
            high[i] = (move if move > most else most) + 0.0
    for i in range(TILE_ROWS):
        out[i] = _raised(out[i], abs(high[i] - low[i]), weights[i])


@inner_kernel
def _raised(known: float, size: float, weight: float) -> float:
    # Adding 0 keeps LLVM from making a masked store of this, which is slow on AMD's processors.
    return (size if (size > known) & (weight > 0) else known) + 0.0


@inner_kernel
def _divergence(
    loss: CompiledLoss,
    y: Floats,
    weights: Floats,
    curvature: Floats,
    start: Floats,
    end: Fitted,
    scratch: Floats,
) -> float:
    """Sum the divergence from the residual that a step from `start` expects at this curvature."""
    n_outputs = len(start)
    residual, dual = scratch[:n_outputs], scratch[n_outputs : 2 * n_outputs]
    fill_fitted(loss, y, Fitted(start, end.losses, residual, dual))
    for k in range(n_outputs):
        for i in range(TILE_ROWS):
            start[k, i] = end.predictor[k, i] - start[k, i]  # no other point starts here
    linearize(loss, residual, curvature, start, dual)
    for k in range(n_outputs):
        for i in range(TILE_ROWS):
            expected, true = dual[k, i], end.residual[k, i]
            dual[k, i] = expected if weights[i] > 0 else true
    return divergence(loss, y, weights, end, dual)
