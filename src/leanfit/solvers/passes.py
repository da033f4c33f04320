"""What one run of rows adds to a pass of Newton's method. The terms are `X - origin` and ones."""

import numpy as np

from leanfit.arrays import Floats, Matrix, read_only
from leanfit.kernels import losses
from leanfit.kernels.passes import add_slopes
from leanfit.problem.design import Rows, dense
from leanfit.problem.loss import Loss
from leanfit.solvers.curvature import loss_curvature


def measure(
    rows: Rows, loss: Loss, origin: Floats, points: Floats, shares: Floats, anchors: list[Floats]
) -> tuple[Floats, Floats, Floats]:
    """Each point's loss and slope, and at each anchor each cell's Hessian."""
    X = rows.X if isinstance(rows.X, np.ndarray) else dense(rows.X)
    values, slopes = np.zeros(len(shares)), np.zeros(points.shape)
    given = map(read_only, (X, rows.y, rows.weights, rows.cells))
    add_slopes(*given, origin, points, shares, values, slopes)
    size = loss.n_outputs * points.shape[1]
    hessians = np.zeros((len(anchors), shares.shape[1], size, size))
    for cell in range(shares.shape[1] if anchors else 0):
        members = np.flatnonzero(rows.cells == cell)
        Z = _with_ones(X[members], origin)
        for anchor, by_cell in zip(anchors, hessians, strict=True):
            predictor = anchor.reshape(loss.n_outputs, -1) @ Z.T
            by_cell[cell] = loss_curvature(loss, Z, rows.weights[members], predictor)
    return values, slopes, hessians


def certify(rows: Rows, origin: Floats, triples: Floats, shares: Floats) -> Floats:
    """The loss's part of the gap, for each Newton step given as its anchor, start and end."""
    Z = _with_ones(rows.X, origin)
    predictors = (triples.reshape(-1, Z.shape[1]) @ Z.T).reshape(*triples.shape[:3], len(Z))
    targets = losses.Targets(rows.y.copy(), rows.weights * shares[rows.cells], False)
    scratch, gaps = np.empty((3, 2, *predictors.shape[2:])), np.empty(len(triples))
    for index, triple in enumerate(predictors):
        anchor, start, end = (losses.Fitted(triple[k], *scratch[k]) for k in range(3))
        for fitted in (anchor, start, end):
            losses.evaluate(targets, fitted)
        dual = anchor.residual
        losses.linearize(start.residual, anchor.spread, end.predictor - start.predictor, dual)
        gaps[index] = losses.divergence(targets.weights, end, dual)
    return gaps


def _with_ones(X: Matrix, origin: Floats) -> Floats:
    Z = np.empty((X.shape[0], len(origin) + 1))
    np.subtract(dense(X), origin, out=Z[:, :-1])
    Z[:, -1] = 1
    return Z
