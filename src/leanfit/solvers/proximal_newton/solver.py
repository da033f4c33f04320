"""The steps of the proximal Newton method, for all the fits side by side."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats, Ints
from leanfit.losses import Loss
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.problem.subproblems import Minima, Models, Strengths, Subproblems
from leanfit.solvers.base import Method
from leanfit.solvers.certificate import Confinement
from leanfit.solvers.kernels.passes import assemble, complete
from leanfit.solvers.proximal_newton.costs import Costs
from leanfit.solvers.proximal_newton.history import History
from leanfit.solvers.proximal_newton.passes import Pass, Sums, term_sizes
from leanfit.solvers.proximal_newton.window import Slot, Tenure, renewals
from leanfit.threads import parallel_map, raise_if_stopped, thread_count

MOST_PASSES = 100  # for one window of alphas; a loss with a corner gets five times as many
_STREAMED_WINDOW = 8  # alphas that are solved together where a pass costs more than its arithmetic
_MOST_HELD = 2e7  # numbers, in the Hessians of a window of several alphas
_QUICKLY_FACTORED = 200  # coefficients
_TERMS_A_LOSS = 20  # a row's loss costs as much as its products with so many terms
_LEAST_WORK = 120_000  # such products; on fewer, the Python of a step outweighs its pass
_LEAST_TOL = 1e-15
_NO_ALPHA = 1e-300
_ROUNDING = 1e-8  # the share by which a Hessian, with its factor, is allowed to be off
_CYCLES_TO_WATCH = 1e7  # above this, even one core works in a thread, so that Ctrl-C is seen
_CYCLES_TO_SHARE = 1.2e6  # below this, waking a thread costs more than it saves


class ProximalNewton(Method):
    """The proximal Newton method of Lee, Sun and Saunders (2014), with Hessians that are reused.

    It minimizes `mean loss(offset + Z w) + alpha Ω(w)`. A step δ minimizes Ω beside a quadratic
    whose Hessian is `Zᵀ D Z`, for the rows' curvature D at an earlier point, the *anchor*. The
    residual that the step expects, `θ = residual - D Z δ`, is then a feasible dual point, and the
    duality gap at `w + δ` is its divergence from the true residual. A fit stops when that is
    within `tol`, or after `MOST_PASSES`.

    The divergence is summed in the next pass. A self-concordant loss seldom needs that pass: if no
    row's predictor is farther than t from its anchor, the divergence is at most
    a little more than `2 sinh²(t / 2) δᵀ Zᵀ D Z δ`, as `_gap_factors` works out.

    Each `Slot` holds one fit at one alpha, and `renewals` decides when it gets a new Hessian.
    """

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        if (
            problem.loss.is_quadratic
            and not problem.is_regression
            and regularizer.groups is not None
        ):
            return False  # such a loss's loops take one output at a time, and groups tie them
        return regularizer.matrix is None or not regularizer.is_ridge

    @staticmethod
    def suits(problem: Problem, regularizer: Regularizer) -> bool:
        if not problem.design.has_random_access:
            return True
        size = problem.loss.n_outputs * (problem.n_terms + 1)
        n_rows = problem.design.n_rows
        if not regularizer.is_elastic_net and size <= _QUICKLY_FACTORED:
            return True  # no tuned method takes it, and exact steps beat conjugate gradients
        # A Hessian's blocks grow with the square of the outputs, so many need more rows to pay.
        rows_each = min(max(2, problem.loss.n_outputs / 5), 8)
        if (
            n_rows <= max(500, 8 * (problem.n_terms + 1), rows_each * size)
            or size > 1_200
            or n_rows * (size + _TERMS_A_LOSS * problem.loss.n_outputs) <= _LEAST_WORK
            or (problem.n_fits == 1 and n_rows * size < 1e6)
        ):
            return False
        # A loss with kinks needs a new Hessian at every step, which a working set keeps small.
        is_held = problem.design.can_be_dense and n_rows * size <= _MOST_HELD
        if is_held and regularizer.is_elastic_net and not problem.loss.is_self_concordant:
            return False
        costs = Costs.of(problem, problem.n_fits)
        return costs.factor < 40 * costs.gradient

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        scaling, n_fits, n_outputs = problem.scaling, problem.n_fits, problem.loss.n_outputs
        size = n_outputs * (problem.n_terms + 1)
        self._shares = problem.folds.train / problem.total_weights[:, None]
        self._centre, self._confinement = problem.common_centre, Confinement(problem, regularizer)
        unit = 1 / np.hypot(scaling.norm, scaling.centre - self._centre)
        strengths = regularizer.in_units(scaling.scale, unit, scaling.is_live, n_outputs)
        flat = strengths.flat(has_intercept=problem.intercept == "free")
        self._penalty = self._subproblems(flat, scaling.scale * unit)
        self._shifts = _shifts(problem, regularizer)
        self._terms, self._window = np.arange(problem.n_terms), 1
        if not problem.design.has_random_access:
            self._window = int(np.clip(_MOST_HELD / (n_fits * size**2), 1, _STREAMED_WINDOW))
        n_slots = self._window * n_fits
        self._penalty.reserve(n_slots)
        self._costs, self._history = Costs.of(problem, n_slots), History(n_fits, size)
        self._tenure = Tenure()
        self._fits = np.tile(np.arange(n_fits), self._window)
        self._unit = np.tile(np.column_stack([unit, np.ones(n_fits)]), (self._window, n_outputs))
        self._models = Models(
            self._fits,
            np.ones(n_slots),
            np.zeros((n_slots, size)),
            np.zeros((n_slots, size)),
            np.empty((n_slots, size, size)),
            np.ones(n_slots, dtype=bool),
            problem.null_objectives[self._fits],
            np.ones(n_slots),
        )
        self._trial = Minima(
            np.zeros((n_slots, size)), np.zeros((n_slots, size)), np.zeros(n_slots)
        )
        self._anchors = np.zeros((n_slots, size))  # in the user's units
        self._slots, self._n_anchors = [Slot(place, 1, 1, 1) for place in range(n_slots)], 0
        sizes: Floats = problem.design.total(
            partial(term_sizes, centre=self._centre), np.maximum, split=True
        )
        self._reach = self._unit * np.tile(np.append(sizes[:-1], 1), n_outputs) * sizes[-1] ** 0.5

    def _subproblems(self, strengths: Strengths, scale: Floats) -> Subproblems:
        return self.regularizer.subproblems(strengths, scale)

    def solve(self, alphas: Floats) -> list[Path]:
        (n_fits, n_points), problem = alphas.shape, self.problem
        unit = self._unit[:n_fits]
        coef, gaps = np.empty((n_points, *unit.shape)), np.empty((n_points, n_fits))
        for first in range(0, n_points, self._window):
            own = slice(first, first + self._window)
            self._tenure.begin_alpha(n_points - first if self._window == 1 else 0)
            found, found_gaps = self._solve_window(alphas.T[own].ravel())
            coef[own], gaps[own] = found.reshape(coef[own].shape), found_gaps.reshape(-1, n_fits)
            progress.report("Fitting", first / n_points)
        both = (coef * unit).reshape(n_points, n_fits, problem.loss.n_outputs, -1)
        intercepts = both[..., -1] - both[..., :-1] @ self._centre
        terms, gaps = self._terms, gaps / problem.null_objectives
        return [
            Path(alphas[f], terms, both[:, f, :, :-1].copy(), intercepts[:, f], gaps[:, f])
            for f in range(n_fits)
        ]

    def _solve_window(self, alphas: Floats) -> tuple[Floats, Floats]:
        """Solve the leading slots. Return their coefficients and their duality gaps."""
        models, trial, count = self._models, self._trial, len(alphas)
        models.alphas[:count] = np.maximum(alphas, _NO_ALPHA)
        # Without a penalty, only a tight fit shows whether the classes are separable.
        tol = max(self.problem.tol, _LEAST_TOL) * (1 if alphas.any() else 1e-5)
        models.goals[:] = np.maximum(tol * models.units, math.ulp(0))
        aims = (one[:count].tolist() for one in (models.alphas, models.units, models.goals))
        window = self._slots[:count] = list(map(Slot.at, self._slots, *aims))
        self._warm_start(window)
        slots = window
        with np.errstate(all="ignore"):  # a trial point may overflow, and is then rejected
            for _ in range(MOST_PASSES * (1 if self.problem.loss.is_self_concordant else 5)):
                self._step(slots)
                if not (slots := [slot for slot in slots if slot.is_open]):
                    break
        for slot in slots:
            trial.coef[slot.place] = models.coef[slot.place]
            slot.gap = slot.objective  # no objective is below 0
        for first in range(0, count, self.problem.n_fits):
            own = slice(first, first + self.problem.n_fits)
            losses = np.array([slot.loss for slot in window[own]])
            self._history.add(models.alphas[own], trial.coef[own], trial.neg_gradients[own], losses)
        return trial.coef[:count], np.array([slot.gap for slot in window])

    def _warm_start(self, window: list[Slot]) -> None:
        """Extrapolate the coefficients and their gradient, and correct them by the old model."""
        models, trial, own = self._models, self._trial, slice(len(window))
        fits, alphas = self._fits[own], models.alphas[own]
        if not self._history.count:
            null = np.zeros((len(window), self.problem.loss.n_outputs, self.problem.n_terms + 1))
            null[:, :, -1] = self.problem.null_intercepts[fits]
            start = null.reshape(len(window), -1)
            models.coef[own] = trial.coef[own] = self._penalty.project(fits, start, start)
            return
        guess = self._history.guess(fits, alphas)
        trial.coef[own] = self._penalty.project(fits, guess.coef, guess.nearest)
        trial.neg_gradients[own] = guess.neg_gradients
        costs = self._costs  # a ridge's part needs a new factor, which may save a step
        is_cheap = self.regularizer.l1_ratio == 1 or costs.factor < costs.step(len(window))
        if is_cheap and all(slot.anchor >= 0 for slot in window):
            models.coef[own], models.neg_gradients[own] = trial.coef[own], guess.neg_gradients
            moves = trial.coef[own] - guess.coef  # few: the projection's
            for place in np.flatnonzero(moves.any(axis=1)).tolist():
                moved = np.flatnonzero(moves[place])
                models.neg_gradients[place] -= moves[place, moved] @ models.hessians[place, moved]
            self._minimize(np.arange(len(window)))
        models.coef[own] = guess.nearest
        objectives = guess.nearest_losses + alphas * self._penalty.values(fits, guess.nearest)
        for slot, objective in zip(window, objectives.tolist(), strict=True):
            slot.objective = objective + 10 * slot.goal  # the known loss is of the last trial

    def _step(self, slots: list[Slot]) -> None:
        """Make one pass over the rows, and take a step in each of these slots."""
        models, trial, problem, costs = self._models, self._trial, self.problem, self._costs
        places = np.array([slot.place for slot in slots])
        if problem.loss.is_self_concordant:
            anchors, shared = renewals(slots, costs, problem.n_fits, self._tenure)
        else:  # one step can change a row's curvature by any factor
            anchors, shared = [-1 if one.wants_check else at for at, one in enumerate(slots)], []
        request = self._request(slots, places, anchors, shared)
        own = [at for at, anchor in enumerate(anchors) if anchor == at and at not in shared]
        work = costs.walk(len(slots)) + costs.own_hessians(len(own))
        work += costs.shared_hessian * len(shared)
        sums = problem.design.total(
            request, Sums.merged, split=True, in_parallel=work > _CYCLES_TO_SHARE
        )
        omegas = self._penalty.values(request.fits, trial.coef[places])
        objectives = (sums.losses + models.alphas[places] * omegas).tolist()
        is_better = [
            objective <= slot.objective * (1 + 1e-12) + 1e-3 * slot.goal
            for slot, objective in zip(slots, objectives, strict=True)
        ]
        # A Hessian at a rejected point is dropped, and the slots that it would serve stay put.
        is_better = [
            is_own and (at < 0 or is_better[at])
            for is_own, at in zip(is_better, anchors, strict=True)
        ]
        for at, blocks in zip(own, sums.own_hessians, strict=True):
            if is_better[at]:
                self._assemble(slots[at], blocks)
                self._adopt([slots[at]], request.points[at])
        for number, at in enumerate(shared):
            if is_better[at]:
                first = slots[at].place // problem.n_fits * problem.n_fits
                takers = self._slots[first : first + problem.n_fits]
                self._pool(takers, sums.shared_hessians[:, number])
                self._adopt(takers, request.points[at])
                self._tenure.restart()
        self._tenure.spend(len(slots) * costs.step(len(slots)))

        moving, gaps = [], (sums.divergences + trial.gaps[places]).tolist()
        for at, (slot, loss) in enumerate(zip(slots, sums.losses.tolist(), strict=True)):
            if not problem.loss.is_self_concordant:
                slot.damp(is_better[at])
            if not is_better[at]:
                self._backtrack(slot, is_far=objectives[at] > 2 * slot.objective)
                continue
            is_checked = slot.wants_check and anchors[at] < 0
            slot.loss, slot.objective = loss, objectives[at]
            slot.gap = gaps[at] if is_checked and gaps[at] < slot.objective else slot.objective
            slot.is_open = not (slot.gap <= slot.goal or (slot.is_last and is_checked))
            if slot.is_open:
                moving.append(at)
        if moving:
            slots, places = [slots[at] for at in moving], places[moving]
            neg_gradients = sums.neg_gradients.reshape(len(anchors), -1)[moving]
            models.coef[places] = trial.coef[places]
            models.neg_gradients[places] = neg_gradients * self._unit[places]
            self._minimize_damped(slots, places)
            self._judge(slots, places, sums.drifts[moving], [anchors[at] >= 0 for at in moving])

    def _request(
        self, slots: list[Slot], places: Ints, anchors: list[int], shared: list[int]
    ) -> Pass:
        """Return the pass, given where among the slots each one's new Hessian is, if anywhere."""
        points, roles = [self._trial.coef[places] * self._unit[places]], []
        kept: dict[int, int] = {}  # where among the points each old anchor is
        count, least = len(slots), math.inf
        for at, (slot, anchor) in enumerate(zip(slots, anchors, strict=True)):
            start, own = -1, slice(slot.place, slot.place + 1)
            if anchor < 0 and slot.anchor not in kept:
                points.append(self._anchors[own])
                kept[slot.anchor], count = count, count + 1
            if anchor < 0 and slot.wants_check:
                points.append(self._models.coef[own] * self._unit[own])
                start, count, least = count, count + 1, min(least, slot.alpha)
            has_own = anchor == at and at not in shared
            roles.append((kept[slot.anchor] if anchor < 0 else anchor, start, has_own))
        move = self._confinement.farthest_move(least) if least < math.inf else 0.0
        given = self.problem.loss, self._centre, self._shares, np.concatenate(points)
        return Pass(*given, self._fits[places], np.array(roles), shared, move)

    def _assemble(self, slot: Slot, blocks: Floats) -> None:
        hessian = self._models.hessians[slot.place]
        assemble(blocks, self._unit[slot.place], hessian)
        if self._shifts is not None:
            complete(hessian, blocks.shape[1])
            rows, columns = self._shifts
            hessian[rows, columns] += hessian[rows, rows].mean(axis=1, keepdims=True)

    def _pool(self, takers: list[Slot], by_row_block: Floats) -> None:
        """Give each fit the Hessian of the row blocks that it trains on."""
        flat, shape = by_row_block.reshape(len(by_row_block), -1), by_row_block.shape[1:]

        def pool(fit: int) -> None:
            self._assemble(takers[fit], (self._shares[fit] @ flat).reshape(shape))

        parallel_map(pool, range(len(takers)), len(takers) * flat.size / 4)

    def _adopt(self, takers: list[Slot], anchor: Floats) -> None:
        """Note that these slots have new Hessians, which were summed at one anchor."""
        for slot in takers:
            self._models.is_new[slot.place], self._anchors[slot.place] = True, anchor
            slot.anchor, slot.waste = self._n_anchors, 0.0
        self._n_anchors += 1

    def _backtrack(self, slot: Slot, is_far: bool) -> None:
        """Shorten a rejected step. A rejected warm start gives way to the nearest solved point."""
        start, trial = self._models.coef[slot.place], self._trial.coef[slot.place]
        length = 0.0 if slot.reject() else 0.2 if is_far else 0.5
        trial[:] = start + length * np.nan_to_num(trial - start)

    def _minimize_damped(self, slots: list[Slot], places: Ints) -> None:
        """Minimize the models with Levenberg and Marquardt's damping, where a slot has any."""
        if not any(slot.damping for slot in slots):
            self._minimize(places)
            return
        damping = np.array([slot.damping for slot in slots])
        models, damped, terms = self._models, places[damping > 0], np.arange(self._unit.shape[1])
        diagonals = damped[:, None], terms, terms
        plain = models.hessians[diagonals]
        models.hessians[diagonals] += damping[damping > 0, None] * self.problem.null_curvature
        models.is_new[damped] = True
        self._minimize(places)
        models.hessians[diagonals], models.is_new[damped] = plain, True

    def _minimize(self, places: Ints) -> None:
        minimize = partial(self._penalty.minimize, self._models, out=self._trial)
        n_new = np.count_nonzero(self._models.is_new[places])
        work = len(places) * self._costs.solve + n_new * self._costs.factor
        if work > (_CYCLES_TO_SHARE if thread_count() > 1 else _CYCLES_TO_WATCH):
            parallel_map(minimize, np.array_split(places, min(thread_count(), len(places))))
        else:
            minimize(places)
        raise_if_stopped()
        self._models.is_new[places] = False

    def _judge(
        self, slots: list[Slot], places: Ints, drifts: Floats, is_renewed: list[bool]
    ) -> None:
        """Close the slots whose new step is certified without a pass, and plan the others' next."""
        models, trial, loss = self._models, self._trial, self.problem.loss
        steps = (trial.coef - models.coef)[places]
        changes = (models.neg_gradients - trial.neg_gradients)[places]
        decrements = np.fmin(np.abs((steps * changes).sum(axis=1)), np.inf)
        moves = (steps * self._reach[places]).reshape(len(slots), loss.n_outputs, -1)
        reaches = np.sqrt(np.square(moves).sum(axis=2).max(axis=1)) * min(loss.n_outputs, 2)
        factors = _gap_factors(loss, drifts, reaches)
        figures = (one.tolist() for one in (decrements, factors, trial.gaps[places]))
        for slot, renewed, decrement, factor, inexact in zip(
            slots, is_renewed, *figures, strict=True
        ):
            if (gap := factor * decrement + inexact) <= slot.goal:
                slot.gap, slot.is_open = gap, False
            slot.plan(decrement, factor, renewed)


