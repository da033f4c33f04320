"""Marginal likelihoods and degrees of freedom, against the covariance of the rows written out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from leanfit.solvers.evidence import Components, Offer, Posterior, admitted


def test_an_offer_gains_its_marginal_likelihood_given_the_model_and_those_before_it():
    rng, shape, noise = np.random.default_rng(0), np.array([1, 0.25, 0.1]), 0.3
    old, first, useless, last = rng.normal(size=(4, 80, 3))
    first, last = first + old, last + first
    y = (old + first + last) @ np.sqrt(shape) + rng.normal(0, noise**0.5, 80)
    new, known = np.hstack([first, useless, first, last]), Posterior(old.T @ old, shape)
    hessian = new.T @ new - known.explained(new.T @ old)
    scores = (y - known.divided(y[None] @ old) @ old.T) @ new
    scales, gains = admitted(hessian, scores, [Offer(shape, noise, 0.0)] * 4, 1, np.full(4, 3.0))
    assert (scales > 0).tolist() == [True, False, False, True]

    covariances = [
        tau * (X * shape) @ X.T
        for tau, X in zip([1, *scales[::3]], [old, first, last], strict=True)
    ]
    evidence = [
        multivariate_normal(cov=noise * (np.eye(80) + total)).logpdf(y)
        for total in np.cumsum(covariances, axis=0)
    ]
    assert_allclose(gains[::3], np.diff(evidence))
    for log_odds, is_taken in (0.9, False), (1.1, True):
        offers, bars = [Offer(shape, noise, log_odds)], gains[:1] + 1
        assert admitted(hessian[:3, :3], scores[:, :3], offers, 1, bars)[0].all() == is_taken


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_many_terms_are_factored_closely_enough_in_any_units(unit):
    rng = np.random.default_rng(1)
    X, variances = unit * rng.normal(size=(500, 320)), rng.uniform(0, 0.1, 320) / unit**2
    hessian, scores = X.T @ X, rng.normal(size=(2, 500)) @ X / unit
    posterior, inverse = (
        Posterior(hessian, variances),
        np.linalg.inv(hessian + np.diag(1 / variances)),
    )
    assert_allclose(posterior.freedom, np.diag(inverse @ hessian), atol=1e-5)
    wanted = scores @ inverse
    assert_allclose(posterior.divided(scores), wanted, atol=1e-4 * np.abs(wanted).max())


def test_a_scale_that_the_rows_say_little_of_follows_those_of_its_kind():
    """Of two groups of terms with no effect, only the one among real effects keeps a variance."""
    rng = np.random.default_rng(2)
    components = Components(np.repeat(np.eye(5), 40, axis=1), np.array([0, 0, 0, 0, 1]))
    scores = np.append(rng.normal(0, 3, 120), np.full(80, 0.95))[None]
    scales = np.ones(5)
    for _ in range(200):
        posterior = Posterior(np.eye(200), scales @ components.shapes)
        scales = posterior.updated(components, scales, posterior.divided(scores), 1.0)
    assert_allclose(scales[:3], np.square(scores[0, :120]).reshape(3, 40).mean(axis=1) - 1, 0.05)
    assert scales[4] < 1e-3 < 0.03 < scales[3] < 0.3
