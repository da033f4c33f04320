"""An exact active-set method for a quadratic with an elastic-net penalty and bounds."""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.blas import cholesky, copy, divide_rows, dot, solve_factored, solve_lower, solve_upper
from leanfit.compiler import inner_kernel, kernel

_BATCH = 48  # terms that may enter at once
_EPSILON = 2.2e-16
_NOISE = 9 * _EPSILON  # the most rounding in a gradient, for each unit of the coefficients
_DEPENDENT = 1e-10  # a relative pivot below this may be all rounding
_LEAST_PIVOT = 1e-14
_TIE = 1e-10


class Quadratic(NamedTuple):
    """`(w - origin) @ hessian @ (w - origin) / 2 - neg_gradient @ w`, and its penalty's strengths.

    The terms are on a scale that keeps the diagonal at about 1 or less. An `l1` of infinity
    holds a coefficient at 0. The arrays may have room for more terms than are in use.
    """

    hessian: Floats
    neg_gradient: Floats
    origin: Floats
    l1: Floats
    l2: Floats
    lower: Floats
    upper: Floats


class Support(NamedTuple):
    """The search's state, which one solve hands to the next."""

    coef: Floats
    neg_gradient: Floats  # of the quadratic, at `coef`
    signs: Floats  # 0 for a term that is not active
    order: Ints  # the active terms as they stand in the factor, and last their count
    factor: Floats
    # The rest is scratch space, since allocating costs more than a small problem's arithmetic.
    descent: Floats
    step: Floats
    values: Floats
    terms: Ints
    columns: Floats


@kernel
def support_of(
    coef: Floats, neg_gradient: Floats, signs: Floats, order: Ints, factor: Floats
) -> Support:
    room = len(coef)
    lists = np.empty(room + _BATCH), np.empty(room + _BATCH, np.int64)
    scratch = np.empty(room), np.empty(room), *lists, np.empty((min(room, _BATCH), room))
    return Support(coef, neg_gradient, signs, order, factor, *scratch)


@inner_kernel
def minimize(
    model: Quadratic,
    size: int,
    alpha: float,
    state: Support,
    guess: Floats,
    is_factored: bool,
    unit: float,
    tol: float,
    stop: Flags,
) -> float:
    """Minimize the quadratic in `size` terms plus `alpha * (l1 @ |w| + l2 @ w² / 2)`.

    Newton steps on the active terms stop where a coefficient reaches 0 or a bound, and that term
    leaves. Then the terms that violate the KKT conditions enter, until there are none (Osborne,
    Presnell and Turlach, 2000). `state.coef` must be within the bounds, and `state.neg_gradient`
    the quadratic's there. A `guess` at that of the minimum chooses the first terms to enter.
    This returns the duality gap, whose dual point is the rescaled residual after one more step.
    `unit` bounds the objective, and the gap's goal is `tol * unit`.
    """
    coef, signs, order, descent, step = (
        state.coef,
        state.signs,
        state.order,
        state.descent,
        state.step,
    )
    slack = min(tol / 10, 1e-9)
    noise = _NOISE * np.sqrt(unit)
    if not is_factored:
        _refactor(model, size, alpha, state)
    entered, excess = _enter(model, size, alpha, state, guess, slack, noise, np.bool_(False))
    decrement, moved, quiet_rounds = 0.0, 0.0, 0
    for _ in range(100 + 4 * size):
        for i in range(order[-1]):
            j = order[i]
            descent[i] = state.neg_gradient[j] - alpha * (
                model.l1[j] * signs[j] + model.l2[j] * coef[j]
            )
            step[i] = descent[i]
        solve_lower(state.factor, order[-1], step)
        decrement = dot(step, step, 0, order[-1]) / 2
        is_solved = quiet_rounds > 0 and decrement <= 1e-6 * tol * unit
        if is_solved or quiet_rounds > 4 or stop[0]:
            break
        solve_upper(state.factor, order[-1], step)
        _walk(model, state)
        moved = _update_gradient(model, size, state)
        blur = noise + _NOISE * moved
        found = state.neg_gradient
        entered, excess = _enter(model, size, alpha, state, found, slack, blur, np.bool_(True))
        quiet_rounds = 0 if entered else quiet_rounds + 1
    # Rounding in the gradient may hide a decrement, which is largest along the flattest direction.
    condition = 0.0
    for i in range(order[-1]):
        condition = max(condition, model.hessian[order[i], order[i]] / state.factor[i, i] ** 2)
    return decrement + condition * (_EPSILON * moved) ** 2 + excess * (1 + excess) * unit


