"""Coordinate descent and conjugate gradients on a Newton model of sparse columns."""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.kernels.blas import add_scaled, copy, dot, fill
from leanfit.kernels.compiler import kernel

_MOST_ROUNDS = 3000
_SLOW = 0.35  # a sweep that gains more than this share of the one before hands over


class Model(NamedTuple):
    """Least squares on compressed columns, whose entries carry the root of the row's curvature.

    Each column belongs to one output, and is centred implicitly, along that output's `level`.
    """

    starts: Ints
    rows: Ints
    values: Floats
    output: Ints
    mean: Floats  # the column's product with the level
    square: Floats  # of the centred column
    l1: Floats  # times alpha, as is l2
    l2: Floats
    weights: Floats
    level: Floats  # outputs × rows: the intercept's column at unit length, or 0
    coupling: Floats  # outputs × rows: the root of the odds, which ties three or more classes


@kernel
def minimize(
    model: Model, size: int, residual: Floats, lift: Floats, goal: float, share: float, stop: Flags
) -> tuple[float, float]:
    """Lower the model until what is left to gain is under `goal`, or `share` of what was gained.

    Sweeps find the support, and conjugate gradients take over on it when they slow down. What is
    left is extrapolated from the falling gains. `residual` follows the weights, and `lift` gathers
    each intercept's move along its level. Returns what was gained, and what is left.
    """
    total = gain = _sweep(model, size, residual, lift)
    left = np.inf
    for _ in range(_MOST_ROUNDS):
        earlier, gain = gain, _sweep(model, size, residual, lift)
        total += gain
        enough = max(goal, share * total)
        rate = min(gain / earlier, 0.999) if earlier > 0 else 0.0
        left = 4 * gain * rate / (1 - rate)
        if max(left, gain / 4) <= enough or stop[0]:
            break
        if rate > _SLOW:
            found, left = _conjugate(model, size, residual, lift, enough, stop)
            gain = _sweep(model, size, residual, lift)
            total += found + gain
            if max(left, gain) <= enough:
                break
    return total, left


@kernel
def _sweep(model: Model, size: int, residual: Floats, lift: Floats) -> float:
    starts, rows, values, weights = model.starts, model.rows, model.values, model.weights
    n_outputs, n_rows = residual.shape
    gain, before = 0.0, np.empty(n_rows)
    for k in range(n_outputs):
        own, level = residual[k], model.level[k]
        if n_outputs > 1:
            copy(own, before)
        along = dot(own, level, 0, n_rows)
        gain += along * along / 2
        for place in range(size):
            if model.output[place] != k:
                continue
            slope = -model.mean[place] * along
            for at in range(starts[place], starts[place + 1]):
                slope += values[at] * own[rows[at]]
            aim = slope + model.square[place] * weights[place]
            stiffness = model.square[place] + model.l2[place]
            weight = np.copysign(max(abs(aim) - model.l1[place], 0.0), aim) / stiffness
            move = weight - weights[place]
            if move != 0:
                for at in range(starts[place], starts[place + 1]):
                    own[rows[at]] -= move * values[at]
                weights[place] = weight
                along -= move * model.mean[place]
                lift[k] -= move * model.mean[place]
                gain += stiffness * move * move / 2
        add_scaled(-along, level, own, 0, n_rows)
        lift[k] += along
        if n_outputs > 1:
            for i in range(n_rows):
                before[i] = (before[i] - own[i]) * model.coupling[k, i]
            for other in range(n_outputs):
                for i in range(n_rows if other != k else 0):
                    residual[other, i] += model.coupling[other, i] * before[i]
    return gain


