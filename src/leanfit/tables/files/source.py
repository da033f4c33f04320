"""Opening files as one table, which can then be streamed or read whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from leanfit.errors import InputError, suggest
from leanfit.tables.files import svmlight
from leanfit.tables.files.blocks import Reader
from leanfit.tables.files.cells import Spelling
from leanfit.tables.files.delimited import Delimited
from leanfit.tables.files.inputs import Input, find_inputs
from leanfit.tables.files.joining import join
from leanfit.tables.files.names import match_names, resolve_column
from leanfit.tables.files.options import ReadOptions
from leanfit.tables.files.pieces import ColumnPiece, Kept, Piece
from leanfit.tables.files.survey import shown_styles, survey
from leanfit.tables.table import Kind, Table

_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Source:
    """Files whose columns and kinds are settled. It can be pickled, and so can each piece."""

    name: str  # for messages
    paths: tuple[str, ...]
    header: Sequence[str]  # every column, dropped or not
    kinds: Mapping[str, Kind]  # the columns of each batch, in order
    kept: tuple[str, ...]
    pieces: tuple[Piece, ...]
    estimated_rows: int
    estimated_bytes: int  # of the table in memory
    label: str | None = None  # the target, where the format has one

    def resolve(self, reference: str) -> str:
        """The column that a user means. Positions count dropped columns too."""
        return resolve_column(reference, self.header, self.name)

    def batches(self) -> Iterator[Table]:
        for piece in self.pieces:
            yield from piece.batches()

    def batches_with_kept(self) -> Iterator[tuple[Table, Kept]]:
        for piece in self.pieces:
            yield from piece.batches_with_kept()

    def read(self) -> Table:
        if not (batches := list(self.batches())):
            raise InputError(f"{self.name} has no rows of data. Name a file that has some.")
        return join(batches, self.name)


def read_table(patterns: Sequence[str], options: ReadOptions = _DEFAULTS) -> Table:
    """These files, globs or `-`, as one table in memory."""
    return open_source(patterns, options).read()


def open_source(
    patterns: Sequence[str],
    options: ReadOptions = _DEFAULTS,
    *,
    kinds: Mapping[str, Kind] | None = None,
    keep: Sequence[str] = (),
) -> Source:
    """Look at the start of each file, and settle what its columns are.

    With `kinds`, as a model expects them, only those columns are parsed, and as those kinds.
    The columns in `keep` are also given as the file spells them.
    """
    files = find_inputs(patterns)
    name = files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    if files[0].packing not in ("parquet", "workbook") and svmlight.is_svmlight(
        files[0], options.encoding
    ):
        return _open_sparse(files, name, options, kinds, keep)
    readers = [_reader(file, options) for file in files]
    header, first = readers[0].names, files[0].name
    kept = tuple(dict.fromkeys(resolve_column(column, header, first) for column in keep))
    wanted = _undropped(header, options, first) if kinds is None else list(kinds)
    spelled = [_match(reader, [*wanted, *kept], first) for reader in readers]
    found: list[dict[str, Spelling]] = [{} for _ in readers]
    if kinds is None:
        _refuse_extra_columns(readers)
        kinds, found[0] = _settle_kinds(readers, wanted, spelled, options)
    usual = shown_styles([spelling for spelling in found[0].values() if not spelling.in_doubt])
    pieces = tuple(
        ColumnPiece(reader, part, options, kinds, kept, names, usual, spellings)
        for reader, names, spellings in zip(readers, spelled, found, strict=True)
        for part in reader.parts
    )
    n_rows = sum(reader.n_rows for reader in readers)
    paths = tuple(file.path for file in files)
    return Source(name, paths, header, kinds, kept, pieces, n_rows, 8 * n_rows * (len(kinds) + 1))


def _reader(file: Input, options: ReadOptions) -> Reader:
    # Each of these libraries takes as long to import as a small CSV file takes to read.
    if file.packing == "parquet":
        from leanfit.tables.files.parquet import Parquet

        return Parquet(file)
    if file.packing == "workbook":
        from leanfit.tables.files.workbook import Workbook

        return Workbook(file, options)
    return Delimited(file, options)


def _undropped(header: Sequence[str], options: ReadOptions, source: str) -> list[str]:
    dropped = {resolve_column(column, header, source) for column in options.drop}
    return [name for name in header if name not in dropped]


def _match(reader: Reader, wanted: Sequence[str], first: str) -> dict[str, str]:
    spelled = match_names(list(dict.fromkeys(wanted)), reader.names)
    for name in wanted:
        if name not in spelled:
            unlike = f", unlike {first}" if reader.file.name != first else ""
            spare = [other for other in reader.names if other not in spelled.values()]
            remedy = suggest(name, spare) if spare else "Add the column."
            raise InputError(f"{reader.file.name} has no column {name!r}{unlike}. {remedy}")
    return spelled


def _refuse_extra_columns(readers: Sequence[Reader]) -> None:
    for reader in readers[1:]:
        shared = match_names(reader.names, readers[0].names)
        for name in reader.names:
            if name not in shared:
                raise InputError(
                    f"{reader.file.name} has a column {name!r} that {readers[0].file.name} lacks. "
                    "Give all the files the same columns."
                )


def _settle_kinds(
    readers: Sequence[Reader],
    wanted: Sequence[str],
    spelled: Sequence[Mapping[str, str]],
    options: ReadOptions,
) -> tuple[dict[str, Kind], dict[str, Spelling]]:
    """Each column's kind, from the first file in which it has a value; and the first's spellings."""
    header, source = readers[0].names, readers[0].file.name
    categorical = {resolve_column(column, header, source) for column in options.categorical}
    kinds: dict[str, Kind] = {}
    surveys = []
    for reader, names in zip(readers, spelled, strict=True):
        pending = [
            n for n in wanted if n not in kinds or (n in categorical and kinds[n] == "number")
        ]
        if surveys and not pending:
            break
        strict = {names[name] for name in pending if name in categorical}
        surveys.append(survey(reader, {names[name]: None for name in pending}, options, strict))
        kinds |= {
            name: surveys[-1][names[name]].kind for name in pending if names[name] in surveys[-1]
        }
    kinds = {name: kinds.get(name, "number") for name in wanted}
    return kinds, {name: s for name, s in surveys[0].items() if s.kind == kinds[name]}


def _open_sparse(
    files: Sequence[Input],
    name: str,
    options: ReadOptions,
    kinds: Mapping[str, Kind] | None,
    keep: Sequence[str],
) -> Source:
    header, n_rows, n_entries = svmlight.measure(files, options.encoding)
    names = _undropped(header, options, name) if kinds is None else list(kinds)
    kept = tuple(dict.fromkeys(resolve_column(column, header, name) for column in keep))
    indices = svmlight.column_indices(names, name)
    kept_indices = dict(zip(kept, svmlight.column_indices(kept, name).tolist(), strict=True))
    pieces = tuple(
        svmlight.SparsePiece(file, options.encoding, names, indices, kept_indices) for file in files
    )
    paths = tuple(file.path for file in files)
    numeric: dict[str, Kind] = dict.fromkeys(names, "number")
    size = 12 * (n_entries + n_rows)
    return Source(name, paths, header, numeric, kept, pieces, n_rows, size, svmlight.LABEL)
