"""Simulated tables whose diagnosis is known. Each claim takes a seed, and says whether it held."""

from functools import partial

import numpy as np
from numpy.polynomial import legendre

from leanfit import Classifier, Regressor, diagnose
from leanfit.hints import Jitter, Mirror

NOISE = 0.1  # its variance
GRID = np.linspace(-1, 1, 2001)


def polynomial(rng, degree):
    """Random, as the textbook draws it, with a mean square of 1 on [-1, 1]."""
    weights = rng.standard_normal(degree + 1)
    weights /= np.sqrt((weights**2 / (2 * np.arange(degree + 1) + 1)).sum())
    return legendre.Legendre(weights)


def sample(rng, target, n_rows, noise=NOISE):
    x = rng.uniform(-1, 1, n_rows)
    return x[:, None], target(x) + np.sqrt(noise) * rng.standard_normal(n_rows)


def overfits(seed, target=None, noise=NOISE, **params):
    rng = np.random.default_rng(seed)
    X, y = sample(rng, target or polynomial(rng, 3), 15, noise)
    d = diagnose(X, y, Regressor(degree=10, penalty="none", **params))
    return d.verdict == "overfit" and d.remedies[0].name in ("regularization", "lower degree")


def underfits(seed, columns="one", **params):
    """The deterministic noise is what the best line leaves of the target, on many new rows."""
    rng = np.random.default_rng(seed)
    curve = polynomial(rng, 5)
    draw, target = {
        "one": (lambda n: rng.uniform(-1, 1, (n, 1)), lambda X: curve(X[:, 0])),
        "idle": (lambda n: rng.uniform(-1, 1, (n, 8)), lambda X: curve(X[:, 0]) + X[:, 1]),
        "products": (
            lambda n: rng.uniform(-1, 1, (n, 3)),
            lambda X: curve(X[:, 0]) + 4 * X[:, 1] ** 2 * X[:, 2] ** 3 + X[:, 0] * X[:, 1],
        ),
    }[columns]
    X, new = draw(2_000), draw(100_000)
    y = target(X) + np.sqrt(NOISE) * rng.standard_normal(len(X))
    missed = np.linalg.lstsq(np.c_[np.ones(len(new)), new], target(new))[1][0] / len(new)
    d = diagnose(X, y, Regressor(**params))
    return (
        d.verdict == "underfit"
        and abs(d.stochastic_noise / NOISE - 1) <= 0.25
        and abs(d.deterministic_noise / missed - 1) <= 0.25
        and d.remedies[0].name == "higher degree"
        and d.remedies[0].recommended
    )


def is_good(seed, n_columns=5, noise=1.0, classes=False):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((2_000, n_columns))
    signal = X @ rng.standard_normal(n_columns)
    if classes:
        return diagnose(X, signal + rng.logistic(size=len(X)) > 0).verdict == "good"
    return diagnose(X, signal + np.sqrt(noise) * rng.standard_normal(len(X))).verdict == "good"


def finds_nothing(seed, shape=(200, 5), classes=False, **params):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    d = diagnose(X, y > 0, Classifier(**params)) if classes else diagnose(X, y, Regressor(**params))
    return not any(remedy.recommended for remedy in d.remedies)


def mirror_ratio(seed, **params):
    """The true E_out with the hint, over that without it."""
    rng = np.random.default_rng(seed)
    curve = polynomial(rng, 6)
    X, y = sample(rng, lambda x: curve(x) + curve(-x), 20)
    models = [Regressor(degree=8, hints=hints, **params) for hints in ([Mirror(0)], [])]
    misses = [
        model.fit(X, y).predict(GRID[:, None]) - curve(GRID) - curve(-GRID) for model in models
    ]
    hinted, plain = (np.mean(miss**2) + NOISE for miss in misses)
    return hinted / plain


CLAIMS = {
    "overfit: a cubic": overfits,
    "overfit: a sine": partial(overfits, target=lambda x: np.sin(np.pi * x)),
    "overfit: little noise": partial(overfits, target=lambda x: np.sin(np.pi * x), noise=0.01),
    "overfit: much noise, monomials": partial(overfits, noise=1.0, basis="monomial"),
    "underfit: the default model": underfits,
    "underfit: no penalty": partial(underfits, penalty="none"),
    "underfit: idle columns": partial(underfits, columns="idle", penalty="ridge"),
    "underfit: products": partial(underfits, columns="products"),
    "good: five columns": is_good,
    "good: one column, little noise": partial(is_good, n_columns=1, noise=0.01),
    "good: twenty columns": partial(is_good, n_columns=20),
    "good: classes": partial(is_good, classes=True),
    "noise: the default model": finds_nothing,
    "noise: few rows": partial(finds_nothing, shape=(30, 3)),
    "noise: many columns": partial(finds_nothing, shape=(100, 50)),
    "noise: classes": partial(finds_nothing, classes=True),
    "noise: cleaning": partial(finds_nothing, clean="auto"),
    "noise: cleaning classes": partial(finds_nothing, classes=True, clean="auto"),
    "noise: hints": partial(finds_nothing, hints=[Mirror(0), Jitter(0.2)]),
}
