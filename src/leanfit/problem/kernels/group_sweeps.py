"""Block coordinate descent in single precision, for a quadratic with a group penalty and bounds.

The gradient is that of an *anchor*, in double precision, plus a change that the rounded matrix
gives. So the rounding is a share of the way from the anchor, however short that is.
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Ints, Singles
from leanfit.compiler import inner_kernel
from leanfit.problem.kernels.group_images import ROWS, correlate, shift, shift_and_correlate
from leanfit.problem.kernels.group_steps import Groups, Iterate

FREE = 1e-2  # of the scale: what a free term's gradient is measured by, for want of an l1
FLATTEST = 1e-6  # of a group's largest curvature: the least that single precision resolves
_INNER_STEPS = 4


class Trial(NamedTuple):
    """Some coefficients near an anchor."""

    coef: Floats
    image: Singles  # of the way from the anchor
    anchor: Iterate
    scale: float  # the unit of `image`


class Watch(NamedTuple):
    """Which groups a sweep visits."""

    is_watched: Flags
    was_used: Flags  # extrapolation may revive such a group, so it stays watched
    slack: float  # an excess over the l1 that is too slight to earn a group a weight
    near: float  # the KKT ratio below which any other is dropped


class Room(NamedTuple):
    """Scratch for one group's coordinates. Moves wait in a queue, with their terms."""

    read: Singles
    pull: Floats
    trial: Floats
    before: Floats
    moves: Singles
    terms: Ints


@inner_kernel
def watched_from(is_watched: Flags, g: int) -> int:
    """Return the first watched group from g on, or else the count of groups."""
    while g < len(is_watched) and not is_watched[g]:
        g += 1
    return g


