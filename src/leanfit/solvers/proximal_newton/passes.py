"""What one run of rows adds to a pass. Points are outputs × (terms less their centre, and ones)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Ints, read_only
from leanfit.losses import Loss
from leanfit.losses.kernels import compiled
from leanfit.problem.design import Rows
from leanfit.solvers.kernels import passes
from leanfit.threads import raise_if_stopped, stop_flag

_ALL_ROWS, _NO_OFFSET = np.zeros(0, np.intp), np.zeros(0)


class Sums(NamedTuple):
    """By trial point, as `sum_points` gives them, and the blocks of the Hessians."""

    losses: Floats
    divergences: Floats
    drifts: Floats
    neg_gradients: Floats
    own_hessians: Floats  # of the points whose roles ask for one
    shared_hessians: Floats  # by row block, and then by `Pass.shared`

    def merged(self, other: Sums) -> Sums:
        total = Sums(*map(np.add, self, other))
        return total._replace(drifts=np.maximum(self.drifts, other.drifts))


@dataclass(frozen=True)
class Pass:
    """All that is asked of one walk over the rows."""

    loss: Loss
    centre: Floats
    shares: Floats  # fits × row blocks: what a row's weight is multiplied by
    points: Floats  # the trial points, and then their anchors and starts
    fits: Ints  # by trial point
    roles: Ints  # likewise, as `sum_points` takes them
    shared: list[int]  # the points at which every fit's Hessian is wanted
    farthest_move: float = 0.0  # of the predictor, for the divergences

    def __call__(self, rows: Rows) -> Sums:
        offset = _NO_OFFSET if rows.offset is None else rows.offset
        row_blocks = rows.row_blocks.astype(np.intp, copy=False)
        run = passes.Run(*map(read_only, (rows.y, rows.sample_weight, row_blocks, offset)))
        given = rows.X.parts, run, self.centre, compiled(self.loss, self.farthest_move)
        n_outputs, width = self.loss.n_outputs, len(self.centre) + 1
        shape = (n_pairs(self.loss), width, width)

        def summed(
            points: Floats, shares: Floats, roles: Ints, members: Ints, ends: Ints
        ) -> tuple[Floats, Floats, Floats]:
            n_sets = np.count_nonzero(roles[:, passes.HAS_HESSIAN]) * shape[0]
            gradients = np.empty((len(roles) * n_outputs, width))
            out = np.zeros((3, len(roles))), gradients, np.empty((len(ends), n_sets, width, width))
            coef = points.reshape(-1, width)
            passes.sum_points(*given, coef, shares, roles, members, ends, *out, stop_flag())
            raise_if_stopped()
            return out

        asked = self.points, self.shares[self.fits], self.roles
        figures, neg_gradients, own = summed(*asked, _ALL_ROWS, np.array([len(rows)]))
        n_blocks = self.shares.shape[1]
        shared = np.empty((n_blocks, 0, *shape))
        if count := len(self.shared):  # a row block is summed once, for all that train on it
            members = np.argsort(row_blocks.astype(np.min_scalar_type(n_blocks)), kind="stable")
            ends = np.bincount(row_blocks, minlength=n_blocks).cumsum()
            roles = np.array([(point, -1, True) for point in range(count)])
            asked = self.points[self.shared], np.ones((count, n_blocks)), roles
            shared = summed(*asked, members, ends)[2].reshape(n_blocks, count, *shape)
        losses, divergences, drifts = figures
        return Sums(losses, divergences, drifts, neg_gradients, own.reshape(-1, *shape), shared)


def n_pairs(loss: Loss) -> int:
    """Return how many blocks of a Hessian are summed, one for each pair of outputs."""
    return math.comb(loss.n_outputs + (not loss.is_shift_invariant), 2)


def term_sizes(rows: Rows, centre: Floats) -> Floats:
    """Return each term's largest distance from its centre, and last a row's most non-zeros."""
    low, high, entries = rows.X.extent()
    shifted = np.count_nonzero(centre[rows.X.sparse_terms])
    return np.append(np.maximum(high - centre, centre - low), entries + shifted + 1)
