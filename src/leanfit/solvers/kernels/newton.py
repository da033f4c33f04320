"""Proximal Newton steps along a path, on dense columns."""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.blas import add_row_products, copy, multiply_few, multiply_transposed
from leanfit.compiler import inner_kernel, kernel
from leanfit.losses.kernels import divergence, empty_fitted, evaluate, hessian_product, linearize
from leanfit.problem.kernels.active_set import (
    Quadratic,
    Support,
    minimize,
    stride_ratio,
    support_of,
)
from leanfit.solvers.kernels.screening import estimate
from leanfit.solvers.kernels.steps import (
    Coarse,
    Segment,
    Targets,
    Terms,
    assign,
    distance_moved,
    doubtful,
    extrapolate,
    forget,
    nominate,
    penalty,
    search_line,
    weigh,
)

_MOST_STEPS = 200
_FEW_COORDINATES = 64  # BLAS would take longer to copy so few than to multiply them
_NEARLY = 0.97  # of its bound: a guessed gradient that earns a place in the quadratic model
_STILL_NEAR = 0.9  # and one that keeps it


class Room(NamedTuple):
    """The large arrays, which one call hands to the next. They may have rows to spare."""

    hessian: Floats
    factor: Floats
    scaled: Floats  # the modelled terms, times the roots of the rows' weights in the Hessian
    modelled: Ints  # the coordinate of each row that still holds, or else -1


