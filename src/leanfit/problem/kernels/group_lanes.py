"""A sweep over a diagonal factor at two alphas, which reads each group's rows once for both.

The alphas take the place of outputs, with a lane each. More lanes would start farther from the
points that are known, and lose in sweeps what they save in reading.
"""

from typing import Any

import numpy as np

from leanfit.arrays import Floats
from leanfit.compiler import inner_kernel
from leanfit.problem.kernels.group_images import correlate, shift
from leanfit.problem.kernels.group_steps import Groups
from leanfit.problem.kernels.group_sweeps import FLATTEST, FREE, Room, Trial, Watch, watched_from
from leanfit.simd import Line, any_lane, define_lines, greater, lane_sum, square_root, store, where

LANES = 2
_MOST_STEPS = 30
_OVERSHOOT = 0.2  # of a change in a group's length, since lengths are the slowest to converge


def zeros() -> Line:
    """Return a line of zeros."""


def load(lines: Floats, index: Any) -> Line:
    """Return one of the lines of a contiguous array."""


define_lines((LANES,), zeros, load)


@inner_kernel
def sweep_lanes(
    model: Groups, alphas: Floats, at: Trial, watch: Watch, room: Room
) -> tuple[float, float]:
    """Act as `sweep`, but go to the minimum in each group. The penalty is that of all lanes."""
    (coef, image, (_, anchored), scale), (is_watched, was_used, slack, near) = at, watch
    read, pull, bends, _, moves, terms = room
    matrix, starts, alpha = model.rounded, model.starts, load(alphas, 0)
    largest = penalty = zeros()
    following = watched_from(is_watched, 0)
    while following < len(is_watched):
        g, following = following, watched_from(is_watched, following + 1)
        first, ahead = starts[g] // LANES, starts[following] // LANES
        size = starts[g + 1] // LANES - first
        correlate(matrix, first, size, image, read, ahead)
        curvature, l1, l2 = model.lipschitz[g], alpha * model.l1[g], alpha * model.l2[g]
        squares = former = zeros()
        for i in range(size):
            for k in range(LANES):
                pull[np.uint64(i * LANES + k)] = read[np.uint64(i * LANES + k)]
            bend = max(model.blocks[np.uint64(first + i), i], FLATTEST * curvature)
            old = load(coef, first + i)
            own = load(anchored, first + i) + scale * load(pull, i) + bend * old
            squares, former = squares + own * own, former + old * old
            store(pull, i, own)
            store(bends, i, bend + l2)
        is_kept = squares > l1 * l1 * (1 + slack) ** 2
        was_used[g] |= any_lane(is_kept | (former > 0))
        if not was_used[g]:
            is_watched[g] = any_lane(squares >= l1 * l1 * near**2)
            continue
        length = farther = zeros() + 1  # any will do for a free term
        if model.l1[g] > 0:
            former = square_root(former)
            length = _best_length(pull, bends, size, l1, former, is_kept)
            farther = length + _OVERSHOOT * (length - former)
            farther = where((former > 0) & (farther > 0), farther, length)
        change = squares = zeros()
        for i in range(size):
            new = where(is_kept, load(pull, i) * farther / (load(bends, i) * length + l1), 0)
            move = new - load(coef, first + i)
            change, squares, terms[i] = change + move * move, squares + new * new, first + i
            store(coef, first + i, new)
            store(pull, i, move * (1 / scale))
            for k in range(LANES):
                moves[np.uint64(i * LANES + k)] = pull[np.uint64(i * LANES + k)]
        penalty += l1 * square_root(squares) + l2 * squares * 0.5
        per_l1 = curvature / where(l1 > 0, l1, FREE * scale)
        largest = greater(largest, change * per_l1 * per_l1)
        if any_lane(change > 0):
            shift(matrix, terms, moves, size, image, ahead)
    store(pull, 0, square_root(largest))
    return max(pull[0], pull[1]), lane_sum(penalty)


@inner_kernel
def _best_length(
    pull: Floats, bends: Floats, size: int, l1: Line, length: Line, is_kept: Line
) -> Line:
    """Return the norm of a diagonal block's minimum, by Newton's method from a guess.

    There `‖pull / (bends * length + l1)‖` is 1. Its reciprocal is concave and nearly linear.
    """
    for _ in range(_MOST_STEPS):
        squares = rate = zeros()
        for i in range(size):
            share = 1 / (load(bends, i) * length + l1)
            part = load(pull, i) * share
            squares, rate = squares + part * part, rate + part * part * share * load(bends, i)
        step = (square_root(squares) - 1) * squares / rate
        length = where(is_kept, greater(length + step, 0), 0)
        if not any_lane(is_kept & (abs(step) > 0.1 * length)):
            break
    return length
