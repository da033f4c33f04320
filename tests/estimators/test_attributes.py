"""What a fitted estimator holds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import TASKS, Objective, draw, estimator, weights_of, with_ones
from scipy import sparse

from leanfit import Classifier, Regressor


@pytest.mark.parametrize(
    ("task", "coef", "intercept", "by_point"),
    [
        ("regression", (5,), (), ()),
        ("logistic", (1, 5), (1,), ()),
        ("signs", (1, 5), (1,), ()),
        ("multinomial", (3, 5), (3,), (3,)),
        ("one-against-rest", (3, 5), (3,), (3,)),
    ],
)
def test_shapes(task, coef, intercept, by_point):
    model = estimator(task, penalty="lasso", alpha=[0.3, 0.1], cv=3).fit(*draw(task))
    path, validation = model.path_, model.validation_
    assert (model.coef_.shape, np.shape(model.intercept_)) == (coef, intercept)
    assert (path.coefs.shape, path.intercepts.shape) == ((2, *by_point, 5), (2, *by_point))
    for curve in (path.alphas, path.textbook_lambdas, path.gaps, path.effective_df):
        assert curve.shape == (2,)
    for curve in (validation.errors, validation.standard_errors, validation.train_errors):
        assert curve.shape == (2,)
    assert (validation.predictions.shape, validation.selection_frequency.shape) == ((40,), (5,))
    is_used = np.atleast_2d(model.coef_).any(axis=0)
    assert model.selected_terms_ == [f"x{j}" for j in np.flatnonzero(is_used)]


@pytest.mark.parametrize("task", TASKS[:3])
@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elastic-net"])
def test_each_point_of_the_path_is_the_fit_at_its_alpha(task, penalty):
    X, y = draw(task)
    model = estimator(task, penalty=penalty, cv=3).fit(X, y)
    path, chosen, objective = model.path_, model.alpha_, Objective(model, X, y)
    assert (np.diff(path.alphas) < 0).all()
    assert path.gaps.max() <= model.validation_.worst_gap <= 1e-8
    for point in (3, 40, len(path) - 1):
        alpha = path.alphas[point]
        there, alone = model.at(alpha), estimator(task, penalty=penalty, alpha=alpha).fit(X, y)
        assert_allclose(weights_of(there), weights_of(alone), atol=1e-7)
        assert_array_equal(there.coef_.ravel(), path.coefs[point].ravel())
        assert_array_equal(there.intercept_, path.intercepts[point])
        assert (there.alpha_, there.gap_) == (alpha, path.gaps[point])
        assert there.summary().e_in == pytest.approx(objective.error(weights_of(there)))
        assert path.textbook_lambdas[point] == pytest.approx(alone.summary().textbook_lambda)
        dimension = objective.dimension(weights_of(there), alpha)
        assert path.effective_df[point] == pytest.approx(dimension)
    assert model.alpha_ == chosen


def test_at_takes_an_alpha_as_printed_and_refuses_one_off_the_path():
    model = Regressor(penalty="lasso").fit(*draw())
    alpha = model.path_.alphas[9]
    assert model.at(float(f"{alpha:g}")).alpha_ == alpha
    assert model.at(alpha).summary().e_out == model.validation_.errors[9]
    for wrong in (alpha * 1.01, -1, np.nan, np.inf, "best"):
        with pytest.raises(ValueError, match=r"no point"):
            model.at(wrong)


def test_the_views_cannot_change_the_model():
    X, y = draw()
    model = Regressor(alpha=[1, 0.1]).fit(X, y)
    path, validation, expected = model.path_, model.validation_, model.summary()
    for values in (path.alphas, path.coefs, path.intercepts, path.effective_df, validation.errors):
        values *= 0
    assert model.summary() == expected
    assert model.at(1).coef_.any()


@pytest.mark.parametrize("basis", ["legendre", "monomial", "rank"])
def test_the_prediction_is_the_term_matrix_times_the_weights(basis):
    X, y = draw(n_columns=2)
    model = Regressor(alpha=0.1, degree=3, basis=basis, interactions=True).fit(X, y)
    Z = model.term_matrix(X)
    assert Z.shape == (40, len(model.terms_))
    assert_allclose(model.predict(X), Z @ model.coef_ + model.intercept_)
    assert_allclose(Regressor(alpha=0.1).fit(Z, y).coef_, model.coef_)


def test_the_term_matrix_is_the_callers_own_and_stays_sparse():
    X, y = draw()
    model = Regressor(alpha=0.1).fit(X, y)
    assert not np.shares_memory(model.term_matrix(X), X)
    assert sparse.issparse(model.term_matrix(sparse.csr_array(X)))


@pytest.mark.parametrize("task", TASKS[1:3])
def test_probabilities(task):
    X, y = draw(task)
    model = Classifier(alpha=0.1).fit(X, y)
    assert_allclose(model.decision_function(X), np.squeeze(with_ones(X) @ weights_of(model).T))
    probabilities = model.predict_proba(X)
    assert_allclose(np.log(probabilities), model.predict_log_proba(X))
    assert model.summary().e_in == pytest.approx(-np.log(probabilities[np.arange(40), y]).mean())


def test_regression_on_signs_has_no_probabilities_and_scores_by_error_rate():
    X, y = draw("signs")
    model = Classifier(loss="squared", alpha=0.1).fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert_allclose(model.decision_function(X), Regressor(alpha=0.1).fit(X, 2 * y - 1).predict(X))
    assert model.summary().e_in == pytest.approx(1 - model.score(X, y))
