"""All the fits of a problem as the kernel takes them, and the steps by which each descends."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.losses.kernels import CompiledLoss, compiled
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.certificate import Confinement
from leanfit.solvers.columns import DenseStore, Screen
from leanfit.solvers.kernels import newton
from leanfit.solvers.kernels.steps import Coarse, Segment, Targets, Terms
from leanfit.threads import raise_if_stopped, stop_flag

NULL_ALPHA = 1e100  # leaves only the free terms
_FEW_TERMS = 300  # so few are all checked in double precision
_FEW_ROWS = 500  # on more, it is too dear to take a tiny problem's folds to the last digit
_NO_COLUMNS = np.empty((0, 0), np.float32)


class Fits:
    """The kernel's coefficients are those of the intercept, and then of terms at unit norm.

    They are measured from the null fit, and from `toward`. An infinite `l1` marks a term that is
    not live in a fit.
    """

    def __init__(self, problem: Problem, regularizer: Regularizer) -> None:
        self.problem, self.regularizer = problem, regularizer
        design, scaling, toward = problem.in_memory, problem.scaling, regularizer.toward
        is_wide = regularizer.l1_ratio > 0 and problem.n_terms > _FEW_TERMS
        self.store, self.screen = DenseStore(problem), problem.shared(Screen) if is_wide else None
        self._confinement = None if problem.loss.is_quadratic else Confinement(problem, regularizer)
        self._table = np.zeros((4, problem.n_fits, 1 + problem.n_terms))
        self._table[1, :, 0] = problem.intercept == "free"
        self.centre, self.unit, self.l1, l2 = self._table[:, :, 1:]
        self.centre[:] = scaling.centre
        np.reciprocal(scaling.norm, out=self.unit)
        self.l1[:], l2[:] = regularizer.strengths(scaling.scale * self.unit)
        self.is_live = scaling.is_live | regularizer.moves_dead_terms
        self.is_live &= np.isfinite(regularizer.factors)
        self.l1[~self.is_live] = np.inf
        self.base, self.null = problem.null_intercepts, problem.null_objectives
        self._offset = np.zeros((*self.base.shape, design.n_rows))
        if toward is not None:
            self._offset += (design.rows.X @ toward.T).T
            self._offset -= (self.centre @ toward.T)[:, :, None]
        if design.offset is not None:
            self._offset += design.offset
        if problem.loss.is_quadratic:
            self._y = [design.y - base for base in self.base]
        else:
            self._y = [design.y.copy()] * problem.n_fits
            self._offset += self.base[:, :, None]
        self._weights = list(map(problem.row_weights, range(problem.n_fits)))
        nothing = np.empty((0, 0)), np.empty((0, 0)), np.empty((0, design.n_rows))
        self.no_room = newton.Room(*nothing, np.empty(0, int))

    def working_sets(self, fits: slice, members: Ints) -> list[tuple[Coarse, Terms]]:
        """Return the same stored terms, after the intercept, in each of some fits."""
        screen, slots, table = self.screen, self.store.slots(members), self._table[:, fits]
        if len(members) < self.problem.n_terms:
            table = table.take(np.append(0, 1 + members), axis=2)
        numbers = np.append(0, members).astype(np.uint64)
        gains = roundings = np.zeros(table.shape[1:])
        if screen:
            np.divide(table[1, :, 1:], screen.unit[members], out=gains[:, 1:])
            roundings = gains * (screen.rounding * screen.lengths[numbers])
        columns = screen.columns if screen else _NO_COLUMNS
        return [
            (Coarse(columns, numbers, gain, rounding), Terms(slots, *own))
            for gain, rounding, *own in zip(gains, roundings, *table, strict=True)
        ]

    def start_at(self, fit: int, point: Path, members: Ints) -> Floats:
        """Return a solved point as the kernel's coefficients on these members."""
        coef, toward = point.coefs(self.problem.n_terms)[0], self.regularizer.toward
        intercepts = point.intercepts[0] - self.base[fit] + coef @ self.centre[fit]
        away = coef[:, members] - (0 if toward is None else toward[:, members])
        return np.column_stack([intercepts, away / self.unit[fit, members]])

    def loss_down_to(self, alpha: float) -> CompiledLoss:
        move = self._confinement.farthest_move(alpha) if self._confinement else 0.0
        return compiled(self.problem.loss, move)

    def follow(
        self,
        fit: int,
        working_set: tuple[Coarse, Terms],
        loss: CompiledLoss,
        segment: Segment,
        room: newton.Room,
    ) -> newton.Room:
        """Solve one fit along a segment, and return the room that it has grown."""
        problem, targets = self.problem, Targets(self._y[fit], self._weights[fit], loss)
        # Without a penalty, only a tight fit shows whether the classes are separable.
        share = 1e-6 if segment.alphas[-1] == 0 else 1e-2 if fit == FINAL else 1
        is_exact = problem.is_tiny and (fit == FINAL or problem.design.n_rows <= _FEW_ROWS)
        tol = problem.tol * (1e-12 if is_exact else share)
        given = self.store.columns, *working_set, targets, self._offset[fit], segment
        room = newton.follow_path(*given, room, self.null[fit], tol, stop_flag())
        raise_if_stopped()
        return room

    def steps(self, last: Floats, entry: Floats, wanted: Floats) -> tuple[Floats, Ints]:
        """Return fits × alphas, with steps added where the wanted lie far apart, and their places.

        Each fit goes on from its `last` alpha, and has no penalized term above its `entry`.
        """
        tops = np.minimum(np.column_stack([last, wanted[:, :-1]]), entry[:, None])
        tops, ratio = np.maximum(tops, wanted), 0.6 if self.screen else 0.3
        falls = (np.log(wanted) - np.log(tops)).min(axis=0)
        counts = np.maximum(np.ceil(falls / np.log(ratio)), 1).astype(int)
        places, goals = counts.cumsum() - 1, np.arange(len(counts)).repeat(counts)
        left = (places[goals] - np.arange(len(goals))) / counts[goals]
        return wanted[:, goals] ** (1 - left) * tops[:, goals] ** left, places
