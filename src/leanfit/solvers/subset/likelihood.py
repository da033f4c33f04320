"""The log loss of many subsets, with its derivatives, from one run of rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.problem.design import Rows
from leanfit.solvers.subset.terms import Terms
from leanfit.threads import raise_if_stopped

PADDING, ONES, FIRST_TERM = 0, 1, 2  # positions among a run's columns
_BLOCK = 2**16  # numbers that stay in cache


@dataclass(frozen=True)
class Run:
    """Some terms of a fit's training rows, one row a term."""

    columns: Floats
    targets: Floats
    shares: Floats

    @classmethod
    def of(cls, rows: Rows, terms: Terms, chosen: Ints, basis: Floats | None) -> Run:
        shares = terms.weights(rows)
        used = np.flatnonzero(shares)
        picked = terms.columns(rows, chosen)[:, used]
        columns = np.zeros((FIRST_TERM + len(chosen), len(used)))
        columns[ONES], columns[FIRST_TERM:] = 1, picked if basis is None else basis @ picked
        return cls(columns, terms.loss.targets(rows.y[used]), shares[used])

    def derivatives(self, slots: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The loss, gradient and Hessian of each row of `slots`, which names some columns."""
        count, outputs, width = len(slots), len(self.targets), slots.shape[1]
        weights = weights.reshape(count, outputs, width)
        losses, gradients = np.zeros(count), np.zeros_like(weights)
        hessians = np.zeros((count, outputs, width, outputs, width))
        length = max(512, _BLOCK // (outputs * width))
        batch = max(1, _BLOCK // (outputs * width * max(1, min(length, len(self.shares)))))
        for at in range(0, count, batch):
            some = slice(at, at + batch)
            used = max(1, np.count_nonzero(slots[some], axis=1).max())
            for first in range(0, len(self.shares), length):
                raise_if_stopped()
                rows = slice(first, first + length)
                loss, gradient, hessian = _sums(
                    self.columns[slots[some, :used], rows],
                    self.targets[:, rows],
                    self.shares[rows],
                    weights[some, :, :used],
                )
                losses[some] += loss
                gradients[some, :, :used] += gradient
                hessians[some, :, :used, :, :used] += hessian
        flat = outputs * width
        return losses, gradients.reshape(count, flat), hessians.reshape(count, flat, flat)


def _sums(
    columns: Floats, targets: Floats, shares: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    count, outputs, width = weights.shape
    losses, means, curvatures = pointwise(weights @ columns, targets)
    bent = columns[:, None] * np.sqrt(curvatures * shares)[:, :, None]
    hessians = own = bent @ bent.mT
    if outputs > 1:
        tilted = columns[:, None] * (means * np.sqrt(shares))[:, :, None]
        tilted = tilted.reshape(count, outputs * width, -1)
        hessians = -(tilted @ tilted.mT).reshape(count, outputs, width, outputs, width)
        for output in range(outputs):
            hessians[:, output, :, output] = own[:, output]
    gradients = ((means - targets) * shares) @ columns.mT
    return losses @ shares, gradients, hessians.reshape(count, outputs, width, outputs, width)


def pointwise(predictor: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's loss, and each output's mean and curvature, all from one exponential."""
    if len(targets) == 1:
        odds = np.exp(-abs(predictor))
        likelier = 1 / (1 + odds)
        means = np.where(predictor > 0, likelier, odds * likelier)
        losses = np.maximum(predictor * (1 - 2 * targets), 0) - np.log(likelier)
        return losses[..., 0, :], means, odds * likelier**2
    shifted = predictor - predictor.max(axis=-2, keepdims=True)
    odds = np.exp(shifted)
    totals = odds.sum(axis=-2, keepdims=True)
    means = odds / totals
    losses = np.log(totals[..., 0, :]) - (shifted * targets).sum(axis=-2)
    return losses, means, means * ((1 - np.eye(len(targets))) @ means)
