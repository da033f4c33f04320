"""What rounding can hide from a solver's duality gap, and the checks that every path must pass.

A solver takes its dual point to be feasible, which it is only to within the rounding of a gradient.
That matters where the penalty is tiny and the terms are nearly dependent, for then the optimum can
lie far away along a direction that no Hessian resolves. Coefficients here are at unit norm.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from leanfit.arrays import Flags, Floats
from leanfit.losses import Loss
from leanfit.losses.elementary import LARGEST_EXPONENT
from leanfit.problem.design import Rows, dense
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import Method, has_spectrum
from leanfit.solvers.spectrum import orthonormal_basis

_EPSILON = np.finfo(float).eps
_NOISE = 9 * _EPSILON  # in a gradient, for each unit of the coefficients
_ROUNDED = 1 / 4  # the share of that which rounding takes; the rest is the solvers' margin
_NEGLIGIBLE = 1e-10  # of the null objective, by a bound that takes every rounding at its worst
_WILDEST = 1e15  # beside a cell so much larger, centring has rounded a column's others away
_RESOLVED = 3e7  # beside one so much larger, a Hessian takes them for a constant
_FEW = 5_000  # coefficients in a path, which are quicker copied than looped over
_USUAL_TOL, _UNPROVED = 1e-8, 1e-2


class Confinement:
    """How far the penalty lets the optimum stray, which its weakest term decides."""

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        self._problem, scaling = problem, problem.scaling
        l1, l2 = regularizer.strengths(scaling.scale / scaling.norm)
        is_live = scaling.is_live & np.isfinite(regularizer.factors)
        is_held = is_live & ~regularizer.is_free
        if regularizer.matrix is not None:  # which may miss any direction
            l1 = l2 = np.zeros(l1.shape)
        self.l1, self.l2 = (
            one.min(axis=1, where=is_held, initial=np.inf, keepdims=True) for one in (l1, l2)
        )
        self._has_free = bool((is_live & ~is_held).any())

    def farthest_move(self, alpha: float) -> float:
        """Bound the root mean square move of the predictor from any fit's iterate to its optimum.

        At both, `alpha * Ω` is at most the null objective. Where no penalty acts there is no such
        bound, and this is as far as makes any cell that rounding has spared show in the gap.
        """
        problem, null = self._problem, self._problem.null_objectives[:, None]
        unheld = _WILDEST * max(problem.tol, _USUAL_TOL)
        with np.errstate(all="ignore"):
            by_l2 = np.sqrt(2 * null * problem.n_terms / (alpha * self.l2))
            move = 4 * float(np.fmin(null / (alpha * self.l1), by_l2).max()) + LARGEST_EXPONENT
        return max(move, unheld * self._has_free) if move < 1e100 else unheld


class Guarded(Method):
    """An iterative method, whose gaps are raised to what rounding in a gradient could hide.

    Where that rounding is v, either of two bounds will do. The penalty's is the cost of shrinking
    the dual point until it is surely feasible. The terms' is `(v / σ)² / 2` for squared loss, and
    else `v / σ`, with σ their least singular value. That is found only if the first is too large.
    It does not hold beside a wild cell whose row may lose its curvature.
    """

    def __init__(self, method: Method) -> None:
        super().__init__(method.problem, method.regularizer)
        self._method, self._confinement = method, Confinement(self.problem, self.regularizer)
        # Newton steps solve to the last digit, but sweeps stop anywhere within their margin.
        self._rounded = _ROUNDED + (not self.regularizer.is_separable)
        self._conditioning: dict[int, tuple[float, bool]] = {}

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        """Leave out the large sparse problems, whose solver measures its own dual's rounding."""
        return has_spectrum(problem)

    @property
    def resumes(self) -> bool:
        return self._method.resumes

    def solve(self, alphas: Floats) -> list[Path]:
        problem, paths = self.problem, self._method.solve(alphas)
        null, curvature = problem.null_objectives[:, None], problem.null_curvature
        with np.errstate(all="ignore"):
            sizes = _sizes(paths, problem.scaling.norm)
            noise = _NOISE * (curvature * sizes + np.sqrt(2 * curvature * null))
            by_penalty = self._rounded * noise * sizes / null
            shrinkage = noise / (alphas * self._confinement.l1)
            by_l2 = noise**2 / (alphas * self._confinement.l2 * null)
            hidden = np.fmin(by_penalty + shrinkage**2, by_l2)
        hidden[np.isnan(hidden) | (hidden > 1)] = np.inf
        doubtful = np.flatnonzero(hidden.max(axis=1) > max(problem.tol, _NEGLIGIBLE)).tolist()
        problem.design.each(self._condition, doubtful, np.inf if doubtful else 0)
        for fit in doubtful if doubtful and not self._is_wild.any() else ():
            own = self._by_terms(fit, paths[fit], noise[fit], sizes[fit])
            hidden[fit] = np.fmin(hidden[fit], own)
            is_open = (hidden[fit] > max(problem.tol, _NEGLIGIBLE)) & (shrinkage[fit] < 1)
            if problem.loss.is_quadratic and is_open.any():
                # Shrinking the residual costs a share of the fit's own loss, which may be tiny.
                shares = problem.folds.train[fit] / problem.total_weights[fit]
                path = paths[fit][np.flatnonzero(is_open)]
                measure = partial(_losses, loss=problem.loss, path=path, shares=shares)
                left = problem.design.total(measure, width=4 * path.intercepts.size, split=None)
                own = by_penalty[fit, is_open] + shrinkage[fit, is_open] ** 2 * left / null[fit]
                hidden[fit, is_open] = np.fmin(hidden[fit, is_open], own)
            if self._conditioning[fit][0] >= _RESOLVED:
                # A fit that is unproved along a direction that no Hessian resolves may be far off.
                hidden[fit, hidden[fit] > max(problem.tol, _USUAL_TOL)] = np.inf
        if self.regularizer.is_free.any() and self._is_wild[self.regularizer.is_free].any():
            hidden[:] = np.inf
        return _raised(paths, hidden)

    @cached_property
    def _is_wild(self) -> Flags:
        problem = self.problem
        if problem.loss.is_quadratic:
            return np.zeros(problem.n_terms, dtype=bool)
        return problem.design.total(_has_wild_cell, np.logical_or, width=4 * problem.n_terms)

    def _condition(self, fit: int) -> None:
        """Find `1 / σ`, and whether some of the terms are exactly dependent."""
        if fit not in self._conditioning:
            terms = self.problem.live_terms(fit, self.regularizer)
            basis = orthonormal_basis(self.problem, fit, terms)
            self._conditioning[fit] = basis.amplification, len(basis.directions) < len(terms)

    def _by_terms(self, fit: int, path: Path, noise: Floats, sizes: Floats) -> Floats:
        problem, (amplification, is_dependent) = self.problem, self._conditioning[fit]
        null, curvature = problem.null_objectives[fit], problem.null_curvature
        with np.errstate(all="ignore"):
            # Along a direction that no Hessian resolves, a solver leaves all of its margin unused.
            noise = noise * max(self._rounded, amplification >= _RESOLVED)
            if not self.regularizer.is_separable:  # each group may use up a margin of its own
                noise = noise * np.sqrt(problem.n_terms)
            share = noise * amplification / np.sqrt(2 * curvature * null)
            hidden = share**2 if problem.loss.is_quadratic else share
            if is_dependent:  # a move that changes no prediction can still lower the penalty
                paid = path.alphas * self.regularizer.omega(path, problem.scaling.scale[fit])
                hidden += np.minimum(paid, noise * sizes) / null
        return np.where(hidden < 1, hidden, np.inf)


