"""A stand-in for the Hessian of a working set, which is inverted in a few walks over it.

Columns are centred, which parts them from the intercept. Each output then has a dense block for
the fullest columns, and a diagonal for the others. Where the loss does not see a term move in all
outputs alike, its Hessian is taken to be `diag(Dₖ) - D (ΣDₖ)⁻¹ Dᵀ`, with Dₖ each output's own
and D their stack. Woodbury's formula corrects for that: in the block at once, and else by column.
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.compiler import inner_kernel, kernel
from leanfit.lanes import LANES, load, zeros
from leanfit.problem.kernels.columns import Coordinates
from leanfit.simd import Line, any_lane, greater, store, where

_DEPENDENT = 1e-11  # a pivot, as a share of its diagonal
_STAND_IN = 1e-3  # likewise, in place of a dependent one


class Block(NamedTuple):
    """Each output's leading coordinates. A lane scales the rows and columns of a shared Gram."""

    ends: Ints
    gram: Floats  # outputs × columns × columns
    scale: Floats  # outputs × columns × lanes
    ridge: Floats  # columns × lanes
    factor: Floats  # outputs × size × size × lanes: L of LDLᵀ, with 1 / D on the diagonal


class BlockShifts(NamedTuple):
    """The block's columns, as they move in all outputs alike. With no `floor` they are skipped."""

    mean: Floats  # outputs × columns × lanes
    floor: Floats  # columns × lanes: the root of the share of ΣDₖ that is left, or 0 to skip one
    factor: Floats  # columns × columns × lanes: that of Woodbury's capacitance matrix


class Preconditioner(NamedTuple):
    """Arrays have a line for each coordinate. Each output's first coordinate is its intercept."""

    inverse: Floats  # of the diagonal; 0 holds a coordinate still
    mean: Floats
    block: Block
    block_shifts: BlockShifts
    shift_share: Floats  # the loss's share of the diagonal; empty unless shifts are flat
    shift_curvature: Floats  # the loss's diagonal
    shift_total: Floats  # by column: its sum over all outputs
    sums: Floats  # scratch: two lines for each column


@kernel
def precondition(
    parts: Preconditioner, chosen: Coordinates, inverse: Floats, descent: Floats, out: Floats
) -> None:
    """Solve for the coordinates whose `inverse` is positive, and give 0 for the others."""
    mean, firsts, block, has_changed = parts.mean, chosen.firsts, parts.block, False
    for k in range(len(firsts) - 1):
        first, middle = np.int64(firsts[k]), block.ends[k]
        total = load(descent, first)
        for at in range(first, middle):
            store(out, at, load(descent, at) - load(mean, at) * total)
        for at in range(middle, np.int64(firsts[k + 1])):
            store(out, at, load(inverse, at) * (load(descent, at) - load(mean, at) * total))
        has_changed |= _update_factor(block, k, chosen.columns[first:middle], inverse[first:])
        _substitute(block.factor[k], middle - first, out[first:])
    if len(parts.block_shifts.factor):
        if has_changed:
            _factor_shifts(block, parts.block_shifts, chosen)
        _correct_block_shifts(block, parts.block_shifts, chosen, descent, out)
    for k in range(len(firsts) - 1):
        lift = load(out, firsts[k])
        for at in range(firsts[k], firsts[k + 1]):
            lift -= load(mean, at) * load(out, at)
        store(out, firsts[k], lift)
    _correct_shifts(parts, chosen.columns, inverse, descent, out)


@kernel
def _update_factor(block: Block, k: int, columns: Ints, inverse: Floats) -> bool:
    """Factor anew from the first coordinate that has begun or ceased to move, if there is one."""
    factor, gram, scale = block.factor[k], block.gram[k], block.scale[k]
    width, has_changed = len(factor), False
    for i, own in enumerate(columns):
        moves = load(inverse, i) > 0
        has_changed |= any_lane(moves ^ (load(factor, i * width + i) > 0))
        if has_changed:
            unit = where(moves, load(scale, own), 0)
            for j in range(i):
                store(factor, i * width + j, gram[own, columns[j]] * unit * load(scale, columns[j]))
            diagonal = gram[own, own] * unit * unit + load(block.ridge, own)
            _eliminate(factor, i, diagonal, diagonal, moves)
    return has_changed


@inner_kernel
def _eliminate(factor: Floats, i: int, pivot: Line, size: Line, moves: Line) -> None:
    """Turn a row of a matrix into that of its factor, which is 0 unless its coordinate `moves`."""
    width = len(factor)
    for j in range(i):
        a, b = load(factor, i * width + j), zeros()
        for earlier in range(j):
            a, b = b, a - load(factor, i * width + earlier) * load(factor, j * width + earlier)
        store(factor, i * width + j, a + b)
    for j in range(i):
        rest = load(factor, i * width + j)
        entry = rest * load(factor, j * width + j)
        store(factor, i * width + j, entry)
        pivot -= rest * entry
    pivot = where(pivot > _DEPENDENT * size, pivot, _STAND_IN * size)
    store(factor, i * width + i, where(moves, 1 / pivot, 0))


