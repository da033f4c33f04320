"""What the user should know about a fit, a sentence or two for each thing."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np

from leanfit.errors import ConvergenceWarning, Message, Parameter, listed
from leanfit.fitting.bound_notes import bound_notes
from leanfit.fitting.candidates import Candidate
from leanfit.fitting.settings import Settings
from leanfit.problem.folds import FINAL


def fit_warnings(candidates: list[Candidate], winner: Candidate, point: int) -> list[str]:
    """Return what is wrong with the fit itself, and raise each as a Python warning too."""
    found = list(_separation(winner, point)) or list(_missed_tol(candidates))
    for warning in found:
        warnings.warn(warning, ConvergenceWarning, stacklevel=6)
    return found


def fit_notes(settings: Settings, winner: Candidate, point: int) -> list[str]:
    return [
        *_degenerate(winner),
        *_absent_classes(winner),
        *winner.notes(settings, point),
        *bound_notes(settings, winner, point),
    ]


def _missed_tol(candidates: list[Candidate]) -> Iterator[str]:
    convex = [one for one in candidates if one.has_duality_gaps]
    gap = np.concatenate([[0], *(path.gaps for one in convex for path in one.paths)]).max()
    tol = candidates[0].feature_set.problem.tol
    if not gap <= tol:
        yield Message(
            f"A fit stopped at a duality gap of {gap:.1e}, which is above ",
            Parameter("tol", tol, "g"),
            ". Regularize more, standardize the columns, or raise ",
            Parameter("tol"),
            ".",
        )


def _separation(winner: Candidate, point: int) -> Iterator[str]:
    if winner.feature_set.prepared.task.is_survival and _is_unbounded(winner, point):
        yield (
            "A column puts the events in order, wholly or in part, so without a penalty no "
            "weights are best: they grow without bound. Add a penalty, however small."
        )
    if winner.feature_set.prepared.task.has_probabilities and winner.is_separated(point):
        yield (
            "The classes are separable, wholly or in part, so without a penalty no weights are "
            "best: they grow without bound. Add a penalty, however small, such as ridge."
        )


def _is_unbounded(winner: Candidate, point: int) -> bool:
    """Return whether an unpenalized fit found no dual point, or left no loss."""
    path, tol = winner.paths[FINAL], winner.feature_set.problem.tol
    return not path.alphas[point] and (path.gaps[point] > tol or winner.fits_every_row(point))


def _degenerate(winner: Candidate) -> Iterator[str]:
    problem, n_terms = winner.feature_set.problem, winner.feature_set.encoding.n_terms
    variances = problem.block_variances.means_and_variances(problem.folds.train[:1])[1][FINAL]
    if not variances[problem.n_terms :].any():
        yield "The target is constant, so there is nothing to explain."
    if not problem.scaling.is_live[FINAL, :n_terms].any():
        has_unused = winner.feature_set.encoding.schema.ignored
        cause = "No column makes a term that varies" if has_unused else "Every column is constant"
        yield f"{cause}, so the model is its intercept alone."


def _absent_classes(winner: Candidate) -> Iterator[str]:
    prepared, problem = winner.feature_set.prepared, winner.feature_set.problem
    if (classes := prepared.task.classes) is None:
        return
    is_absent = (problem.class_shares == 0).any(axis=0)
    if prepared.scheme.is_leave_one_out and prepared.examples:
        is_absent |= np.bincount(prepared.examples.y.astype(np.intp), minlength=len(classes)) == 1
    if len(rare := classes[is_absent].tolist()):
        yield (
            f"Some training folds have no row of class {listed(map(repr, rare), len(rare))}."
            + " A fold of N rows gives such a class the probability 1/(N+1)."
            * (not problem.loss.is_quadratic)
        )
