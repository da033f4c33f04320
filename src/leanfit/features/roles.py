"""The role of each column, decided once from its profile, for files, frames and streams alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats
from leanfit.data.reading import Kind
from leanfit.features import naming
from leanfit.features.labels import MANY_SENTENCES, Tally
from leanfit.features.plan import Role, Verdict
from leanfit.features.profiles import Profile

MANY = 20  # fewer values than this may all differ, or all look like numbers, by chance
_FEW = 10  # fewer rows than this may count up by chance
_ROUNDING = 1e-13  # of a value: what arithmetic, or writing 15 digits, leaves in doubt
_YEARS = (1500, 2200)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a profile shows of one column. Each test is made only if a rule comes to it."""

    profile: Profile
    position: int

    @property
    def name(self) -> str:
        return self.profile.name(self.position)

    @property
    def kind(self) -> Kind:
        return self.profile.kinds.get(self.position, "number")

    @property
    def tally(self) -> Tally:
        return self.profile.tallies.get(self.position) or Tally()

    @property
    def has_labels(self) -> bool:
        return self.kind in ("text", "boolean")

    @property
    def has_texts(self) -> bool:
        return self.position in self.profile.texts

    @property
    def has_missing(self) -> bool:
        return bool(self.profile.ranges.has_missing[self.position])

    @cached_property
    def range(self) -> tuple[float, float]:
        low, high, _ = self.profile.ranges
        return float(low[self.position]), float(high[self.position])

    @cached_property
    def sample(self) -> Floats:
        """Return the column's numbers in the order of their rows: in a stream, only some."""
        values = self.profile.sample.table.column_at(self.position).values
        return values[~np.isnan(values)]

    @cached_property
    def n_distinct(self) -> int:
        return len(np.unique(self.sample))

    @cached_property
    def sentinel(self) -> float | None:
        extremes = self.profile.extremes
        if (
            self.kind != "number"
            or extremes is None
            or not extremes.stands_apart[:, self.position].any()
        ):
            return None
        return extremes.sentinel(self.position, self.sample)

    def is_empty(self) -> bool:
        return np.isnan(self.range[0]) and not self.has_texts

    def has_one_label(self) -> bool:
        is_few = self.has_labels and len(self.tally.counts) < MANY
        return is_few and not self.has_missing and len(self.tally.levels) == 1

    def is_rounded_constant(self) -> bool:
        low, high = self.range
        if self.kind != "number" or self.has_missing or not low < high or low % 1 == high % 1 == 0:
            return False
        # Both ends of a column that was stored in float32 are float32 numbers.
        is_single = abs(high) < 1e38 and all(float(np.float32(end)) == end for end in self.range)
        return high - low <= abs(high) * (2.5e-7 if is_single else _ROUNDING)

    def is_free_text(self) -> bool:
        return self._has_varied_texts() and self.tally.is_prose

    def may_be_titles(self) -> bool:
        """Return whether these are phrases in capitals, which only the user can tell from names."""
        return self._has_varied_texts() and self.tally.has_phrases

    def has_label_for_each_row(self) -> bool:
        if self.kind != "text":
            return False
        if self.tally.n_rows < MANY:
            return self.tally.variety == 1 and not self.has_missing
        return self.tally.variety > 0.8

    def may_be_key(self) -> bool:
        """Return whether these are whole numbers in a named column, not the only or the time."""
        low, high = self.range
        is_named = self.profile.names is not None and self.profile.n_features > 1
        is_named = is_named and self.name != self.profile.plan.time
        return is_named and self.kind == "number" and low < high and low % 1 == high % 1 == 0

    def is_named_key(self) -> bool:
        if not self.may_be_key() or self.profile.n_rows < _FEW // 2:
            return False
        if naming.says_id(self.name):
            return self._is_whole() and self._variety() > 0.8
        is_serial = naming.says_serial(self.name) and not naming.says_quantity(self.name)
        is_long = self.profile.n_rows >= _FEW
        return is_serial and is_long and self._is_whole() and self._variety() > 0.98

    def is_row_counter(self) -> bool:
        """Return whether the numbers count the rows, even if shuffled and with some left out."""
        (low, high), n_rows = self.range, self.profile.n_rows
        if not self.may_be_key() or n_rows < _FEW or not n_rows <= high - low + 1 <= 2 * n_rows:
            return False
        is_year = _YEARS[0] <= low and high <= _YEARS[1]
        if low < 0 or is_year or self.has_missing or naming.says_quantity(self.name):
            return False
        steps = np.diff(self.sample)
        is_in_order = bool((steps > 0).all() or (steps < 0).all())
        is_from_start = low <= max(1, (high - low) / 10)
        if is_in_order:  # a run such as 18 to 70 is more likely to be a measure
            return self._is_whole() and (is_from_start or low >= 100)
        return n_rows >= MANY and is_from_start and self._is_whole() and self._variety() == 1

    def is_recurring_key(self) -> bool:
        is_id = self.may_be_key() and naming.says_label(self.name)
        return is_id and self.profile.n_rows >= _FEW and self._is_whole() and self.n_distinct > 2

    def _has_varied_texts(self) -> bool:
        n_labels, variety = len(self.tally.counts), self.tally.variety
        is_varied = n_labels > MANY_SENTENCES or (n_labels >= MANY and variety >= 0.25)
        return self.kind == "text" and is_varied

    def _is_whole(self) -> bool:
        return not (self.sample % 1).any()

    def _variety(self) -> float:
        """Return the different values as a share of the rows, of which the sample may be few."""
        share = len(self.sample) / self.profile.n_rows
        if self.profile.sample.table.n_rows == self.profile.n_rows or not share:
            return self.n_distinct / max(1, len(self.sample))
        # If each value is in k rows, a sample holds about share × (k - 1) / 2 repeats a row.
        repeats = 1 - self.n_distinct / len(self.sample)
        return 1 / (1 + 2 * repeats / share)


