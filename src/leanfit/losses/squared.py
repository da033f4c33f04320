"""Squared loss, on numbers and on the signs of classes."""

from __future__ import annotations

from functools import partial

import numpy as np

from leanfit.arrays import Floats
from leanfit.errors import Message, Parameter
from leanfit.losses.base import Loops, Loss
from leanfit.losses.links import Identity
from leanfit.losses.statistics import Predicted

_POWERS = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}  # of the mean, in the variance
_BENT = 1.5  # times the squared error: what a log link may cost, and still be worth trying
_SCORING_STEPS = 8
_FEWEST_ROWS = 30  # from which the target's shape is judged
_SKEWED_COUNTS, _SKEWED_AMOUNTS = 0.7, 1.5  # Poisson counts are this skewed up to a mean of 2
_LARGEST_USUAL_COUNT = 50  # a mean above this, of whole numbers, is more likely one of prices


def _evaluate(
    parameters: Floats,
    y: Floats,
    predictor: Floats,
    losses: Floats,
    residual: Floats,
    curvature: Floats,
) -> None:
    for i in range(len(y)):
        miss = y[i] - predictor[0, i]
        losses[i], residual[0, i], curvature[0, i] = miss * miss / 2, miss, 1.0


def _divergence(
    parameters: Floats,
    y: Floats,
    sample_weight: Floats,
    predictor: Floats,
    residual: Floats,
    curvature: Floats,
    dual: Floats,
) -> float:
    total = 0.0
    for i in range(len(y)):
        total += sample_weight[i] * (dual[0, i] - residual[0, i]) ** 2
    return total / 2


class Squared(Loss, frozen=True, tag="squared"):
    """Least squares: `(y - predictor)² / 2`."""

    link = Identity()
    loops = Loops(_evaluate, divergence=_divergence)
    error_name = "mean squared error"
    is_quadratic = True

    def null_fit(self, means: Floats, variance: Floats) -> tuple[Floats, Floats]:
        return means, variance / 2

    def errors(self, predictor: Floats, y: Floats) -> Floats:
        squares = predictor - self.targets(y)
        squares *= squares
        return squares.sum(axis=-2) if squares.shape[-2] > 1 else squares[..., 0, :]

    def derivatives(self, predictor: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        residual = self.targets(y) - predictor
        return np.square(residual).sum(axis=-2) / 2, residual, np.ones(residual.shape)

    def advice(self, rows: Predicted) -> list[str]:
        """Name the loss to try for a target that looks like counts, or like skewed costs."""
        if self.n_classes or rows.count < _FEWEST_ROWS:
            return []
        mean, negatives, zeros, fractions, above_one = rows.mean(_kinds_of_target)
        if negatives or not mean or not (fractions or above_one):
            return []
        variance, third = rows.mean(partial(_central_powers, mean=mean))
        skewness = third / variance**1.5 if variance else 0.0
        is_counted = not fractions and mean <= _LARGEST_USUAL_COUNT
        # Scores on a scale are whole numbers too, but vary far less than their mean.
        if is_counted and skewness > _SKEWED_COUNTS and (zeros or variance * mean > 0.5):
            looks, name = "like counts", "poisson"
        elif is_counted or skewness < _SKEWED_AMOUNTS:
            return []
        elif zeros:
            looks, name = "like costs, skewed and with zeros", "tweedie"
        else:
            looks, name = "like costs, positive and skewed", "gamma"
        if _log_link_error(rows, mean, _POWERS[name]) > _BENT * rows.mean(_squared_error):
            return []  # the skew comes from the columns, along which the target runs straight
        why = ", which never predicts below 0."
        return [Message(f"The target looks {looks}. Try ", Parameter("loss", name), why)]


def _squared_error(predictor: Floats, y: Floats) -> Floats:
    return np.square(y - predictor)


def _log_link_error(rows: Predicted, mean: float, power: float) -> Floats:
    """Return the squared error of `exp(a + b * predictor)`, fitted by Fisher's scoring."""
    coef = np.zeros(2)

    def fitted(predictor: Floats) -> Floats:
        return np.exp(np.clip(coef[0] + coef[1] * (predictor / mean - 1), -30, 30))

    def sums(predictor: Floats, y: Floats) -> Floats:
        z, mu = predictor / mean - 1, fitted(predictor)
        weight = mu ** (2 - power)
        score = (y / mean / mu - 1) * weight
        return np.array([score, score * z, weight, weight * z, weight * z * z])

    for _ in range(_SCORING_STEPS):
        found = rows.mean(sums)
        coef += np.linalg.lstsq(found[[[2, 3], [3, 4]]], found[:2], rcond=1e-12)[0]
    return rows.mean(lambda predictor, y: np.square(y - mean * fitted(predictor)))


def _kinds_of_target(predictor: Floats, y: Floats) -> Floats:
    return np.array([y, y < 0, y == 0, y != np.floor(y), y > 1])


def _central_powers(predictor: Floats, y: Floats, mean: float) -> Floats:
    apart = y / mean - 1
    return np.array([apart * apart, apart * apart * apart])


class Signs(Squared, frozen=True, tag="squared-signs"):
    """Least squares on ±1, one class against the rest. Each output is solved as a `Squared`."""

    count: int = 2

    @property
    def n_classes(self) -> int:
        return self.count

    def targets(self, y: Floats) -> Floats:
        return np.where(np.arange(self.count)[-self.n_outputs :, None] == y, 1.0, -1.0)
