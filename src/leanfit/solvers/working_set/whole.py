"""The fits of a table so small that each works on all of its terms."""

from __future__ import annotations

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats, Ints
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path, join_points, unstacked
from leanfit.solvers.columns import DenseStore
from leanfit.solvers.kernels.steps import Segment
from leanfit.solvers.warm_start import WarmStarts
from leanfit.solvers.working_set.fits import NULL_ALPHA, Fits
from leanfit.threads import parallel_map

_MOST_AT_ONCE = 4e6  # coefficients, or rows' values, in one fit's segment


class Whole:
    """The kernel checks every term, so a segment may be long. Arrays have the fits first."""

    def __init__(self, fits: Fits) -> None:
        self._fits, problem = fits, fits.problem
        self._members = np.flatnonzero(fits.is_live.any(axis=0))
        if fits.screen and 2 * len(self._members) > problem.n_terms:
            fits.store = problem.shared(DenseStore.full)
        else:
            fits.store.fetch([self._members])
        self._sets = fits.working_sets(slice(None), self._members)
        shape = problem.n_fits, 2, problem.loss.n_outputs, 1 + len(self._members)
        self._alphas, self._coef = np.full(shape[:2], NULL_ALPHA), np.zeros(shape)
        self._neg_gradients = np.zeros(shape)
        self._duals = np.zeros((problem.n_fits, 3, problem.loss.n_outputs, problem.design.n_rows))
        self._entry = np.zeros(problem.n_fits)
        if fits.regularizer.l1_ratio:
            self._advance(self._alphas[:, :1])
            l1 = fits.l1[:, self._members]
            sizes = np.abs(self._neg_gradients[:, 1, :, 1:]).max(axis=1)
            self._entry = np.fmax.reduce(sizes / np.where(l1 > 0, l1, np.inf), axis=1, initial=0)

    def solve(self, alphas: Floats, starts: WarmStarts) -> list[Path]:
        if (alphas[:, 0] > self._alphas[:, 1]).any():
            self._restart([starts.above(*one) for one in enumerate(alphas[:, 0])])
        steps = alphas
        places: Ints = np.arange(alphas.shape[1])
        if self._fits.regularizer.l1_ratio:
            steps, places = self._fits.steps(self._alphas[:, 1], self._entry, alphas)
        length = max(10, int(_MOST_AT_ONCE / (self._duals[0, 0].size + self._coef[:, 0].size)))
        pieces = []
        for first in range(0, steps.shape[1], length):
            segments = self._advance(steps[:, first : first + length])
            own = 2 + places[(first <= places) & (places < first + length)] - first
            pieces.append(self._paths(*segments, own))
            progress.report("Fitting", first / steps.shape[1])
        paths = [join_points(own) for own in zip(*pieces, strict=True)]
        if self._fits.regularizer.l1_ratio:
            paths[FINAL] = paths[FINAL].trimmed()
        return paths

    def _advance(self, block: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the alphas, coefficients and gaps of the last two points, and then of these."""
        fits, alphas = self._fits, np.empty((len(block), 2 + block.shape[1]))
        coef, gaps = np.empty(alphas.shape + self._coef.shape[2:]), np.empty(alphas.shape)
        alphas[:, :2], alphas[:, 2:], coef[:, :2] = self._alphas, block, self._coef
        loss = fits.loss_down_to(block[:, -1].min())

        def follow(fit: int) -> None:
            own = alphas[fit], coef[fit], self._neg_gradients[fit], self._duals[fit], gaps[fit]
            # A Hessian is made anew quicker than each fit maps the memory to keep its own.
            fits.follow(fit, self._sets[fit], loss, Segment(*own), fits.no_room)

        work = 20.0 * block.size * fits.problem.design.n_rows * coef.shape[3]
        parallel_map(follow, range(len(block)), work)
        self._alphas, self._coef[:] = alphas[:, -2:], coef[:, -2:]
        return alphas, coef, gaps

    def _paths(self, alphas: Floats, coef: Floats, gaps: Floats, points: Ints) -> list[Path]:
        """Return some points in the user's units, all on the terms that any of them uses."""
        fits, toward = self._fits, self._fits.regularizer.toward
        used = np.arange(len(self._members))
        if fits.regularizer.l1_ratio:
            used = np.flatnonzero((coef[:, 2:, :, 1:] != 0).any(axis=(0, 1, 2)))
        alphas, gaps, terms = alphas[:, points], gaps[:, points], self._members[used]
        intercepts = fits.base[:, None] + coef[..., 0].take(points, axis=1)
        coef = coef.take(1 + used, axis=3).take(points, axis=1)
        coef *= fits.unit[:, None, None, terms]
        intercepts -= np.einsum("fpkj,fj->fpk", coef, fits.centre[:, terms])
        if toward is not None:
            coef += toward[:, terms]
            intercepts -= (fits.centre @ toward.T)[:, None]
        return unstacked(alphas, terms, coef, intercepts, gaps / fits.null[:, None])

    def _restart(self, points: list[Path | None]) -> None:
        self._alphas = np.full(self._alphas.shape, NULL_ALPHA)
        self._coef[:], self._duals[:], self._neg_gradients[:] = 0, np.nan, np.nan
        for fit, point in enumerate(points):
            if point is not None:
                self._alphas[fit] = point.alphas
                self._coef[fit] = self._fits.start_at(fit, point, self._members)
