"""Exact products of a group model's matrix with a few vectors.

BLAS would spend most of its time packing the matrix. These read it once for a line of vectors.
"""

import numpy as np

from leanfit.arrays import Floats
from leanfit.compiler import kernel
from leanfit.simd import LANES, any_lane, load, prefetch, store, zero_lines, zeros


@kernel
def multiply(vectors: Floats, matrix: Floats, out: Floats) -> None:
    """Write `vectors @ matrix`, without reading the rows that no vector uses."""
    length, used = matrix.shape[1], np.zeros(len(matrix) + 4, np.int64)
    for first in range(0, len(vectors), LANES):
        weights, sums, count = _packed(vectors[first : first + LANES]), zero_lines(length), 0
        for j in range(len(matrix)):
            line, used[count] = load(weights, j), j
            store(weights, j, zeros())
            store(weights, count, line)
            count += any_lane(line != 0)
        for j in range(0, count, 4):
            ra, rb = matrix[used[j]], matrix[used[j + 1]]
            rc, rd = matrix[used[j + 2]], matrix[used[j + 3]]
            a, b = load(weights, j), load(weights, j + 1)
            c, d = load(weights, j + 2), load(weights, j + 3)
            for i in range(length):
                store(sums, i, load(sums, i) + ra[i] * a + rb[i] * b + rc[i] * c + rd[i] * d)
                prefetch(rd, length + 4 * i)
        _unpack(sums, out[first : first + LANES])


@kernel
def multiply_transposed(vectors: Floats, matrix: Floats, out: Floats) -> None:
    """Write `vectors @ matrix.T`."""
    length, last = matrix.shape[1], len(matrix) - 1
    for first in range(0, len(vectors), LANES):
        lines, sums = _packed(vectors[first : first + LANES]), zero_lines(len(matrix) + 3)
        for j in range(0, len(matrix), 4):
            ra, rb = matrix[j], matrix[min(j + 1, last)]
            rc, rd = matrix[min(j + 2, last)], matrix[min(j + 3, last)]
            a = b = c = d = zeros()
            for i in range(length):
                line = load(lines, i)
                a, b, c, d = a + ra[i] * line, b + rb[i] * line, c + rc[i] * line, d + rd[i] * line
                prefetch(rd, length + 4 * i)
            store(sums, j, a)
            store(sums, j + 1, b)
            store(sums, j + 2, c)
            store(sums, j + 3, d)
        _unpack(sums, out[first : first + LANES])


@kernel
def _packed(vectors: Floats) -> Floats:
    """Return a line for each entry of the vectors, and three of zeros."""
    lines = zero_lines(vectors.shape[1] + 3)
    for lane in range(len(vectors)):
        for i in range(vectors.shape[1]):
            lines[i * LANES + lane] = vectors[lane, i]
    return lines


@kernel
def _unpack(lines: Floats, out: Floats) -> None:
    for lane in range(len(out)):
        for i in range(out.shape[1]):
            out[lane, i] = lines[i * LANES + lane]
