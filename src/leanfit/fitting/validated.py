"""What validation found, as the model keeps it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from leanfit.arrays import Floats
from leanfit.fitting.candidates import Candidate
from leanfit.fitting.checks.shifts import shifts
from leanfit.fitting.estimate import Estimate, constant_estimate, estimate
from leanfit.fitting.preparing import Prepared
from leanfit.fitting.settings import Settings
from leanfit.model.model import CandidateCurve, Outcomes, Validated
from leanfit.problem.folds import FINAL
from leanfit.validation.intervals import Uncertainty, difference, e_out_interval
from leanfit.validation.scoring import row_errors
from leanfit.validation.selection import Choice


def validated(
    settings: Settings,
    candidates: list[Candidate],
    choice: Choice,
    outcomes: Outcomes | None,
    e_in: float,
) -> tuple[Validated, float | None]:
    """Return what validation found, and the E_out of a constant if there is any E_out."""
    winner = candidates[choice.candidate]
    assert winner.scores is not None
    prepared = winner.feature_set.prepared
    scheme = prepared.scheme
    name = scheme.name
    if scheme.is_leave_one_out and scheme.sources is None and not winner.is_left_out_exactly:
        name = f"approximate {name}"
    has_rivals = len(candidates) > 1 or len(winner.paths[FINAL]) > 1
    shares = _kept_shares(winner, choice.point)
    alike = (one for one in candidates if one.has_duality_gaps == winner.has_duality_gaps)
    cleaned_alike = (one for one in candidates if one.feature_set.prepared is prepared)
    chosen = Validated(
        name,
        tuple(_curve(one, winner) for one in cleaned_alike),
        choice.point,
        winner.scores.best,
        winner.scores.one_se,
        None,
        None,
        f"{name}: {scheme.method}" if has_rivals else name,
        np.flatnonzero(shares),
        shares[shares > 0],
        float(np.concatenate([path.gaps for one in alike for path in one.paths]).max()),
    )
    if not choice.weights.any():  # a lone held-out row has none to choose for it
        return chosen, None
    found = estimate(candidates, choice, e_in)
    constant = constant_estimate(candidates[0].feature_set, found.weights, settings.seed)
    return replace(
        chosen,
        e_out=found.e_out,
        interval=interval_of(prepared, found, outcomes),
        gain=found.gain_over(constant),
        shifts=shifts(settings, winner, choice.point, outcomes),
        without_wild_rows=(found.tame.e_out, constant.tame.e_out) if found.has_wild_rows else None,
    ), constant.e_out


def _curve(candidate: Candidate, winner: Candidate) -> CandidateCurve:
    scores, encoding, behind = candidate.scores, candidate.feature_set.encoding, None
    assert scores is not None
    assert winner.scores is not None
    if candidate is not winner:
        own, best = (one.by_set[:, one.best] for one in (scores, winner.scores))
        behind = difference(own, best, scores.weights)
    errors = candidate.alphas, scores.errors, scores.standard_errors
    name, is_chosen = candidate.penalty.name, candidate is winner
    own_terms = encoding.degree, encoding.n_terms
    return CandidateCurve(name, *own_terms, *errors, is_chosen, behind, candidate.relax)


def interval_of(
    prepared: Prepared, found: Estimate, outcomes: Outcomes | None
) -> tuple[float, float] | None:
    """Return the interval by held-out rows, or by sets if the rows are absent or dependent."""
    task, scheme = prepared.task, prepared.scheme
    by_row = None
    if outcomes and task.scoring != "auc" and task.loss.is_row_sum:
        by_row = _by_row(prepared, outcomes, found.has_wild_rows)
    by_set = None
    if by_row is None or not scheme.has_independent_rows:
        by_set = Uncertainty.of(found.by_set, found.weights)
    widest = max(filter(None, [by_row, by_set]), key=lambda one: one.margin, default=None)
    if widest is None:
        return None
    low, high = e_out_interval(
        found.e_out,
        found.e_in,
        found.correction,
        widest._replace(n_rows=by_row.n_rows if by_row else prepared.n_rows),
        is_rate=task.scoring in ("error-rate", "auc", "c-index"),
        least_mistake=0.0 if task.classes is None else math.log(2),
    )
    if found.has_wild_rows:  # new rows may have no wild cell at all
        tame = interval_of(prepared, found.tame, outcomes) or (low, high)
        return min(low, tame[0]), max(high, tame[1])
    return low, high


def _by_row(prepared: Prepared, outcomes: Outcomes, has_wild_rows: bool) -> Uncertainty | None:
    """Return the uncertainty of the held-out rows' errors. A row and its copies count as one."""
    task, distinct = prepared.task, prepared.scheme.distinct
    is_held = ~np.isnan(outcomes.predictor[0])
    is_held[prepared.scheme.wild_rows] = has_wild_rows
    held = slice(None) if distinct is None and is_held.all() else np.flatnonzero(is_held)
    weights = outcomes.weights[held]
    if distinct is not None:
        _, first, members = np.unique(distinct[held], return_index=True, return_inverse=True)
        held, weights = (
            np.flatnonzero(is_held)[first],
            np.bincount(members, weights).astype(np.float64),
        )
    errors = row_errors(task.loss, task.scoring, outcomes.predictor[:, held], outcomes.y[held])
    return Uncertainty.of(np.fmin(errors, 1e150, out=errors), weights)


def _kept_shares(winner: Candidate, point: int) -> Floats:
    """Return each term's share of the folds. Under leave-one-out the final fit stands for them."""
    paths = winner.paths[1:] or winner.paths
    counts = np.zeros(winner.feature_set.problem.n_terms)
    for path in paths:
        counts[path.columns] += path.coef[point].any(axis=0)
    return counts[: winner.feature_set.encoding.n_terms] / len(paths)
