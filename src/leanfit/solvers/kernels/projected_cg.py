"""Projected conjugate gradients, for a quadratic model with a separable penalty, in each lane."""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats
from leanfit.compiler import kernel
from leanfit.lanes import load, zeros
from leanfit.simd import Line, any_lane, greater, lesser, store, where
from leanfit.solvers.kernels.lane_hessian import Hessian, multiply
from leanfit.solvers.kernels.preconditioner import Preconditioner, precondition
from leanfit.solvers.kernels.separable import Separable, penalty_gap, steepest

_FORCING = 0.1  # of the gain so far: the decrement that ends a step which cannot be the last
_PROPORTION = 0.2  # of the decrement inside: what those on an edge must promise, to leave it
_UNSETTLED = 10  # products, in which the face changes too often to restart for that
_AMPLE = 1e-6  # of its goal: the decrement below which a lane waits for the others


class Goal(NamedTuple):
    """When to stop. Arrays are by lane."""

    gap: Floats  # the penalty's part of the duality gap
    decrement: Floats  # at which that is first looked at
    unit: Floats  # bounds the objective
    nonlinearity: Floats  # the model's expected error, over the square of the gain
    shrink_cost: float  # the divergence's rate as the dual shrinks, as a share of `unit`
    most_products: int


@kernel
def minimize(
    hessian: Hessian,
    preconditioner: Preconditioner,
    penalty: Separable,
    goal: Goal,
    coef: Floats,
    neg_gradient: Floats,
    moved: Floats,
    gain: Floats,
    stop: Flags,
) -> int:
    """Move `coef` and the model's `neg_gradient`, and return the count of products.

    A trial step follows Polak and Ribière's direction for the length that was last best, and stops
    each coordinate at its *edge*, which is a kink or a bound. One product with the Hessian then
    gives the best share of that step. So the model never rises, and many coordinates can come to 0
    at once. They leave an edge only when that promises enough beside what the others do, as in
    Dostál's proportioning, since each change costs conjugacy.

    The move is added to `moved`, free of the rounding of `coef`, and `gain` gets the model's fall.
    """
    descent, inverse, scaled = np.zeros(coef.shape), np.zeros(coef.shape), np.zeros(coef.shape)
    step, edge, product = np.zeros(coef.shape), np.zeros(coef.shape), np.zeros(coef.shape)
    share = gained = carried = last_face = zeros()
    length = earlier = zeros() + 1
    enough, releases = load(goal.decrement, 0), length > 0
    for count in range(goal.most_products + 1):
        overlap = along = energy = inside = outside = face = zeros()
        for at in range(len(coef)):
            own, move, limit = load(coef, at), share * load(step, at), load(edge, at)
            arrives = (move != 0) & (abs(move) >= abs(limit - own) * (1 - 1e-12))
            own = where(arrives, limit, own + move)
            gradient = load(neg_gradient, at) - share * load(product, at)
            l1, lower, upper = load(penalty.l1, at), penalty.lower[at], penalty.upper[at]
            net = steepest(own, gradient, l1, load(penalty.l2, at), lower, upper)
            is_inside, rate = ~_is_on_edge(own, l1, lower, upper), load(preconditioner.inverse, at)
            face += where(is_inside, at + 1, 0)  # a checksum of those inside
            inside += where(is_inside, rate * net * net, 0)
            outside += where(is_inside, 0, rate * net * net)
            rate = where(is_inside | (releases & (net != 0)), rate, 0)
            net = where(rate > 0, net, 0)
            overlap, along = overlap + net * load(scaled, at), along + net * load(step, at)
            store(coef, at, own)
            store(moved, at, load(moved, at) + move)
            store(neg_gradient, at, gradient)
            store(descent, at, net)
            store(inverse, at, rate)
        precondition(preconditioner, hessian.chosen, inverse, descent, scaled)
        for at in range(len(coef)):
            energy += load(descent, at) * load(scaled, at)
        decrement = energy + where(releases, 0, outside)
        releases = outside > _PROPORTION * inside

        error = load(goal.nonlinearity, 0) * gained * gained
        if any_lane(error > load(goal.gap, 0)):  # another Newton step must follow
            if not any_lane(decrement > greater(lesser(error, _FORCING * gained), enough)):
                break
        elif not any_lane(decrement > enough):
            enough = _next_look(penalty, goal, coef, neg_gradient, decrement)
            if not any_lane(enough < np.inf):
                break
        if count == goal.most_products or stop[0]:
            break

        kept = greater((energy - overlap) / earlier, 0) * carried
        # After a change of face the old direction would halve the rate of convergence for good.
        kept, last_face = kept if count <= _UNSETTLED else where(face == last_face, kept, 0), face
        kept = where(kept * along > -0.5 * energy, kept, 0)  # else it would hardly descend
        fall, room = _trial_step(penalty, coef, descent, scaled, length, kept, step, edge)
        multiply(hessian, step, product)
        curvature = zeros()
        for at in range(len(coef)):
            move = load(step, at)
            curvature += move * (load(product, at) + load(penalty.l2, at) * move)
        is_moving = (fall > 0) & (decrement > _AMPLE * enough)
        best = where(is_moving, fall / greater(curvature, 1e-12 * fall), 0)
        # A whole step that still descends is worth more than the best one, for its exact zeros.
        share = where((room <= 1) & (best > 0.55), 1, lesser(best, room))
        gained += share * (fall - share * curvature * 0.5)
        earlier, carried = energy, where(is_moving & (energy > 0), 1 / length, 0)
        length *= where(is_moving, lesser(best, 1e3), where(fall < 0, 0.1, 1))
    store(gain, 0, gained)
    return count


