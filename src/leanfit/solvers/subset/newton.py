"""Exact logistic and multinomial fits of many subsets at once, which share each pass."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.problem.design import InMemory, Rows
from leanfit.problem.problem import Problem
from leanfit.solvers.subset.branching import Refit
from leanfit.solvers.subset.record import Subset
from leanfit.solvers.subset.terms import Terms
from leanfit.threads import raise_if_stopped

_CONVERGED = 1e-14  # Newton decrement
_STALLED = 1e-12  # the decrement at which rounding may hide a step's gain
_DAMPING = 1e-13
_MOST_STEPS = 300
_MOST_GATHERED = 3e7  # numbers
_BLOCK = 2**17  # numbers that stay in cache
# Of the subsets at some positions, with some weights: one row each of value, gradient and Hessian.
Measure = Callable[[Ints, Floats], Floats]


class Newton:
    """Minimize the mean log loss plus the ridge, as a share of the loss with no terms.

    Steps are halved until they help, and a fit stops when the Newton decrement is under 1e-14.
    Where a subset separates classes there is no optimum, and that rule stops at large, finite
    weights whose objective is as near to the infimum. Weights are those of the intercept, the
    kept terms and the subset's terms, in that order.
    """

    def __init__(self, problem: Problem, fit: int, terms: Terms) -> None:
        self._design, self._terms = problem.design, terms
        self.has_intercept = problem.intercept == "free"
        self.unit = float(problem.null_objectives[fit])
        if not self.has_intercept:
            self.unit = math.log(problem.loss.n_classes)
        self.n_common = self.has_intercept + len(terms.kept)

    def fit(
        self,
        subsets: list[Subset],
        near: Refit | None,
        deadline: float = math.inf,
        cutoff: float = math.inf,
    ) -> list[Refit]:
        """Start from `near`. A fit ends early at the deadline, or if it will stay above `cutoff`."""
        if not subsets:
            return []
        terms, outputs = self._terms, self._terms.loss.n_outputs
        union = sorted(set().union(*subsets))
        chosen = np.concatenate([terms.kept, terms.candidates[union]])
        # A subset's slots point into: a column of zeros for padding, the ones, and the chosen.
        common = list(range(2 - self.has_intercept, 2 + len(terms.kept)))
        slot_of = {term: 2 + len(terms.kept) + at for at, term in enumerate(union)}
        slots = np.zeros((len(subsets), max(1, len(common) + max(map(len, subsets)))), np.intp)
        for row, subset in zip(slots, subsets, strict=True):
            row[: len(common) + len(subset)] = common + [slot_of[term] for term in subset]
        null = np.zeros((outputs, 2 + len(chosen)))
        null[:, 1] = terms.null_intercepts
        start = null.copy()
        if near is not None:
            start[:, common + [slot_of.get(term, 0) for term in near.terms]] = near.weights
            start[:, 0] = 0
        ridges = np.append([1.0, 0.0], terms.ridge[chosen])[slots]
        null, start = (
            np.moveaxis(w[:, slots], 1, 0).reshape(len(slots), -1) for w in (null, start)
        )
        measure = self._measure(chosen, slots)
        values, floors, weights, hessians = self._descend(
            measure, np.tile(ridges, outputs), null, start, deadline, cutoff
        )
        weights = weights.reshape(len(slots), outputs, -1)
        if outputs > 1:
            weights -= weights.mean(axis=1, keepdims=True)
        costs = _drop_costs(weights, hessians)
        return [
            Refit(
                subset,
                float(values[at]),
                float(floors[at]),
                weights[at, :, : len(common) + len(subset)].copy(),
                costs[at, len(common) : len(common) + len(subset)].copy(),
            )
            for at, subset in enumerate(subsets)
        ]

    def _measure(self, chosen: Ints, slots: Ints) -> Measure:
        design, terms = self._design, self._terms
        if isinstance(design, InMemory) and design.n_rows * len(chosen) <= _MOST_GATHERED:
            gathered = _gather(design.rows, terms, chosen)
            return lambda at, weights: _derivatives(gathered, terms, slots[at], weights)
        return lambda at, weights: design.total(
            partial(_of_rows, terms=terms, chosen=chosen, slots=slots[at], weights=weights),
            width=len(chosen) + 2,
        )

    def _descend(
        self,
        measure: Measure,
        ridges: Floats,
        null: Floats,
        start: Floats,
        deadline: float,
        cutoff: float,
    ) -> tuple[Floats, Floats, Floats, Floats]:
        count, width = start.shape
        weights, steps = null.copy(), start - null
        # A start that is worse than no terms at all is given up.
        values, decrements = np.full(count, 1 + 1e-9), np.full(count, np.inf)
        floors, hessians = np.zeros(count), np.tile(np.eye(width), (count, 1, 1))
        diagonal, live = np.arange(width), np.arange(count)
        for _ in range(_MOST_STEPS):
            raise_if_stopped()
            trial = weights[live] + steps[live]
            sums = measure(live, trial)
            value = (sums[:, 0] + (ridges[live] * trial**2).sum(axis=1) / 2) / self.unit
            helps = (value < values[live]) | (decrements[live] < _STALLED)
            missed, moved = live[~helps], live[helps]
            steps[missed] *= np.where(np.isinf(decrements[missed]), 0, 0.5)[:, None]
            values[missed[np.isinf(decrements[missed])]] = np.inf
            gradient = sums[helps, 1 : 1 + width] + ridges[moved] * trial[helps]
            hessian = sums[helps, 1 + width :].reshape(-1, width, width)
            hessian[:, diagonal, diagonal] *= 1 + _DAMPING
            hessian[:, diagonal, diagonal] += ridges[moved] + 1e-20
            step = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
            decrement = abs((step * gradient).sum(axis=1)) / self.unit
            has_converged = (decrement < _CONVERGED) | (
                (decrement < _STALLED) & (decrement >= decrements[moved])
            )
            reach = 10 + abs(trial[helps]).max(axis=1)  # a flat Hessian throws steps far out
            steps[moved] = step * (reach / np.maximum(abs(step).max(axis=1), reach))[:, None]
            weights[moved], values[moved] = trial[helps], value[helps]
            hessians[moved], decrements[moved] = hessian, decrement
            done = moved[has_converged]
            floors[done] = values[done]
            is_over = np.zeros(len(live), dtype=bool)
            is_over[helps] = has_converged | (value[helps] - 2 * decrement > cutoff)
            live = live[~is_over]
            if not len(live) or time.monotonic() > deadline:
                break
        return np.minimum(values, 1.0), floors, weights, hessians


def _drop_costs(weights: Floats, hessians: Floats) -> Floats:
    """Wald's statistic of each term, summed over the outputs."""
    count, outputs, width = weights.shape
    padded = hessians + 1e-10 * np.eye(outputs * width)
    if outputs > 1:  # a shift of all classes changes nothing, and must not count as spread
        padded += np.tile(np.eye(width), (outputs, outputs))
    spreads = np.linalg.inv(padded).diagonal(axis1=1, axis2=2).reshape(count, outputs, width)
    return (weights**2 / spreads).sum(axis=1)


