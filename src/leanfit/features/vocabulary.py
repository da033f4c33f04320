"""Which words, pairs and forms of free text are common enough to be terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any
from weakref import WeakKeyDictionary
from zlib import crc32

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.data.cells import labelled
from leanfit.data.table import Column
from leanfit.features import forms
from leanfit.features.tokens import Tokens, counted_pairs, runs_of, tokenize

MIN_ROWS = 3  # a word in fewer rows might be a name, and is never kept
WHOLE_ROWS = 20  # a word in this many has no need of its ends
_THIN = 0.07, 0.1  # the share of rare words from which forms repay their time: if short, if long
_LONG = 40  # different words in a text
_MOST_COUNTED = 1 << 21  # words, or pairs; past this, the rarest so far are forgotten
_LETTERS = r"^-?[\pL\pM]+-?$"


class Texts:
    """Some different texts, and their words."""

    def __init__(self, texts: Sequence[str], has_marks: bool = True) -> None:
        self.texts, self.tokens = texts, tokenize(texts, has_marks)
        self.is_blank = np.bincount(self.tokens.texts, minlength=len(texts)) == 0

    @cached_property
    def outlines(self) -> Tokens:
        return forms.outlines(self.texts, self.tokens)


# A column's texts, kept from its counting until its terms are made, so as to split them once.
COUNTED: WeakKeyDictionary[Column, Texts] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Counts:
    """The rows that hold each of some phrases. It adds to the counts of other rows."""

    phrases: Any  # an Arrow array
    rows: Floats
    # The least and greatest hash of the texts that hold each. If they agree, it has one text.
    lowest: Ints
    highest: Ints

    @classmethod
    def of(cls, tokens: Tokens, copies: Ints, hashes: Ints) -> Counts:
        """Count what some texts hold, given the rows and the hash of each text."""
        from leanfit.io import arrow

        found, owners, _ = counted_pairs(tokens.words, tokens.texts)
        starts, own = np.flatnonzero(np.diff(found, prepend=-1)), hashes[owners]
        return cls(
            tokens.lexicon.take(arrow.from_numpy(found[starts])),
            np.add.reduceat(copies[owners], starts).astype(np.float64),
            np.minimum.reduceat(own, starts),
            np.maximum.reduceat(own, starts),
        )

    @classmethod
    def joined(cls, *parts: Counts) -> Counts:
        import pyarrow as pa

        phrases, *rest = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(pa.concat_arrays(phrases), *map(np.concatenate, rest))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Flags | Ints) -> Counts:
        from leanfit.io import arrow

        at = np.arange(len(self))[chosen]
        phrases = self.phrases.take(arrow.from_numpy(at))
        return Counts(phrases, self.rows[at], self.lowest[at], self.highest[at])

    def __add__(self, other: Counts) -> Counts:
        both = Counts.joined(self, other).merged()[0]
        if len(both) <= _MOST_COUNTED:
            return both
        return both[both.rows > np.sort(both.rows)[-_MOST_COUNTED // 2]]

    def merged(self) -> tuple[Counts, Ints]:
        """Return the counts with equal phrases summed, and where each phrase went."""
        from leanfit.io import arrow

        encoded = self.phrases.dictionary_encode()
        groups, size = arrow.ints(encoded.indices), len(encoded.dictionary)
        lowest, highest = np.full(size, 1 << 32), np.full(size, 0)
        np.minimum.at(lowest, groups, self.lowest)
        np.maximum.at(highest, groups, self.highest)
        rows = np.bincount(groups, self.rows).astype(np.float64)
        return Counts(encoded.dictionary, rows, lowest, highest), groups

    @property
    def is_common(self) -> Flags:
        """Return which phrases are common enough to be kept."""
        return (self.rows >= MIN_ROWS) & (self.lowest < self.highest)

    def is_thin(self, n_rows: int) -> bool:
        """Return whether much of what the rows hold is too rare to be kept."""
        total = float(self.rows.sum())
        return bool(self.rows[~self.is_common].sum() > _THIN[total > _LONG * n_rows] * total)

    def commonest(self, most: int) -> Counts:
        """Return up to `most` of the common phrases. Of equals, the first in sorted order win."""
        import pyarrow.compute as pc

        from leanfit.io import arrow

        common = self[self.is_common]
        order = arrow.floats(pc.sort_indices(common.phrases)).astype(np.intp)
        return common[order[np.sort(np.argsort(-common.rows[order], kind="stable")[:most])]]


@dataclass(frozen=True, eq=False)
class WordCounts:
    """The counts of all that may be a term. It adds to those of other rows."""

    n_rows: int  # that have words
    n_blank: int
    words: Counts
    pairs: Counts
    firsts: Counts
    outlines: Counts

    @classmethod
    def of(cls, column: Column, *, is_whole: bool) -> WordCounts:
        """Count a column's words. If these are all the rows, what cannot be kept is passed over."""
        texts, codes = labelled(column)
        copies = np.bincount(codes[codes >= 0], minlength=len(texts))
        runs = list(runs_of(texts))
        if is_whole and len(runs) == 1:
            COUNTED[column] = Texts(texts)
            found = _counted(COUNTED[column], copies, is_whole=True)
        else:
            parts = (_counted(Texts(texts[run]), copies[run]) for run in runs)
            found = reduce(add, parts)
        return replace(found, n_blank=len(codes) - found.n_rows)

    def __add__(self, other: WordCounts) -> WordCounts:
        return WordCounts(*map(add, vars(self).values(), vars(other).values()))

    def ends(self) -> Counts:
        """Return the ends that are shared too widely to tell of any word.

        Each is all letters, is in `MIN_ROWS` different words and texts, and is not itself a rare
        word. Nor may its words all begin alike for more letters than it has, as the inflections of
        one name do. Its rows are summed over its words.
        """
        import pyarrow.compute as pc

        from leanfit.io import arrow

        rare, found = self.words[~self.words.is_common].phrases, []
        split = self.words[(self.words.rows < WHOLE_ROWS) | ~self.words.is_common]
        for size in forms.END_SIZES:
            words = split[forms.is_longer(split.phrases, size)]
            twice, names = Counts.joined(words, words), forms.ends_of(words.phrases, size)
            ends, groups = Counts(names, twice.rows, twice.lowest, twice.highest).merged()
            heads = pc.utf8_slice_codeunits(words.phrases, 0, size + 1).dictionary_encode().indices
            texts = counted_pairs(np.tile(groups, 2), np.append(twice.lowest, twice.highest))[0]
            stems = counted_pairs(groups, np.tile(arrow.ints(heads), 2))[0]
            is_shared = np.minimum(np.bincount(groups), np.bincount(texts)) >= MIN_ROWS
            ends = ends[is_shared & (np.bincount(stems) > 1)]
            is_rare = arrow.flags(pc.is_in(pc.utf8_trim(ends.phrases, "-"), value_set=rare))
            found.append(ends[arrow.matches(ends.phrases, _LETTERS) & ~is_rare])
        return Counts.joined(*found)


