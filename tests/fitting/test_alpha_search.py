"""The search for alpha, against a whole fine grid on the same folds."""

import numpy as np
import pytest

from leanfit import Classifier, Regressor


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
@pytest.mark.parametrize("n_classes", [0, 12])
def test_the_search_finds_the_least_error_of_a_fine_grid(n_classes, penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 8 if n_classes else 100))
    scores = X[:, :4] @ rng.normal(scale=0.5, size=(4, n_classes or 1))
    noisy = scores + rng.gumbel(size=scores.shape)
    kind, y = (Classifier, noisy.argmax(axis=1)) if n_classes else (Regressor, noisy[:, 0])
    searched = kind(penalty=penalty, cv=4, n_jobs=1).fit(X, y)
    fine = searched.alpha_ * np.geomspace(10, 0.1, 31)
    whole = kind(penalty=penalty, alpha=list(fine), cv=4, n_jobs=1).fit(X, y)
    found, least = (min(one.validation_.candidates[0].errors) for one in (searched, whole))
    assert found == pytest.approx(least, rel=5e-4)
