"""A gap is an upper bound on the true excess, or it is infinite, in the final fit and each fold."""

import os
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hard_problems import SLACK, excesses_and_gaps, hard_problem, paths_of
from numpy.testing import assert_allclose
from oracle import Objective, draw, estimator, weights_of
from scipy import sparse

from leanfit import Classifier, Regressor
from leanfit.errors import ConvergenceWarning
from leanfit.penalties import L1, L2
from leanfit.solvers import select
from leanfit.solvers.gram import GramActiveSet
from leanfit.solvers.proximal_newton import ProximalNewton
from leanfit.solvers.working_set import WorkingSet

ONCE_FALSE = 114, 322, 484, 656, 841, 1462, 1607  # seeds at which rounding can hide an excess


@pytest.mark.parametrize("seed", [*range(int(os.environ.get("HARD_PROBLEMS", "40"))), *ONCE_FALSE])
def test_no_gap_of_a_random_hard_problem_is_below_its_excess(seed, monkeypatch):
    hard = hard_problem(seed)
    paths, has_warned = paths_of(hard, monkeypatch)
    excesses, gaps = excesses_and_gaps(hard, paths)
    assert (gaps >= 0).all()
    assert not np.isnan(excesses).all()
    assert not (excesses > gaps * (1 + 1e-6) + SLACK).any()
    assert has_warned or gaps.max() <= hard.model.tol


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copy", ["within 1e-11", "in single precision"])
@pytest.mark.parametrize("penalty", [L1, L2])
@pytest.mark.parametrize("task", ["regression", "logistic"])
def test_free_terms_that_all_but_copy_each_other_fit_as_their_difference(
    task, penalty, copy, storage
):
    a, b, u, noise = np.random.default_rng(0).normal(size=(4, 40))
    twin = a + 1e-11 * u if copy == "within 1e-11" else a.astype(np.float32).astype(float)
    u = (twin - a) / (twin - a).std()
    y = a + b + u + noise if task == "regression" else 1 * (a + b + u + 3 * noise > 0)
    found, wanted = (
        estimator(task, penalty=penalty(factors=[0, 0, 1]), alpha=0.01, cv=2, tol=1e-7).fit(X, y)
        for X in (storage(np.column_stack([a, twin, b])), np.column_stack([a, u, b]))
    )
    assert found.summary().e_aug == pytest.approx(wanted.summary().e_aug, rel=1e-4)
    assert_allclose(found.validation_.errors, wanted.validation_.errors, rtol=1e-3)


@pytest.mark.parametrize("method", [WorkingSet, ProximalNewton])
@pytest.mark.parametrize("factor", [0, 1])
@pytest.mark.parametrize("size", [1e7, 1e12])
def test_a_wild_cell_does_not_hide_its_columns_gradient(size, factor, method, monkeypatch):
    """The wild row is classified so surely at the optimum that it counts for nothing."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = 1 * (2 * X[:, 0] + X[:, 1] + rng.logistic(size=200) > 0)
    model = Classifier(penalty=L2(factors=[factor, 1, 1]), alpha=0.01, standardize=False, cv=None)
    X[0, 0], y[0] = 100, 1
    rival = weights_of(model.fit(X, y))
    X[0, 0] = size
    monkeypatch.setattr(select, "METHODS", [method])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(X, y)
    objective = Objective(model, X, y)
    excess = objective(weights_of(model), 0.01) - objective(rival, 0.01)
    assert excess <= model.gap_ + SLACK
    assert size > 1e7 or model.gap_ <= model.tol


def spoil(monkeypatch, change):
    solve = GramActiveSet.solve
    monkeypatch.setattr(GramActiveSet, "solve", lambda *given: list(map(change, solve(*given))))


def test_a_point_that_is_not_finite_gives_way_to_the_last_that_is(monkeypatch):
    spoil(monkeypatch, lambda path: replace(path, coef=path.coef * [[[1]], [[np.nan]]]))
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        path = Regressor(penalty="lasso", alpha=[0.1, 0.01], cv=2).fit(*draw()).path_
    assert path.coefs[0].any()
    assert (path.coefs[1] == path.coefs[0]).all()
    assert path.gaps[1] == np.inf


def test_a_negative_gap_is_an_internal_error(monkeypatch):
    spoil(monkeypatch, lambda path: replace(path, gaps=path.gaps - 0.87))
    with pytest.raises(AssertionError, match="none can be negative"):
        Regressor(penalty="lasso", alpha=0.1).fit(*draw())


@pytest.mark.parametrize("n_terms", [45, 200])
def test_a_wide_lasso_that_all_but_interpolates_has_a_dimension(n_terms):
    model = Regressor(penalty="lasso", alpha=1e-11).fit(*draw("regression", 20, n_terms))
    assert model.summary().effective_df == 19
