"""Weighted means and scatters, accumulated without ever subtracting large sums.

Means are kept relative to an `origin`, a row of the data: so a mean of 1e9 costs no digits, and
a constant column has a scatter of exactly 0.
"""

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.blas import add_column_products, add_scaled, fill, mirror_upper
from leanfit.compiler import kernel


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
    width = terms + y.shape[1]
    for j in range(terms, width):
        origin[j] = y[chosen[0], j - terms]
    local = np.empty(width)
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
            for j in range(terms, width):
                buffer[i, j] = y[row, j - terms] - origin[j]
                local[j] += weight * buffer[i, j]
        between = np.sqrt(total * mass / (total + mass))
        total += mass
        for j in range(width):
            local[j] /= mass
            buffer[count, j] = between * (local[j] - mean[j])
            mean[j] += (local[j] - mean[j]) * (mass / total)
        for i in range(count):
            root = np.sqrt(weights[chosen[first + i]])
            for j in range(width):
                buffer[i, j] = root * (buffer[i, j] - local[j])
        add_column_products(buffer, count + 1, 1.0, scatter)
    return total


@kernel
def dense_variances(
    X: Floats,
    weights: Floats,
    row_blocks: Ints,
    total: Floats,
    origin: Floats,
    mean: Floats,
    squares: Floats,
) -> None:
    """Find each block's mean and scatter of each column, by Welford's rule."""
    width = X.shape[1]
    for i in range(len(X)):
        block, weight = row_blocks[i], weights[i]
        if weight == 0:
            continue
        start, centre, scatter = (
            origin[block],
            mean[block],
            squares[block],
        )
        if total[block] == 0:
            for j in range(width):
                start[j] = X[i, j]
        share = weight / (total[block] + weight)
        gain = total[block] * share
        total[block] += weight
        for j in range(width):
            away = X[i, j] - start[j]
            away -= centre[j]
            centre[j] += share * away
            scatter[j] += gain * away * away


@kernel
def sparse_variances(
    starts: Ints,
    rows: Ints,
    values: Floats,
    weights: Floats,
    row_blocks: Ints,
    total: Floats,
    counts: Ints,
    origin: Floats,
    mean: Floats,
    squares: Floats,
) -> None:
    """Do the same for compressed columns, given each block's `total` weight and count of rows."""
    size = len(total)
    seen, stored = np.zeros(size), np.zeros(size)
    first, sums, scatter = np.zeros(size), np.zeros(size), np.zeros(size)
    for j in range(len(starts) - 1):
        for at in range(starts[j], starts[j + 1]):
            block, weight = row_blocks[rows[at]], weights[rows[at]]
            if seen[block] == 0:
                first[block] = values[at]
            away = values[at] - first[block]
            seen[block] += 1
            stored[block] += weight
            sums[block] += weight * away
            scatter[block] += weight * away * away
        for block in range(size):
            if stored[block] > 0:
                centre = sums[block] / stored[block]
                zeros = (
                    max(total[block] - stored[block], 0.0) if seen[block] < counts[block] else 0.0
                )
                level = first[block] + centre
                origin[block, j] = first[block]
                mean[block, j] = centre - level * zeros / total[block]
                within = max(scatter[block] - centre * sums[block], 0.0)
                squares[block, j] = within + level * level * stored[block] * zeros / total[block]
            seen[block] = stored[block] = sums[block] = scatter[block] = 0.0


@kernel
def count_levels(
    starts: Ints, indices: Ints, weights: Floats, row_blocks: Ints, out: Floats
) -> None:
    """Sum the rows' weights by row block and level."""
    for i in range(len(starts) - 1):
        own = out[row_blocks[i]]
        for at in range(starts[i], starts[i + 1]):
            own[indices[at]] += weights[i]


@kernel
def pool_variances(
    copies: Floats,
    total: Floats,
    origin: Floats,
    mean: Floats,
    squares: Floats,
    centres: Floats,
    variances: Floats,
) -> None:
    """Find each column's mean and variance, for each row of `copies` of the row blocks."""
    width = origin.shape[1]
    for fit in range(len(copies)):
        base, whole = -1, 0.0
        for block in range(len(total)):
            whole += copies[fit, block] * total[block]
            if base < 0 and whole > 0:
                base = block
        for second_pass in range(2):
            for block in range(len(total)):
                share = copies[fit, block] * total[block] / whole
                if share > 0 and not second_pass:
                    for j in range(width):
                        apart = origin[block, j] - origin[base, j]
                        centres[fit, j] += share * (apart + mean[block, j])
                elif share > 0:
                    within = copies[fit, block] / whole
                    for j in range(width):
                        apart = origin[block, j] - origin[base, j]
                        apart += mean[block, j] - centres[fit, j]
                        variances[fit, j] += within * squares[block, j] + share * apart * apart
        add_scaled(1.0, origin[base], centres[fit], 0, width)


@kernel
def pool_scatters(
    sets: Floats,
    total: Floats,
    origin: Floats,
    mean: Floats,
    scatter: Floats,
    units: Floats,
    out: Floats,
) -> None:
    """Find the covariance of each set of copies of the row blocks, from upper triangles.

    The columns are multiplied by the set's `units`, unless it has none.
    """
    size, width = origin.shape
    apart, centre, shares = np.empty((size, width)), np.empty(width), np.empty(sets.shape)
    for at in range(len(sets)):
        whole = 0.0
        for block in range(size):
            whole += sets[at, block] * total[block]
        for block in range(size):
            shares[at, block] = sets[at, block] / whole
    for i in range(width):  # the row blocks' rows stay in the cache for all the sets
        for at in range(len(sets)):
            fill(out[at, i], 0.0)  # a new page that is read before it is written faults twice
            for block in range(size):
                if shares[at, block] > 0:
                    add_scaled(shares[at, block], scatter[block, i], out[at, i], i, width)
    for at in range(len(sets)):
        base = 0
        while base < size - 1 and not shares[at, base] * total[base] > 0:
            base += 1
        fill(centre, 0.0)
        for block in range(size):
            for j in range(width):
                apart[block, j] = origin[block, j] - origin[base, j]
                apart[block, j] += mean[block, j]
            add_scaled(shares[at, block] * total[block], apart[block], centre, 0, width)
        for block in range(size):
            root = np.sqrt(shares[at, block] * total[block])
            for j in range(width):
                apart[block, j] = root * (apart[block, j] - centre[j])
        add_column_products(apart, size, 1.0, out[at])
        for i in range(units.shape[1]):
            for j in range(np.uint64(i), np.uint64(width)):
                out[at, i, j] *= units[at, i] * units[at, j]
        mirror_upper(out[at])
