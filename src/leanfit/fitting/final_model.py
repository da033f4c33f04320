"""From the candidates and the choice among them, to the model that the user keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leanfit import progress
from leanfit.fitting.candidates import Candidate
from leanfit.fitting.estimate import out_of_fold
from leanfit.fitting.loss_advice import loss_advice
from leanfit.fitting.notes import fit_notes, fit_warnings
from leanfit.fitting.part_stds import part_stds
from leanfit.fitting.path_statistics import constant_e_in, measure
from leanfit.fitting.preparing import Prepared
from leanfit.fitting.settings import Settings
from leanfit.fitting.validated import validated
from leanfit.model.model import Model, Outcomes
from leanfit.model.offsets import offset_moments, offset_roles, offset_sums
from leanfit.model.task import Task
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.solvers.smoothing import certified
from leanfit.validation.held_out import fitted_predictor
from leanfit.validation.selection import Choice


def final_model(settings: Settings, candidates: list[Candidate], choice: Choice | None) -> Model:
    """Return the model at the choice, or with none, at the last point of the one candidate."""
    progress.report("Summing up")
    chosen = choice.candidate if choice else 0
    point = choice.point if choice else len(candidates[chosen].paths[FINAL]) - 1
    warnings = fit_warnings(candidates, candidates[chosen], point)  # of the solvers' own gaps
    candidates = [
        replace(one, paths=certified(one.solver.problem, one.paths)) for one in candidates
    ]
    winner = candidates[chosen]
    prepared, encoding, problem = (
        winner.feature_set.prepared,
        winner.feature_set.encoding,
        winner.feature_set.problem,
    )
    path = _with_own_intercept(replace(winner.paths[FINAL], alphas=winner.alphas), encoding.n_terms)
    measures = measure(winner)
    outcomes = _outcomes(winner, point)
    moments = problem.block_variances.means_and_variances(prepared.scheme.given[None])
    means, variances = (by_term[0, path.columns] for by_term in moments)
    measures = replace(measures, part_stds=part_stds(winner.feature_set, path, means))
    found = constant_error = None
    if choice:
        e_in = float(measures.e_in[point])
        found, constant_error = validated(settings, candidates, choice, outcomes, e_in)
    model = Model(
        settings.kept(),
        prepared.task,
        encoding,
        winner.penalty,
        path,
        point,
        measures,
        np.sqrt(variances),
        prepared.n_rows,
        constant_e_in(winner) if constant_error is None else constant_error,
        (*prepared.notes, *fit_notes(settings, winner, point)),
        found,
        outcomes,
        warnings=tuple(warnings),
        target_range=_target_range(prepared.task, outcomes),
        term_means=means,
        offset_moments=_offset_moments(settings, prepared),
    )
    return replace(model, advice=tuple(loss_advice(model, winner)))


def _with_own_intercept(path: Path, n_terms: int) -> Path:
    """Move a penalized intercept, which was fitted as one more term, back to its place."""
    if n_terms not in path.columns[-1:]:
        return path
    coef, intercepts = path.coef[:, :, :-1], path.coef[:, :, -1].copy()
    return replace(path, columns=path.columns[:-1], coef=coef, intercepts=intercepts)


def _outcomes(winner: Candidate, point: int) -> Outcomes | None:
    problem, prepared = winner.feature_set.problem, winner.feature_set.prepared
    scheme, examples = prepared.scheme, prepared.examples
    if examples is None:
        return None
    if scheme.validates:
        predictor = out_of_fold(winner, point)
    else:
        fitted = fitted_predictor(problem, winner.paths[FINAL][[point]])
        predictor = prepared.restored(fitted[:, : prepared.n_rows])
    rows = examples.y, examples.weights, predictor
    return Outcomes(*rows, scheme.validates, examples.positions, examples.n_passed)


def _offset_moments(settings: Settings, prepared: Prepared) -> tuple[tuple[float, float], ...]:
    if (examples := prepared.examples) is None:
        return ()  # a stream's come from its first pass
    return offset_moments(offset_sums(offset_roles(settings), examples.table, examples.weights))


def _target_range(task: Task, outcomes: Outcomes | None) -> tuple[float, float] | None:
    if outcomes is None or task.target_names or task.is_survival or task.classes is not None:
        return None
    targets = task.targets(outcomes.y)
    return float(targets.min()), float(targets.max())
