"""The words and common pairs of words of free text, weighted as in TF-IDF."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from leanfit.arrays import Floats, Ints, Matrix
from leanfit.features.bases.block import OfColumn
from leanfit.features.inputs import Inputs
from leanfit.features.schema import Schema, require
from leanfit.features.vocabulary import (
    MARK,
    SEPARATORS,
    WordCounts,
    mark_rewrite,
    runs_of,
    tokenize,
)

if TYPE_CHECKING:
    from leanfit.features.sql_inputs import SqlInputs
    from leanfit.sql import Sql

_WORDS_SQL = (
    "LIST_FILTER(REGEXP_SPLIT_TO_ARRAY(REGEXP_REPLACE(NFC_NORMALIZE(LOWER(_0)), _1, _2, 'g'), _3), "
    "lambda w: w <> '')"
)
# A cast to an enum is the one lookup in DuckDB that is hashed, and that needs no join.
_CODES_SQL = (
    "LIST_TRANSFORM(LIST_CONCAT(_0, LIST_TRANSFORM(RANGE(1, LEN(_0)), "
    "lambda i: LIST_EXTRACT(_0, i) || ' ' || LIST_EXTRACT(_0, i + 1))), "
    "lambda p: CAST(ENUM_CODE(TRY_CAST(p AS ENUM(%s))) AS INT) + 1)"
)
_VALUES_SQL = (
    "LIST_TRANSFORM(_0, lambda k: "
    "(1 + LN(LEN(LIST_FILTER(_1, lambda j: j = k)))) * LIST_EXTRACT(_2, k))"
)
_SQUARE_SQL = "LIST_DOT_PRODUCT(_0, _0) + _3 * (LEN(_1) - LIST_COUNT(LIST_SLICE(_2, 1, LEN(_1))))"
_SUM_SQL = "COALESCE(LIST_DOT_PRODUCT(_0, LIST_SELECT(_2, _1)) / NULLIF(SQRT(_3), 0), 0)"


class Words(OfColumn, frozen=True, tag="words"):
    """A phrase that a text holds k times has the value (1 + log k) × its `idf`.

    Each row is then divided by its length, in which each word that is no term counts as `rare_idf`:
    else the one common word of a short text would stand for all of it. The terms are not scaled
    further, so that the penalty shrinks a rare word hard.
    """

    is_sparse: ClassVar[bool] = True

    phrases: tuple[str, ...]  # each a word, or two with a space between
    idf: tuple[float, ...]
    rare_idf: float
    density: float  # the phrases that a training row held, on average
    has_marks: bool = False  # whether punctuation and symbols count as words

    @classmethod
    def learned(cls, column: int, found: WordCounts, most: int) -> Words:
        counts = found.commonest(most)
        rare = min(counts.values(), default=0) / 2
        *idf, rare_idf = (
            round(1 + math.log((1 + found.n_rows) / (1 + n)), 4) for n in (*counts.values(), rare)
        )
        density = sum(counts.values()) / max(1, found.n_rows)
        return cls(column, tuple(counts), tuple(idf), rare_idf, density, has_marks=True)

    @property
    def n_terms(self) -> int:
        return len(self.phrases)

    def names(self, schema: Schema) -> list[str]:
        return [f"{schema.name(self.column)}:{phrase}" for phrase in self.phrases]

    def values(self, inputs: Inputs) -> Matrix:
        from scipy import sparse

        texts, codes = inputs.labels(self.column)
        texts = [*texts, ""]  # which is where the code of a missing value points
        return sparse.vstack([self._rows(texts[run]) for run in runs_of(texts)], "csr")[codes]

    def sql_addends(self, inputs: SqlInputs, terms: Ints, coef: Floats) -> list[Sql]:
        """Write DuckDB's own SQL, since no other dialect splits words just as `tokenize` does."""
        if inputs.dialect != "duckdb":
            raise NotImplementedError
        text = inputs.text(self.column)

        def step(name: str, template: str, *arguments: Sql) -> Sql:
            key = Words, self.column, name
            return inputs.once(key, lambda: text.template(template, "duckdb", *arguments))

        every = np.bincount(terms, coef, self.n_terms)
        patterns = map(text.of, (MARK, mark_rewrite(self.has_marks), SEPARATORS))
        words = step("words", _WORDS_SQL, text, *patterns)
        codes = step("codes", _CODES_SQL % text.listed(self.phrases).written("duckdb")[1:-1], words)
        present = step("present", "LIST_DISTINCT(_0)", codes)
        values = step("values", _VALUES_SQL, present, codes, text.listed(self.idf))
        square = step("square", _SQUARE_SQL, values, words, codes, text.of(self.rare_idf**2))
        return [text.template(_SUM_SQL, "duckdb", values, present, text.listed(every), square)]

    def n_nonzero(self, schema: Schema) -> float:
        return self.density

    def check(self, schema: Schema) -> None:
        require(self.column in schema.texts, "words are taken from a column that is not text")
        require(len(self.idf) == len(set(self.phrases)) == self.n_terms, "words do not match")
        is_sound = all(0 < idf < 1e3 for idf in (*self.idf, self.rare_idf))
        require(is_sound, "a word's weight is out of range")

    def _rows(self, texts: Sequence[str]) -> Matrix:
        import pyarrow.compute as pc
        from scipy.sparse import csr_array

        from leanfit.io import arrow

        lexicon, keys = self._index
        tokens = tokenize(texts, self.has_marks)
        known = arrow.floats(pc.index_in(tokens.lexicon, value_set=lexicon))
        words = np.nan_to_num(known, nan=len(lexicon)).astype(np.int64)[tokens.words]
        starts = tokens.pair_starts
        wanted = np.append(words, (words[starts] + 1) * (len(lexicon) + 1) + words[starts + 1])
        owners = np.append(tokens.texts, tokens.texts[starts]).astype(np.int32)
        found = arrow.floats(pc.index_in(arrow.from_numpy(wanted), value_set=keys))
        is_term = ~np.isnan(found)
        cells = owners[is_term], found[is_term].astype(np.int32)
        rows = csr_array((np.ones(len(cells[0])), cells), shape=(len(texts), self.n_terms))
        rows.data = (1 + np.log(rows.data)) * np.array(self.idf)[rows.indices]
        owners = np.repeat(np.arange(len(texts)), np.diff(rows.indptr))
        n_rare = np.bincount(tokens.texts[~is_term[: len(words)]], minlength=len(texts))
        squares = np.bincount(owners, np.square(rows.data), len(texts)) + n_rare * self.rare_idf**2
        rows.data /= np.sqrt(squares)[owners]
        return rows

    @cached_property
    def _index(self) -> tuple[Any, Any]:
        """Return Arrow arrays of the words that the phrases use, and of each phrase's key."""
        from leanfit.io import arrow

        places: dict[str, int] = {}
        split = [[places.setdefault(w, len(places)) for w in p.split(" ")] for p in self.phrases]
        size = len(places) + 1  # one more, for the words that are not known
        keys = [own[0] if len(own) == 1 else (own[0] + 1) * size + own[1] for own in split]
        return arrow.strings(places), arrow.from_numpy(np.array(keys, dtype=np.int64))
