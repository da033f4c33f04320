"""On real data, every fit in every fold is certified. A missed `tol` would warn, and so fail."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

from leanfit import Classifier, Regressor


def assert_certified(model, X, y):
    assert model.fit(X, y).gap_ <= model.validation_.worst_gap <= model.tol
    return model.summary().e_out


@pytest.mark.parametrize(
    ("name", "target", "dropped", "model", "most_error"),
    [
        ("ames.csv.gz", "SalePrice", ["Order", "PID"], Regressor(target_transform="log"), 0.022),
        ("riboflavin.csv.gz", "y", [], Regressor(), 0.3),
        ("spam.csv.gz", "spam", ["test"], Classifier(cv=3), 0.27),
        ("digits-train.csv", "digit", [], Classifier(penalty="lasso", cv=3), 1.6),
    ],
    ids=["ames", "riboflavin", "spam", "digits"],
)
def test_tables(shared, name, target, dropped, model, most_error):
    frame = pd.read_csv(shared / "data" / name).drop(columns=dropped)
    assert assert_certified(model, frame.drop(columns=target), frame[target]) < most_error


def test_movie_reviews(shared):
    X, y = load_svmlight_file(shared / "data" / "movie_review.svm.gz")
    model = Classifier(penalty=["lasso", "ridge"], alpha=np.geomspace(1, 0.005, 6), cv=3)
    assert assert_certified(model, X, y) < 0.45
