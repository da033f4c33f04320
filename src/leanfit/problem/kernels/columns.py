"""Products with some of the columns, for a lane of fits at a time.

A coordinate is one term in one output, and has a line of `LANES` numbers. Values by row are shaped
tiles × outputs × (rows of a tile × `LANES`), so that a loss can take one tile as a block of rows.
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Ints, Singles
from leanfit.compiler import kernel
from leanfit.lanes import LANES, load, load_singles, rounded, single_zeros, widened, zeros
from leanfit.simd import any_lane, store


class Columns(NamedTuple):
    """The dense columns come first, and have no entries among the compressed ones."""

    dense: Floats  # groups of four rows × dense columns × 4
    starts: Ints  # where each column's entries begin
    lines: Ints  # each entry's row, as its line in the first output
    values: Floats


class Rounded(NamedTuple):
    """What it takes to multiply by the compressed columns in single precision.

    A line then takes one register and half a cache line. Empty arrays ask for double precision.
    """

    values: Singles
    by_row: Singles  # scratch, with a row for each line of the values by row


class Coordinates(NamedTuple):
    """A working set, by output and then by column."""

    columns: Ints
    firsts: Ints  # where each output's coordinates begin, and last their count
    dense_ends: Ints  # where each output's dense coordinates end


@kernel
def multiply(
    matrix: Columns, singles: Rounded, chosen: Coordinates, coef: Floats, out: Floats
) -> None:
    """Set `out` to the columns times the coefficients."""
    (dense, starts, lines, values), (columns, firsts, dense_ends) = matrix, chosen
    n_tiles, n_outputs, height = len(out), out.shape[1], out.shape[2] // LANES
    for tile in range(n_tiles):
        for k in range(n_outputs):
            for row in range(0, height, 4):
                group = np.uint64((tile * height + row) >> 2)
                a = b = c = d = zeros()
                for at in range(firsts[k], dense_ends[k]):
                    own, j = load(coef, at), columns[at]
                    a, b = a + dense[group, j, 0] * own, b + dense[group, j, 1] * own
                    c, d = c + dense[group, j, 2] * own, d + dense[group, j, 3] * own
                line = (tile * n_outputs + k) * height + row
                store(out, line, a)
                store(out, line + 1, b)
                store(out, line + 2, c)
                store(out, line + 3, d)
    short_values, sums = singles
    for line in range(len(sums)):
        store(sums, line, single_zeros())
    for k in range(n_outputs):
        for at in range(dense_ends[k], firsts[k + 1]):
            own, j = load(coef, at), np.int64(columns[at])
            if not any_lane(own != 0):
                continue
            if len(sums):
                short = rounded(own)
                for entry in range(starts[j], starts[j + 1]):
                    line = lines[entry] + k * height
                    store(sums, line, load_singles(sums, line) + short_values[entry] * short)
                continue
            for entry in range(starts[j], starts[j + 1]):
                line = lines[entry] + k * height
                store(out, line, load(out, line) + values[entry] * own)
    for line in range(len(sums)):
        store(out, line, load(out, line) + widened(load_singles(sums, line)))


@kernel
def correlate(
    matrix: Columns, singles: Rounded, chosen: Coordinates, by_row: Floats, out: Floats
) -> None:
    """Set `out` to the product of each coordinate's column with its output's values."""
    (dense, starts, lines, values), (columns, firsts, dense_ends) = matrix, chosen
    n_tiles, n_outputs, height = len(by_row), by_row.shape[1], by_row.shape[2] // LANES
    for k in range(n_outputs):
        for at in range(firsts[k], dense_ends[k]):
            store(out, at, zeros())
    for tile in range(n_tiles):
        for k in range(n_outputs):
            for at in range(firsts[k], dense_ends[k]):
                a = b = c = d = zeros()
                j = columns[at]
                for row in range(0, height, 4):
                    group = np.uint64((tile * height + row) >> 2)
                    line = (tile * n_outputs + k) * height + row
                    a += dense[group, j, 0] * load(by_row, line)
                    b += dense[group, j, 1] * load(by_row, line + 1)
                    c += dense[group, j, 2] * load(by_row, line + 2)
                    d += dense[group, j, 3] * load(by_row, line + 3)
                store(out, at, load(out, at) + ((a + b) + (c + d)))
    short_values, short = singles
    for line in range(len(short)):
        store(short, line, rounded(load(by_row, line)))
    for k in range(n_outputs):
        for at in range(dense_ends[k], firsts[k + 1]):
            j = np.int64(columns[at])
            if len(short):
                e = f = single_zeros()
                for entry in range(starts[j], starts[j + 1]):
                    e, f = (
                        f,
                        e + short_values[entry] * load_singles(short, lines[entry] + k * height),
                    )
                store(out, at, widened(e + f))
                continue
            a = b = zeros()  # two sums take turns, so that neither waits for the other
            for entry in range(starts[j], starts[j + 1]):
                a, b = b, a + values[entry] * load(by_row, lines[entry] + k * height)
            store(out, at, a + b)
