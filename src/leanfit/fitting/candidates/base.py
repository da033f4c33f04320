"""A convex penalty's path in every fit, with what can be measured and said of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.errors import InputError
from leanfit.fitting.feature_sets import FeatureSet, feature_sets_for
from leanfit.fitting.preparing import Prepared
from leanfit.fitting.settings import Settings
from leanfit.model.dimensions import Dimensions
from leanfit.model.model import Measures
from leanfit.model.parameters import AMOUNTS
from leanfit.penalties import Penalty
from leanfit.problem.design import InMemory
from leanfit.problem.folds import FINAL, Folds
from leanfit.problem.path import Path
from leanfit.solvers.amounts import budgets, lambda_per_alpha
from leanfit.solvers.base import has_spectrum
from leanfit.solvers.dimension import (
    dimension_work,
    effective_dimensions,
    is_estimated,
    rank_of_terms,
)
from leanfit.solvers.local import MOST_EXACT_WEIGHTS, locals_along
from leanfit.solvers.select import Solver
from leanfit.threads import cores
from leanfit.validation.held_out import errors_on, forecast_of, held_out_predictor, held_out_scores
from leanfit.validation.leave_one_out import is_exact, left_out_predictor, left_out_scores
from leanfit.validation.schemes import unvalidated
from leanfit.validation.selection import Scores

_MOST_LEFT_OUT = 3e7  # predictions held at once
ESTIMATED_DIMENSION = "With so many terms, the effective dimension is an estimate."

# It fits a candidate's penalty on other rows. The ways to do so are built on this module.
FitLike: TypeAlias = Callable[[Settings, FeatureSet, "Candidate"], "Candidate"]


@dataclass(frozen=True, eq=False)
class Candidate:
    has_duality_gaps: ClassVar[bool] = True  # which must be within `tol`

    feature_set: FeatureSet
    penalty: Penalty
    solver: Solver
    paths: list[Path]  # by fit
    scores: Scores | None = None
    left_out: Floats | None = None  # points × outputs × rows, where that is small
    is_limit: Flags | bool = False  # by point: whether its alpha stands in for infinity
    relax: float = 1.0  # γ: the share of the path that is the penalized fit

    @property
    def alphas(self) -> Floats:
        """Those of the fit on all rows, as they are reported."""
        return np.where(self.is_limit, np.inf, self.paths[FINAL].alphas)

    @property
    def is_left_out_exactly(self) -> bool:
        """Whether no point of leave-one-out rests on a Newton step."""
        return is_exact(self.solver, self.paths[FINAL])

    def measures(self, e_in: Floats, losses: Floats) -> Measures:
        """Return the amounts along the path, which has these training errors and losses."""
        solver, path = self.solver, self.paths[FINAL]
        spent = np.where(self.is_limit, 0.0, budgets(solver, FINAL, path))
        per_alpha = lambda_per_alpha(solver)[FINAL]
        return Measures(
            e_in,
            self.dimensions(losses),
            self.alphas * per_alpha,
            None if self.penalty.axis == "nothing" else spent,
            losses + path.alphas * per_alpha / solver.problem.total_weights[FINAL] * spent,
        )

    def dimensions(self, losses: Floats) -> Dimensions:
        """Return the effective dimensions along the path, which has these training losses."""
        given = self.feature_set.prepared.scheme.given
        return _dimensions(self.solver, self.paths[FINAL], given, losses)

    def predictor(self, fit: int, point: int, rows: Ints) -> Floats:
        """Return what one fit predicts for some rows in memory, as outputs × rows."""
        problem = self.feature_set.problem
        forecast = forecast_of(problem, fit, self.paths[fit][[point]])
        return forecast.predict(problem.in_memory.rows[rows])[0]

    def training_errors(self, point: int) -> Floats:
        """Return each fit's error on those of the given rows that it trained on."""
        problem, prepared = self.feature_set.problem, self.feature_set.prepared
        scoring, sets = prepared.task.scoring, prepared.scheme.folds.train * prepared.scheme.given
        by_fit = zip(sets, self.paths, strict=True)
        return np.concatenate([errors_on(problem, scoring, s, path[[point]]) for s, path in by_fit])

    def on_rows(self, settings: Settings, prepared: Prepared, fit: FitLike) -> Candidate | None:
        """Return this kind of model, fitted and scored on other rows, if they allow it."""
        own = self.feature_set
        try:
            [feature_set] = feature_sets_for(settings, prepared, [own.encoding])
            return fit(settings, replace(feature_set, binder=own.binder), self)
        except InputError:
            return None

    def held_out_of(
        self, settings: Settings, point: int, row_blocks: Ints, folds: Folds, fit: FitLike
    ) -> Floats:
        """Refit one point in other folds, and return what they hold out, as outputs × rows.

        A row of block -1 takes no part. Any row that is not held out gets NaN.
        """
        own, kept = self.feature_set, np.flatnonzero(row_blocks >= 0)
        rows = own.problem.in_memory.given
        rows = replace(rows if len(kept) == len(rows) else rows[kept], row_blocks=row_blocks[kept])
        problem = replace(own.problem, design=InMemory(rows), folds=folds, rounding=None)
        unscored = replace(own.prepared, scheme=unvalidated(0))
        amounts: dict[str, Any] = dict.fromkeys(AMOUNTS)
        name = "budget" if self.penalty.axis == "size" else "alpha"
        amounts[name] = float(self.paths[FINAL].alphas[point])
        other = replace(own, prepared=unscored, problem=problem)
        refit = fit(replace(settings, **amounts), other, self)
        predictor = np.full((problem.loss.n_outputs, len(row_blocks)), np.nan)
        predictor[:, kept] = held_out_predictor(problem, refit.paths, 0)
        return predictor

    def is_separated(self, point: int) -> bool:
        """Return whether a point separates classes by coefficients that nothing holds back."""
        problem, fit = self.solver.problem, self.paths[FINAL][[point]]
        if fit.alphas[0]:
            is_free = self.solver.regularizer.factors[fit.trimmed().columns] == 0
            return bool(is_free.any()) and self.fits_every_row(point)
        if fit.coef.size <= MOST_EXACT_WEIGHTS and has_spectrum(problem):
            return next(locals_along(self.solver, FINAL, fit)).is_flat()
        return self.fits_every_row(point)

    def fits_every_row(self, point: int) -> bool:
        problem, fit = self.solver.problem, self.paths[FINAL][[point]]
        loss = errors_on(problem, "loss", problem.folds.train[FINAL], fit)[0]
        return bool(loss < 1e-6 * problem.null_objectives[FINAL])

    def notes(self, settings: Settings, point: int) -> Iterator[str]:
        """Yield what the user should know of the amount of regularization at a point."""
        solver, path = self.solver, self.paths[FINAL]
        fit, name = path[[point]], settings.amount[0] if settings.amount else None
        if name == "budget" and not fit.alphas[0]:
            yield "The budget is slack: the unpenalized fit is within it."
        if not fit.alphas[0] and has_spectrum(solver.problem):
            n_live = len(solver.problem.live_terms(FINAL, solver.regularizer))
            if (rank := rank_of_terms(solver, FINAL)) < n_live:
                yield (
                    f"The {n_live:,} terms are linearly dependent (their rank is {rank:,}), so "
                    "many weights fit equally well. These are the ones of least norm."
                )
        if is_estimated(solver, fit):
            yield ESTIMATED_DIMENSION
        is_last = self.scores and len(path) > 2 and self.scores.best == len(path) - 1
        if name and is_last and path.alphas[-1]:
            edge, beyond = ("smallest", "smaller") if name in AMOUNTS[:2] else ("largest", "larger")
            yield f"The {edge} {name} given did best, so a {beyond} one may do better still."


