"""A factor whose groups are turned to their principal axes, so that its blocks are diagonal.

A group's norm is the same along any axes. Only a model that `is_diagonal` is turned.
"""

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.blas import add_scaled, copy, diagonalize, dot, fill
from leanfit.compiler import kernel
from leanfit.problem.kernels.group_steps import Groups, measure_block


@kernel
def copy_groups(
    columns: Floats,
    slots: Ints,
    centre: Floats,
    unit: Floats,
    rows: Ints,
    roots: Floats,
    targets: Floats,
    model: Groups,
    first: int,
    axes: Floats,
    origin: Floats,
) -> None:
    """Fill in a factor from the group `first` on, a group at a time while that is in cache.

    Its term t is `(columns[slots[t], rows] - centre[t]) * unit[t] * roots`, or if it is turned the
    blend `axes[t]` of those in its group. `origin[t]` gets its products with the targets.
    """
    matrix, rounded, length = model.matrix, model.rounded, len(rows)
    room = np.empty((axes.shape[1] * model.is_diagonal, length))
    for g in range(first, len(model.l1)):
        start, stop = model.starts[g] // model.n_outputs, model.starts[g + 1] // model.n_outputs
        for t in range(start, stop):
            column, own, mean, scale = columns[slots[t]], matrix[t], centre[t], unit[t]
            for i in range(length):
                own[i] = (column[np.uint64(rows[i])] - mean) * roots[i] * scale
        if model.is_diagonal:
            _turn(model, start, stop, axes, room)
        measure_block(model, g)
        for t in range(start, stop):
            copy(matrix[t], rounded[t, :length])
            fill(rounded[t, length:], 0.0)
            for k in range(len(targets)):
                origin[t, k] = dot(matrix[t], targets[k], 0, length)


@kernel
def turned_back(model: Groups, axes: Floats, coefs: Floats) -> Floats:
    """Return coefficients, which are points × terms, along the terms themselves."""
    out = np.zeros(coefs.shape)
    for point in range(len(coefs)):
        for g in range(len(model.l1)):
            start, stop = model.starts[g], model.starts[g + 1]
            for t in range(start, stop):
                for j in range(start, stop if coefs[point, t] else 0):
                    out[point, j] += coefs[point, t] * axes[t, j - start]
    return out


@kernel
def _turn(model: Groups, start: int, stop: int, axes: Floats, room: Floats) -> None:
    terms, size, length = model.matrix[start:stop], stop - start, room.shape[1]
    for a in range(size):
        copy(terms[a], room[a])
        for b in range(a + 1):
            axes[start + b, a] = dot(terms[a], terms[b], 0, length)
    diagonalize(axes[start:stop])
    for a in range(size):
        fill(terms[a], 0.0)
        for b in range(size):
            add_scaled(axes[start + a, b], room[b], terms[a], 0, length)
