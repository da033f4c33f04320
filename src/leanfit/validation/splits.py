"""A scheme from the user's own list of training and held-out rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.errors import InputError
from leanfit.problem.folds import Folds
from leanfit.validation import schemes
from leanfit.validation.in_time import in_order
from leanfit.validation.schemes import Layout, Scheme

Split = tuple[Ints, Ints]


def from_splits(
    given: Iterable[Any], n_passed: int, kept: Ints, layout: Layout, seed: int
) -> Scheme:
    """Return the scheme of splits that count the rows as passed, of which `kept` are left.

    A split with nothing left to train on, or to score, is passed over.
    """
    splits = [_checked(split, n_passed) for split in islice(given, schemes.MOST_SPLITS + 1)]
    schemes.check_split_count(len(splits))
    if len(kept) < n_passed:
        position = np.full(n_passed, -1)
        position[kept] = np.arange(len(kept))
        moved = ((position[train], position[test]) for train, test in splits)
        splits = [(train[train >= 0], test[test >= 0]) for train, test in moved]
    splits = [(train, test) for train, test in splits if len(train) and len(test)]
    n_rows, count = len(kept), len(splits)
    if not splits:
        raise InputError(
            "No split in cv has rows both to train on and to score. Give it a list of "
            "(train, test) row numbers, and not a generator that has been used up."
        )
    if count == 1:
        train, test = (np.bincount(rows, minlength=n_rows) for rows in splits[0])
        return schemes.one_split(layout, train, test, np.random.default_rng(seed))
    if (row_blocks := _partition_blocks(splits, n_rows)) is not None:
        name = f"{count}-fold cross-validation"
        return schemes.partition(row_blocks, count, name, layout.groups is None)
    is_in_time = all(train.max() < test.min() for train, test in splits)
    if is_in_time:
        splits.sort(key=lambda split: split[1].min())
    row_blocks, uses = blocks_by_use([rows for split in splits for rows in split], n_rows)
    folds = Folds(np.vstack([np.ones(uses.shape[1]), uses[::2]]), uses[1::2], np.arange(count) + 1)
    if is_in_time:
        return in_order(folds, row_blocks)
    is_apart = folds.test @ folds.test.T == 0
    name = f"validation on {count} splits"
    scheme = Scheme(folds, row_blocks, 1.0 * is_apart, name, schemes.BY_OTHER_FOLDS, False)
    if is_apart.any(axis=1).all():
        return scheme
    method = "each split is scored at the choice of the others, which share some of its rows"
    return replace(scheme, choosers=1 - np.eye(count), method=method)


def blocks_by_use(sets: Sequence[Ints], n_rows: int) -> tuple[Ints, Floats]:
    """Return row blocks of the rows that are used alike, and each block's count in each set."""
    keys = np.random.default_rng(0).integers(2**63, size=len(sets), dtype=np.uint64)
    signatures = np.zeros(n_rows, dtype=np.uint64)
    for rows, key in zip(sets, keys, strict=True):
        signatures += np.bincount(rows, minlength=n_rows).astype(np.uint64) * key
    _, first, row_blocks = np.unique(signatures, return_index=True, return_inverse=True)
    return row_blocks, np.array(
        [np.bincount(rows, minlength=n_rows)[first] for rows in sets], float
    )


def _partition_blocks(splits: list[Split], n_rows: int) -> Ints | None:
    if sum(len(test) for _, test in splits) != n_rows:
        return None
    row_blocks = np.full(n_rows, -1)
    for block, (_, test) in enumerate(splits):
        row_blocks[test] = block
    for train, test in splits:
        is_used = np.zeros(n_rows, dtype=bool)
        is_used[train] = is_used[test] = True
        if not len(train) + len(test) == np.count_nonzero(is_used) == n_rows:
            return None
    return row_blocks if row_blocks.min() == 0 else None


def _checked(split: Any, n_rows: int) -> Split:
    try:
        train, test = map(np.asarray, split)
    except (TypeError, ValueError):
        raise InputError("Each split in cv must be a pair: (train rows, test rows).") from None
    return _row_numbers(train, n_rows), _row_numbers(test, n_rows)


def _row_numbers(rows: Any, n_rows: int) -> Ints:
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    is_whole = rows.ndim == 1 and (rows.dtype.kind in "iu" or not len(rows))
    # As an unsigned number a negative one is huge, so one pass checks both ends.
    if not is_whole or rows.astype(np.intp, copy=False).view(np.uintp).max(initial=0) >= n_rows:
        raise InputError(
            f"A split in cv is not a list of row numbers from 0 to {n_rows - 1}. "
            "Make the splits from the same rows as X."
        )
    return rows.astype(np.intp, copy=False)
