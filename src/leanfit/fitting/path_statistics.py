"""The training errors and the four amounts, along the winner's path."""

from __future__ import annotations

from leanfit.fitting.candidates import Candidate
from leanfit.fitting.estimate import constant_path
from leanfit.model.model import Measures
from leanfit.problem.folds import FINAL
from leanfit.validation.held_out import errors_on


def measure(winner: Candidate) -> Measures:
    problem, path, prepared = (
        winner.solver.problem,
        winner.paths[FINAL],
        winner.feature_set.prepared,
    )
    scoring, given = prepared.task.scoring, prepared.scheme.given
    e_in = errors_on(problem, scoring, given, path)
    return winner.measures(
        e_in, e_in if scoring == "loss" else errors_on(problem, "loss", given, path)
    )


def constant_e_in(winner: Candidate) -> float:
    """Return the training error of the best constant."""
    prepared, path = winner.feature_set.prepared, constant_path(winner.feature_set)
    scoring, given = prepared.task.scoring, prepared.scheme.given
    return float(errors_on(winner.solver.problem, scoring, given, path)[0])
