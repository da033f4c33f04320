"""Curves of one number: straight between knots, flat beyond them, written as cosines or ramps."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.features.bases.block import OfColumn, Trend
from leanfit.features.inputs import Inputs
from leanfit.features.schema import Schema, ascends, require

if TYPE_CHECKING:
    from leanfit.features.sql_inputs import SqlInputs
    from leanfit.sql import Sql


class Cosines(OfColumn, frozen=True, tag="cosines"):
    """`cos(πku)` for k from 1 to `count`, where u runs from 0 to 1 as the column rises.

    Each term is exact at the nodes, and linear in u between them. The nodes are the knots, or
    the ends of `n_cells` equal steps in u where those are fewer.
    """

    keeps_zeros: ClassVar[bool] = False

    knots: tuple[float, ...]
    positions: tuple[float, ...]  # u at each knot
    n_cells: int
    count: int

    @staticmethod
    def most(n_cells: int) -> int:
        """Return the largest `count` for so many cells."""
        return n_cells

    @property
    def n_terms(self) -> int:
        return self.count

    @property
    def degrees(self) -> Ints:
        return np.arange(1, self.count + 1)

    @cached_property
    def nodes(self) -> Floats:
        return np.array(self.positions) if self._is_fine else np.linspace(0, 1, self.n_cells + 1)

    @cached_property
    def table(self) -> Floats:
        """Return the terms at the nodes, as nodes × terms."""
        return self._cosines()

    def _cosines(self) -> Floats:
        """Serve subclasses too: `super().table` would cache these where other threads look."""
        return np.cos(np.pi * self.nodes[:, None] * np.arange(1, self.count + 1))

    def names(self, schema: Schema) -> list[str]:
        return [f"cos{k}({schema.name(self.column)})" for k in range(1, self.count + 1)]

    def places(self, inputs: Inputs) -> Floats:
        """Return each row's place among the knots: 2.5 is halfway from knot 2 to knot 3."""
        x = inputs.filled(np.array([self.column]))[:, 0]
        return np.interp(x, self.knots, np.arange(len(self.knots)))

    def located(self, places: Floats) -> tuple[Ints, Floats]:
        """Return the node below each of these `places`, and its share of the way to the next."""
        if not self._is_fine:
            below = np.minimum(places.astype(np.intp), len(self.knots) - 2)
            ends = np.array(self.positions) * self.n_cells
            places = ends[below] + (places - below) * np.diff(ends)[below]
        below = np.minimum(places.astype(np.intp), self.n_cells - 1)
        return below, places - below

    def at(self, places: Floats) -> Floats:
        """Return rows × terms, for rows at these `places`."""
        (below, share), table = self.located(places), self.table
        return table[below] + share[:, None] * np.diff(table, axis=0)[below]

    def values(self, inputs: Inputs) -> Floats:
        return self.at(self.places(inputs))

    def sql(self, inputs: SqlInputs, term: int) -> Sql:
        return self.sql_addends(inputs, np.array([term]), np.ones(1))[0]

    def sql_addends(self, inputs: SqlInputs, terms: Ints, coef: Floats) -> list[Sql]:
        heights = (self.table[:, terms] @ coef).tolist()
        x = inputs.once(("filled", self.column), lambda: inputs.filled(self.column))
        if self._is_fine:
            return [x.interpolated(self.knots, heights)]
        key = self.column, self.knots, self.positions
        u = inputs.once(key, lambda: x.interpolated(self.knots, self.positions))
        return [u.interpolated(self.nodes.tolist(), heights)]

    def check(self, schema: Schema) -> None:
        is_enough = 0 <= self.count <= self.most(self.n_cells) and self.n_cells < len(self.knots)
        require(is_enough, "a curve has too few knots")
        require(self.n_cells > 0 < self.n_terms, "a curve has no terms")
        require(len(self.knots) == len(self.positions), "knots lack their positions")
        require(ascends([-np.inf, *self.knots, np.inf]), "knots are out of order")
        is_whole = self.positions[0] == 0 and self.positions[-1] == 1
        require(is_whole and ascends(self.positions), "positions do not rise from 0 to 1")
        super().check(schema)

    @property
    def _is_fine(self) -> bool:
        return self.n_cells == len(self.knots) - 1


class Curve(Cosines, frozen=True, tag="curve"):
    """The column less `origin`, clipped to its knots, and then its cosines on all the knots."""

    origin: float

    @property
    def n_terms(self) -> int:
        return self.count + 1

    @property
    def degrees(self) -> Ints:
        return np.arange(self.n_terms).clip(1)

    @property
    def leads(self) -> Flags:
        return np.arange(self.n_terms) == 0

    @property
    def is_scaled(self) -> Flags:
        return self.leads

    @cached_property
    def table(self) -> Floats:
        return np.column_stack([np.array(self.knots) - self.origin, self._cosines()])

    def names(self, schema: Schema) -> list[str]:
        return [f"clip({schema.name(self.column)})", *super().names(schema)]

    def check(self, schema: Schema) -> None:
        super().check(schema)
        require(self._is_fine and np.isfinite(self.origin), "a curve does not match its knots")


class Ramps(Curve, frozen=True, tag="ramps"):
    """A curve whose terms never fall: the clipped column, and then ramps from 0 to 1.

    The first ramp rises evenly in u over all the cells, the next two over half of them each, and so
    on down to single cells. Weights of one sign thus make any monotone curve on the knots.
    """

    @staticmethod
    def most(n_cells: int) -> int:
        return 2 * n_cells - 1

    @property
    def degrees(self) -> Ints:
        return np.append(1, self.n_cells // np.diff(self._spans)[:, 0])

    @property
    def trends(self) -> Ints:
        return np.full(self.n_terms, Trend.RISES)

    @cached_property
    def table(self) -> Floats:
        starts, stops = self.nodes[self._spans.T]
        ramps = np.clip((self.nodes[:, None] - starts) / (stops - starts), 0, 1)
        return np.column_stack([np.array(self.knots) - self.origin, ramps])

    def names(self, schema: Schema) -> list[str]:
        name = schema.name(self.column)
        return [f"clip({name})", *(f"ramp{k}({name})" for k in range(1, self.n_terms))]

    @cached_property
    def _spans(self) -> Ints:
        """The knots at which each ramp starts and stops."""
        spans = [(0, self.n_cells)]
        for start, stop in spans:
            if stop - start > 1:
                spans += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
        return np.array(spans)[: self.count]
