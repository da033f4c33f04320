"""Proximal Newton steps at one alpha, and the duality gap that ends them."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.lanes import LANES
from leanfit.solvers.kernels import projected_cg
from leanfit.solvers.kernels.lane_hessian import Hessian
from leanfit.solvers.kernels.preconditioner import Preconditioner
from leanfit.solvers.kernels.projected_cg import Goal
from leanfit.solvers.kernels.separable import Separable, penalty_gap, penalty_value
from leanfit.solvers.newton_cg.objective import Objective, Point, regrouped
from leanfit.solvers.newton_cg.preconditioner import CurvatureSums, LeadingColumns
from leanfit.solvers.newton_cg.rows import ONES, RowState
from leanfit.solvers.newton_cg.screen import Screen
from leanfit.threads import raise_if_stopped, stop_flag

_MOST_STEPS, _MOST_BACKTRACKS = 200, 50
_MOST_PRODUCTS = 5_000  # at one alpha
_MOST_ROUNDED = 250  # products in one step, past which rounding would delay conjugate gradients
_STALE = 30  # products, after which the preconditioner's sums are made anew if need be
_NEARLY = 0.98  # the KKT ratio that earns a place when the working set is revised
_SETTLED = 0.1  # a move of the predictor that hardly changes a row's curvature
_EARLY_STEPS = 2  # after which the working set only grows, so that it cannot cycle
_REVISION_STEPS = 3  # from one look at the whole gradient to the next, after those
_NEGLIGIBLE = 0.1  # of the gap that is wanted: an expected error that a sample of rows may check
_CAUTION = 3  # on a model's expected error, since a close solve of a poor model is wasted


class Newton:
    """The iterate of a group of fits, and what one alpha learns for the next."""

    def __init__(self, objective: Objective, leading: LeadingColumns, rows: RowState) -> None:
        self._objective, self._leading, self._rows = objective, leading, rows
        loss = objective.problem.loss
        self._is_quadratic, self._is_smooth = loss.is_quadratic, loss.is_self_concordant
        self._shrink_cost = 0.0 if self._is_smooth else float(LANES)
        self._nonlinearity = 0.0 if self._is_quadratic else 1.0
        self._screen = Screen(objective, rows)
        self._sums: CurvatureSums | None = None
        self._age, self._most_products = 0, _MOST_PRODUCTS
        self._is_ill_conditioned = False

    def minimize(
        self, alphas: Floats, coordinates: Ints, guess: Floats, near: Point, tol: float
    ) -> tuple[Point, Floats]:
        """Start from `guess`, or from `near` where that is lower, and revise the working set.

        This returns the point, and every coordinate's KKT ratio there.
        """
        objective, rows = self._objective, self._rows
        self._alphas, self._wanted, self._products = alphas, tol * objective.null, 0
        self._is_screened = objective.has_l1 and bool(alphas.all())
        self._set_working(coordinates)
        _, chosen, penalty, _ = self._working
        self._accept(guess, rows.start_at(chosen, guess))
        safe = near.coef_of(coordinates)
        is_worse = ~(self._value <= near.loss + penalty_value(penalty, safe))
        if is_worse.any():
            guess = np.where(is_worse, safe, guess)
            self._accept(guess, rows.start_at(chosen, guess))
        neg_gradient, strictness, gaps = rows.neg_gradient(chosen), 1.0, np.full(LANES, np.inf)
        for count in range(1, _MOST_STEPS + 1):
            before, earlier = self._value, gaps
            is_promising = self._step(neg_gradient, strictness)
            is_last = count == _MOST_STEPS or self._products >= self._most_products
            is_idle = bool((before - self._value <= 1e-3 * self._wanted).all())
            if not (is_promising or is_idle or is_last):
                neg_gradient = self._revise(count)
                continue
            # An outlying row can hold every step back until its curvature has died away.
            size, is_settled = len(self._coef), is_idle and rows.largest_move() < _SETTLED
            gaps, ratios = self._certify(is_careful=is_idle or is_last)
            is_short = gaps > self._wanted
            if is_last or not is_short.any():
                break
            if len(self._coef) == size:
                if is_settled and strictness < 1e-2 and (gaps > earlier / 2)[is_short].all():
                    break
                strictness = max(strictness / 10, 1e-6)
            neg_gradient = rows.neg_gradient(self._working.chosen)
        if is_last:  # later points are harder still, and must not take for ever
            self._most_products = _MOST_PRODUCTS // 10
        coordinates = self._in_use()
        coef = regrouped(self._coef, self._working.coordinates, coordinates)
        return Point(alphas, coordinates, coef, self._loss, gaps), ratios

    def _accept(self, coef: Floats, loss: Floats) -> None:
        self._coef, self._loss = coef, loss
        self._value = loss + penalty_value(self._working.penalty, coef)

    def _set_working(self, coordinates: Ints) -> None:
        self._working = self._objective.working_set(coordinates, self._alphas)
        self._preconditioner: Preconditioner | None = None

    def _in_use(self) -> Ints:
        coordinates, _, penalty, _ = self._working
        if not self._is_screened:
            return coordinates
        return coordinates[(np.abs(self._coef) @ ONES > 0) | (penalty.l1[:, 0] == 0)]

    def _revise(self, n_steps: int) -> Floats:
        """Choose the working set anew from the whole gradient, if due. Return its part of that."""
        may_shrink = n_steps <= _EARLY_STEPS
        if not self._is_screened or (n_steps % _REVISION_STEPS and not may_shrink):
            return self._rows.neg_gradient(self._working.chosen)
        whole = self._rows.neg_gradient(self._objective.store.everything)
        kept = self._in_use() if may_shrink else self._working.coordinates
        self._admit(self._objective.kkt_ratios(whole, self._alphas), kept)
        return whole.take(self._working.coordinates, axis=0)

    def _admit(self, ratios: Floats, kept: Ints) -> None:
        is_chosen = ratios >= _NEARLY
        is_chosen[kept] = True
        old, new = self._working.coordinates, np.flatnonzero(is_chosen)
        if not np.array_equal(old, new):
            self._coef = regrouped(self._coef, old, new)
            self._set_working(new)

    def _step(self, neg_gradient: Floats, strictness: float) -> bool:
        """Take a step, and leave the residual that it expected as the dual.

        This returns whether the gap at that dual seems to be small enough.
        """
        objective, rows, (_, chosen, penalty, free) = self._objective, self._rows, self._working
        is_old = self._age >= _STALE and not self._is_quadratic
        if self._sums is None or (is_old and self._sums.is_outdated(rows.curvature)):
            self._sums = CurvatureSums(objective, self._leading, rows)
            self._age, self._preconditioner = 0, None
        if self._preconditioner is None:
            self._preconditioner = self._sums.preconditioner(self._working, self._alphas)
        noise = penalty.noise.copy()
        noise[free] = np.inf  # their gradient is projected out afterwards
        penalty = penalty._replace(noise=noise)
        wanted, null = strictness * self._wanted / 2, objective.null
        # Rounded products are given up once their step has failed to be certified.
        is_exact = self._is_ill_conditioned or strictness < 1 or not self._alphas.all()
        hessian, before = rows.hessian(chosen, is_exact), self._products
        budget = self._most_products - before
        budget = budget if hessian.is_exact else min(budget, _MOST_ROUNDED)
        goal = Goal(wanted, wanted / 2, null, self._nonlinearity / null, self._shrink_cost, budget)
        target, model = self._coef.copy(), (hessian, self._preconditioner, penalty)
        step, gain = self._solve_model(model, goal, target, neg_gradient)
        self._is_ill_conditioned |= self._products - before >= _MOST_ROUNDED

        part, scale = penalty_gap(penalty, target, neg_gradient)
        expected = part + (1 - scale) * (1 - scale + self._shrink_cost) * null
        # The dual is wanted only if the step may be certified, be idle, or use up the products.
        may_end = self._products >= self._most_products or bool(
            (np.min([expected, gain, self._value - gain], axis=0) <= self._wanted).all()
        )
        foreseen = self._nonlinearity * gain * (gain / null)
        is_safe = self._is_smooth and bool((foreseen < _NEGLIGIBLE * self._wanted).all())
        error = self._search_line(step, target, may_end, is_safe)
        error = 0.0 if self._is_quadratic else error
        if error > 1e-3 * (self._wanted / null).max():
            gained = (gain / null).max()
            self._nonlinearity = _CAUTION * min(error, 1) / max(gained**2, 1e-16)
        if not self._is_smooth:  # its curvature may jump in one step
            self._age = _STALE
        expected += error * null
        return may_end and bool((np.minimum(expected, self._value) <= self._wanted).all())

    def _solve_model(
        self,
        model: tuple[Hessian, Preconditioner, Separable],
        goal: Goal,
        coef: Floats,
        neg_gradient: Floats,
    ) -> tuple[Floats, Floats]:
        """Move `coef` and `neg_gradient` to the model's minimum. Return the step and its gain."""
        step, gain = np.zeros(coef.shape), np.empty(LANES)
        count = projected_cg.minimize(*model, goal, coef, neg_gradient, step, gain, stop_flag())
        raise_if_stopped()
        self._products, self._age = self._products + count, self._age + count + 1
        return step, gain

    def _search_line(self, step: Floats, target: Floats, may_end: bool, is_safe: bool) -> float:
        """Shorten each lane's step until its objective does not rise. Return the divergence."""
        rows, chosen = self._rows, self._working.chosen
        most = self._value * (1 + 1e-12) + 1e-15 * self._objective.null
        start, length = self._coef, np.ones(LANES)
        loss, divergence = rows.step(chosen, step, may_end, is_safe)
        self._accept(target, loss)
        for count in range(_MOST_BACKTRACKS):
            is_worse = ~(self._value <= most)
            if not is_worse.any():
                break
            length[is_worse] *= 0.4 if count < _MOST_BACKTRACKS - 1 else 0
            coef = np.where(length == 1, target, start + length * step)
            self._accept(coef, rows.step_instead(chosen, length * step))
            self._age = _STALE
        if may_end and length.min() < 1:
            return rows.divergence(ONES, 1 / self._objective.null)
        return divergence

    def _certify(self, is_careful: bool) -> tuple[Floats, Floats]:
        """Return the duality gaps, and the KKT ratios. Violators join the working set.

        The quick way charges each lane the divergence of all, and allows for rounding in the free
        coordinates alone.
        """
        objective, rows, ratios = self._objective, self._rows, np.zeros(0)
        rounding, divergence = self._project_dual()
        if self._is_screened:
            inside = self._working.coordinates
            seen, products, ratios = self._screen.review(self._alphas, inside)
            if np.count_nonzero(ratios > 1) > np.count_nonzero(ratios[inside] > 1):
                self._admit(ratios, inside)
            neg_gradient = products.take(np.searchsorted(seen, self._working.coordinates), axis=0)
        else:
            neg_gradient = rows.correlate(self._working.chosen, rows.dual)
        _, chosen, penalty, free = self._working
        noise = penalty.noise.copy()
        if is_careful:
            noise = np.maximum(noise, rows.rounding(chosen))
        noise[free] = rounding
        part, scale = penalty_gap(penalty._replace(noise=noise), self._coef, neg_gradient)
        # The divergence is convex in the dual, and is at most the loss where that is 0.
        gaps = part + objective.null * divergence + (1 - scale) * self._loss
        if not (gaps <= self._wanted).all() and (part <= self._wanted).all():
            gaps = part + objective.null * rows.divergence(scale, 1 / objective.null)
        if is_careful and not (gaps <= self._wanted).all():
            gaps = part + np.array([rows.divergence(scale, lane) for lane in np.eye(LANES)])
        # No loss is negative, so 0 is a dual point too, whose gap is at most the objective.
        return np.fmin(np.where(scale > 0, gaps, np.inf), self._value), ratios

    def _project_dual(self) -> tuple[Floats, float]:
        """Make the dual orthogonal to the free columns, by Newton steps in those alone.

        This returns the rounding within which it has to be, and its divergence.
        """
        objective, rows, places = self._objective, self._rows, self._working.free
        assert self._sums is not None
        free = objective.working_set(self._working.coordinates[places], self._alphas)
        rounding = np.maximum(rows.rounding(free.chosen), free.penalty.noise)
        free.penalty.noise[:] = rounding / 4
        goal = Goal(self._wanted, np.inf * ONES, objective.null, 0 * ONES, 0.0, self._most_products)
        preconditioner = self._sums.preconditioner(free, self._alphas)
        model = rows.free_hessian(free.chosen), preconditioner, free.penalty
        neg_gradient = rows.correlate(free.chosen, rows.dual)
        for _ in range(2):  # confining the dual may undo some of the first step
            step, _ = self._solve_model(model, goal, self._coef[places], neg_gradient)
            divergence = rows.move_dual(free.chosen, step)
            neg_gradient = rows.correlate(free.chosen, rows.dual)
            if (np.abs(neg_gradient) <= rounding).all() or self._products >= self._most_products:
                break
        return rounding, divergence
