"""The group lasso for squared loss, from moments alone."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.groups import GroupLayout
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.problem.subproblems import Strengths
from leanfit.solvers.base import Method, has_gram
from leanfit.solvers.groups.follower import Follower
from leanfit.threads import parallel_map


class GroupsOnMoments(Method):
    """Block coordinate descent on each fit's Gram matrix, which all the outputs share.

    `group_descent.minimize` has the method and its stopping rule.
    """

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        return regularizer.groups is not None and problem.loss.is_quadratic

    @staticmethod
    def suits(problem: Problem, regularizer: Regularizer) -> bool:
        return has_gram(problem)

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        problem.share_moments()
        self._followers = [Follower(problem, fit) for fit in range(problem.n_fits)]

    def solve(self, alphas: Floats) -> list[Path]:
        work = 30 * alphas.size * self.problem.n_terms**2 * self.problem.loss.n_outputs
        return parallel_map(lambda fit: self._solve(fit, alphas[fit]), range(len(alphas)), work)

    def _solve(self, fit: int, alphas: Floats) -> Path:
        problem, groups, n_terms = self.problem, self.regularizer.groups, self.problem.n_terms
        assert groups is not None
        strengths = Strengths(*(part[0] for part in problem.unit_strengths(fit, self.regularizer)))
        layout = GroupLayout.of(groups, strengths, np.arange(n_terms))
        gram = problem.correlations(fit)
        origin = gram[layout.order, n_terms:] / layout.stretch[:, None]
        model = layout.model_of(gram, problem.loss.n_outputs)
        follower = self._followers[fit]
        coefs, gaps, _ = follower.solve(model, origin.ravel(), alphas)
        return follower.path(layout, alphas, coefs, gaps)