@kernel
def _next_look(
    penalty: Separable, goal: Goal, coef: Floats, neg_gradient: Floats, decrement: Line
) -> Line:
    """Return the decrement at which to look at the gap again, or infinity if it is small enough."""
    parts = penalty_gap(penalty, coef, neg_gradient)
    scale, wanted = load(parts, 1), load(goal.gap, 0)
    gap = load(parts, 0) + (1 - scale) * (1 - scale + goal.shrink_cost) * load(goal.unit, 0)
    ratio = lesser(greater(wanted / gap, 1e-4), 0.7)
    ratio = where(scale > 0, ratio, 1e3)  # an infeasible dual says nothing of how far it has to go
    return where((gap > wanted) & (decrement > 0), ratio * decrement, np.inf)


@kernel
def _is_on_edge(coef: Line, l1: Line, lower: float, upper: float) -> Line:
    return ((coef == 0) & (l1 > 0)) | (coef <= lower) | (coef >= upper)


@kernel
def _trial_step(
    penalty: Separable,
    coef: Floats,
    descent: Floats,
    scaled: Floats,
    length: Line,
    kept: Line,
    step: Floats,
    edge: Floats,
) -> tuple[Line, Line]:
    """Replace `step`, and give the `edge` that each coordinate heads for.

    Return the rate at which the model falls along the step, and how many such steps have room.
    """
    fall = crowding = zeros()
    for at in range(len(coef)):
        own, net, l1 = load(coef, at), load(descent, at), load(penalty.l1, at)
        lower, upper = penalty.lower[at], penalty.upper[at]
        move = length * (load(scaled, at) + kept * load(step, at))
        move = where(_is_on_edge(own, l1, lower, upper) & (move * net <= 0), 0, move)
        limit = where(move > 0, upper, lower)
        limit = where((l1 > 0) & (own * move < 0) & (own * limit < 0), 0, limit)
        move = where(abs(move) < abs(limit - own), move, limit - own)
        crowding = greater(move / (limit - own), crowding)
        fall += net * move
        store(step, at, move)
        store(edge, at, limit)
    return fall, 1 / crowding
