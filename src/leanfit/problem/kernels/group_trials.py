"""Runs of sweeps in single precision, sped up by Anderson's extrapolation."""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Singles
from leanfit.blas import add_scaled, cholesky, copy, dot, fill, solve_factored
from leanfit.compiler import inner_kernel, kernel
from leanfit.problem.kernels.group_images import ROWS, aligned_rows, shift
from leanfit.problem.kernels.group_lanes import sweep_lanes
from leanfit.problem.kernels.group_steps import WATCHED, Groups, Iterate
from leanfit.problem.kernels.group_sweeps import Room, Trial, Watch, sweep, sweep_terms

_MEMORY = 4  # sweeps that Anderson's extrapolation combines
_RESOLUTION = 3e-7  # of the largest change: what single precision can reach


class Goal(NamedTuple):
    """When sweeps stop. Changes in a group's gradient are measured by its l1."""

    change: float
    slack: float  # an excess over the l1 that is too slight to earn a group a weight
    most_sweeps: int


@kernel
def trial_at(model: Groups, anchor: Iterate, coef: Floats, scale: float) -> Trial:
    n_outputs, count = model.n_outputs, 0
    terms, moves = np.empty(len(model.matrix), np.int64), np.empty(len(coef), np.float32)
    for j in range(len(terms)):
        has_moved = False
        for k in range(n_outputs):
            move = coef[j * n_outputs + k] - anchor.coef[j * n_outputs + k]
            moves[count * n_outputs + k], has_moved = move / scale, has_moved | (move != 0)
        terms[count] = j
        count += has_moved
    image = aligned_rows(n_outputs, model.rounded.shape[1])
    fill(image.reshape(-1), 0.0)
    for done in range(0, count, ROWS):
        size, ahead = min(ROWS, count - done), terms[min(done + ROWS, count - 1)]
        shift(model.rounded, terms[done:], moves[done * n_outputs :], size, image, ahead)
    return Trial(coef, image, anchor, scale)


@kernel
def descend(
    model: Groups, alphas: Floats, at: Trial, is_watched: Flags, goal: Goal, stop: Flags
) -> int:
    """Sweep, with Anderson's extrapolation while that lowers the objective. Return the count.

    There is one alpha, or for a diagonal factor one for each lane.
    """
    coef, image, widest, has_bounds = at.coef, at.image.reshape(-1), 0, is_bounded(model)
    for g in range(len(model.l1)):
        widest = max(widest, model.starts[g + 1] - model.starts[g])
    widest += ROWS * model.n_outputs
    doubles, singles = np.empty((3, widest)), np.empty((2, widest), np.float32)
    terms, was_used = np.empty(widest, np.int64), np.zeros(len(model.l1), np.bool_)
    room = Room(singles[0], doubles[0], doubles[1], doubles[2], singles[1], terms)
    coefs, changes = np.empty((_MEMORY, len(coef))), np.empty((_MEMORY, len(coef)))
    images, products = np.empty((_MEMORY, len(image)), np.float32), np.empty((_MEMORY, _MEMORY))
    n_stored, highest, enough, change = 0, np.inf, goal.change, np.inf
    for count in range(1, goal.most_sweeps + 1):
        slot = n_stored % _MEMORY
        copy(coef, changes[slot])
        watch = Watch(is_watched, was_used, goal.slack, max(WATCHED, 1 - 4 * change))
        if len(alphas) > 1:
            change, penalty = sweep_lanes(model, alphas, at, watch, room)
        elif model.is_diagonal and len(model.l1) == len(coef):
            change, penalty = sweep_terms(model, alphas[0], at, watch)
        else:
            change, penalty = sweep(model, alphas[0], at, watch, has_bounds, room)
        value, blur = _loss(model.is_factor, at)
        if n_stored > 1 and not value + penalty <= highest:
            copy(coefs[slot - 1], coef)
            copy(images[slot - 1], image)
            n_stored = 0
            continue
        enough = max(enough, _RESOLUTION * change)
        if change <= enough or count == goal.most_sweeps or stop[0]:
            break
        add_scaled(-1.0, coef, changes[slot], 0, len(coef))
        copy(coef, coefs[slot])
        copy(image, images[slot])
        n_stored, highest = n_stored + 1, value + penalty * (1 + 1e-14) + blur
        for other in range(min(n_stored, _MEMORY)):
            product = dot(changes[slot], changes[other], 0, len(coef))
            products[slot, other] = products[other, slot] = product
        _extrapolate(products, min(n_stored, _MEMORY), slot, coefs, coef, images, image)
    return count


@inner_kernel
def is_bounded(model: Groups) -> bool:
    found = False
    for t in range(len(model.lower)):
        found |= (model.lower[t] > -np.inf) | (model.upper[t] < np.inf)
    return found


@inner_kernel
def _loss(is_factor: bool, at: Trial) -> tuple[float, float]:
    """Return the quadratic less a constant, and what rounding may have added to it."""
    (coef, image, anchor, scale), n_outputs, curved = at, len(at.image), 0.0
    for k in range(n_outputs):
        for i in range(image.shape[1] if is_factor else 0):
            curved += image[k, i] * scale * image[k, i]
        for j in range(0 if is_factor else len(coef) // n_outputs):
            t = np.uint64(j * n_outputs + k)
            curved += (anchor.coef[t] - coef[t]) * image[k, j]
    linear = dot(coef, anchor.neg_gradient, 0, len(coef))
    return scale * curved / 2 - linear, 1e-5 * scale * abs(curved)


@kernel
def _extrapolate(
    products: Floats,
    count: int,
    latest: int,
    coefs: Floats,
    coef: Floats,
    images: Singles,
    image: Singles,
) -> None:
    """Move from the latest sweep's result to the blend of results whose changes cancel best."""
    factor, blend = products.copy(), np.ones(count)
    for i in range(count):
        factor[i, i] *= 1 + 1e-10
    if count < 2 or not cholesky(factor, count):
        return
    solve_factored(factor, count, blend)
    total = 0.0
    for i in range(count):
        total += blend[i]
    for i in range(count):
        share = np.float32(blend[i] / total)
        if i != latest and abs(share) < 1e3:
            for j in range(np.uint64(len(coef))):
                coef[j] += share * (coefs[i, j] - coefs[latest, j])
            for j in range(np.uint64(len(image))):
                image[j] += share * (images[i, j] - images[latest, j])
