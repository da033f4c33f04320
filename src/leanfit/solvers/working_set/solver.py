"""All the fits' working sets, moved in lockstep so that they share each screening of the terms."""

from __future__ import annotations

from functools import partial

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import Method
from leanfit.solvers.warm_start import WarmStarts
from leanfit.solvers.working_set.fits import Fits
from leanfit.solvers.working_set.follower import Follower
from leanfit.solvers.working_set.whole import Whole
from leanfit.threads import parallel_map

_IN_CACHE = 400_000  # entries; so few are all checked quicker within the kernel
_FINE_GRID = 30  # alphas; fewer lie so far apart that a segment has only one or two
_COARSE_GAIN = 5  # how many times more entries are then checked quicker within the kernel
_MOST_FACTORED = 1_000  # coefficients, where ridge factors its Hessian at every alpha


class WorkingSet(Method):
    """Proximal Newton steps on a working set of dense columns, as in Johnson and Guestrin's Blitz.

    It minimizes `mean loss(offset + Z w) + alpha Ω(w)` for an elastic net whose support is small
    enough to factor. The dual point is the residual that the last step expects. A point is done
    when its duality gap on the working set is within `tol`, and no other term violates the KKT
    conditions.

    A small table is worked on `Whole`. On a large one the fits move in lockstep, a segment of
    alphas at a time. One product gives every term's gradient at the knots of all the fits'
    segments. Each fit keeps its points up to the first at which a term outside its working set may
    be in violation, and chooses the next set by those gradients.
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
        self._fits, self._starts = Fits(problem, regularizer), WarmStarts(problem.n_fits)
        self._whole: Whole | None = None
        self._followers: list[Follower] = []

    def solve(self, alphas: Floats) -> list[Path]:
        problem, fits = self.problem, self._fits
        if not (self._whole or self._followers):
            most = _IN_CACHE * (1 if alphas.shape[1] >= _FINE_GRID else _COARSE_GAIN)
            entries = problem.design.n_rows * problem.n_terms * problem.loss.n_outputs
            if fits.screen and entries > most:
                work = 50 * problem.n_terms * problem.n_fits
                self._followers = parallel_map(partial(Follower, fits), range(len(alphas)), work)
            else:
                self._whole = Whole(fits)
        starts, whole = self._starts, self._whole
        return starts.kept(whole.solve(alphas, starts) if whole else self._in_lockstep(alphas))

    def _in_lockstep(self, alphas: Floats) -> list[Path]:
        problem, fits, followers = self.problem, self._fits, self._followers
        assert fits.screen is not None
        work = problem.design.n_rows * problem.n_terms * alphas.size * 20.0
        for follower, own in zip(followers, alphas, strict=True):
            follower.aim(own, self._starts)
        while moving := [one for one in followers if not one.is_finished]:
            fits.store.fetch([one.members for one in moving])
            loss = fits.loss_down_to(min(one.next_alpha for one in moving))
            parallel_map(partial(Follower.advance, loss=loss), moving, work)
            knots = [one.check.knots for one in moving]
            gradients = fits.screen.products(knots)
            pairs = zip(moving, np.split(gradients, np.cumsum([*map(len, knots)])), strict=False)
            parallel_map(lambda pair: pair[0].review(pair[1]), pairs, 2 * gradients.size)
            progress.report("Fitting", min(one.share_done for one in followers))
        return [one.path() for one in followers]
