"""Paths by Newton's method with conjugate gradients: continuation, warm starts and screening."""

from __future__ import annotations

import math
from weakref import WeakKeyDictionary

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats, Ints
from leanfit.lanes import LANES
from leanfit.problem.column_store import ColumnStore
from leanfit.problem.design import InMemory
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import Method, has_gram
from leanfit.solvers.newton_cg.newton import Newton
from leanfit.solvers.newton_cg.objective import Objective, Point
from leanfit.solvers.newton_cg.preconditioner import LeadingColumns
from leanfit.solvers.newton_cg.rows import RowState
from leanfit.solvers.proximal_newton import ProximalNewton
from leanfit.solvers.proximal_newton.costs import Costs
from leanfit.threads import parallel_map

_LEAST_SIZE, _LEAST_ROWS = 300, 500  # coefficients and rows, below which other methods are quick
_MANY_COEFFICIENTS = 800  # of several outputs, whose Hessian is then dear to sum as well
_PASSES = 5, 18  # that a factoring must cost: for a ridge, and for a penalty that selects terms
_REDUCTION = 1e4  # a path's cost for each entry, where a reduction costs the terms cubed
_LEAST_STRIDE = 0.4  # of one alpha to the last, where terms enter
_PASSING_TOL = 1e-3  # at a point that only leads to another
_SCREENING = 0.2  # how fast a gradient is taken to grow as alpha falls; the strong rule has 1
_MARGIN = 0.02  # likewise, whatever the stride
_NEWCOMERS = 200  # that may join a working set at once, beside twice its size
_HISTORY = 4, 2  # points that a guess comes from: on a smooth path, and on one with kinks
_KEPT_RATIOS = 4  # levels, since a search comes back to refine its best
_RIDGE_ENTRY = 1e3  # times the first alpha: where a ridge is taken to leave nothing
# A sparse design's store is slow to make and small, so its penalties share it.
_STORES: WeakKeyDictionary[InMemory, dict[tuple[int, bool], ColumnStore]] = WeakKeyDictionary()


