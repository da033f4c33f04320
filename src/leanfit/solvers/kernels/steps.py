"""The steps of Newton's method on a working set. Coefficients are outputs × terms.

A coordinate is `output * terms + term`. Only those in `chosen`, whose last entry is its length, are
other than 0 or have a step. `places` holds 1 more than each one's place there.
"""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Ints, Singles
from leanfit.compiler import inner_kernel, kernel
from leanfit.losses.kernels import CompiledLoss, Fitted, evaluate

_RUN = 32  # terms that are first tested together, in vector registers, since few of them pass


class Targets(NamedTuple):
    y: Floats
    sample_weight: Floats  # they sum to 1; a held-out row has 0
    loss: CompiledLoss


class Terms(NamedTuple):
    """A working set. Term j is `(stored column slots[j] - centre[j]) * unit[j]`."""

    slots: Ints
    centre: Floats
    unit: Floats
    l1: Floats
    l2: Floats


class Coarse(NamedTuple):
    """A working set in single precision, or no `columns` at all. Term j is column `numbers[j]`."""

    columns: Singles
    numbers: Ints
    unit: Floats
    rounding: Floats  # the most, in a term's product with a residual of length 1


class Segment(NamedTuple):
    """A stretch of path. Its first two points are the warm start, with NaN for what is unknown."""

    alphas: Floats
    coef: Floats  # points × outputs × terms
    neg_gradients: Floats  # at the dual points of the last two that are solved
    # The residual that certifies, times the row's weight, as points × outputs × rows. Points for
    # which it has no room share its last.
    duals: Floats
    gaps: Floats


@inner_kernel
def penalty(terms: Terms, chosen: Ints, coef: Floats, step: Floats, length: float) -> float:
    """Return Ω after a step."""
    total = 0.0
    for place in range(chosen[-1]):
        k, j = divmod(chosen[place], coef.shape[1])
        moved = coef[k, j] + length * step[k, j]
        total += terms.l1[j] * abs(moved) + terms.l2[j] * moved * moved / 2
    return total


@inner_kernel
def extrapolate(
    segment: Segment, point: int, reach: float, step: Floats, neg_gradient: Floats
) -> None:
    """Guess the step from the last point to this one, changing no sign, and the gradient there.

    The segment's later gradient becomes its earlier.
    """
    ratio = segment.alphas[point] / segment.alphas[point - 1]
    ratio = ratio if 0.1 < ratio < 1 else 1.0
    # A long step brings in terms that damp the trend, and it is dear to enter one in vain.
    trust = ratio * np.sqrt(ratio)
    # With no trend to follow, the gradients are taken to fall half as fast as their bounds.
    fall = trust + (1 - trust) * ratio if reach > 0 else np.sqrt(ratio)
    for k in range(len(step)):
        for j in range(step.shape[1]):
            last = segment.coef[point - 1, k, j]
            move = reach * (last - segment.coef[point - 2, k, j])
            step[k, j] = move if last * (last + move) > 0 else -0.999 * last * (reach > 0)
            last = segment.neg_gradients[1, k, j]
            trend = last - segment.neg_gradients[0, k, j]
            segment.neg_gradients[0, k, j] = last
            neg_gradient[k, j] = fall * last + trust * reach * trend


@kernel
def search_line(
    targets: Targets,
    terms: Terms,
    chosen: Ints,
    alpha: float,
    loss: float,
    tries: int,
    step: Floats,
    change: Floats,
    coef: Floats,
    fitted: Fitted,
) -> tuple[float, float]:
    """Halve a step, which makes `change` in the predictor, until the objective does not rise.

    This moves `coef` and `fitted`, and returns the length taken and the new loss.
    """
    before = loss + alpha * penalty(terms, chosen, coef, step, 0.0)
    start = fitted.predictor.copy()
    length = 1.0
    for attempt in range(tries + 1):
        length = 0.5**attempt if attempt < tries else 0.0
        for k in range(len(start)):
            for i in range(start.shape[1]):
                fitted.predictor[k, i] = (
                    start[k, i] + length * change[k, i] if length else start[k, i]
                )
        loss = evaluate(targets.loss, targets.y, targets.sample_weight, fitted)
        if loss + alpha * penalty(terms, chosen, coef, step, length) <= before * (1 + 1e-12):
            break
    for place in range(chosen[-1] if length else 0):
        k, j = divmod(chosen[place], coef.shape[1])
        coef[k, j] += length * step[k, j]
    return length, loss


