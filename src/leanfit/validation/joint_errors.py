"""The errors of a path under a loss that is not a sum over rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leanfit.arrays import Floats
from leanfit.losses.joint import JointLoss
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.validation.scoring import Scoring

_RUN_SIZE = 1 << 19  # predictions held at once


def joint_errors(
    problem: Problem, scoring: Scoring, copies: Floats, path: Path, fit: int | None = None
) -> Floats:
    """Return `predictor_errors` at each point of a path."""
    step = max(1, _RUN_SIZE // problem.design.n_rows)

    def errors(points: Path) -> Floats:
        points = points.trimmed()
        if 4 * len(points.columns) > problem.n_terms:  # picking columns costs more than it saves
            every = np.arange(problem.n_terms)
            points = replace(points, columns=every, coef=points.coef_of(every))
        predictors = problem.in_memory.rows.predictor(points)[:, 0]
        return predictor_errors(problem, scoring, copies, predictors, fit)

    runs = [path[at : at + step] for at in range(0, len(path), step)]
    return np.concatenate(problem.design.each(errors, runs, 10.0 * _RUN_SIZE * (len(runs) - 1)))


def predictor_errors(
    problem: Problem, scoring: Scoring, copies: Floats, predictors: Floats, fit: int | None
) -> Floats:
    """Return the error of each of some predictors of all rows, on so many copies of each row block.

    If those were held out from a `fit`, their deviance is what they add to that of its training
    rows (Verweij and van Houwelingen, 1993), since their own risk sets would be too small.
    """
    is_added = fit is not None and scoring == "loss"
    scored = problem.joint_loss(copies + problem.folds.train[fit] if is_added else copies)
    if scoring == "c-index":
        return 1 - np.array([scored.concordance(one[scored.rows])[0] for one in predictors])
    losses = _losses(scored, predictors)
    if is_added and fit is not None:
        losses -= _losses(problem.joint_losses[fit], predictors)
    return problem.loss.error_per_loss * losses / (copies @ problem.block_variances.weight)


def _losses(loss: JointLoss, predictors: Floats) -> Floats:
    return loss.values(predictors.take(loss.rows, axis=1))