@kernel
def follow_path(
    store: Floats,
    coarse: Coarse,
    terms: Terms,
    targets: Targets,
    offset: Floats,
    segment: Segment,
    room: Room,
    unit: float,
    tol: float,
    stop: Flags,
) -> Room:
    """Minimize `mean loss(offset + coef @ terms) + alpha * Ω` at each alpha of the segment.

    `store` holds one column a row. Each step exactly minimizes a quadratic model in the
    coordinates that are or may soon be active. Its Hessian is kept for as long as the gap falls
    fast. The residual that the model expects is dual feasible, so the gap is its divergence from
    the true residual. A point is done when that is at most `tol * unit`, and no other term of the
    working set violates the KKT conditions. That is checked in single precision, and again in
    double where rounding leaves a doubt. A repeated check skips the terms that were too far within
    their bounds for the dual's drift since then to matter.
    """
    (n_outputs, n_rows), (y, sample_weight, compiled) = offset.shape, targets
    is_quadratic = compiled.is_quadratic
    coef, neg_gradient = segment.coef[1].copy(), segment.neg_gradients[1].copy()
    step, change = np.zeros(coef.shape), np.zeros(offset.shape)
    fitted = empty_fitted(n_outputs, n_rows)
    dual, curvature = np.zeros(offset.shape), np.zeros(offset.shape)
    guess = np.empty(coef.size)
    checked = np.zeros(offset.shape)  # the last weighted dual that other terms were checked at
    chosen, places = np.zeros(coef.size + 1, np.int64), np.zeros(coef.size, np.int64)
    narrow = np.zeros((n_outputs, coarse.columns.shape[1]), np.float32)
    has_ridge, every = False, np.zeros(coef.size, np.int64)
    _list_all(every)
    for strength in terms.l2:
        has_ridge |= strength != 0
    assign(offset, fitted.predictor)
    nominate(terms, coef, neg_gradient, np.inf, chosen, places)
    _add_terms(store, terms, chosen, coef, fitted.predictor)
    loss = evaluate(compiled, y, sample_weight, fitted)
    for point in range(2):
        if np.isnan(segment.duals[point, 0, 0]):
            weigh(sample_weight, fitted.residual, segment.duals[point])
        if np.isnan(segment.neg_gradients[point, 0, 0]):
            found = segment.neg_gradients[point]
            if len(coarse.columns):
                estimate(coarse, every, len(every), segment.duals[point], narrow, found)
            else:
                _correlate(store, terms, every, len(every), segment.duals[point], found)
    model, state = _model_in(room)
    forget(chosen, places)
    bar = _STILL_NEAR * segment.alphas[1]
    modelled = _carry_over(room, terms, segment.neg_gradients[1], bar, chosen, places)
    nominate(terms, coef, neg_gradient, np.inf, chosen, places)
    is_stale, is_factored, scaled = modelled == 0, False, room.scaled
    exact = 0  # modelled coordinates whose gradient the last step left known
    assign(fitted.curvature, curvature)
    for point in range(2, len(segment.alphas)):
        alpha, weighted = segment.alphas[point], segment.duals[min(point, len(segment.duals) - 1)]
        reach = stride_ratio(segment.alphas, point)
        extrapolate(segment, point, reach, step, neg_gradient)
        if reach > 0 and not is_quadratic:
            change.fill(0.0)
            _add_terms(store, terms, chosen, step, change)
            move = step, change, coef, fitted
            loss = search_line(targets, terms, chosen, alpha, loss, np.int64(1), *move)[1]
        nominate(terms, coef, neg_gradient, _NEARLY * alpha, chosen, places)
        gap, is_factored, drift, longest = np.inf, is_factored and not has_ridge, np.inf, 0.0
        for _ in range(_MOST_STEPS):
            is_fresh = is_stale or (n_outputs > 1 and chosen[-1] > modelled)
            if is_fresh:
                forget(chosen, places)
                nominate(terms, coef, neg_gradient, _NEARLY * alpha, chosen, places)
                assign(fitted.curvature, curvature)
                modelled, exact, is_factored, drift = 0, 0, False, np.inf
            size = chosen[-1]
            if size > len(scaled):
                room = _enlarged(room, modelled, min(coef.size, 2 * size + 64))
                (model, state), scaled, exact, is_factored = _model_in(room), room.scaled, 0, False
            if size > modelled and n_outputs > 1:
                _fill_by_output(
                    store, terms, targets, curvature, chosen, scaled, model.hessian, stop
                )
            elif size > modelled:
                _extend(store, terms, targets, curvature, chosen, modelled, scaled, model.hessian)
            if stop[0]:
                return room
            for place in range(size):
                k, j = divmod(chosen[place], coef.shape[1])
                model.l1[place], model.l2[place] = terms.l1[j], terms.l2[j]
                model.origin[place] = state.coef[place] = coef[k, j]
                guess[place] = neg_gradient[k, j]
                if place >= modelled:
                    state.signs[place] = 0.0
            modelled = size
            weigh(sample_weight, fitted.residual, weighted)
            _correlate(store, terms, chosen[exact:], size - exact, weighted, step)
            for place in range(exact):
                model.neg_gradient[place] = state.neg_gradient[place]
            for place in range(exact, size):
                model.neg_gradient[place] = state.neg_gradient[place] = step.flat[chosen[place]]
            inexact = minimize(model, size, alpha, state, guess, is_factored, unit, tol, stop)
            for place in range(size):
                step.flat[chosen[place]] = state.coef[place] - model.origin[place]
                neg_gradient.flat[chosen[place]] = state.neg_gradient[place]
            change.fill(0.0)
            _add_terms(store, terms, chosen, step, change)
            linearize(compiled, fitted.residual, curvature, change, dual)
            move = step, change, coef, fitted
            length, loss = search_line(targets, terms, chosen, alpha, loss, np.int64(50), *move)
            earlier, gap = gap, inexact + divergence(compiled, y, sample_weight, fitted, dual)
            is_factored = length == 1
            if not is_factored:
                gap = max(gap, loss)
            objective = loss + alpha * penalty(terms, chosen, coef, step, 0.0)
            gap = min(gap, objective)  # none is below 0
            exact = size if is_quadratic and length == 1 and gap <= 1e-6 * tol * unit else 0
            is_stuck = is_fresh and (length == 0 or earlier / 2 < gap < 1e-14 * unit)
            is_stale = not is_quadratic and (gap > _patience(size) * earlier or length < 1)
            if gap <= tol * unit or is_stuck or (is_quadratic and gap > earlier / 2):
                weigh(sample_weight, dual, weighted)
                drift += distance_moved(sample_weight, weighted, checked)
                known = terms, coarse, neg_gradient, places, alpha
                if drift == np.inf and len(coarse.columns):
                    count = _list_all(every)
                else:
                    count = doubtful(*known, drift, longest, every)
                drift = 0.0 if drift == np.inf else drift
                if len(coarse.columns):
                    own = estimate(coarse, every, count, weighted, narrow, neg_gradient)
                    longest = max(longest, own)
                    count = doubtful(*known, 0.0, longest, every)
                _correlate(store, terms, every, count, weighted, neg_gradient)
                if not nominate(terms, coef, neg_gradient, alpha, chosen, places):
                    break
                gap = np.inf
        segment.gaps[point] = gap
        assign(coef, segment.coef[point])
        assign(neg_gradient, segment.neg_gradients[1])
    return Room(
        room.hessian, room.factor, scaled, chosen[: modelled * (is_quadratic and n_outputs == 1)]
    )


