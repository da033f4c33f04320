"""The error to expect of a choice, and of a constant, on the same held-out sets.

Under cross-validation the winner's error is corrected by bootstrapping the held-out sets, as in
Tsamardinos, Greasidou and Borboudakis's BBC-CV (2018). docs/validation.md gives the reasons for
the two adjustments to that correction.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leanfit.arrays import Floats
from leanfit.features.quantiles import row_medians
from leanfit.fitting.candidates import Candidate
from leanfit.fitting.feature_sets import FeatureSet
from leanfit.fitting.preparing import Prepared
from leanfit.problem.design import InMemory
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.validation.findings import Difference
from leanfit.validation.held_out import errors_on, held_out_predictor, held_out_scores, mean_scores
from leanfit.validation.intervals import difference
from leanfit.validation.leave_one_out import left_out_predictor, left_out_scores
from leanfit.validation.schemes import Layout, shuffled_folds
from leanfit.validation.scoring import mean_errors
from leanfit.validation.selection import Choice, standard_error


@dataclass(frozen=True, eq=False)
class Estimate:
    """E_in, and E_out by held-out set. The rows with wild cells, if any, are a last set."""

    e_in: float
    by_set: Floats
    weights: Floats  # 0 for a set that is not scored
    correction: float = 0.0  # what E_out adds to the winner's own error, for its having won
    has_wild_rows: bool = False

    @property
    def e_out(self) -> float:
        return float(self.weights @ self.by_set / self.weights.sum())

    @property
    def standard_error(self) -> float:
        return float(standard_error(self.by_set, self.weights))

    @property
    def tame(self) -> Estimate:
        """Return the estimate without the rows that have wild cells."""
        end = len(self.by_set) - self.has_wild_rows
        return Estimate(self.e_in, self.by_set[:end], self.weights[:end], self.correction)

    @property
    def limit(self) -> float:
        """Return the error with unlimited rows.

        With d weights on N rows, E_in is about σ²(1 - d/N) and E_out about σ²(1 + d/N). Both
        tend to their midpoint.
        """
        return (min(self.e_in, self.e_out) + self.e_out) / 2

    def gain_over(self, other: Estimate) -> Difference:
        return difference(other.by_set, self.by_set, self.weights)


def estimate(candidates: list[Candidate], choice: Choice, e_in: float | None = None) -> Estimate:
    """Return the errors of the choice. Give `e_in` if it is known, to save a pass."""
    winner = candidates[choice.candidate]
    assert winner.scores is not None
    problem, prepared = winner.feature_set.problem, winner.feature_set.prepared
    if e_in is None:
        fit = winner.paths[FINAL][[choice.point]]
        e_in = float(errors_on(problem, prepared.task.scoring, prepared.scheme.given, fit)[0])
    own, shares = winner.scores.by_set[:, choice.point], choice.weights / choice.weights.sum()
    changes = choice.by_set - own
    if prepared.scheme.is_resampled:
        changes *= _adjustment(candidates, float(shares @ changes), float(shares @ own) - e_in)
    found = Estimate(e_in, own + changes, choice.weights, float(shares @ changes))
    if not len(prepared.scheme.wild_rows):
        return found
    return _with_wild_rows(found, prepared, out_of_fold(winner, choice.point))


def _adjustment(candidates: list[Candidate], optimism: float, overfit: float) -> float:
    """Return the multiple of the bootstrap's optimism that E_out adds: from 0 to 2."""
    if not optimism > 0:
        return 0.0
    problem = candidates[0].feature_set.problem
    is_wide = (
        max(one.feature_set.problem.n_terms for one in candidates) >= problem.row_counts[FINAL]
    )
    # E_out and E_in close in on their midpoint as 1/N, and a fold has fewer rows than the model.
    totals = problem.total_weights
    shortfall = totals[FINAL] / totals[1:].mean() - 1 if problem.n_fits > 1 else 0.0
    pessimism = max(0.0, shortfall * overfit / 2)
    return float(max(0.0, 1 + is_wide - pessimism / optimism))


def out_of_fold(winner: Candidate, point: int) -> Floats:
    """Return outputs × rows: what the fits that held each row out predict, or NaN if none did."""
    prepared = winner.feature_set.prepared
    if winner.left_out is not None:
        predictor = winner.left_out[point].copy()
    elif prepared.scheme.is_leave_one_out:
        fit = winner.paths[FINAL][point : point + 1]
        predictor = left_out_predictor(winner.solver, prepared.scheme, fit)[0]
    else:
        problem = _scoring_wild_rows(winner.feature_set.problem, prepared)
        predictor = held_out_predictor(problem, winner.paths, point)
    return prepared.restored(predictor[:, : prepared.n_rows])


