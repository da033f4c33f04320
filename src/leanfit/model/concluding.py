"""From the contenders and the choice among them, to the model that the user keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats
from leanfit.model.contenders import Contender
from leanfit.model.measuring import measure
from leanfit.model.model import Candidate, Model, Outcomes, Validated
from leanfit.model.notes import fit_notes
from leanfit.model.settings import Settings
from leanfit.problem.folds import FINAL
from leanfit.problem.path import Path
from leanfit.problem.penalty import L0
from leanfit.validation.held_out import fitted_predictor, held_out_predictor
from leanfit.validation.interval import e_out_interval
from leanfit.validation.leave_one_out import is_exact, left_out_predictor
from leanfit.validation.scoring import row_errors
from leanfit.validation.selection import Choice


def conclude(settings: Settings, contenders: list[Contender], choice: Choice | None) -> Model:
    """With no choice made, the one contender's last point stands."""
    progress.report("Summing up")
    winner = contenders[choice.contender if choice else 0]
    point = choice.point if choice else len(winner.paths[FINAL]) - 1
    prepared, encoding, problem = winner.stage.prepared, winner.stage.encoding, winner.stage.problem
    path = _with_own_intercept(replace(winner.paths[FINAL], alphas=winner.alphas), encoding.n_terms)
    measures, constant_error = measure(winner)
    outcomes = _outcomes(winner, point)
    variances = problem.cell_spreads.spreads(prepared.scheme.given[None])[1][0]
    return Model(
        settings.without_functions(),
        prepared.task,
        encoding,
        winner.penalty,
        path,
        point,
        measures,
        np.sqrt(variances[path.columns]),
        prepared.n_rows,
        constant_error,
        (*prepared.notes, *fit_notes(settings, contenders, winner, point)),
        _validated(contenders, choice, outcomes, measures.e_in[point]) if choice else None,
        outcomes,
    )


def _with_own_intercept(path: Path, n_terms: int) -> Path:
    """A penalized intercept was fitted as the weight of one more term."""
    if n_terms not in path.columns[-1:]:
        return path
    weights, intercepts = path.weights[:, :, :-1], path.weights[:, :, -1].copy()
    return replace(path, columns=path.columns[:-1], weights=weights, intercepts=intercepts)


def _outcomes(winner: Contender, point: int) -> Outcomes | None:
    problem, prepared = winner.stage.problem, winner.stage.prepared
    scheme, examples = prepared.scheme, prepared.examples
    if examples is None:
        return None
    fit = winner.paths[FINAL][point : point + 1]
    if winner.left_out is not None:
        predictor = winner.left_out[point].copy()
    elif scheme.is_leave_one_out:
        predictor = left_out_predictor(winner.solver, scheme, fit)[0]
    elif scheme.validates:
        predictor = held_out_predictor(problem, winner.paths, point)
    else:
        predictor = fitted_predictor(problem, fit)
    rows = examples.y, examples.weights, predictor[:, : prepared.n_rows]
    return Outcomes(*rows, scheme.validates, examples.positions, examples.n_passed)


def _validated(
    contenders: list[Contender], choice: Choice, outcomes: Outcomes | None, e_in: float
) -> Validated:
    winner = contenders[choice.contender]
    assert winner.scores is not None
    task, scheme = winner.stage.prepared.task, winner.stage.prepared.scheme
    rows = None
    if outcomes and task.scoring != "auc":
        held = np.flatnonzero(~np.isnan(outcomes.predictor[0]))
        errors = row_errors(task.loss, task.scoring, outcomes.predictor[:, held], outcomes.y[held])
        rows = np.fmin(errors, 1e150), outcomes.weights[held]
    is_subset, name = isinstance(winner.penalty, L0), scheme.name
    is_stepped = scheme.is_leave_one_out and scheme.sources is None and not is_subset
    if is_stepped and not is_exact(winner.solver, winner.paths[FINAL]):
        name = f"approximate {name}"
    has_rivals = len(contenders) > 1 or len(winner.paths[FINAL]) > 1
    shares = _kept_shares(winner, choice.point)
    alike = (one for one in contenders if isinstance(one.penalty, L0) == is_subset)
    cleaned_alike = (one for one in contenders if one.stage.prepared is winner.stage.prepared)
    interval = e_out_interval(
        choice,
        task.loss,
        task.scoring,
        rows,
        has_independent_rows=scheme.has_independent_rows,
        e_in=float(e_in),
        e_chosen=float(winner.scores.errors[choice.point]),
    )
    return Validated(
        name,
        tuple(_candidate(one, one is winner) for one in cleaned_alike),
        choice.point,
        winner.scores.best,
        winner.scores.one_se,
        choice.e_out,
        interval,
        f"{name}: {scheme.method}" if has_rivals else name,
        np.flatnonzero(shares),
        shares[shares > 0],
        float(max(path.gaps.max() for one in alike for path in one.paths)),
    )


def _candidate(contender: Contender, is_chosen: bool) -> Candidate:
    scores, encoding = contender.scores, contender.stage.encoding
    assert scores is not None
    curve = contender.alphas, scores.errors, scores.standard_errors
    return Candidate(contender.penalty.name, encoding.degree, encoding.n_terms, *curve, is_chosen)


def _kept_shares(winner: Contender, point: int) -> Floats:
    """Leave-one-out makes no fits of its own, so there the fit on all rows speaks for them."""
    paths = winner.paths[1:] or winner.paths
    counts = np.zeros(winner.stage.problem.n_terms)
    for path in paths:
        counts[path.columns] += path.weights[point].any(axis=0)
    return counts[: winner.stage.encoding.n_terms] / len(paths)
