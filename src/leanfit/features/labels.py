"""The labels of a column: how often each occurs, and which are spellings of one level."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from leanfit.data.cells import labelled
from leanfit.data.limits import MAX_LEVELS
from leanfit.data.table import Column, Table
from leanfit.features.vocabulary import MIN_ROWS

MANY_SENTENCES = 5_000  # with more different ones than this, a column is surely free text
_EXAMPLES = 200  # labels that are read to tell prose from names
_PHRASE, _SENTENCE = 2.5, 6  # words
_DOUBLED = re.compile(r"(?:(.)\1)+")  # such as aabb: a genotype, in which case matters
_ANSWERS = frozenset({"yes", "no"})


@dataclass(frozen=True)
class Tally:
    """The rows that hold each label. It adds to the tally of later rows."""

    counts: Mapping[str, int] = field(default_factory=dict)
    is_complete: bool = True  # else there were too many labels, and these are the first
    may_be_prose: bool = True
    places: Mapping[str, str] = field(default_factory=dict)  # the first cell of the rarest

    @classmethod
    def of(cls, column: Column, *, may_be_prose: bool) -> Tally:
        labels, codes = labelled(column)
        counts = np.bincount(codes[codes >= 0], minlength=len(labels)).tolist()
        return cls(dict(zip(labels, counts, strict=True)), True, may_be_prose)._bounded()

    @classmethod
    def of_texts(cls, table: Table, column: Column) -> Tally:
        """Return the tally of the texts among a column's numbers, with "" for a missing value."""
        assert column.texts is not None
        labels, codes = labelled(column.texts)
        rows = np.flatnonzero(codes >= 0)
        _, first, counts = np.unique(codes[rows], return_index=True, return_counts=True)
        rarest = counts.argsort(kind="stable")[:_EXAMPLES].tolist()
        places = {labels[k]: table.locate(int(rows[first[k]]), column.name) for k in rarest}
        found = dict(zip(labels, counts.tolist(), strict=True))
        if n_missing := np.count_nonzero(np.isnan(column.values)) - len(rows):
            found[""] = int(n_missing)
        return cls(found, True, False, places)

    def __add__(self, other: Tally) -> Tally:
        if not self.is_complete:
            return self
        counts = Counter(self.counts)
        counts.update(other.counts)
        places = {**other.places, **self.places}
        may_be_prose = self.may_be_prose and other.may_be_prose
        return Tally(counts, other.is_complete, may_be_prose, places)._bounded()

    @cached_property
    def n_rows(self) -> int:
        return sum(self.counts.values())

    @property
    def variety(self) -> float:
        """Return the labels as a share of the rows that hold them: 1 if no two rows agree."""
        return len(self.counts) / max(1, self.n_rows)

    @cached_property
    def is_prose(self) -> bool:
        """Return whether the labels read as phrases, and not as names, which have capitals."""
        length, are_names = self._wording
        return self.may_be_prose and length >= (_SENTENCE if are_names else _PHRASE)

    @property
    def has_phrases(self) -> bool:
        return self._wording[0] >= _PHRASE

    @cached_property
    def _wording(self) -> tuple[float, bool]:
        """Return the words in an average label, and whether most of them begin with a capital."""
        texts = [label.split() for label in islice(self.counts, _EXAMPLES)]
        words = [word for text in texts for word in text if any(map(str.isalpha, word))]
        are_names = sum(word[0].isupper() for word in words) > 0.75 * len(words)
        return len(words) / max(1, len(texts)), are_names

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Return the commonest spelling of its level, for each label that is another spelling."""
        alike = defaultdict(list)
        for label in self.counts:
            alike[folded(label)].append(label)
        aliases = {}
        for labels in (labels for labels in alike.values() if len(labels) > 1):
            usual, *others = sorted(labels, key=lambda label: (-self.counts[label], label))
            aliases.update(dict.fromkeys(others, usual))
        return aliases

    @cached_property
    def levels(self) -> Mapping[str, int]:
        """Return the counts with each level's spellings taken together."""
        counts = dict(self.counts)
        for label, usual in self.aliases.items():
            counts[usual] += counts.pop(label)
        return counts

    @cached_property
    def rare_sentences(self) -> frozenset[str]:
        """Return the levels that were typed for a row or two, and so might name somebody."""
        rare = (level for level, count in self.levels.items() if count < MIN_ROWS)
        return frozenset(level for level in rare if len(level.split()) >= _SENTENCE)

    def _bounded(self) -> Tally:
        most = MANY_SENTENCES + 1 if self.is_prose else MAX_LEVELS
        if len(self.counts) <= most:
            return self
        return Tally(dict(islice(self.counts.items(), most)), False, self.may_be_prose)


def bare(label: str) -> str:
    """Return a label as a file's reader would give it: trimmed, and with composed accents."""
    return unicodedata.normalize("NFC", label.strip())


def folded(label: str) -> str:
    """Return what all spellings of a level share.

    A word loses its case, doubled spaces and any last full stop or comma. A short code is only
    trimmed, since `Aa` and `AA`, or `mW` and `MW`, are different things.
    """
    label = bare(label)
    word = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".,; ")
    is_word = sum(map(str.isalpha, word)) >= 3 and not _DOUBLED.fullmatch(word)
    is_code = any(map(str.isdigit, word)) and " " not in word
    return word if (is_word and not is_code) or word in _ANSWERS else label
