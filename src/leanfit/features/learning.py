"""From rows to an encoding: profile them, decide each column's role, and make its blocks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from leanfit.arrays import Floats, Ints, all_but
from leanfit.data.limits import MAX_LEVELS
from leanfit.data.reading import Reading
from leanfit.data.table import Table
from leanfit.errors import InputError
from leanfit.features.bases import AnyBlock, Constants, Levels, Missing, Numbers, Words
from leanfit.features.bases.calendar import calendar_blocks
from leanfit.features.encoding import Encoding
from leanfit.features.findings import notes_on, refuse_slips
from leanfit.features.parsing import parsed, table_of_labels
from leanfit.features.plan import Plan, Use, Verdict
from leanfit.features.profiles import Profile, profile
from leanfit.features.quantiles import fill_values, knots_of
from leanfit.features.roles import decide
from leanfit.features.schema import Category, Schema


def learn_encoding(
    table: Table, weights: Floats, plan: Plan | None = None
) -> tuple[Encoding, list[str]]:
    """Return the encoding of these rows of positive weight, and notes on their columns."""
    plan = plan or Plan()
    table = parsed(table, plan.given_kinds(table))
    plan = replace(plan, reading=table.reading or Reading())
    summarize = partial(profile, table, weights)
    return encoding_from(summarize(plan), summarize)


def encoding_from(found: Profile, again: Callable[[Plan], Profile]) -> tuple[Encoding, list[str]]:
    """Return what `learn_encoding` does, from the sum of the profiles of a table's parts.

    The rows are profiled `again` where text turns out to hold numbers or dates, and where a role
    needs what was not gathered.
    """
    if not found.n_rows:
        raise InputError(f"{found.source or 'X'} has no rows to fit. Give it some.")
    if found.unparsed and (plan := _with_parsing(found)) is not None:
        found = again(plan)
    verdicts = decide(found)
    if not all(_is_gathered(found, j, verdict) for j, verdict in verdicts.items()):
        named = {found.name(j): verdict for j, verdict in verdicts.items()}
        reading = found.plan.reading or found.reading or Reading()
        found = again(replace(found.plan, reading=reading, verdicts=named))
    refuse_slips(found, verdicts)
    schema = _schema(found, verdicts)
    blocks = [*plain_blocks(schema), *_constants(found, verdicts)]
    for j in schema.dates:
        blocks += calendar_blocks(j, found.sample.table.column_at(j).values)
    blocks += [Words.learned(j, found.words[j], found.plan.max_words) for j in schema.texts]
    encoding = Encoding(schema, tuple(blocks)).stored_for(found.n_rows)
    return encoding, notes_on(found, verdicts, encoding)


def plain_blocks(schema: Schema) -> tuple[AnyBlock, ...]:
    """Return the blocks of the numbers, the levels and the missing values."""
    levels = (Levels(j, category.n_terms) for j, category in schema.category_at.items())
    missing = [Missing(schema.with_missing)] if schema.with_missing else []
    return Numbers.of(schema.numbers), *levels, *missing


def with_ranges_of(encoding: Encoding, numbers: Table, weights: Floats) -> Encoding:
    """Return the encoding with its ranges, medians and knots learned from these numbers."""
    schema = encoding.schema
    found = profile(numbers, weights, Plan(ranks=schema.knots is not None, degree=schema.degree))
    statistics = _statistics(found, np.arange(numbers.n_columns))
    return structs.replace(encoding, schema=structs.replace(schema, **statistics))


def _is_gathered(found: Profile, position: int, verdict: Verdict) -> bool:
    """Return whether the profile has a text's words, a category's levels or a true range."""
    if verdict.role == "text":
        return position in found.words
    if verdict.role == "category":
        return position in found.tallies
    return verdict.role != "coded" or verdict.sentinel is None


def _with_parsing(found: Profile) -> Plan | None:
    """Return a plan that parses a stream's text, if any of it turns out to be more than text."""
    counts = {found.name(j): tally.counts for j, tally in sorted(found.tallies.items())}
    labels = table_of_labels(
        {n: c for n, c in counts.items() if n in found.unparsed}, found.reading
    )
    asked = {
        found.name(j): "date" if role == "date" else "number" for j, role in found.given.items()
    }
    kinds: Any = {name: kind for name, kind in asked.items() if name in found.unparsed}
    read = parsed(labels, kinds)
    kinds = {column.name: column.kind for column in read.columns if column.kind != "text"}
    reading = read.reading or Reading()
    if not kinds and not reading.missing_labels:
        return None
    return replace(found.plan, reading=reading, parsed=kinds)


