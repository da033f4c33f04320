"""What a text shows without naming a rare word: the ends of its words, and its outline.

No name of these can be taken for a word or a pair, in which a mark never touches a letter.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from leanfit.arrays import Flags
from leanfit.features.tokens import Tokens

END_SIZES = 2, 3, 4  # letters
FIRST = "(first) "
BLANK = "(no words)"
SHAPES = {  # each is counted in the text as it was written, after a leading space
    "(Capitalized)": r"\p{Lu}\pM*\p{Ll}",
    "(CAPITALS)": r"\p{Lu}{2,}",
    "(lower case)": r"\s\p{Ll}",
    "(digits)": r"\pN+",
}
LEAST_LENGTHS = 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128
LENGTHS = (
    "(1 word)",
    *(
        f"({low} words)" if high == low + 1 else f"({low}-{high - 1} words)"
        for low, high in pairwise(LEAST_LENGTHS[1:])
    ),
    f"({LEAST_LENGTHS[-1]}+ words)",
)


def ends_of(words: Any, size: int) -> Any:
    """Return the beginning of each word in an Arrow array, as `land-`, and then each `-cape`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from leanfit.io import arrow

    heads, tails = pc.utf8_slice_codeunits(words, 0, size), pc.utf8_slice_codeunits(words, -size)
    nothing, dash = arrow.string(""), arrow.string("-")
    join = pc.binary_join_element_wise
    return pa.concat_arrays([join(heads, nothing, dash), join(nothing, tails, dash)])


def is_longer(words: Any, size: int) -> Flags:
    """Return which words have ends of this size, since a whole word is not an end."""
    import pyarrow.compute as pc

    from leanfit.io import arrow

    return arrow.ints(pc.utf8_length(words)) > size


def ends(tokens: Tokens, is_split: Flags) -> Tokens:
    """Return the beginnings and endings of the words that are marked in the lexicon."""
    import pyarrow as pa

    found, owners, n_words = [], [], len(tokens.lexicon)
    for k, size in enumerate(END_SIZES):
        is_chosen = (is_split & is_longer(tokens.lexicon, size))[tokens.words]
        for side in range(2):
            found.append(tokens.words[is_chosen] + (2 * k + side) * n_words)
            owners.append(tokens.texts[is_chosen])
    names = pa.concat_arrays([ends_of(tokens.lexicon, size) for size in END_SIZES])
    return Tokens(names, np.concatenate(found), np.concatenate(owners))


def first_words(tokens: Tokens) -> Tokens:
    import pyarrow.compute as pc

    from leanfit.io import arrow

    starts = np.flatnonzero(np.diff(tokens.texts, prepend=-1))
    used, found = np.unique(tokens.words[starts], return_inverse=True)
    words = tokens.lexicon.take(arrow.from_numpy(used))
    names = pc.binary_join_element_wise(arrow.string(FIRST), words, arrow.string(""))
    return Tokens(names, found, tokens.texts[starts])


def outlines(texts: Sequence[str], tokens: Tokens) -> Tokens:
    """Return the length of each text that has words, and each of its `SHAPES`."""
    import pyarrow.compute as pc

    from leanfit.io import arrow

    sizes = np.bincount(tokens.texts, minlength=len(texts))
    owners = [np.flatnonzero(sizes)]
    found = [np.searchsorted(LEAST_LENGTHS, sizes[sizes > 0], side="right") - 1]
    written = arrow.strings(f" {unicodedata.normalize('NFC', text)}" for text in texts)
    for k, pattern in enumerate(SHAPES.values(), len(LENGTHS)):
        counts = arrow.ints(pc.count_substring_regex(written, pattern))
        owners.append(np.repeat(np.arange(len(texts)), counts))
        found.append(np.full(counts.sum(), k))
    return Tokens(arrow.strings([*LENGTHS, *SHAPES]), np.concatenate(found), np.concatenate(owners))
