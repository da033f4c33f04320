"""Estimating a loss's own settings, such as Huber's delta, before the candidates are fitted.

A pilot fit and the estimate alternate until the estimate settles. Where there is nothing to choose,
the pilot is the model itself, as in R's `glm.nb` and `rlm`. Otherwise it is a short validated path,
and the estimate comes from held-out predictions, which overfitting cannot flatter.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from leanfit import progress
from leanfit.features.encoding import Encoding
from leanfit.fitting.candidates import Candidate, fit_candidate
from leanfit.fitting.degrees import penalties_for
from leanfit.fitting.feature_sets import FeatureSet, feature_sets_for
from leanfit.fitting.preparing import Prepared
from leanfit.fitting.row_exclusion import with_scheme
from leanfit.fitting.settings import Settings
from leanfit.losses import AnyLoss
from leanfit.losses.statistics import Predicted
from leanfit.problem.folds import FINAL, Folds
from leanfit.solvers.grid import default_alphas
from leanfit.solvers.select import Solver
from leanfit.validation import schemes
from leanfit.validation.predicted import predicted

_MOST_ROUNDS = 30
_HELD_OUT_PRECISION = 0.05  # relative; held-out residuals pin a setting down no closer
_PILOT_FOLDS = 5  # in place of leave-one-out
_PILOT_POINTS, _PILOT_TOL = 13, 1e-6
_SUBSET_TIME = 0.05  # of best subset's time limit


def with_estimated_loss(
    settings: Settings, prepared: Prepared, encodings: list[Encoding]
) -> Prepared:
    """Return the same rows under a loss that has all of its settings."""
    blank = prepared.task.loss
    if blank.is_complete:
        return prepared
    progress.report("Estimating the loss's settings")
    ends = list(dict.fromkeys([encodings[0], encodings[-1]]))
    has_choice = replace(settings, cv="auto", always_validate=False).validates
    if has_choice and prepared.scheme.validates:
        pilot, rows = replace(settings, tol=max(settings.tol, _PILOT_TOL)), _in_folds(prepared)
        precision = max(blank.estimate_precision, _HELD_OUT_PRECISION)
    else:
        pilot, rows, precision = settings, _unvalidated(prepared), blank.estimate_precision
    feature_sets = feature_sets_for(pilot, rows, ends)
    start = predicted(feature_sets[0].problem, [(rows.scheme.given, None)])
    first = loss = blank.estimated(start, None)
    each = map if prepared.examples else feature_sets[0].problem.design.each  # to share passes
    for _ in range(_MOST_ROUNDS):
        fits = list(each(partial(_pilot_fit, pilot, loss=loss), feature_sets))
        loss, earlier = blank.estimated(_predictions(fits), first), loss  # type: ignore[arg-type]
        if np.allclose(loss.parameters, earlier.parameters, rtol=precision, atol=0):
            break
    return _under(prepared, loss)


def _pilot_fit(settings: Settings, feature_set: FeatureSet, loss: AnyLoss) -> Candidate:
    prepared = _under(feature_set.prepared, loss)
    problem = replace(feature_set.problem, loss=loss)
    feature_set = replace(feature_set, prepared=prepared, problem=problem)
    penalty = penalties_for(settings, prepared, feature_set.encoding)[0]
    if penalty.axis == "alpha" and settings.amount is None and prepared.scheme.validates:
        alphas = default_alphas(Solver(problem, feature_set.regularizer(penalty)))
        settings = replace(settings, alpha=np.geomspace(alphas[0], alphas[-1], _PILOT_POINTS))
    return fit_candidate(settings, feature_set, penalty, _SUBSET_TIME)


def _predictions(fits: list[Candidate]) -> Predicted:
    best = min(fits, key=lambda one: one.scores.errors.min() if one.scores else 0)
    problem = best.feature_set.problem
    if best.scores is None:
        given = best.feature_set.prepared.scheme.given
        return predicted(problem, [(given, best.paths[FINAL][[-1]])])
    points = [best.paths[fit][[best.scores.best]] for fit in problem.folds.scored_fit]
    return predicted(problem, list(zip(problem.folds.test, points, strict=True)))


def _under(prepared: Prepared, loss: AnyLoss) -> Prepared:
    return replace(prepared, task=replace(prepared.task, loss=loss))


def _unvalidated(prepared: Prepared) -> Prepared:
    scheme = prepared.scheme
    folds = Folds.unvalidated(scheme.folds.train[FINAL])
    alone = replace(scheme, folds=folds, choosers=np.zeros((0, 0)), is_leave_one_out=False)
    return replace(prepared, scheme=alone)


def _in_folds(prepared: Prepared) -> Prepared:
    if not prepared.scheme.is_leave_one_out:
        return prepared
    layout = schemes.Layout(prepared.n_rows, None, None)
    count = min(_PILOT_FOLDS, prepared.n_rows)
    scheme = schemes.shuffled_folds(layout, count, np.random.default_rng(0))
    if (sources := prepared.scheme.sources) is not None:
        scheme = replace(scheme, row_blocks=scheme.row_blocks[sources])
    return with_scheme(prepared, scheme)
