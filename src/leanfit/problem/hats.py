"""Terms that are interpolated from tables, multiplied without ever being made.

A row touches two nodes of a curve and four of a surface, however many terms those have. So the
terms are `B @ T`, for a sparse matrix B of hat functions and a block-diagonal T of the tables.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leanfit.arrays import Floats, Ints
from leanfit.problem.kernels import hats
from leanfit.threads import raise_if_stopped

_RUN = 1 << 15  # rows, whose places then stay in the cache for all pairs of pieces


@dataclass(frozen=True, eq=False)
class Axis:
    """Some terms of one column, and where every row stands among their nodes."""

    table: Floats  # nodes × terms
    below: NDArray[np.uint16]  # the node at or below each row
    share: Floats | None = None  # of the way to the next node, unless all rows are at nodes


class HatMatrix:
    """Some rows × terms. Each piece is the terms of one axis, or the products of those of two."""

    def __init__(self, pieces: Sequence[Sequence[Axis]], rows: Ints) -> None:
        tables = list(map(_table, pieces))
        ends = np.cumsum([(0, 0), *(table.shape for table in tables)], axis=0).tolist()
        self.n_rows, (self.n_nodes, self.n_terms) = len(rows), ends[-1]
        self.blocks = [
            (table, slice(start[0], stop[0]), slice(start[1], stop[1]))
            for table, start, stop in zip(tables, ends, ends[1:], strict=False)
        ]
        self._grids = _grids(pieces, rows, np.array(ends)[:, 0].copy())

    def predict(self, coef: Floats) -> Floats:
        """Return vectors × rows, for coefficients that are vectors × terms."""
        heights = np.hstack([coef[:, terms] @ table.T for table, _, terms in self.blocks])
        out = np.zeros((len(coef), self.n_rows))
        for own, by_row in zip(heights, out, strict=True):
            hats.interpolate(self._grids, own, by_row)
        return out

    def correlate(self, by_row: Floats) -> Floats:
        """Return `by_row @ X`."""
        sums = np.zeros((len(by_row), self.n_nodes))
        for own, by_node in zip(np.ascontiguousarray(by_row), sums, strict=True):
            hats.correlate(self._grids, own, by_node)
        return np.hstack([sums[:, nodes] @ table for table, nodes, _ in self.blocks])

    def node_products(self, weights: Floats) -> Floats:
        """Return `B.T @ diag(weights) @ B`, with zeros below the pieces' diagonal blocks."""
        products = np.zeros((self.n_nodes, self.n_nodes))
        for first in range(0, self.n_rows, _RUN):
            raise_if_stopped()
            hats.add_products(self._grids, weights, first, first + _RUN, products)
        return products

    def moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the terms' weighted means, and their weighted scatter about those."""
        products, sums = self.node_products(weights), self.correlate(weights[None])[0]
        means = sums / weights.sum()
        # Only the upper blocks are multiplied out, and then they are mirrored.
        half, scatter = np.empty((self.n_terms, self.n_nodes)), np.empty((self.n_terms,) * 2)
        for table, nodes, terms in self.blocks:
            np.matmul(table.T, products[nodes, nodes.start :], half[terms, nodes.start :])
            above = half[: terms.stop, nodes] @ table
            above -= means[: terms.stop, None] * sums[terms]
            scatter[: terms.stop, terms], scatter[terms, : terms.stop] = above, above.T
        return means, scatter


def _table(piece: Sequence[Axis]) -> Floats:
    first, *rest = (axis.table for axis in piece)
    return np.asarray(np.kron(first, rest[0]), float) if rest else first


def _grids(pieces: Sequence[Sequence[Axis]], rows: Ints, starts: Ints) -> hats.Grids:
    shared = {axis: axis.share for piece in pieces for axis in piece if axis.share is not None}
    places = {axis: k for k, axis in enumerate(shared, 1)}
    shares = np.zeros((len(shared) + 1, len(rows)))
    for axis, share in shared.items():
        shares[places[axis]] = share[rows]
    cells = np.zeros((len(pieces), len(rows)), np.uint16)
    axes, strides = np.zeros((2, len(pieces), 2), np.intp)
    for k, piece in enumerate(pieces):
        stride, count = 1, 0
        for axis in reversed(piece):
            cells[k] += axis.below[rows] * stride
            if axis in places:
                axes[k, count], strides[k, count], count = places[axis], stride, count + 1
            stride *= len(axis.table)
    return hats.Grids(starts, cells, shares, axes, strides)
