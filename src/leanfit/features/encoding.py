"""The way from a table's columns to a model's terms: learned once, and kept in the model file."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from leanfit.arrays import Flags, Floats, Ints, Matrix
from leanfit.data.limits import MAX_POLYNOMIAL_TERMS, MAX_TERMS, memory_size
from leanfit.data.reading import Kind, Reading
from leanfit.data.table import Column, Table
from leanfit.errors import InputError
from leanfit.features.bases import AnyBlock, Basis, BasisName
from leanfit.features.bases.numbers import Numbers
from leanfit.features.bases.polynomials import Polynomials
from leanfit.features.bases.products import Crossed, Interactions
from leanfit.features.building import Builder, SplitTerms
from leanfit.features.expansion import expanded, likely_products
from leanfit.features.layout import Parts, Term, TermLayout
from leanfit.features.matching import Match, reserved_column
from leanfit.features.schema import Schema, check_degree, require
from leanfit.features.surprises import surprises

__all__ = ["Encoding", "Term"]

_LARGE = 1 << 25  # cells of a dense matrix of terms
_WIDE = 1_000  # terms


class Encoding(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The training columns, and the blocks of terms that are made from them."""

    schema: Schema
    blocks: tuple[AnyBlock, ...]
    basis: BasisName | None = None  # this and the degree are what the blocks were made for
    degree: int = 1
    is_sparse: bool = False  # so many terms are zero in a row that they are stored sparse

    def __post_init__(self) -> None:
        for block in self.blocks:
            block.check(self.schema)
        added = sum(b.n_terms for b in self.blocks if isinstance(b, Polynomials | Crossed))
        if added > MAX_POLYNOMIAL_TERMS:
            raise InputError(
                f"Degree {self.degree} would make {_count(self.n_terms)} terms, and the limit is "
                f"{MAX_POLYNOMIAL_TERMS:,} polynomial terms. {self._remedy()}"
            )
        if self.n_terms > MAX_TERMS:
            raise InputError(
                f"The columns would make {_count(self.n_terms)} terms, and the limit is "
                f"{MAX_TERMS:,}. Drop some columns, or merge rare levels."
            )

    def expand(self, basis: Basis | None, degree: int, interactions: bool, n_rows: int) -> Encoding:
        """Return the same columns with polynomial terms, stored as suits `n_rows`."""
        check_degree(degree)
        highest = 1 if basis is None else self.schema.degree
        require(degree <= highest, "it was not learned for this degree")
        like, name = (None, None) if basis is None else (basis.block((), ()), basis.name)
        blocks = expanded(self.schema, self.blocks, like, int(degree), bool(interactions))
        is_same = (name, degree, blocks) == (self.basis, self.degree, self.blocks)
        encoding = self if is_same else Encoding(self.schema, blocks, name, int(degree))
        return encoding.stored_for(n_rows)

    def with_products(self, room: int) -> Encoding:
        """Return these terms, and up to `room` of the products that are likeliest to matter."""
        products = likely_products(self.schema, self.blocks, self.degree, room)
        return replace(self, blocks=(*self.blocks, *products))

    def stored_for(self, n_rows: int) -> Encoding:
        """Choose dense or sparse storage once, so that no later batch's size has a say.

        Terms that cannot fit in memory are refused. `n_rows=0` means that the rows are streamed.
        """
        if self._is_plain:
            return self
        share = self._n_nonzero / max(1, self.n_terms)
        is_sparse = (
            any(block.is_sparse for block in self.blocks)
            or (share < 0.1 and self.n_terms > _WIDE)
            or (share < 0.25 and n_rows * self.n_terms > _LARGE)
        )
        # Sparse terms take a value and an index each, and are copied while they are made.
        size = n_rows * (24 * self._n_nonzero if is_sparse else 8 * self.n_terms)
        if self.basis is not None and size > _LARGE and size > memory_size() / 2:
            raise InputError(
                f"Degree {self.degree} would make {_count(self.n_terms)} terms. For {n_rows:,} "
                f"rows they need {size / 1e9:,.1f} GB, which is more than half of the "
                f"{memory_size() / 1e9:,.1f} GB of memory. {self._remedy()}"
            )
        return self if is_sparse == self.is_sparse else replace(self, is_sparse=is_sparse)

    def positions_in(self, larger: Encoding) -> Ints:
        """Return where these terms are among those of a higher degree in the same basis."""
        if self == larger:
            return np.arange(self.n_terms)
        positions = {name: k for k, name in enumerate(larger.term_names)}
        found = np.array([positions.get(name, -1) for name in self.term_names], dtype=np.intp)
        if (found < 0).any():
            raise ValueError("The larger encoding does not hold all of these terms.")
        return found

    @cached_property
    def terms(self) -> TermLayout:
        return TermLayout(self.schema, self.blocks)

    @cached_property
    def n_terms(self) -> int:
        return sum(block.n_terms for block in self.blocks)

    @property
    def term_names(self) -> list[str]:
        return self.terms.names

    @property
    def is_scaled(self) -> Flags:
        """Return which terms are standardized: not indicators, so that rare levels shrink hard."""
        return self.terms.is_scaled

    @property
    def parts(self) -> Parts:
        return self.terms.parts

    @property
    def interactions(self) -> bool:
        """Return whether the terms hold all products up to the degree."""
        return any(isinstance(block, Interactions) for block in self.blocks)

    @property
    def has_products(self) -> bool:
        return self.terms.sources.shape[1] > 1

    @property
    def row_size(self) -> int:
        """Return about how many numbers' room one row's terms take while they are made."""
        return int(3 * self._n_nonzero) if self.is_sparse else self.n_terms

    @property
    def is_named(self) -> bool:
        return self.schema.names is not None

    @property
    def reading(self) -> Reading:
        return self.schema.reading

    @cached_property
    def column_names(self) -> list[str]:
        """Return the names of all the training columns, even of those that make no term."""
        return self.schema.names_at(np.arange(self.schema.n_columns))

    @cached_property
    def column_kinds(self) -> Mapping[str, Kind]:
        """Return the kind of each column that prediction reads."""
        return {self.schema.name(j): kind for j, kind in self.schema.kinds.items()}

    def matrix(self, table: Table) -> Matrix:
        """Return the terms of these rows: the table's own matrix, where that is what they are."""
        match = Match(self.schema, table)
        own = self._own_matrix(match)
        return self._builder(match).matrix() if own is None else own

    def split(self, table: Table) -> SplitTerms:
        """Return the terms of these rows by form, with categories left as level codes."""
        match, none = Match(self.schema, table), np.arange(0)
        if (own := self._own_matrix(match)) is None:
            return self._builder(match).split()
        if table.is_sparse:
            return SplitTerms(np.empty((table.n_rows, 0)), none, own, np.arange(self.n_terms), ())
        return SplitTerms(own, np.arange(self.n_terms), None, none, ())

    def reserved(self, table: Table, position: int) -> Column:
        """Return a training column that was reserved, such as an offset, from these rows."""
        return reserved_column(self.schema, table, position)

    def surprises(self, table: Table) -> list[str]:
        """Return a sentence for each way in which these rows differ from the training rows."""
        return surprises(Match(self.schema, table))

    def rounding(self, table: Table) -> Floats | None:
        """Return exact monomials less their float64 terms, or None if there are no dense ones."""
        if self.basis != "monomial" or self.is_sparse or table.is_sparse:
            return None
        if self.terms.degrees.max(initial=1) == 1:
            return None
        return self._builder(Match(self.schema, table)).rounding()

    @cached_property
    def _n_nonzero(self) -> float:
        return sum(block.n_nonzero(self.schema) for block in self.blocks)

    @cached_property
    def _keeps_zeros(self) -> bool:
        return all(block.keeps_zeros for block in self.blocks)

    @cached_property
    def _is_plain(self) -> bool:
        """Return whether the terms are just the numbers."""
        n_numbers = sum(block.n_terms for block in self.blocks if isinstance(block, Numbers))
        return self._keeps_zeros and self.n_terms == n_numbers == len(self.schema.numbers)

    def _own_matrix(self, match: Match) -> Matrix | None:
        X = match.table.matrix
        if X is None or not self._is_plain or match.has_missing.any():
            return None
        return X if np.array_equal(match.numbers, np.arange(X.shape[1])) else X[:, match.numbers]

    def _builder(self, match: Match) -> Builder:
        wants_sparse = self.is_sparse or (match.table.is_sparse and self._keeps_zeros)
        return Builder(self.terms, match, wants_sparse, may_overflow=self.basis is not None)

    def _remedy(self) -> str:
        remedies = ["Lower the degree"]
        if self.interactions:
            remedies.append("leave out the interactions")
        if self.schema.density < 1 and self.basis != "monomial":
            remedies.append("use the monomial basis, which keeps zeros")
        return ", ".join(remedies) + ", or use fewer columns."


def _count(n_terms: int) -> str:
    return f"{n_terms:,}" if n_terms < 10**18 else f"over 10^{len(str(n_terms)) - 1}"
