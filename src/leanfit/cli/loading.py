"""From the files and the column flags to the rows of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leanfit import progress
from leanfit.arrays import Flags, Floats
from leanfit.cli.flags import ColumnFlags, ReadFlags
from leanfit.cli.model_flags import ModelFlags
from leanfit.errors import InputError, suggest
from leanfit.model.data import Data
from leanfit.model.settings import Settings
from leanfit.tables.files import Source, open_source
from leanfit.tables.table import Column, Table
from leanfit.tables.target import as_codes, as_target, as_weights

_CLASSIFIES = {None: None, "regression": False, "classification": True}


@dataclass(frozen=True)
class Roles:
    """What the columns are for, under the names that the files give them."""

    target: str
    classify: bool | None  # None: the target's values decide
    weights: str | None = None
    groups: str | None = None
    time: str | None = None
    categorical: tuple[str, ...] = ()  # among the columns that make terms

    @property
    def columns(self) -> list[str]:
        """Those that make no terms."""
        named = (self.target, self.weights, self.groups, self.time)
        return list(dict.fromkeys(name for name in named if name is not None))

    def data(self, table: Table) -> Data:
        """A table, or one batch of it, taken apart. A fault is reported with its row."""
        target = table.column(self.target)
        _refuse(table, target, np.isinf(target.values), "holds infinity. Make it a number or a gap")
        weights = np.ones(table.n_rows) if self.weights is None else _weights(table, self.weights)
        counts = ~np.isnan(target.values) & (weights > 0)
        groups = times = None
        if self.groups is not None:
            groups = as_codes(_filled(table, self.groups, "--groups", counts), table.n_rows)
        if self.time is not None:
            times = _filled(table, self.time, "--time", counts)
        return Data(
            table.without(self.columns), as_target(target, self.classify), weights, groups, times
        )


def load(
    files: Sequence[str], columns: ColumnFlags, model: ModelFlags, reading: ReadFlags
) -> tuple[Settings, Data]:
    """All that a fit in memory needs."""
    model.check()
    source, roles = open_training(files, columns, reading)
    data = read_data(source, roles)
    return model.settings(roles, data), data


def open_training(
    files: Sequence[str], flags: ColumnFlags, reading: ReadFlags, keep: Sequence[str] = ()
) -> tuple[Source, Roles]:
    """Only the start of each file is read. The columns in `keep` are also given as text."""
    if flags.task not in _CLASSIFIES:
        tasks = filter(None, _CLASSIFIES)
        raise InputError(f"--task cannot be {flags.task!r}. {suggest(flags.task or '', tasks)}")
    classify = _CLASSIFIES[flags.task]
    labels = [*(flags.categorical or ()), flags.groups, flags.target if classify else None]
    options = replace(
        reading.options(),
        drop=tuple(flags.drop or ()),
        categorical=tuple(name for name in labels if name is not None),
    )
    progress.report("Reading")
    source = open_source(files, options, keep=keep)
    named = _named_columns(source, flags)
    declared = source.resolve_all(flags.categorical or ())
    if classify is None and named["target"] in declared:
        classify = True
    categorical = [n for n in declared if n in source.kinds and n not in named.values()]
    roles = Roles(**named, classify=classify, categorical=tuple(categorical))
    _check_kinds(source, roles)
    return source, roles


def read_data(source: Source, roles: Roles) -> Data:
    data = roles.data(source.read())
    as_weights(data.weights, data.table.n_rows)
    return data


def _named_columns(source: Source, flags: ColumnFlags) -> dict[str, str]:
    target = source.label if flags.target is None else flags.target
    if target is None:
        raise InputError(
            f"Name the column of {source.name} to predict, with --target. "
            f"{suggest('', source.header)}"
        )
    given = {"target": target, "weights": flags.weights, "groups": flags.groups, "time": flags.time}
    named = {role: source.resolve(name) for role, name in given.items() if name is not None}
    for role, name in named.items():
        if name not in source.kinds:
            raise InputError(f"--drop leaves out {name!r}, which --{role} needs. Do not drop it.")
        if role != "target" and name == named["target"]:
            raise InputError(f"--target and --{role} both name {name!r}. Give each its own column.")
    return named


def _check_kinds(source: Source, roles: Roles) -> None:
    if len(source.kinds) == len(roles.columns):
        raise InputError(
            f"{source.name} has no column to predict {roles.target!r} from. Add one, or drop fewer."
        )
    if roles.weights is not None and source.kinds[roles.weights] not in ("number", "boolean"):
        raise InputError(
            f"{source.name}, column {roles.weights!r} does not hold numbers, which --weights "
            "needs. Name another column."
        )
    if roles.time is not None and source.kinds[roles.time] == "text":
        raise InputError(
            f"{source.name}, column {roles.time!r} holds text, and --time needs dates or numbers. "
            "If these are dates, give their spelling in --date-format."
        )


def _weights(table: Table, name: str) -> Floats:
    column = table.column(name)
    is_bad = ~(np.isfinite(column.values) & (column.values >= 0))
    fault = "holds a weight that is missing, negative or infinite. Give 0 to leave the row out"
    _refuse(table, column, is_bad, fault)
    return column.values


def _filled(table: Table, name: str, flag: str, counts: Flags) -> Floats:
    """A column's values, of which only the rows that do not count may lack one."""
    column = table.column(name)
    is_gap = np.isnan(column.values)
    _refuse(table, column, is_gap & counts, f"is empty, and {flag} needs it. Fill it in")
    return np.where(is_gap, 0, column.values)


def _refuse(table: Table, column: Column, is_bad: Flags, fault: str) -> None:
    if is_bad.any():
        raise InputError(f"{table.locate(int(is_bad.argmax()), column.name)} {fault}.")