@kernel
def follow_path(
    model: Quadratic,
    alphas: Floats,
    unit: float,
    tol: float,
    stop: Flags,
    factor: Floats,
    out: Floats,
    gaps: Floats,
) -> None:
    """Minimize at each alpha in turn, guessing the entering terms from the last two gradients.

    `out[0]` arrives as the warm start, and `factor` is room for one.
    """
    size = len(model.neg_gradient)
    vectors = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size + 1, np.int64)
    state = support_of(*vectors, factor)
    for j in range(size):
        state.coef[j] = min(max(out[0, j], model.lower[j]), model.upper[j])
    _update_gradient(model, size, state)
    earlier, guess = np.zeros(size), np.zeros(size)
    keeps_factor = dot(model.l2, model.l2, 0, size) == 0
    for point in range(len(alphas)):
        reach, alpha = stride_ratio(alphas, point), alphas[point]
        for j in range(size):
            neg_gradient = state.neg_gradient[j]
            guess[j] = (neg_gradient + reach * (neg_gradient - earlier[j])) * (point > 0)
            earlier[j] = neg_gradient
        is_factored = keeps_factor and point > 0
        gaps[point] = minimize(model, size, alpha, state, guess, is_factored, unit, tol, stop)
        copy(state.coef, out[point])


@kernel
def minimize_each(
    fits: Ints,
    alphas: Floats,
    starts: Floats,
    neg_gradients: Floats,
    hessians: Floats,
    is_new: Flags,
    units: Floats,
    goals: Floats,
    l1: Floats,
    l2: Floats,
    toward: Floats,
    lower: Floats,
    upper: Floats,
    slots: Ints,
    all_signs: Floats,
    orders: Ints,
    factors: Floats,
    factored_alphas: Floats,
    coef: Floats,
    final_gradients: Floats,
    gaps: Floats,
    stop: Flags,
) -> None:
    """Minimize the model in each slot, with its last factor where that still holds.

    The arguments are flat, since Numba takes long to recognize a named tuple that Python passes.
    """
    size = coef.shape[1]
    origin, low, high = np.empty(size), np.empty(size), np.empty(size)
    for slot in slots:
        fit, alpha, signs = fits[slot], alphas[slot], all_signs[slot]
        is_factored = not is_new[slot]
        for j in range(size):
            origin[j] = starts[slot, j] - toward[fit, j]
            low[j], high[j] = lower[fit, j] - toward[fit, j], upper[fit, j] - toward[fit, j]
            own = coef[slot, j] = min(max(origin[j], low[j]), high[j])
            is_factored &= alpha == factored_alphas[slot] or l2[fit, j] == 0
            is_factored &= signs[j] == 0 or low[j] < high[j]
            if own != 0 and (signs[j] != 0 or low[j] < own < high[j]):
                is_factored &= signs[j] * own > 0 or (signs[j] != 0 and l1[fit, j] == 0)
        hessian = hessians[slot % len(hessians)]
        model = Quadratic(hessian, neg_gradients[slot], origin, l1[fit], l2[fit], low, high)
        state = support_of(coef[slot], final_gradients[slot], signs, orders[slot], factors[slot])
        _update_gradient(model, size, state)
        guess, unit, factored_alphas[slot] = model.neg_gradient, units[slot], alpha
        tol = goals[slot] / unit
        gaps[slot] = minimize(model, size, alpha, state, guess, is_factored, unit, tol, stop)
        for j in range(size):
            own = coef[slot, j]
            coef[slot, j] = own + toward[fit, j]
            if own == low[j] or own == high[j]:  # exactly, so that the next call finds it there
                coef[slot, j] = lower[fit, j] if own == low[j] else upper[fit, j]


