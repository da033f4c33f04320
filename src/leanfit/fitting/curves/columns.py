"""The columns as curves: all that the fits share, and none of it learned from the target."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache, partial

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.features.bases import AnyBlock
from leanfit.features.bases.block import Trend
from leanfit.features.bases.curves import Cosines, Curve, Ramps
from leanfit.features.bases.levels import Levels
from leanfit.features.bases.numbers import Numbers
from leanfit.features.bases.surfaces import Side, Surface
from leanfit.features.encoding import Encoding
from leanfit.features.inputs import Inputs
from leanfit.features.matching import Match
from leanfit.features.values import Indicators, Values
from leanfit.fitting.data import Examples
from leanfit.problem.hats import Axis, HatMatrix
from leanfit.solvers.evidence import Components

_FEWEST_KNOTS, _MOST_KNOTS = 8, 48
_KNOTS_IN_ALL = 1_000
_FINER, _FINEST_KNOTS = 3, 256  # for a curve that outgrows its first knots
_FEW_ROWS = 600
_MOST_KEPT = 1.5e7  # places of rows along axes, which the fits then share


class Columns:
    """The blocks of single columns, and where each row stands in each of them.

    `monotone` has the sign of each column that has one. Such a column joins no pair.
    """

    def __init__(self, plain: Encoding, examples: Examples, monotone: Mapping[int, int]) -> None:
        self.schema = schema = plain.schema
        self._monotone, self._weights = monotone, examples.weights
        self._inputs = inputs = Inputs(Match(schema, examples.table), slice(None), False)
        numbers = map(self._numbers, schema.numbers.tolist())
        self.blocks = single_blocks(plain, numbers, examples.weights, monotone, _KNOTS_IN_ALL)
        curves = [block for block in self.blocks if isinstance(block, Curve)]
        others = self.blocks[len(curves) :]
        self._fixed: dict[AnyBlock | Side, list[Axis]] = {
            block: _axes_of(block.values(inputs)) for block in others
        }
        self._axis = lru_cache(int(_MOST_KEPT / inputs.n_rows))(partial(_axis_of, inputs))
        self._finer: dict[Curve, Curve] = {}
        self.sides: list[Side] = sorted(
            [
                *(
                    side_of(curve, curve.n_cells)
                    for curve in curves
                    if curve.column not in monotone
                ),
                *(
                    one
                    for one in others
                    if isinstance(one, Levels) and schema.places[one.column] < 0
                ),
            ],
            key=lambda side: side.column,
        )

    @property
    def can_bend(self) -> bool:
        """Whether there is any curve or pair to learn."""
        return len(self.sides) > 1 or any(isinstance(b, Curve) and b.count for b in self.blocks)

    def signs(self, blocks: list[AnyBlock]) -> Floats:
        """Return the sign that each term's coefficient must have, or 0 for either."""
        by_block = (
            (block.trends == Trend.RISES) * self._monotone.get(block.sources[0, 0], 0)
            for block in blocks
        )
        return np.concatenate(list(by_block), dtype=float)

    def matrix(self, blocks: list[AnyBlock], rows: Ints) -> HatMatrix:
        """Return the terms of some rows, block after block."""
        axes = cache(self._axes)  # surfaces share their sides
        pieces: list[list[Axis]] = []
        for block in blocks:
            if isinstance(block, Surface):
                pieces.append(axes(block.first) + axes(block.second))
            else:
                pieces += [[axis] for axis in axes(block)]
        return HatMatrix(pieces, rows)

    def binned(self, side: Side) -> Axis:
        """Return a side with every row at its nearest node."""
        return self._axis(side, True) if isinstance(side, Cosines) else self._fixed[side][0]

    def finer(self, curve: Curve) -> Curve:
        """Return the curve on more knots, or as it is if it can have no more."""
        if curve not in self._finer:
            most = min(_FINER * len(curve.knots), _FINEST_KNOTS)
            x = self._numbers(curve.column)
            finer = _curve(Curve, curve.column, x, self._weights, most, is_rough=True)
            self._finer[curve] = finer if finer and finer.count > curve.count else curve
        return self._finer[curve]

    def _numbers(self, column: int) -> Floats:
        return self._inputs.filled(np.array([column]))[:, 0]

    def _axes(self, block: AnyBlock | Side) -> list[Axis]:
        return [self._axis(block, False)] if isinstance(block, Cosines) else self._fixed[block]


def _axis_of(inputs: Inputs, curve: Cosines, is_binned: bool) -> Axis:
    below, share = curve.located(curve.places(inputs))
    if is_binned:
        return Axis(curve.table, (below + (share > 0.5)).astype(np.uint16))
    return Axis(curve.table, below.astype(np.uint16), share)


