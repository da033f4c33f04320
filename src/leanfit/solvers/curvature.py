"""The loss's second derivatives in the weights, summed over rows."""

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.loss import Loss


def loss_curvature(loss: Loss, Z: Floats, weights: Floats, predictor: Floats) -> Floats:
    """The Hessian of the weighted sum of losses, in the coordinates `output * terms + term`."""
    n_outputs, width = loss.n_outputs, Z.shape[1]
    mean = loss.mean(predictor)
    hessian = np.zeros((n_outputs * width, n_outputs * width))
    if n_outputs > 1 and not loss.is_squared:
        tied = ((mean * np.sqrt(weights)).T[:, :, None] * Z[:, None]).reshape(len(Z), len(hessian))
        hessian -= tied.T @ tied
    for k in range(n_outputs):
        own = weights if loss.is_squared else weights * mean[k] * (1 - mean[k])
        scaled, block = Z * np.sqrt(own)[:, None], slice(k * width, (k + 1) * width)
        hessian[block, block] = scaled.T @ scaled
    return hessian
