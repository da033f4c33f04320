"""What the preconditioner is made from: sums of the loss's curvature over the rows."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats
from leanfit.lanes import LANES
from leanfit.problem.column_store import ColumnStore
from leanfit.solvers.kernels.preconditioner import Block, BlockShifts, Preconditioner
from leanfit.solvers.newton_cg.objective import Objective, WorkingSet
from leanfit.solvers.newton_cg.rows import RowState

_LEAST_CURVATURE = 1e-12  # of a row, as a share of that in the fit with no terms
_LEAST_FILL = 0.02  # the share of the rows that a column of the dense block has entries in
_MOST_BLOCK_ENTRIES = 8e6
_WHOLE = 2.5  # times the usual size: the largest block of all the columns
_SHIFT_FLOOR = 1e-2  # of a term's curvature: what a lasso is taken to have along a flat shift
_FARTHEST_PULL = 2  # of a row's predictor: what a term's l1 alone may ask of one step
_DRIFT = 0.2  # the share by which the rows' curvature may change before the sums are outdated
_MOST_WATCHED = 200_000  # curvatures, by which that is judged


class LeadingColumns:
    """The fullest columns, as many as can be factored for about the cost of a product.

    Where a few more would be all the columns, they are all taken, since that halves the products.
    """

    def __init__(self, store: ColumnStore) -> None:
        most = round(np.cbrt(store.counts.sum()))
        n_full = int((store.counts >= _LEAST_FILL * store.n_rows).sum())
        self.count = n_full if n_full == store.width <= _WHOLE * most else min(most, n_full)
        self.are_few = n_full <= most  # only then does the block's correction for shifts pay
        self.rows = slice(None, None, 1 + int(store.n_rows * self.count / _MOST_BLOCK_ENTRIES))
        self.values = np.ascontiguousarray(store.leading(self.count, self.rows).T)

    def grams(self, weights: Floats, is_centred: bool) -> Floats:
        """Return a Gram matrix for each output, from weights shaped outputs × rows."""
        grams = np.empty((len(weights), self.count, self.count))
        for gram, every in zip(grams, weights, strict=True):
            own = every[self.rows] * (every.sum() / (every[self.rows].sum() or 1))
            scaled = self.values * np.sqrt(own)
            np.matmul(scaled, scaled.T, out=gram)
            if is_centred:
                gram[1:] -= np.outer(gram[0, 1:], gram[0]) / (gram[0, 0] or 1)
                gram[0, 1:] = 0
        return grams


class CurvatureSums:
    """The loss's curvature along every coordinate at one point. It serves for points near by."""

    def __init__(self, objective: Objective, leading: LeadingColumns, rows: RowState) -> None:
        problem, store, curvature = objective.problem, objective.store, rows.curvature
        self._objective, self._size = objective, leading.count
        self._watched = slice(None, None, 1 + curvature.size // _MOST_WATCHED)
        self._curvature = curvature[self._watched].copy()
        has_intercept, shape = problem.intercept == "free", (store.n_outputs, store.width, LANES)
        least = _LEAST_CURVATURE * problem.null_curvature
        weights = problem.loss.hessian_diagonal(curvature) + least
        sums = rows.correlate(store.everything, weights).reshape(shape)
        squares = rows.correlate(store.everything, weights, squared=(True, False)).reshape(shape)
        mean = sums * (has_intercept / sums[:, :1])
        mean[:, 0] = 0
        diagonal = squares - (1 - 1e-14) * mean * sums
        self._mean, self._diagonal = mean.reshape(-1, LANES), diagonal.reshape(-1, LANES)
        floor = np.where(objective.l2 > 0, 1e-9, _SHIFT_FLOOR)
        self._total = diagonal.sum(axis=0) * (1 + floor)
        is_held = objective.is_live & (objective.l1 + objective.l2 > 0)
        self._block_floor = np.sqrt(floor * is_held)[: self._size * leading.are_few]
        self._block_mean = mean[:, : self._size].copy()

        weights *= objective.targets.sample_weight[:, None]
        pooled = weights.reshape(-1, LANES) @ np.full(LANES, 1 / LANES)
        pooled = store.untiled(pooled.reshape(*weights.shape[:2], -1))
        self._gram = leading.grams(pooled, has_intercept)
        # Rescaling would blur the block's exact dependences, so it is only for a lane that differs.
        shared = self._gram.diagonal(axis1=1, axis2=2)[..., None]
        ratio = diagonal[:, : self._size] / np.where(shared > 0, shared, np.inf)
        self._scale = np.sqrt(ratio / ratio.clip(0.5, 2))
        self._scale[:, 0] = np.sqrt(ratio[:, 0])

    def is_outdated(self, curvature: Floats) -> bool:
        curvature = curvature[self._watched]
        return not np.abs(curvature - self._curvature).sum() <= _DRIFT * np.abs(curvature).sum()

    def preconditioner(self, working: WorkingSet, alphas: Floats) -> Preconditioner:
        """With no penalty the ridge serves, since that leads to the solution of least ridge."""
        objective, (coordinates, chosen, penalty, free) = self._objective, working
        mean, diagonal = (each.take(coordinates, axis=0) for each in (self._mean, self._diagonal))
        l2, scale, block_l2 = penalty.l2, self._scale, objective.l2[: self._size] * alphas
        if not alphas.any():
            ridge = objective.l2 * objective.problem.null_curvature
            l2, block_l2 = ridge.take(chosen.columns, axis=0), ridge[: self._size]
            diagonal, scale = diagonal * (l2 == 0), scale * (block_l2 == 0)
        whole = diagonal + l2
        if objective.typical_entry is not None:
            # A rare term whose rows have all lost their curvature would swamp every direction.
            entry = objective.typical_entry.take(chosen.columns, axis=0)
            whole = np.maximum(whole, penalty.l1 * entry / _FARTHEST_PULL)
        is_live = objective.is_live.take(chosen.columns, axis=0) & (whole > 0)
        inverse = np.divide(1, whole, out=np.zeros(whole.shape), where=is_live)

        shares = sums = floor = np.zeros((0, LANES))
        if objective.problem.loss.is_shift_invariant and len(free) < len(coordinates):
            shares = diagonal * inverse * (penalty.l1 + l2 > 0)
            sums = np.empty((2 * len(self._total), LANES))
            floor = self._block_floor
            shares[chosen.columns < len(floor)] = 0
        shifts = BlockShifts(self._block_mean, floor, np.zeros((len(floor), *floor.shape)))
        ends = np.searchsorted(coordinates, objective.intercepts + self._size)
        size = (ends - chosen.firsts[:-1].astype(np.intp)).max()
        factor = np.zeros((len(ends), size, size, LANES))
        block = Block(ends, self._gram, scale, block_l2, factor)
        return Preconditioner(inverse, mean, block, shifts, shares, diagonal, self._total, sums)
