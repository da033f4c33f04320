"""One penalty on one set of terms: its path in every fit, and its held-out errors."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leanfit import progress
from leanfit.arrays import Flags, Floats
from leanfit.errors import InputError
from leanfit.model.degrees import is_costly
from leanfit.model.settings import Settings
from leanfit.model.stages import Stage
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path, join_points
from leanfit.problem.penalty import L0, Penalty, Unpenalized
from leanfit.problem.problem import Problem
from leanfit.solvers.amounts import is_limit, solve_at
from leanfit.solvers.grid import brief_alphas, default_alphas
from leanfit.solvers.ladder import Solver
from leanfit.validation.held_out import held_out_scores
from leanfit.validation.leave_one_out import left_out_predictor, left_out_scores, refitted_predictor
from leanfit.validation.selection import Scores

_STILL_FALLING = 1e-5  # relative, from one point to the next
_MOST_EXTENSIONS = 10
_PERFECT = 1e-12, 1e-4  # the share of its largest that a squared error, or a log loss, need reach
_MOST_LEFT_OUT = 3e7  # predictions held at once


@dataclass(frozen=True, eq=False)
class Contender:
    stage: Stage
    penalty: Penalty
    solver: Solver
    paths: list[Path]  # by fit
    scores: Scores | None = None
    left_out: Floats | None = None  # points × outputs × rows, where that is small
    is_limit: Flags | bool = False  # by point: whether its alpha stands in for infinity

    @property
    def alphas(self) -> Floats:
        """Those of the fit on all rows, as they are reported."""
        return np.where(self.is_limit, np.inf, self.paths[FINAL].alphas)

    def then(self, later: Contender) -> Contender:
        assert self.scores is not None
        assert later.scores is not None
        paths = [join_points(pair) for pair in zip(self.paths, later.paths, strict=True)]
        return replace(self, paths=paths, scores=self.scores.then(later.scores), left_out=None)


def contend(
    settings: Settings, stage: Stage, penalty: Penalty, time_share: float = 1.0
) -> Contender:
    """`time_share` is this contender's part of best subset's time limit."""
    degree = stage.encoding.degree
    progress.report(f"Fitting {penalty.name}" + f" at degree {degree}" * (degree > 1))
    with_intercept = stage.problem.intercept == "penalized"
    regularizer = stage.binder.regularizer(penalty, with_intercept=with_intercept)
    blank = Contender(stage, penalty, Solver(stage.problem, regularizer), [])
    if isinstance(penalty, L0):
        return _subsets(settings, blank, penalty, time_share)
    if isinstance(penalty, Unpenalized):
        return _at_alphas(blank, np.zeros(1))
    if settings.amount is not None:
        name, values = settings.amount
        paths = solve_at(blank.solver, name, values)
        limits = is_limit(blank.solver, name, paths[FINAL])
        return _scored(replace(blank, paths=paths, is_limit=limits))
    if is_costly(settings, stage.prepared, stage.encoding):
        return _extended(_at_alphas(blank, brief_alphas(blank.solver)), decades=0.5)
    return _extended(_at_alphas(blank, default_alphas(blank.solver)))


def _at_alphas(blank: Contender, alphas: Floats) -> Contender:
    return _scored(replace(blank, paths=solve_at(blank.solver, "alpha", alphas)))


def _extended(contender: Contender, decades: float = 1.0) -> Contender:
    """Add `decades` of alphas beyond whichever edge of the grid wins, for as long as it does."""
    if contender.scores is None:
        return contender
    count = max(4, len(contender.paths[FINAL]) // 5)
    steps = 10 ** (decades * np.arange(1, count + 1) / count)
    perfect = _PERFECT[not contender.stage.problem.loss.is_squared]
    for _ in range(_MOST_EXTENSIONS):
        assert contender.scores is not None
        errors, alphas = contender.scores.errors, contender.paths[FINAL].alphas
        best = contender.scores.best
        if errors[best] <= perfect * errors[0]:
            break
        if best == len(errors) - 1 and errors[-2] > errors[-1] * (1 + _STILL_FALLING):
            contender = contender.then(_at_alphas(contender, alphas[-1] / steps))
        elif best == 0 and errors[1] > errors[0] * (1 + _STILL_FALLING):
            if contender.solver.regularizer.l1_ratio:  # its first point has no terms left to lose
                break
            contender = _at_alphas(contender, alphas[0] * steps[::-1]).then(contender)
        else:
            break
    return contender


def _scored(contender: Contender) -> Contender:
    problem, prepared = contender.stage.problem, contender.stage.prepared
    scheme, scoring = prepared.scheme, prepared.task.scoring
    if not scheme.validates:
        return contender
    if not scheme.is_leave_one_out:
        scores = held_out_scores(problem, scoring, contender.paths)
        if np.isnan(scores.errors).any():
            raise InputError(
                "No held-out set has rows of two classes, which AUC needs. "
                "Use fewer folds, or another scoring."
            )
        return replace(contender, scores=scores)
    path, pooled = contender.paths[FINAL], None
    step = max(1, int(_MOST_LEFT_OUT / (problem.design.n_rows * problem.loss.n_outputs)))
    for start in range(0, len(path), step):
        predictor = left_out_predictor(contender.solver, scheme, path[start : start + step])
        scores = left_out_scores(problem, scheme, scoring, predictor)
        pooled = scores if pooled is None else pooled.then(scores)
    return replace(contender, scores=pooled, left_out=predictor if step >= len(path) else None)


def _subsets(settings: Settings, blank: Contender, penalty: L0, time_share: float) -> Contender:
    from leanfit.solvers.subset import default_sizes, forward_allowance, solve_subsets

    stage = blank.stage
    problem, prepared = stage.problem, stage.prepared
    kept = np.append(stage.binder.kept(penalty), np.arange(stage.encoding.n_terms, problem.n_terms))
    seconds, is_left_out = penalty.time_limit * time_share, prepared.scheme.is_leave_one_out
    if settings.amount is None:
        sizes = default_sizes(problem, kept)
        allowance = forward_allowance(seconds, prepared.n_rows if is_left_out else problem.n_fits)
    else:
        sizes, allowance = np.minimum(settings.amount[1], 2**53).astype(np.intp), np.inf
    own_seconds = 0.3 * seconds if is_left_out else seconds
    paths = solve_subsets(problem, penalty, kept, sizes, own_seconds, allowance)
    if not is_left_out:
        return _scored(replace(blank, paths=paths))

    def solve(fits: Problem) -> list[Path]:
        share = (seconds - own_seconds) * fits.n_fits / prepared.n_rows
        return solve_subsets(fits, penalty, kept, sizes[: len(paths[FINAL])], share)

    predictor = refitted_predictor(problem, prepared.scheme, np.arange(prepared.n_rows), solve)
    scores = left_out_scores(problem, prepared.scheme, prepared.task.scoring, predictor)
    return replace(blank, paths=paths, scores=scores, left_out=predictor)
