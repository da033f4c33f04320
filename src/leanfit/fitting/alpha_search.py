"""Which alphas a candidate is validated at, when the user names none.

A small problem takes the whole of a fine grid. A larger one walks down a coarse grid, stops once
the validation error has clearly turned up, and then tries the fine grid about its least error.
Where points are dear, it takes fine steps as soon as it nears that, so as not to go far past it.
The points that result depend on the errors alone, and not on how many are solved at a time.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path, join_points
from leanfit.solvers.grid import last_entry_alpha
from leanfit.solvers.select import Solver
from leanfit.threads import cached_property
from leanfit.validation.selection import Scores, standard_error

_SMALL_ROWS, _SMALL_ENTRIES = 500, 50_000
_FEW_TERMS = 40  # under squared loss, whose fits then cost next to nothing at any number of rows
_SMALL_HESSIAN, _LIGHT = 128, 200_000  # coefficients or rows, and entries
_LONG = 10  # rows a coefficient
_MANY_OUTPUTS = 10  # from which a needless point costs more than all the calls that would avoid it
_POINTS_A_DECADE = 2, 3  # of the coarse grid: for ridge, and for a penalty that selects terms
_FINER = 4  # fine steps to a coarse one
_STILL_FALLING = 1e-5  # relative, from one fine point to the next
_FLAT = 1e-4  # relative: where the best point's neighbours are this close, none between can matter
_CLEAR_RISE = 2e-3  # relative; it must also be two standard errors of the paired difference
_STEEP_RISE = 5e-3  # relative; where points are dear, one such is enough to stop at
_RISE_OF_MANY = 1e-3  # for both of those, with many outputs, whose error is mostly beyond any model
_MOST_EXTENSIONS = 10  # decades
_PERFECT = 1e-12, 1e-4  # the share of its largest that a squared error, or another, need reach


@dataclass(frozen=True)
class Curve:
    """Every fit's path, and the held-out errors along it."""

    stretches: list[list[Path]]  # each with every fit; they are joined only when that is asked for
    scores: Scores
    points: Ints  # among all those of the stretches

    @classmethod
    def of(cls, paths: list[Path], scores: Scores) -> Curve:
        return cls([list(paths)], scores, np.arange(len(scores.errors)))

    def take_paths(self) -> list[Path]:
        """Join the stretches and empty them, so that one fit's memory serves for the next."""
        fits = range(len(self.stretches[0]))
        return [join_points([own.pop(0) for own in self.stretches], self.points) for _ in fits]

    @cached_property
    def alphas(self) -> Floats:
        return np.concatenate([paths[FINAL].alphas for paths in self.stretches])[self.points]

    def at(self, points: slice | Ints) -> Curve:
        return Curve(self.stretches, self.scores[points], self.points[points])

    def then(self, later: Curve) -> Curve:
        count = sum(len(paths[FINAL]) for paths in self.stretches)
        points = np.append(self.points, count + later.points)
        return Curve(self.stretches + later.stretches, self.scores.then(later.scores), points)


Validate = Callable[[Floats], Curve]


def search(solver: Solver, grid: Floats, validate: Validate) -> Curve:
    """Return the curve over the range of this fine grid, or over as much of it as matters."""
    if _is_small(solver) or not solver.resumes:
        return extended(solver, validate(grid), validate)
    decades = np.log10(grid[0] / grid[-1])
    count = 1 + round(decades * _POINTS_A_DECADE[solver.regularizer.l1_ratio > 0])
    curve, has_turned = _descend(solver, np.geomspace(grid[0], grid[-1], max(count, 5)), validate)
    if not has_turned or curve.scores.best == 0:
        curve = extended(solver, curve, validate, _STILL_FALLING * _FINER)
    return (_refined_singly if _has_many_outputs(solver) else _refined)(curve, validate)


def extended(
    solver: Solver, curve: Curve, validate: Validate, least_fall: float = _STILL_FALLING
) -> Curve:
    """Add alphas beyond whichever edge of the grid wins, a decade at a time, while it does."""
    count = int(np.clip(round(1 / np.log10(curve.alphas[0] / curve.alphas[1])), 3, 20))
    steps = 10 ** (np.arange(1, count + 1) / count)
    perfect = _PERFECT[not solver.problem.loss.is_quadratic]
    for _ in range(_MOST_EXTENSIONS):
        errors, best = curve.scores.errors, curve.scores.best
        if errors[best] <= perfect * errors[0]:
            break
        if best == len(errors) - 1 and errors[-2] > errors[-1] * (1 + least_fall):
            curve = curve.then(validate(curve.alphas[-1] / steps))
        elif best == 0 and errors[1] > errors[0] * (1 + least_fall):
            if solver.regularizer.l1_ratio:  # its first point has no terms left to lose
                break
            curve = validate(curve.alphas[0] * steps[::-1]).then(curve)
        else:
            break
    return curve


def _is_small(solver: Solver) -> bool:
    problem = solver.problem
    if problem.loss.is_quadratic and problem.n_terms <= _FEW_TERMS:
        return True
    n_rows = problem.design.n_rows
    entries = n_rows * problem.n_terms * problem.loss.n_outputs
    return n_rows <= _SMALL_ROWS and entries <= _SMALL_ENTRIES