def constant_estimate(feature_set: FeatureSet, weights: Floats, seed: int) -> Estimate:
    """Return the errors of a constant that is learned in each fold, on the sets with `weights`.

    It has no E_in. Under leave-one-out it is learned in ten folds, which for a constant differs
    little.
    """
    problem, prepared = feature_set.problem, feature_set.prepared
    scheme, scoring = prepared.scheme, prepared.task.scoring
    is_plain = scheme.real_blocks is None and not (scheme.is_leave_one_out or len(scheme.wild_rows))
    if is_plain and problem.loss.is_quadratic and scoring == "loss":
        by_set = mean_scores(problem).by_set[:, 0]
        return Estimate(np.nan, by_set, weights[: len(by_set)])
    if prepared.examples is not None:  # a stream would need a pass to learn what it knows already
        problem = problem.select(np.arange(0))
    if scheme.is_leave_one_out:
        rows = problem.in_memory.rows[: prepared.n_rows]
        classes = None if prepared.task.classes is None else rows.y.astype(np.intp)
        ten = shuffled_folds(Layout(len(rows), classes), None, np.random.default_rng(seed))
        design = InMemory(replace(rows, row_blocks=ten.row_blocks))
        problem = Problem(design, problem.loss, ten.folds, problem.is_scaled)
    elif problem.intercept != "free" or scheme.real_blocks is not None:
        folds = replace(problem.folds, train=problem.folds.train * scheme.given)
        problem = replace(problem, folds=folds, intercept="free")
    by_fit = zip(problem.folds.train, problem.null_intercepts, strict=True)
    paths, predictor = [_constant(problem, prepared, *one) for one in by_fit], None
    if scheme.is_leave_one_out:
        predictor = held_out_predictor(problem, paths, 0)
        scores = left_out_scores(problem, scheme, scoring, predictor[None])
    else:
        scores = held_out_scores(problem, scoring, paths)
    found = Estimate(np.nan, scores.by_set[:, 0], weights[: len(scores.by_set)])
    if not len(scheme.wild_rows):
        return found
    if predictor is None:
        predictor = held_out_predictor(_scoring_wild_rows(problem, prepared), paths, 0)
    return _with_wild_rows(found, prepared, prepared.restored(predictor[:, : prepared.n_rows]))


def constant_path(feature_set: FeatureSet) -> Path:
    """Return the best constant for all of the given rows."""
    problem, prepared = feature_set.problem, feature_set.prepared
    return _constant(
        problem, prepared, prepared.scheme.given, problem.constant(prepared.scheme.given)
    )


def _constant(problem: Problem, prepared: Prepared, copies: Floats, intercepts: Floats) -> Path:
    """Return the path of these intercepts, or under absolute error, of the rows' median."""
    if prepared.task.scoring == "mae" and prepared.examples is not None:
        design = problem.in_memory
        weights = design.sample_weight * copies[design.row_blocks]
        median = row_medians(design.y[None, weights > 0], weights[weights > 0])
        intercepts = intercepts if design.has_offset else problem.loss.link.predictor(median)
    nothing = np.zeros(0, dtype=np.intp), np.zeros((1, problem.loss.n_outputs, 0))
    return Path(np.zeros(1), *nothing, intercepts[None], np.zeros(1))


def _scoring_wild_rows(problem: Problem, prepared: Prepared) -> Problem:
    """Return the problem with the wild rows back in the held-out sets that they came from."""
    scheme = prepared.scheme
    if not len(scheme.wild_rows):
        return problem
    test = problem.folds.test.copy()
    test[scheme.wild_sets, scheme.row_blocks[scheme.wild_rows]] = 1
    return replace(problem, folds=replace(problem.folds, test=test))


def _with_wild_rows(found: Estimate, prepared: Prepared, predictor: Floats) -> Estimate:
    examples, task, rows = prepared.examples, prepared.task, prepared.scheme.wild_rows
    assert examples is not None
    y, weights = examples.y[rows], examples.weights[rows] / len(prepared.signs)  # as in the fit
    error = mean_errors(task.loss, task.scoring, predictor[None, :, rows], y, weights)
    by_set = np.append(found.by_set, np.fmin(error, 1e150))
    return replace(
        found, by_set=by_set, weights=np.append(found.weights, weights.sum()), has_wild_rows=True
    )
