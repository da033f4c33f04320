"""Each fit's path, a window of neighbouring alphas at a time, on working sets of terms."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.errors import InputError, Parameter
from leanfit.problem.path import Path, join_points
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import MOST_GRAM_TERMS, Method
from leanfit.solvers.joint_newton.gradients import AllGradients
from leanfit.solvers.joint_newton.newton import Restricted, Solutions
from leanfit.solvers.warm_start import WarmStarts

_FEW_TERMS, _FEW_ENTRIES = 128, 200_000  # so small a table is worked on whole
_REACH = 3.0  # the farthest extrapolation, in lengths of the stride that it extends
_LEAST_GROWTH = 144  # terms that may join a working set at once
_NEAR = 0.92  # the share of alpha from which a predicted KKT ratio brings a term in
_WINDOW, _LONG_WINDOW = 8, 12  # its most points; on many rows the Hessian changes more slowly
_WINDOW_DEPTH = 0.4  # its last alpha over its first
_WINDOW_ENTRIES = 4e6  # of all its points' Hessians


class JointNewton(Method):
    """Proximal Newton (Lee, Sun and Saunders, 2014) on working sets, for a `JointLoss`.

    `Restricted` minimizes the mean loss plus `alpha * Ω` on a working set, and bounds the duality
    gap there. That gap holds for all terms once the same dual point is feasible for the others.
    Any term for which the Cauchy-Schwarz inequality cannot show that joins the working set, and the
    next window begins at the first alpha that was not proved. A window's alphas share their first
    gradient and their Hessian, which are taken where the path so far points to at its middle.
    """

    is_for_row_sums = False

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        self._starts = WarmStarts(problem.n_fits)
        self._restricted: dict[int, Restricted] = {}
        size = problem.design.n_rows * problem.n_terms
        is_large = problem.n_terms > _FEW_TERMS or (size > _FEW_ENTRIES and problem.n_terms > 40)
        selects = regularizer.is_elastic_net and not regularizer.is_ridge
        self._screen = AllGradients(problem) if is_large and selects else None

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        return not problem.loss.is_row_sum

    def solve(self, alphas: Floats) -> list[Path]:
        problem = self.problem
        _ = problem.scaling, problem.null_objectives, problem.in_memory.rows  # before threads ask

        def follow(fit: int) -> Path:
            start = self._starts.above(fit, alphas[fit, 0])
            if fit not in self._restricted:
                self._restricted[fit] = Restricted(problem, self.regularizer, fit)
            path = _Follower(self._restricted[fit], self._screen, start).path(alphas[fit])
            self._restricted[fit].release()
            return path

        work = 100.0 * alphas.size * problem.design.n_rows * problem.n_terms
        return self._starts.kept(problem.design.each(follow, range(problem.n_fits), work))


class _Trend(NamedTuple):
    """The line through the last points solved, of some vector against alpha."""

    alpha: float
    values: Floats
    stride: float = 0.0  # the fall in alpha over which they made the `change`
    change: Floats | float = 0.0

    def at(self, alpha: float) -> Floats:
        reach = (self.alpha - alpha) / self.stride if self.stride > 0 else 0.0
        return self.values + min(max(reach, -_REACH), _REACH) * self.change

    def through(self, alphas: Floats, values: Floats) -> _Trend:
        """Return the trend of a window's later half, or from the last one to a lone point."""
        middle = (len(alphas) - 1) // 2
        alpha, before = (alphas[middle], values[middle]) if len(alphas) > 1 else self[:2]
        return _Trend(alphas[-1], values[-1], alpha - alphas[-1], values[-1] - before)


