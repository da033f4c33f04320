"""One fit's way along its path: continuation, warm starts and the choice of a working set."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from leanfit.arrays import Floats, Ints, Singles
from leanfit.losses.kernels import compiled
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path, join_points
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.certificate import Confinement
from leanfit.solvers.columns import DenseStore, Screen
from leanfit.solvers.kernels import newton
from leanfit.solvers.kernels.steps import Coarse, Segment, Targets, Terms
from leanfit.solvers.warm_start import WarmStarts
from leanfit.solvers.working_set.check import SegmentCheck
from leanfit.threads import raise_if_stopped, stop_flag

_NULL_ALPHA = 1e100  # leaves only the free terms
FEW_TERMS = 300  # all of them make the working set
_BLOCK_POINTS = 10
_BLOCK_RANGE = 0.6  # the least share of a block's first alpha that its last may be
_WATCHED = 0.86  # of its bound: the guessed gradient that earns a term a place in the working set
_MOST_KEPT = 3e7  # numbers, in all the fits' Hessians and factors


class Follower:
    """On a large table it works on some `members`, and has a `check` of the other terms."""

    def __init__(
        self,
        problem: Problem,
        regularizer: Regularizer,
        fit: int,
        store: DenseStore,
        screen: Screen | None,
        is_large: bool,
        confinement: Confinement | None,
    ) -> None:
        self._problem, self._fit, self._is_ridge = problem, fit, not regularizer.l1_ratio
        self._store, self._screen, self._toward = store, screen, regularizer.toward
        self._confinement = confinement
        design, scaling = problem.in_memory, problem.scaling
        self._unit = 1 / scaling.norm[fit]
        self._l1, self._l2 = regularizer.strengths(scaling.scale[fit] * self._unit)
        self._centre = scaling.centre[fit]
        self._null = problem.null_objectives[fit]
        self._live = problem.live_terms(fit, regularizer)
        self._free = self._live[self._l1[self._live] == 0]
        self.check: SegmentCheck | None = None
        if screen and is_large:
            bounds = np.zeros(problem.n_terms)
            bounds[self._live] = (self._l1 / self._unit)[self._live]
            self.check = SegmentCheck(screen, bounds)
        self.members: Ints = self._free if self.check else self._live
        self._terms: tuple[Coarse, Terms] | None = None
        self._room = _no_room(design.n_rows)
        self._base = problem.null_intercepts[fit]
        self._offset = np.zeros((problem.loss.n_outputs, design.n_rows))
        if self._toward is not None:
            self._offset += (design.rows.X @ self._toward.T).T
            self._offset -= (self._toward @ scaling.centre[fit])[:, None]
        y = design.y - self._base if problem.loss.is_quadratic else design.y.copy()
        if not problem.loss.is_quadratic:
            self._offset += self._base[:, None]
        if design.offset is not None:
            self._offset += design.offset
        self._targets = Targets(y, problem.row_weights(fit), compiled(problem.loss))
        self._segment = self._empty_segment(np.full(2, _NULL_ALPHA), self.members)

    def aim(self, wanted: Floats, starts: WarmStarts) -> None:
        """Plan the way to these alphas: on from the last point, or else from a solved one above."""
        if wanted[0] > self._segment.alphas[-1]:
            self._restart(starts.above(self._fit, wanted[0]))
        self._wanted, self._done = wanted, 0
        self._pieces: list[Path] = []
        if self._is_ridge:
            self._alphas = np.unique(wanted)[::-1]
        elif self._segment.alphas[-1] == _NULL_ALPHA:  # first find the alpha at which a term enters
            self._alphas = np.array([_NULL_ALPHA])
        else:
            self._alphas = self._plan(min(self._entry_alpha, self._segment.alphas[-1]))

    def _restart(self, point: Path | None) -> None:
        if point is None:
            self._segment = self._empty_segment(np.full(2, _NULL_ALPHA), self.members)
            return
        point = point.trimmed()
        coef, intercepts = point.coefs(len(self._unit))[0], point.intercepts[0]
        if self._toward is not None:
            coef, intercepts = coef - self._toward, intercepts + self._toward @ self._centre
        if self.check:
            self._enrol(np.union1d(self.members, np.intersect1d(point.columns, self._live)))
        self._segment = self._empty_segment(np.repeat(point.alphas, 2), self.members)
        self._segment.duals[:] = self._segment.neg_gradients[:] = np.nan
        self._segment.coef[:, :, 0] = intercepts - self._base + coef @ self._centre
        self._segment.coef[:, :, 1:] = coef[:, self.members] / self._unit[self.members]

    @property
    def is_finished(self) -> bool:
        return self._done == len(self._alphas)

    @property
    def share_done(self) -> float:
        return self._done / max(len(self._alphas), len(self._wanted))

    def advance(self) -> None:
        """Solve the next block of alphas on the working set."""
        problem, block = self._problem, self._block(self._done)
        segment = Segment(*(np.empty((2 + len(block), *part.shape[1:])) for part in self._segment))
        segment.alphas[2:] = block
        for new, known in zip(segment, self._segment, strict=True):
            new[:2] = known
        coarse, terms = self._terms = self._terms or self._working_set()
        if self._confinement:
            move = self._confinement.farthest_move(block[-1])
            self._targets = self._targets._replace(loss=compiled(problem.loss, move))
        given = self._store.columns, coarse, terms, self._targets, self._offset, segment, self._room
        is_final = self._fit == FINAL
        # Without a penalty, only a tight fit shows whether the classes are separable.
        share = 1e-12 if problem.is_tiny else 1e-6 if block[-1] == 0 else 1e-2 if is_final else 1
        self._room = newton.follow_path(*given, self._null, problem.tol * share, stop_flag())
        raise_if_stopped()
        if problem.n_fits * sum(part.size for part in self._room) > _MOST_KEPT:
            self._room = _no_room(problem.design.n_rows)
        self._segment = segment
        if self.check:
            self.check.place_knots(block, segment.duals[2:])

    def _working_set(self) -> tuple[Coarse, Terms]:
        """Return the members as the kernel takes them, after the intercept."""
        members, screen = self.members, self._screen
        terms = Terms(
            self._store.slots(members),
            np.append(0.0, self._centre[members]),
            np.append(float(self._problem.intercept == "free"), self._unit[members]),
            np.append(0.0, self._l1[members]),
            np.append(0.0, self._l2[members]),
        )
        numbers = np.append(0, members).astype(np.uint64)
        if screen is None:
            zeros = np.zeros(len(numbers))
            return Coarse(np.empty((0, 0), np.float32), numbers, zeros, zeros), terms
        gain = np.append(0.0, self._unit[members] / screen.unit[members])
        rounding = screen.rounding * screen.lengths[numbers] * gain
        return Coarse(screen.columns, numbers, gain, rounding), terms

    def accept(self) -> None:
        """Keep all the points, where every term is in the working set."""
        segment, l1 = self._segment, self._l1[self.members]
        count = len(segment.alphas) - 2
        self._done += count
        if segment.alphas[2] == _NULL_ALPHA:
            last = np.abs(segment.neg_gradients[-1, :, 1:]).max(axis=0)
            self._begin(float((last[l1 > 0] / l1[l1 > 0]).max(initial=0)))
        else:
            self._keep(slice(2, None))
        self._segment = Segment(*(part[count:].copy() for part in segment))

    def review(self, gradients: Singles) -> None:
        """Keep the points that pass the check, and choose the next working set."""
        segment, members = self._segment, self.members
        assert self.check is not None
        is_null, end = segment.alphas[2] == _NULL_ALPHA, self._done + len(segment.alphas) - 2
        ahead = 1.0 if is_null else float(self._block(end)[-1])
        if not is_null and end == len(self._alphas):
            ahead *= _BLOCK_RANGE  # for a later call, which may go on from here
        valid, kkt_ratio = self.check.review(gradients, members, ahead)
        self._done += valid
        if is_null:
            self._begin(float(kkt_ratio.max(initial=0)))
            kkt_ratio /= self._block(self._done)[-1]
        elif valid:
            self._keep(slice(2, 2 + valid))
        last_two = slice(valid, valid + 2)
        used = members[segment.coef[valid:, :, 1:].any(axis=(0, 1))]
        self._enrol(self._choose(kkt_ratio, used if valid else members))
        self._segment = self._empty_segment(segment.alphas[last_two], self.members)
        self._segment.duals[:], self._segment.neg_gradients[:] = segment.duals[last_two], np.nan
        used = np.flatnonzero(segment.coef[last_two, :, 1:].any(axis=(0, 1)))
        places = np.append(0, 1 + np.searchsorted(self.members, members[used]))
        self._segment.coef[:, :, places] = segment.coef[last_two][:, :, np.append(0, 1 + used)]

    def _begin(self, entry_alpha: float) -> None:
        self._entry_alpha = entry_alpha
        self._alphas = np.append(_NULL_ALPHA, self._plan(entry_alpha))

    def _enrol(self, members: Ints) -> None:
        """Change the working set, and keep the Hessian of the terms that stay."""
        places = np.full(len(self._unit), -1)
        places[members] = np.arange(1, 1 + len(members))
        renumbered = np.concatenate([[0], places[self.members], [-1]])[self._room.modelled]
        self._room = self._room._replace(modelled=renumbered)
        self.members, self._terms = members, None

    def path(self) -> Path:
        path = join_points(self._pieces)
        if not np.array_equal(path.alphas, self._wanted):
            path = path[np.searchsorted(-path.alphas, -self._wanted)]
        if self._toward is None:
            return path
        return replace(
            path,
            columns=self._live,
            coef=path.coef_of(self._live) + self._toward[:, self._live],
            intercepts=path.intercepts - self._toward @ self._problem.scaling.centre[self._fit],
        )

    def _plan(self, entry_alpha: float) -> Floats:
        """Add continuation steps wherever the wanted alphas lie far apart."""
        ratio = 0.3 if self._problem.n_terms <= FEW_TERMS else 0.6
        alphas, previous = [], entry_alpha
        for alpha in np.unique(self._wanted)[::-1].tolist():
            count = math.ceil(math.log(alpha / previous, ratio)) if 0 < alpha < previous else 1
            alphas += [previous * (alpha / previous) ** (k / count) for k in range(1, count)]
            alphas.append(alpha)
            previous = min(alpha, entry_alpha)
        return np.array(alphas)

    def _block(self, start: int) -> Floats:
        start = min(start, len(self._alphas) - 1)
        if not self.check:
            room = 4e6 / (self._offset.size + len(self._offset) * len(self.members))
            return self._alphas[start : start + max(_BLOCK_POINTS, int(room))]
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
        segment = self._segment
        used = np.flatnonzero(segment.coef[points, :, 1:].any(axis=(0, 1)))
        terms = self.members[used]
        coef = segment.coef[points].take(1 + used, axis=2) * self._unit[terms]
        intercepts = self._base + segment.coef[points, :, 0] - coef @ self._centre[terms]
        gaps = segment.gaps[points] / self._null
        self._pieces.append(Path(segment.alphas[points], terms, coef, intercepts, gaps))

    def _empty_segment(self, alphas: Floats, members: Ints) -> Segment:
        n_outputs, n_rows = self._offset.shape
        shape = (len(alphas), n_outputs, 1 + len(members))
        duals = np.zeros((len(alphas), n_outputs, n_rows))
        return Segment(
            alphas.copy(), np.zeros(shape), np.zeros(shape), duals, np.zeros(len(alphas))
        )


def _no_room(n_rows: int) -> newton.Room:
    return newton.Room(np.empty((0, 0)), np.empty((0, 0)), np.empty((0, n_rows)), np.empty(0, int))
