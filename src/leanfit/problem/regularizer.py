"""A convex penalty and its bounds, as numbers for one design's terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.problem.path import Path
from leanfit.problem.subproblems import (
    ElasticNetSubproblems,
    MatrixSubproblems,
    Strengths,
    Subproblems,
)

_ROUNDING = 1e-14  # relative; what a change of units and back may do to a coefficient


class Curvature(NamedTuple):
    """Ω's Hessian. `coupling` gives it whole, among some outputs' terms, if it is not diagonal."""

    diagonal: Floats  # outputs × terms
    coupling: Callable[[Ints, Ints], Floats] | None = None


@dataclass(frozen=True)
class Regularizer:
    """Ω is an elastic net of the scaled coefficients less `toward`, or a ridge with a `matrix`.

    A penalty of another shape is a subclass. Every array is in the user's units.
    """

    l1_ratio: float
    factors: Floats  # by term: 0 frees it, and infinity drops it
    matrix: Floats | None = None  # Γ, with a column for each term
    toward: Floats | None = None  # outputs × terms
    budget_per_omega: float = 1.0  # the textbook's Ω' is not halved for ridge
    lower: Floats | None = None  # by term; there are both bounds or neither
    upper: Floats | None = None

    @property
    def groups(self) -> Ints | None:
        """Return each term's group, if Ω ties coefficients together through their groups' norms."""
        return None

    @property
    def is_separable(self) -> bool:
        """Return whether Ω is a sum over single coefficients."""
        return self.groups is None and self.matrix is None

    @property
    def is_elastic_net(self) -> bool:
        """Return whether Ω is a ridge or an elastic net about 0, with no bounds."""
        has_plain_kinks = self.groups is None and (self.toward is None or not self.l1_ratio)
        return has_plain_kinks and self.lower is None

    @property
    def is_ridge(self) -> bool:
        """Return whether Ω is a quadratic, with no bounds."""
        return not self.l1_ratio and self.lower is None

    def is_smooth_at(self, alphas: Floats) -> Flags:
        """Return by alpha whether the objective is free of kinks and bounds."""
        return ((alphas == 0) & (self.lower is None)) | self.is_ridge

    @cached_property
    def is_free(self) -> Flags:
        """Return by term whether neither Ω nor a bound acts on it."""
        lower, upper = self.bounds
        return (self.factors == 0) & np.isinf(lower) & np.isinf(upper) & (self.matrix is None)

    @cached_property
    def moves_dead_terms(self) -> Flags:
        """By term: whether Ω or a bound may want a coefficient where the data say nothing."""
        lower, upper = self.bounds
        return (lower > 0) | (upper < 0) | (self.matrix is not None or self.toward is not None)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        if self.lower is None or self.upper is None:
            return np.full(len(self.factors), -np.inf), np.full(len(self.factors), np.inf)
        return self.lower, self.upper

    @cached_property
    def directions(self) -> tuple[Floats, Floats]:
        """Return the scaled directions that `matrix` sees at unit strength, and the rest."""
        assert self.matrix is not None
        n_rows, n_terms = self.matrix.shape
        _, sizes, turned = np.linalg.svd(self.matrix, full_matrices=n_rows < n_terms)
        rank = np.count_nonzero(sizes > np.finfo(float).eps * n_terms * sizes.max(initial=0))
        return turned[:rank] / sizes[:rank, None], turned[rank:]

    def rest(self, n_outputs: int) -> Floats:
        """Return where Ω is least within the bounds, as outputs × terms."""
        aim = np.zeros((n_outputs, len(self.factors))) if self.toward is None else self.toward
        return aim if self.lower is None else np.clip(aim, self.lower, self.upper)

    def strengths(self, scale: Floats) -> tuple[Floats, Floats]:
        """Return the multipliers of `|w|` and `w² / 2`."""
        factors = np.where(np.isinf(self.factors), 0, self.factors)
        return self.l1_ratio * factors * scale, (1 - self.l1_ratio) * factors * scale**2

    def omega(self, path: Path, scale: Floats) -> Floats:
        """Return Ω at each point."""
        away, terms = path.coef, path.columns
        if self.matrix is not None or self.toward is not None:
            terms = np.arange(len(scale))
            away = path.coef_of(terms) - (0 if self.toward is None else self.toward)
        if self.matrix is not None:
            return np.square((away * scale) @ self.matrix.T).sum(axis=(1, 2)) / 2
        l1, l2 = (strength[terms] for strength in self.strengths(scale))
        return (np.abs(away) @ l1 + np.square(away) @ l2 / 2).sum(axis=1)

    def kkt_ratios(self, neg_gradient: Floats, scale: Floats) -> Floats:
        """Return for each term the least alpha that holds it at rest, under this gradient.

        The gradient is outputs × terms. The largest ratio is Ω's dual norm. A term that is free
        or dropped has 0.
        """
        l1, largest = self.strengths(scale)[0], np.abs(self.unblocked(neg_gradient)).max(axis=0)
        return np.divide(largest, l1, out=np.zeros(len(l1)), where=l1 > 0)

    def unblocked(self, neg_gradient: Floats) -> Floats:
        """Return the gradient with 0 wherever it pushes a coefficient at rest against a bound."""
        if self.lower is None:
            return neg_gradient
        limits = np.where(neg_gradient < 0, *self.bounds)
        return np.where(self.rest(len(neg_gradient)) == limits, 0.0, neg_gradient)

    def moves(self, path: Path) -> Flags:
        """Return which of a path's coefficients are at no kink and on no bound."""
        lower, upper = (side[path.columns] for side in self.bounds)
        kink = 0 if self.toward is None else self.toward[:, path.columns]
        return (path.coef != kink) & (lower < path.coef) & (path.coef < upper)

    def curvature(self, coef: Floats, scale: Floats) -> Curvature:
        """Return Ω's Hessian in the coefficients that move, at `coef`: outputs × terms."""
        if self.matrix is None:
            return Curvature(np.broadcast_to(self.strengths(scale)[1], coef.shape))
        gamma = self.matrix * scale
        return Curvature(
            np.broadcast_to(np.square(gamma).sum(axis=0), coef.shape),
            lambda outputs, terms: gamma.T[terms] @ gamma[:, terms] * (outputs[:, None] == outputs),
        )

    def snapped(self, path: Path) -> Path:
        """Return the path with whatever is within rounding of a kink or a bound exactly on it."""
        if self.lower is None and (self.toward is None or not self.l1_ratio):
            return path
        lower, upper = (side[path.columns] for side in self.bounds)
        kink = np.zeros(1) if self.toward is None else self.toward[:, path.columns]
        coef = np.clip(path.coef, lower, upper)
        reach = _ROUNDING * (np.abs(coef) + np.abs(kink))
        for edge in (kink, lower, upper):
            coef = np.where(np.abs(coef - edge) <= reach, edge, coef)
        return replace(path, coef=coef)

    def in_units(self, scale: Floats, unit: Floats, is_live: Flags, n_outputs: int) -> Strengths:
        """Return Ω of `coef / unit`, as outputs × terms. Any leading axes are kept."""
        is_live = (is_live | self.moves_dead_terms) & np.isfinite(self.factors)
        l1, l2 = self.strengths(scale * unit)
        lower, upper = (side / unit for side in self.bounds)
        per_unit = (is_live / unit)[..., None, :]
        toward = per_unit * (np.zeros((n_outputs, 1)) if self.toward is None else self.toward)
        l1, l2, lower, upper = (
            one[..., None, :].repeat(n_outputs, axis=-2)
            for one in (np.where(is_live, l1, np.inf), l2, lower, upper)
        )
        return Strengths(l1, l2, toward, lower, upper)

    def subproblems(self, strengths: Strengths, scale: Floats) -> Subproblems:
        """Return Ω beside quadratics, from `in_units` for every fit, with the intercepts added.

        `scale` is fits × terms, and takes those units to the penalty's own.
        """
        if self.matrix is None:
            return ElasticNetSubproblems(strengths)
        return MatrixSubproblems(strengths, self.matrix, scale)

    def select(self, terms: Ints) -> Self:
        """Return Ω of some terms."""
        parts: dict[str, Any] = {
            name: own[..., terms]
            for name in ("factors", "matrix", "toward", "lower", "upper")
            if (own := getattr(self, name)) is not None
        }
        return replace(self, **parts)

    def with_intercept(self) -> Self:
        """Return Ω with a last term for a penalized intercept."""
        parts: dict[str, Any] = {
            name: np.insert(own, own.shape[-1], value, axis=-1)
            for name, value in (
                ("factors", 1),
                ("toward", 0),
                ("lower", -np.inf),
                ("upper", np.inf),
            )
            if (own := getattr(self, name)) is not None
        }
        if self.matrix is not None:
            parts["matrix"] = np.pad(self.matrix, (0, 1))
            parts["matrix"][-1, -1] = 1
        return replace(self, **parts)
