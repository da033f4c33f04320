"""The rows' side of Newton's method: the predictor, the residual and the dual point."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats, Singles, aligned_singles
from leanfit.lanes import LANES
from leanfit.losses.kernels import Fitted
from leanfit.problem.column_store import is_tame
from leanfit.problem.kernels.columns import Coordinates
from leanfit.problem.kernels.rounded_columns import Rounded
from leanfit.simd import SINGLE_LANES
from leanfit.solvers.kernels import lane_loss
from leanfit.solvers.kernels.lane_hessian import Hessian, RoundedHessian, couplings, single_product
from leanfit.solvers.newton_cg.objective import Objective

ONES = np.ones(LANES)
_SAMPLED_TILES = 16
_MOST_FORMED = 150  # outputs, beyond which the products cost less than the matrix
_UNFORMED = np.zeros((0, 0, LANES))
_NOT_ROUNDED = Rounded(np.zeros((0, 0, 0), np.float32), np.zeros(0, np.float32))
_ROUNDING = 1e-14  # of a sum, over the root mean square of its parts


class RowState:
    """A group's values by row, in arrays that every step reuses."""

    def __init__(self, objective: Objective) -> None:
        self._store, self._targets = objective.store, objective.targets
        loss, self._emphasis = objective.problem.loss, 1 / objective.null
        self._is_shift_invariant = loss.is_shift_invariant
        self._is_confined = loss.is_self_concordant and not loss.is_quadratic
        self._offset, zeros = objective.offset, objective.store.zeros
        self._singles, self._origin = _rounded_hessian(objective), zeros()
        fitted = Fitted(zeros(), np.zeros(self._targets.y.shape), zeros(), zeros())
        self._state = lane_loss.State(fitted, self._singles.curvature, zeros(), zeros())

    @property
    def curvature(self) -> Floats:
        return self._state.fitted.curvature

    @property
    def dual(self) -> Floats:
        return self._state.dual

    def hessian(self, chosen: Coordinates, is_exact: bool) -> Hessian:
        given = self._store.columns, chosen, self._targets, self.curvature, self._state.change
        return Hessian(
            *given, self._singles, is_exact or not len(self._singles.curvature), _UNFORMED
        )

    def free_hessian(self, chosen: Coordinates) -> Hessian:
        """Return the exact Hessian of the free coordinates, formed if they are classes' intercepts.

        That costs about what two of the seven or so products would.
        """
        hessian, count = self.hessian(chosen, is_exact=True), self._store.n_outputs
        if not (self._is_shift_invariant and len(chosen.columns) == count <= _MOST_FORMED):
            return hessian
        sums = np.zeros((count + 1, count + 1, LANES))
        couplings(self._targets.sample_weight, self.curvature, sums)
        below = sums[:-1, :-1] * np.tri(count, k=-1)[..., None]
        formed = np.ascontiguousarray(-below - below.swapaxes(0, 1))
        formed[np.diag_indices(count)] = -formed.sum(axis=1)
        return hessian._replace(formed=formed)

    def start_at(self, chosen: Coordinates, coef: Floats) -> Floats:
        """Go to some coefficients, and return the loss there."""
        return self._move(chosen, coef, self._offset)[0]

    def step(
        self, chosen: Coordinates, step: Floats, may_end: bool, is_safe: bool
    ) -> tuple[Floats, float]:
        """Take a step, and make the dual the residual that it expected.

        This returns the loss, and the dual's divergence as the lanes' sum of relative gaps. That
        is estimated from a sample of the rows if it `is_safe` to be small. Unless the step
        `may_end` the solve, only that sample of the dual is made.
        """
        fitted = self._state.fitted
        self._state = self._state._replace(fitted=fitted._replace(predictor=self._origin))
        self._origin = fitted.predictor
        stride = 1 if may_end and not is_safe else 1 + len(self._origin) // _SAMPLED_TILES
        return self._move(chosen, step, self._origin, (1 if may_end else stride, stride))

    def step_instead(self, chosen: Coordinates, step: Floats) -> Floats:
        """Take another step in place of the last, keep the dual, and return the loss."""
        return self._move(chosen, step, self._origin)[0]

    def largest_move(self) -> float:
        """Return the most that the last step moved any row's predictor."""
        return float(np.abs(self._state.fitted.predictor - self._origin).max())

    def move_dual(self, chosen: Coordinates, step: Floats) -> float:
        """Change the dual as a step would the residual, and keep it where the conjugate is finite.

        This returns its divergence, as `step` does.
        """
        given = self._store.columns, chosen, step, self._targets, self._state
        return lane_loss.move_dual(*given, self._is_confined, self._emphasis)

    def rounding(self, chosen: Coordinates) -> Floats:
        """Return what rounding may add to the products of some columns with the dual."""
        squares = self.correlate(chosen, self._state.fitted.residual, squared=(True, True))
        return _ROUNDING * np.sqrt(squares)

    def neg_gradient(self, chosen: Coordinates) -> Floats:
        return self.correlate(chosen, self._state.fitted.residual)

    def correlate(
        self, chosen: Coordinates, by_row: Floats, squared: tuple[bool, bool] = (False, False)
    ) -> Floats:
        """Return each lane's weighted mean of some columns times values by row."""
        weights = self._targets.sample_weight
        return self._store.correlate(chosen, by_row, weights, self._state.change, squared)

    def divergence(self, scale: Floats, emphasis: Floats) -> float:
        """Bound the loss's part of the gap at the scaled dual, as a weighted sum over the lanes."""
        return lane_loss.total_divergence(self._targets, self._state, scale, emphasis)

    def _move(
        self, chosen: Coordinates, step: Floats, origin: Floats, strides: tuple[int, int] = (0, 0)
    ) -> tuple[Floats, float]:
        given = self._store.columns, chosen, step, origin, self._targets, self._state
        return lane_loss.move(*given, strides[1] * self._emphasis, strides)


def _rounded_hessian(objective: Objective) -> RoundedHessian:
    """Make the arrays for products in single precision, with no tiles if that lacks the range."""
    store, weights = objective.store, objective.targets.sample_weight
    matrix = store.rounded if is_tame(objective.null) else None
    n_tiles, height = 0 if matrix is None else len(weights), weights.shape[1] // LANES

    def by_row(*shape: int) -> Singles:
        return aligned_singles(*shape, height * SINGLE_LANES)

    rounded = by_row(len(weights))
    lines = rounded.reshape(-1, SINGLE_LANES)
    lines[:, :LANES], lines[:, LANES:] = weights.reshape(-1, LANES), 0
    scratch = by_row(n_tiles, store.n_outputs), by_row(store.n_outputs)
    loss, curvature = objective.problem.loss, by_row(n_tiles, store.n_outputs)
    given = matrix or _NOT_ROUNDED, single_product(loss), loss.is_shift_invariant
    return RoundedHessian(*given, rounded, curvature, *scratch)
