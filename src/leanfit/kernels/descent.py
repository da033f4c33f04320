"""Inexact proximal Newton steps along a path, on sparse columns."""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.kernels.active_set import stride_ratio
from leanfit.kernels.blas import fill
from leanfit.kernels.compiler import kernel
from leanfit.kernels.losses import Fitted, Targets, divergence, empty_fitted, evaluate
from leanfit.kernels.sparse_quadratic import Model, minimize
from leanfit.kernels.steps import (
    Terms,
    Trail,
    assign,
    extrapolate,
    forget,
    nominate,
    search_line,
)

_MOST_STEPS = 200
_NEARLY = 0.97  # of its bound: a guessed slope that earns a place in the quadratic model
_LEAST_CURVATURE = 1e-12


class Columns(NamedTuple):
    """Compressed columns, with unsigned indices, which need no check for wrapping around."""

    starts: Ints
    rows: Ints
    values: Floats


@kernel
def follow_path(
    store: Columns,
    terms: Terms,
    targets: Targets,
    offset: Floats,
    trail: Trail,
    has_intercept: bool,
    must_certify: bool,
    unit: float,
    tol: float,
    stop: Flags,
) -> None:
    """Minimize `mean loss(offset + weights @ terms) + alpha * Ω` at each alpha of the trail.

    The terms are not centred, and the first stands for the intercept. Each step lowers a quadratic
    model iteratively. A point is done when its duality gap, at the rescaled residual that the
    model expects, is at most `tol * unit`. Unless it `must_certify`, it is also done when no term
    violates optimality and the estimated Newton decrement is a tenth of that.
    """
    n_outputs, n_rows = offset.shape
    weights, slopes = trail.weights[1].copy(), trail.slopes[1].copy()
    step, change = np.zeros(weights.shape), np.zeros(offset.shape)
    fitted = empty_fitted(n_outputs, n_rows)
    roots, residual, dual = np.zeros(offset.shape), np.zeros(offset.shape), np.zeros(offset.shape)
    chosen, places = np.zeros(weights.size + 1, np.int64), np.zeros(weights.size, np.int64)
    model = _make_room(store, terms, n_outputs, n_rows)
    lift, level_size = np.zeros(n_outputs), np.zeros(n_outputs)
    assign(offset, fitted.predictor)
    _add_terms(store, terms, weights, fitted.predictor)
    loss = evaluate(targets, fitted)
    for point in range(2):
        _correlate(store, terms, trail.duals[point], trail.slopes[point])
    wanted = tol * unit
    goal, modelled = wanted / 20, 0
    for point in range(2, len(trail.alphas)):
        alpha, weighted = trail.alphas[point], trail.duals[point]
        reach = stride_ratio(trail.alphas, point)
        extrapolate(trail, point, reach, step, slopes)
        if reach > 0:
            change.fill(0.0)
            _add_terms(store, terms, step, change)
            loss = search_line(targets, terms, alpha, loss, 1, step, change, weights, fitted)[1]
        gap, is_stale, share = np.inf, point == 2 or not targets.is_squared, 1e-4
        for _ in range(_MOST_STEPS):
            if is_stale:
                forget(chosen, places)
                _linearize(targets, fitted, has_intercept, roots, model, level_size)
                modelled = 0
            nominate(terms, weights, slopes, _NEARLY * alpha, chosen, places)
            size = chosen[-1]
            _extend(store, terms, roots, chosen, modelled, model)
            modelled = size
            for place in range(size):
                k, j = divmod(chosen[place], weights.shape[1])
                model.l1[place], model.l2[place] = alpha * terms.l1[j], alpha * terms.l2[j]
                model.weights[place] = weights[k, j]
            for k in range(n_outputs):
                for i in range(n_rows):
                    pulled = targets.weights[i] * fitted.residual[k, i]
                    residual[k, i] = pulled / roots[k, i] if roots[k, i] > 0 else 0.0
            fill(lift, 0.0)
            loose = 0.0 if targets.is_squared else share
            gained, left = minimize(model, size, residual, lift, goal, loose, stop)
            step.fill(0.0)
            for place in range(size):
                at = chosen[place]
                step.flat[at] = model.weights[place] - weights.flat[at]
            for k in range(n_outputs):
                step[k, 0] = lift[k] / level_size[k]
                for i in range(n_rows):
                    weighted[k, i] = residual[k, i] * roots[k, i]
                    dual[k, i] = weighted[k, i] / targets.weights[i] if roots[k, i] > 0 else 0.0
            change.fill(0.0)
            _add_terms(store, terms, step, change)
            length, loss = search_line(
                targets, terms, alpha, loss, 50, step, change, weights, fitted
            )
            misfit = divergence(targets.weights, fitted, dual) if length == 1 else loss
            is_stale = not targets.is_squared and misfit > max(wanted / 4, gained / 100)
            # The last step must be solved to the end, and the ones before it need not be.
            share = 0.0 if misfit < 1e3 * wanted else 1e-4
            if misfit > wanted / 2 and length > 0 and not stop[0]:
                gap = np.inf
                if misfit > 30 * wanted:
                    continue
            _correlate(store, terms, weighted, slopes)
            missed, slack = _shortfall(terms, alpha, loss, weights, slopes, places)
            earlier, gap = gap, misfit + missed + slack
            if not must_certify and missed < wanted / 20:
                gap = min(gap, misfit + missed + left)
            is_stuck = length == 0 or (earlier <= gap and goal < 1e-30 * unit)
            if gap <= wanted or is_stuck or stop[0]:
                goal *= 2 if must_certify and gap < wanted / 8 else 1
                break
            if missed < wanted / 20 and misfit <= wanted / 2 and left <= goal:
                goal *= min(0.25, (wanted / slack) ** 2 / 16)
        goal = min(goal, wanted / 20)
        trail.gaps[point] = gap
        assign(weights, trail.weights[point])
        assign(slopes, trail.slopes[point])


