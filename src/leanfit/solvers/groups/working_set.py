"""The group lasso on many terms, of which few are active."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from leanfit import progress
from leanfit.arrays import Flags, Floats, Ints
from leanfit.errors import InputError, Parameter
from leanfit.problem.folds import FINAL
from leanfit.problem.gradients import neg_gradients
from leanfit.problem.path import Path, join_points
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import Method, has_gram
from leanfit.solvers.groups.follower import LONGEST_RUN
from leanfit.solvers.groups.moments import GroupsOnMoments
from leanfit.solvers.groups.rows import OnRows, SharedColumns
from leanfit.solvers.proximal_newton import ProximalNewton
from leanfit.threads import parallel_map

MOST_ACTIVE = 8_000  # coefficients in a working set whose Hessian is formed
_FEW = 300  # coefficients, which need no working set
_BLOCK_RANGE = 0.6  # the least share of the last alpha that a block may go down to
_WATCHED = 0.97  # the guessed KKT ratio that earns a group a place in the working set


class GroupWorkingSets(Method):
    """Each fit solves on a working set of groups, a block of alphas at a time.

    One product then gives the other terms' gradients along the block, to within a known error. A
    point stands if no group outside the set can violate its KKT condition, since its duality gap is
    then the whole problem's. Else those that can join, as with the strong rules of Tibshirani and
    others (2012).
    """

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        return regularizer.groups is not None and problem.design.has_random_access

    @staticmethod
    def suits(problem: Problem, regularizer: Regularizer) -> bool:
        size = problem.loss.n_outputs * problem.n_terms
        return problem.loss.is_quadratic or size > (4 * _FEW if has_gram(problem) else _FEW)

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        _ = problem.null_objectives, problem.null_intercepts, problem.total_weights
        is_direct = problem.loss.is_quadratic and problem.design.can_be_dense
        kind = partial(OnRows, shared=SharedColumns(problem)) if is_direct else _OnSelection
        self._fits = [
            _Fit(problem, regularizer, fit, kind(problem, regularizer, fit))
            for fit in range(problem.n_fits)
        ]

    def solve(self, alphas: Floats) -> list[Path]:
        return parallel_map(lambda fit: self._fits[fit].solve(alphas[fit]), range(len(alphas)))


class _Fit:
    def __init__(
        self, problem: Problem, regularizer: Regularizer, fit: int, inner: OnRows | _OnSelection
    ) -> None:
        assert regularizer.groups is not None
        self._regularizer, self._groups = regularizer, regularizer.groups
        self._fit, self._inner = fit, inner
        l1 = regularizer.strengths(problem.scaling.scale[fit])[0]
        self._per_l1 = np.divide(1, l1, out=np.zeros(len(l1)), where=l1 > 0)
        self._errors = self._norms(inner.error_by_term[None])
        self._is_member: Flags = np.zeros(len(self._errors), dtype=bool)  # by group, as below
        self._ratios, self._trend = np.zeros((2, len(self._errors)))
        self._alpha = np.inf  # the least that is solved

    def solve(self, alphas: Floats) -> Path:
        if np.isinf(self._alpha):
            self._begin()
        pieces, done = [], 0
        while done < len(alphas):
            if self._fit == FINAL:
                progress.report("Fitting", done / len(alphas))
            block = alphas[done : done + LONGEST_RUN]
            block = block[block >= _BLOCK_RANGE * min(self._alpha, block[0])]
            if block[0] < _BLOCK_RANGE * self._alpha:  # a step of continuation
                self._solve_block(np.array([_BLOCK_RANGE * self._alpha]))
            else:
                pieces.append(self._solve_block(block))
                done += len(pieces[-1])
        if len(alphas) > 2 * LONGEST_RUN and isinstance(self._inner, OnRows):
            self._inner.release()  # a second copy would cost little beside so many points
        return join_points(pieces)

    def _begin(self) -> None:
        """Fit the terms that no alpha holds at 0, and find where the first group enters."""
        regularizer = self._regularizer
        is_loose = (regularizer.factors == 0) | (regularizer.rest(1)[0] != 0)
        self._add(np.bincount(self._groups, is_loose) > 0)
        self._ratios = self._solve(np.array([1e100]))[1][0]
        self._alpha = float(self._ratios.max(initial=0))

    def _solve_block(self, block: Floats) -> Path:
        """Return the leading points that stand, which may be none."""
        ahead = self._ratios + self._trend * max(0, self._alpha - block[-1])
        self._add(ahead > _WATCHED * block[-1])
        path, ratios = self._solve(block)
        violates = (ratios > block[:, None]) & ~self._is_member
        count = int(np.append(violates.any(axis=1), True).argmax())
        self._add(violates.sum(axis=0) > 0)
        if block[-1] < self._alpha:
            self._trend = (ratios[-1] - self._ratios) / (self._alpha - block[-1])
            self._ratios, self._alpha = ratios[-1], float(block[-1])
        return path[:count]

    def _solve(self, alphas: Floats) -> tuple[Path, Floats]:
        """Return the path on the working set, and as points × groups bounds on the KKT ratios."""
        path, gradients, errors = self._inner.solve(alphas)
        ratios = [self._norms(self._regularizer.unblocked(one)) for one in gradients]
        return path, errors[:, None] * self._errors + ratios

    def _norms(self, by_term: Floats) -> Floats:
        """Return the groups' norms over all outputs, in units of their l1."""
        return np.sqrt(np.bincount(self._groups, np.square(by_term * self._per_l1).sum(axis=0)))

    def _add(self, is_wanted: Flags) -> None:
        if (is_new := is_wanted & ~self._is_member).any():
            self._is_member |= is_new
            self._inner.add(np.flatnonzero(is_new[self._groups]))


class _OnSelection:
    """One fit on some of its terms, as a problem of its own."""

    def __init__(self, problem: Problem, regularizer: Regularizer, fit: int) -> None:
        self._problem, self._regularizer = problem.only(fit), regularizer
        self.error_by_term = problem.scaling.norm[fit]
        self._terms: Ints = np.arange(0)
        self._method: Method | None = None

    def add(self, terms: Ints) -> None:
        self._terms, self._method = np.union1d(self._terms, terms), None
        loss = self._problem.loss
        if len(self._terms) * (1 if loss.is_quadratic else loss.n_outputs) > MOST_ACTIVE:
            raise InputError(
                f"The group lasso would have over {MOST_ACTIVE:,} weights in play at once, which "
                "is its limit here. Give a larger ",
                Parameter("alpha"),
                ", smaller groups, or the lasso.",
            )

    def solve(self, alphas: Floats) -> tuple[Path, Floats, Floats]:
        """Act as `OnRows.solve`. The gap bounds how far the dual point is from the residual."""
        problem, terms = self._problem, self._terms
        if not len(terms):
            nothing = np.zeros((len(alphas), problem.loss.n_outputs, 0))
            path = problem.path(FINAL, alphas, terms, nothing, np.zeros(len(alphas)))
        else:
            if self._method is None:
                kind = GroupsOnMoments if problem.loss.is_quadratic else ProximalNewton
                self._method = kind(problem.select(terms), self._regularizer.select(terms))
            path = self._method.solve(alphas[None])[FINAL].trimmed()
            path = replace(path, columns=terms[path.columns])
        errors = np.zeros(len(path))
        if not problem.loss.is_quadratic:
            size = problem.null_objectives[FINAL] * problem.null_curvature * problem.loss.n_outputs
            errors = 2 * np.sqrt(path.gaps * size)
        return path, neg_gradients(problem, FINAL, path), errors
