"""One fit's way along its path: continuation, warm starts and the choice of a working set."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats, Ints, Singles
from leanfit.losses.kernels import CompiledLoss
from leanfit.problem.path import Path, join_points
from leanfit.solvers.kernels.steps import Segment
from leanfit.solvers.warm_start import WarmStarts
from leanfit.solvers.working_set.check import SegmentCheck
from leanfit.solvers.working_set.fits import NULL_ALPHA, Fits

_BLOCK_POINTS = 10
_BLOCK_RANGE = 0.6  # the least share of a block's first alpha that its last may be
_WATCHED = 0.86  # of its bound: the guessed gradient that earns a term a place in the working set
_MOST_KEPT = 3e7  # numbers, in all the fits' Hessians and factors


class Follower:
    """It works on some `members` of a large table, and has a `check` of the other terms."""

    def __init__(self, fits: Fits, fit: int) -> None:
        assert fits.screen is not None
        self._fits, self._fit = fits, fit
        self._free = np.flatnonzero(fits.l1[fit] == 0)
        bounds = np.where(fits.is_live[fit], fits.l1[fit] / fits.unit[fit], 0)
        self.check = SegmentCheck(fits.screen, bounds)
        self.members: Ints = self._free
        self._room = fits.no_room
        self._segment = self._empty_segment(np.full(2, NULL_ALPHA))

    def aim(self, wanted: Floats, starts: WarmStarts) -> None:
        """Plan the way to these alphas: on from the last point, or else from a solved one above."""
        if wanted[0] > self._segment.alphas[-1]:
            self._restart(starts.above(self._fit, wanted[0]))
        self._wanted, self._done = wanted, 0
        self._pieces: list[Path] = []
        if self._segment.alphas[-1] == NULL_ALPHA:  # first find the alpha at which a term enters
            self._alphas = np.array([NULL_ALPHA])
        else:
            self._alphas = self._plan()

    def _restart(self, point: Path | None) -> None:
        if point is None:
            self._segment = self._empty_segment(np.full(2, NULL_ALPHA))
            return
        is_member = np.zeros(self._fits.problem.n_terms, dtype=bool)
        is_member[self.members] = is_member[point.trimmed().columns] = True
        self._enrol(np.flatnonzero(is_member))
        self._segment = self._empty_segment(np.repeat(point.alphas, 2))
        self._segment.duals[:] = self._segment.neg_gradients[:] = np.nan
        self._segment.coef[:] = self._fits.start_at(self._fit, point, self.members)

    @property
    def is_finished(self) -> bool:
        return self._done == len(self._alphas)

    @property
    def share_done(self) -> float:
        return self._done / max(len(self._alphas), len(self._wanted))

    @property
    def next_alpha(self) -> float:
        """Return the least of the next block."""
        return float(self._block(self._done)[-1])

    def advance(self, loss: CompiledLoss) -> None:
        """Solve the next block of alphas on the working set."""
        block, known, fit = self._block(self._done), self._segment, self._fit
        alphas = np.append(known.alphas, block)
        coef, duals = (np.empty((len(alphas), *one.shape[1:])) for one in (known.coef, known.duals))
        coef[:2], duals[:2] = known.coef, known.duals
        self._segment = Segment(alphas, coef, known.neg_gradients, duals, np.empty(len(alphas)))
        [working_set] = self._fits.working_sets(slice(fit, fit + 1), self.members)
        room = self._fits.follow(fit, working_set, loss, self._segment, self._room)
        is_small = self._fits.problem.n_fits * sum(part.size for part in room) <= _MOST_KEPT
        self._room = room if is_small else self._fits.no_room
        self.check.place_knots(block, duals[2:])

    def review(self, gradients: Singles) -> None:
        """Keep the points that pass the check, and choose the next working set."""
        segment, members = self._segment, self.members
        is_null, end = segment.alphas[2] == NULL_ALPHA, self._done + len(segment.alphas) - 2
        ahead = 1.0 if is_null else float(self._block(end)[-1])
        if not is_null and end == len(self._alphas):
            ahead *= _BLOCK_RANGE  # for a later call, which may go on from here
        valid, kkt_ratio = self.check.review(gradients, members, ahead)
        self._done += valid
        if is_null:
            self._entry_alpha = kkt_ratio.max(initial=0)
            self._alphas = np.append(NULL_ALPHA, self._plan())
            kkt_ratio /= self._block(self._done)[-1]
        elif valid:
            self._keep(slice(2, 2 + valid))
        last_two = slice(valid, valid + 2)
        used = members[segment.coef[valid:, :, 1:].any(axis=(0, 1))]
        self._enrol(self._choose(kkt_ratio, used if valid else members))
        self._segment = self._empty_segment(segment.alphas[last_two])
        self._segment.duals[:], self._segment.neg_gradients[:] = segment.duals[last_two], np.nan
        used = np.flatnonzero(segment.coef[last_two, :, 1:].any(axis=(0, 1)))
        places = np.append(0, 1 + np.searchsorted(self.members, members[used]))
        self._segment.coef[:, :, places] = segment.coef[last_two][:, :, np.append(0, 1 + used)]

    def _enrol(self, members: Ints) -> None:
        """Change the working set, and keep the Hessian of the terms that stay."""
        places, room = np.full(self._fits.problem.n_terms, -1), self._room
        places[members] = np.arange(1, 1 + len(members))
        renumbered = np.concatenate([[0], places[self.members], [-1]])[room.modelled]
        self._room, self.members = room._replace(modelled=renumbered), members

    def path(self) -> Path:
        path = join_points(self._pieces)
        return path if len(path) == len(self._wanted) else path[self._places]

    def _plan(self) -> Floats:
        entry = np.array([self._entry_alpha])
        steps, self._places = self._fits.steps(self._segment.alphas[-1:], entry, self._wanted[None])
        return steps[0]

    def _block(self, start: int) -> Floats:
        start = min(start, len(self._alphas) - 1)
        block = self._alphas[start : start + _BLOCK_POINTS]
        return block[block >= _BLOCK_RANGE * block[0]]

    def _choose(self, kkt_ratio: Floats, kept: Ints) -> Ints:
        kkt_ratio[kept] = 0
        watched = np.flatnonzero(kkt_ratio >= _WATCHED)
        room = 200 + 4 * len(kept)
        if len(watched) > room:
            watched = watched[np.argpartition(kkt_ratio[watched], -room)[-room:]]
        is_member = np.zeros(len(kkt_ratio), dtype=bool)
        is_member[watched] = is_member[kept] = is_member[self._free] = True
        return np.flatnonzero(is_member)

    def _keep(self, points: slice) -> None:
        segment, fits, fit = self._segment, self._fits, self._fit
        used = np.flatnonzero(segment.coef[points, :, 1:].any(axis=(0, 1)))
        terms = self.members[used]
        coef = segment.coef[points].take(1 + used, axis=2) * fits.unit[fit][terms]
        intercepts = fits.base[fit] + segment.coef[points, :, 0] - coef @ fits.centre[fit][terms]
        gaps = segment.gaps[points] / fits.null[fit]
        self._pieces.append(Path(segment.alphas[points], terms, coef, intercepts, gaps))

    def _empty_segment(self, alphas: Floats) -> Segment:
        """Return two points at which the working set's coefficients are 0."""
        problem = self._fits.problem
        coef, neg_gradients = np.zeros((2, 2, problem.loss.n_outputs, 1 + len(self.members)))
        duals = np.zeros((2, problem.loss.n_outputs, problem.design.n_rows))
        return Segment(alphas.copy(), coef, neg_gradients, duals, np.zeros(2))
