"""Sums over the rows of hat functions, which are found from each row's place on a grid.

A *piece* is a grid of nodes. A row lies in one cell of it, and touches that cell's corners: one,
two or four, as the piece is interpolated along no axis, one or two.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leanfit.arrays import Floats, Ints
from leanfit.compiler import inner_kernel, kernel
from leanfit.simd import Line, define_lines, store


def zeros() -> Line:
    """Return a line of zeros, with a lane for each corner of a cell."""


def load(lines: Floats, index: Any) -> Line:
    """Return one of the lines of a contiguous array, whatever its shape."""


define_lines((4,), zeros, load)


class Grids(NamedTuple):
    """An axis that a piece lacks has the shares of row 0, which are all 0, and a stride of 0."""

    starts: Ints  # each piece's first node, and last the count of nodes
    cells: NDArray[np.uint16]  # pieces × rows: the lowest node of the row's cell, within its piece
    shares: Floats  # axes × rows: how far the row is toward the next node
    axes: Ints  # pieces × 2: rows of `shares`
    strides: Ints  # pieces × 2: from a node to the next along each axis


# The weights of the four corners are (0 + u × 1) × (2 + v × 3), in lines of this table.
_CORNERS = np.array([[1.0, 0, 1, 0], [-1, 1, -1, 1], [1, 1, 0, 0], [-1, -1, 1, 1]])


@inner_kernel
def interpolate(grids: Grids, heights: Floats, out: Floats) -> None:
    """Add to each row the height of every piece at its place."""
    for piece in range(len(grids.cells)):
        own, cells = heights[grids.starts[piece] :], grids.cells[piece]
        u, v = grids.shares[grids.axes[piece, 0]], grids.shares[grids.axes[piece, 1]]
        along, across = np.uint64(grids.strides[piece, 0]), np.uint64(grids.strides[piece, 1])
        for i in range(len(out)):
            node = np.uint64(cells[i])
            height = own[node] + u[i] * (own[node + along] - own[node])
            if across:
                node += across
                height += v[i] * (own[node] + u[i] * (own[node + along] - own[node]) - height)
            out[i] += height


@kernel
def correlate(grids: Grids, by_row: Floats, out: Floats) -> None:
    """Add to each node the rows' values times their weights on it."""
    for piece in range(len(grids.cells)):
        start, size = grids.starts[piece], grids.starts[piece + 1] - grids.starts[piece]
        u, v = grids.shares[grids.axes[piece, 0]], grids.shares[grids.axes[piece, 1]]
        sums, cells = np.zeros(4 * size), grids.cells[piece]
        for i in range(len(by_row)):
            store(sums, cells[i], load(sums, cells[i]) + by_row[i] * _corners(u[i], v[i]))
        _to_nodes(sums, grids.strides[piece], out[start : start + size])


@kernel
def add_products(grids: Grids, weights: Floats, first: int, stop: int, out: Floats) -> None:
    """Add some rows' weighted products of each piece's nodes with its own and later pieces'.

    The later piece's sums are kept by cell, so that its four corners take one vector operation.
    """
    starts, most = grids.starts, 0
    for a in range(len(grids.cells)):
        most = max(most, starts[a + 1] - starts[a])
    sums, weights = np.empty(4 * most * most), weights[first:stop]
    for a in range(len(grids.cells)):
        nodes = grids.cells[a, first:stop]
        s = grids.shares[grids.axes[a, 0], first:stop]
        t = grids.shares[grids.axes[a, 1], first:stop]
        for b in range(a, len(grids.cells)):
            size, cells = starts[b + 1] - starts[b], grids.cells[b, first:stop]
            u = grids.shares[grids.axes[b, 0], first:stop]
            v = grids.shares[grids.axes[b, 1], first:stop]
            along, across = grids.strides[a, 0] * size, grids.strides[a, 1] * size
            for at in range((starts[a + 1] - starts[a]) * size):
                store(sums, at, zeros())
            for i in range(len(weights)):
                line, at = weights[i] * _corners(u[i], v[i]), nodes[i] * size + cells[i]
                if across:
                    far, line = line * t[i], line * (1 - t[i])
                    _add_along(sums, at + across, along, s[i], far)
                if along:
                    _add_along(sums, at, along, s[i], line)
                else:
                    store(sums, at, load(sums, at) + line)
            for node in range(starts[a + 1] - starts[a]):
                own = out[starts[a] + node, starts[b] : starts[b + 1]]
                _to_nodes(sums[4 * node * size :], grids.strides[b], own)


@inner_kernel
def _corners(u: float, v: float) -> Line:
    along = load(_CORNERS, 0) + u * load(_CORNERS, 1)
    return along * (load(_CORNERS, 2) + v * load(_CORNERS, 3))


@inner_kernel
def _add_along(sums: Floats, at: int, stride: int, share: float, line: Line) -> None:
    store(sums, at, load(sums, at) + line * (1 - share))
    store(sums, at + stride, load(sums, at + stride) + line * share)


@inner_kernel
def _to_nodes(sums: Floats, strides: Ints, out: Floats) -> None:
    """Add the sums at each cell's four corners to the nodes there."""
    for corner in range(4):
        own = out[corner % 2 * strides[0] + corner // 2 * strides[1] :]
        for cell in range(len(own)):
            own[cell] += sums[4 * cell + corner]
