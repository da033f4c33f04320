"""Answers that others have published, reached through the public interface."""

import json
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from leanfit import Classifier, Regressor

TEXTBOOK = {"penalty": "ridge", "standardize": False, "penalize_intercept": True}
FIRST_120 = [(np.arange(120), np.arange(120, 200))]
EXACTLY = dict.fromkeys(["x", "y"], float)  # correctly rounded, whatever the version of pandas
NIST = ["norris", "pontius", "longley", "filip", *(f"wampler{k}" for k in range(1, 6))]


def read(shared, source, *tables):
    folder = shared / "reference" / source
    frames = [pd.read_csv(folder / f"{name}.csv", converters=EXACTLY) for name in tables]
    return json.loads((folder / "expected.json").read_text()), *frames


def split(frame):
    return frame.drop(columns="y"), frame["y"]


def error_rates(model, X, y):
    """At each point of the path, strongest first."""
    return [1 - model.at(alpha).score(X, y) for alpha in model.path_.alphas]


@pytest.mark.parametrize("name", NIST)
def test_nist_weights_have_13_digits(shared, name):
    expected, frame = read(shared, "nist", name)
    degree, weights = expected[name]["degree"] or 1, expected[name]["coef"]
    model = Regressor(penalty="none", basis="monomial", degree=degree).fit(*split(frame))
    assert_allclose([model.intercept_, *model.coef_], weights, rtol=1e-13)
    assert model.summary().effective_df == pytest.approx(len(weights) - 1)
    assert model.gap_ <= 1e-8


def test_caltech_weight_decay(shared):
    def transformed(frame):
        a, b = frame["x1"], frame["x2"]
        return np.column_stack([a, b, a * a, b * b, a * b, abs(a - b), abs(a + b)]), frame["y"]

    expected, *frames = read(shared, "caltech-weight-decay", "in", "out")
    train, test = map(transformed, frames)
    published = expected["published"]
    lambdas = [0, *10.0 ** np.array(published["log10_lambda"])]
    model = Classifier(loss="squared", textbook_lambda=lambdas, cv=None, **TEXTBOOK).fit(*train)
    for key, rows in (("Ein", train), ("Eout", test)):
        rates = [published["unregularised"][key], *published[key]]
        assert_allclose(error_rates(model, *rows)[::-1], rates, atol=expected["tolerance"])


@pytest.fixture
def ntu_ridge(shared):
    expected, train, test = read(shared, "ntu-ridge", "train", "test")
    lambdas = 10.0 ** np.array(expected["recomputed"]["log10_lambda"])
    model = Classifier(loss="squared", textbook_lambda=lambdas, **TEXTBOOK)
    return model, split(train), split(test), expected["published"], expected["recomputed"]


def test_ntu_ridge_at_one_lambda(ntu_ridge):
    model, train, test, published, _ = ntu_ridge
    model.set_params(textbook_lambda=published["q13"]["lambda"]).fit(*train)
    assert model.summary().e_in == pytest.approx(published["q13"]["Ein"])
    assert 1 - model.score(*test) == pytest.approx(published["q13"]["Eout"])


def test_ntu_ridge_by_cross_validation(ntu_ridge):
    model, train, test, published, curves = ntu_ridge
    summary = model.set_params(cv=KFold(5)).fit(*train).summary()
    assert_allclose(model.validation_.errors, curves["Ecv"])
    assert_allclose(model.validation_.train_errors, curves["Ein"])
    assert_allclose(error_rates(model, *test), curves["Eout"])
    assert summary.textbook_lambda == pytest.approx(
        10.0 ** published["q19_min_Ecv"]["log10_lambda"], rel=1e-9, abs=0
    )
    assert summary.e_in == pytest.approx(published["q20_refit"]["Ein"])
    assert 1 - model.score(*test) == pytest.approx(published["q20_refit"]["Eout"])


def test_ntu_ridge_by_hold_out(ntu_ridge):
    model, (X, y), test, published, curves = ntu_ridge
    summary = model.set_params(cv=FIRST_120).fit(X, y).summary()
    assert_allclose(model.validation_.errors, curves["Eval"])
    assert summary.textbook_lambda == pytest.approx(10 ** published["q17_min_Eval"]["log10_lambda"])
    assert summary.e_in == pytest.approx(published["q18_refit"]["Ein"])
    assert 1 - model.score(*test) == pytest.approx(published["q18_refit"]["Eout"])

    model.set_params(cv=None).fit(X[:120], y[:120])
    assert_allclose(error_rates(model, X[:120], y[:120]), curves["Etrain"], atol=1e-9)
    assert_allclose(error_rates(model, *test), curves["Eout_minus"])


def test_ntu_logistic(shared):
    expected, *frames = read(shared, "ntu-logistic", "train", "test")
    train, test = map(split, frames)
    published, tolerance = expected["published"], expected["tolerance"]
    model = Classifier(
        textbook_lambda=10.0 ** np.array(published["log10_lambda"]),
        scoring="error-rate",
        **TEXTBOOK,
    )

    def quadratic(X, y):
        products = [X[a] * X[b] for a, b in combinations_with_replacement(X, 2)]
        return np.column_stack([X, *products]), y

    train, test = quadratic(*train), quadratic(*test)
    model.set_params(cv=KFold(5)).fit(*train)
    assert_allclose(model.validation_.errors[::-1], published["Ecv"], atol=tolerance)
    assert_allclose(model.validation_.train_errors[::-1], published["Ein"], atol=tolerance)
    assert_allclose(error_rates(model, *test)[::-1], published["Eout"], atol=tolerance)

    model.set_params(cv=FIRST_120).fit(*train)
    assert_allclose(model.validation_.errors[::-1], published["Eval"], atol=tolerance)
    assert 1 - model.score(*test) == pytest.approx(published["Eout_after_holdout_and_refit"])


@pytest.fixture
def prostate(shared):
    expected, frame = read(shared, "prostate", "prostate")
    X = frame[expected["coef_order"][1:]]
    X, y, is_train = (X - X.mean()) / X.std(), frame["lpsa"], frame["train"] == 1
    return expected, (X[is_train], y[is_train]), (X[~is_train], y[~is_train])


@pytest.mark.parametrize("method", ["least_squares", "lasso"])
def test_prostate(prostate, method):
    expected, train, (X, y) = prostate
    row, tolerance = expected[method], expected["tolerance"]
    settings = (
        {"penalty": "lasso", "alpha": row["alpha"]} if "alpha" in row else {"penalty": "none"}
    )
    model = Regressor(**settings).fit(*train)
    assert_allclose([model.intercept_, *model.coef_], row["published_coef"], atol=tolerance)
    error = np.mean((model.predict(X) - y) ** 2)
    assert error == pytest.approx(row["published_test_error"], abs=tolerance)


def test_prostate_ridge_with_five_degrees_of_freedom(prostate):
    expected, train, _ = prostate
    model = Regressor(effective_df=5, standardize=False).fit(*train)
    row = expected["ridge_df5"]
    assert_allclose([model.intercept_, *model.coef_], row["recomputed_coef"], atol=1e-9)
    assert model.summary().textbook_lambda == pytest.approx(row["textbook_lambda"], rel=1e-9)
