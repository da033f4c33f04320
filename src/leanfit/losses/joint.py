"""What a loss that is not a sum over rows gives in place of its loops."""

from __future__ import annotations

from abc import ABC, abstractmethod

from leanfit.arrays import Floats, Ints


class JointLoss(ABC):
    """A loss on one set of weighted rows, as a function of their whole predictor.

    It is a linear function plus a positive combination of log-sum-exps, is never negative, and is
    unchanged by adding one number to the predictor. Values and derivatives are sums, not means.
    """

    rows: Ints  # those with any weight, in the order that predictors must have
    sample_weight: Floats  # of those rows

    @abstractmethod
    def values(self, predictors: Floats) -> Floats:
        """Return the loss, for each of points × rows."""

    @abstractmethod
    def evaluate(self, predictors: Floats) -> tuple[Floats, Floats]:
        """Return the loss and its negative gradient, for each of points × rows."""

    @abstractmethod
    def hessian(self, predictor: Floats, terms: Floats) -> Floats:
        """Return the Hessian in the coefficients of `terms`, which is rows × terms."""

    @abstractmethod
    def hessian_product(self, predictor: Floats, change: Floats) -> Floats:
        """Multiply a change in the predictor by the Hessian in the predictor."""

    @abstractmethod
    def curvatures(self, predictor: Floats) -> Floats:
        """Return a diagonal matrix that is at least the Hessian in the predictor."""

    @abstractmethod
    def concordance(self, predictor: Floats) -> tuple[float, Floats]:
        """Return the share of pairs that are ranked rightly, and each row's influence on it."""
