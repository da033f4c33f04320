"""The words of free text: how it is split into them, and which are common enough to be terms."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.data.cells import labelled
from leanfit.data.table import Column

MIN_ROWS = 3  # a word in fewer rows might be a name, and is never kept
MARK = r"[\pP\pS]"  # punctuation and symbols, of which each is a word of its own
SEPARATORS = r"[^\pL\pM\pN\pP\pS\x{200c}\x{200d}]+"  # the two joiners occur within words
_MOST_COUNTED = 1 << 21  # words and pairs; past this, the rarest so far are forgotten
_RUN = 1 << 26  # characters that are split at once


class Tokens(NamedTuple):
    """The words of some texts, in order."""

    lexicon: Any  # an Arrow array of the different words
    words: Ints  # positions in the lexicon
    texts: Ints  # the text that each is in

    @property
    def pair_starts(self) -> Ints:
        """Return the words that another follows in the same text."""
        return np.flatnonzero(self.texts[:-1] == self.texts[1:])


def mark_rewrite(has_marks: bool) -> str:
    """Return what replaces each `MARK`, before a text is split at its `SEPARATORS`."""
    return r" \0 " if has_marks else " "


def tokenize(texts: Sequence[str], has_marks: bool = True) -> Tokens:
    """Split texts into marks and runs of letters and digits, in lower case, with Arrow."""
    import pyarrow.compute as pc

    from leanfit.io import arrow

    lowered = arrow.strings(unicodedata.normalize("NFC", text.lower()) for text in texts)
    # Splitting at spaces is far quicker than by a pattern, which then sees each chunk only once.
    spaced = pc.utf8_split_whitespace(lowered)
    chunks = spaced.flatten().dictionary_encode()
    apart = pc.replace_substring_regex(chunks.dictionary, MARK, mark_rewrite(has_marks))
    split = pc.split_pattern_regex(apart, SEPARATORS)
    pieces = split.flatten().dictionary_encode()
    offsets, chosen = arrow.ints(split.offsets), arrow.ints(chunks.indices)
    counts = np.diff(offsets)[chosen]
    places = np.repeat(offsets[chosen] - (counts.cumsum() - counts), counts)
    words = arrow.ints(pieces.indices)[places + np.arange(len(places))]
    owners = np.repeat(np.arange(len(texts)), np.diff(arrow.ints(spaced.offsets)))
    is_word = arrow.ints(pc.binary_length(pieces.dictionary))[words] > 0
    return Tokens(pieces.dictionary, words[is_word], np.repeat(owners, counts)[is_word])


def runs_of(texts: Sequence[str]) -> Iterator[slice]:
    """Return runs of texts that are short enough to be split at once. There is at least one."""
    sizes = np.cumsum([len(text) for text in texts], dtype=np.int64) // _RUN
    edges = [0, *(np.flatnonzero(np.diff(sizes)) + 1).tolist(), len(texts)]
    return (slice(*ends) for ends in pairwise(edges))


@dataclass(frozen=True, eq=False)
class WordCounts:
    """The rows that hold each word and pair of words. It adds to the counts of other rows."""

    n_rows: int
    phrases: Any  # an Arrow array
    counts: Floats
    # The least and greatest hash of the texts that hold each. If they agree, it has one text.
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, column: Column, *, is_whole: bool) -> WordCounts:
        """Count a column's words. If these are all the rows, rare ones are dropped at once."""
        texts, codes = labelled(column)
        copies = np.bincount(codes[codes >= 0], minlength=len(texts))
        runs = list(runs_of(texts))
        least = MIN_ROWS if is_whole and len(runs) == 1 else 1
        return reduce(add, (_counted(texts[run], copies[run], least) for run in runs))

    def __add__(self, other: WordCounts) -> WordCounts:
        import pyarrow as pa

        from leanfit.io import arrow

        both = pa.concat_arrays([self.phrases, other.phrases]).dictionary_encode()
        counts, lowest, highest = _grouped(
            arrow.ints(both.indices),
            np.append(self.counts, other.counts),
            np.append(self.lowest, other.lowest),
            np.append(self.highest, other.highest),
        )
        least = 0 if len(counts) <= _MOST_COUNTED else np.sort(counts)[-_MOST_COUNTED // 2]
        kept = counts > least
        phrases = arrow.select(both.dictionary, kept)
        n_rows = self.n_rows + other.n_rows
        return WordCounts(n_rows, phrases, counts[kept], lowest[kept], highest[kept])

    @property
    def is_common(self) -> Flags:
        """Return which phrases are common enough to be kept."""
        return (self.counts >= MIN_ROWS) & (self.lowest < self.highest)

    def commonest(self, most: int) -> dict[str, float]:
        """Return up to `most` of the common phrases, sorted, with their counts."""
        from leanfit.io import arrow

        phrases = arrow.select(self.phrases, self.is_common).to_pylist()
        counts = self.counts[self.is_common]
        order = np.array(sorted(range(len(phrases)), key=phrases.__getitem__), dtype=np.intp)
        kept = order[np.sort(np.argsort(-counts[order], kind="stable")[:most])]
        return {phrases[k]: n for k, n in zip(kept.tolist(), counts[kept].tolist(), strict=True)}


def _counted(texts: Sequence[str], copies: Ints, least: int) -> WordCounts:
    import pyarrow as pa
    import pyarrow.compute as pc

    from leanfit.io import arrow

    tokens = tokenize(texts)
    size, starts = len(tokens.lexicon), tokens.pair_starts
    # A word's key is its place in the lexicon, and a pair's is above all of those.
    pairs = (tokens.words[starts].astype(np.int64) + 1) * size + tokens.words[starts + 1]
    keys, owners = np.append(tokens.words, pairs), np.append(tokens.texts, tokens.texts[starts])
    order = keys.argsort(kind="stable")
    keys, owners = keys[order], owners[order]
    is_new_key = np.diff(keys, prepend=-1) != 0
    is_first = is_new_key | (np.diff(owners, prepend=-1) != 0)
    owners = owners[is_first]
    hashes = np.array([crc32(text.encode(errors="replace")) for text in texts], float)[owners]
    counts, lowest, highest = _grouped(
        is_new_key[is_first].cumsum() - 1, copies[owners], hashes, hashes
    )
    kept = counts >= least
    first, second = np.divmod(keys[is_new_key][kept], max(1, size))
    is_pair = first > 0
    words, lefts, rights = (
        tokens.lexicon.take(arrow.from_numpy(places))
        for places in (second[~is_pair], first[is_pair] - 1, second[is_pair])
    )
    phrases = pa.concat_arrays(
        [words, pc.binary_join_element_wise(lefts, rights, arrow.string(" "))]
    )
    return WordCounts(int(copies.sum()), phrases, counts[kept], lowest[kept], highest[kept])


def _grouped(
    groups: Ints, counts: Floats | Ints, lows: Floats, highs: Floats
) -> tuple[Floats, Floats, Floats]:
    totals = np.bincount(groups, counts).astype(np.float64)
    lowest, highest = np.full(len(totals), np.inf), np.full(len(totals), -np.inf)
    np.minimum.at(lowest, groups, lows)
    np.maximum.at(highest, groups, highs)
    return totals, lowest, highest
