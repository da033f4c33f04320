import numpy as np
import pytest
from scipy.special import kl_div, softmax

from leanfit import Classifier
from leanfit.losses import Logistic, Multinomial
from leanfit.solvers import select
from leanfit.solvers.proximal_newton import ProximalNewton
from leanfit.solvers.proximal_newton.solver import _gap_factors


def test_the_intercepts_of_softmax_do_not_drift_together(monkeypatch):
    rng, means, solve = np.random.default_rng(0), [], ProximalNewton.solve
    X = rng.normal(size=(3000, 6))
    y = (X[:, :4] + rng.gumbel(size=(3000, 4))).argmax(axis=1)

    def watched(self, alphas):
        paths = solve(self, alphas)
        means.extend(path.intercepts.mean(axis=1) for path in paths)
        return paths

    monkeypatch.setattr(select, "METHODS", [ProximalNewton])
    monkeypatch.setattr(ProximalNewton, "solve", watched)
    Classifier(penalty="lasso", alpha=np.geomspace(0.1, 1e-4, 40), cv=3).fit(X, y)
    assert np.ptp(means, axis=1).max() < 1e-8


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_the_gap_that_needs_no_pass_bounds_the_divergence_and_is_nearly_reached(n_classes):
    rng, count = np.random.default_rng(n_classes), 20_000
    loss = Logistic() if n_classes == 2 else Multinomial(n_classes)
    anchor = 3 * rng.normal(size=(count, n_classes))
    drift = rng.normal(size=anchor.shape) * 10 ** rng.uniform(-1.5, 0.3, (count, 1))
    step = rng.normal(size=anchor.shape) * 10 ** rng.uniform(-3, -0.5, (count, 1))
    known = softmax(anchor, axis=1)
    change = known * (step - (known * step).sum(axis=1, keepdims=True))
    expected = softmax(anchor + drift, axis=1) + change
    divergences = kl_div(expected, softmax(anchor + drift + step, axis=1)).sum(axis=1)

    factors = _gap_factors(loss, np.ptp(drift, axis=1), np.ptp(step, axis=1))
    is_bounded = np.isfinite(factors)
    bounds = (factors * (step * change).sum(axis=1))[is_bounded]
    assert is_bounded.mean() > 0.5
    assert (divergences[is_bounded] <= bounds + 1e-15).all()
    assert (divergences[is_bounded] / bounds)[bounds > 1e-12].max() > 0.9