def checked(problem: Problem, regularizer: Regularizer, paths: list[Path]) -> list[Path]:
    """Return finite paths, whose gaps allow for the rounding of the coefficients themselves."""
    scaling = problem.scaling
    with np.errstate(all="ignore"):
        blur = _EPSILON * _sizes(paths, np.abs(scaling.centre) + scaling.norm)
        floors = 2 * problem.null_curvature * blur * (blur / problem.null_objectives[:, None])
        gaps = np.array([path.gaps for path in paths])
        sums = blur + np.array([path.intercepts for path in paths]).sum(axis=2)
    if (gaps < -_NEGLIGIBLE).any():
        raise AssertionError(
            f"A solver gave the duality gap {np.nanmin(gaps):.2g}, and none can be negative. "
            "This is a bug in leanfit, or in a loss that goes below 0."
        )
    if not (np.isfinite(sums).all() and (gaps >= 0).all()):
        paths = [
            _finite(problem, regularizer, fit, path, np.isfinite(sums[fit]))
            for fit, path in enumerate(paths)
        ]
    # The solvers' bounds are made for points near the optimum, and may fail for one that gave up.
    floors[gaps > max(_UNPROVED, problem.tol)] = np.inf
    return _raised(paths, floors)


def _finite(
    problem: Problem, regularizer: Regularizer, fit: int, path: Path, is_finite: Flags
) -> Path:
    """Put the last finite point, or else the null fit, in place of each that is not finite."""
    rest = regularizer.rest(problem.loss.n_outputs)[None, :, path.columns]
    null = problem.path(fit, np.zeros(1), path.columns, rest, np.zeros(1))
    last = np.maximum.accumulate(np.where(is_finite, 1 + np.arange(len(path)), 0))
    coef = np.concatenate([null.coef, path.coef])[last]
    intercepts = np.concatenate([null.intercepts, path.intercepts])[last]
    gaps = np.where(is_finite & ~np.isnan(path.gaps), np.maximum(path.gaps, 0), np.inf)
    return Path(path.alphas, path.columns, coef, intercepts, gaps)


def _losses(rows: Rows, loss: Loss, path: Path, shares: Floats) -> Floats:
    losses = loss.derivatives(rows.predictor(path), rows.y)[0]
    return losses @ (rows.sample_weight * shares[rows.row_blocks])


def _has_wild_cell(rows: Rows) -> Flags:
    """Return by term whether a cell dwarfs the median of those that are off the term's median."""
    X = dense(rows.X)
    apart = np.sort(np.abs(X - np.quantile(X, 0.5, axis=0, method="lower")), axis=0)
    middle = len(X) - 1 - np.count_nonzero(apart, axis=0) // 2
    return apart[-1] > _RESOLVED * apart[middle, np.arange(X.shape[1])]


def _sizes(paths: list[Path], units: Floats) -> Floats:
    """Return the 1-norm of the coefficients times their units, as fits × points."""
    columns = paths[0].columns
    if paths[0].coef.size <= _FEW and all(path.columns is columns for path in paths):
        coef = np.abs([path.coef for path in paths])
        return (coef.swapaxes(1, 2) @ units[:, None, columns, None]).sum(axis=(1, 3))
    pairs = zip(paths, units, strict=True)
    return np.array(
        [np.abs(one.coef).swapaxes(0, 1) @ unit[one.columns] for one, unit in pairs]
    ).sum(axis=1)


def _raised(paths: list[Path], floors: Floats) -> list[Path]:
    counts = floors > _NEGLIGIBLE
    if not counts.any():
        return paths
    pairs = zip(paths, np.where(counts, floors, 0), strict=True)
    return [replace(path, gaps=np.maximum(path.gaps, floor)) for path, floor in pairs]
