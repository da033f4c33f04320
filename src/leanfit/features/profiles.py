"""What an encoding is learned from: a summary of some rows, which adds to that of others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.data.ranges import Ranges
from leanfit.data.reading import Kind, Reading
from leanfit.data.table import Table
from leanfit.errors import InputError
from leanfit.features.distinct import lowest_distinct, some_distinct
from leanfit.features.labels import Tally
from leanfit.features.parsing import parsed, unparsed
from leanfit.features.plan import Plan, Use
from leanfit.features.sample import Sample, scrambled
from leanfit.features.schema import check_degree
from leanfit.features.sentinels import Extremes, blanked
from leanfit.features.vocabulary import WordCounts

Summand = TypeVar("Summand", Tally, WordCounts)


@dataclass(frozen=True, eq=False)
class Profile:
    """Exact in all but its `sample`. Columns go by position, in the order of the first rows."""

    plan: Plan
    n_rows: int
    names: tuple[str, ...] | None
    source: str | None
    is_file: bool
    reading: Reading | None
    given: Mapping[int, Use]  # the roles that the user gave
    kinds: Mapping[int, Kind]  # of the columns that are not numbers
    unparsed: frozenset[str]  # the columns that may yet be parsed as numbers or dates
    ranges: Ranges
    extremes: Extremes | None  # None for a sparse matrix
    tallies: Mapping[int, Tally]  # of the columns that may be categories
    texts: Mapping[int, Tally]  # of the texts among numbers, with "" for a missing value
    words: Mapping[int, WordCounts]
    distinct: Floats | None  # up to degree + 1 values of each column, one row a column
    n_stored: int  # cells, less the zeros that a sparse matrix leaves out
    sample: Sample

    @property
    def n_columns(self) -> int:
        return len(self.ranges.low)

    @cached_property
    def n_features(self) -> int:
        return self.n_columns - list(self.given.values()).count("reserved")

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def may_tidy(self, position: int) -> bool:
        """Return whether a category's spellings may be merged, and its rare sentences dropped."""
        return self.kinds.get(position) == "text" and position not in self.given

    def __add__(self, other: Profile) -> Profile:
        if not self.n_rows or not other.n_rows:
            return other if other.n_rows else self
        other = other._ordered_like(self)
        distinct = self.distinct
        if distinct is not None and other.distinct is not None:
            distinct = lowest_distinct(np.hstack([distinct, other.distinct]), distinct.shape[1])
        return replace(
            self,
            n_rows=self.n_rows + other.n_rows,
            kinds=self._kinds_with(other),
            unparsed=self.unparsed | other.unparsed,
            ranges=Ranges(
                np.fmin(self.ranges.low, other.ranges.low),
                np.fmax(self.ranges.high, other.ranges.high),
                self.ranges.has_missing | other.ranges.has_missing,
            ),
            extremes=self.extremes + other.extremes if self.extremes and other.extremes else None,
            tallies=_summed(self.tallies, other.tallies),
            texts=_summed(self._texts_like(other), other._texts_like(self)),
            words=_summed(self.words, other.words),
            distinct=distinct,
            n_stored=self.n_stored + other.n_stored,
            sample=self.sample + other.sample,
        )

    def _texts_like(self, other: Profile) -> dict[int, Tally]:
        """Return `texts`, with the missing values of the columns in which only `other` has any."""
        plain = (j for j in other.texts if j not in self.texts and self.ranges.has_missing[j])
        return {**self.texts, **dict.fromkeys(plain, Tally({"": 1}, may_be_prose=False))}

    def _kinds_with(self, other: Profile) -> dict[int, Kind]:
        """Return the kinds of both. Rows in which a column is all missing have no say."""
        kinds: dict[int, Kind] = {}
        for j in sorted({*self.kinds, *other.kinds}):
            mine, theirs = self.kinds.get(j, "number"), other.kinds.get(j, "number")
            if np.isnan(self.ranges.low[j]):
                mine = theirs
            elif mine != theirs and not np.isnan(other.ranges.low[j]):
                raise InputError(
                    f"Column {self.name(j)!r} is {theirs} in {other.source or 'some rows'}, but "
                    f"{mine} in {self.source or 'earlier ones'}. Give it one type throughout."
                )
            if mine != "number":
                kinds[j] = mine
        return kinds

    def _ordered_like(self, first: Profile) -> Profile:
        if self.names == first.names and self.n_columns == first.n_columns:
            return self
        mine = {self.name(j): j for j in range(self.n_columns)}
        wanted = [first.name(j) for j in range(first.n_columns)]
        if odd := sorted(set(mine) ^ set(wanted)):
            raise InputError(
                f"Column {odd[0]!r} is in only one of {first.source or 'the first rows'} and "
                f"{self.source or 'later ones'}. Give all rows the same columns."
            )
        order = np.array([mine[name] for name in wanted])
        places, table = order.argsort().tolist(), self.sample.table

        def moved(by_position: Mapping[int, Any]) -> dict[int, Any]:
            return {places[j]: value for j, value in by_position.items()}

        low, high, has_missing = self.ranges
        return replace(
            self,
            names=first.names,
            kinds=moved(self.kinds),
            ranges=Ranges(low[order], high[order], has_missing[order]),
            extremes=self.extremes and self.extremes.take(order),
            tallies=moved(self.tallies),
            texts=moved(self.texts),
            words=moved(self.words),
            distinct=None if self.distinct is None else self.distinct[order],
            sample=replace(self.sample, table=replace(table, matrix=table.matrix[:, order])),
        )


