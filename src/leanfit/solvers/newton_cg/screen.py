"""The KKT conditions of all coordinates, from products with only those that may break them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.solvers.newton_cg.objective import Objective
from leanfit.solvers.newton_cg.rows import RowState

_DOUBTFUL = 0.9  # the bound on a KKT ratio from which it is computed
_MOST_DOUBTFUL = 0.15  # the share of the entries beyond which all are, for a new reference


class Screen:
    """Since a reference, no product has moved by more than Hölder's inequality allows.

    That is the column's 1-norm times the largest change in a row, which is small if it is sparse.
    """

    def __init__(self, objective: Objective, rows: RowState) -> None:
        self._objective, self._rows, store = objective, rows, objective.store
        self._most_entries = _MOST_DOUBTFUL * store.counts.sum() * store.n_outputs
        self._dual, self._change = store.zeros(), store.zeros()
        self._reference: tuple[Floats, Floats] | None = None  # the alphas and ratios at `_dual`

    @cached_property
    def _reach(self) -> Floats:
        store = self._objective.store
        return np.tile(store.sizes * self._objective.inverse_l1.max(axis=1), store.n_outputs)

    def review(self, alphas: Floats, wanted: Ints) -> tuple[Ints, Floats, Floats]:
        """Return some coordinates, their products with the dual, and all KKT ratios.

        The others are not `wanted`, and are surely far from entering. Their ratios are estimates.
        """
        objective, store, rows = self._objective, self._objective.store, self._rows
        may_pay = self._are_few(wanted)
        if may_pay and self._reference is not None:
            old_alphas, old_ratios = self._reference
            ratios = old_ratios * (old_alphas / alphas).max()
            change = np.subtract(rows.dual, self._dual, out=self._change)
            change *= objective.targets.sample_weight[:, None]
            drift = np.maximum(change.max(), -change.min()) / alphas.min()
            is_doubtful = ~(drift * self._reach + ratios < _DOUBTFUL)
            is_doubtful[wanted] = True
            chosen = np.flatnonzero(is_doubtful)
            if self._are_few(chosen):
                products = rows.correlate(store.select(chosen), rows.dual)
                ratios[chosen] = objective.kkt_ratios(products, alphas, chosen)
                return chosen, products, ratios
        products = rows.correlate(store.everything, rows.dual)
        ratios = objective.kkt_ratios(products, alphas)
        if may_pay:
            self._dual[:], self._reference = rows.dual, (alphas, ratios)
        return np.arange(len(ratios)), products, ratios

    def _are_few(self, coordinates: Ints) -> bool:
        store = self._objective.store
        return bool(store.counts[coordinates % store.width].sum() < self._most_entries)