@kernel
def _conjugate(
    model: Model, size: int, residual: Floats, lift: Floats, enough: float, stop: Flags
) -> tuple[float, float]:
    """Minimize on the support, signs held, until changing signs would undo much of the gain."""
    n_outputs, weights = len(residual), model.weights
    face, count = np.empty(size, np.int64), 0
    for place in range(size):
        if weights[place] != 0 or model.l1[place] == 0:
            face[count] = place
            count += 1
    face = face[:count]
    # The intercepts come after the weights.
    slope, direction = np.zeros(count + n_outputs), np.zeros(count + n_outputs)
    stiffness, pull = np.ones(count + n_outputs), np.zeros(count)
    for c, place in enumerate(face):
        stiffness[c] = model.square[place] + model.l2[place]
        pull[c] = np.copysign(model.l1[place], weights[place])
    image, shift = np.empty(residual.shape), np.empty(n_outputs)
    gains = np.zeros(_MOST_ROUNDS)
    total, left, size_before = 0.0, np.inf, np.inf
    for iteration in range(_MOST_ROUNDS):
        _gather(model, face, residual, slope)
        for c, place in enumerate(face):
            slope[c] -= pull[c] + model.l2[place] * weights[place]
        size_now = 0.0
        for c in range(len(slope)):
            size_now += slope[c] * slope[c] / stiffness[c]
        for c in range(len(slope)):
            direction[c] = slope[c] / stiffness[c] + size_now / size_before * direction[c]
        size_before = size_now
        bend = _scatter(model, face, direction, image, shift)
        if not bend > 0:
            break
        length, harm = size_now / bend, 0.0
        for c, place in enumerate(face):
            weight = weights[place] + length * direction[c]
            harm += stiffness[c] * weight * weight / 2 if weight * pull[c] < 0 else 0.0
        gains[iteration] = length * size_now / 2
        if harm > total + gains[iteration]:
            break
        for c, place in enumerate(face):
            weights[place] += length * direction[c]
        for k in range(n_outputs):
            add_scaled(-length, image[k], residual[k], 0, image.shape[1])
            lift[k] += length * shift[k]
        total += gains[iteration]
        span = min(iteration, 2 + iteration // 4)
        rate = (gains[iteration] / gains[iteration - span]) ** (1 / span) if span else 1.0
        left = 2 * gains[iteration] / (1 - min(rate, 0.999))
        if left <= max(enough, harm) or stop[0]:
            left += harm
            break
    return total, left


@kernel
def _gather(model: Model, face: Ints, residual: Floats, out: Floats) -> None:
    """The products of the residual with the face's centred columns, and then with the levels."""
    for k in range(len(residual)):
        own = residual[k]
        along = out[len(face) + k] = dot(own, model.level[k], 0, len(own))
        for c, place in enumerate(face):
            if model.output[place] == k:
                total = -model.mean[place] * along
                for at in range(model.starts[place], model.starts[place + 1]):
                    total += model.values[at] * own[model.rows[at]]
                out[c] = total


@kernel
def _scatter(model: Model, face: Ints, direction: Floats, image: Floats, shift: Floats) -> float:
    """How a direction moves the residual and the intercepts. Returns the curvature along it."""
    n_outputs, n_rows = image.shape
    bend = 0.0
    for k in range(n_outputs):
        own = image[k]
        fill(own, 0.0)
        shift[k] = direction[len(face) + k]
        for c, place in enumerate(face):
            if model.output[place] == k:
                move = direction[c]
                for at in range(model.starts[place], model.starts[place + 1]):
                    own[model.rows[at]] += move * model.values[at]
                shift[k] -= move * model.mean[place]
                bend += model.l2[place] * move * move
        add_scaled(shift[k], model.level[k], own, 0, n_rows)
    if n_outputs == 1:
        return bend + dot(image[0], image[0], 0, n_rows)
    common = np.zeros(n_rows)
    for k in range(n_outputs):
        for i in range(n_rows):
            common[i] += model.coupling[k, i] * image[k, i]
    for k in range(n_outputs):
        for i in range(n_rows):
            own_part, tie = image[k, i], model.coupling[k, i]
            image[k, i] -= tie * (common[i] - tie * own_part)
            bend += own_part * image[k, i]
    return bend