class NewtonCG(Method):
    """Truncated proximal Newton steps, which need only products with the terms.

    The method is the inexact one of Lee, Sun and Saunders (2014). Each quadratic model is minimized
    by projected conjugate gradients, on a working set that a strong rule begins (Tibshirani et al.,
    2012) and the KKT conditions correct. Six fits share each walk over the entries, as SIMD lanes.
    Conjugate gradients only steer, so they may multiply in single precision.

    With φⱼ the elastic net about `toward`, and infinite beyond the bounds, it solves

        P(w) = mean loss(offset + Z w) + Σ φⱼ(wⱼ)
        D(θ) = -mean(loss*(-θ) + θ offset) - Σ φⱼ*(mean θ zⱼ)

    The dual point θ is the residual that the last step expected. It is projected until its products
    with the free terms and intercepts vanish to rounding, and is then shrunk until the lasso's
    constraints hold on every term. A fit stops when `P - D` is within `tol`. If it gives up sooner
    it reports that gap, or P itself where θ could not be made feasible.
    """

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        return problem.design.has_random_access and regularizer.is_separable

    @staticmethod
    def suits(problem: Problem, regularizer: Regularizer) -> bool:
        """Take over where factoring a Hessian would cost several passes over the rows."""
        design, loss = problem.design, problem.loss
        size = loss.n_outputs * (problem.n_terms + 1)
        if loss.is_quadratic:
            return regularizer.is_ridge and _is_too_thin_to_reduce(problem)
        if not loss.is_self_concordant:
            return False
        if size < _LEAST_SIZE or design.n_rows < _LEAST_ROWS:
            return False
        is_wide = design.can_be_dense and design.n_rows < problem.n_terms
        if loss.n_outputs > 1 and not is_wide and not ProximalNewton.suits(problem, regularizer):
            return True  # a working set's Hessian would grow with the square of the outputs
        is_short = design.n_rows < min(2 * size, 10 * problem.n_terms)
        if regularizer.l1_ratio and design.can_be_dense and is_short:
            return False  # few terms will be in use, and their own Hessian is small
        costs = Costs.of(problem, problem.n_fits)
        is_many = loss.n_outputs > 1 and size > _MANY_COEFFICIENTS
        if is_many and regularizer.l1_ratio == 1 and ProximalNewton.suits(problem, regularizer):
            return False  # a lasso keeps its factor from one alpha to the next
        return is_many or costs.factor > _PASSES[regularizer.l1_ratio > 0] * costs.gradient

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        design, form = problem.in_memory, (problem.loss.n_outputs, problem.intercept == "free")
        known = _STORES.setdefault(design, {}) if design.is_sparse else {}
        if form not in known:
            known[form] = ColumnStore(design, *form)
        store, leading = known[form], LeadingColumns(known[form])
        _ = problem.null_objectives, problem.null_intercepts, problem.scaling
        self._groups = parallel_map(
            lambda fits: _Group(Objective(problem, regularizer, store, fits), leading, fits),
            np.array_split(np.arange(problem.n_fits), -(-problem.n_fits // LANES)),
        )

    def solve(self, alphas: Floats) -> list[Path]:
        by_group = parallel_map(lambda group: group.solve(alphas), self._groups)
        return [path for paths in by_group for path in paths]


def _is_too_thin_to_reduce(problem: Problem) -> bool:
    """Return whether products cost less than reducing each fit's Gram matrix, as on words."""
    design, n_terms = problem.in_memory, problem.n_terms
    if design.can_be_dense or design.is_coded or not has_gram(problem):
        return False
    n_entries = design.n_rows * (design.stored_width + 1)
    return problem.is_regression and problem.n_fits > 1 and n_terms**3 > _REDUCTION * n_entries


class _Group:
    """Some fits that move side by side, and the points that they have reached.

    A point's *level* is the mean logarithm of its alphas.
    """

    def __init__(self, objective: Objective, leading: LeadingColumns, fits: Ints) -> None:
        self._objective, self._fits, self._rows = objective, fits, RowState(objective)
        self._newton = Newton(objective, leading, self._rows)
        self._always = objective.coordinates_of(objective.l1 == 0)
        self._solved: dict[float, Point] = {}
        self._ratios: dict[float, Floats] = {}  # the KKT ratios at the latest few levels

    @np.errstate(invalid="ignore", over="ignore")  # a step may overflow before it is shortened
    def solve(self, alphas: Floats) -> list[Path]:
        points, tol = [], self._objective.problem.tol
        for wanted in np.ascontiguousarray(alphas[self._objective.fits].T):
            points.append(self._reach(wanted, tol) if wanted.all() else self._unpenalized(tol))
            if FINAL in self._fits:
                progress.report("Fitting", len(points) / alphas.shape[1])
        return self._objective.paths(points, len(self._fits))

    def _unpenalized(self, tol: float) -> Point:
        start = self._start(np.zeros(LANES))
        live = self._objective.coordinates_of(self._objective.is_live)
        coordinates = np.union1d(live, start.coordinates)
        guess = start.coef_of(coordinates)
        return self._newton.minimize(start.alphas, coordinates, guess, start, tol)[0]

    def _reach(self, alphas: Floats, tol: float) -> Point:
        """Solve, by way of other alphas if too many terms would enter at once."""
        level = float(np.log(alphas).mean())
        if not self._solved:
            start = self._start(alphas)
            entry = _RIDGE_ENTRY
            if self._objective.has_l1:
                entry = self._kkt_ratios(start).max() or 1.0
            self._solved[level + math.log(entry)] = start._replace(alphas=alphas * entry)
        if self._objective.has_l1:
            distance = self._nearest(level)[-1] - level
            count = int(np.ceil(distance / -np.log(_LEAST_STRIDE)))
            for left in range(count - 1, 0, -1):
                above = distance * left / count
                self._solve(alphas * np.exp(above), level + above, max(tol, _PASSING_TOL))
        return self._solve(alphas, level, tol)

    def _solve(self, alphas: Floats, level: float, tol: float) -> Point:
        known = self._nearest(level)
        near = self._solved[known[-1]]
        is_chosen = np.zeros(len(self._objective.lower), dtype=bool)
        if self._objective.has_l1:
            ratios = self._ratios.get(known[-1])
            ratios = self._kkt_ratios(near) if ratios is None else ratios
            stride = np.exp(-abs(known[-1] - level))
            is_chosen = ratios >= stride * (1 - _MARGIN) - _SCREENING * (1 - stride)
            # After a long stride the rule lets in most terms, and the strongest do as well.
            is_chosen[near.coordinates], room = False, _NEWCOMERS + 2 * len(near.coordinates)
            if np.count_nonzero(is_chosen) > room:
                is_chosen &= ratios >= np.partition(ratios[is_chosen], -room)[-room]
        is_chosen[near.coordinates] = is_chosen[self._always] = True
        coordinates = np.flatnonzero(is_chosen)
        guess = self._extrapolate(known, level, coordinates)
        point, ratios = self._newton.minimize(alphas, coordinates, guess, near, tol)
        self._solved[level], self._ratios[level] = point, ratios
        self._ratios = dict(list(self._ratios.items())[-_KEPT_RATIOS:])
        return point

    def _nearest(self, level: float) -> list[float]:
        """Return the few nearest levels that are solved, with the nearest last."""
        levels, count = np.array(list(self._solved)), _HISTORY[self._objective.has_l1]
        return levels[np.argsort(-np.abs(levels - level))[-count:]].tolist()

    def _start(self, alphas: Floats) -> Point:
        coordinates, coef = self._objective.start()
        loss = self._rows.start_at(self._objective.store.select(coordinates), coef)
        return Point(alphas, coordinates, coef, loss, np.full(LANES, np.inf))

    def _kkt_ratios(self, point: Point) -> Floats:
        store = self._objective.store
        self._rows.start_at(store.select(point.coordinates), point.coef)
        return self._objective.kkt_ratios(self._rows.neg_gradient(store.everything), point.alphas)

    def _extrapolate(self, known: list[float], level: float, coordinates: Ints) -> Floats:
        """Guess the coefficients from known points, with the nearest one's signs and zeros."""
        objective, nodes = self._objective, np.array(known) - level
        # A lasso's path is nearly straight in alpha itself, and a ridge's is smoother in its log.
        blend = _blend(np.expm1(nodes) if objective.has_l1 else nodes)
        coefs = [self._solved[each].coef_of(coordinates) for each in known[-len(blend) :]]
        guess = blend[-1] * coefs[-1]
        for share, coef in zip(blend[:-1], coefs[:-1], strict=True):
            guess += share * coef
        if objective.has_l1:
            is_smooth = objective.l1.take(coordinates % objective.store.width, axis=0) == 0
            guess *= is_smooth | (guess * coefs[-1] > 0)
        if objective.has_bounds:
            guess = guess.clip(
                objective.lower[coordinates, None], objective.upper[coordinates, None]
            )
        return guess


def _blend(nodes: Floats) -> Floats:
    """Return Lagrange's weights at 0 for the nodes, or for as many of the last as is safe."""
    if len(nodes) == 1 or nodes[-1] == 0:
        return np.ones(1)
    apart = nodes[:, None] - nodes - np.diag(nodes)
    blend = np.prod(-nodes / apart, axis=1)
    return blend if np.abs(blend).sum() < 2 * 2 ** len(nodes) else _blend(nodes[1:])
