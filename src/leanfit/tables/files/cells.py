"""A column of cells: guessing how it is spelled, and reading it that way."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leanfit.arrays import Flags, Floats
from leanfit.tables.files import arrow, dates, numbers
from leanfit.tables.files.options import ReadOptions
from leanfit.tables.table import Column, Kind

GAPS = (
    *("", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"),
    *("?", ".", "-", "--", "–", "—"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
)
STYLES: dict[Kind, tuple[str, ...]] = {"number": numbers.MARKS, "date": dates.ORDERS}
_TRUE = ("true", "t", "yes", "y", "1", "1.0", "1,0")
_FALSE = ("false", "f", "no", "n", "0", "0.0", "0,0")
_SAMPLE = 2000  # different texts that Python looks at
_MANY = 20  # more different numbers than a set of labels would have


@dataclass(frozen=True)
class Spelling:
    """How a column is written. With no style, a cell must mean the same in every style."""

    kind: Kind
    style: str | None = None  # the decimal mark, or the order of day and month
    unit: str = ""
    in_doubt: bool = False  # some cell does depend on the style
    plain: bool = False  # as a program would write it
    gaps: tuple[str, ...] = ()  # the words for a gap that were seen


class BadCell(Exception):
    def __init__(self, row: int, complaint: str) -> None:
        super().__init__(complaint)
        self.row = row


def guess(
    cells: pa.Array, options: ReadOptions, kind: Kind | None = None, strict: bool = False
) -> Spelling | None:
    """The spelling that fits best, of this kind if one is given; None if all cells are gaps.

    A column is numbers or dates if half of it is, or if `strict`, all of it.
    """
    if kind in ("text", "boolean"):
        return Spelling(kind, plain=True)
    if not pa.types.is_string(cells.type):
        return Spelling(kind or kind_of(cells.type), plain=True)
    plain = None if options.missing else numbers.read_plain(cells)
    gaps: tuple[str, ...] = ()
    if plain is None or np.isnan(plain).any():
        cells, filled = _trimmed(cells, options, GAPS)
        written = arrow.select(cells, ~filled).unique().to_pylist()
        gaps = tuple(gap for gap in written if gap not in ("", "None", "none", *options.missing))
        cells = arrow.select(cells, filled)
        plain = numbers.read_plain(cells)
    if not len(cells):
        return None
    if kind == "date" or (kind is None and options.date_format):
        spelling, read = _best(cells, "date", "", options)
        if kind or read.all():
            return replace(spelling, gaps=gaps)
    if plain is None:
        return replace(_guess_written(cells, options, kind, strict), gaps=gaps)
    if numbers.shows_point(cells, plain):
        return Spelling("number", ".", plain=True, gaps=gaps)
    has_point = arrow.flags(pc.match_substring(cells, ".")).any()
    return Spelling("number", in_doubt=bool(has_point), plain=True, gaps=gaps)


def _guess_written(
    cells: pa.Array, options: ReadOptions, kind: Kind | None, strict: bool
) -> Spelling:
    encoded = cells.dictionary_encode()
    different, counts = encoded.dictionary, np.bincount(arrow.ints(encoded.indices))
    if kind is None and arrow.among(pc.utf8_lower(different), ("true", "false")).all():
        return Spelling("boolean")
    if kind is None and not arrow.matches(different, r"\d").any():
        return Spelling("text")

    def prevails(read: Flags) -> bool:
        many = read.sum() > _MANY and read.mean() >= 0.5
        return bool(read.all() if strict else many or counts[read].sum() >= counts.sum() / 2)

    sample = different[:_SAMPLE].to_pylist()
    unit, measures = numbers.find_unit(sample)
    number, read = _best(different, "number", "" if strict else unit, options)
    if kind or prevails(read):
        return number
    if strict:
        return Spelling("text")
    if any(
        np.isfinite(dates.read_date(t, o, options.date_format))
        for t in sample[:50]
        for o in dates.ORDERS
    ):
        date, read = _best(different, "date", "", options)
        if prevails(read):
            return date
    # Such as 950, 1.2k and 3M: better refused than taken for hundreds of categories.
    return number if measures > max(_MANY, len(sample) / 2) else Spelling("text")


def _best(cells: pa.Array, kind: Kind, unit: str, options: ReadOptions) -> tuple[Spelling, Flags]:
    """The style that reads the most cells, and the cells that any style reads."""
    first, second = (_read_as(cells, Spelling(kind, s, unit), options) for s in STYLES[kind])
    read_first, read_second = ~np.isnan(first), ~np.isnan(second)
    lead = int(read_first.sum() - read_second.sum())
    style = STYLES[kind][lead < 0] if lead else None
    in_doubt = not lead and not np.array_equal(first, second, equal_nan=True)
    return Spelling(kind, style, unit, in_doubt), read_first | read_second


def kind_of(stored: pa.DataType) -> Kind:
    if pa.types.is_boolean(stored):
        return "boolean"
    if pa.types.is_date(stored) or pa.types.is_timestamp(stored):
        return "date"
    return "number" if pa.types.is_integer(stored) or pa.types.is_floating(stored) else "text"


def parse(name: str, cells: pa.Array, spelling: Spelling, options: ReadOptions) -> Column:
    """Raises `BadCell` for the first cell that is neither of the column's kind nor a gap."""
    kind, stored = spelling.kind, kind_of(cells.type)
    if kind == "text":
        return _text(name, arrow.as_text(cells), options)
    if stored == kind == "date":
        return Column(name, kind, dates.days(cells))
    if stored == kind or (stored, kind) == ("boolean", "number"):
        values = arrow.floats(cells)
    else:
        values = _values(name, arrow.as_text(cells), spelling, options)
    if kind == "number" and options.missing:
        codes = numbers.read_numbers(arrow.strings(options.missing), spelling.style or ".")
        values = np.where(np.isin(values, codes), np.nan, values)
    return Column(name, kind, values)