@inner_kernel
def sweep(
    model: Groups, alpha: float, at: Trial, watch: Watch, has_bounds: bool, room: Room
) -> tuple[float, float]:
    """Take a few proximal gradient steps on each watched group, and drop any that is far from use.

    Return the largest change, and the penalty.
    """
    (coef, image, (_, anchored), scale), (is_watched, was_used, slack, near) = at, watch
    read, pull, trial, before, moves, terms = room
    matrix, blocks, n_outputs = model.rounded, model.blocks, np.uint64(model.n_outputs)
    n_waiting, largest, penalty, following = np.uint64(0), 0.0, 0.0, watched_from(is_watched, 0)
    while following < len(is_watched):
        g, following = following, watched_from(is_watched, following + 1)
        ahead = model.starts[following] // model.n_outputs
        start, count = np.uint64(model.starts[g]), np.uint64(model.starts[g + 1] - model.starts[g])
        first, size = (start // n_outputs, count // n_outputs) if n_outputs > 1 else (start, count)
        if model.is_factor:
            correlate(matrix, np.int64(first), np.int64(size), image, read, ahead)
        for i in range(0 if model.is_factor else np.int64(size)):
            own, j = read[i * model.n_outputs :], first + np.uint64(i)
            for k in range(n_outputs):
                own[k] = image[k, j]
            for q in range(n_waiting):
                entry = matrix[np.uint64(terms[q]), j]
                for k in range(n_outputs):
                    own[k] -= entry * moves[q * n_outputs + k]
        curvature, l1, l2 = model.lipschitz[g], alpha * model.l1[g], alpha * model.l2[g]
        step, corner = 1 / (curvature + l2), np.uint64(0) if model.is_factor else first
        for t in range(count):
            before[t] = coef[start + t]
            pull[t] = anchored[start + t] + scale * read[t]
        for left in range(_INNER_STEPS if size > 1 else 1, 0, -1):
            squares = 0.0
            for t in range(count):
                trial[t] = curvature * coef[start + t] + pull[t]
                squares += trial[t] ** 2
            is_watched[g] = squares >= (near * l1) ** 2
            if has_bounds:
                _shrink(trial[:count], l1, step, slack, model.lower[start:], model.upper[start:])
            share = 1.0 if has_bounds else step * _share(squares, l1, slack)
            change = length = 0.0
            for t in range(count):
                value = share * trial[t] + 0.0
                trial[t], coef[start + t] = value - coef[start + t], value
                change, length = change + (value - before[t]) ** 2, length + value**2
            if left == 1 or change == 0:
                break
            for k in range(n_outputs):
                for i in range(size):
                    total = 0.0
                    for j in range(size):
                        total += blocks[first + i, corner + j] * trial[j * n_outputs + k]
                    pull[i * n_outputs + k] -= total
        is_watched[g] |= length > 0 or was_used[g]
        was_used[g] |= length > 0
        penalty += l1 * np.sqrt(length) + l2 * length / 2
        if change == 0:
            continue
        largest = max(largest, change * (curvature / (l1 if l1 > 0 else FREE * scale)) ** 2)
        for t in range(count):
            moves[n_waiting * n_outputs + t] = (coef[start + t] - before[t]) * (1 / scale)
        for i in range(size):
            terms[n_waiting + i] = first + i
        n_waiting += size
        if model.is_factor or n_waiting >= ROWS:
            shift(matrix, terms, moves, np.int64(n_waiting), image, ahead)
            n_waiting = np.uint64(0)
    shift(matrix, terms, moves, np.int64(n_waiting), image, np.int64(0))
    return np.sqrt(largest), penalty


@inner_kernel
def sweep_terms(model: Groups, alpha: float, at: Trial, watch: Watch) -> tuple[float, float]:
    """Act as `sweep` on a diagonal factor whose groups are single terms, which is a lasso."""
    (coef, image, (_, anchored), scale), (is_watched, was_used, slack, near) = at, watch
    matrix, moved, move, largest, penalty = model.rounded, 0, 0.0, 0.0, 0.0
    for j in range(len(coef)):
        if not is_watched[j]:
            continue
        curvature, l1, l2 = model.lipschitz[j], alpha * model.l1[j], alpha * model.l2[j]
        read = shift_and_correlate(matrix[moved], move * (1 / scale), image[0], matrix[j])
        pull = curvature * coef[j] + anchored[j] + scale * read
        is_kept = abs(pull) > l1 * (1 + slack)
        value = (pull - np.copysign(l1, pull)) * (1 / (curvature + l2)) if is_kept else 0.0
        moved, move, coef[j] = j, value - coef[j], value
        was_used[j] |= is_kept
        is_watched[j] = was_used[j] or abs(pull) >= near * l1
        penalty += l1 * abs(value) + l2 * value**2 / 2
        largest = max(largest, abs(move) * curvature / (l1 if l1 > 0 else FREE * scale))
    if move:
        shift_and_correlate(matrix[moved], move * (1 / scale), image[0], matrix[moved])
    return largest, penalty


@inner_kernel
def _share(squares: float, l1: float, slack: float) -> float:
    """Return what the proximal step leaves of a pull whose norm is the root of `squares`."""
    return 1 - l1 / np.sqrt(squares) if squares > (l1 * (1 + slack)) ** 2 else 0.0


@inner_kernel
def _shrink(
    values: Floats, l1: float, step: float, slack: float, lower: Floats, upper: Floats
) -> None:
    """Replace `values` by the proximal point of `step` times them, within bounds.

    That is a multiple of the values, clipped. Unless a bound other than 0 is in the way, the
    multiple has a closed form.
    """
    squares, is_clipped = 0.0, False
    for t in range(len(values)):
        is_barred = upper[t] <= 0 if values[t] > 0 else lower[t] >= 0
        squares += 0.0 if is_barred else values[t] ** 2
        values[t] *= step
    share = _share(squares, l1, slack)
    for t in range(len(values)):
        clipped = min(max(share * values[t], lower[t]), upper[t])
        is_clipped |= clipped != 0 and clipped != share * values[t]
    low, high = 0.0, 1.0
    for _ in range(60 if is_clipped else 0):
        share, squares = (low + high) / 2, 0.0
        for t in range(len(values)):
            squares += min(max(share * values[t], lower[t]), upper[t]) ** 2
        is_low = (1 - share) * np.sqrt(squares) >= l1 * step * share
        low, high = (share, high) if is_low else (low, share)
    for t in range(len(values)):
        values[t] = min(max(share * values[t], lower[t]), upper[t])
