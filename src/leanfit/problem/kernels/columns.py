"""Products with some of the columns, for a lane of fits at a time.

A coordinate is one term in one output, and has a line of `LANES` numbers. Values by row are shaped
tiles × outputs × (rows of a tile × `LANES`), so that a loss can take one tile as a block of rows.

Dense columns are multiplied a tile at a time, so that a caller can use the tile while it is in the
cache. Compressed ones take all the rows at once: `scatter` comes first, and `gather` last.
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.compiler import inner_kernel, kernel
from leanfit.lanes import LANES, load, zeros
from leanfit.simd import any_lane, store


class Columns(NamedTuple):
    """The dense columns come first, and have no entries among the compressed ones."""

    dense: Floats  # groups of four rows × dense columns × 4
    starts: Ints  # where each column's entries begin
    lines: Ints  # each entry's row, as its line in the first output
    values: Floats


class Coordinates(NamedTuple):
    """A working set, by output and then by column."""

    columns: Ints
    firsts: Ints  # where each output's coordinates begin, and last their count
    dense_ends: Ints  # where each output's dense coordinates end
    has_compressed: bool  # if not, the first tile of the values by row can serve for every tile


@kernel
def multiply(matrix: Columns, chosen: Coordinates, coef: Floats, out: Floats) -> None:
    """Set `out` to the columns times the coefficients."""
    ones = np.ones(out.shape[2])
    scatter(matrix, chosen, coef, out)
    for tile in range(len(out)):
        multiply_tile(matrix, chosen, coef, tile, out[tile], ones, out[tile])


@kernel
def correlate(
    matrix: Columns,
    chosen: Coordinates,
    by_row: Floats,
    weights: Floats,
    is_squared: bool,
    scratch: Floats,
    out: Floats,
) -> None:
    """Set `out` to each coordinate's product with its output's weighted values."""
    n_outputs, height = by_row.shape[1], by_row.shape[2] // LANES
    for k in range(n_outputs):
        for at in range(chosen.firsts[k], chosen.dense_ends[k]):
            store(out, at, zeros())
    for tile in range(len(by_row)):
        own = scratch[tile * chosen.has_compressed]
        for k in range(n_outputs):
            for i in range(height):
                value = load(by_row, (tile * n_outputs + k) * height + i)
                weighted = load(weights, tile * height + i) * value
                store(own, k * height + i, weighted * value if is_squared else weighted)
        correlate_tile(matrix, chosen, tile, own, out)
    gather(matrix, chosen, scratch, out)


@inner_kernel
def scatter(matrix: Columns, chosen: Coordinates, coef: Floats, out: Floats) -> None:
    """Set `out` to the compressed columns times their coefficients, if any are chosen."""
    (_, starts, lines, values), (columns, firsts, dense_ends, has_compressed) = matrix, chosen
    height = out.shape[2] // LANES
    for line in range(out.size // LANES if has_compressed else 0):
        store(out, line, zeros())
    for k in range(len(dense_ends)):
        for at in range(dense_ends[k], firsts[k + 1]):
            own, j = load(coef, at), np.int64(columns[at])
            if any_lane(own != 0):
                for entry in range(starts[j], starts[j + 1]):
                    line = lines[entry] + k * height
                    store(out, line, load(out, line) + values[entry] * own)


@inner_kernel
def multiply_tile(
    matrix: Columns,
    chosen: Coordinates,
    coef: Floats,
    tile: int,
    begun: Floats,
    weights: Floats,
    out: Floats,
) -> None:
    """Finish one tile of the product that `scatter` has `begun`, and weigh its rows."""
    dense, (columns, firsts, dense_ends, has_compressed) = matrix.dense, chosen
    height = out.shape[1] // LANES
    for k in range(len(out)):
        for row in range(0, height, 4):
            group, line = np.uint64((tile * height + row) >> 2), k * height + row
            a = b = c = d = zeros()
            if has_compressed:
                a, b = load(begun, line), load(begun, line + 1)
                c, d = load(begun, line + 2), load(begun, line + 3)
            at = firsts[k]
            while at < dense_ends[k]:
                own, j = load(coef, at), columns[at]
                a, b = a + dense[group, j, 0] * own, b + dense[group, j, 1] * own
                c, d = c + dense[group, j, 2] * own, d + dense[group, j, 3] * own
                at += np.uint64(1)
            store(out, line, a * load(weights, row))
            store(out, line + 1, b * load(weights, row + 1))
            store(out, line + 2, c * load(weights, row + 2))
            store(out, line + 3, d * load(weights, row + 3))


@inner_kernel
def correlate_tile(
    matrix: Columns, chosen: Coordinates, tile: int, by_row: Floats, out: Floats
) -> None:
    """Add to `out` each dense coordinate's product with one tile of its output's values."""
    dense, (columns, firsts, dense_ends, _) = matrix.dense, chosen
    height, one = by_row.shape[1] // LANES, np.uint64(1)
    for k in range(len(by_row)):
        at, end = firsts[k], dense_ends[k]
        while at + one < end:  # two columns share each load of a line
            i, j = columns[at], columns[at + one]
            a = b = c = d = zeros()
            for row in range(0, height, 4):
                group, line = np.uint64((tile * height + row) >> 2), k * height + row
                p, q = load(by_row, line), load(by_row, line + 1)
                a, b = a + dense[group, i, 0] * p, b + dense[group, i, 1] * q
                c, d = c + dense[group, j, 0] * p, d + dense[group, j, 1] * q
                p, q = load(by_row, line + 2), load(by_row, line + 3)
                a, b = a + dense[group, i, 2] * p, b + dense[group, i, 3] * q
                c, d = c + dense[group, j, 2] * p, d + dense[group, j, 3] * q
            store(out, at, load(out, at) + (a + b))
            store(out, at + one, load(out, at + one) + (c + d))
            at += one + one
        if at < end:
            a = b = c = d = zeros()
            j = columns[at]
            for row in range(0, height, 4):
                group, line = np.uint64((tile * height + row) >> 2), k * height + row
                a += dense[group, j, 0] * load(by_row, line)
                b += dense[group, j, 1] * load(by_row, line + 1)
                c += dense[group, j, 2] * load(by_row, line + 2)
                d += dense[group, j, 3] * load(by_row, line + 3)
            store(out, at, load(out, at) + ((a + b) + (c + d)))


@inner_kernel
def gather(matrix: Columns, chosen: Coordinates, by_row: Floats, out: Floats) -> None:
    """Set `out` to each compressed coordinate's product with its output's values."""
    (_, starts, lines, values), (columns, firsts, dense_ends, _) = matrix, chosen
    height = by_row.shape[2] // LANES
    for k in range(len(dense_ends)):
        for at in range(dense_ends[k], firsts[k + 1]):
            j = np.int64(columns[at])
            a = b = zeros()  # two sums take turns, so that neither waits for the other
            for entry in range(starts[j], starts[j + 1]):
                a, b = b, a + values[entry] * load(by_row, lines[entry] + k * height)
            store(out, at, a + b)