def _text(name: str, cells: pa.Array, options: ReadOptions) -> Column:
    encoded = cells.dictionary_encode()
    labels, filled = _trimmed(encoded.dictionary, options, ("",))
    levels, positions = arrow.distinct(arrow.select(labels, filled))
    codes = np.full(len(labels), np.nan)
    codes[filled] = positions
    return Column(name, "text", codes[arrow.ints(encoded.indices)], tuple(levels))


def _values(name: str, cells: pa.Array, spelling: Spelling, options: ReadOptions) -> Floats:
    if (spelling.kind, spelling.style, spelling.unit) == ("number", ".", ""):
        if (plain := numbers.read_plain(cells)) is not None:
            return plain
    cells, filled = _trimmed(cells, options, GAPS)
    values = np.full(len(cells), np.nan)
    if filled.any():
        values[filled] = _read_as(arrow.select(cells, filled), spelling, options)
    if (unread := np.flatnonzero(filled & np.isnan(values))).size:
        row = int(unread[0])
        raise BadCell(row, _complaint(name, cells[row : row + 1], spelling, options))
    return values


def _trimmed(
    cells: pa.Array, options: ReadOptions, gaps: tuple[str, ...]
) -> tuple[pa.Array, Flags]:
    """The cells without surrounding spaces, and which of them are not gaps."""
    cells = pc.utf8_trim_whitespace(cells)
    gap = arrow.among(pc.ascii_lower(cells), gaps)
    if options.missing:
        gap = gap | arrow.among(cells, tuple(token.strip() for token in options.missing))
    return cells, ~gap


def _read_as(cells: pa.Array, spelling: Spelling, options: ReadOptions) -> Floats:
    kind, style, unit = spelling.kind, spelling.style, spelling.unit
    if kind == "boolean":
        return _truth(cells, _TRUE, _FALSE)
    if style is None:
        first, second = (_read_as(cells, Spelling(kind, s, unit), options) for s in STYLES[kind])
        return np.where(
            np.isnan(first) | np.isnan(second) | (first == second), np.fmax(first, second), np.nan
        )
    if kind == "date":
        return dates.read_dates(cells, style, options.date_format)
    values = numbers.read_numbers(cells, style, unit)
    if np.isnan(values).all():
        return _truth(cells, _TRUE[:1], _FALSE[:1])
    return values


def _truth(cells: pa.Array, true: tuple[str, ...], false: tuple[str, ...]) -> Floats:
    words = pc.ascii_lower(cells)
    return np.select([arrow.among(words, true), arrow.among(words, false)], [1.0, 0.0], np.nan)


def _complaint(name: str, cell: pa.Array, spelling: Spelling, options: ReadOptions) -> str:
    text, kind = cell[0].as_py(), spelling.kind
    shown = repr(text if len(text) <= 40 else text[:40] + "…")
    flag = {
        "number": "--decimal . or --decimal ,",
        "date": "--date-format, such as %d/%m/%Y or %m/%d/%Y",
    }
    styles = [Spelling(kind, style, spelling.unit) for style in STYLES.get(kind, ())]
    if any(not np.isnan(_read_as(cell, other, options)[0]) for other in styles):
        if spelling.style is None:
            return f"{shown} can be read in two ways. Say which with {flag[kind]}"
        way = f"with the decimal mark {spelling.style!r}" if kind == "number" else spelling.style
        return f"{shown} does not fit a column written {way}. Correct it, or use {flag[kind]}"
    expected = {"boolean": "true or false", "date": "a date", "number": "a number"}[kind]
    expected += f" in {spelling.unit}" if spelling.unit else ""
    spell = " give the spelling with --date-format," if kind == "date" else ""
    return (
        f"{shown} is not {expected}. Correct it,{spell} or make it a gap with --missing {shown}. "
        f"Or fit with --categorical {name!r} or --drop {name!r}."
    )
