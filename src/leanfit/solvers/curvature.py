"""The loss's second derivatives in the weights, summed over rows."""

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.loss import Loss


def loss_curvature(loss: Loss, Z: Floats, weights: Floats, predictor: Floats) -> Floats:
    """The Hessian of the weighted sum of losses, in the coordinates `output * terms + term`."""
    n_outputs, width = loss.n_outputs, Z.shape[1]
    hessian = np.zeros((n_outputs * width, n_outputs * width))
    own = np.ones(predictor.shape)
    if not loss.is_squared:
        shares = loss.probabilities(predictor)
        # The other classes are summed, since 1 - p has no digits left where p is near 1.
        own = (shares * ((1 - np.eye(len(shares))) @ shares))[-n_outputs:]
        if n_outputs > 1:
            tied = (shares * np.sqrt(weights)).T[:, :, None] * Z[:, None]
            tied = tied.reshape(len(Z), len(hessian))
            hessian -= tied.T @ tied
    for k in range(n_outputs):
        scaled, block = Z * np.sqrt(weights * own[k])[:, None], slice(k * width, (k + 1) * width)
        hessian[block, block] = scaled.T @ scaled
    return hessian
