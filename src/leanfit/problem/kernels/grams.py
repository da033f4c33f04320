"""Weighted products of the terms with one another, for many sets of row weights at once.

For two categories the products are a table of summed weights, so a row costs the same whatever
the number of levels. The terms are those of `tiles`.
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats
from leanfit.blas import add_column_products
from leanfit.compiler import inner_kernel, kernel
from leanfit.problem.kernels.tiles import (
    OVERRUN,
    TILE_ROWS,
    Parts,
    Tile,
    empty_tile,
    fill_lines,
    load_tile,
    multiply_lines,
)
from leanfit.simd import LANES, add_scaled, load, store, zero_lines


class Sums(NamedTuple):
    """One triangle of the products. With one set of weights, a "line" is a single number."""

    dense: Floats  # by group of sets, a line for each pair; for one set, an upper triangle
    lines: Floats  # by group of sets, compressed term, and then dense or compressed term
    scratch: Floats


@kernel
def zero_sums(n_sets: int, tile: Tile) -> Sums:
    width = len(tile.centre) + 1
    size = tile.n_sparse * (width + tile.n_sparse)
    if n_sets == 1:
        return Sums(np.zeros((width, width)), np.zeros((1, size)), np.zeros((TILE_ROWS, width)))
    n_groups, n_pairs = -(-n_sets // LANES), width * (width + 1) // 2 + OVERRUN
    dense = zero_lines(n_groups * n_pairs).reshape(n_groups, n_pairs * LANES)
    lines = zero_lines(n_groups * size).reshape(n_groups, size * LANES)
    return Sums(dense, lines, zero_lines(TILE_ROWS).reshape(1, TILE_ROWS * LANES))


@inner_kernel
def add_one(tile: Tile, count: int, by_row: Floats, sums: Sums) -> None:
    """Add a tile's products under a lone set of weights, which must not be negative."""
    rows, dense, centre, n_sparse, starts, indices, values, _ = tile
    width, out, scaled = np.uint64(len(centre) + 1), sums.lines[0], sums.scratch
    for i in range(count):
        root, own = np.sqrt(by_row[i]), np.uint64(i * (len(centre) + 1 + OVERRUN))
        for a in range(width):
            scaled[i, a] = root * dense[own + a]
    add_column_products(scaled, count, 1.0, sums.dense)
    for i in range(count if n_sparse else 0):
        end, own = starts[rows[i] + np.uint64(1)], np.uint64(i * (len(centre) + 1 + OVERRUN))
        for at in range(starts[rows[i]], end):
            weight = by_row[i] * (values[at] if len(values) else 1.0)
            base = indices[at] * (width + np.uint64(n_sparse))
            for a in range(width):
                out[base + a] += weight * dense[own + a]
            for later in range(at, end):
                out[base + width + indices[later]] += weight * (values[later] if len(values) else 1)


@inner_kernel
def add_group(tile: Tile, count: int, by_row: Floats, group: int, sums: Sums) -> None:
    """Add a tile's products under the `LANES` sets of weights that make one group."""
    rows, dense, centre, n_sparse, starts, indices, values, weights = tile
    width, stride, scaled = len(centre) + 1, len(centre) + 1 + OVERRUN, sums.scratch[0]
    fill_lines(by_row, count, weights)
    out = sums.dense[group]
    for a in range(width):  # what overruns into the next pairs is a product with 0
        for i in range(count):
            store(scaled, i, dense[np.uint64(i * stride + a)] * load(weights, i))
        multiply_lines(dense[a:], stride, width - a, count, scaled, out, np.int64(0))
        out = out[(width - a) * LANES :]
    out, n_dense = sums.lines[group], np.uint64(width)
    for i in range(count if n_sparse else 0):
        end, own = starts[rows[i] + np.uint64(1)], np.uint64(i * stride)
        for at in range(starts[rows[i]], end):
            line = load(weights, i) * (values[at] if len(values) else 1.0)
            base = indices[at] * np.uint64(width + n_sparse)
            for a in range(n_dense):
                store(out, base + a, add_scaled(load(out, base + a), dense[own + a], line))
            for later in range(at, end):
                j = base + n_dense + indices[later]
                store(out, j, add_scaled(load(out, j), values[later] if len(values) else 1.0, line))


@inner_kernel
def finish(parts: Parts, centre: Floats, sums: Sums, out: Floats) -> None:
    """Write the sums as whole matrices: `out` is sets × terms × terms."""
    dense_terms, sparse_terms = parts.dense_terms, parts.sparse_terms
    n_sets, width, n_sparse = len(out), len(dense_terms) + 1, len(sparse_terms)
    lanes, stride, ones = LANES if n_sets > 1 else 1, width + n_sparse, out.shape[1] - 1
    for v in range(n_sets):
        gram, pair = out[v], v % LANES
        for a in range(width):
            for b in range(a, width):
                j = dense_terms[a] if a < width - 1 else ones
                k = dense_terms[b] if b < width - 1 else ones
                gram[j, k] = gram[k, j] = (
                    sums.dense[v // LANES, pair] if n_sets > 1 else sums.dense[a, b]
                )
                pair += LANES
        own = sums.lines[v // lanes, v % lanes :]
        for s in range(n_sparse):
            j = sparse_terms[s]
            total = own[(s * stride + width - 1) * lanes]
            for a in range(width):
                k = dense_terms[a] if a < width - 1 else ones
                gram[j, k] = gram[k, j] = own[(s * stride + a) * lanes] - centre[j] * gram[ones, k]
            for t in range(s + 1):
                k, product = sparse_terms[t], own[(s * stride + width + t) * lanes]
                product += own[(t * stride + width + s) * lanes] if t < s else 0.0
                gram[j, k] = gram[k, j] = product - centre[k] * total - centre[j] * gram[ones, k]


@kernel
def gram(parts: Parts, centre: Floats, sample_weight: Floats, out: Floats) -> None:
    """Write the products of the rows, under their own weights, to `out[0]`."""
    tile = empty_tile(parts, centre)
    sums, own = zero_sums(np.int64(1), tile), np.zeros(TILE_ROWS)
    for first in range(0, len(sample_weight), TILE_ROWS):
        count = min(TILE_ROWS, len(sample_weight) - first)
        for i in range(count):
            tile.rows[i], own[i] = first + i, sample_weight[first + i]
        load_tile(parts.dense, tile, count)
        add_one(tile, count, own, sums)
    finish(parts, centre, sums, out)
