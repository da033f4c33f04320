"""Squared loss on terms so nearly dependent that their Gram matrix cannot tell subsets apart."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack, solve_triangular

from leanfit.arrays import Floats, Ints
from leanfit.solvers.subset.branching import Refit, branch
from leanfit.solvers.subset.products import Products
from leanfit.solvers.subset.record import Node, Record, Subset
from leanfit.solvers.subset.squares import Squares
from leanfit.solvers.subset.terms import Terms

_BLURRED = 1e-9  # the Gram matrix keeps few digits of a smaller unexplained square
_DEPENDENT = 1e-10  # a unit term that is this close to the others' span lies in it
_MOST_TREE_TERMS = 300


def is_collinear(products: Products, terms: Terms) -> bool:
    """Whether some term is very nearly, but not exactly, a combination of the others."""
    live, outputs = np.concatenate([terms.kept, terms.candidates]), len(products.cross)
    if not products.has_gram or len(live) < 2:
        return False
    factor, order, rank, _ = lapack.dpstrf(products.block(live)[outputs:, outputs:], tol=_BLURRED)
    if rank == len(live):
        return False
    fits = solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    relations = np.hstack([-fits.T, np.eye(len(live) - rank)])
    return bool(products.mean_squares(live[order - 1], relations).max() > _DEPENDENT**2)


class Collinear(Squares):
    """The Gram matrix only suggests subsets. Every objective comes from a QR factorization."""

    def __init__(self, products: Products, terms: Terms) -> None:
        super().__init__(products, terms)
        self._triangle = products.triangle(np.concatenate([terms.kept, terms.candidates]))
        self.can_branch = len(self.candidates) <= _MOST_TREE_TERMS

    def _offer(self, record: Record, subset: Subset) -> None:
        record.offer(self._fit(subset).value, subset)

    def select_forward(self, records: Sequence[Record]) -> None:
        rough = [Record(record.size) for record in records]
        super().select_forward(rough)
        for record, found in zip(records, rough, strict=True):
            self._offer(record, found.terms)
            if record.size == 0 or (record.size == 1 and not len(self._terms.kept)):
                record.raise_floor(record.value)

    def relax(self, record: Record) -> None:
        targets = self._triangle[len(self._terms.kept) + len(self.candidates) :]
        record.raise_floor(float(np.square(targets).sum()))

    def explore(self, record: Record, node: Node) -> list[Node]:
        return branch(lambda subsets, _: list(map(self._fit, subsets)), record, node)

    def refit(self, subsets: list[Subset]) -> list[tuple[Ints, Floats, Floats]]:
        return [
            self._in_user_units(self._with_kept(subset), self._fit(subset).weights)
            for subset in subsets
        ]

    def _fit(self, subset: Subset) -> Refit:
        n_kept, outputs = len(self._terms.kept), self._outputs
        columns = np.array([*range(n_kept), *(n_kept + term for term in subset)], dtype=np.intp)
        used = np.arange(len(columns))
        while True:
            picked = self._triangle[:, np.append(columns[used], np.arange(-outputs, 0))]
            triangle, count = np.linalg.qr(picked, mode="r"), len(used)
            dependent = np.flatnonzero(abs(triangle.diagonal()[:count]) <= _DEPENDENT)
            if not len(dependent):
                break
            used = np.delete(used, dependent[0])
        inverse = np.linalg.inv(triangle[:count, :count])
        weights, costs = np.zeros((outputs, len(columns))), np.zeros(len(columns))
        weights[:, used] = (inverse @ triangle[:count, count:]).T
        costs[used] = np.square(weights[:, used]).sum(axis=0) / np.square(inverse).sum(axis=1)
        value = float(np.square(triangle[count:, count:]).sum())
        return Refit(subset, value, value, weights, costs[n_kept:])
