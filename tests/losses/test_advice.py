"""What a fit says of its loss, and of its rows in that loss's terms."""

import numpy as np
import pytest

from leanfit import Regressor, diagnose, find_suspects, losses

RNG = np.random.default_rng(0)
X = RNG.normal(size=(800, 3))
MEAN = np.exp(0.5 + X[:, 0] / 2)
TARGETS = {
    "counts": RNG.poisson(MEAN),
    "rare counts": RNG.poisson(MEAN / 10),
    "overdispersed": RNG.poisson(MEAN * RNG.gamma(1, 1, 800)),
    "costs": RNG.gamma(2, 500 * MEAN),
    "costs with zeros": RNG.gamma(2 * RNG.poisson(MEAN / 3), 500),
    "normal": X[:, 0] + RNG.normal(size=800),
    "heights": 170 + 5 * X[:, 0] + RNG.normal(size=800),
    "ratings": np.clip(6 + X[:, 0] + RNG.normal(size=800), 1, 10).round(),
}


@pytest.mark.parametrize(
    ("loss", "target", "named"),
    [
        ("squared", "counts", "poisson"),
        ("squared", "rare counts", "poisson"),
        ("squared", "costs", "gamma"),
        ("squared", "costs with zeros", "tweedie"),
        ("squared", "normal", None),
        ("squared", "heights", None),
        ("squared", "ratings", None),
        ("poisson", "overdispersed", "negative-binomial"),
        ("poisson", "counts", None),
        ("poisson", "rare counts", None),
        ("poisson", "costs", None),
        ("negative-binomial", "overdispersed", None),
    ],
)
def test_one_line_names_the_loss_to_try(loss, target, named):
    advice = Regressor(loss=loss, alpha=1e-3).fit(X, TARGETS[target]).summary().advice
    lines = [line for line in advice if "loss=" in line]
    assert len(lines) == bool(named)
    assert not named or f"loss='{named}'" in lines[0]


@pytest.mark.filterwarnings("ignore:Predictions far outside")
def test_no_log_link_is_named_for_a_target_that_is_as_skewed_as_a_column_that_it_follows():
    size = np.exp(X[:, :1])
    y = 100 * size[:, 0] + 5 * np.abs(X[:, 1])
    straight, logged = (
        Regressor(loss=one, alpha=1e-6).fit(size, y) for one in ("squared", "gamma")
    )
    assert logged.score(size, y) < 0 < 0.99 < straight.score(size, y)
    assert not straight.summary().advice


def test_curves_are_advised_on_few_rows_of_uneven_noise_only_where_the_mean_bends():
    def count(bend):
        found = 0
        for rng in map(np.random.default_rng, range(20)):
            x = np.exp(0.6 * rng.normal(size=(120, 2)))
            y = bend * x[:, 0] ** 2 + x[:, 0] ** 1.5 * rng.normal(size=120) / 2
            advice = Regressor(penalty="ridge").fit(x, y).summary().advice
            found += any("degree=" in line for line in advice)
        return found

    assert count(0) <= 1
    assert count(1) >= 12


@pytest.mark.parametrize(
    ("loss", "target", "wrong"),
    [
        ("poisson", "counts", 25),
        ("poisson", "rare counts", 9),
        ("negative-binomial", "overdispersed", 200),
        ("gamma", "costs", 1e5),
        ("tweedie", "costs with zeros", 2e5),
        ("huber", "normal", 12),
        (losses.Quantile(0.9), "normal", -12),
    ],
)
def test_suspects_are_the_planted_rows_and_not_the_long_tail(loss, target, wrong):
    y = 1.0 * TARGETS[target]
    y[[10, 20, 30]] = wrong
    suspects = find_suspects(X, y, Regressor(loss=loss, penalty="ridge", cv=3))
    assert {10, 20, 30} <= set(suspects.rows)
    assert len(suspects.rows) <= 5
    assert (np.abs(suspects.suggested[:3] - wrong) > abs(wrong) / 2).all()


def test_a_diagnosis_compares_every_remedy_under_one_theta():
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, (300, 1))
    y = rng.poisson(np.exp(3 - x[:, 0] ** 2) * rng.gamma(5, 1 / 5, 300))
    found = diagnose(x, y, Regressor(loss="negative-binomial", penalty="ridge", cv=4))
    assert found.error_name == "mean deviance"
    assert found.remedies[0].name == "higher degree"
    assert found.remedies[0].e_out < found.e_out / 2