def _gap_factors(loss: Loss, drifts: Floats, reaches: Floats) -> Floats:
    """Return what a step's Newton decrement is multiplied by to bound its divergence.

    No row's predictor starts farther than `drifts` from its anchor, or moves beyond `reaches`.
    Where its curvature is x times the anchor's, the dual misses its residual by a chi-squared
    distance of `(x - 1)² / x` times its part of the decrement. The divergence is half of that,
    to second order in the `share` of the curvature by which it misses.
    """
    if loss.is_quadratic or not loss.is_self_concordant:
        return np.full(len(drifts), _ROUNDING**2 if loss.is_quadratic else np.inf)
    farthest, growth = drifts + reaches + _ROUNDING, np.exp(reaches)
    share = 1.5 * reaches * growth * np.expm1(farthest)
    # Beyond a share of 1 the dual may leave the conjugate's domain, and only a pass can tell.
    return np.where(share <= 1, 2 * (1 + share) * growth * np.sinh(farthest / 2) ** 2, np.inf)


def _shifts(problem: Problem, regularizer: Regularizer) -> tuple[Ints, Ints] | None:
    """Return where in a Hessian each free term meets itself, as terms × outputs × outputs.

    Under softmax a shift of all its outputs changes nothing, and rounding would steer a step along
    it. No gradient has a part in that direction, so curvature there changes no step but that.
    """
    if not problem.loss.is_shift_invariant:
        return None
    terms = np.flatnonzero(np.append(regularizer.is_free, problem.intercept == "free"))
    places = terms[:, None] + (problem.n_terms + 1) * np.arange(problem.loss.n_outputs)
    return places[:, :, None], places[:, None, :]