@inner_kernel
def weigh(sample_weight: Floats, residual: Floats, out: Floats) -> None:
    for k in range(len(residual)):
        for i in range(len(sample_weight)):
            out[k, i] = sample_weight[i] * residual[k, i]


@inner_kernel
def assign(source: Floats, target: Floats) -> None:
    for k in range(len(source)):
        for i in range(source.shape[1]):
            target[k, i] = source[k, i]


@inner_kernel
def nominate(
    terms: Terms, coef: Floats, neg_gradient: Floats, bar: float, chosen: Ints, places: Ints
) -> int:
    """Choose the coordinates that are not 0 or have a gradient of `bar * l1`, and count them."""
    before, width = chosen[-1], coef.shape[1]
    for k in range(len(coef)):
        own, gradient, place = coef[k], neg_gradient[k], places[k * width :]
        for start in range(0, width, _RUN):
            run, found = range(np.uint64(start), np.uint64(min(start + _RUN, width))), 0
            for j in run:
                found += ((own[j] != 0) | (abs(gradient[j]) >= bar * terms.l1[j])) & (place[j] == 0)
            for j in run if found else range(np.uint64(0)):
                if ((own[j] != 0) | (abs(gradient[j]) >= bar * terms.l1[j])) & (place[j] == 0):
                    chosen[chosen[-1]] = k * width + np.int64(j)
                    chosen[-1] += 1
                    place[j] = chosen[-1]
    return int(chosen[-1] - before)


@inner_kernel
def distance_moved(sample_weight: Floats, weighted: Floats, last: Floats) -> float:
    """Bound the change in any unit term's gradient since the `last` dual, and update that."""
    total = 0.0
    for k in range(len(last)):
        for i in range(len(sample_weight)):
            change, last[k, i] = weighted[k, i] - last[k, i], weighted[k, i]
            total += change * change / sample_weight[i] if sample_weight[i] > 0 else 0.0
    return np.sqrt(total) if total < np.inf else np.inf


@inner_kernel
def doubtful(
    terms: Terms,
    coarse: Coarse,
    neg_gradient: Floats,
    places: Ints,
    alpha: float,
    drift: float,
    length: float,
    out: Ints,
) -> int:
    """List the coordinates that are not chosen and may have a gradient beyond its bound.

    It is known to within `drift`, and the rounding that goes with a residual of this `length`.
    """
    count, width = 0, neg_gradient.shape[1]
    for k in range(len(neg_gradient)):
        gradient, place, l1, rounding = (
            neg_gradient[k],
            places[k * width :],
            terms.l1,
            coarse.rounding,
        )
        for start in range(0, width, _RUN):
            run, clear = range(np.uint64(start), np.uint64(min(start + _RUN, width))), 0
            for j in run:
                clear += abs(gradient[j]) + drift + length * rounding[j] < alpha * l1[j]
            for j in run if clear < len(run) else range(np.uint64(0)):
                is_clear = abs(gradient[j]) + drift + length * rounding[j] < alpha * l1[j]
                out[count] = k * width + np.int64(j)
                count += (place[j] == 0) & ~is_clear
    return count


@inner_kernel
def forget(chosen: Ints, places: Ints) -> None:
    for place in range(chosen[-1]):
        places[chosen[place]] = np.int64(0)
    chosen[-1] = 0
