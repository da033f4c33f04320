"""A group penalty beside a quadratic, laid out as its kernels need it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leanfit.arrays import Floats, Ints, Singles, aligned_singles
from leanfit.problem.kernels import group_descent
from leanfit.problem.kernels.group_images import padded
from leanfit.problem.kernels.group_steps import Groups, Iterate, measure_blocks
from leanfit.problem.subproblems import Minima, Models, Strengths, Subproblems
from leanfit.threads import stop_flag


@dataclass(frozen=True)
class GroupLayout:
    """Some coordinates, group after group, each stretched so that its group's norm is a 2-norm.

    A coordinate that is not penalized is a group of its own.
    """

    order: Ints
    stretch: Floats  # at least 1; the kernels' coordinate is the given one times this
    starts: Ints
    l1: Floats  # by group, as is l2
    l2: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, groups: Ints, strengths: Strengths, members: Ints) -> GroupLayout:
        """Lay out whole groups, from strengths with an entry for each coordinate."""
        members = members[np.isfinite(strengths.l1[members])]
        order = members[np.argsort(groups[members], kind="stable")]
        l1 = strengths.l1[order]
        firsts = np.flatnonzero((np.diff(groups[order], prepend=-1) != 0) | (l1 == 0))
        starts = np.append(firsts, len(order))
        least = np.minimum.reduceat(l1, firsts)
        stretch = np.divide(l1, least.repeat(np.diff(starts)), out=np.ones(len(l1)), where=l1 > 0)
        l2 = (strengths.l2[order] / stretch**2)[firsts]
        bounds = strengths.lower[order] * stretch, strengths.upper[order] * stretch
        return cls(order, stretch, starts, least, l2, *bounds)

    def then(self, later: GroupLayout) -> GroupLayout:
        joined = {name: np.append(own, getattr(later, name)) for name, own in vars(self).items()}
        joined["starts"] = np.append(self.starts, later.starts[1:] + self.starts[-1])
        return GroupLayout(**joined)

    def model(
        self,
        matrix: Floats,
        rounded: Singles,
        blocks: Floats,
        lipschitz: Floats,
        n_outputs: int,
        is_diagonal: bool = False,
    ) -> Groups:
        """Return the kernels' model. `blocks` is `matrix` itself, unless that is a factor."""
        lower, upper = self.lower.repeat(n_outputs), self.upper.repeat(n_outputs)
        penalty = n_outputs, self.starts * n_outputs, self.l1, self.l2, lower, upper
        return Groups(
            matrix, rounded, blocks is not matrix, is_diagonal, *penalty, blocks, lipschitz
        )

    def model_of(self, hessian: Floats, n_outputs: int = 1) -> Groups:
        """Return the kernels' model of a Hessian in the given coordinates."""
        matrix = hessian.take(self.order, axis=0).take(self.order, axis=1)
        if (self.stretch != 1).any():
            matrix /= self.stretch * self.stretch[:, None]
        rounded = aligned_singles(len(matrix), padded(len(matrix)))
        rounded[:, : len(matrix)], rounded[:, len(matrix) :] = matrix, 0
        model = self.model(matrix, rounded, matrix, np.empty(len(self.l1)), n_outputs)
        measure_blocks(model)
        return model


class GroupSubproblems(Subproblems):
    """`Σ ‖l1 * w‖ + l2 @ w² / 2` over groups of coordinates, by block coordinate descent."""

    def __init__(self, groups: Ints, strengths: Strengths) -> None:
        self._groups, self._strengths = groups, strengths
        self._finite_l1 = np.where(np.isinf(strengths.l1), 0, strengths.l1)
        self._layouts = [
            GroupLayout.of(groups, Strengths(*own), np.arange(len(groups)))
            for own in zip(*strengths, strict=True)
        ]
        self._models: dict[int, Groups] = {}

    def values(self, fits: Ints, coef: Floats) -> Floats:
        squares = self._sums(np.square(self._finite_l1[fits] * coef))
        return np.sqrt(squares).sum(axis=1) + (self._strengths.l2[fits] * coef**2).sum(axis=1) / 2

    def minimize(self, models: Models, slots: Ints, out: Minima) -> None:
        for slot in slots.tolist():
            layout, unit = self._layouts[models.fits[slot]], models.units[slot]
            if models.is_new[slot]:
                self._models[slot] = layout.model_of(models.hessians[slot % len(models.hessians)])
            order, stretch = layout.order, layout.stretch
            start, neg_gradient = models.coef[slot], models.neg_gradients[slot]
            at = Iterate(start[order] * stretch, neg_gradient[order] / stretch)
            tol = models.goals[slot] / unit / 10
            out.gaps[slot] = group_descent.minimize(
                self._models[slot], models.alphas[slot], at, unit, tol, stop_flag()
            )
            out.coef[slot] = 0
            out.coef[slot, order] = at.coef / stretch
            out.neg_gradients[slot] = neg_gradient
            out.neg_gradients[slot, order] = at.neg_gradient * stretch

    def project(self, fits: Ints, guess: Floats, known: Floats) -> Floats:
        l1, strengths = self._finite_l1[fits], self._strengths
        has_turned = self._sums(l1**2 * guess * known)[:, self._groups] <= 0
        kept = np.where(has_turned & (strengths.l1[fits] > 0), 0.0, guess)
        return np.clip(kept, strengths.lower[fits], strengths.upper[fits])

    def _sums(self, values: Floats) -> Floats:
        return np.array([np.bincount(self._groups, one) for one in values])
