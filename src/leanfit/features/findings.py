"""What the user is told of the columns: notes on their roles, and the cells that stop a fit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from shlex import quote

from leanfit.arrays import Ints
from leanfit.data.cells import parsed_number
from leanfit.errors import Either, InputError, Message, listed
from leanfit.features.bases import Harmonics, Seasons, Words
from leanfit.features.encoding import Encoding
from leanfit.features.labels import Tally
from leanfit.features.matching import shortened
from leanfit.features.plan import Role, Verdict
from leanfit.features.profiles import Profile
from leanfit.features.roles import FAR_NUMBER, MANY, TITLES
from leanfit.features.vocabulary import MIN_ROWS

_MOST_NAMED = 40  # columns whose role a note gives
_CYCLES = {"week": "weekday", "year": "time of year", "day": "time of day"}


def refuse_slips(found: Profile, verdicts: Mapping[int, Verdict]) -> None:
    """Refuse the cells that a column of numbers or dates cannot hold, all in one message."""
    slips = {}
    for j, verdict in verdicts.items():
        kind, tally = found.kinds.get(j, "number"), found.texts.get(j, Tally())
        is_numeric = verdict.role in ("number", "coded")
        if (is_numeric and kind == "date") or (verdict.role == "date" and kind == "boolean"):
            raise InputError(
                f"Column {found.name(j)!r} holds {kind}s, so its role cannot be {verdict.role!r}. "
                "Convert the column, or give it another role."
            )
        if verdict.role == "number" or (verdict.role == "date" and isnan(found.ranges.low[j])):
            texts = list(filter(None, tally.counts))
        else:
            is_guessed = verdict.role == "date" or (
                verdict.role == "coded" and j not in found.given
            )
            texts = [text for text, n in tally.levels.items() if is_guessed and text and n == 1]
        if texts:
            place = tally.places.get(texts[0], f"{found.source or 'X'}, column {found.name(j)!r}")
            slips[found.name(j)] = f"{place}: {shortened(texts[0])} is not a {kind}."
    if slips:
        first = next(iter(slips))
        raise InputError(
            " ".join(slips.values()),
            " Correct such a cell, or ",
            Either("make it a missing value", "name it in --missing"),
            ". If it is a code, give ",
            _role(first, "coded"),
            "; if the column holds labels, ",
            _role(first, "category"),
            ".",
        )


def notes_on(found: Profile, verdicts: Mapping[int, Verdict], encoding: Encoding) -> list[str]:
    """Return a note for each way in which columns were not taken at face value."""
    schema = encoding.schema
    is_constant = schema.low == schema.high
    is_constant[schema.places[[*schema.with_missing, *(c.position for c in schema.codes)]]] = False
    plain: dict[str, Sequence[int] | Ints] = {
        "Constant, and so of no use in telling rows apart": schema.numbers[is_constant],
        "Taken as categories, though the text is mostly numbers": [
            c.position for c in schema.categories if c.folds and _looks_numeric(c.levels)
        ],
        f"Sentences in under {MIN_ROWS} rows might name somebody, so they count as unseen levels": [
            j
            for j, verdict in verdicts.items()
            if verdict.role == "category" and found.may_tidy(j) and found.tallies[j].rare_sentences
        ],
        "Missing values take the median, and add an indicator": sorted(
            [*schema.with_missing, *(c.position for c in schema.codes if c.has_missing)]
        ),
        "Missing values count as a level of their own": [
            c.position for c in schema.categories if c.has_missing
        ],
    }
    notes = [*_notes_on_roles(found, verdicts, encoding), *_notes_on_cells(encoding)]
    return notes + [
        f"{finding}: {listed((repr(schema.name(j)) for j in columns), len(columns))}."
        for finding, columns in plain.items()
        if len(columns)
    ]


def _notes_on_roles(
    found: Profile, verdicts: Mapping[int, Verdict], encoding: Encoding
) -> Iterator[str]:
    words = {block.column: block.n_terms for block in encoding.blocks if isinstance(block, Words)}
    by_finding = defaultdict(list)
    for j, verdict in verdicts.items():
        if verdict.role == "text" and j not in words:
            by_finding[f"Left out, since no word is in {MIN_ROWS} rows"].append(j)
        elif verdict.finding or words.get(j) == found.plan.max_words:
            by_finding[verdict.finding or "Taken as free text, as asked"].append(j)

    def described(j: int) -> str:
        if j in words:
            is_capped = words[j] == found.plan.max_words
            return f"{found.name(j)!r} ({'the commonest ' * is_capped}{words[j]:,} terms)"
        sentinel = verdicts[j].sentinel
        return repr(found.name(j)) + ("" if sentinel is None else f" ({sentinel:.10g})")

    for finding, columns in by_finding.items():
        note = f"{finding}: {listed(map(described, columns), len(columns), _MOST_NAMED)}."
        first, role = found.name(columns[0]), verdicts[columns[0]].role
        if role == "identifier":
            tally = found.tallies.get(columns[0], Tally())
            is_text = columns[0] in found.kinds and not _looks_numeric(list(tally.counts))
            kept: Role = "text" if tally.has_phrases else "category" if is_text else "number"
            yield Message(note, " To keep one, give ", _role(first, kept), ".")
        elif finding == TITLES:
            yield Message(note, " To use the words of one, give ", _role(first, "text"), ".")
        elif role == "category":
            yield Message(note, " For a quantity, give ", _role(first, "number"), ".")
        elif finding == FAR_NUMBER:
            yield Message(
                note, " If it stands for a missing value, give ", _role(first, "coded"), "."
            )
        else:
            yield note


def _notes_on_cells(encoding: Encoding) -> Iterator[str]:
    schema = encoding.schema

    def note(finding: str, details: Mapping[int, str]) -> str:
        columns = [f"{schema.name(j)!r} ({detail})" for j, detail in details.items()]
        return f"{finding}: {listed(columns, most=_MOST_NAMED)}."

    if sentinels := {j: f"{value:.10g}" for j, value in schema.sentinels}:
        text = note("A repeated value far from all the others is taken as missing", sentinels)
        kept = _role(schema.name(schema.sentinels[0][0]), "number")
        yield Message(text, " If it is real, give ", kept, ".")
    if codes := {c.position: listed(map(shortened, c.levels), len(c.levels)) for c in schema.codes}:
        yield note("Texts among numbers take the median, and add an indicator each", codes)
    spellings = {
        j: listed((f"{shortened(a)} as {shortened(b)}" for a, b in c.aliases), len(c.aliases), 2)
        for j, c in schema.category_at.items()
        if c.aliases
    }
    if spellings:
        yield note("Other spellings of a level are taken as that level", spellings)
    cycles = defaultdict(list)
    for block in encoding.blocks:
        if isinstance(block, Seasons | Harmonics):
            cycles[block.column].append(_CYCLES[block.cycle])
    if cycles:
        yield note("Dates give a trend and cycles", {j: listed(c) for j, c in cycles.items()})


def _role(column: str, role: Role) -> Either:
    return Either(f"roles={ {column: role}!r}", f"--role {quote(f'{column}={role}')}")


def _looks_numeric(levels: Sequence[str]) -> bool:
    some = levels[:: 1 + len(levels) // 100]
    n_numbers = sum(parsed_number(level) is not None for level in some)
    return len(levels) >= MANY and n_numbers > 0.8 * len(some)