def _gather(rows: Rows, terms: Terms, chosen: Ints) -> tuple[Floats, Floats, Floats]:
    shares = terms.weights(rows)
    used = np.flatnonzero(shares)
    columns = np.zeros((2 + len(chosen), len(used)))
    columns[1], columns[2:] = 1, terms.columns(rows, chosen)[:, used]
    return columns, rows.y[used], shares[used]


def _of_rows(rows: Rows, terms: Terms, chosen: Ints, slots: Ints, weights: Floats) -> Floats:
    return _derivatives(_gather(rows, terms, chosen), terms, slots, weights)


def _derivatives(
    gathered: tuple[Floats, Floats, Floats], terms: Terms, slots: Ints, weights: Floats
) -> Floats:
    columns, y, shares = gathered
    width = weights.shape[1]
    length = max(512, _BLOCK // width)
    batch = max(1, _BLOCK // (width * max(1, min(length, len(y)))))
    sums = np.zeros((len(slots), 1 + width + width**2))
    for first in range(0, len(y), length):
        raise_if_stopped()
        run = slice(first, first + length)
        targets = terms.loss.targets(y[run])
        for at in range(0, len(slots), batch):
            some = slice(at, at + batch)
            sums[some] += _block_sums(
                columns[slots[some], run], targets, shares[run], weights[some]
            )
    return sums


def _block_sums(columns: Floats, targets: Floats, shares: Floats, weights: Floats) -> Floats:
    count, width, _ = columns.shape
    outputs, transposed = len(targets), columns.transpose(0, 2, 1)
    losses, residuals, means, curvatures = pointwise(
        weights.reshape(count, outputs, width) @ columns, targets
    )
    own = (columns[:, None] * (curvatures * shares)[:, :, None]).reshape(count, outputs * width, -1)
    hessians = own = own @ transposed
    if outputs > 1:
        tilted = columns[:, None] * (means * np.sqrt(shares))[:, :, None]
        tilted = tilted.reshape(count, outputs * width, -1)
        hessians = -tilted @ tilted.transpose(0, 2, 1)
        for first in range(0, outputs * width, width):
            at = slice(first, first + width)
            hessians[:, at, at] = own[:, at]
    parts = losses @ shares, (residuals * shares) @ transposed, hessians
    return np.hstack([part.reshape(count, -1) for part in parts])


def pointwise(predictor: Floats, targets: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each row's loss, and for each output its residual, mean and curvature, from one `exp`."""
    if len(targets) == 1:
        odds = np.exp(-abs(predictor))
        likelier = 1 / (1 + odds)
        means = np.where(predictor > 0, likelier, odds * likelier)
        losses = np.maximum(predictor * (1 - 2 * targets), 0) - np.log(likelier)
        return losses[..., 0, :], means - targets, means, odds * likelier**2
    shifted = predictor - predictor.max(axis=-2, keepdims=True)
    odds = np.exp(shifted)
    totals = odds.sum(axis=-2, keepdims=True)
    means = odds / totals
    losses = np.log(totals[..., 0, :]) - (shifted * targets).sum(axis=-2)
    return losses, means - targets, means, means * ((1 - np.eye(len(targets))) @ means)