@inner_kernel
def _list_all(out: Ints) -> int:
    for at in range(len(out)):
        out[at] = at
    return len(out)


@kernel
def _patience(size: int) -> float:
    """Return the slowest fall in the gap that is still cheaper than a new Hessian."""
    return min(1 / 16, 2e-3 + size * 2e-4)


@kernel
def _model_in(room: Room) -> tuple[Quadratic, Support]:
    size = len(room.hessian)
    vectors = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    model = Quadratic(room.hessian, *vectors, np.full(size, -np.inf), np.full(size, np.inf))
    own = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size + 1, np.int64)
    return model, support_of(*own, room.factor)


@kernel
def _enlarged(room: Room, used: int, size: int) -> Room:
    hessian, scaled = np.empty((size, size)), np.empty((size, room.scaled.shape[1]))
    for place in range(used):
        copy(room.hessian[place], hessian[place, :used])
        copy(room.scaled[place], scaled[place])
    return Room(hessian, np.empty((size, size)), scaled, room.modelled)


@inner_kernel
def _carry_over(
    room: Room, terms: Terms, neg_gradient: Floats, bar: float, chosen: Ints, places: Ints
) -> int:
    """Choose the modelled coordinates that have a gradient of `bar * l1`, and close up the rest."""
    sources, count = room.modelled, 0
    for place in range(len(sources)):
        j = sources[place]
        if j >= 0 and abs(neg_gradient[0, j]) >= bar * terms.l1[j]:
            chosen[count], places[j], sources[count] = j, count + 1, place
            count += 1
    for place in range(count):
        source, target = room.hessian[sources[place]], room.hessian[place]
        for other in range(count):
            target[other] = source[np.uint64(sources[other])]
        copy(room.scaled[sources[place]], room.scaled[place])
    chosen[-1] = count
    return count


@inner_kernel
def _add_terms(store: Floats, terms: Terms, chosen: Ints, coef: Floats, out: Floats) -> None:
    """Add `coef @ terms` to `out`. Two terms of one output share a walk over the rows."""
    place, size = 0, chosen[-1]
    while place < size:
        k, j = divmod(chosen[place], coef.shape[1])
        place += 1
        if coef[k, j] == 0:
            continue
        other, second = divmod(chosen[min(place, size - 1)], coef.shape[1])
        is_pair = place < size and other == k
        a, b, ca, cb = terms.slots[j], terms.slots[second], terms.centre[j], terms.centre[second]
        wa = coef[k, j] * terms.unit[j]
        wb = coef[k, second] * terms.unit[second] if is_pair else 0.0
        left, right, own = store[a], store[b], out[k]
        for i in range(len(own)):
            own[i] += wa * (left[i] - ca) + wb * (right[i] - cb)
        place += is_pair


