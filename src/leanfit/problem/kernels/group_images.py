"""Products with a few rows of a group model's matrix, in single precision.

An *image* is by output: a change in minus the gradient, or for a factor in the residual. Rows and
images are `padded` with 0. A product fetches the rows from `ahead` on as it goes, a few numbers at
each step, since memory is slower than the arithmetic.
"""

import numpy as np

from leanfit.arrays import Flags, Ints, Singles
from leanfit.blas import dot_singles
from leanfit.compiler import inner_kernel, kernel
from leanfit.lanes import load_singles as load
from leanfit.lanes import single_zeros as zeros
from leanfit.simd import SINGLE_LANES, lane_sum, prefetch, store

ROWS = 5  # that are taken at a time, to read the image less often
_CACHE_LINE = 16  # numbers


def padded(length: int) -> int:
    return -(-length // _CACHE_LINE) * _CACHE_LINE


@kernel
def aligned_rows(height: int, width: int) -> Singles:
    raw = np.empty(height * width + _CACHE_LINE, np.float32)
    start = -np.int64(raw.ctypes.data) // 4 % _CACHE_LINE
    return raw[start : start + height * width].reshape(height, width)


@inner_kernel
def correlate(
    matrix: Singles, first: int, count: int, image: Singles, out: Singles, ahead: int
) -> None:
    """Multiply consecutive rows by the image. `out` is by coordinate, with `ROWS` rows to spare."""
    last, (n_outputs, length) = first + count - 1, image.shape
    coming, pace = ahead * length, min(_CACHE_LINE, 1 + ROWS * SINGLE_LANES // n_outputs)
    for a in range(first, first + count, ROWS):
        ra, rb, rc = matrix[a], matrix[min(a + 1, last)], matrix[min(a + 2, last)]
        rd, re = matrix[min(a + 3, last)], matrix[min(a + 4, last)]
        for k in range(0, n_outputs, 2):  # two outputs at a time, to read the rows less often
            t, has_other = (a - first) * n_outputs + k, k + 1 < n_outputs
            own, other = image[k], image[k + has_other]
            if a == last:
                out[t], out[t + has_other] = dot_singles(ra, own), dot_singles(ra, other)
                continue
            sa = sb = sc = sd = se = ta = tb = tc = td = te = zeros()
            for i in range(length // SINGLE_LANES):
                xa, xb, xc, xd, xe = load(ra, i), load(rb, i), load(rc, i), load(rd, i), load(re, i)
                x, y = load(own, i), load(other, i)
                sa, ta, sb, tb = sa + x * xa, ta + y * xa, sb + x * xb, tb + y * xb
                sc, tc, sd, td = sc + x * xc, tc + y * xc, sd + x * xd, td + y * xd
                se, te = se + x * xe, te + y * xe
                prefetch(matrix, coming)
                coming += pace
            for at, sums in (t, (sa, sb, sc, sd, se)), (t + has_other, (ta, tb, tc, td, te)):
                for row in range(ROWS):
                    out[at + row * n_outputs] = lane_sum(sums[row])


@kernel
def correlate_wanted(matrix: Singles, is_wanted: Flags, image: Singles) -> Singles:
    """Return rows × outputs: the products with the image, or 0 for some rows that are unwanted."""
    out = np.zeros((len(matrix) + ROWS, len(image)), np.float32)
    for first in range(0, len(matrix), ROWS):
        if is_wanted[first : first + ROWS].any():
            count = min(ROWS, len(matrix) - first)
            correlate(matrix, first, count, image, out[first:].reshape(-1), first + ROWS)
    return out[: len(matrix)]


@inner_kernel
def shift(
    matrix: Singles, terms: Ints, moves: Singles, count: int, image: Singles, ahead: int
) -> None:
    """Update the image for the moves of so many `terms`, which are by coordinate.

    It fetches backward, to meet `correlate` halfway.
    """
    (n_outputs, length), done, last = image.shape, 0, count - 1
    coming, pace = (ahead + count) * length - 1, min(_CACHE_LINE, ROWS * SINGLE_LANES // n_outputs)
    while count - done >= 3:
        has_d, has_e = np.float32(done + 3 < count), np.float32(done + 4 < count)
        fourth, fifth = min(done + 3, last), min(done + 4, last)
        ra, rb, rc = matrix[terms[done]], matrix[terms[done + 1]], matrix[terms[done + 2]]
        rd, re = matrix[terms[fourth]], matrix[terms[fifth]]
        for k in range(0, n_outputs, 2):
            a, d, e = done * n_outputs + k, fourth * n_outputs + k, fifth * n_outputs + k
            b, c, own = a + n_outputs, a + 2 * n_outputs, image[k]
            wa, wb, wc, wd, we = moves[a], moves[b], moves[c], has_d * moves[d], has_e * moves[e]
            if k + 1 == n_outputs:
                for i in range(length // SINGLE_LANES):
                    x = load(own, i) - wa * load(ra, i) - wb * load(rb, i) - wc * load(rc, i)
                    store(own, i, x - wd * load(rd, i) - we * load(re, i))
                continue
            va, vb, vc = moves[a + 1], moves[b + 1], moves[c + 1]
            vd, ve, other = has_d * moves[d + 1], has_e * moves[e + 1], image[k + 1]
            for i in range(length // SINGLE_LANES):
                xa, xb, xc, xd, xe = load(ra, i), load(rb, i), load(rc, i), load(rd, i), load(re, i)
                x = load(own, i) - wa * xa - wb * xb - wc * xc - wd * xd - we * xe
                y = load(other, i) - va * xa - vb * xb - vc * xc - vd * xd - ve * xe
                store(own, i, x)
                store(other, i, y)
                prefetch(matrix, coming)
                coming -= pace
        done += ROWS
    for at in range(done, count):
        for k in range(n_outputs):
            move, ra, own = moves[at * n_outputs + k], matrix[terms[at]], image[k]
            for i in range(length // SINGLE_LANES):
                store(own, i, load(own, i) - move * load(ra, i))


@inner_kernel
def shift_and_correlate(moved: Singles, move: float, image: Singles, row: Singles) -> float:
    """Update one output's image for one row's move, and multiply it by another, in one walk."""
    a = b = zeros()
    for i in range(0, len(image) // SINGLE_LANES, 2):
        x, y = (
            load(image, i) - move * load(moved, i),
            load(image, i + 1) - move * load(moved, i + 1),
        )
        a, b = a + x * load(row, i), b + y * load(row, i + 1)
        store(image, i, x)
        store(image, i + 1, y)
        prefetch(row, len(row) + i * SINGLE_LANES)
    return float(lane_sum(a + b))