def scored(candidate: Candidate) -> Candidate:
    """Return the candidate with its held-out errors, if the scheme validates."""
    problem, prepared = candidate.feature_set.problem, candidate.feature_set.prepared
    scheme, scoring = prepared.scheme, prepared.task.scoring
    if not scheme.validates:
        return candidate
    if not scheme.is_leave_one_out:
        scores = held_out_scores(problem, scoring, candidate.paths)
        if np.isnan(scores.errors).any():
            raise InputError(
                f"No held-out set has a pair of rows to rank, which {prepared.task.error_name} "
                "needs: two classes, or an event and a later time. "
                "Use fewer folds, or another scoring."
            )
        return replace(candidate, scores=scores)
    path, pooled = candidate.paths[FINAL], None
    step = max(1, int(_MOST_LEFT_OUT / (problem.design.n_rows * problem.loss.n_outputs)))
    for start in range(0, len(path), step):
        predictor = left_out_predictor(candidate.solver, scheme, path[start : start + step])
        scores = left_out_scores(problem, scheme, scoring, predictor)
        pooled = scores if pooled is None else pooled.then(scores)
    return replace(candidate, scores=pooled, left_out=predictor if step >= len(path) else None)


def _dimensions(solver: Solver, path: Path, given: Floats, losses: Floats) -> Dimensions:
    work = dimension_work(solver, path)
    if not work:
        return Dimensions(effective_dimensions(solver, FINAL, path))
    alone = Solver(solver.problem.only(), solver.regularizer)

    def compute(points: Ints) -> Floats:
        with cores(None):
            # The rows were not copied, and may have been changed since the fit.
            now = errors_on(alone.problem, "loss", given, path[points[-1:]])[0]
            rounding = 1e-12 * solver.problem.null_objectives[FINAL]
            if not np.isclose(now, losses[points[-1]], rtol=1e-6, atol=rounding):
                return np.full(len(points), np.nan)
            return effective_dimensions(alone, FINAL, path[points])

    return Dimensions(np.full(len(path), np.nan), compute, work)
