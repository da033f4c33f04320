"""The logistic loss and its gradient at many points, from one walk over the rows."""

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.kernels.blas import add_product, multiply_transposed
from leanfit.kernels.compiler import kernel
from leanfit.kernels.losses import Fitted, Targets, evaluate

_BLOCK_ROWS = 256


@kernel
def add_slopes(
    X: Floats,
    y: Floats,
    weights: Floats,
    cells: Ints,
    origin: Floats,
    points: Floats,
    shares: Floats,
    losses: Floats,
    slopes: Floats,
) -> None:
    """Add each point's loss and minus its gradient, over the terms `X - origin` and a last of ones.

    `points` and `slopes` have a row for each point and output. A row's weight at a point is
    multiplied by `shares[point, cell]`.
    """
    n_terms, n_outputs = X.shape[1], len(points) // len(losses)
    block = np.zeros((_BLOCK_ROWS, n_terms + 1))
    predictors = np.zeros((len(points), _BLOCK_ROWS))
    residual, spread = np.zeros((n_outputs, _BLOCK_ROWS)), np.zeros((n_outputs, _BLOCK_ROWS))
    targets = Targets(np.zeros(_BLOCK_ROWS), np.zeros(_BLOCK_ROWS), np.bool_(False))
    for first in range(0, len(X), _BLOCK_ROWS):
        count = min(_BLOCK_ROWS, len(X) - first)
        own_weights, own_cells = weights[first : first + count], cells[first : first + count]
        for i in range(count):
            for j in range(n_terms):
                block[i, j] = X[first + i, j] - origin[j]
            block[i, n_terms], targets.y[i] = 1.0, y[first + i]
        for i in range(count, _BLOCK_ROWS):
            targets.weights[i] = 0.0
        multiply_transposed(points, block, predictors)
        for point in range(len(losses)):
            for i in range(count):
                targets.weights[i] = own_weights[i] * shares[point, np.uint64(own_cells[i])]
            predictor = predictors[point * n_outputs : (point + 1) * n_outputs]
            losses[point] += evaluate(targets, Fitted(predictor, residual, spread))
            for k in range(n_outputs):
                for i in range(_BLOCK_ROWS):
                    predictor[k, i] = targets.weights[i] * residual[k, i]
        add_product(predictors, block, slopes)
