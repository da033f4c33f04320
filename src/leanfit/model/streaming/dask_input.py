"""Dask's arrays and data frames as partitions, with the target, weights and groups lined up."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from leanfit.errors import DataWarning, InputError
from leanfit.model.data import Data, splits_of
from leanfit.model.model import Model
from leanfit.model.settings import Settings
from leanfit.model.streaming import limits
from leanfit.model.streaming.cluster import OnDask, held
from leanfit.model.streaming.fitting import fit_streamed
from leanfit.model.streaming.partitions import Partitions
from leanfit.model.streaming.scoring import usual_score
from leanfit.tables.frames import as_array, as_table, is_dask, is_frame
from leanfit.tables.target import as_keys, as_target, as_weights
from leanfit.threads import cores

Result = TypeVar("Result")
_ROLES = ("y", "sample_weight", "groups")


class _Misaligned(Exception):
    """A column has as many partitions as X, but is cut at other rows."""


@dataclass(frozen=True, eq=False)
class _Block:
    """One partition, in a worker's memory."""

    name: str
    classify: bool
    target_name: str | None
    X: Any
    y: Any
    weights: Any
    groups: Any

    def batches(self) -> Iterator[Data]:
        n_rows = self.X.shape[0]
        if any(len(one) != n_rows for one in (self.y, self.weights, self.groups) if _is_long(one)):
            raise _Misaligned
        if not n_rows:
            return
        try:
            table = replace(as_table(self.X), source=self.name)
            target = replace(as_target(self.y, self.classify), name=self.target_name)
            weights = as_weights(self.weights, n_rows, allow_all_zero=True)
            keys = None if self.groups is None else as_keys(self.groups, n_rows)
        except InputError as error:
            raise type(error)(f"In {self.name}: {error}") from None
        yield Data(table, target, weights, keys)


def fit_on_dask(settings: Settings, X: Any, y: Any, sample_weight: Any, groups: Any) -> Model:
    settings.check()
    limits.check_settings(settings, groups is not None)
    if hasattr(settings.cv, "split") and not isinstance(settings.cv, str):
        settings = replace(settings, cv=_splits(settings, y, groups))
    fit = partial(fit_streamed, settings)
    return _over_partitions(fit, X, y, settings.classify, sample_weight, groups)


def score_on_dask(model: Model, X: Any, y: Any, sample_weight: Any) -> float:
    score = partial(usual_score, model)
    return _over_partitions(score, X, y, model.settings.classify, sample_weight, None)


def _splits(settings: Settings, y: Any, groups: Any) -> list[Any]:
    """A splitter lists rows, so the target and the groups are brought here for it. X is not."""
    y, groups = (column.compute() if is_dask(column) else column for column in (y, groups))
    target = as_target(y, settings.classify)
    return splits_of(settings, np.empty((len(target.values), 0)), target, groups)


def _over_partitions(
    work: Callable[[Partitions], Result], X: Any, y: Any, classify: bool, *others: Any
) -> Result:
    """`work` on the rows of X, which are matched by position with `y`, the weights and the groups.

    Counting a frame's rows takes a pass, so that is done only if its partitions prove not to match.
    """
    _check_table(X)
    if y is None:
        as_target(y, classify)
    columns, lengths = (y, *others), _known_lengths(X)
    if all(_seems_aligned(X, column) for column in columns):
        try:
            return work(_partitions(X, lengths, classify, columns, is_aligned=True))
        except _Misaligned:
            pass
    return work(_partitions(X, lengths or _counted(X), classify, columns, is_aligned=False))


