"""The unpenalized refit of each point's terms, which the relaxed lasso blends with that point."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.problem.folds import FINAL
from leanfit.problem.kernels.active_set import Quadratic, follow_path
from leanfit.problem.path import Path, join_points
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.problem.subproblems import ElasticNetSubproblems, Strengths, Subproblems
from leanfit.solvers.proximal_newton import ProximalNewton
from leanfit.threads import raise_if_stopped, stop_flag

MOST_REFITTED = 1_000  # coefficients, over all outputs unless the loss is quadratic
_RIDGE = 1e-12  # on terms of unit norm: it picks the least of equally good fits, and a finite one


def count_refittable(problem: Problem, regularizer: Regularizer, paths: list[Path]) -> int:
    """Return how many leading points have fewer terms than rows, and not too many, in every fit."""
    n_rows = problem.design.n_rows * problem.total_weights / problem.block_variances.weight.sum()
    most = MOST_REFITTED // (1 if problem.loss.is_quadratic else problem.loss.n_outputs)
    is_small = [
        _supports(problem, regularizer, path).any(axis=1).sum(axis=1) <= min(most, rows - 2)
        for path, rows in zip(paths, n_rows, strict=True)
    ]
    return int(np.append(np.all(is_small, axis=0), False).argmin())


def refits(problem: Problem, regularizer: Regularizer, paths: list[Path]) -> list[Path]:
    """Return each fit's path with the penalty taken off the terms that each point uses.

    The bounds stay. A set of terms that recurs along a path is fitted once.
    """
    columns = np.unique(np.concatenate([path.columns for path in paths]))
    widest = max(len(path.trimmed().columns) for path in paths)
    shares_passes = not problem.design.has_random_access or len(columns) <= 1.5 * widest
    if shares_passes and not problem.loss.is_quadratic:
        return _refit(problem, regularizer, paths)
    return problem.design.each(
        lambda fit: _refit(problem.only(fit), regularizer, paths[fit : fit + 1])[0],
        range(problem.n_fits),
        np.inf,
    )


def _refit(problem: Problem, regularizer: Regularizer, paths: list[Path]) -> list[Path]:
    paths = [path.trimmed() for path in paths]
    is_offset = regularizer.rest(problem.loss.n_outputs).any(axis=0)
    terms = np.unique(np.concatenate([np.flatnonzero(is_offset), *(p.columns for p in paths)]))
    if not len(terms):
        return paths
    distinct, places = [], []
    for path in paths:
        supports = _supports(
            problem, regularizer, replace(path, columns=terms, coef=path.coef_of(terms))
        )
        is_new = np.append(True, (supports[1:] != supports[:-1]).any(axis=(1, 2)))
        distinct.append(supports[is_new])
        places.append(is_new.cumsum() - 1)
    own = regularizer.select(terms)
    if problem.loss.is_quadratic:
        found = [_on_moments(problem, own, terms, distinct[0])]
    else:
        found = _by_newton(problem.select(terms), own, distinct)
    return [
        replace(refit[at], alphas=path.alphas, columns=terms)
        for refit, at, path in zip(found, places, paths, strict=True)
    ]


def _supports(problem: Problem, regularizer: Regularizer, path: Path) -> Flags:
    """Return points × outputs × columns: which coefficients the penalty has let go."""
    moves = path.coef != regularizer.rest(problem.loss.n_outputs)[:, path.columns]
    if problem.loss.is_shift_invariant:  # a term's effect lies in its differences between classes
        return np.broadcast_to(moves.any(axis=1, keepdims=True), moves.shape)
    return moves


def _on_moments(problem: Problem, regularizer: Regularizer, terms: Ints, supports: Flags) -> Path:
    count, norm, null = (
        len(terms),
        problem.scaling.norm[FINAL, terms],
        problem.null_objectives[FINAL],
    )
    gram = problem.gram_of(FINAL, terms)
    hessian, targets = gram[:count, :count] / norm / norm[:, None], gram[count:, :count] / norm
    rest = regularizer.rest(len(targets)) * norm
    pulls = targets - rest @ hessian
    lower, upper = (side * norm - rest for side in regularizer.bounds)
    coef, gaps = np.zeros(supports.shape), np.zeros(supports.shape[:2])
    for point, output in np.ndindex(gaps.shape):
        raise_if_stopped()
        if not len(own := np.flatnonzero(supports[point, output])):
            continue
        if not output or (supports[point, output] != supports[point, output - 1]).any():
            block = hessian.take(own, axis=0).take(own, axis=1)
        zeros, ridge = np.zeros(len(own)), np.full(len(own), _RIDGE)
        bounds = lower[output, own], upper[output, own]
        model = Quadratic(block, pulls[output, own], zeros, zeros, ridge, *bounds)
        out, gap = np.zeros((1, len(own))), gaps[point, output : output + 1]
        follow_path(
            model, np.ones(1), null, problem.tol, stop_flag(), np.empty(block.shape), out, gap
        )
        coef[point, output, own] = out[0]
    path = problem.path(FINAL, np.zeros(len(coef)), terms, (coef + rest) / norm, gaps.sum(axis=1))
    return regularizer.snapped(replace(path, columns=np.arange(count)))


def _by_newton(problem: Problem, regularizer: Regularizer, supports: list[Flags]) -> list[Path]:
    """Step through all the fits' sets of terms together, each time from the fit before."""
    method, steps = _Refits(problem, regularizer), []
    for step in range(max(map(len, supports))):
        method.supports.allow(np.array([own[min(step, len(own) - 1)] for own in supports]))
        # Any falling alphas will do. They tell the method which solved point is the nearest.
        steps.append(method.solve(np.full((problem.n_fits, 1), 1 - step * 1e-4)))
    paths = [regularizer.snapped(join_points(own)) for own in zip(*steps, strict=True)]
    if not problem.loss.is_shift_invariant:
        return paths
    is_free = np.isinf(regularizer.bounds).all(axis=0) & (regularizer.toward is None)
    return [
        replace(
            path,
            coef=path.coef - path.coef.mean(axis=1, keepdims=True) * is_free,
            intercepts=path.intercepts - path.intercepts.mean(axis=1, keepdims=True),
        )
        for path in paths
    ]


