"""Each conversion of parameters that docs/migrating.md gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import weights_of
from sklearn import linear_model as sk
from sklearn.model_selection import KFold, PredefinedSplit

from leanfit import Classifier, Regressor
from leanfit.penalties import L1, Elastic

ROWS = np.arange(1, 31)
X = np.column_stack([np.sin(ROWS), 2 * np.cos(ROWS / 2) + np.sin(ROWS), ROWS % 7, np.sqrt(ROWS)])
y = 3 * X[:, 0] - X[:, 1] + X[:, 2] / 2 + 2 * np.sin(ROWS**2)
TWO, THREE = y > 1, np.digitize(y, [0, 3])
WEIGHTS = 1.0 + ROWS % 3
N = WEIGHTS.sum()
SPREAD = np.sqrt(np.cov(y, aweights=WEIGHTS, ddof=0))
TIGHT = {"tol": 1e-11, "max_iter": 100_000}
MIXED = {"l1_ratio": 0.4}
if sk.LogisticRegression().l1_ratio is None:  # before version 1.8, the ratio alone is ignored
    MIXED["penalty"] = "elasticnet"


@pytest.mark.parametrize(
    ("peer", "model", "target"),
    [
        (sk.LinearRegression(), Regressor(penalty="none"), y),
        (sk.Ridge(alpha=3), Regressor(penalty="ridge", textbook_lambda=3), y),
        (sk.Ridge(alpha=3), Regressor(penalty="ridge", alpha=3 / N), y),
        (sk.Lasso(alpha=0.3, **TIGHT), Regressor(penalty="lasso", alpha=0.3), y),
        (sk.ElasticNet(0.3, l1_ratio=0.2, **TIGHT), Regressor(penalty=Elastic(0.2), alpha=0.3), y),
        (
            sk.RidgeCV(alphas=[0.1, 3, 30]),
            Regressor(penalty="ridge", textbook_lambda=[0.1, 3, 30], cv="loo"),
            y,
        ),
        (
            sk.LassoCV(alphas=[1, 0.1, 0.01], cv=5, **TIGHT),
            Regressor(penalty="lasso", alpha=[1, 0.1, 0.01], cv=KFold(5)),
            y,
        ),
        *(
            (
                sk.LogisticRegression(C=0.2, solver="newton-cholesky", **TIGHT),
                Classifier(penalty="ridge", textbook_lambda=1 / (2 * 0.2)),
                target,
            )
            for target in (TWO, THREE)
        ),
        (
            sk.LogisticRegression(C=0.2, solver="saga", random_state=0, **MIXED, **TIGHT),
            Classifier(penalty=Elastic(0.4), alpha=1 / (N * 0.2)),
            TWO,
        ),
        (
            sk.LogisticRegression(C=0.2, solver="liblinear", **TIGHT),
            Classifier(penalty="ridge", textbook_lambda=1 / (2 * 0.2), penalize_intercept=True),
            TWO,
        ),
        (sk.RidgeClassifier(alpha=3), Classifier(loss="squared", textbook_lambda=3), THREE),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scikit_learn(peer, model, target):
    model.set_params(standardize=False).fit(X, target, WEIGHTS)
    assert_allclose(weights_of(model), weights_of(peer.fit(X, target, WEIGHTS)), atol=1e-6)


def elastic_net(a, L):
    alpha = L * (a + (1 - a) / SPREAD)
    return Regressor(penalty=Elastic(L * a / alpha), alpha=alpha)


# What glmnet 5.0 gives on the rows and weights above, at thresh = 1e-18, with the intercept last.
FROM_GLMNET = {
    "lambda = 0.3": (
        Regressor(penalty="lasso", alpha=0.3),
        [1.530966, -0.375117, 0.146832, 0, 0.809912],
    ),
    "alpha = 0.4, lambda = 0.3": (
        elastic_net(a=0.4, L=0.3),
        [1.806480, -0.503676, 0.228656, -0.057390, 0.793110],
    ),
    "alpha = 0, lambda = 0.3": (
        Regressor(penalty="ridge", alpha=0.3 / SPREAD),
        [1.930820, -0.567047, 0.275224, -0.133320, 0.944079],
    ),
    "lambda = 0.3, penalty.factor = c(1, 0, 3, 2)": (
        Regressor(penalty=L1(np.array([1, 0, 3, 2]) * 4 / 6), alpha=0.3),
        [1.998626, -0.695686, 0, 0, 1.241151],
    ),
}


@pytest.mark.parametrize(("model", "expected"), FROM_GLMNET.values(), ids=FROM_GLMNET)
def test_glmnet_gaussian(model, expected):
    assert_allclose(weights_of(model.fit(X, y, WEIGHTS))[0], expected, atol=2e-6)


def test_glmnet_binomial_and_multinomial():
    model = Classifier(penalty=Elastic(0.4), alpha=0.05)  # alpha = 0.4, lambda = 0.05
    binomial = [1.749727, -0.434657, 0.168777, -0.043974, -0.553424]
    assert_allclose(weights_of(model.fit(X, TWO, WEIGHTS))[0], binomial, atol=2e-6)
    multinomial = [
        [-0.477197, 0, -0.228933, 0.096115],
        [-0.325908, 0.109723, 0, -0.439933],
        [1.684834, -0.442762, 0.112668, 0],
    ]
    assert_allclose(model.fit(X, THREE, WEIGHTS).coef_, multinomial, atol=2e-6)


def test_cv_glmnet():
    model = Regressor(penalty="lasso", alpha=[1, 0.3, 0.1], cv=PredefinedSplit(1 + ROWS % 4))
    validation = model.fit(X, y, WEIGHTS).validation_
    assert_allclose(validation.errors, [4.631752, 4.068230, 3.339840], atol=2e-6)
    assert_allclose(validation.standard_errors, [2.211243, 1.942163, 0.967482], atol=2e-6)
    assert (validation.best_alpha, validation.one_se_alpha) == (0.1, 0.3)
