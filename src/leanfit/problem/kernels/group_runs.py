"""A run of neighbouring points on a group lasso's path, which share their exact products."""

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.blas import copy, dot_singles, fill
from leanfit.compiler import kernel
from leanfit.problem.kernels.group_descent import goal_for, minimize, project, sweeps_a_round
from leanfit.problem.kernels.group_images import aligned_rows, shift
from leanfit.problem.kernels.group_lanes import LANES
from leanfit.problem.kernels.group_products import multiply, multiply_transposed
from leanfit.problem.kernels.group_steps import Groups, Iterate, duality_gap, group_norm
from leanfit.problem.kernels.group_sweeps import FLATTEST, Trial
from leanfit.problem.kernels.group_trials import Goal, descend, is_bounded, trial_at

_ALIGNED = 0.999  # the cosine from which a group's gradient may stand for its direction
_NEAR = 0.995  # the KKT ratio from which a change in the others' lengths may give a group one


@kernel
def solve_run(
    model: Groups,
    origin: Floats,
    alphas: Floats,
    coefs: Floats,
    wanted: Ints,
    anchor: Iterate,
    fitted: Floats,
    gaps: Floats,
    unit: float,
    tol: float,
    stop: Flags,
) -> int:
    """Solve the `wanted` rows of `coefs`, each from the two rows before it.

    The points are sketched in single precision, so that one matrix product gives all their exact
    gradients. Each is improved from there, and a second product gives their duality gaps. Return
    how many needed more than that, and move the anchor to the last. `origin` is minus the gradient
    at 0. For a factor, `fitted` gets what each point's outputs fit.
    """
    count, width, n_hard = len(wanted), LANES if model.is_diagonal else 1, 0
    own, guesses = np.empty(width), np.empty((width, len(origin)))
    for first in range(0, count, width):
        for lane in range(width):
            row = wanted[min(first + lane, count - 1)]
            _extrapolate(model, alphas[row - 2 :], coefs[row - 2 :])
            own[lane] = alphas[row]
            copy(coefs[row], guesses[lane])
        _sketch(model, own, anchor, guesses, unit, tol, stop)
        for lane in range(min(width, count - first)):
            copy(guesses[lane], coefs[wanted[first + lane]])
    gradients = _neg_gradients(model, origin, coefs, wanted, fitted)
    for point, row in enumerate(wanted):
        _improve(model, alphas[row], Iterate(coefs[row], gradients[point]), unit, tol, stop)
    gradients = _neg_gradients(model, origin, coefs, wanted, fitted)
    for point, row in enumerate(wanted):
        copy(coefs[row], anchor.coef)
        copy(gradients[point], anchor.neg_gradient)
        gaps[point], has_moved = minimize(model, alphas[row], anchor, unit, tol, stop), False
        for t in range(len(origin)):
            has_moved |= coefs[row, t] != anchor.coef[t]
        copy(anchor.coef, coefs[row])
        n_hard += has_moved
    if n_hard and model.is_factor:
        multiply(_by_output(model, coefs, wanted), model.matrix, fitted)
    return n_hard


@kernel
def _extrapolate(model: Groups, alphas: Floats, coefs: Floats) -> None:
    """Guess the third of some minima from the first two, along their line unless that is far."""
    old, new, out = coefs[0], coefs[1], coefs[2]
    behind, ahead = alphas[0] - alphas[1], alphas[1] - alphas[2]
    reach = ahead / behind if 0 < ahead < 3 * behind else 0.0
    for g in range(len(model.l1)):
        along = 0.0
        for t in range(np.uint64(model.starts[g]), np.uint64(model.starts[g + 1])):
            out[t] = new[t] + reach * (new[t] - old[t])
            along += out[t] * new[t]
        project(model, g, along, out)


@kernel
def _sketch(
    model: Groups,
    alphas: Floats,
    anchor: Iterate,
    coefs: Floats,
    unit: float,
    tol: float,
    stop: Flags,
) -> None:
    """Find about half of the digits of some minima, from guesses. Any anchor will do."""
    is_used, paid, width = np.empty(len(model.l1), np.bool_), 0.0, len(alphas)
    for g in range(len(model.l1)):
        length = group_norm(coefs[-1], model.starts, g)
        is_used[g], paid = length > 0, paid + alphas[-1] * model.l1[g] * length
    change, slack, most_sweeps = goal_for(paid, unit, tol, sweeps_a_round(model, is_used))
    lines, starts = np.empty((3, coefs.size)), model.starts.copy()
    for lane in range(width):
        for t in range(coefs.shape[1]):
            lines[0, t * width + lane], lines[1, t * width + lane] = coefs[lane, t], anchor.coef[t]
            lines[2, t * width + lane] = anchor.neg_gradient[t]
    for g in range(len(starts)):
        starts[g] *= width
    shape = model.n_outputs * width, starts
    wide = Groups(*(model[:4] + shape + model[6:]))
    at = trial_at(wide, Iterate(lines[1], lines[2]), lines[0], np.sqrt(unit))
    goal = Goal(1.7 * np.sqrt(change), slack, most_sweeps)
    descend(wide, alphas, at, np.ones(len(model.l1), np.bool_), goal, stop)
    for lane in range(width):
        for t in range(coefs.shape[1]):
            coefs[lane, t] = lines[0, t * width + lane]


