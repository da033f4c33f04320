"""A learned fit as the rest of leanfit takes one: an encoding, a path and a problem."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from msgspec import structs

from leanfit.arrays import Floats
from leanfit.features.bases import AnyBlock
from leanfit.features.bases.curves import Curve
from leanfit.features.bases.surfaces import Surface
from leanfit.features.encoding import Encoding
from leanfit.features.schema import Schema
from leanfit.fitting.curves.columns import Columns
from leanfit.fitting.curves.learning import CurvesFit
from leanfit.fitting.feature_sets import FeatureSet
from leanfit.fitting.preparing import Prepared
from leanfit.fitting.settings import Settings
from leanfit.penalties.binding import Binder
from leanfit.penalties.monotone import monotone_bounds
from leanfit.problem.design import Design, InMemory, Rows
from leanfit.problem.folds import FINAL, Folds
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.streamed import Merge, Passes, Streamed, run_length

MOST_HELD = 2e7  # entries; more terms than this are made a run of rows at a time


def encoding_of(schema: Schema, blocks: list[AnyBlock]) -> Encoding:
    degree = max(2, *(int(block.degrees.max()) for block in blocks))
    return Encoding(schema, tuple(blocks), "cosine", degree)


def in_encoding(columns: Columns, fit: CurvesFit) -> tuple[Encoding, Floats, Path]:
    """Return the fit's blocks without their unused ends, and its variances and path on those."""
    blocks: list[AnyBlock] = []
    kept, start, intercepts = [], 0, fit.path.intercepts.copy()
    for block in fit.blocks:
        terms, start = start + np.arange(block.n_terms), start + block.n_terms
        used = np.flatnonzero(fit.variances[terms])
        if isinstance(block, Surface) and not len(used):
            continue
        if isinstance(block, Curve):
            origin = float(columns.schema.origin[columns.schema.places[block.column]])
            intercepts += (origin - block.origin) * fit.path.coef[:, :, terms[0]]
            block = structs.replace(block, count=int(used.max(initial=0)), origin=origin)
        blocks.append(block)
        kept.append(terms[: block.n_terms])
    encoding = encoding_of(columns.schema, blocks)
    order = np.concatenate(kept)[np.argsort(np.concatenate(encoding.terms.positions))]
    variances = fit.variances[order]
    live = np.flatnonzero(variances)
    coef = np.ascontiguousarray(fit.path.coef[:, :, order[live]])
    return encoding, variances, replace(fit.path, columns=live, coef=coef, intercepts=intercepts)


def feature_set_of(settings: Settings, prepared: Prepared, encoding: Encoding) -> FeatureSet:
    """Return the problem of the final fit alone."""
    task, folds = prepared.task, Folds.unvalidated(prepared.scheme.folds.train[FINAL])
    # Ranks, medians and risk sets of the predictions are taken from terms in memory.
    is_joint = task.scoring in ("auc", "mae") or not task.loss.is_row_sum
    is_held = is_joint or prepared.n_rows * encoding.n_terms <= MOST_HELD
    design = prepared.design(encoding) if is_held else _in_runs(prepared, encoding)
    problem = Problem(
        design, prepared.bound_loss, folds, encoding.is_scaled, tol=float(settings.tol)
    )
    binder = Binder(encoding, [encoding], task.loss.n_outputs)
    return FeatureSet(
        prepared, encoding, problem, binder, monotone_bounds(settings.monotone, binder)
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _InRuns(Streamed):
    """Terms that are made anew in each pass, of rows that are in memory."""

    bare: InMemory

    def without_terms(self) -> Design:
        return self.bare


def _in_runs(prepared: Prepared, encoding: Encoding) -> Design:
    assert prepared.examples is not None
    table, bare = prepared.examples.table, InMemory(prepared.rows_without_terms())
    n_rows, length = prepared.n_rows, run_length(encoding.n_terms)

    def runs(start: int) -> Iterator[Rows]:
        rows = np.arange(start, min(start + length, n_rows))
        yield replace(bare.given[rows], X=encoding.matrix(table.take(rows)))

    def walk(measure: Callable[[Any], Any], merge: Merge) -> Any:
        return reduce(merge, map(measure, range(0, n_rows, length)))

    sizes = n_rows, encoding.n_terms
    return _InRuns(Passes(walk), runs, *sizes, has_offset=bare.has_offset, bare=bare)