@inner_kernel
def _correlate(
    store: Floats, terms: Terms, chosen: Ints, size: int, weighted: Floats, out: Floats
) -> None:
    """Multiply the residual by the first `size` of the chosen coordinates."""
    (slots, centre, unit, _, _), width, place = terms, out.shape[1], 0
    while place < size:
        k = chosen[place] // width if len(out) > 1 else 0
        a = b = c = d = chosen[place] - k * width
        place += 1
        if place + 2 < size:  # four of one output share a walk over the rows
            first = k * width
            x, y, z = chosen[place] - first, chosen[place + 1] - first, chosen[place + 2] - first
            if min(x, min(y, z)) >= 0 and max(x, max(y, z)) < width:
                b, c, d, place = x, y, z, place + 3
        xa, xb, xc, xd = store[slots[a]], store[slots[b]], store[slots[c]], store[slots[d]]
        ca, cb, cc, cd, by_row = centre[a], centre[b], centre[c], centre[d], weighted[k]
        ta = tb = tc = td = 0.0
        for i in range(len(by_row)):
            ta += (xa[i] - ca) * by_row[i]
            tb += (xb[i] - cb) * by_row[i]
            tc += (xc[i] - cc) * by_row[i]
            td += (xd[i] - cd) * by_row[i]
        out[k, a], out[k, b] = ta * unit[a], tb * unit[b]
        out[k, c], out[k, d] = tc * unit[c], td * unit[d]


@kernel
def _extend(
    store: Floats,
    terms: Terms,
    targets: Targets,
    curvature: Floats,
    chosen: Ints,
    first: int,
    scaled: Floats,
    hessian: Floats,
) -> None:
    """Fill in the Hessian of one output's coordinates, from `first` on."""
    size, n_rows = chosen[-1], curvature.shape[1]
    roots = np.empty(n_rows)
    for i in range(n_rows):
        roots[i] = np.sqrt(targets.sample_weight[i] * curvature[0, i])
    _scale(store, terms, roots, chosen, first, size, scaled)
    if first > 0 or size <= _FEW_COORDINATES:
        height = 3 + size // 48 * 3  # low bands waste little above the diagonal
        for start in range(first, size, height):
            end = min(start + height, size)
            multiply_few(scaled[start:end], scaled[:end], np.int64(0), hessian[start:end])
    else:
        block = np.zeros((size, size))
        add_row_products(scaled[:size], n_rows, 1.0, block)
        for a in range(size):
            for b in range(a + 1):
                hessian[a, b] = block[b, a]
    _mirror_lower(hessian, first, size)


@kernel
def _fill_by_output(
    store: Floats,
    terms: Terms,
    targets: Targets,
    curvature: Floats,
    chosen: Ints,
    scaled: Floats,
    hessian: Floats,
    stop: Flags,
) -> None:
    """Fill in the Hessian of several outputs' coordinates, which are in order of output."""
    size, width, (n_outputs, n_rows) = chosen[-1], len(terms.slots), curvature.shape
    ends = np.zeros(n_outputs, np.int64)
    for place in range(size):
        for k in range(chosen[place] // width, n_outputs):
            ends[k] = place + 1
    _scale(store, terms, np.ones(n_rows), chosen, np.int64(0), size, scaled)
    unit, row = np.zeros(curvature.shape), np.empty(curvature.shape)
    weighted, start = np.empty((size, n_rows)), 0
    for k in range(n_outputs):
        if ends[k] > start and not stop[0]:
            unit[k].fill(1.0)
            hessian_product(targets.loss, curvature, unit, row)
            unit[k].fill(0.0)
            for place in range(ends[k]):
                other = chosen[place] // width
                for i in range(n_rows):
                    weighted[place, i] = scaled[place, i] * row[other, i] * targets.sample_weight[i]
            own = slice(start, ends[k])
            multiply_transposed(scaled[own], weighted[: ends[k]], hessian[own])
        start = ends[k]
    _mirror_lower(hessian, np.int64(0), size)


@kernel
def _mirror_lower(matrix: Floats, first: int, size: int) -> None:
    for a in range(size):
        for b in range(max(a + 1, first), size):
            matrix[a, b] = matrix[b, a]


@kernel
def _scale(
    store: Floats, terms: Terms, by_row: Floats, chosen: Ints, first: int, size: int, out: Floats
) -> None:
    for place in range(first, size):
        j = chosen[place] % len(terms.slots)
        slot, centre, unit = terms.slots[j], terms.centre[j], terms.unit[j]
        for i in range(store.shape[1]):
            out[place, i] = (store[slot, i] - centre) * unit * by_row[i]