@kernel
def _improve(
    model: Groups, alpha: float, at: Iterate, unit: float, tol: float, stop: Flags
) -> None:
    """Find the second half of the digits, and leave it to the caller to update the gradient.

    The gap is of first order in the errors of the groups' lengths, but of second order in those of
    their directions. So where lengths are far fewer, they alone need those digits.
    """
    is_watched, scale = np.ones(len(model.l1), np.bool_), np.sqrt(unit)
    gap, paid = duality_gap(model, alpha, at, unit, is_watched)
    if gap <= tol * unit:
        return
    goal = goal_for(paid, unit, tol, sweeps_a_round(model, is_watched))
    has_few_lengths = model.n_outputs == 1 and 2 * len(model.l1) <= len(at.coef)
    if model.is_factor and has_few_lengths and not is_bounded(model):
        _rescale(model, alpha, at, Goal(goal.change / 2, goal.slack, goal.most_sweeps), scale, stop)
    else:
        trial = trial_at(model, Iterate(at.coef.copy(), at.neg_gradient), at.coef, scale)
        descend(model, np.full(1, alpha), trial, is_watched, goal, stop)


@kernel
def _rescale(
    model: Groups, alpha: float, at: Iterate, goal: Goal, scale: float, stop: Flags
) -> None:
    """Descend in the groups' lengths alone, which is a lasso with a column for each group.

    A group moves along its gradient, since it is the norm of that which must come to equal its l1.
    """
    (coef, neg_gradient), starts, n_groups, count = at, model.starts, len(model.l1), 0
    groups, terms, way = np.empty(n_groups, np.int64), np.arange(len(coef)), np.empty(len(coef))
    columns, moves = (
        aligned_rows(n_groups + 1, model.rounded.shape[1]),
        np.empty(len(coef), np.float32),
    )
    before, pulls, squares = np.empty(n_groups), np.zeros(n_groups), np.empty(n_groups)
    l1, l2 = np.empty(n_groups), np.empty(n_groups)
    for g in range(n_groups):
        start, end, along = starts[g], starts[g + 1], 0.0
        for j in range(start, end):
            way[j] = neg_gradient[j] - alpha * model.l2[g] * coef[j]
            along += way[j] * coef[j]
        length, slope = group_norm(coef, starts, g), group_norm(way, starts, g)
        if length == 0 and slope <= _NEAR * alpha * model.l1[g]:
            continue
        is_aligned = length == 0 or along > _ALIGNED * length * slope
        for j in range(start, end):
            way[j] = way[j] / slope if is_aligned else coef[j] / length
            moves[j], pulls[count] = -way[j], pulls[count] + way[j] * neg_gradient[j]
        fill(columns[count], 0.0)
        shift(model.rounded, terms[start:], moves[start:], end - start, columns[count:][:1], end)
        squares[count] = max(
            dot_singles(columns[count], columns[count]), FLATTEST * model.lipschitz[g]
        )
        before[count] = along / slope if is_aligned else length
        groups[count], l1[count], l2[count] = g, model.l1[g], model.l2[g]
        count += 1
    penalty = np.arange(count + 1), l1[:count], l2[:count], model.lower[:0], model.upper[:0]
    lasso = Groups(model.matrix, columns, True, True, 1, *penalty, model.blocks, squares)
    lengths, image = before[:count].copy(), columns[count:][:1]
    fill(image[0], 0.0)
    trial = Trial(lengths, image, Iterate(before, pulls), scale)
    descend(lasso, np.full(1, alpha), trial, np.ones(count, np.bool_), goal, stop)
    for a in range(count):
        for j in range(starts[groups[a]], starts[groups[a] + 1]):
            coef[j] = coef[j] + (lengths[a] - before[a]) * way[j] if lengths[a] else 0.0


@kernel
def _neg_gradients(
    model: Groups, origin: Floats, coefs: Floats, wanted: Ints, fitted: Floats
) -> Floats:
    vectors, n_outputs = _by_output(model, coefs, wanted), model.n_outputs
    products, out = np.empty(vectors.shape), np.empty((len(wanted), len(origin)))
    multiply(vectors, model.matrix, fitted if model.is_factor else products)
    if model.is_factor:
        multiply_transposed(fitted, model.matrix, products)
    for vector in range(len(products)):
        own, k = out[vector // n_outputs], vector % n_outputs
        for j in range(len(model.matrix)):
            own[j * n_outputs + k] = origin[j * n_outputs + k] - products[vector, j]
    return out


@kernel
def _by_output(model: Groups, coefs: Floats, wanted: Ints) -> Floats:
    """Return a vector by term for each output of each point."""
    vectors = np.empty((len(wanted) * model.n_outputs, len(model.matrix)))
    for vector in range(len(vectors)):
        own, k = coefs[wanted[vector // model.n_outputs]], vector % model.n_outputs
        for j in range(len(model.matrix)):
            vectors[vector, j] = own[j * model.n_outputs + k]
    return vectors
