"""The products of `columns` in single precision, where a line takes one register and not two.

Values by row are shaped tiles × outputs × (rows of a tile × `SINGLE_LANES`).
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Singles
from leanfit.compiler import inner_kernel
from leanfit.lanes import load_singles as load
from leanfit.lanes import single_zeros as zeros
from leanfit.lanes import widened
from leanfit.problem.kernels.columns import Columns, Coordinates
from leanfit.simd import SINGLE_LANES, Line, any_lane, store


class Rounded(NamedTuple):
    """The numbers of some `Columns`."""

    dense: Singles  # groups of eight rows × dense columns × 8
    values: Singles


@inner_kernel
def scatter_rounded(
    matrix: Columns, rounded: Rounded, chosen: Coordinates, coef: Singles, out: Singles
) -> None:
    """Set `out` to the compressed columns times their coefficients, if any are chosen."""
    (_, starts, lines, _), (columns, firsts, dense_ends, has_compressed) = matrix, chosen
    height, values = out.shape[2] // SINGLE_LANES, rounded.values
    for line in range(out.size // SINGLE_LANES if has_compressed else 0):
        store(out, line, zeros())
    for k in range(len(dense_ends)):
        for at in range(dense_ends[k], firsts[k + 1]):
            own, j = load(coef, at), np.int64(columns[at])
            if any_lane(own != 0):
                for entry in range(starts[j], starts[j + 1]):
                    line = lines[entry] + k * height
                    store(out, line, load(out, line) + values[entry] * own)


@inner_kernel
def multiply_tile_rounded(
    rounded: Rounded,
    chosen: Coordinates,
    coef: Singles,
    tile: int,
    begun: Singles,
    weights: Singles,
    out: Singles,
) -> None:
    """Finish one tile of the product that `scatter_rounded` has `begun`, and weigh its rows."""
    dense, (columns, firsts, dense_ends, has_compressed) = rounded.dense, chosen
    height = out.shape[1] // SINGLE_LANES
    for k in range(len(out)):
        for row in range(0, height, 8):
            x, line = dense[np.uint64((tile * height + row) >> 3)], k * height + row
            a = b = c = d = e = f = g = h = zeros()
            if has_compressed:
                a, b, c, d, e, f, g, h = _eight(begun, line)
            at = firsts[k]
            while at < dense_ends[k]:
                own, j = load(coef, at), columns[at]
                a, b = a + x[j, 0] * own, b + x[j, 1] * own
                c, d = c + x[j, 2] * own, d + x[j, 3] * own
                e, f = e + x[j, 4] * own, f + x[j, 5] * own
                g, h = g + x[j, 6] * own, h + x[j, 7] * own
                at += np.uint64(1)
            store(out, line, a * load(weights, row))
            store(out, line + 1, b * load(weights, row + 1))
            store(out, line + 2, c * load(weights, row + 2))
            store(out, line + 3, d * load(weights, row + 3))
            store(out, line + 4, e * load(weights, row + 4))
            store(out, line + 5, f * load(weights, row + 5))
            store(out, line + 6, g * load(weights, row + 6))
            store(out, line + 7, h * load(weights, row + 7))


@inner_kernel
def correlate_tile_rounded(
    rounded: Rounded, chosen: Coordinates, tile: int, by_row: Singles, out: Singles
) -> None:
    """Add to `out` each dense coordinate's product with one tile of its output's values."""
    dense, (columns, firsts, dense_ends, _) = rounded.dense, chosen
    height = by_row.shape[1] // SINGLE_LANES
    for k in range(len(by_row)):
        for row in range(0, height, 8):
            x = dense[np.uint64((tile * height + row) >> 3)]
            a, b, c, d, e, f, g, h = _eight(by_row, k * height + row)
            at = firsts[k]
            while at < dense_ends[k]:
                j = columns[at]
                one = load(out, at) + x[j, 0] * a + x[j, 1] * b + x[j, 2] * c + x[j, 3] * d
                store(out, at, one + (x[j, 4] * e + x[j, 5] * f + x[j, 6] * g + x[j, 7] * h))
                at += np.uint64(1)


@inner_kernel
def gather_rounded(
    matrix: Columns, rounded: Rounded, chosen: Coordinates, by_row: Singles, out: Floats
) -> None:
    """Set `out` to each compressed coordinate's product with its output's values."""
    (_, starts, lines, _), (columns, firsts, dense_ends, _) = matrix, chosen
    height, values = by_row.shape[2] // SINGLE_LANES, rounded.values
    for k in range(len(dense_ends)):
        for at in range(dense_ends[k], firsts[k + 1]):
            j = np.int64(columns[at])
            a = b = zeros()
            for entry in range(starts[j], starts[j + 1]):
                a, b = b, a + values[entry] * load(by_row, lines[entry] + k * height)
            store(out, at, widened(a + b))


@inner_kernel
def _eight(lines: Singles, at: int) -> tuple[Line, ...]:
    a, b, c, d = load(lines, at), load(lines, at + 1), load(lines, at + 2), load(lines, at + 3)
    e, f, g, h = load(lines, at + 4), load(lines, at + 5), load(lines, at + 6), load(lines, at + 7)
    return a, b, c, d, e, f, g, h
