"""Paths along alpha: at the amounts that were given, or at those that a search finds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leanfit.arrays import Floats
from leanfit.fitting.alpha_search import Curve, extended, search
from leanfit.fitting.candidates.base import Candidate, scored
from leanfit.fitting.degrees import is_costly
from leanfit.fitting.settings import Settings
from leanfit.problem.folds import FINAL
from leanfit.solvers.amounts import is_limit, solve_at
from leanfit.solvers.grid import brief_alphas, default_alphas

_RELAXED_POINTS_A_DECADE = 20


def along_alphas(settings: Settings, blank: Candidate, time_share: float) -> Candidate:
    feature_set = blank.feature_set
    if settings.amount is not None:
        name, values = settings.amount
        paths = solve_at(blank.solver, name, values)
        blank.solver.release()
        limits = is_limit(blank.solver, name, paths[FINAL])
        return scored(replace(blank, paths=paths, is_limit=limits))
    found = _searched(blank, is_costly(settings, feature_set.prepared, feature_set.encoding))
    if not settings.blends or not blank.solver.regularizer.l1_ratio:
        return found
    # A relaxed fit is best at a larger alpha than the search closed in on, and jumps with alpha.
    top, bottom = found.alphas[[0, -1]]
    count = 1 + round(_RELAXED_POINTS_A_DECADE * np.log10(top / bottom))
    return (
        found if len(found.alphas) >= count else _at_alphas(blank, np.geomspace(top, bottom, count))
    )


def unpenalized(settings: Settings, blank: Candidate, time_share: float) -> Candidate:
    return _at_alphas(blank, np.zeros(1))


def _at_alphas(blank: Candidate, alphas: Floats) -> Candidate:
    return scored(replace(blank, paths=solve_at(blank.solver, "alpha", alphas)))


def _searched(blank: Candidate, is_brief: bool) -> Candidate:
    """Return the candidate on alphas of leanfit's own choosing."""
    solver = blank.solver
    grid = brief_alphas(solver) if is_brief else default_alphas(solver)
    if not blank.feature_set.prepared.scheme.validates:
        return _at_alphas(blank, grid)
    found: list[Candidate] = []

    def validate(alphas: Floats) -> Curve:
        found[:] = [_at_alphas(blank, alphas)]
        assert found[0].scores is not None
        return Curve.of(found[0].paths, found[0].scores)

    curve = (
        extended(solver, validate(grid), validate) if is_brief else search(solver, grid, validate)
    )
    solver.release()
    if curve.scores is found[0].scores:
        return found[0]  # which may have kept its leave-one-out predictions
    return replace(blank, paths=curve.take_paths(), scores=curve.scores)