def _schema(found: Profile, verdicts: Mapping[int, Verdict]) -> Schema:
    def having(*roles: Use) -> list[int]:
        return [j for j, one in verdicts.items() if one.role in roles]

    has_missing = found.ranges.has_missing
    categories = [one for j in having("category") if (one := _category(found, j)) is not None]
    texts = [j for j in having("text") if found.words[j].words.is_common.any()]
    codes = [_codes(found, j) for j in having("coded", "date") if j in found.texts]
    others = having("category", "text", "identifier", "constant")
    read = {*texts, *(category.position for category in categories)}
    numbers = all_but(found.n_columns, others + having("reserved"))
    with_missing = numbers[has_missing[numbers] & ~np.isnan(found.ranges.low[numbers])]
    sentinels = ((j, verdicts[j].sentinel) for j in having("coded"))
    return Schema(
        n_columns=found.n_columns,
        names=found.names,
        reading=found.plan.reading or found.reading or Reading(),
        categories=tuple(categories),
        texts=tuple(texts),
        ignored=tuple(j for j in others if j not in read),
        reserved=tuple((j, found.kinds.get(j, "number")) for j in having("reserved")),
        dates=tuple(having("date")),
        codes=tuple(codes),
        sentinels=tuple((j, value) for j, value in sentinels if value is not None),
        with_missing=tuple(j for j in with_missing.tolist() if j not in found.texts),
        density=min(1.0, found.n_stored / (found.n_rows * found.n_columns)),
        **_statistics(found, numbers),
    )


def _category(found: Profile, position: int) -> Category | None:
    """Return None for a column with one level only. A declared one keeps every label as it is."""
    tally, kind = found.tallies[position], found.kinds.get(position, "number")
    if not tally.is_complete:
        raise InputError(
            f"Column {found.name(position)!r} has more than {MAX_LEVELS:,} levels, which is the "
            "limit. Drop it, or merge its rare levels."
        )
    has_missing = tally.n_rows < found.n_rows
    folds = found.may_tidy(position)
    labels, aliases = (tally.levels, tally.aliases) if folds else (tally.counts, {})
    if folds and (dropped := tally.rare_sentences):
        labels = {label: count for label, count in labels.items() if label not in dropped}
        aliases = {alias: level for alias, level in aliases.items() if level not in dropped}
    if len(labels) + has_missing < 2:
        return None
    levels = sorted(labels, key=float if kind == "number" and position not in found.texts else str)
    return Category(
        position, kind, tuple(levels), has_missing, folds, tuple(sorted(aliases.items()))
    )


def _codes(found: Profile, position: int) -> Category:
    tally = found.texts[position]
    levels, aliases = sorted(filter(None, tally.levels)), sorted(tally.aliases.items())
    return Category(
        position,
        "text",
        tuple(levels),
        "" in tally.counts,
        True,
        tuple(aliases),
        is_among_numbers=True,
    )


def _constants(found: Profile, verdicts: Mapping[int, Verdict]) -> list[Constants]:
    """Return a block for the numbers that the rules found to be empty or constant, if any."""
    constant = (j for j, one in verdicts.items() if one.role == "constant")
    columns = [j for j in constant if j not in found.kinds and j not in found.given]
    if not columns:
        return []
    values = np.nan_to_num(found.ranges.low[columns] / 2 + found.ranges.high[columns] / 2)
    return [Constants(tuple(columns), tuple(values.tolist()))]


def _statistics(found: Profile, numbers: Ints) -> dict[str, Any]:
    """Return the fields of a schema that describe these numbers."""
    low, high = found.ranges.low[numbers], found.ranges.high[numbers]
    has_missing = found.ranges.has_missing[numbers]
    is_empty = np.isnan(low)
    low[is_empty] = high[is_empty] = 0
    fill = fill_values(found.sample, numbers, numbers[has_missing & ~is_empty])
    powers = np.arange(0)
    if found.distinct is not None:
        powers = np.maximum(np.isfinite(found.distinct[numbers]).sum(axis=1) - 1, 0)
    return {
        "low": low,
        "high": high,
        "fill": np.clip(np.where(np.isnan(fill), low / 2 + high / 2, fill), low, high),
        "degree": found.plan.degree,
        "powers": powers,
        "knots": knots_of(found.sample, numbers, low, high) if found.plan.ranks else None,
    }