def _descend(solver: Solver, grid: Floats, validate: Validate) -> tuple[Curve, bool]:
    """Walk down the grid. Return the curve, and whether it ends where the error turned up."""
    entry = last_entry_alpha(solver)
    design = solver.problem.design
    # On a large sparse table, each point past the least error costs as much as all before it.
    is_dear = design.has_random_access and not design.can_be_dense
    stretch = 1 if is_dear else 2 if design.has_random_access else 8
    steep_rise = _STEEP_RISE if is_dear else np.inf
    if _has_many_outputs(solver):
        stretch, steep_rise = 1, _RISE_OF_MANY
    if not is_dear and _has_cheap_points(solver):
        stretch = len(grid)
    done = max(int(np.count_nonzero(grid > entry)) + 1, 4, stretch)
    curve, checked, may_slow = validate(grid[:done]), 3, is_dear
    while True:
        for end in range(checked, len(curve.alphas) + 1):
            if _has_turned(curve.scores[:end], curve.alphas[end - 1] / entry, steep_rise):
                return curve.at(slice(end)), True
        if done >= len(grid):
            return curve, False
        if may_slow and _nears_least(curve.scores.errors):
            between = np.geomspace(grid[done - 1], grid[done], _FINER + 1)[1:-1]
            grid, may_slow = np.insert(grid, done, between), False
        checked, done = done + 1, done + stretch
        curve = curve.then(validate(grid[checked - 1 : done]))


def _has_many_outputs(solver: Solver) -> bool:
    problem = solver.problem
    return problem.design.has_random_access and problem.loss.n_outputs >= _MANY_OUTPUTS


def _has_cheap_points(solver: Solver) -> bool:
    """Return whether more calls would cost more than the points that an early stop may spare."""
    problem = solver.problem
    n_rows, size = problem.design.n_rows, problem.n_terms * problem.loss.n_outputs
    is_short = n_rows * problem.loss.n_outputs <= _SMALL_HESSIAN
    if solver.regularizer.is_ridge and (problem.loss.is_quadratic or is_short):
        return True
    is_light = size <= _SMALL_HESSIAN if problem.loss.is_quadratic else n_rows * size <= _LIGHT
    # On a long table the error seldom turns up, and a small alpha changes little.
    return is_light and n_rows >= _LONG * size


def _nears_least(errors: Floats) -> bool:
    """Return whether the parabola through three falling errors has turned by the next point."""
    earlier, later = -np.diff(errors[-3:])
    return bool(_CLEAR_RISE * errors[-1] < later < 0.6 * earlier)


def _has_turned(scores: Scores, share_of_entry: float, steep_rise: float) -> bool:
    """Return whether the error is clearly rising, with every real effect already in the model."""
    errors, best = scores.errors, scores.best
    is_steep = errors[-1] / (1 + steep_rise) > errors[best]
    if (best > len(errors) - 3 and not is_steep) or not errors[-1] > errors[-2]:
        return False
    noise = standard_error(scores.by_set[:, -1] - scores.by_set[:, best], scores.weights)
    least = min(_CLEAR_RISE, steep_rise) * errors[best]
    is_clear = errors[-1] - errors[best] > max(2 * noise, least)
    return bool(is_clear and share_of_entry**2 * errors[0] <= errors[best])


def _refined(curve: Curve, validate: Validate) -> Curve:
    """Add the fine points near the minimum of the parabola through the best and its neighbours."""
    errors, best, alphas = curve.scores.errors, curve.scores.best, curve.alphas
    if not 0 < best < len(errors) - 1:
        return curve
    before, after = errors[[best - 1, best + 1]] - errors[best]
    if max(before, after) <= _FLAT * errors[best]:
        return curve
    vertex = _FINER * (before - after) / (2 * (before + after))
    steps = np.delete(np.arange(1 - _FINER, _FINER), _FINER - 1)
    strides = -np.diff(np.log(alphas))
    is_coarse = strides[best - (steps < 0)] > strides.max() / 2  # a side may be fine already
    steps = steps[is_coarse]
    if not len(steps):
        return curve
    steps = np.sort(steps[np.argsort(np.abs(steps - vertex), kind="stable")[: _FINER - 1]])
    ends = alphas[best + np.sign(steps)]
    curve = curve.then(validate(alphas[best] * (ends / alphas[best]) ** (np.abs(steps) / _FINER)))
    return curve.at(np.argsort(-curve.alphas))


def _refined_singly(curve: Curve, validate: Validate) -> Curve:
    """Try the minimum of the parabola through the best and its neighbours, while that promises."""
    for count in range(_FINER - 1):
        errors, best = curve.scores.errors, curve.scores.best
        if not 0 < best < len(errors) - 1:
            break
        near = slice(best - 1, best + 2)
        places, rises = np.log(curve.alphas[near] / curve.alphas[best]), errors[near] - errors[best]
        slopes = rises[::2] / places[::2]
        bend = (slopes[0] - slopes[1]) / (places[0] - places[2])
        if not bend > 0:
            break
        vertex = (places[0] - slopes[0] / bend) / 2
        # Coarse points lie too far apart for the parabola's own promise to be trusted.
        if (bend * vertex**2 if count else rises.max()) <= _FLAT * errors[best]:
            break
        side = places[0 if vertex > 0 else 2]
        step = side * max(vertex / side, 1 / _FINER)
        curve = curve.then(validate(curve.alphas[[best]] * np.exp(step)))
        curve = curve.at(np.argsort(-curve.alphas))
    return curve
