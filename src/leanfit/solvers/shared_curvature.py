"""Logistic paths over many rows, in passes that all fits and several alphas share."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats
from leanfit.kernels.active_set import Quadratic, minimize_once
from leanfit.problem.design import InMemory, add_each
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.passes import certify, measure
from leanfit.threads import stop_flag

_MOST_STEPS = 100  # for one point
_MOST_ANCHORS = 4  # in one pass
_ANCHOR_SPACING = 0.6  # in the logarithm of alpha
_NEAR = 0.15  # likewise
_SLOW, _STALLED = 1 / 40, 1 / 16  # the share of its decrement that a point kept after a step


@dataclass(frozen=True)
class _Anchor:
    """Where a Hessian was taken."""

    level: float  # the logarithm of the final fit's alpha there
    weights: Floats
    curvature: Floats


@dataclass
class _Point:
    """One fit at one alpha. Weights and slopes are flat, and on the fit's own scale."""

    index: int
    weights: Floats  # the best that has been evaluated
    loss: float
    slope: Floats
    trial: Floats  # to be evaluated next
    trial_slope: Floats  # as the quadratic model expects it
    length: float = 1.0
    decrement: float = np.inf
    kept_share: float = 0.0
    steps: int = 0
    anchor: _Anchor | None = None
    inexact: float = 0.0


