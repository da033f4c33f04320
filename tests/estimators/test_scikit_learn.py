"""The estimators as citizens of scikit-learn."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from oracle import TASKS, draw, estimator, weights_of
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from leanfit import Classifier, Regressor, bases, penalties


@parametrize_with_checks(
    [
        Regressor(),
        Regressor(penalty="lasso", alpha=0.01, degree=2, basis="rank"),
        Classifier(),
        Classifier(penalty="elastic-net", alpha=0.01),
        Classifier(loss="squared", textbook_lambda=1, penalize_intercept=True),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_parameters_are_keyword_only_and_documented(kind):
    for name, parameter in inspect.signature(kind).parameters.items():
        assert parameter.kind is parameter.KEYWORD_ONLY
        assert name in kind.__doc__ + Regressor.__doc__
    assert not hasattr(kind(), "transform")


def test_a_pipeline_that_scales_is_the_estimator_that_standardizes():
    X, y = draw()
    piped = make_pipeline(StandardScaler(), Regressor(alpha=0.1, standardize=False))
    assert_allclose(cross_val_score(piped, X, y), cross_val_score(Regressor(alpha=0.1), X, y))


def test_a_grid_search_finds_what_the_estimator_does():
    X, y = draw(noise=2)
    grid = {"alpha": [3, 0.3, 0.01], "penalty": ["ridge", penalties.Elastic(0.9)]}
    search = GridSearchCV(Regressor(), grid, cv=KFold(4), scoring="neg_mean_squared_error")
    search.fit(X, y)
    model = Regressor(cv=KFold(4), **grid).fit(X, y)
    assert search.best_params_ == {"alpha": model.alpha_, "penalty": model.penalty_}
    assert -search.best_score_ == pytest.approx(model.validation_.errors.min())


def test_groups_and_weights_are_routed_to_the_inner_validation():
    X, y = draw()
    given = {"groups": np.arange(40) % 8, "sample_weight": np.linspace(0.5, 2, 40)}
    with sklearn.config_context(enable_metadata_routing=True):
        model = Regressor(penalty="ridge").set_fit_request(groups=True, sample_weight=True)
        model.set_score_request(sample_weight=True)
        found = cross_validate(model, X, y, cv=GroupKFold(2), params=given, return_estimator=True)
    train, _ = next(GroupKFold(2).split(X, y, given["groups"]))
    by_hand = clone(model).fit(X[train], y[train], **{k: v[train] for k, v in given.items()})
    assert_array_equal(found["estimator"][0].validation_.errors, by_hand.validation_.errors)
    assert "4-fold cross-validation by group" in by_hand.summary().e_out_method


def test_other_meta_estimators():
    X, y = draw("logistic")
    lasso = Classifier(penalty="lasso", alpha=0.1)
    selected = SelectFromModel(lasso, threshold=1e-9).fit(X, y).get_feature_names_out()
    assert list(selected) == lasso.fit(X, y).selected_terms_
    calibrated = CalibratedClassifierCV(Classifier(loss="squared", alpha=0.1), cv=2).fit(X, y)
    assert calibrated.score(X, y) > 0.6


def test_a_clone_keeps_the_values_and_not_the_fit():
    model = Regressor(
        penalty=penalties.L2(matrix=np.eye(10), toward={"P1(x0)": 1}),
        basis=bases.Legendre((-9, 9)),
        degree=2,
        alpha=[1, 2],
    ).fit(*draw())
    fresh = clone(model)
    assert fresh.get_params() == model.get_params()
    for use in (fresh.summary, lambda: fresh.at(1), lambda: fresh.term_matrix([[1]])):
        with pytest.raises(NotFittedError):
            use()
    assert not hasattr(fresh, "terms_")


@pytest.mark.parametrize("task", TASKS)
def test_a_pickle_predicts_and_reports_the_same(task):
    X, y = draw(task)
    penalty = penalties.L1(penalties.by_degree)
    model = estimator(task, penalty=penalty, degree=2, cv=KFold(3)).fit(X, y)
    loaded = pickle.loads(pickle.dumps(model))
    method = "predict" if task == "regression" else "decision_function"
    assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    assert loaded.summary() == model.summary()
    assert_array_equal(loaded.path_.effective_df, model.path_.effective_df)


def test_a_second_fit_forgets_the_first():
    X, y = draw()
    model = Regressor(cv=3).fit(np.rec.fromarrays(X.T, names="a,b,c,d,e"), y)
    assert list(model.feature_names_in_) == list("abcde")
    model.set_params(alpha=1, cv="auto").fit(X[:, :2], y)
    assert (model.terms_, model.validation_) == (["x0", "x1"], None)
    assert not hasattr(model, "feature_names_in_")


def test_threads_and_cores_change_nothing():
    def fit(job):
        task, n_jobs = job
        model = estimator(task, penalty="elastic-net", cv=4, n_jobs=n_jobs)
        model.fit(*draw(task, 600, 20))
        return np.append(weights_of(model), model.validation_.errors)

    alone = [fit((task, 1)) for task in TASKS[:3]]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(fit, [(task, 3) for task in TASKS[:3]]))
    assert_allclose(np.concatenate(together), np.concatenate(alone), atol=1e-9)