class _Follower:
    """One fit. Coefficients and gradients are those of its terms at unit norm."""

    def __init__(
        self, restricted: Restricted, screen: AllGradients | None, start: Path | None
    ) -> None:
        problem, regularizer, fit = restricted.problem, restricted.regularizer, restricted.fit
        self.problem, self.fit, self.screen, self.restricted = problem, fit, screen, restricted
        self.norm, self.live = problem.scaling.norm[fit], problem.live_terms(fit, regularizer)
        self.l1 = self.restricted.strengths.l1[0, :-1]
        given = regularizer.rest(1) if start is None else start.coefs(problem.n_terms)[0]
        self.coef = _Trend(0.0 if start is None else start.alphas[0], given[0] * self.norm)
        self.is_kept = (self.coef.values != 0) | (self.l1 == 0)
        self._work_on(np.flatnonzero(self.is_kept))
        if self.screen is not None:
            residuals = self.restricted.residuals(self.coef.values[None, self.restricted.terms])
            self.gradient = _Trend(self.coef.alpha, self.screen.gradients(fit, residuals)[0][0])
            self.violations = np.zeros(problem.n_terms)

    def path(self, alphas: Floats) -> Path:
        points: list[Path] = []
        while len(alphas):
            n_terms, n_rows = self.restricted.Z.shape
            most = _LONG_WINDOW if n_rows > 10 * n_terms else _WINDOW
            room = int(np.clip(_WINDOW_ENTRIES / (1 + n_terms) ** 2, 1, most))
            window = alphas[:room][alphas[:room] >= _WINDOW_DEPTH * alphas[0]]
            if self.screen is not None:
                self._choose_terms(window[-1])
            terms, guess = self.restricted.terms, self.coef.at((window[0] + window[-1]) / 2)
            found = self.restricted.minimize(window, guess[terms], self.coef.values[terms])
            coef = np.zeros((len(window), len(guess)))
            coef[:, terms] = found.coef
            self.coef = self.coef.through(window, coef)
            if count := self._count_proved(window, found):
                used = np.sort(terms[found.coef[:count].any(axis=0)])
                weights = (coef[:, used] / self.norm[used])[:, None]
                points.append(
                    self.problem.path(self.fit, window, used, weights, found.gaps)[:count]
                )
            alphas = alphas[count:]
        return join_points(points)

    def _choose_terms(self, alpha: float) -> None:
        """Work on the terms that are kept, and on those likeliest to enter by this alpha."""
        guess = np.maximum(np.abs(self.gradient.at(alpha)), alpha * self.violations)
        others = np.flatnonzero((guess > _NEAR * alpha * self.l1) & ~self.is_kept)
        is_sure = self.violations[others] > 0  # so that every failure makes the set grow
        worst = others[np.lexsort((self.l1[others] / guess[others], ~is_sure))]
        kept = np.flatnonzero(self.is_kept)
        self._work_on(np.append(kept, worst[: max(_LEAST_GROWTH, len(kept) // 2)]))

    def _count_proved(self, alphas: Floats, found: Solutions) -> int:
        """Return how many of the leading points have a dual that is feasible for every term."""
        if self.screen is None:
            return len(alphas)
        terms = self.restricted.terms
        gradients, rounding = self.screen.gradients(self.fit, found.residuals)
        self.gradient = self.gradient.through(alphas, gradients)
        needs = np.abs(gradients)  # the l1 that would surely hold each term at 0
        needs += rounding
        needs += found.margins[:, None]
        needs /= np.maximum(alphas, 1e-300)[:, None]
        needs[:, terms] = 0
        is_violated = needs > self.l1
        self.violations = needs.max(axis=0) * is_violated.any(axis=0)
        count = int(np.append(is_violated.any(axis=1), True).argmax())
        self.is_kept = self.l1 == 0
        self.is_kept[terms] |= found.coef[count - 1 :].any(axis=0) if count else True
        return count

    def _work_on(self, terms: Ints) -> None:
        """Work on these terms, or from now on on all, where a screen would spare too few."""
        n_spared = len(self.live) - len(terms)
        if self.screen is None or n_spared <= min(len(terms), _FEW_TERMS // 2):
            terms, self.screen = self.live, None
        if len(terms) > MOST_GRAM_TERMS:
            raise InputError(
                f"This fit would work on {len(terms):,} terms at once, and under this loss the "
                f"limit is {MOST_GRAM_TERMS:,}. Use the lasso with no bounds, or a larger ",
                Parameter("alpha"),
                ".",
            )
        self.restricted.work_on(terms)