@dataclass
class _Fit:
    alphas: Floats
    unit: Floats  # by coordinate
    l1: Floats
    l2: Floats
    toward: Floats
    null: float
    goal: float
    points: list[_Point] = field(default_factory=list)
    open: list[_Point] = field(default_factory=list)
    anchors: list[_Anchor] = field(default_factory=list)

    def objective(self, index: int, weights: Floats, loss: float) -> float:
        used = weights != 0
        omega = self.l1[used] @ np.abs(weights[used]) + self.l2 @ (weights - self.toward) ** 2 / 2
        return float(loss + self.alphas[index] * omega)

    def nearest(self, level: float) -> _Anchor:
        return min(reversed(self.anchors), key=lambda anchor: abs(anchor.level - level) // _NEAR)

    def aim(
        self, index: int, curvature: Floats, weights: Floats, slope: Floats
    ) -> tuple[Floats, Floats, float, float]:
        """The quadratic model's minimum, the slope there, the fall to it, and its gap."""
        alpha = max(self.alphas[index], 1e-300)
        model = Quadratic(curvature, slope, weights - self.toward, self.l1, self.l2)
        away, *rest = minimize_once(model, alpha, self.null, self.goal / self.null, stop_flag())
        return away + self.toward, *rest  # type: ignore[return-value]


def solve_by_passes(problem: Problem, regularizer: Regularizer, alphas: Floats) -> list[Path]:
    """Take proximal Newton steps on a window of alphas that slides along every fit's path.

    A Hessian is summed cell by cell at one point, and then serves every fit near that alpha; a fit
    that stalls gets its own. A fold stops on its Newton decrement. The final fit is certified by
    its duality gap, in one more pass.
    """
    return _Passes(problem, regularizer, alphas).solve()


class _Passes:
    def __init__(self, problem: Problem, regularizer: Regularizer, alphas: Floats) -> None:
        self.problem, self.shares = problem, problem.folds.train / problem.total_weights[:, None]
        spreads = problem.cell_spreads
        # A median, since one wild value would carry a mean far from the folds that lack it.
        means = (spreads.origin + spreads.mean)[spreads.weight > 0, :-1]
        self.origin = np.median(means, axis=0) * (problem.intercept == "free")
        self.fits = [self._start(regularizer, fit, alphas[fit]) for fit in range(problem.n_fits)]
        self.levels = np.log(np.maximum(alphas[FINAL], 1e-300))
        # A pass over a file costs so much that it should serve more alphas.
        self.stride = 1 if isinstance(problem.design, InMemory) else 8

    def solve(self) -> list[Path]:
        final = self.fits[FINAL]
        count = len(final.alphas)
        self._pass([(FINAL, final.points[0], True)])
        gaps = np.full(count, np.inf)
        for _ in range(4):
            while any(fit.open or len(fit.points) < count for fit in self.fits):
                for fit in self.fits:
                    self._open_more(fit)
                self._pass(self._anchor_requests())
                progress.report("Fitting", (len(final.points) - len(final.open)) / count)
            doubted = [
                final.points[i] for i in np.flatnonzero(gaps > self.problem.tol * final.null)
            ]
            gaps[[point.index for point in doubted]] = self._certify(doubted)
            final.open = [p for p in doubted if gaps[p.index] > self.problem.tol * final.null]
            final.goal /= 100
            if not final.open:
                break
        return [self._path(fit, gaps) for fit in range(len(self.fits))]

    def _start(self, regularizer: Regularizer, fit: int, alphas: Floats) -> _Fit:
        problem, scaling = self.problem, self.problem.scaling
        n_outputs = problem.loss.n_outputs
        unit = 1 / np.hypot(scaling.norm[fit], scaling.centre[fit] - self.origin)
        strengths, l2 = regularizer.strengths(scaling.scale[fit] * unit)
        l1, live = np.full(problem.n_terms + 1, np.inf), problem.live_terms(fit, regularizer)
        l1[live], l1[-1] = strengths[live], 0 if problem.intercept == "free" else np.inf
        toward, weights = np.zeros((2, n_outputs, problem.n_terms + 1))
        if regularizer.toward is not None:
            toward[:, :-1] = regularizer.toward / unit
        weights[:, -1] = problem.null_intercepts[fit]
        null, start = problem.null_objectives[fit], weights.ravel()
        state = _Fit(
            alphas,
            np.tile(np.append(unit, 1.0), n_outputs),
            np.tile(l1, n_outputs),
            np.tile(np.append(l2, 0.0), n_outputs),
            toward.ravel(),
            null,
            problem.tol * null * (0.1 if fit == FINAL else 0.5) * (1 if alphas[-1] else 1e-5),
        )
        state.points = [_Point(0, start, np.inf, start, start, start)]
        state.open = state.points.copy()
        return state

    def _open_more(self, fit: _Fit) -> None:
        """Start the next alphas where the quadratic model, corrected along the path, puts them."""
        for _ in range(self.stride):
            index, last = len(fit.points), fit.points[-1]
            if index == len(fit.alphas) or len(fit.open) >= 4 * self.stride:
                return
            curvature = fit.nearest(self.levels[index]).curvature
            if index > 1:
                move = last.trial - fit.points[-2].trial
                bent, expected = fit.points[-2].trial_slope - last.trial_slope, curvature @ move
                if 0.25 * (move @ expected) < move @ bent < 4 * (move @ expected):
                    pair = np.array([bent, expected])
                    curvature = curvature + (pair.T / [move @ bent, -move @ expected]) @ pair
            trial, slope, _, _ = fit.aim(index, curvature, last.trial, last.trial_slope)
            fit.points.append(_Point(index, last.weights, last.loss, last.slope, trial, slope))
            fit.open.append(fit.points[-1])

    def _anchor_requests(self) -> list[tuple[int, _Point, bool]]:
        """The points at which the next pass takes a Hessian, and whether all fits share it."""
        requests: list[tuple[int, _Point, bool]] = []
        for number, fit in enumerate(self.fits):
            for point in fit.open:
                level = self.levels[point.index]
                apart = abs(fit.nearest(level).level - level)
                is_far = apart > _ANCHOR_SPACING or (point.kept_share > _SLOW and apart > _NEAR)
                reach = _ANCHOR_SPACING if point.kept_share <= _STALLED else _NEAR
                is_served = any(
                    (is_shared or other == number) and abs(self.levels[at.index] - level) <= reach
                    for other, at, is_shared in requests
                )
                if (is_far or point.kept_share > _STALLED) and not is_served:
                    requests.append((number, point, is_far or number == FINAL))
        return requests[:_MOST_ANCHORS]

    def _pass(self, requests: list[tuple[int, _Point, bool]]) -> None:
        problem, fits = self.problem, self.fits
        work = [(number, point) for number, fit in enumerate(fits) for point in fit.open]
        numbers = [number for number, _ in work]
        units = np.array([fits[number].unit for number in numbers])
        trials = np.array([point.trial for _, point in work]) * units
        anchors = [point.trial * fits[number].unit for number, point, _ in requests]
        task = partial(
            measure,
            loss=problem.loss,
            origin=self.origin,
            points=trials.reshape(-1, problem.n_terms + 1),
            shares=self.shares[numbers],
            anchors=anchors,
        )
        width = max(1, len(trials[0]) // 8)
        losses, slopes, hessians = problem.design.total(task, add_each, width=width)
        for (number, point, is_shared), weights, by_cell in zip(
            requests, anchors, hessians, strict=True
        ):
            for other in range(len(fits)) if is_shared else [number]:
                fit, level = fits[other], self.levels[point.index]
                curvature = (
                    np.tensordot(self.shares[other], by_cell, 1) * fit.unit * fit.unit[:, None]
                )
                fit.anchors = [
                    *fit.anchors[-2 * self.stride - 2 :],
                    _Anchor(level, weights, curvature),
                ]
        slopes = slopes.reshape(trials.shape) * units
        for fit in fits:
            fit.open = []
        for (number, point), loss, slope in zip(work, losses, slopes, strict=True):
            if not self._step(fits[number], point, loss, slope):
                fits[number].open.append(point)

    def _step(self, fit: _Fit, point: _Point, loss: float, slope: Floats) -> bool:
        """Accept or halve the step that was just evaluated, and aim anew. True when done."""
        before = fit.objective(point.index, point.weights, point.loss)
        is_better = fit.objective(point.index, point.trial, loss) <= before * (1 + 1e-12)
        if is_better:
            point.weights, point.loss, point.slope = point.trial, loss, slope
        point.length = 1.0 if is_better else point.length / 2
        point.anchor = fit.nearest(self.levels[point.index])
        point.trial, point.trial_slope, decrement, point.inexact = fit.aim(
            point.index, point.anchor.curvature, point.weights, point.slope
        )
        point.kept_share = decrement / max(point.decrement, 1e-300) if is_better else 1.0
        point.decrement, point.steps = decrement, point.steps + 1
        if not is_better:
            point.trial = point.weights + point.length * (point.trial - point.weights)
            point.trial_slope = point.slope + point.length * (point.trial_slope - point.slope)
        # A decrement is only as good as its Hessian, which a fast fall vouches for.
        is_vouched = point.steps > 1 and point.kept_share < 1 / 4
        return point.steps >= _MOST_STEPS or decrement <= fit.goal * (1 if is_vouched else 0.05)

    def _certify(self, points: list[_Point]) -> Floats:
        unit, n_outputs = self.fits[FINAL].unit, self.problem.loss.n_outputs
        triples = [(p.anchor.weights, p.weights * unit, p.trial * unit) for p in points if p.anchor]
        task = partial(
            certify,
            origin=self.origin,
            triples=np.reshape(triples, (len(points), 3, n_outputs, -1)),
            shares=self.shares[FINAL],
        )
        divergences = self.problem.design.total(task, width=len(points) * n_outputs + len(unit))
        return divergences + [p.inexact if p.length == 1 else np.inf for p in points]

    def _path(self, number: int, final_gaps: Floats) -> Path:
        fit, n_terms = self.fits[number], self.problem.n_terms
        both = np.array([point.trial * fit.unit for point in fit.points])
        both = both.reshape(len(both), -1, n_terms + 1)
        weights = np.ascontiguousarray(both[:, :, :-1])
        decrements = np.array([point.decrement + point.inexact for point in fit.points])
        gaps = (final_gaps if number == FINAL else decrements) / fit.null
        intercepts = both[:, :, -1] - weights @ self.origin
        return Path(fit.alphas, np.arange(n_terms), weights, intercepts, gaps)
