"""Wide tables, on which most terms are only screened, and in single precision."""

import numpy as np
import pytest
from oracle import Objective, draw, estimator
from scipy import linalg

from leanfit import blas, penalties
from leanfit.solvers.kernels import screening
from leanfit.solvers.working_set import check, follower, solver


@pytest.mark.parametrize("in_cache", [0, np.inf])
@pytest.mark.parametrize("deviation", [0.1, 100])
@pytest.mark.parametrize(
    ("task", "penalty"),
    [("regression", "lasso"), ("regression", penalties.Elastic(0.3)), ("multinomial", "lasso")],
)
def test_no_term_violates_the_kkt_conditions_at_any_point(
    task, penalty, deviation, in_cache, monkeypatch
):
    monkeypatch.setattr(solver, "_IN_CACHE", in_cache)
    monkeypatch.setattr(check, "_DEVIATION", deviation)
    monkeypatch.setattr(follower, "_WATCHED", 0.99)  # so that the screen finds violators
    X, y = draw(task, 61, 700)
    X[:, 5], X[:, 6] = X[:, 0] * (1 + 1e-7 * X[:, 7]), X[:, 1] + 30
    weights, alphas = np.random.default_rng(0).uniform(0.1, 3, len(y)), np.geomspace(1, 0.01, 90)
    model = estimator(task, penalty=penalty, alpha=alphas, cv=2, tol=1e-12).fit(X, y, weights)
    objective, path = Objective(model, X, y, weights), model._fitted.path
    points = np.dstack([path.coefs(X.shape[1]), path.intercepts])
    assert np.count_nonzero(points[-1]) > 30
    assert max(map(objective.violation, points, path.alphas)) < 2e-6


@pytest.mark.parametrize("in_cache", [0, np.inf])
def test_a_search_that_goes_back_between_its_alphas_ends_at_each_optimum(in_cache, monkeypatch):
    monkeypatch.setattr(solver, "_IN_CACHE", in_cache)
    X, y = draw(n_rows=61, n_columns=900)
    X[1:, 3] = 0  # so that it is not live in one fold
    model = estimator(penalty="lasso", cv=3, tol=1e-12).fit(X, y)
    objective, path = Objective(model, X, y), model._fitted.path
    points = np.dstack([path.coefs(X.shape[1]), path.intercepts])
    assert np.ptp(np.diff(np.log(path.alphas))) > 0.3
    assert max(map(objective.violation, points, path.alphas)) < 2e-6
    again = estimator(penalty="lasso", alpha=path.alphas, cv=3, tol=1e-12).fit(X, y)
    assert model.validation_.errors == pytest.approx(again.validation_.errors, rel=1e-6)


def test_every_point_is_as_near_to_the_knots_line_as_is_claimed():
    rng = np.random.default_rng(0)
    for limit in np.geomspace(0.01, 30, 40):
        points, is_knot = rng.normal(size=(10, 5)).cumsum(0).cumsum(0), np.zeros(10, dtype=bool)
        deviation = screening.place_knots(points, limit, is_knot)
        knots, shares = points[is_knot], np.linspace(0, 1, 5001)[:, None, None]
        line = (knots[:-1] + shares * np.diff(knots, axis=0)).reshape(-1, 5)
        nearest = np.linalg.norm(points[:, None] - line, axis=2).min(axis=1)
        assert is_knot[[0, -1]].all()
        assert nearest.max() - 0.01 <= deviation <= limit
    assert is_knot.sum() == 2


@pytest.mark.parametrize("size", [1, 3, 4, 5, 8, 39])
def test_triangular_solves_agree_with_lapack(size):
    rng = np.random.default_rng(size)
    factor, right = rng.normal(size=(41, 41)) + 9 * np.eye(41), rng.normal(size=41)
    expected = linalg.cho_solve((factor[:size, :size], False), right[:size])
    blas.solve_factored(factor, size, right)
    assert right[:size] == pytest.approx(expected, rel=1e-10)
