"""The losses, as functions of the linear predictor. They never see the terms.

A predictor has the shape `(..., outputs, rows)`. Two classes share one output.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leanfit.arrays import Floats, Ints


@dataclass(frozen=True)
class Loss:
    """Squared or logistic loss. With classes, squared loss regresses on ±1."""

    is_squared: bool = True
    n_classes: int = 0

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def error_per_loss(self) -> float:
        """The squared error is reported whole, though the objective halves it."""
        return 2.0 if self.is_squared else 1.0

    def targets(self, y: Floats) -> Floats:
        """What each output aims at."""
        if not self.n_classes:
            return y[None]
        hits = y[None] if self.n_classes == 2 else 1.0 * (np.arange(self.n_classes)[:, None] == y)
        return 2 * hits - 1 if self.is_squared else hits

    def mean(self, predictor: Floats) -> Floats:
        """Each output's expected target."""
        if self.is_squared:
            return predictor
        return self.probabilities(predictor)[..., -self.n_outputs :, :]

    def probabilities(self, predictor: Floats) -> Floats:
        """One row a class."""
        if self.n_classes == 2:
            predictor = np.concatenate([np.zeros_like(predictor), predictor], axis=-2)
        odds = np.exp(predictor - predictor.max(axis=-2, keepdims=True))
        return odds / odds.sum(axis=-2, keepdims=True)

    def labels(self, predictor: Floats) -> Ints:
        """The position of each row's predicted class."""
        if self.n_classes == 2:
            return (predictor[..., 0, :] > 0).astype(np.intp)
        return predictor.argmax(axis=-2)

    def errors(self, predictor: Floats, y: Floats) -> Floats:
        """Each row's squared error or log loss."""
        if self.is_squared:
            return np.square(predictor - self.targets(y)).sum(axis=-2)
        if self.n_classes == 2:
            against = predictor[..., 0, :] * (1 - 2 * y)
            return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
        shifted = predictor - predictor.max(axis=-2, keepdims=True)
        own = shifted[..., y.astype(np.intp), np.arange(len(y))]
        return np.log(np.exp(shifted).sum(axis=-2)) - own

    def curvature(self, predictor: Floats) -> Floats:
        """Each row's second derivative, shaped `(rows, outputs, outputs)`."""
        identity = np.eye(self.n_outputs)
        if self.is_squared:
            return np.broadcast_to(identity, (predictor.shape[-1], *identity.shape))
        mean = self.mean(predictor).T
        return mean[:, :, None] * (identity - mean[:, None, :])
