"""One set of terms as a problem, on which the penalties compete."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats
from leanfit.errors import InputError, Parameter
from leanfit.features.encoding import Encoding
from leanfit.fitting.preparing import Prepared
from leanfit.fitting.settings import Settings
from leanfit.penalties import Penalty
from leanfit.penalties.binding import Binder
from leanfit.penalties.bounds import bounded, bounds_of
from leanfit.penalties.monotone import with_steps
from leanfit.problem.design import InMemory, Rows
from leanfit.problem.problem import Intercept, Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import has_gram
from leanfit.solvers.refinement import MOST_REFINED_ENTRIES


@dataclass(frozen=True, eq=False)
class FeatureSet:
    prepared: Prepared
    encoding: Encoding
    problem: Problem
    binder: Binder
    bounds: tuple[Floats, Floats] | None = None

    def regularizer(self, penalty: Penalty) -> Regularizer:
        """Return a penalty as numbers for each of the problem's terms."""
        bound = bounded(penalty.bind(self.binder), self.binder, self.bounds)
        return bound.with_intercept() if self.problem.intercept == "penalized" else bound


def with_monotone_terms(settings: Settings, prepared: Prepared) -> Prepared:
    """Return the rows with terms on which `monotone` is a set of bounds."""
    if settings.monotone is None:
        return prepared
    table = prepared.examples.table if prepared.examples else None
    return replace(prepared, encoding=with_steps(prepared.encoding, settings.monotone, table))


def feature_sets_for(
    settings: Settings, prepared: Prepared, encodings: list[Encoding]
) -> list[FeatureSet]:
    """Return a feature set for each encoding, cut from the largest where its terms are there."""
    binders = [Binder(one, encodings, prepared.task.loss.n_outputs) for one in encodings]
    bounds = [_checked_bounds(settings, prepared, binder) for binder in binders]
    progress.report("Making terms")
    largest = max(encodings, key=lambda encoding: encoding.n_terms)
    positions = [_positions(encoding, largest) for encoding in encodings]
    own = {
        k: _problem(settings, prepared, encoding)
        for k, encoding in enumerate(encodings)
        if encoding is largest or positions[k] is None
    }
    whole = own[encodings.index(largest)]
    if prepared.examples is None:
        whole.design.each(Problem.share_moments, own.values())
    elif whole.loss.is_quadratic and has_gram(whole):
        whole.share_moments()

    def problem_of(k: int) -> Problem:
        ones = np.arange(largest.n_terms, whole.n_terms)
        if k in own:
            return own[k]
        is_coded = isinstance(whole.design, InMemory) and whole.design.is_coded
        design = prepared.design(encodings[k]) if is_coded else None  # which keeps the level codes
        return whole.select(np.append(positions[k], ones), design)

    return [
        FeatureSet(prepared, one, problem_of(k), binders[k], bounds[k])
        for k, one in enumerate(encodings)
    ]


def _checked_bounds(
    settings: Settings, prepared: Prepared, binder: Binder
) -> tuple[Floats, Floats] | None:
    """Return the bounds, if any. They and the penalties are checked before any term is made."""
    if settings.monotone is not None and prepared.task.loss.n_classes > 2:
        raise InputError(
            Parameter("monotone"), " needs a prediction with an order, and three classes have none."
        )
    given = settings.lower, settings.upper, settings.monotone
    bounds = bounds_of(binder, *given) if settings.bound_names else None
    for penalty in [] if settings.is_penalty_auto else settings.penalties:
        bounded(penalty.bind(binder), binder, bounds)
    return bounds


def _positions(encoding: Encoding, largest: Encoding) -> Any:
    try:
        return encoding.positions_in(largest)
    except ValueError:
        return None


def _problem(settings: Settings, prepared: Prepared, encoding: Encoding) -> Problem:
    design, examples = prepared.design(encoding), prepared.examples
    is_scaled = encoding.is_scaled & bool(settings.standardize)
    rounding = None
    if examples and len(examples.y) == design.n_rows <= MOST_REFINED_ENTRIES / (
        design.n_terms or 1
    ):
        rounding = encoding.rounding(examples.table)
    intercept: Intercept = "free" if settings.fit_intercept else "none"
    if settings.penalize_intercept:
        intercept, is_scaled = "penalized", np.append(is_scaled, False)
        design = design.mapped(_with_ones, design.n_terms + 1)
        rounding = None if rounding is None else np.pad(rounding, [(0, 0), (0, 1)])
    loss, folds = prepared.bound_loss, prepared.scheme.folds
    return Problem(design, loss, folds, is_scaled, intercept, float(settings.tol), rounding)


def _with_ones(rows: Rows) -> Rows:
    ones = np.ones((len(rows), 1))
    if isinstance(rows.X, np.ndarray):
        return replace(rows, X=np.hstack([rows.X, ones]))
    from scipy import sparse

    return replace(rows, X=sparse.hstack([rows.X, ones], format="csr"))
