"""Weighted means and scatters, accumulated without ever subtracting large sums.

Means are kept relative to an `origin`, a row of the data: so a mean of 1e9 costs no digits, and
a constant column has a scatter of exactly 0.
"""

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.kernels.blas import add_column_products, add_scaled, fill, mirror_upper
from leanfit.kernels.compiler import kernel


@kernel
def add_rows(
    X: Floats,
    y: Floats,
    weights: Floats,
    chosen: Ints,
    buffer: Floats,
    origin: Floats,
    mean: Floats,
    scatter: Floats,
) -> float:
    """Take the moments of `[X, y]` over the `chosen` rows, and return their weight.

    Only the upper triangle of `scatter` is filled. Each bufferful is centred on its own mean.
    """
    terms = X.shape[1]
    for j in range(terms):
        origin[j] = X[chosen[0], j]
    origin[terms] = y[chosen[0]]
    local = np.empty(terms + 1)
    total = 0.0
    for first in range(0, len(chosen), len(buffer) - 1):
        count = min(len(buffer) - 1, len(chosen) - first)
        fill(local, 0.0)
        mass = 0.0
        for i in range(count):
            row = chosen[first + i]
            weight = weights[row]
            mass += weight
            for j in range(terms):
                value = X[row, j] - origin[j]
                buffer[i, j] = value
                local[j] += weight * value
            buffer[i, terms] = y[row] - origin[terms]
            local[terms] += weight * buffer[i, terms]
        between = np.sqrt(total * mass / (total + mass))
        total += mass
        for j in range(terms + 1):
            local[j] /= mass
            buffer[count, j] = between * (local[j] - mean[j])
            mean[j] += (local[j] - mean[j]) * (mass / total)
        for i in range(count):
            root = np.sqrt(weights[chosen[first + i]])
            for j in range(terms + 1):
                buffer[i, j] = root * (buffer[i, j] - local[j])
        add_column_products(buffer, count + 1, 1.0, scatter)
    return total


@kernel
def dense_spread(
    X: Floats,
    weights: Floats,
    cells: Ints,
    total: Floats,
    origin: Floats,
    mean: Floats,
    squares: Floats,
    offset: int,
) -> None:
    """Each cell's mean and scatter of each column, by Welford's rule, written from `offset` on."""
    width = X.shape[1]
    for i in range(len(X)):
        cell, weight = cells[i], weights[i]
        if weight == 0:
            continue
        start, centre, spread = origin[cell, offset:], mean[cell, offset:], squares[cell, offset:]
        if total[cell] == 0:
            for j in range(width):
                start[j] = X[i, j]
        share = weight / (total[cell] + weight)
        gain = total[cell] * share
        total[cell] += weight
        for j in range(width):
            away = X[i, j] - start[j]
            away -= centre[j]
            centre[j] += share * away
            spread[j] += gain * away * away


@kernel
def sparse_spread(
    starts: Ints,
    rows: Ints,
    values: Floats,
    weights: Floats,
    cells: Ints,
    total: Floats,
    counts: Ints,
    origin: Floats,
    mean: Floats,
    squares: Floats,
) -> None:
    """The same for compressed columns, given each cell's `total` weight and count of rows."""
    size = len(total)
    seen, stored = np.zeros(size), np.zeros(size)
    first, sums, scatter = np.zeros(size), np.zeros(size), np.zeros(size)
    for j in range(len(starts) - 1):
        for at in range(starts[j], starts[j + 1]):
            cell, weight = cells[rows[at]], weights[rows[at]]
            if seen[cell] == 0:
                first[cell] = values[at]
            away = values[at] - first[cell]
            seen[cell] += 1
            stored[cell] += weight
            sums[cell] += weight * away
            scatter[cell] += weight * away * away
        for cell in range(size):
            if stored[cell] > 0:
                centre = sums[cell] / stored[cell]
                zeros = max(total[cell] - stored[cell], 0.0) if seen[cell] < counts[cell] else 0.0
                level = first[cell] + centre
                origin[cell, j] = first[cell]
                mean[cell, j] = centre - level * zeros / total[cell]
                within = max(scatter[cell] - centre * sums[cell], 0.0)
                squares[cell, j] = within + level * level * stored[cell] * zeros / total[cell]
            seen[cell] = stored[cell] = sums[cell] = scatter[cell] = 0.0


@kernel
def pool_spreads(
    copies: Floats,
    total: Floats,
    origin: Floats,
    mean: Floats,
    squares: Floats,
    centres: Floats,
    variances: Floats,
) -> None:
    """The mean and variance of each column, for each row of `copies` (how often a cell counts)."""
    width = origin.shape[1]
    for fit in range(len(copies)):
        base, whole = -1, 0.0
        for cell in range(len(total)):
            whole += copies[fit, cell] * total[cell]
            if base < 0 and whole > 0:
                base = cell
        for second_pass in range(2):
            for cell in range(len(total)):
                share = copies[fit, cell] * total[cell] / whole
                if share > 0 and not second_pass:
                    for j in range(width):
                        apart = origin[cell, j] - origin[base, j]
                        centres[fit, j] += share * (apart + mean[cell, j])
                elif share > 0:
                    within = copies[fit, cell] / whole
                    for j in range(width):
                        apart = origin[cell, j] - origin[base, j]
                        apart += mean[cell, j] - centres[fit, j]
                        variances[fit, j] += within * squares[cell, j] + share * apart * apart
        add_scaled(1.0, origin[base], centres[fit], 0, width)


@kernel
def pool_scatters(
    copies: Floats, total: Floats, origin: Floats, mean: Floats, scatter: Floats
) -> Floats:
    """The covariance matrix of the cells together, from the upper triangles of their own."""
    size, width = origin.shape
    base, whole = -1, 0.0
    for cell in range(size):
        whole += copies[cell] * total[cell]
        if base < 0 and whole > 0:
            base = cell
    apart, centre = np.zeros((size, width)), np.zeros(width)
    for cell in range(size):
        for j in range(width):
            apart[cell, j] = origin[cell, j] - origin[base, j]
            apart[cell, j] += mean[cell, j]
        add_scaled(copies[cell] * total[cell] / whole, apart[cell], centre, 0, width)
    for cell in range(size):
        root = np.sqrt(copies[cell] * total[cell] / whole)
        for j in range(width):
            apart[cell, j] = root * (apart[cell, j] - centre[j])
    pooled = np.zeros((width, width))
    for i in range(width):
        for cell in range(size):
            if copies[cell] > 0:
                add_scaled(copies[cell] / whole, scatter[cell, i], pooled[i], i, width)
    add_column_products(apart, size, 1.0, pooled)
    mirror_upper(pooled)
    return pooled
