"""How free text is split into words."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from leanfit.arrays import Ints

MARK = r"[\pP\pS]"  # punctuation and symbols, of which each is a word of its own
SEPARATORS = r"[^\pL\pM\pN\pP\pS\x{200c}\x{200d}]+"  # the two joiners occur within words
_RUN = 1 << 26  # characters that are split at once


class Tokens(NamedTuple):
    """The words of some texts, in order; or else other things that the texts hold."""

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


def counted_pairs(firsts: Ints, seconds: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the different pairs of numbers from 0 to 2³², in order, and how often each occurs."""
    keys = firsts.astype(np.int64) << 32 | seconds
    keys.sort()
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts] >> 32, keys[starts] & 0xFFFF_FFFF, np.diff(starts, append=len(keys))
