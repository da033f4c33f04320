"""Products with the loss's Hessian in a working set, in one walk over the rows."""

from typing import NamedTuple

import numpy as np
from numba import types

from leanfit.arrays import Floats, Singles
from leanfit.compiler import address_of, caller, kernel
from leanfit.lanes import LANES, load, load_singles, rounded, single_zeros, widened, zeros
from leanfit.losses.kernels import Loss, hessian_product
from leanfit.problem.kernels.columns import (
    Columns,
    Coordinates,
    correlate_tile,
    gather,
    multiply_tile,
    scatter,
)
from leanfit.problem.kernels.rounded_columns import (
    Rounded,
    correlate_tile_rounded,
    gather_rounded,
    multiply_tile_rounded,
    scatter_rounded,
)
from leanfit.simd import SINGLE_LANES, store, where
from leanfit.solvers.kernels.lane_loss import Targets

_SINGLE_PRODUCT = types.void(*[types.float32[:, ::1]] * 3)
_call_single_product = caller(_SINGLE_PRODUCT)
_MOST_SUMMED = 512  # rows, in single precision


class RoundedHessian(NamedTuple):
    """The same in single precision. Arrays by row have lines of `SINGLE_LANES`."""

    matrix: Rounded
    product: int  # the address of the loss's `hessian_product`
    is_shift_invariant: bool
    sample_weight: Singles
    curvature: Singles
    by_row: Singles  # scratch
    spare: Singles  # likewise, of one tile


class Hessian(NamedTuple):
    """The loss's Hessian in a working set, as what it takes to multiply by it."""

    matrix: Columns
    chosen: Coordinates
    targets: Targets
    curvature: Floats
    by_row: Floats  # scratch
    singles: RoundedHessian
    is_exact: bool  # if so, `singles` is not looked at
    formed: Floats  # the matrix itself, as coordinates × coordinates × lanes, or else empty


def single_product(loss: Loss) -> int:
    """Return the address of a loss's `hessian_product` in single precision."""
    return address_of(loss.loops[1], _SINGLE_PRODUCT)


@kernel
def multiply(hessian: Hessian, vector: Floats, out: Floats) -> None:
    matrix, chosen, (_, sample_weight, loss), curvature, by_row, singles, is_exact, formed = hessian
    if len(formed):
        for at in range(len(formed)):
            total = zeros()
            for other in range(len(formed)):
                total += load(formed, at * len(formed) + other) * load(vector, other)
            store(out, at, total)
        return
    for k in range(len(chosen.dense_ends)):
        for at in range(chosen.firsts[k], chosen.dense_ends[k]):
            store(out, at, zeros())
    if not is_exact:
        _multiply_rounded(matrix, chosen, singles, vector, out)
        if singles.is_shift_invariant:
            _balance(chosen, len(matrix.starts) - 1, out)
        return
    change = np.empty(by_row.shape[1:])
    scatter(matrix, chosen, vector, by_row)
    for tile in range(len(by_row)):
        own = by_row[tile * chosen.has_compressed]
        multiply_tile(matrix, chosen, vector, tile, own, sample_weight[tile], change)
        hessian_product(loss, curvature[tile], change, own)
        correlate_tile(matrix, chosen, tile, own, out)
    gather(matrix, chosen, by_row, out)


@kernel
def _multiply_rounded(
    matrix: Columns, chosen: Coordinates, singles: RoundedHessian, vector: Floats, out: Floats
) -> None:
    short, address, _, sample_weight, curvature, by_row, change = singles
    height, size = by_row.shape[2] // SINGLE_LANES, len(vector) * SINGLE_LANES
    raw = np.empty(2 * size + SINGLE_LANES, np.float32)
    coef = raw[-np.int64(raw.ctypes.data) // 4 % SINGLE_LANES :]  # no line crosses a cache line
    sums, n_summed = coef[size:], max(1, _MOST_SUMMED // height)
    for at in range(len(vector)):
        store(coef, at, rounded(load(vector, at)))
    scatter_rounded(matrix, short, chosen, coef, by_row)
    for first in range(0, len(by_row), n_summed):
        for k in range(len(change)):
            for at in range(chosen.firsts[k], chosen.dense_ends[k]):
                store(sums, at, single_zeros())
        for tile in range(first, min(first + n_summed, len(by_row))):
            own = by_row[tile * chosen.has_compressed]
            multiply_tile_rounded(short, chosen, coef, tile, own, sample_weight[tile], change)
            _call_single_product(address, (curvature[tile], change, own))
            correlate_tile_rounded(short, chosen, tile, own, sums)
        for k in range(len(change)):
            for at in range(chosen.firsts[k], chosen.dense_ends[k]):
                store(out, at, load(out, at) + widened(load_singles(sums, at)))
    gather_rounded(matrix, short, chosen, by_row, out)


@kernel
def _balance(chosen: Coordinates, width: int, product: Floats) -> None:
    """Make a column's products with all the outputs sum to 0, as they would but for rounding.

    A lasso may be flat along that column's shift, and no step could then reduce such a gradient.
    """
    totals, sizes = np.empty((width, LANES)), np.empty((width, LANES))
    counts, n_outputs = np.empty(width, np.int64), len(chosen.dense_ends)
    for j in chosen.columns:
        counts[j] = 0
        store(totals, j, zeros())
        store(sizes, j, zeros())
    for at, j in enumerate(chosen.columns):
        counts[j] += 1
        store(totals, j, load(totals, j) + load(product, at))
        store(sizes, j, load(sizes, j) + abs(load(product, at)))
    for at, j in enumerate(chosen.columns):
        if counts[j] == n_outputs:
            own, size = load(product, at), load(sizes, j)
            store(product, at, own - where(size > 0, load(totals, j) * (abs(own) / size), 0))


@kernel
def couplings(sample_weight: Floats, curvature: Floats, out: Floats) -> None:
    """Add the weighted sums of the products of two outputs' curvatures to a lower triangle.

    `out` is outputs × outputs × lanes, with one output to spare.
    """
    n_outputs, height, width = curvature.shape[1], curvature.shape[2] // LANES, len(out)
    weighted = np.zeros((width, curvature.shape[2]))
    for tile in range(len(curvature)):
        own = curvature[tile]
        for k in range(n_outputs):
            for i in range(height):
                line = load(sample_weight, tile * height + i) * load(own, k * height + i)
                store(weighted, k * height + i, line)
        for k in range(1, n_outputs, 2):  # two by two, so that each load serves twice
            for other in range(0, k, 2):
                a = b = c = d = zeros()
                for i in range(height):
                    p, q = load(weighted, k * height + i), load(weighted, (k + 1) * height + i)
                    x, y = load(own, other * height + i), load(own, (other + 1) * height + i)
                    a, b, c, d = a + p * x, b + p * y, c + q * x, d + q * y
                at = k * width + other
                store(out, at, load(out, at) + a)
                store(out, at + 1, load(out, at + 1) + b)
                store(out, at + width, load(out, at + width) + c)
                store(out, at + width + 1, load(out, at + width + 1) + d)
