"""Products of a tile of rows with many vectors at once.

The terms are taken less a centre, and a last term of ones follows them. Each value of a row is
read once for a whole line of vectors. Products this thin would spend most of their time in BLAS
on packing.
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.compiler import inner_kernel, kernel
from leanfit.simd import (
    LANES,
    add_scaled,
    any_lane,
    load,
    prefetch,
    store,
    transpose_square,
    zero_lines,
    zeros,
)

TILE_ROWS = 256
OVERRUN = 3  # `multiply_lines` fills four lines at a time
_DEPTH = 64  # lines, which stay in the nearest cache


class Parts(NamedTuple):
    """A `SplitMatrix` as kernels take it."""

    dense: Floats
    dense_terms: Ints
    sparse_terms: Ints
    starts: Ints
    indices: Ints  # among `sparse_terms`
    values: Floats  # empty for level codes, whose values are all 1


class Tile(NamedTuple):
    """Up to `TILE_ROWS` rows. What a product gives for the places beyond them means nothing."""

    rows: Ints
    dense: Floats  # flat: each row less the centre, a one, and `OVERRUN` zeros
    centre: Floats  # of the dense part
    n_sparse: int
    starts: Ints
    indices: Ints
    values: Floats
    lines: Floats  # scratch, a line for each row


class Packed(NamedTuple):
    """Coefficients in groups of `LANES` vectors, without the dense terms that a group lacks."""

    lines: Floats  # by group: for the compressed terms, and then for `terms`
    terms: Ints  # by group: the dense terms that it has, and then -1
    stride: int  # from one of a group's vectors to the next


@kernel
def empty_tile(parts: Parts, centre: Floats) -> Tile:
    own = np.zeros(len(parts.dense_terms))
    for j in range(len(own)):
        own[j] = centre[parts.dense_terms[j]]
    rows, dense = np.zeros(TILE_ROWS, np.uint64), np.zeros(TILE_ROWS * (len(own) + 1 + OVERRUN))
    entries = len(parts.sparse_terms), parts.starts, parts.indices, parts.values
    return Tile(rows, dense, own, *entries, zero_lines(TILE_ROWS))


@inner_kernel
def load_tile(dense: Floats, tile: Tile, count: int) -> None:
    """Read the dense part of the first `count` of `tile.rows`."""
    rows, out, centre = tile.rows, tile.dense, tile.centre
    width = np.uint64(len(centre))
    for i in range(count):
        row, first = rows[i], np.uint64(i * (len(centre) + 1 + OVERRUN))
        for j in range(width):
            out[first + j] = dense[row, j] - centre[j]
        out[first + width] = 1.0


@kernel
def zero_vectors(count: int, tile: Tile) -> Floats:
    """Return a row for each `LANES` vectors, with lines for the compressed and the dense terms."""
    n_groups, n_lines = -(-count // LANES), tile.n_sparse + len(tile.centre) + 1 + OVERRUN
    return zero_lines(n_groups * n_lines).reshape(n_groups, n_lines * LANES)


@kernel
def zeros_by_row(count: int) -> Floats:
    """Return vectors × `TILE_ROWS`, with room for whole groups of vectors."""
    n_groups = -(-count // LANES)
    return zero_lines(n_groups * TILE_ROWS).reshape(n_groups * LANES, TILE_ROWS)


@kernel
def pack(parts: Parts, tile: Tile, centre: Floats, coef: Floats, stride: int) -> Packed:
    """Lay out coefficients. The centre of the compressed terms goes into the intercept."""
    n_sparse, width = tile.n_sparse, len(tile.centre) + 1
    lines = zero_vectors(-(-len(coef) // (stride * LANES)) * stride * LANES, tile)
    for v in range(len(coef)):
        point, k = v // stride, v % stride
        own, intercept = lines[point // LANES * stride + k, point % LANES :], coef[v, -1]
        for j, term in enumerate(parts.sparse_terms):
            own[j * LANES] = coef[v, term]
            intercept -= coef[v, term] * centre[term]
        for j, term in enumerate(parts.dense_terms):
            own[(n_sparse + j) * LANES] = coef[v, term]
        own[len(centre) * LANES] = intercept
    terms = np.zeros(len(lines) * (width + 1), np.int64).reshape(len(lines), width + 1)
    for group in range(len(lines)):
        own, count = lines[group], 0
        for j in range(width):
            line, terms[group, count] = load(own, n_sparse + j), j
            store(own, n_sparse + count, line)
            count += any_lane(~(line == 0))
        terms[group, count] = -1
    return Packed(lines, terms, stride)


@inner_kernel
def unpack(parts: Parts, centre: Floats, sums: Floats, out: Floats) -> None:
    """Write the sums of `correlate_tile` as vectors × terms."""
    n_sparse = len(parts.sparse_terms)
    for v in range(len(out)):
        own = sums[v // LANES, v % LANES :]
        total = out[v, -1] = own[len(centre) * LANES]
        for j, term in enumerate(parts.sparse_terms):
            out[v, term] = own[j * LANES] - total * centre[term]
        for j, term in enumerate(parts.dense_terms):
            out[v, term] = own[(n_sparse + j) * LANES]


@inner_kernel
def multiply_lines(
    matrix: Floats, stride: int, n_out: int, n_in: int, lines: Floats, out: Floats, ahead: int
) -> None:
    """Add `matrix[k * stride + o] * lines[k]` to `out[o]`, for each k and each o.

    Up to `OVERRUN` lines past `n_out` are added to as well. Meanwhile as many numbers as there are
    in the matrix are fetched, from so many places `ahead` of its start.
    """
    one, step = np.uint64(1), np.uint64(stride)
    for first in range(0, n_in, _DEPTH):
        for o in range(0, n_out, 4):
            a = b = c = d = zeros()  # short sums round less than one long one
            at = np.uint64(first * stride + o)
            for k in range(first, min(first + _DEPTH, n_in)):
                line = load(lines, k)
                a = add_scaled(a, matrix[at], line)
                b = add_scaled(b, matrix[at + one], line)
                c = add_scaled(c, matrix[at + one + one], line)
                d = add_scaled(d, matrix[at + one + one + one], line)
                prefetch(matrix, ahead)
                at, ahead = at + step, ahead + 4
            store(out, o, load(out, o) + a)
            store(out, o + 1, load(out, o + 1) + b)
            store(out, o + 2, load(out, o + 2) + c)
            store(out, o + 3, load(out, o + 3) + d)


@inner_kernel
def predict_tile(tile: Tile, count: int, coef: Packed, out: Floats) -> None:
    """Fill `out`, which has room for whole groups of vectors, with the rows' linear predictors."""
    rows, dense, centre, n_sparse, starts, indices, values, sums = tile
    step, count, stride = np.uint64(len(centre) + 1 + OVERRUN), -(-count // 4) * 4, coef.stride
    for group in range(len(coef.lines)):
        lines, terms = coef.lines[group], coef.terms[group]
        for i in range(count if n_sparse else 0):
            total, row = zeros(), rows[i]
            if len(values):
                for at in range(starts[row], starts[row + np.uint64(1)]):
                    total = add_scaled(total, values[at], load(lines, indices[at]))
            else:
                for at in range(starts[row], starts[row + np.uint64(1)]):
                    total += load(lines, indices[at])
            store(sums, i, total)
        for i in range(0, count, 4):
            a = b = c = d = zeros()
            if n_sparse:
                a, b, c, d = load(sums, i), load(sums, i + 1), load(sums, i + 2), load(sums, i + 3)
            k = 0
            while terms[k] >= 0:  # a counted loop is unrolled, and then runs out of registers
                line, at = load(lines, n_sparse + k), np.uint64(i) * step + np.uint64(terms[k])
                a = add_scaled(a, dense[at], line)
                b = add_scaled(b, dense[at + step], line)
                c = add_scaled(c, dense[at + step + step], line)
                d = add_scaled(d, dense[at + step + step + step], line)
                k += 1
            store(sums, i, a)
            store(sums, i + 1, b)
            store(sums, i + 2, c)
            store(sums, i + 3, d)
        for lane in range(0, LANES, 4):
            first = ((group // stride * LANES + lane) * stride + group % stride) * TILE_ROWS
            for i in range(0, count, 4):
                written = first + i, stride * TILE_ROWS
                transpose_square(sums, (i * LANES + lane, LANES), out, written)


@inner_kernel
def correlate_tile(tile: Tile, count: int, by_row: Floats, sums: Floats, following: int) -> None:
    """Add to `sums` each term's product with the vectors in `by_row`.

    Meanwhile the next tile's rows, at the address `following`, are brought into the cache.
    """
    rows, dense, centre, n_sparse, starts, indices, values, own = tile
    width, ahead = len(centre) + 1, following - np.int64(dense.ctypes.data) >> 3
    for group in range(len(sums)):
        lines = sums[group]
        fill_lines(by_row[group * LANES :], count, own)
        multiply_lines(dense, width + OVERRUN, width, count, own, lines[n_sparse * LANES :], ahead)
        for i in range(count if n_sparse else 0):
            line, row = load(own, i), rows[i]
            if len(values):
                for at in range(starts[row], starts[row + np.uint64(1)]):
                    j = indices[at]
                    store(lines, j, add_scaled(load(lines, j), values[at], line))
            else:
                for at in range(starts[row], starts[row + np.uint64(1)]):
                    j = indices[at]
                    store(lines, j, load(lines, j) + line)


@inner_kernel
def fill_lines(by_row: Floats, count: int, lines: Floats) -> None:
    """Copy the first `LANES` vectors into a line for each row."""
    for lane in range(0, LANES, 4):
        for i in range(0, count, 4):
            read = lane * TILE_ROWS + i, TILE_ROWS
            transpose_square(by_row, read, lines, (i * LANES + lane, LANES))


@kernel
def predict(parts: Parts, centre: Floats, coef: Floats, out: Floats) -> None:
    """Write the linear predictor of every row, as vectors × rows."""
    tile, n_rows = empty_tile(parts, centre), len(parts.dense)
    packed, own = pack(parts, tile, centre, coef, np.int64(1)), zeros_by_row(len(coef))
    for first in range(0, n_rows, TILE_ROWS):
        count = min(TILE_ROWS, n_rows - first)
        for i in range(count):
            tile.rows[i] = first + i
        load_tile(parts.dense, tile, count)
        predict_tile(tile, count, packed, own)
        for v in range(len(out)):
            for i in range(count):
                out[v, np.uint64(first + i)] = own[v, i]