def profile(table: Table, weights: Floats, plan: Plan, positions: Ints | None = None) -> Profile:
    """Summarize rows of positive weight.

    `positions` numbers these rows among all rows. With them the profile is of bounded size, and
    can be added to others. Without them it refers to the whole table, and its medians are exact.
    """
    check_degree(plan.degree)
    given = plan.given_roles(table)
    is_file = None not in (table.source, table.reading)  # a Dask partition has only a source
    roles, pending = given, frozenset[str]()
    if plan.reading is None:
        pending = unparsed(table, plan.given_kinds(table))
    else:
        table = parsed(table, plan.parsed, plan.reading)
    if plan.verdicts is not None:
        verdicts = {table.position(name): one for name, one in plan.verdicts.items()}
        roles = {j: one.role for j, one in verdicts.items()}
        coded = {j: one.sentinel for j, one in verdicts.items() if one.role == "coded"}
        table = blanked(table, {j: value for j, value in coded.items() if value is not None})
    unread = [j for j, role in roles.items() if role in ("identifier", "constant")]
    table.refuse_infinity(np.delete(np.arange(table.n_columns), unread) if unread else slice(None))

    kinds = {j: column.kind for j, column in enumerate(table.columns) if column.kind != "number"}
    tallied = {j for j, kind in kinds.items() if kind != "date" and j not in roles}
    tallied |= {j for j, role in roles.items() if role == "category"}
    tallied |= set(map(table.position, pending))
    is_suspect = np.full(table.n_columns, is_file or table.is_named)
    is_suspect[[j for j, role in given.items() if role == "coded"]] = True
    is_suspect[list(kinds)] = False
    sample = Sample(table, weights)
    return Profile(
        plan=plan,
        n_rows=table.n_rows,
        names=tuple(table.names) if table.is_named else None,
        source=table.source,
        is_file=is_file,
        reading=table.reading,
        given=given,
        kinds=kinds,
        unparsed=pending,
        ranges=table.ranges,
        extremes=None if table.is_sparse else Extremes.of(table, is_suspect),
        tallies={j: Tally.of(table.column_at(j), may_be_prose=j not in roles) for j in tallied},
        texts={j: Tally.of_texts(table, c) for j, c in enumerate(table.columns) if c.texts},
        words={
            j: WordCounts.of(table.column_at(j), is_whole=positions is None)
            for j, role in roles.items()
            if role == "text"
        },
        distinct=some_distinct(table, plan.degree + 1) if plan.degree > 1 else None,
        n_stored=table.matrix.nnz if table.is_sparse else table.n_rows * table.n_columns,
        sample=sample if positions is None else sample.bounded(scrambled(positions)),
    )


def _summed(first: Mapping[int, Summand], second: Mapping[int, Summand]) -> dict[int, Summand]:
    return {**first, **second, **{j: first[j] + second[j] for j in first if j in second}}