def _counted(split: Texts, copies: Ints, is_whole: bool = False) -> WordCounts:
    texts, tokens = split.texts, split.tokens
    hashes = np.array([crc32(text.encode(errors="replace")) for text in texts], np.int64)
    words = Counts.of(tokens, copies, hashes)
    pairs = Counts.of(_pairs(tokens, copies, MIN_ROWS if is_whole else 0), copies, hashes)
    firsts = outlines = words[np.arange(0)]
    n_rows = int(copies[~split.is_blank].sum())
    if words.is_thin(n_rows) or not is_whole:
        firsts = Counts.of(forms.first_words(tokens), copies, hashes)
        outlines = Counts.of(split.outlines, copies, hashes)
    return WordCounts(n_rows, 0, words, pairs, firsts, outlines)


def _pairs(tokens: Tokens, copies: Ints, least: int) -> Tokens:
    """Return the pairs of neighbouring words that occur at least so many times."""
    import pyarrow.compute as pc

    from leanfit.io import arrow

    starts, size = tokens.pair_starts, max(1, len(tokens.lexicon))
    keys = tokens.words[starts].astype(np.int64) * size + tokens.words[starts + 1]
    encoded, owners = arrow.from_numpy(keys).dictionary_encode(), tokens.texts[starts]
    pairs = arrow.ints(encoded.indices)
    is_kept = np.bincount(pairs, copies[owners]) >= least
    kept = arrow.floats(encoded.dictionary).astype(np.int64)[is_kept]
    sides = (tokens.lexicon.take(arrow.from_numpy(side)) for side in np.divmod(kept, size))
    names, chosen = pc.binary_join_element_wise(*sides, arrow.string(" ")), is_kept[pairs]
    return Tokens(names, (is_kept.cumsum() - 1)[pairs[chosen]], owners[chosen])