@kernel
def stride_ratio(alphas: Floats, point: int) -> float:
    """Return how far to extrapolate to a point, in units of the step before, or 0 if unsafe."""
    if point < 2:
        return 0.0
    ratio = (alphas[point - 1] - alphas[point]) / (alphas[point - 2] - alphas[point - 1])
    return ratio if ratio < 3 else 0.0


@inner_kernel
def _update_gradient(model: Quadratic, size: int, state: Support) -> float:
    """Return the 1-norm of the move from the origin, to which the rounding is proportional."""
    hessian, neg_gradient = model.hessian, state.neg_gradient
    terms, moves = state.terms, state.values
    count, total = 0, 0.0
    for j in range(size):
        neg_gradient[j] = model.neg_gradient[j]
        if state.coef[j] != model.origin[j]:
            terms[count], moves[count] = j, state.coef[j] - model.origin[j]
            total += abs(moves[count])
            count += 1
    for i in range(count, count + 3):
        terms[i], moves[i] = terms[0], 0.0
    for i in range(0, count, 4):  # four rows at a time, to write the gradient less often
        a, b = hessian[terms[i]], hessian[terms[i + 1]]
        c, d = hessian[terms[i + 2]], hessian[terms[i + 3]]
        wa, wb, wc, wd = moves[i], moves[i + 1], moves[i + 2], moves[i + 3]
        for k in range(np.uint64(size)):
            neg_gradient[k] -= wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]
    return total


@inner_kernel
def _edge(model: Quadratic, j: int, sign: float, step: float) -> float:
    """Return where a coefficient that moves this way first meets a bound or the kink at 0."""
    edge = model.upper[j] if step > 0 else model.lower[j]
    if model.l1[j] > 0 and sign * step < 0:
        return min(edge, 0.0) if step > 0 else max(edge, 0.0)
    return edge


@inner_kernel
def _walk(model: Quadratic, state: Support) -> None:
    """Go to the minimum on the active terms, dropping each one that meets an edge."""
    coef, signs, order = state.coef, state.signs, state.order
    descent, step = state.descent, state.step
    while True:
        length, blocker = 1.0, -1
        for i in range(order[-1]):
            j = order[i]
            room = abs(_edge(model, j, signs[j], step[i]) - coef[j])
            if step[i] != 0 and room <= length * abs(step[i]):
                length, blocker = room / abs(step[i]), i
        for i in range(order[-1]):
            coef[order[i]] += length * step[i]
            descent[i] *= 1 - length
        if blocker < 0:
            return
        for i in range(order[-1] - 1, -1, -1):
            j = order[i]
            edge = _edge(model, j, signs[j], step[i])
            if i == blocker or (
                step[i] != 0 and (coef[j] >= edge if step[i] > 0 else coef[j] <= edge)
            ):
                coef[j], signs[j] = edge, 0.0
                _leave(state.factor, order[-1], i, state.values)
                order[-1] -= 1
                for later in range(i, order[-1]):
                    order[later], descent[later] = order[later + 1], descent[later + 1]
        copy(descent, step)
        solve_factored(state.factor, order[-1], step)


@inner_kernel
def _leave(factor: Floats, count: int, position: int, carried: Floats) -> None:
    """Delete a column of the factor, and rotate the rows below it back into a triangle."""
    last, one = np.uint64(count - 1), np.uint64(1)
    for row in range(position):
        for k in range(np.uint64(position), last):
            factor[row, k] = factor[row, k + one]
    for k in range(np.uint64(position), last):
        carried[k] = factor[position, k + one]
    for row in range(position, count - 1):
        length = np.sqrt(carried[row] ** 2 + factor[row + 1, row + 1] ** 2)
        cosine, sine = carried[row] / length, factor[row + 1, row + 1] / length
        for k in range(np.uint64(row), last):
            below = factor[row + 1, k + one]
            factor[row, k] = cosine * carried[k] + sine * below
            carried[k] = cosine * below - sine * carried[k]


