"""All the fits' working sets, moved in lockstep so that they share each screening of the terms."""

from __future__ import annotations

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import Method
from leanfit.solvers.certificate import Confinement
from leanfit.solvers.columns import DenseStore, Screen
from leanfit.solvers.warm_start import WarmStarts
from leanfit.solvers.working_set.follower import FEW_TERMS, Follower
from leanfit.threads import parallel_map

_IN_CACHE = 400_000  # entries; so few are all checked quicker within the kernel
_MOST_FACTORED = 1_000  # coefficients, where ridge factors its Hessian at every alpha


class WorkingSet(Method):
    """Proximal Newton steps on a working set of dense columns, as in Johnson and Guestrin's Blitz.

    It minimizes `mean loss(offset + Z w) + alpha Ω(w)` for an elastic net whose support is small
    enough to factor. The dual point is the residual that the last step expects. A point is done
    when its duality gap on the working set is within `tol`, and no other term violates the KKT
    conditions.

    The fits move in lockstep, a segment of alphas at a time. One product gives every term's
    gradient at the knots of all the fits' segments. Each fit keeps its points up to the first at
    which a term outside its working set may be in violation, and chooses the next set by those
    gradients.
    """

    @staticmethod
    def applies(problem: Problem, regularizer: Regularizer) -> bool:
        is_diagonal = regularizer.is_elastic_net and regularizer.matrix is None
        return problem.design.has_random_access and is_diagonal

    @staticmethod
    def suits(problem: Problem, regularizer: Regularizer) -> bool:
        if regularizer.l1_ratio and not problem.loss.is_self_concordant:
            return True  # curvature that jumps from row to row stalls conjugate gradients
        size = problem.n_terms * problem.loss.n_outputs
        return problem.design.can_be_dense and (regularizer.l1_ratio > 0 or size <= _MOST_FACTORED)

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        super().__init__(problem, regularizer)
        self._store, self._starts = DenseStore(problem), WarmStarts(problem.n_fits)
        confinement = None if problem.loss.is_quadratic else Confinement(problem, regularizer)
        is_wide = regularizer.l1_ratio > 0 and problem.n_terms > FEW_TERMS
        self._screen = Screen(problem) if is_wide else None
        is_large = problem.design.n_rows * problem.n_terms * problem.loss.n_outputs > _IN_CACHE
        _ = problem.null_objectives, problem.null_intercepts, problem.total_weights
        shared = self._store, self._screen, is_large, confinement
        self._fits = parallel_map(
            lambda fit: Follower(problem, regularizer, fit, *shared),
            range(problem.n_fits),
            work=50 * problem.n_terms * problem.n_fits,
        )

    def solve(self, alphas: Floats) -> list[Path]:
        problem, fits, screen = self.problem, self._fits, self._screen
        work = problem.design.n_rows * problem.n_terms * alphas.size * 20.0
        for number, fit in enumerate(fits):
            fit.aim(alphas[number], self._starts)
        while moving := [fit for fit in fits if not fit.is_finished]:
            self._store.fetch([fit.members for fit in moving])
            parallel_map(Follower.advance, moving, work)
            if screen and (knots := [fit.check.knots for fit in moving if fit.check]):
                gradients = screen.products(knots)
                pairs = zip(
                    moving, np.split(gradients, np.cumsum([*map(len, knots)])), strict=False
                )
                parallel_map(lambda pair: pair[0].review(pair[1]), pairs, 2 * gradients.size)
            else:
                for fit in moving:
                    fit.accept()
            progress.report("Fitting", min(fit.share_done for fit in fits))
        return self._starts.kept([fit.path() for fit in fits])
