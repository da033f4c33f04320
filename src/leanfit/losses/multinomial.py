"""The log loss of three or more classes."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats
from leanfit.losses.base import Loops, Loss
from leanfit.losses.elementary import exp, log_1p
from leanfit.losses.links import Softmax


def _evaluate(
    parameters: Floats,
    y: Floats,
    predictor: Floats,
    losses: Floats,
    residual: Floats,
    curvature: Floats,
) -> None:
    """Evaluate the loss, with the probabilities p as the curvature."""
    n_classes, n_rows = predictor.shape
    # The first rows of the residual serve as scratch until the end.
    largest, others, own = residual[0], residual[1], residual[2]
    for i in range(n_rows):
        largest[i], others[i], own[i], losses[i] = -np.inf, 0.0, 0.0, 0.0
    # Sums take the place of choices, which would be compiled to slow masked stores.
    for k in range(n_classes):
        for i in range(n_rows):
            value = predictor[k, i]
            largest[i] = max(largest[i], value) + 0.0
            losses[i] += value if y[i] == k else 0.0
    # The other classes are summed apart, since beside a 1 they would lose their digits.
    for k in range(n_classes):
        for i in range(n_rows):
            value = curvature[k, i] = exp(predictor[k, i] - largest[i])
            others[i] += 0.0 if y[i] == k else value
            own[i] += value if y[i] == k else 0.0
    for i in range(n_rows):
        is_likeliest = losses[i] == largest[i]
        excess = others[i] if is_likeliest else others[i] + own[i] - 1
        losses[i] = largest[i] - losses[i] + log_1p(excess)
    for i in range(n_rows):
        largest[i] = 1 / (others[i] + own[i])
    for k in range(2, n_classes):
        for i in range(n_rows):
            share, rest = curvature[k, i] * largest[i], others[i] * largest[i]
            curvature[k, i], residual[k, i] = share, rest if y[i] == k else -share
    for i in range(n_rows):
        rest = others[i] * largest[i]
        first, second = curvature[0, i] * largest[i], curvature[1, i] * largest[i]
        curvature[0, i], largest[i] = first, rest if y[i] == 0 else -first
        curvature[1, i], others[i] = second, rest if y[i] == 1 else -second


def _hessian_product(curvature: Floats, change: Floats, out: Floats) -> None:
    """Multiply by `diag(p) - p pᵀ`, with changes measured from that of any class above 1/2."""
    n_classes, n_rows = change.shape
    sums, zero = np.zeros((3, n_rows), out.dtype), out.dtype.type(0)
    origin, mean, rest = sums[0], sums[1], sums[2]
    for k in range(n_classes):
        for i in range(n_rows):
            share, value = curvature[k, i], change[k, i]
            origin[i] += value if share > 0.5 else zero
            share = zero if share > 0.5 else share
            mean[i] += share * value
            rest[i] += share
    for i in range(n_rows):
        mean[i] -= rest[i] * origin[i]
    for k in range(n_classes):
        for i in range(n_rows):
            out[k, i] = curvature[k, i] * (change[k, i] - origin[i] - mean[i])


class Multinomial(Loss, frozen=True, tag="multinomial"):
    """Softmax regression: `log(Σ exp(predictor)) - predictor[y]`, for y a class's position."""

    link = Softmax()
    loops = Loops(_evaluate, _hessian_product)
    error_name = "log loss"
    error_per_loss = 1.0

    count: int = 3

    @property
    def n_classes(self) -> int:
        return self.count

    @property
    def is_shift_invariant(self) -> bool:
        return True

    def targets(self, y: Floats) -> Floats:
        return 1.0 * (np.arange(self.count)[:, None] == y)

    def hessian_diagonal(self, curvature: Floats) -> Floats:
        return curvature * (1 - curvature)

    def summed_hessian(self, curvature: Floats, weights: Floats) -> Floats:
        between = curvature * weights @ curvature.T
        np.fill_diagonal(between, 0)
        return np.diag(between.sum(axis=1)) - between

    def null_fit(self, means: Floats, variance: Floats) -> tuple[Floats, Floats]:
        logs = self.link.predictor(means)
        return logs, -(means * logs).sum(axis=1)