@inner_kernel
def _substitute(factor: Floats, size: int, out: Floats) -> None:
    width = len(factor)
    for i in range(size):
        rest = load(out, i)
        for j in range(i):
            rest -= load(factor, i * width + j) * load(out, j)
        store(out, i, rest)
    for i in range(size):
        store(out, i, load(out, i) * load(factor, i * width + i))
    for i in range(size - 1, 0, -1):
        solved = load(out, i)
        for j in range(i):
            store(out, j, load(out, j) - load(factor, i * width + j) * solved)


@kernel
def _factor_shifts(block: Block, shifts: BlockShifts, chosen: Coordinates) -> None:
    """Factor `Σ (Dₖ - Dₖ Aₖ⁻¹ Dₖ)`, where Aₖ is an output's block in the coordinates that move."""
    floor, out, count, width = shifts.floor, shifts.factor, len(shifts.floor), block.factor.shape[1]
    solved, sizes = np.empty((count, width, LANES)), np.zeros(floor.shape)
    scaled = np.empty((width, LANES))
    for line in range(count * count):
        store(out, line, zeros())
    for k, end in enumerate(block.ends):
        factor, gram, scale = block.factor[k], block.gram[k], block.scale[k]
        columns = chosen.columns[np.int64(chosen.firsts[k]) : end]
        for i in range(count):
            for at, own in enumerate(columns):
                rest = gram[i, own] * load(scale, i) * load(scale, own)
                for earlier in range(at):
                    rest -= load(factor, at * width + earlier) * load(solved, i * width + earlier)
                store(solved, i * width + at, rest)
                store(scaled, at, rest * load(factor, at * width + at))
            for j in range(i + 1):
                whole = gram[i, j] * load(scale, i) * load(scale, j)
                a, b = load(out, i * count + j), whole + whole * load(floor, i) * load(floor, j)
                for at in range(len(columns)):
                    a, b = b, a - load(scaled, at) * load(solved, j * width + at)
                store(out, i * count + j, a + b)
            store(sizes, i, load(sizes, i) + gram[i, i] * load(scale, i) * load(scale, i))
    for i in range(count):
        size = load(sizes, i)
        _eliminate(out, i, load(out, i * count + i), size, (load(floor, i) > 0) & (size > 0))


@kernel
def _correct_block_shifts(
    block: Block, shifts: BlockShifts, chosen: Coordinates, descent: Floats, out: Floats
) -> None:
    """Add Woodbury's term to the blocks' solutions, whose columns are still centred."""
    count = len(shifts.floor)
    shift, scaled, own = (
        np.zeros((count, LANES)),
        np.empty((count, LANES)),
        np.empty((count, LANES)),
    )
    for k, end in enumerate(block.ends):
        first, gram, scale = np.int64(chosen.firsts[k]), block.gram[k], block.scale[k]
        columns = chosen.columns[first:end]
        for at, j in enumerate(columns):
            store(scaled, at, load(scale, j) * load(out, first + at))
        for i in range(count):
            a = b = zeros()
            for at, j in enumerate(columns):
                a, b = b, a + gram[i, j] * load(scaled, at)
            lifted = load(shifts.mean, k * count + i) * load(descent, first)
            store(shift, i, load(shift, i) + load(scale, i) * (a + b) + lifted)
    _substitute(shifts.factor, count, shift)
    for k, end in enumerate(block.ends):
        first, gram, scale = np.int64(chosen.firsts[k]), block.gram[k], block.scale[k]
        lift = load(out, first)
        for i in range(count):
            store(scaled, i, load(scale, i) * load(shift, i))
            lift += load(shifts.mean, k * count + i) * load(shift, i)
        store(out, first, lift)
        for at, j in enumerate(chosen.columns[first:end]):
            a = b = zeros()
            for i in range(count):
                a, b = b, a + gram[j, i] * load(scaled, i)
            store(own, at, load(scale, j) * (a + b))
        _substitute(block.factor[k], end - first, own)
        for at in range(first, end):
            store(out, at, load(out, at) + load(own, at - first))


@kernel
def _correct_shifts(
    parts: Preconditioner, columns: Ints, inverse: Floats, descent: Floats, out: Floats
) -> None:
    """Add Woodbury's term for each column that the block's does not cover."""
    shares, sums = parts.shift_share, parts.sums
    for at in range(len(shares)):
        store(sums, 2 * columns[at], zeros())
        store(sums, 2 * columns[at] + 1, load(parts.shift_total, columns[at]))
    for at in range(len(shares)):
        line, share = 2 * columns[at], where(load(inverse, at) > 0, load(shares, at), 0)
        store(sums, line, load(sums, line) + share * load(descent, at))
        store(sums, line + 1, load(sums, line + 1) - share * load(parts.shift_curvature, at))
    for at in range(len(shares)):
        line, share = 2 * columns[at], where(load(inverse, at) > 0, load(shares, at), 0)
        shift = load(sums, line) / greater(load(sums, line + 1), 1e-300)
        store(out, at, load(out, at) + share * shift)