def _axes_of(values: Values) -> list[Axis]:
    """Return one axis for a category, whose first node is for no level; or a line for each term."""
    if isinstance(values, Indicators):
        table = np.eye(values.n_terms + 1, values.n_terms, -1)
        return [Axis(table, (values.codes + 1).astype(np.uint16))]
    line, below = np.array([[0.0], [1.0]]), np.zeros(values.shape[0], np.uint16)
    return [Axis(line, below, column) for column in values.T]


def single_blocks(
    plain: Encoding,
    numbers: Iterable[Floats],
    weights: Floats,
    monotone: Collection[int],
    n_knots: int,
) -> list[AnyBlock]:
    """Return a curve for each of the `numbers` that varies, and then the other blocks.

    The curves share about `n_knots`. A monotone column keeps no term that can turn.
    """
    schema = plain.schema
    n_curves = int(np.count_nonzero(schema.high > schema.low)) or 1
    most = int(np.clip(n_knots // n_curves, _FEWEST_KNOTS, _MOST_KNOTS))
    curves = (
        _curve(Ramps if column in monotone else Curve, column, values, weights, most)
        for column, values in zip(schema.numbers.tolist(), numbers, strict=True)
    )
    others = (
        block
        for block in plain.blocks
        if block.n_terms and not isinstance(block, Numbers)
        if block.sources[0, 0] not in monotone or Trend.WANDERS not in block.trends
    )
    return [*filter(None, curves), *others]


def side_of(whole: Side, n_cells: int) -> Side:
    """Return a number's cosines on at most so many cells, or a category as it is."""
    if isinstance(whole, Levels):
        return whole
    n_cells = min(n_cells, len(whole.knots) - 1)
    return Cosines(whole.column, whole.knots, whole.positions, n_cells, n_cells)


def components_of(blocks: Iterable[AnyBlock]) -> Components:
    """Return the shapes of which the prior variances of these blocks' terms are a sum."""
    by_block = list(map(shapes_of, blocks))
    ends = np.cumsum([(0, 0), *(shapes.shape for shapes, _ in by_block)], axis=0)
    joined = np.zeros(ends[-1])
    for (shapes, _), start, stop in zip(by_block, ends, ends[1:], strict=False):
        joined[start[0] : stop[0], start[1] : stop[1]] = shapes
    return Components(joined, np.concatenate([kinds for _, kinds in by_block]))


def shapes_of(block: AnyBlock) -> Components:
    """Return one block's components. Those of one kind are likely to be alike in size."""
    if isinstance(block, Surface):
        shape = surface_shape(block.first.degrees, block.second.degrees)
        return Components(shape.reshape(1, -1), np.array([4]))
    if isinstance(block, Curve):  # the straight line, a curve with corners, and a smooth one
        powers, leads = (1, 3) if isinstance(block, Ramps) else (2, 4), block.leads
        shapes = [leads, *(~leads / block.degrees**power for power in powers)]
        return Components(np.array(shapes), np.arange(1, 4))
    columns = block.sources[:, 0]
    shapes = 1.0 * (np.unique(columns)[:, None] == columns)
    return Components(shapes, np.zeros(len(shapes), np.intp))


def surface_shape(first: Ints, second: Ints) -> Floats:
    """Return the relative prior variances of the products of terms of these degrees."""
    return np.outer(first, second) ** -2.0


def _curve(
    kind: type[Curve], column: int, x: Floats, weights: Floats, most: int, is_rough: bool = False
) -> Curve | None:
    """Put half of the knots at quantiles of the rows, and half at those of the distinct values.

    Unless the curve `is_rough` throughout, the latter are closer toward the ends, where a column's
    values are furthest apart.
    """
    values, members = np.unique(x, return_inverse=True)
    if len(values) < 2:
        return None
    counts = np.bincount(members, weights)
    ranks = counts.cumsum() - counts / 2
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    kept = np.arange(len(values))
    if len(values) > most:
        by_rows = np.searchsorted(ranks, (np.arange(most // 2) + 0.5) / (most // 2))
        shares = np.linspace(0, 1, most // 2)
        shares = shares if is_rough else (1 - np.cos(np.pi * shares)) / 2
        kept = np.union1d(by_rows, (shares * (len(values) - 1)).round().astype(int))
    knots, positions = values[kept], (ranks[kept] + np.linspace(0, 1, len(kept))) / 2
    # Cosines are level at the ends, and few rows afford too few of them to bend there. So the
    # ends are stretched, toward Chebyshev's polynomials.
    stretch = 0 if is_rough else _FEW_ROWS / (_FEW_ROWS + len(x))
    positions += stretch * (np.arccos(1 - 2 * positions) / np.pi - positions)
    n_cells = len(kept) - 1
    origin = float(values[np.searchsorted(ranks, 0.5)])  # so that no sum of squares cancels
    count = kind.most(n_cells) if n_cells > 1 else 0
    return kind(column, tuple(knots.tolist()), tuple(positions.tolist()), n_cells, count, origin)
