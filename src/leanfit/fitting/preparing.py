"""From a table in memory to what a fit starts from: an encoding, folds, and a way to terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from leanfit.arrays import Floats, Ints, all_but
from leanfit.errors import InputError, Message, Parameter
from leanfit.features.bases import Rank
from leanfit.features.encoding import Encoding
from leanfit.features.learning import learn_encoding
from leanfit.features.parsing import parsed
from leanfit.features.plan import Plan, given_roles
from leanfit.features.sample import Sample
from leanfit.features.schema import Schema
from leanfit.features.sentinels import blanked
from leanfit.fitting.checks.repeated_rows import distinct_rows
from leanfit.fitting.data import Data, Examples, examples_of, offset_rows
from leanfit.fitting.settings import Settings
from leanfit.fitting.survival_data import strata_roles
from leanfit.losses import Loss
from leanfit.model.offsets import offset_roles
from leanfit.model.task import Task
from leanfit.problem.design import Design, InMemory, Rows, stored
from leanfit.validation import schemes
from leanfit.validation.in_time import in_time
from leanfit.validation.schemes import Layout, Scheme
from leanfit.validation.splits import from_splits

HIGHEST_AUTO_DEGREE = 12


@dataclass(frozen=True, eq=False)
class Prepared:
    """All that the main job knows of the rows, wherever they are."""

    task: Task
    encoding: Encoding  # of the columns as they are
    scheme: Scheme
    design: Callable[[Encoding], Design]  # made-up rows, if any, follow the given ones
    n_rows: int
    examples: Examples | None  # where the rows are in memory
    notes: tuple[str, ...]
    signs: tuple[int, ...] = (1,)  # of the target: in the given rows, and in each virtual copy
    sample: Sample | None = None  # of the columns, where the rows are streamed

    @property
    def bound_loss(self) -> Loss:
        """The loss as a problem holds it."""
        return self.task.loss.bound(self.examples.follow_up if self.examples else None)

    def rows_without_terms(self) -> Rows:
        """Return the given rows, which must be in memory, as the loss sees them."""
        examples, no_terms = self.examples, np.empty((self.n_rows, 0))
        assert examples is not None
        rows = Rows(no_terms, examples.y, examples.weights, self.scheme.row_blocks[: self.n_rows])
        return offset_rows(rows, self.task.loss, examples.offset)

    def restored(self, predictor: Floats) -> Floats:
        """Return the given rows' predictor, with any offset that was taken off their targets."""
        offset = None if self.examples is None else self.examples.offset
        return (
            predictor + offset if offset is not None and self.task.loss.is_quadratic else predictor
        )


def plan_for(settings: Settings) -> Plan:
    """Return what the settings ask of the columns."""
    given = given_roles(settings.roles, settings.categorical, settings.text)
    basis, degrees = settings.named_basis, settings.degrees
    ranks = isinstance(basis, Rank) or (basis is None and degrees is None)
    return Plan(
        given + offset_roles(settings) + strata_roles(settings),
        ranks,
        max(degrees or [HIGHEST_AUTO_DEGREE]),
    )


def prepare(settings: Settings, data: Data) -> Prepared:
    plan = replace(plan_for(settings), time=data.time_name)
    data = replace(data, table=parsed(data.table, plan.given_kinds(data.table)))
    task, examples, notes = examples_of(settings, data)
    encoding, learned = learn_encoding(examples.table, examples.weights, plan)
    examples = replace(examples, table=blanked(examples.table, dict(encoding.schema.sentinels)))
    scheme, on_copies = _scheme_for(settings, task, examples, encoding.schema)
    design = partial(design_of, examples, task.loss, scheme)
    all_notes = (*data.table.notes, *notes, *learned, *on_copies)
    return Prepared(task, encoding, scheme, design, len(examples.y), examples, all_notes)


def _scheme_for(
    settings: Settings, task: Task, examples: Examples, schema: Schema
) -> tuple[Scheme, list[str]]:
    """Return the scheme, and notes on it. A splitter must be a list of splits by now."""
    cv, n_rows = settings.cv, len(examples.y)
    if not settings.validates:
        return schemes.unvalidated(n_rows), []
    # In sorted order, so that the choice of a positive class changes no fold.
    classes = None if task.classes is None else np.take(task.sorted_order, examples.y.astype(int))
    if examples.follow_up is not None:
        classes = examples.follow_up.is_event.astype(np.intp)
    layout = Layout(n_rows, classes, examples.groups)
    if examples.times is not None:
        if not (isinstance(cv, Real) or (isinstance(cv, str) and cv == "auto")):
            raise InputError(
                "--time makes the folds, so it does not go with --cv loo. "
                "Drop one, or give --cv a number of periods or a share to hold out."
            )
        periods = None if cv == "auto" else float(cv)
        return in_time(layout, examples.times, periods, np.random.default_rng(settings.seed)), []
    if not isinstance(cv, str | Real):
        return from_splits(cv, examples.n_passed, examples.positions, layout, settings.seed), []
    rng = np.random.default_rng(settings.seed)
    if examples.groups is None:
        distinct = distinct_rows(examples.table, used_columns(schema), examples.y)
        if distinct is not None:
            return _with_copies(cv, layout, distinct, rng)
    if settings.clean and cv == "loo":
        return schemes.each_left_out(layout), []
    return schemes.shuffled(cv, layout, rng), []


def _with_copies(
    cv: Any, layout: Layout, distinct: Ints, rng: np.random.Generator
) -> tuple[Scheme, list[str]]:
    n_distinct = int(distinct.max()) + 1
    n_copies = layout.n_rows - n_distinct
    found = "1 row is a copy" if n_copies == 1 else f"{n_copies:,} rows are copies"
    found += " of another, target and all."
    if cv == "loo" and n_distinct > schemes.MOST_LEFT_OUT_SETS:
        flaw = " Leaving out one row leaves its copy in, which flatters E_out: give "
        return schemes.leave_one_out(layout), [Message(found + flaw, Parameter("cv", 10), ".")]
    if isinstance(cv, Integral) and int(cv) > n_distinct:
        cv = n_distinct
    note = f"{found} Copies are held out together, so E_out is for rows that are really new."
    return schemes.with_copies(cv, layout, distinct, rng), [note]


def used_columns(schema: Schema) -> Ints:
    """Return the positions of the columns that make terms."""
    return all_but(schema.n_columns, schema.ignored)


def design_of(examples: Examples, loss: Loss, scheme: Scheme, encoding: Encoding) -> Design:
    X = stored(encoding.split(examples.table), loss.is_quadratic)
    rows = Rows(X, examples.y, examples.weights, scheme.row_blocks)
    return InMemory(offset_rows(rows, loss, examples.offset))