def predict_on_dask(model: Model, X: Any, finish: Callable[[Any], NDArray[Any]]) -> Any:
    """A lazy array of `finish` of the model's predictor, with a chunk for each partition of X."""
    _check_table(X)
    no_rows = X._meta if is_frame(X) else np.empty((0, X.shape[1]))
    model.encoding.matrix(as_table(no_rows, allow_no_rows=True))  # refuses a missing column now
    empty = finish(np.zeros((model.task.loss.n_outputs, 0)))
    sent, blocks = held(partial(_predict, model, finish, empty)), _blocks(X)
    chunks = [
        da.from_delayed(sent(block, _called(k)), (length, *empty.shape[1:]), meta=empty)
        for k, (block, length) in enumerate(
            zip(blocks, _known_lengths(X) or [np.nan] * len(blocks), strict=True)
        )
    ]
    return da.concatenate(chunks)


def _predict(
    model: Model, finish: Callable[[Any], NDArray[Any]], empty: NDArray[Any], X: Any, name: str
) -> NDArray[Any]:
    if not X.shape[0]:
        return empty
    table = replace(as_table(X), source=name)
    with cores(1):
        predictor = model.predictor(table)
    for surprise in model.encoding.surprises(table):
        warnings.warn(surprise, DataWarning, stacklevel=1)
    return finish(predictor)


def _partitions(
    X: Any, lengths: Sequence[int] | None, classify: bool, columns: Sequence[Any], is_aligned: bool
) -> OnDask:
    blocks, name = _blocks(X), getattr(columns[0], "name", None)
    target = str(name) if name is not None and not isinstance(columns[0], da.Array) else None
    beside = []
    for role, column in zip(_ROLES, columns, strict=True):
        if not _is_long(column):
            beside.append([column] * len(blocks))
        else:
            beside.append(_blocks(column if is_aligned else _cut(column, lengths or (), role)))
    parts = [
        dask.delayed(_Block)(_called(k), classify, target, *values)
        for k, values in enumerate(zip(blocks, *beside, strict=True))
    ]
    return OnDask("X", parts, lengths)


def _cut(column: Any, lengths: Sequence[int], role: str) -> Any:
    """As a Dask array whose chunks have these lengths."""
    if not is_dask(column):
        column = da.from_array(as_array(column, role), chunks=-1, name=False)
    elif not isinstance(column, da.Array):
        column = column.to_dask_array(lengths=_counted(column), optimize=False)
    elif _known_lengths(column) is None:
        column = column.copy().compute_chunk_sizes()
    if len(column) != sum(lengths):
        raise InputError(
            f"X has {sum(lengths):,} rows and {role} has {len(column):,}: inconsistent numbers of "
            "samples. Give one value for each row."
        )
    return column.rechunk({0: tuple(lengths)})


def _blocks(collection: Any) -> list[Any]:
    """Unoptimized, so that X and y, cut from one frame, come from one reading of it."""
    if isinstance(collection, da.Array) and collection.ndim > 1:
        collection = collection.rechunk({1: -1})
    return list(np.ravel(collection.to_delayed(optimize_graph=False)))


def _seems_aligned(X: Any, column: Any) -> bool:
    if not _is_long(column):
        return True
    if not is_dask(column):
        return False
    ours, theirs = _known_lengths(X), _known_lengths(column)
    return ours == theirs if ours and theirs else _n_blocks(X) == _n_blocks(column)


def _n_blocks(collection: Any) -> int:
    return collection.numblocks[0] if isinstance(collection, da.Array) else collection.npartitions


def _known_lengths(collection: Any) -> tuple[int, ...] | None:
    is_known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return collection.chunks[0] if is_known else None


def _counted(collection: Any) -> tuple[int, ...]:
    return dask.compute(*(block.shape[0] for block in _blocks(collection)))


def _is_long(column: Any) -> bool:
    """Not None, nor one weight for all the rows."""
    return hasattr(column, "__len__")


def _check_table(X: Any) -> None:
    if getattr(X, "ndim", None) != 2:
        raise InputError(
            "X must be a Dask data frame, or a Dask array of rows by columns. "
            "For one column, X.reshape(-1, 1) or X.to_frame() makes it so."
        )


def _called(number: int) -> str:
    return f"partition {number} of X"