@inner_kernel
def _enter(
    model: Quadratic,
    size: int,
    alpha: float,
    state: Support,
    neg_gradient: Floats,
    slack: float,
    noise: float,
    swaps: bool,
) -> tuple[int, float]:
    """Activate the worst violators. Return their count, and by what share the dual overshoots.

    A term that depends on the active ones enters only as the worst of all, with a tiny pivot.
    The next step then runs along the null direction until a coefficient reaches 0: a swap. A
    guessed gradient must not start one, or rounding would steer the step along a flat direction.
    """
    terms, violations, columns = state.terms, state.values, state.columns
    count, excess = 0, 0.0
    for j in range(size):
        limit, magnitude = alpha * model.l1[j], abs(neg_gradient[j]) - noise
        if (state.signs[j] == 0) & ((magnitude > limit) | (state.coef[j] != 0)):
            magnitude = _push(model, j, alpha, state.coef[j], neg_gradient[j]) - noise
            if not magnitude > limit:
                continue
            excess = max(excess, 1 - limit / magnitude)
            if magnitude > limit * (1 + slack):
                # Of terms that tie, as a category's last two levels do, rounding must not choose.
                at, clear = count, magnitude * (1 - _TIE) - noise - limit
                while at > 0 and violations[at - 1] < clear:
                    terms[at], violations[at] = terms[at - 1], violations[at - 1]
                    at -= 1
                terms[at], violations[at] = j, magnitude - limit
                count = min(count + 1, _BATCH)
    if count == 0:
        return 0, excess
    order, factor, before = state.order, state.factor, state.order[-1]
    for c in range(count):
        for i in range(before):
            columns[c, i] = model.hessian[terms[c], order[i]]
    divide_rows(factor, before, columns, count)
    for c in range(count):
        j, at, column = terms[c], order[-1], columns[c]
        for i in range(before, at):
            column[i] = model.hessian[j, order[i]] - dot(column, columns[i - before], 0, i)
            column[i] /= factor[i, i]
        diagonal = model.hessian[j, j] + alpha * model.l2[j]
        pivot = diagonal - dot(column, column, 0, at)
        if (swaps and c == 0) or pivot > _DEPENDENT * diagonal:
            for i in range(at):
                factor[i, at] = columns[at - before, i] = column[i]
            factor[at, at] = np.sqrt(max(pivot, _LEAST_PIVOT * diagonal, 1e-100))
            side = state.coef[j] if state.coef[j] != 0 else neg_gradient[j]
            order[at], state.signs[j] = j, 1.0 if side > 0 else -1.0
            order[-1] += 1
            if pivot <= _DEPENDENT * diagonal:
                break
    return order[-1] - before, excess


@inner_kernel
def _push(model: Quadratic, j: int, alpha: float, coef: float, neg_gradient: float) -> float:
    """Return how hard an inactive term is pushed to where it may go. Past its l1, it moves."""
    if coef == 0:
        is_free = model.upper[j] > 0 if neg_gradient > 0 else model.lower[j] < 0
        return abs(neg_gradient) if is_free else 0.0
    if model.lower[j] == model.upper[j]:
        return 0.0
    limit = alpha * model.l1[j]
    descent = neg_gradient - alpha * model.l2[j] * coef - (limit if coef > 0 else -limit)
    return limit + (descent if coef < model.upper[j] else -descent)


@inner_kernel
def _refactor(model: Quadratic, size: int, alpha: float, state: Support) -> None:
    """Factor afresh, on the terms off their bounds that are not 0 or that only a ridge holds."""
    order, factor, count = state.order, state.factor, 0
    for j in range(size):
        state.signs[j] = 0.0
        is_loose = state.coef[j] != 0 or (model.l1[j] == 0 and alpha * model.l2[j] > 0)
        if is_loose and model.lower[j] < state.coef[j] < model.upper[j]:
            order[count], state.signs[j] = j, 1.0 if state.coef[j] >= 0 else -1.0
            count += 1
    order[-1] = count
    jitter = _LEAST_PIVOT
    while jitter < 10:
        for i in range(count):
            j = order[i]
            for k in range(np.uint64(i), np.uint64(count)):
                factor[i, k] = model.hessian[j, np.uint64(order[k])]
            factor[i, i] += jitter * factor[i, i] + alpha * model.l2[j] + 1e-100
        if cholesky(factor, count):
            return
        jitter *= 100
