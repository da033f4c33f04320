"""The words and common pairs of words of free text, weighted as in TF-IDF."""

from __future__ import annotations

from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from leanfit.arrays import Floats, Ints, Matrix
from leanfit.features import forms
from leanfit.features.bases.block import OfColumn
from leanfit.features.inputs import Inputs
from leanfit.features.schema import Schema, require
from leanfit.features.tokens import (
    MARK,
    SEPARATORS,
    Tokens,
    counted_pairs,
    mark_rewrite,
    runs_of,
)
from leanfit.features.vocabulary import COUNTED, MIN_ROWS, WHOLE_ROWS, Counts, Texts, WordCounts

if TYPE_CHECKING:
    from leanfit.features.sql_inputs import SqlInputs
    from leanfit.sql import Sql

_SHARE = 0.6  # of its idf, for an end or a first word, so that weight goes to the word itself
_MOST_FORMS = 2  # for each word or pair

# DuckDB's LOWER lacks two of Unicode's rules: for a dotted I, and for a sigma that ends a word.
_CASED, _SKIPPED = r"\p{Lu}\p{Ll}\p{Lt}", r"\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}'.:\x{b7}\x{2018}\x{2019}"
_LAST_SIGMA = rf"([{_CASED}][{_SKIPPED}]*)\x{{3a3}}([{_SKIPPED}]*(?:[^{_CASED}{_SKIPPED}]|$))"
_LOWER_SQL = (
    "NFC_NORMALIZE(LOWER(REPLACE(REGEXP_REPLACE(COALESCE(_0, ''), _1, '\\1' || CHR(962) || '\\2', "
    "'g'), CHR(304), 'i' || CHR(775))))"
)
_WORDS_SQL = (
    "LIST_FILTER(REGEXP_SPLIT_TO_ARRAY(REGEXP_REPLACE(_0, _1, _2, 'g'), _3), lambda w: w <> '')"
)
_PHRASES_SQL = (
    "LIST_CONCAT(CASE WHEN LEN(_0) = 0 THEN [_1] ELSE _0 END, LIST_TRANSFORM(RANGE(1, LEN(_0)), "
    "lambda i: LIST_EXTRACT(_0, i) || ' ' || LIST_EXTRACT(_0, i + 1)))"
)
# A search of a list is many times quicker than a cast to an enum, which is slow whenever it fails.
_CODES_SQL = "LIST_TRANSFORM(_0, lambda p: LIST_POSITION(_1, p))"
_SPLIT_SQL = "LIST_FILTER(_0, lambda w: NOT LIST_CONTAINS(_1, w))"
_ENDS_SQL = (
    "FLATTEN(LIST_TRANSFORM(LIST_FILTER(_0, lambda w: LENGTH(w) > {0}), "
    "lambda w: [LEFT(w, {0}) || '-', '-' || RIGHT(w, {0})]))"
)
_SHAPES_SQL = "LIST_TRANSFORM(REGEXP_EXTRACT_ALL(' ' || NFC_NORMALIZE(_0), _2), lambda m: _1)"
_OUTLINE_SQL = (
    "[_1 || LIST_EXTRACT(_0, 1), LIST_EXTRACT(_3, LEN(LIST_FILTER(_2, lambda n: n <= LEN(_0))))]"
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

    Where many of the words are too rare to be terms, the phrases include `forms`.
    """

    is_sparse: ClassVar[bool] = True

    phrases: tuple[str, ...]  # each a word, two with a space between, or a form
    idf: tuple[float, ...]
    rare_idf: float
    density: float  # the phrases that a training row held, on average
    has_marks: bool = False  # whether punctuation and symbols count as words
    whole_idf: float | None = None  # a word with more counts by its ends too; None without forms

    @classmethod
    def learned(cls, column: int, found: WordCounts, most: int) -> Words:
        def idf_at(rows: Floats | float) -> Floats:
            return 1 + np.log((1 + found.n_rows) / (1 + np.minimum(rows, found.n_rows)))

        kept = Counts.joined(found.words, found.pairs).commonest(most)
        phrases, rows, idf = kept.phrases.to_pylist(), kept.rows, idf_at(kept.rows)
        rare_idf, whole_idf = float(idf_at(rows.min() / 2).round(4)), None
        room = min(most - len(kept), _MOST_FORMS * len(kept))
        if room and found.words.is_thin(found.n_rows):
            more = Counts.joined(found.ends(), found.firsts, found.outlines).commonest(room)
            names = more.phrases.to_pylist()
            is_outline = [name in forms.SHAPES or name in forms.LENGTHS for name in names]
            phrases, rows = phrases + names, np.append(rows, more.rows)
            idf = np.append(idf, idf_at(more.rows) * np.where(is_outline, 1, _SHARE))
            whole_idf = 1 + float(np.log((1 + found.n_rows) / (WHOLE_ROWS + 0.5)).round(4))
        if found.n_blank >= MIN_ROWS and len(phrases) < most:
            phrases, idf = [*phrases, forms.BLANK], np.append(idf, 1)
        density = float(rows.sum()) / found.n_rows
        idfs = tuple(idf.round(4).tolist())
        return cls(column, tuple(phrases), idfs, rare_idf, density, True, whole_idf)

    @property
    def n_terms(self) -> int:
        return len(self.phrases)

    def names(self, schema: Schema) -> list[str]:
        return [f"{schema.name(self.column)}:{phrase}" for phrase in self.phrases]

    def values(self, inputs: Inputs) -> Matrix:
        from scipy import sparse

        texts, codes = inputs.labels(self.column)
        column = inputs.match.column(self.column)
        is_counted = self.has_marks and inputs.n_rows == len(column.values) and column in COUNTED
        runs = (Texts(texts[run], self.has_marks) for run in runs_of(texts))
        parts = [*map(self._rows, [COUNTED.pop(column)] if is_counted else runs)]
        if (codes < 0).any():  # which points at the last row
            parts.append(self._rows(Texts([""])))
        return sparse.vstack(parts, "csr")[codes]

    def sql_addends(self, inputs: SqlInputs, terms: Ints, coef: Floats) -> list[Sql]:
        """Write DuckDB's own SQL, since no other dialect splits words just as `tokenize` does."""
        if inputs.dialect != "duckdb":
            raise NotImplementedError
        text = inputs.text(self.column)

        def written(template: str, *arguments: Any) -> Sql:
            own = (text.listed(a) if isinstance(a, tuple | list) else text.of(a) for a in arguments)
            return text.template(template, "duckdb", *own)

        def step(name: str, template: str, *arguments: Any) -> Sql:
            return inputs.once((Words, self.column, name), lambda: written(template, *arguments))

        lower = written(_LOWER_SQL, text, _LAST_SIGMA)
        words = step("words", _WORDS_SQL, lower, MARK, mark_rewrite(self.has_marks), SEPARATORS)
        lists = [written(_PHRASES_SQL, words, forms.BLANK)]
        if self.whole_idf is not None:
            whole = [*compress(self.phrases, self._idf <= self.whole_idf)]
            split = step("split", _SPLIT_SQL, words, whole)
            lists += [written(_ENDS_SQL.format(size), split) for size in forms.END_SIZES]
            lists += [written(_SHAPES_SQL, text, *shape) for shape in forms.SHAPES.items()]
            lengths = forms.LEAST_LENGTHS, forms.LENGTHS
            lists.append(written(_OUTLINE_SQL, words, forms.FIRST, *lengths))
        codes = step("codes", _CODES_SQL, written("FLATTEN(_0)", lists), self.phrases)
        present = step("present", "LIST_DISTINCT(_0)", codes)
        values = step("values", _VALUES_SQL, present, codes, self.idf)
        square = step("square", _SQUARE_SQL, values, words, codes, self.rare_idf**2)
        every = np.bincount(terms, coef, self.n_terms).tolist()
        return [written(_SUM_SQL, values, present, every, square)]

    def n_nonzero(self, schema: Schema) -> float:
        return self.density

    def check(self, schema: Schema) -> None:
        require(self.column in schema.texts, "words are taken from a column that is not text")
        require(len(self.idf) == len(set(self.phrases)) == self.n_terms, "words do not match")
        idf = np.append(self._idf, self.rare_idf)
        require(bool(((idf > 0) & (idf < 1e3)).all()), "a word's weight is out of range")

    def _rows(self, split: Texts) -> Matrix:
        from scipy.sparse import csr_array

        from leanfit.io import arrow

        (phrases, lexicon, pairs), idf = self._index, self._idf
        texts, tokens, blank = split.texts, split.tokens, np.flatnonzero(split.is_blank)
        of_word, starts = _places(tokens.lexicon, phrases), tokens.pair_starts
        words = _places(tokens.lexicon, lexicon)[tokens.words] + 1
        keys = arrow.from_numpy(words[starts] * (len(lexicon) + 1) + words[starts + 1])
        more = [Tokens(arrow.strings([forms.BLANK]), np.zeros_like(blank), blank)]
        if self.whole_idf is not None:
            is_split = (of_word < 0) | (idf[of_word] > self.whole_idf)
            more += forms.ends(tokens, is_split), forms.first_words(tokens), split.outlines
        found = [of_word[tokens.words], _places(keys, pairs)]
        terms = np.concatenate(found + [_places(one.lexicon, phrases)[one.words] for one in more])
        owners = np.concatenate([tokens.texts, tokens.texts[starts], *(one.texts for one in more)])
        owners, terms, counts = counted_pairs(owners[terms >= 0], terms[terms >= 0])
        values = (1 + np.log(counts)) * idf[terms]
        n_rare = np.bincount(tokens.texts[found[0] < 0], minlength=len(texts))
        squares = np.bincount(owners, np.square(values), len(texts)) + n_rare * self.rare_idf**2
        firsts = np.searchsorted(owners, np.arange(len(texts) + 1)).astype(np.int32)
        entries = values / np.sqrt(squares)[owners], terms.astype(np.int32), firsts
        return csr_array(entries, shape=(len(texts), self.n_terms))

    @cached_property
    def _idf(self) -> Floats:
        return np.array(self.idf)

    @cached_property
    def _index(self) -> tuple[Any, Any, Any]:
        """Return Arrow arrays of the phrases, of the words that they use, and of pairs' keys."""
        import pyarrow.compute as pc

        from leanfit.io import arrow

        phrases = arrow.strings(self.phrases)
        split = pc.split_pattern(phrases, " ")
        words, offsets = split.flatten().dictionary_encode(), arrow.ints(split.offsets)
        places = arrow.ints(words.indices).astype(np.int64) + 1  # 0 is for an unknown word
        keys = places[offsets[:-1]] * (len(words.dictionary) + 1) + places[offsets[1:] - 1]
        pairs = arrow.from_numpy(np.where(np.diff(offsets) == 2, keys, -1))
        return phrases, words.dictionary, pairs


def _places(wanted: Any, among: Any) -> Ints:
    """Return where each item of one Arrow array is in another, or -1."""
    import pyarrow.compute as pc

    from leanfit.io import arrow

    return np.fmax(arrow.floats(pc.index_in(wanted, value_set=among)), -1).astype(np.int64)
