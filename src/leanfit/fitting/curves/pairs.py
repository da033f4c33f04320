"""Which pairs of columns would explain a fit's residuals."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from msgspec import structs

from leanfit.arrays import Floats, Ints
from leanfit.features.bases.levels import Levels
from leanfit.features.bases.surfaces import Side
from leanfit.fitting.curves.columns import Columns, side_of, surface_shape
from leanfit.problem.hats import HatMatrix
from leanfit.solvers.smoothness import LearnedRidge

_CELLS = 7  # of each number, while pairs are sought
_MOST_LEVELS = 40
_MOST_FACTORS = 260  # terms of single columns, whose products are all tried
_SIGNALS = np.geomspace(3, 3e5, 9)  # the τ that are tried, times the information in all the rows
_HEREDITY, _FAINT_SIGNAL = 2.0, 3.0
_BINS = 16  # cells, at whose nearest node each row is then taken to lie


class Pair(NamedTuple):
    gain: float  # in log marginal likelihood
    first: Side
    second: Side
    unevenness: float  # the variance of its scores, over what even noise would give
    log_odds: float  # that it matters, by its columns' own effects alone

    @property
    def key(self) -> tuple[int, int]:
        return self.first.column, self.second.column


def promising_pairs(
    columns: Columns, rows: Ints, ridge: LearnedRidge, importances: Floats
) -> list[Pair]:
    """Return the pairs by their gain, as if their products were orthogonal to all other terms.

    Where the columns are too many, those of most importance, which is given by position, are tried.
    """
    sides = [side_of(side, _CELLS) for side in columns.sides]
    sides = [side for side in sides if side.n_terms <= _MOST_LEVELS]
    sides.sort(key=lambda side: -importances[side.column])
    count = np.count_nonzero(np.cumsum([side.n_terms for side in sides]) <= _MOST_FACTORS)
    sides = sorted(sides[:count], key=lambda side: side.column)
    if len(sides) < 2:
        return []
    squares, modelled, seen = _scores(columns, rows, ridge, sides)
    # The larger of the model's variance and the rows' own, lest uneven noise pass for a pair.
    seen = np.maximum(modelled, seen).clip(1e-30)
    degrees = np.concatenate([side.degrees for side in sides])
    starts = np.cumsum([0, *(side.n_terms for side in sides[:-1])])
    shape = surface_shape(degrees, degrees)

    def by_pair(by_term: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(by_term, starts, axis=-1), starts, axis=-2)

    signals = _SIGNALS[:, None, None] * (shape * modelled)
    gains = by_pair(squares / seen * signals / (1 + signals) - ridge.n_free * np.log1p(signals))
    best = gains.max(axis=0) / 2
    uneven = by_pair(shape * seen) / by_pair(shape * modelled).clip(1e-30)
    log_odds = _heredity(importances / ridge.dispersion(), [side.column for side in sides])
    pairs = (
        Pair(best[a, b], sides[a], sides[b], uneven[a, b], log_odds[a, b])
        for a, b in zip(*np.triu_indices(len(sides), 1), strict=True)
    )
    return sorted(pairs, key=lambda pair: -pair.gain)


def _heredity(signals: Floats, columns: list[int]) -> Floats:
    """Return how far the columns' own signals raise the log odds of each pair.

    If the target bends in the sum of the effects, a pair's signal is in step with their product.
    """
    expected = np.outer(signals[columns], signals[columns]) / (signals.sum() or 1.0)
    return _HEREDITY * np.log1p(expected / _FAINT_SIGNAL)


def _scores(
    columns: Columns, rows: Ints, ridge: LearnedRidge, sides: list[Side]
) -> tuple[Floats, Floats, Floats]:
    """Return each product's squared scores, and their variance by the model and by the rows.

    Only the products of an earlier side's terms with a later side's are filled in.
    """
    axes = [columns.binned(_binned(side)) for side in sides]
    bins = HatMatrix([[axis] for axis in axes], rows)
    shares, variances = ridge.information(), ridge.score_variances()
    shares, total = shares / shares.sum(), variances.sum() or 1.0
    scores = ridge.residual * ridge.rows.sample_weight / np.sqrt(total)
    means, centred = bins.correlate(shares[None]), np.zeros((bins.n_nodes, bins.n_terms))
    for table, nodes, terms in bins.blocks:
        centred[nodes, terms] = table - means[:, terms]

    def sums(weights: Floats, table: Floats) -> Floats:
        return table.T @ bins.node_products(weights) @ table

    squares = np.square([sums(own, centred) for own in scores]).sum(axis=0)
    return squares, sums(shares, centred**2), sums(variances / total, centred**2)


def _binned(side: Side) -> Side:
    """Return a number's few cosines on enough cells to tell them apart by the nearest node."""
    if isinstance(side, Levels):
        return side
    return structs.replace(side, n_cells=min(_BINS, len(side.knots) - 1))
