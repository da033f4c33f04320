"""Numbers as they are, and the indicators of their missing values."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from leanfit.arrays import Flags, Ints
from leanfit.features.bases.block import Block, Trend
from leanfit.features.inputs import Inputs
from leanfit.features.schema import Schema, ascends, require
from leanfit.features.values import Values

if TYPE_CHECKING:
    from leanfit.features.sql_inputs import SqlInputs
    from leanfit.sql import Sql


class Numbers(Block, frozen=True, tag="numbers"):
    """Each column itself. A date is the days since the earliest in training."""

    spans: tuple[tuple[int, int], ...]  # the start and stop of each run of columns

    @classmethod
    def of(cls, columns: Ints) -> Numbers:
        if len(columns) and columns[-1] - columns[0] == len(columns) - 1:
            return cls(((int(columns[0]), int(columns[-1]) + 1),))
        ends = np.flatnonzero(columns[1:] - columns[:-1] > 1)
        starts = np.concatenate([columns[:1], columns[ends + 1]])
        stops = np.concatenate([columns[ends], columns[-1:]]) + 1
        return cls(tuple(zip(starts.tolist(), stops.tolist(), strict=True)))

    @cached_property
    def sources(self) -> Ints:
        return np.concatenate([np.arange(*span) for span in ((0, 0), *self.spans)])[:, None]

    @property
    def leads(self) -> Flags:
        return np.ones(self.n_terms, dtype=bool)

    def names(self, schema: Schema) -> list[str]:
        return schema.names_at(self.sources[:, 0])

    def values(self, inputs: Inputs) -> Values:
        read = inputs.sparse_numbers if inputs.stays_sparse else inputs.numbers
        return read(self.sources[:, 0])

    def sql(self, inputs: SqlInputs, term: int) -> Sql:
        return inputs.number(int(self.sources[term, 0]))

    def n_nonzero(self, schema: Schema) -> float:
        return schema.density * self.n_terms

    def check(self, schema: Schema) -> None:
        edges = [-1, *(edge for span in self.spans for edge in span), schema.n_columns + 1]
        require(ascends(edges), "a run of columns is out of order")
        super().check(schema)


class Missing(Block, frozen=True, tag="missing"):
    """For each column, 1 where it has no number."""

    columns: tuple[int, ...]

    @cached_property
    def sources(self) -> Ints:
        return np.array(self.columns, dtype=np.intp)[:, None]

    @property
    def trends(self) -> Ints:
        return np.full(self.n_terms, Trend.NONE)

    @property
    def is_scaled(self) -> Flags:
        return np.zeros(self.n_terms, dtype=bool)

    def names(self, schema: Schema) -> list[str]:
        return [f"{schema.name(j)}=missing" for j in self.columns]

    def values(self, inputs: Inputs) -> Values:
        if not inputs.stays_sparse:
            return np.isnan(inputs.raw(self.sources[:, 0])).astype(np.float64)
        marks = inputs.sparse_raw(self.sources[:, 0])
        marks.data = np.isnan(marks.data).astype(np.float64)
        marks.eliminate_zeros()
        return marks

    def sql(self, inputs: SqlInputs, term: int) -> Sql:
        value = inputs.raw(self.columns[term])
        return value.case([(value.is_null(), 1)], 0)