class _Supports(ElasticNetSubproblems):
    """No penalty on the coordinates that are allowed to move. Bounds hold the others at rest."""

    def __init__(self, given: Strengths) -> None:
        is_dropped = np.isinf(given.l1)
        self._rest = np.clip(given.toward, given.lower, given.upper)
        self._lower, self._upper = given.lower, given.upper
        l1, l2 = np.where(is_dropped, np.inf, 0), np.where(is_dropped, 0, _RIDGE)
        super().__init__(Strengths(l1, l2, self._rest, self._lower.copy(), self._upper.copy()))

    def allow(self, supports: Flags) -> None:
        moves = np.pad(supports, [(0, 0), (0, 0), (0, 1)], constant_values=True)
        moves = moves.reshape(len(moves), -1)
        self.strengths.l2.reshape(*supports.shape[:2], -1)[..., -1] = 0  # of the intercepts
        self.strengths.lower[:] = np.where(moves, self._lower, self._rest)
        self.strengths.upper[:] = np.where(moves, self._upper, self._rest)

    def values(self, fits: Ints, coef: Floats) -> Floats:
        is_out = (
            (self.strengths.lower == self.strengths.upper)[fits] & (coef != self._rest[fits])
        ).any(axis=1)
        return np.where(is_out, np.inf, super().values(fits, coef))

    def project(self, fits: Ints, guess: Floats, known: Floats) -> Floats:
        """The refits jump from one set of terms to the next, so nothing is extrapolated."""
        return super().project(fits, known, known)


class _Refits(ProximalNewton):
    def _subproblems(self, strengths: Strengths, scale: Floats) -> Subproblems:
        self.supports = _Supports(strengths)
        return self.supports
