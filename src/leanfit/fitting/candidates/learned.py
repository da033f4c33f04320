"""Curves and pairs: a ridge whose terms and factors each fit learns from its own rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats, Ints
from leanfit.errors import InputError
from leanfit.fitting.candidates.base import ESTIMATED_DIMENSION, Candidate, FitLike, scored
from leanfit.fitting.curves.columns import Columns
from leanfit.fitting.curves.finished import feature_set_of, in_encoding
from leanfit.fitting.curves.learning import CurvesFit, learn_curves
from leanfit.fitting.curves.streamed import learn_streamed, streamed_encoding
from leanfit.fitting.feature_sets import FeatureSet, feature_sets_for
from leanfit.fitting.preparing import Prepared
from leanfit.fitting.settings import Settings
from leanfit.model.dimensions import Dimensions
from leanfit.penalties import L2
from leanfit.penalties.monotone import signs_of
from leanfit.problem.design import InMemory
from leanfit.problem.folds import FINAL, Folds
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.solvers.evidence import Posterior
from leanfit.solvers.select import Solver
from leanfit.threads import parallel_stream
from leanfit.validation.joint_errors import predictor_errors
from leanfit.validation.scoring import mean_errors
from leanfit.validation.selection import Scores

_WEAK_PAIRS = 0.015  # their gain in log marginal likelihood, for each row
_MOST_ROWS_AT_ONCE = 1_500_000  # of the fits in hand, so that those of a long table take turns


@dataclass(frozen=True, eq=False, kw_only=True)
class Learned(Candidate):
    """The folds have terms of their own, so its problem and `paths` are the final fit's alone.

    That path has the largest of all the fits' gaps, and `left_out` is what the folds predict.
    Its terms and factors have seen all of the rows, so any refit learns them anew.
    """

    learner: Learner
    fits: list[CurvesFit]

    def dimensions(self, losses: Floats) -> Dimensions:
        """Hat functions give the Hessian far sooner than the terms, where it has one block."""
        problem = self.feature_set.problem
        is_coupled = problem.loss.is_shift_invariant or not problem.loss.is_row_sum
        if is_coupled and problem.design.has_random_access:
            return super().dimensions(losses)
        return Dimensions(self.learner.dimensions(self.fits[FINAL]))

    def notes(self, settings: Settings, point: int) -> Iterator[str]:
        yield from super().notes(settings, point)
        problem = self.feature_set.problem
        if problem.loss.is_shift_invariant and not problem.design.has_random_access:
            yield ESTIMATED_DIMENSION

    def predictor(self, fit: int, point: int, rows: Ints) -> Floats:
        return self.learner.predictor(self.fits[fit], rows)[point]

    def on_rows(self, settings: Settings, prepared: Prepared, fit: FitLike) -> Candidate | None:
        return next(iter(learned(settings, prepared)), None)

    def held_out_of(
        self, settings: Settings, point: int, row_blocks: Ints, folds: Folds, fit: FitLike
    ) -> Floats:
        blocks = np.where(row_blocks < 0, folds.n_blocks, row_blocks)
        train, test = (np.pad(part, [(0, 0), (0, 1)]) for part in (folds.train, folds.test))
        folds = replace(folds, train=train, test=test)
        if (fits := self.learner.fits(self.learner.problem(blocks, folds))) is None:
            return np.full((self.feature_set.problem.loss.n_outputs, len(blocks)), np.nan)
        return self.learner.held_out(fits, blocks, folds)[point]

    def training_errors(self, point: int) -> Floats:
        learner, train = self.learner, self.feature_set.prepared.scheme.folds.train
        by_fit = zip(self.fits, train, strict=True)
        return np.array([learner.errors([fit], copies[None])[point] for fit, copies in by_fit])


class Learner:
    """Learns curves and pairs on any folds of the prepared rows."""

    def __init__(self, settings: Settings, prepared: Prepared) -> None:
        assert prepared.examples is not None
        self.settings, self.prepared = settings, prepared
        monotone = signs_of(settings.monotone, prepared.encoding)
        self.columns = Columns(prepared.encoding, prepared.examples, monotone)
        self.rows = prepared.rows_without_terms()
        distinct = prepared.scheme.distinct
        self._repeats = np.ones(prepared.n_rows)
        if distinct is not None:
            self._repeats[:] = np.bincount(distinct)[distinct]

    def problem(self, row_blocks: Ints, folds: Folds) -> Problem:
        """Return the rows in these folds, with no terms."""
        design, loss = InMemory(replace(self.rows, row_blocks=row_blocks)), self.prepared.bound_loss
        return Problem(design, loss, folds, np.zeros(0, bool), tol=float(self.settings.tol))

    def fits(self, problem: Problem) -> list[CurvesFit] | None:
        """Return every fit, or None if one has no finite best intercept, or runs away."""
        if not problem.scaling.target_square.all():
            return None
        if problem.loss.n_classes and not problem.class_shares.all():
            return None
        has_pairs = bool(self.settings.interactions)

        def learn(fit: int) -> CurvesFit | None:
            return learn_curves(self.columns, problem, fit, self._repeats, has_pairs)

        most = max(1, _MOST_ROWS_AT_ONCE // problem.design.n_rows)
        fits = []
        for fit in parallel_stream(learn, range(problem.n_fits), most):
            if fit is None:
                return None
            fits.append(fit)
        return fits

    def predictor(self, fit: CurvesFit, rows: Ints) -> Floats:
        """Return points × outputs × rows, with any offset that the loss sees."""
        predictor, offset = fit.predictor(self.columns, rows), self.rows.offset
        return predictor if offset is None else predictor + offset[rows]

    def dimensions(self, final: CurvesFit) -> Floats:
        """Return the effective dimension at each point of the final fit.

        Several outputs are turned to the axes of their mean Hessian, and taken as independent.
        """
        given, loss, found = self.rows, self.prepared.task.loss, np.zeros(len(final.path))
        weights = given.sample_weight * self.prepared.scheme.folds.train[FINAL][given.row_blocks]
        weights, every = weights / weights.sum(), np.arange(len(given))
        X, path = self.columns.matrix(final.blocks, every), final.path
        for point, predictor in enumerate(self.predictor(final, every)):
            curvature = loss.derivatives(predictor, given.y)[2]
            variances = final.variances * path.coef[point].any(axis=0) / path.alphas[point]
            axes = np.linalg.eigh(loss.summed_hessian(curvature, weights))[1].T
            for axis in axes[:1] if loss.is_quadratic else axes[loss.is_shift_invariant :]:
                along = axis @ loss.hessian_product(curvature, axis[:, None])
                found[point] += Posterior(X.moments(weights * along)[1], variances).freedom.sum()
        return found

    def held_out(self, fits: list[CurvesFit], row_blocks: Ints, folds: Folds) -> Floats:
        """Return points × outputs × rows: the mean of the fits that hold a row out, or NaN."""
        counts = folds.test.sum(axis=0)[row_blocks]
        sums = np.zeros((*fits[0].path.intercepts.shape, len(row_blocks)))
        for copies, fit in zip(folds.test, folds.scored_fit, strict=True):
            rows = np.flatnonzero(copies[row_blocks])
            sums[..., rows] += copies[row_blocks[rows]] * self.predictor(fits[fit], rows)
        return sums / np.where(counts > 0, counts, np.nan)

    def errors(self, fits: list[CurvesFit], sets: Floats) -> Floats:
        """Return the error at each point on some sets together, each predicted by its fit."""
        task, given = self.prepared.task, self.rows
        by_set = [np.flatnonzero(copies[given.row_blocks]) for copies in sets]
        rows = np.concatenate(by_set)
        if not len(rows):
            return np.full(len(fits[0].path), np.nan)
        predictor = np.concatenate(list(map(self.predictor, fits, by_set)), axis=2)
        weights = (given.sample_weight * sets.sum(axis=0)[given.row_blocks])[rows]
        return mean_errors(task.loss, task.scoring, predictor, given.y[rows], weights)


def learned(settings: Settings, prepared: Prepared) -> list[Candidate]:
    """Return the candidate, or none if these rows allow no curves and no pairs."""
    if prepared.examples is None:
        return _streamed(settings, prepared)
    progress.report("Learning curves and pairs")
    learner, scheme = Learner(settings, prepared), prepared.scheme
    folds, row_blocks = scheme.folds, scheme.row_blocks
    problem = learner.problem(row_blocks, folds)
    if not learner.columns.can_bend or (fits := learner.fits(problem)) is None:
        return []
    encoding, variances, path = in_encoding(learner.columns, fits[FINAL])
    feature_set = feature_set_of(settings, prepared, encoding)
    path = replace(path, gaps=np.max([fit.path.gaps for fit in fits], axis=0))
    penalty, solver, paths = _as_ridge(feature_set, variances, [path])
    test = folds.test.copy()
    test[scheme.wild_sets, row_blocks[scheme.wild_rows]] = 1
    left_out = learner.held_out(fits, row_blocks, replace(folds, test=test))
    scores = _scores(learner, problem, fits)
    return [
        Learned(feature_set, penalty, solver, paths, scores, left_out, learner=learner, fits=fits)
    ]


def has_weak_pairs(candidate: Candidate) -> bool:
    """Return whether pairs were sought, and no fit found any that explain much."""
    return isinstance(candidate, Learned) and all(
        fit.pairs_gain < _WEAK_PAIRS for fit in candidate.fits
    )


def _streamed(settings: Settings, prepared: Prepared) -> list[Candidate]:
    """Return curves without pairs, so that all fits have the same terms and share their passes."""
    if (encoding := streamed_encoding(settings, prepared)) is None:
        return []
    try:
        [feature_set] = feature_sets_for(settings, prepared, [encoding])
    except InputError:  # they would pass the memory limit, which the other candidates do not
        return []
    variances, paths = learn_streamed(feature_set)
    return [scored(Candidate(feature_set, *_as_ridge(feature_set, variances[FINAL], paths)))]


def _as_ridge(
    feature_set: FeatureSet, variances: Floats, paths: list[Path]
) -> tuple[L2, Solver, list[Path]]:
    """Return the final fit's prior variances as a penalty, and the paths along its alpha."""
    variances = variances * np.square(feature_set.problem.scaling.scale[FINAL])
    largest = variances.max() or 1.0
    factors = np.divide(largest, variances, np.full(len(variances), np.inf), where=variances > 0)
    penalty = L2(factors)
    solver = Solver(feature_set.problem, feature_set.regularizer(penalty), is_solved=True)
    return penalty, solver, [replace(path, alphas=path.alphas / largest) for path in paths]


def _scores(learner: Learner, problem: Problem, fits: list[CurvesFit]) -> Scores:
    """Return the errors as `held_out_scores` pools those of other candidates."""
    folds, scoring = problem.folds, learner.prepared.task.scoring

    def errors(fit: int, copies: Floats) -> Floats:
        if problem.loss.is_row_sum:
            return learner.errors([fits[fit]], copies[None])
        predictors = learner.predictor(fits[fit], np.arange(len(learner.rows)))[:, 0]
        return predictor_errors(problem, scoring, copies, predictors, fit)

    by_set = np.array(list(map(errors, folds.scored_fit, folds.test)))
    is_scored = ~np.isnan(by_set[:, 0])
    if scoring != "auc":
        return Scores.pooled(by_set, folds.test @ problem.block_variances.weight * is_scored)
    scores, own = Scores.pooled(by_set, 1.0 * is_scored), [fits[fit] for fit in folds.scored_fit]
    is_one_split = all(fit is own[0] for fit in own)
    return replace(scores, errors=learner.errors(own, folds.test)) if is_one_split else scores
