"""Checking, in single precision, that the terms outside a working set can stay out."""

import numpy as np

from leanfit.arrays import Flags, Floats, Ints, Singles
from leanfit.blas import dot, dot_singles
from leanfit.compiler import inner_kernel, kernel
from leanfit.solvers.kernels.steps import Coarse


@kernel
def gather_columns(X: Floats, columns: Ints, out: Floats) -> None:
    """Copy columns into rows, in tiles that stay in cache."""
    for first in range(0, len(X), 16):
        for c in range(len(columns)):
            for i in range(first, min(first + 16, len(X))):
                out[c, i] = X[i, columns[c]]


@kernel
def gather_standardized(
    X: Floats, rows: Ints, terms: Ints, centres: Floats, units: Floats, places: Ints, out: Floats
) -> None:
    """As `gather_columns`, for some rows, centred and scaled, and into these `places`."""
    for first in range(0, len(rows), 32):
        for k in range(len(terms)):
            j, place, centre, unit = np.uint64(terms[k]), np.uint64(places[k]), centres[k], units[k]
            for i in range(np.uint64(first), np.uint64(min(first + 32, len(rows)))):
                out[place, i] = (X[np.uint64(rows[i]), j] - centre) * unit


@kernel
def narrow_columns(
    X: Floats, first: int, centres: Floats, units: Floats, out: Singles, lengths: Floats
) -> None:
    """Copy the columns from `first` on into rows, centred and scaled, and measure them."""
    for start in range(0, len(out), 64):
        end = min(start + 64, len(out))
        for top in range(0, len(X), 16):
            for c in range(start, end):
                j, centre, unit, own = np.uint64(first + c), centres[c], units[c], out[c]
                for i in range(np.uint64(top), np.uint64(min(top + 16, len(X)))):
                    own[i] = (X[i, j] - centre) * unit
        for c in range(start, end):
            for i in range(len(X), out.shape[1]):
                out[c, i] = 0
            lengths[c] = np.sqrt(dot_singles(out[c], out[c]))


@inner_kernel
def estimate(
    coarse: Coarse, chosen: Ints, count: int, residual: Floats, narrow: Singles, out: Floats
) -> float:
    """Multiply the residual by `count` ascending coordinates, and return its length."""
    (columns, numbers, unit, _), width, n_rows = coarse, out.shape[1], residual.shape[1]
    longest, place = 0.0, 0
    for k in range(len(out)):
        length, by_row = np.sqrt(dot(residual[k], residual[k], 0, n_rows)) + 1e-150, narrow[k]
        longest, first, end = max(longest, length), k * width, place
        for i in range(n_rows):
            by_row[i] = residual[k, i] / length
        while end < count and chosen[end] < first + width:
            end += 1
        for at in range(place, end, 4):  # four share a walk over the rows
            a, b = np.uint64(chosen[at] - first), np.uint64(chosen[min(at + 1, end - 1)] - first)
            c = np.uint64(chosen[min(at + 2, end - 1)] - first)
            d = np.uint64(chosen[min(at + 3, end - 1)] - first)
            xa, xb = columns[numbers[a]], columns[numbers[b]]
            xc, xd = columns[numbers[c]], columns[numbers[d]]
            ta = tb = tc = td = np.float32(0)
            for i in range(len(by_row)):
                ta, tb = ta + xa[i] * by_row[i], tb + xb[i] * by_row[i]
                tc, td = tc + xc[i] * by_row[i], td + xd[i] * by_row[i]
            out[k, a], out[k, b] = ta * unit[a] * length, tb * unit[b] * length
            out[k, c], out[k, d] = tc * unit[c] * length, td * unit[d] * length
        place = end
    return longest


@kernel
def place_knots(points: Floats, limit: float, is_knot: Flags) -> float:
    """Mark the corners of a polyline that passes within `limit` of every point. Return how near."""
    products = np.empty((len(points), len(points)))
    for a in range(len(points)):
        for b in range(a + 1):
            products[a, b] = products[b, a] = dot(points[a], points[b], 0, points.shape[1])
    is_knot[0] = is_knot[-1] = True
    start, worst, accepted = 0, 0.0, 0.0
    for end in range(2, len(points)):
        side = products[end, end] - 2 * products[start, end] + products[start, start]
        farthest = 0.0
        for k in range(start + 1, end):
            apart = products[k, k] - 2 * products[k, start] + products[start, start]
            along = products[k, end] - products[k, start] - products[start, end]
            along += products[start, start]
            share = min(max(along / side, 0.0), 1.0) if side > 0 else 0.0
            rounding = 1e-12 * (products[k, k] + products[start, start] + products[end, end])
            farthest = max(farthest, apart - share * (2 * along - share * side) + rounding)
        if farthest <= limit * limit:
            accepted = farthest
        else:
            start, worst, is_knot[end - 1] = end - 1, max(worst, accepted), True
    return float(np.sqrt(max(worst, accepted)))


@kernel
def review(
    gradients: Singles,
    columns: Singles,
    duals: Singles,
    per_bound: Floats,
    sensitivity: Floats,
    doubt: float,
    rounding: float,
    is_member: Flags,
    trend: Floats,
    kkt_ratio: Floats,
) -> int:
    """Count the leading points at which every term outside the working set is surely in bounds.

    `duals` is points × outputs × rows, and `gradients` has their products with the `columns` at
    the knots alone. A product times `per_bound` is a KKT ratio, which a dual's move of length 1
    changes by at most `sensitivity`. A term that a move of `doubt` from the knots could take out of
    bounds is checked at each point, to within `rounding`.
    `kkt_ratio` gets 1 or more for a violator, and else the last two knots' ratios times `trend`.
    """
    valid, n_outputs = len(duals), duals.shape[1]
    largest = np.zeros(len(columns), np.float32)
    for line in range(len(gradients)):
        for j in range(len(columns)):
            largest[j] = max(largest[j], abs(gradients[line, j]))
    for k in range(n_outputs):
        last = len(gradients) - n_outputs + k
        earlier, later = gradients[last - n_outputs if last >= n_outputs else last], gradients[last]
        for j in range(len(columns)):
            guess = abs(trend[0] * earlier[j] + trend[1] * later[j]) * per_bound[j]
            kkt_ratio[j] = max(kkt_ratio[j], guess)
    for j in range(len(columns)):
        is_clear = largest[j] * per_bound[j] + doubt * sensitivity[j] < 1
        for point in range(0 if is_clear | is_member[j] else len(duals)):
            for k in range(n_outputs):
                size = abs(dot_singles(columns[j], duals[point, k]))
                ratio = size * per_bound[j] + rounding * sensitivity[j]
                if ratio >= 1:
                    valid, kkt_ratio[j] = min(valid, point), max(kkt_ratio[j], ratio)
    return valid
