"""What is known of the training columns, in the form in which a model file holds it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from leanfit.arrays import Floats, Ints, all_but
from leanfit.data.limits import MAX_DEGREE, MAX_LEVELS, MAX_TERMS
from leanfit.data.reading import Kind, Reading
from leanfit.errors import InputError, Parameter


class Category(Struct, frozen=True, dict=True, omit_defaults=True, forbid_unknown_fields=True):
    """A column that becomes indicators, or the texts among a column's numbers."""

    position: int
    kind: Kind
    levels: tuple[str, ...]
    has_missing: bool
    folds: bool = False  # other spellings of a word, such as LYON, are the same level
    aliases: tuple[tuple[str, str], ...] = ()  # those seen in training, each with its level
    is_among_numbers: bool = False

    def __post_init__(self) -> None:
        require(len(set(self.levels)) == len(self.levels), "a level is repeated")
        require(len(self.levels) <= MAX_LEVELS, "a column has too many levels")
        require(self.n_terms > 0, "a column of categories has no terms")
        require({level for _, level in self.aliases} <= set(self.levels), "an alias has no level")

    @cached_property
    def code_of(self) -> Mapping[str, int]:
        """Return the place among the levels of each label that was seen in training."""
        codes = {level: k for k, level in enumerate(self.levels)}
        return codes | {label: codes[level] for label, level in self.aliases}

    @property
    def n_skipped(self) -> int:
        """Return 1 if there are one or two levels, since the other terms then imply the first."""
        return int(len(self.levels) in (1, 2) and not self.is_among_numbers)

    @property
    def n_terms(self) -> int:
        return len(self.levels) - self.n_skipped + self.has_missing


class Knots(Struct, frozen=True, forbid_unknown_fields=True):
    """Points on the curve from a column's values to their mid-ranks."""

    values: tuple[float, ...]
    ranks: tuple[float, ...]

    def __post_init__(self) -> None:
        require(0 < len(self.values) == len(self.ranks), "knots lack their ranks")
        require(ascends([-np.inf, *self.values, np.inf]), "knots are out of order")
        require(all(0 <= rank <= 1 for rank in self.ranks), "a rank is outside [0, 1]")


class Schema(Struct, frozen=True, eq=False, dict=True, kw_only=True, forbid_unknown_fields=True):
    """The columns, by position. One that no field gives another role is a number or a date.

    A table may have millions of those, so what each has is held in arrays that follow `numbers`.
    """

    n_columns: int
    names: tuple[str, ...] | None
    reading: Reading = Reading()
    categories: tuple[Category, ...]
    texts: tuple[int, ...] = ()  # free text
    ignored: tuple[int, ...]  # identifiers and constants, which are not read
    reserved: tuple[tuple[int, Kind], ...] = ()  # such as an offset, which makes no terms
    dates: tuple[int, ...]
    codes: tuple[Category, ...] = ()  # the texts among numbers, and those numbers' missing values
    sentinels: tuple[tuple[int, float], ...] = ()  # a column, and what stands for missing in it
    with_missing: tuple[int, ...]  # the other numbers and dates that had missing values
    density: float  # the share of cells that a sparse matrix stored; 1 for any other table
    degree: int  # the highest for which `powers` was counted
    low: Floats
    high: Floats
    fill: Floats  # the median, which stands for a missing value
    powers: Ints  # above degree 1: the count of distinct values less one, up to `degree`
    knots: tuple[Knots, ...] | None

    def __post_init__(self) -> None:
        require(0 < self.n_columns <= MAX_TERMS, "the count of columns is out of range")
        if self.names is not None:
            require(len(self.names) == len(set(self.names)) == self.n_columns, "names do not match")
        for positions in (sorted(self._others), self.dates, self.with_missing):
            require(ascends([-1, *positions, self.n_columns]), "a position is out of order")
        coded = [*(one.position for one in self.codes), *dict(self.sentinels)]
        if numbers := [*self.dates, *self.with_missing, *coded]:
            require(self.are_numbers(np.array(numbers, dtype=np.intp)), "a column has two roles")
        shape = (self.n_columns - len(self._others),)
        for values in (self.low, self.high, self.fill):
            require(values.shape == shape, "the ranges do not match the columns")
            require(np.isfinite(values).all(), "a range is not finite")
        require(((self.low <= self.fill) & (self.fill <= self.high)).all(), "a range is reversed")
        require(0 <= self.density <= 1, "the density is outside [0, 1]")
        require(1 <= self.degree <= MAX_DEGREE, "the degree is out of range")
        require(self.degree == 1 or self.powers.shape == shape, "powers do not match the columns")
        require(self.knots is None or (len(self.knots),) == shape, "knots do not match the columns")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and (self is other or self._key() == other._key())

    def __hash__(self) -> int:
        return hash(self._key())

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def names_at(self, positions: Ints) -> list[str]:
        name = "x{}".format if self.names is None else self.names.__getitem__
        return list(map(name, positions.tolist()))

    @cached_property
    def numbers(self) -> Ints:
        """Return the positions of the numbers and dates."""
        return all_but(self.n_columns, self._others)

    @cached_property
    def places(self) -> Ints:
        """Return each column's place among the `numbers`, or -1 if it is not one."""
        places = np.full(self.n_columns, -1)
        places[self.numbers] = np.arange(len(self.numbers))
        return places

    def are_numbers(self, positions: Ints) -> bool:
        in_range = ((positions >= 0) & (positions < self.n_columns)).all()
        return bool(in_range and (self.places[positions] >= 0).all())

    @cached_property
    def category_at(self) -> Mapping[int, Category]:
        """Return the levels of each column that has any, be it a category or a coded number."""
        return {category.position: category for category in (*self.categories, *self.codes)}

    @cached_property
    def unread(self) -> frozenset[int]:
        """Return the columns that the terms do not need."""
        return frozenset([*self.ignored, *dict(self.reserved)])

    def knots_at(self, position: int) -> Knots:
        assert self.knots is not None
        return self.knots[self.places[position]]

    @cached_property
    def kinds(self) -> Mapping[int, Kind]:
        """Return the kind of each column that prediction reads, in their order."""
        kinds: dict[int, Kind] = dict.fromkeys(self.numbers.tolist(), "number")
        kinds.update(dict.fromkeys(self.dates, "date"))
        kinds.update((category.position, category.kind) for category in self.categories)
        kinds.update(dict.fromkeys(self.texts, "text"))
        kinds.update(self.reserved)
        return dict(sorted(kinds.items()))

    @cached_property
    def origin(self) -> Floats:
        """Return what each number is counted from: 0, or for a date the earliest."""
        return np.where(np.isin(self.numbers, self.dates), self.low, 0.0)

    @property
    def _others(self) -> list[int]:
        categories = (category.position for category in self.categories)
        return [*categories, *self.texts, *self.ignored, *dict(self.reserved)]

    def _key(self) -> tuple[object, ...]:
        return tuple(v.tobytes() if isinstance(v, np.ndarray) else v for v in astuple(self))


def check_degree(degree: int) -> None:
    if not 1 <= degree <= MAX_DEGREE:
        raise InputError(
            Parameter("degree", int(degree)),
            f" is out of range. Give a degree from 1 to {MAX_DEGREE}.",
        )


def require(condition: bool | np.bool_, fault: str) -> None:
    if not condition:
        raise ValueError(f"The encoding is inconsistent: {fault}")


def ascends(values: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(values))
