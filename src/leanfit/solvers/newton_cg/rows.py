"""The rows' side of Newton's method: the predictor, the residual and the dual point."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats
from leanfit.lanes import LANES
from leanfit.losses.kernels import Fitted
from leanfit.problem.column_store import EXACT, is_tame
from leanfit.problem.kernels.columns import Coordinates
from leanfit.solvers.kernels import lane_loss
from leanfit.solvers.kernels.projected_cg import Hessian
from leanfit.solvers.newton_cg.objective import Objective

ONES = np.ones(LANES)
_ROUNDING = 1e-14  # of a sum, over the root mean square of its parts


class RowState:
    """A group's values by row, in arrays that every step reuses."""

    def __init__(self, objective: Objective) -> None:
        self._store, self._targets = objective.store, objective.targets
        loss = objective.problem.loss
        self._is_confined = loss.is_self_concordant and not loss.is_quadratic
        self._offset, zeros = objective.offset, objective.store.zeros
        self._fitted = Fitted(zeros(), np.zeros(self._targets.y.shape), zeros(), zeros())
        self._origin, self._change, self._dual = zeros(), zeros(), zeros()
        self._may_round = is_tame(objective.null)

    @property
    def curvature(self) -> Floats:
        return self._fitted.curvature

    def hessian(self, chosen: Coordinates, is_exact: bool) -> Hessian:
        singles = self._store.rounded(chosen) if self._may_round and not is_exact else EXACT
        matrix = self._store.columns, singles, chosen
        return Hessian(*matrix, self._targets, self.curvature, self._change)

    def start_at(self, chosen: Coordinates, coef: Floats) -> Floats:
        """Go to some coefficients, and return the loss there."""
        self._store.multiply(chosen, coef, self._change)
        return lane_loss.evaluate(self._targets, self._offset, self._change, ONES, self._fitted)

    def aim(self, chosen: Coordinates, step: Floats) -> None:
        """Begin a line search, and make the dual the residual that the whole step expects."""
        self._store.multiply(chosen, step, self._change)
        self._linearize(self._fitted.residual, self._dual)
        spare, self._origin = self._origin, self._fitted.predictor
        self._fitted = self._fitted._replace(predictor=spare)

    def go(self, length: Floats) -> Floats:
        """Go to a share of the step that was aimed, and return the loss there."""
        return lane_loss.evaluate(self._targets, self._origin, self._change, length, self._fitted)

    def largest_move(self) -> float:
        """Return the most that `go` moved any row's predictor, until the dual is next moved."""
        return float(np.abs(self._fitted.predictor - self._origin).max())

    def move_dual(self, chosen: Coordinates, step: Floats) -> None:
        """Change the dual as a step would change the residual, to first order."""
        self._store.multiply(chosen, step, self._change)
        self._linearize(self._dual, self._origin)
        self._dual, self._origin = self._origin, self._dual

    def confine_dual(self) -> None:
        if self._is_confined:
            lane_loss.confine(self._fitted, self._dual)

    def rounding(self, chosen: Coordinates) -> Floats:
        """Return what rounding may add to the products of some columns with the dual."""
        np.square(self._fitted.residual, out=self._change)
        self._change *= self._targets.sample_weight[:, None]
        return _ROUNDING * np.sqrt(self._store.correlate(chosen, self._change, squared=True))

    def neg_gradient(self, chosen: Coordinates) -> Floats:
        return self._correlate(chosen, self._fitted.residual)

    def correlate_dual(self, chosen: Coordinates) -> Floats:
        return self._correlate(chosen, self._dual)

    def weighted_dual(self) -> Floats:
        """Return the dual times the rows' weights, in an array that the next call reuses."""
        return self._weighted(self._dual)

    def divergence(self, scale: Floats, emphasis: Floats) -> float:
        """Bound the loss's part of the gap at the scaled dual, as a weighted sum over the lanes."""
        return lane_loss.divergence(self._targets, self._fitted, self._dual, scale, emphasis)

    def _linearize(self, residual: Floats, out: Floats) -> None:
        lane_loss.linearize(self._targets.loss, residual, self.curvature, self._change, out)

    def _correlate(self, chosen: Coordinates, by_row: Floats) -> Floats:
        return self._store.correlate(chosen, self._weighted(by_row))

    def _weighted(self, by_row: Floats) -> Floats:
        return np.multiply(by_row, self._targets.sample_weight[:, None], out=self._change)
