"""Settling how a file's columns are spelled, from as few of its rows as will tell."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice

import pyarrow as pa

from leanfit.tables.files import arrow
from leanfit.tables.files.blocks import Reader
from leanfit.tables.files.cells import STYLES, Spelling, guess
from leanfit.tables.files.names import listed
from leanfit.tables.files.options import ReadOptions
from leanfit.tables.table import Kind

_MOST_BLOCKS = 500  # about a gigabyte of text


def survey(
    reader: Reader,
    kinds: Mapping[str, Kind | None],
    options: ReadOptions,
    categorical: Collection[str] = (),
    usual: Mapping[Kind, str] = {},
) -> dict[str, Spelling]:
    """The spelling of each of these columns, unless it holds only gaps.

    The first block decides. Only a column that it leaves open is followed further: one of gaps
    so far, one whose style is in doubt, or a categorical one that so far holds only numbers.
    `usual` gives the styles of the files that came with this one.
    """
    found: dict[str, Spelling] = {}
    names = list(kinds)
    pending = set(names)
    for block in islice(reader.blocks(names), _MOST_BLOCKS):
        for name, cells in zip(names, block.columns, strict=True):
            if name in pending and len(block):
                known, strict = found.get(name), name in categorical
                kind = known.kind if known and not strict else kinds[name]
                if kind and pa.types.is_large_string(cells.type):
                    cells = arrow.as_text(cells)
                seen = guess(cells, options, kind, strict)
                if seen and (not known or seen.style or seen.in_doubt or seen.kind != known.kind):
                    found[name] = seen
        settled = _settle(found, reader, options, usual)
        pending = {name for name in pending if _is_open(settled.get(name), name in categorical)}
        if not pending:
            break
    return _settle(found, reader, options, usual)


def _is_open(spelling: Spelling | None, categorical: bool) -> bool:
    if spelling is None:
        return True
    return (spelling.in_doubt and not spelling.style) or (categorical and spelling.kind == "number")


def shown_styles(spellings: Collection[Spelling]) -> dict[Kind, str]:
    """The style of each kind, where all the columns that show one agree."""
    shown = {kind: {s.style for s in spellings if s.kind == kind and s.style} for kind in STYLES}
    return {kind: styles.pop() for kind, styles in shown.items() if len(styles) == 1}


def _settle(
    found: Mapping[str, Spelling], reader: Reader, options: ReadOptions, usual: Mapping[Kind, str]
) -> dict[str, Spelling]:
    """A column that does not show its style takes the rest of the file's."""
    styles = {**usual, **shown_styles(found.values())}
    settled = {}
    for name, spelling in found.items():
        style = spelling.style or styles.get(spelling.kind)
        if spelling.kind == "number":
            style = options.decimal or style
            if spelling.plain and reader.decimal == "stored":
                style = "."
            elif not style and (
                reader.decimal == "." or (spelling.plain and spelling.in_doubt and reader.decimal)
            ):
                style = "."
        settled[name] = spelling if style == spelling.style else replace(spelling, style=style)
    return settled


def describe(spellings: Mapping[str, Spelling]) -> list[str]:
    """What was understood, beyond plain numbers and ISO dates."""
    columns: dict[str, list[str]] = {}
    for name, spelling in spellings.items():
        for remark in _remarks(spelling):
            columns.setdefault(remark, []).append(name)
    return [remark.replace("{}", listed(names), 1) for remark, names in columns.items()]


def _remarks(spelling: Spelling) -> list[str]:
    remarks = []
    if spelling.kind == "date" and not spelling.plain:
        order = f", {spelling.style}" if spelling.style else ""
        remarks.append(f"Read {{}} as dates{order}.")
    if (
        spelling.kind == "number"
        and spelling.style == ","
        and (spelling.in_doubt or not spelling.plain)
    ):
        remarks.append("Read {} with a decimal comma.")
    elif spelling.kind == "number" and not spelling.plain and not spelling.unit:
        remarks.append("Read {} as formatted numbers, where 1,234 is over a thousand.")
    if spelling.unit:
        remarks.append(f"Read {{}} as numbers, dropping the {spelling.unit!r}.")
    if spelling.gaps and spelling.kind == "text":
        token = spelling.gaps[0]
        remarks.append(f"In {{}}, {token!r} is a level; --missing {token!r} makes it a gap.")
    elif spelling.gaps:
        remarks.append(f"In {{}}, a gap is written {listed(spelling.gaps)}.")
    return remarks
