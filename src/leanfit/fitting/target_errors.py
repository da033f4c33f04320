"""Each target's own error, where y has several columns."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from leanfit.arrays import Floats
from leanfit.fitting.candidates import Candidate
from leanfit.model.model import Model
from leanfit.problem.design import Rows
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path, join_points
from leanfit.problem.problem import Problem
from leanfit.validation.schemes import Scheme


def with_target_errors(model: Model, winner: Candidate) -> Model:
    """Return the model with each target's mean squared error, held out if any rows were."""
    if not model.task.target_names:
        return model
    problem, scheme = winner.feature_set.problem, winner.feature_set.prepared.scheme
    if (outcomes := model.outcomes) is not None:
        rows = np.flatnonzero(np.isfinite(outcomes.predictor[0]))
        squares = np.square(outcomes.predictor.T[rows] - outcomes.y[rows])
        errors = np.average(squares, axis=0, weights=outcomes.weights[rows])
    else:
        folds = problem.folds
        sets, fits = (folds.test, folds.scored_fit) if scheme.validates else (folds.train, [FINAL])
        points = join_points([winner.paths[fit][[model.point]] for fit in fits])
        measure = partial(_squares, points=points, sets=sets)
        sums = problem.design.total(measure, width=2 * points.intercepts.size)
        errors = sums / (sets @ problem.block_variances.weight).sum()
    both = zip(errors.tolist(), _constant_errors(problem, scheme).tolist(), strict=True)
    return replace(model, target_errors=tuple(both))


def _constant_errors(problem: Problem, scheme: Scheme) -> Floats:
    """Return each target's error on the held-out sets, where each predicts its training mean."""
    moments, folds, targets = problem.block_variances, problem.folds, slice(problem.n_terms, None)
    if scheme.is_leave_one_out or not scheme.validates:
        return moments.means_and_variances(scheme.given[None])[1][0, targets]
    shifts, variances = moments.means_apart(
        folds.test, folds.train[folds.scored_fit] * scheme.given
    )
    by_set = variances + np.square(shifts)
    return np.average(by_set[:, targets], axis=0, weights=folds.test @ moments.weight)


def _squares(rows: Rows, points: Path, sets: Floats) -> Floats:
    shares = sets[:, rows.row_blocks] * rows.sample_weight
    return np.einsum("ski,si->k", np.square(rows.predictor(points) - rows.y.T), shares)
