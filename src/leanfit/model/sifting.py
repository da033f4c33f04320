"""The same folds, with some rows kept out of some of the fits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from leanfit.arrays import Flags, Ints
from leanfit.model.preparing import Prepared
from leanfit.problem.design import Design, InMemory, Rows
from leanfit.problem.folds import Folds
from leanfit.tables.encoding import Encoding
from leanfit.validation.splits import cells_by_use


def sifted(
    prepared: Prepared, withheld: Sequence[Ints], is_unscored: Flags | None = None
) -> Prepared:
    """Each fit trains without its own `withheld` rows and their virtual copies.

    Those rows are still held out and scored as before, unless `is_unscored`.
    """
    scheme, folds = prepared.scheme, prepared.scheme.folds
    unscored = np.flatnonzero([] if is_unscored is None else is_unscored)
    patterns, is_listed = cells_by_use([*withheld, unscored], prepared.n_rows)
    if scheme.sources is not None:
        patterns = patterns[scheme.sources]
    _, first, cells = np.unique(patterns * folds.n_cells + scheme.cells, True, True)
    old, counts = scheme.cells[first], 1 - is_listed[:, patterns[first]]
    train, test = folds.train[:, old] * counts[:-1], folds.test[:, old] * counts[-1]
    scheme = replace(
        scheme,
        folds=Folds(train, test, folds.scored_fit),
        cells=cells,
        real_cells=scheme.given[old],
    )
    return replace(prepared, scheme=scheme, design=changed(prepared, partial(replace, cells=cells)))


def changed(prepared: Prepared, change: Callable[[Rows], Rows]) -> Callable[[Encoding], Design]:
    """The way to terms, with the rows changed afterwards."""

    def design(encoding: Encoding) -> Design:
        given = prepared.design(encoding)
        assert isinstance(given, InMemory)
        return InMemory(change(given.rows))

    return design