class Rule(NamedTuple):
    role: Role
    applies: Callable[[Evidence], bool]
    finding: str = ""  # what the summary says of such columns


EMPTY = "Empty, and so of no use"
TITLES = "Taken as categories, since phrases in capitals may be names"
FAR_NUMBER = "Fitted as they are, though one repeated value lies far from all the others"

# The first rule that applies decides. A role that the user gave comes before them all.
RULES = (
    Rule("constant", Evidence.is_empty, EMPTY),
    Rule("constant", Evidence.has_one_label, "Left out for holding one text only"),
    Rule("constant", Evidence.is_rounded_constant, "Taken as constant, but for rounding"),
    Rule("text", Evidence.is_free_text, "Taken as free text, whose words are the terms"),
    Rule(
        "identifier", Evidence.has_label_for_each_row, "Left out, since their texts seldom repeat"
    ),
    Rule("category", Evidence.may_be_titles, TITLES),
    Rule("category", lambda column: column.has_labels),
    Rule("date", lambda column: column.kind == "date"),
    Rule("identifier", Evidence.is_named_key, "Left out as identifiers"),
    Rule("identifier", Evidence.is_row_counter, "Left out as row counters"),
    Rule("category", Evidence.is_recurring_key, "Taken as categories, since they are named as ids"),
    Rule("coded", lambda column: column.has_texts),
    Rule("coded", lambda column: column.profile.is_file and column.sentinel is not None),
    Rule("number", lambda column: column.sentinel is not None, FAR_NUMBER),
    Rule("number", lambda column: True),
)


def decide(profile: Profile) -> dict[int, Verdict]:
    """Return the verdict on each column that may be anything but a plain number."""
    verdicts = {}
    for position in _in_doubt(profile):
        column = Evidence(profile, position)
        if position in profile.given:
            verdict = Verdict(profile.given[position])
        else:
            rule = next(rule for rule in RULES if rule.applies(column))
            verdict = Verdict(rule.role, rule.finding)
        heeds_sentinel = verdict.role == "coded" and (profile.is_file or position in profile.given)
        if heeds_sentinel or verdict.finding == FAR_NUMBER:
            verdict = verdict._replace(sentinel=column.sentinel)
        if verdict != Verdict("number") or position in profile.given:
            verdicts[position] = verdict
    return verdicts


def _in_doubt(profile: Profile) -> list[int]:
    """Return the columns that a rule before the last might take, so a wide table needs no loop."""
    positions = {*profile.given, *profile.kinds, *profile.texts}
    if profile.extremes is not None:  # a sparse matrix has none, and is all plain numbers
        low, high, _ = profile.ranges
        is_narrow = (low < high) & (high / 2 - low / 2 <= 1e-6 * np.abs(high))
        is_whole = (low == np.floor(low)) & (high == np.floor(high)) & (profile.names is not None)
        is_odd = np.isnan(low) | is_narrow | is_whole | profile.extremes.stands_apart.any(axis=0)
        positions.update(np.flatnonzero(is_odd).tolist())
    return sorted(positions)