@kernel
def _shortfall(
    terms: Terms, alpha: float, loss: float, weights: Floats, slopes: Floats, places: Ints
) -> tuple[float, float]:
    """The penalty's part of the gap: from the terms outside the model, and from those inside."""
    missed, slack, paid, overshoot = 0.0, 0.0, loss, np.zeros(2)
    for k in range(len(weights)):
        for j in range(1, weights.shape[1]):
            l1, l2, weight = alpha * terms.l1[j], alpha * terms.l2[j], weights[k, j]
            is_inside = places[k * weights.shape[1] + j] > 0
            beyond = abs(slopes[k, j]) - l1
            if beyond <= 0 and weight == 0:
                continue
            part = l1 * abs(weight) - slopes[k, j] * weight
            if l2 > 0:
                part += l2 * weight * weight / 2 + max(beyond, 0.0) ** 2 / (2 * l2)
            elif l1 == 0:
                part = 1e4 * beyond * beyond  # a free term: its decrement, if curvature is slight
            else:
                overshoot[int(is_inside)] = max(overshoot[int(is_inside)], beyond / (l1 + beyond))
            paid += slopes[k, j] * weight
            slack += part if is_inside else 0.0
            missed += 0.0 if is_inside else part
    return missed + overshoot[0] * paid, max(slack + overshoot[1] * paid, 0.0)


@kernel
def _make_room(store: Columns, terms: Terms, n_outputs: int, n_rows: int) -> Model:
    entries, room = 0, n_outputs * len(terms.slots)
    for slot in terms.slots[1:]:
        entries += n_outputs * np.int64(store.starts[slot + 1] - store.starts[slot])
    return Model(
        np.zeros(room + 1, np.uint64),
        np.empty(entries + 1, np.uint32),
        np.empty(entries + 1),
        np.zeros(room, np.int64),
        np.zeros(room),
        np.zeros(room),
        np.zeros(room),
        np.zeros(room),
        np.zeros(room),
        np.zeros((n_outputs, n_rows)),
        np.zeros((n_outputs, n_rows)),
    )


@kernel
def _linearize(
    targets: Targets,
    fitted: Fitted,
    has_intercept: bool,
    roots: Floats,
    model: Model,
    level_size: Floats,
) -> None:
    """Take the curvature at the present weights."""
    n_outputs, n_rows = roots.shape
    for k in range(n_outputs):
        total = 0.0
        for i in range(n_rows):
            spread = fitted.spread[k, i]
            own = max(spread * (1 - spread) if n_outputs > 1 else spread, _LEAST_CURVATURE)
            roots[k, i] = np.sqrt(targets.weights[i] * own)
            total += targets.weights[i] * own
        level_size[k] = np.sqrt(total)
        for i in range(n_rows):
            model.level[k, i] = roots[k, i] * (has_intercept / level_size[k])
        for i in range(n_rows if n_outputs > 1 else 0):
            tie = targets.weights[i] * fitted.spread[k, i] ** 2
            model.coupling[k, i] = np.sqrt(tie) / roots[k, i] if tie > 0 else 0.0


@kernel
def _extend(
    store: Columns, terms: Terms, roots: Floats, chosen: Ints, first: int, model: Model
) -> None:
    """Copy the columns from `first` on into the model, without the held-out rows."""
    end = model.starts[first]
    for place in range(first, chosen[-1]):
        k, j = divmod(chosen[place], len(terms.slots))
        mean, square, unit, slot = 0.0, 0.0, terms.unit[j], terms.slots[j]
        for at in range(store.starts[slot], store.starts[slot + (j > 0)]):
            row = store.rows[at]
            value = store.values[at] * unit * roots[k, row]
            model.rows[end], model.values[end] = row, value
            end += np.uint64(value != 0)
            mean += value * model.level[k, row]
            square += value * value
        model.starts[place + 1], model.mean[place] = end, mean
        model.square[place] = max(square - mean * mean, 1e-14 * square, 1e-100)
        model.output[place] = k if j > 0 else -1


@kernel
def _add_terms(store: Columns, terms: Terms, weights: Floats, out: Floats) -> None:
    for k in range(len(weights)):
        for i in range(out.shape[1]):
            out[k, i] += weights[k, 0]
        for j in range(1, weights.shape[1]):
            if weights[k, j] != 0:
                size, slot = weights[k, j] * terms.unit[j], terms.slots[j]
                for at in range(store.starts[slot], store.starts[slot + 1]):
                    out[k, store.rows[at]] += size * store.values[at]


@kernel
def _correlate(store: Columns, terms: Terms, weighted: Floats, out: Floats) -> None:
    for k in range(len(out)):
        for j in range(1, out.shape[1]):
            total, slot = 0.0, terms.slots[j]
            for at in range(store.starts[slot], store.starts[slot + 1]):
                total += store.values[at] * weighted[k, store.rows[at]]
            out[k, j] = total * terms.unit[j]
