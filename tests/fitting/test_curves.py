"""Curves and pairs with a learned smoothness, and the advice to try them."""

from functools import cache, partialmethod

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from sklearn.base import clone
from streamed_cases import passes

from leanfit import Classifier, Regressor, load_model
from leanfit.errors import DataWarning
from leanfit.features.bases.curves import Curve
from leanfit.fitting import fit
from leanfit.fitting.curves import finished
from leanfit.solvers.smoothness import LearnedRidge

AUTO = {"degree": "auto", "cv": 3, "n_jobs": 1}


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 4)), columns=["wavy", "b", "c", "useless"])
    return X.assign(b=X.b + 1e4, kind=rng.choice(["p", "q", "r"], n_rows)), rng


def signal(X):
    return (np.sin(15 * X.wavy) + 2 * (X.b - 1e4) * np.cos(4 * X.c) + X.c * (X.kind == "q")).values


@cache
def fitted():
    X, rng = table(1_000, 0)
    y = signal(X) + rng.normal(0, 0.3, len(X))
    return Regressor(**AUTO).fit(X, y), X, y


@pytest.fixture
def alone(monkeypatch):
    """Leave the learned candidate one rival, of degree 1, and collect it from each fit."""
    found, candidates = [], fit.fit_candidates

    def only_learned(settings, prepared):
        plain, *_, last = candidates(settings, prepared)
        assert last.feature_set.encoding.basis == "cosine"
        found.append(last)
        return [plain, last]

    monkeypatch.setattr(fit, "expansions", lambda settings, prepared: [prepared.encoding])
    monkeypatch.setattr(fit, "fit_candidates", only_learned)
    return found


def test_each_column_gets_its_own_smoothness_and_the_true_pairs_a_surface():
    (model, _, _), (new, rng) = fitted(), table(4_000, 1)
    assert np.mean((model.predict(new) - signal(new)) ** 2) < 0.25 * 0.3**2
    importances = model.importances_
    assert {name for name, size in importances.items() if "*" in name and size > 0.1} == {
        "b*c",
        "c*kind",
    }
    assert importances["useless"] < 0.03
    test_error = np.mean((model.predict(new) - signal(new) - rng.normal(0, 0.3, len(new))) ** 2)
    assert 0.95 < model.summary().e_out / test_error < 1.35  # a fold has two thirds of the rows


def test_curves_are_flat_beyond_the_data_and_survive_saving(tmp_path):
    model, X, _ = fitted()
    edge = X.assign(wavy=X.wavy.max(), b=X.b.min())
    with pytest.warns(DataWarning, match="far outside"):
        assert_array_equal(model.predict(edge.assign(wavy=1e6, b=-1e6)), model.predict(edge))
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.penalty_ == model.penalty_
    assert "learned curves" in loaded.summary().details()


def test_a_column_of_two_values_is_described_by_its_weight(alone):
    _, X, y = fitted()
    flag = np.arange(len(X)) % 2
    model = Regressor(**AUTO, interactions=False).fit(X[["wavy"]].assign(flag=flag), y + 5 * flag)
    [line] = (line for line in str(model.summary()).splitlines() if line.startswith("flag "))
    assert f"+{model.coef_[model.terms_.index('clip(flag)')]:.4g} per unit" in line


def test_a_curve_that_outgrows_its_knots_gets_more(alone):
    rng = np.random.default_rng(0)
    X, heights = pd.DataFrame({"x": rng.integers(0, 100, 1_500) / 7}), rng.normal(size=100)
    signal = heights[(7 * X.x).round().astype(int)]
    model = Regressor(**AUTO).fit(X, signal + rng.normal(0, 0.3, len(X)))
    assert np.mean((model.predict(X) - signal) ** 2) < 0.02  # 48 knots would leave over 0.4


def test_a_pair_that_another_explains_gets_no_surface(alone):
    X, rng = table(1_000, 0)
    X = X[["wavy", "c"]].assign(twin=X.c**3)
    model = Regressor(**AUTO).fit(X, X.wavy * X.c + rng.normal(0, 0.3, len(X)))
    assert [name for name in model.importances_ if "*" in name] in (["wavy*c"], ["wavy*twin"])


@pytest.mark.parametrize("strength", [0, 4])
def test_a_long_classifier_tries_products_of_ranks_only_where_pairs_matter(strength):
    X, rng = table(1_200, 0)
    y = X.c + strength * X.c * X.wavy > rng.logistic(size=len(X))
    found = Classifier(**AUTO).fit(X[["wavy", "c"]], y).validation_.candidates
    assert len({one.n_terms for one in found[:-1]}) == 2 + bool(strength)


def softmax(predictor):
    return np.exp(predictor - np.logaddexp.reduce(predictor, axis=1, keepdims=True))


# The estimator, a target for a signal, and minus the loss's derivative in the predictor.
LOSSES = {
    "squared": (
        Regressor(offset="offset", **AUTO),
        lambda f, rng: f + rng.normal(0, 0.3, len(f)),
        lambda y, eta: y[:, None] - eta,
    ),
    "poisson": (
        Regressor(loss="poisson", offset="offset", **AUTO),
        lambda f, rng: rng.poisson(np.exp(f)),
        lambda y, eta: y[:, None] - np.exp(eta),
    ),
    "logistic": (
        Classifier(offset="offset", scoring="auc", **AUTO),
        lambda f, rng: 1 * (3 * f > rng.logistic(size=len(f))),
        lambda y, eta: y[:, None] - 1 / (1 + np.exp(-eta)),
    ),
    "multinomial": (
        Classifier(**AUTO),
        lambda f, rng: np.digitize(f + rng.normal(0, 0.3, len(f)), [-0.5, 0.5]),
        lambda y, eta: np.eye(3)[y] - softmax(eta),
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_the_model_is_the_optimum_of_the_ridge_that_it_reports(name, alone):
    model, target, residuals = LOSSES[name]
    X, rng = table(600, 2)
    offset = rng.normal(0, 0.3, len(X)) * (model.offset is not None)
    X, y, weights = X.assign(offset=offset), target(signal(X) + offset, rng), rng.uniform(1, 2, 600)
    model.fit(X, y, weights)
    terms, coef, shares = model.term_matrix(X), np.atleast_2d(model.coef_), weights / weights.sum()
    residual = shares[:, None] * residuals(y, terms @ coef.T + model.intercept_ + offset[:, None])
    terms = terms - shares @ terms
    is_scaled = [term.startswith("clip(") for term in model.terms_]
    variances = 1 / (model.alpha_ * model.penalty_.factors)
    variances /= np.where(is_scaled, shares @ terms**2, 1)
    live = variances > 0
    assert any("*" in term for term in model.selected_terms_)
    assert not coef[:, ~live].any()
    gradient = coef[:, live] / variances[live] - residual.T @ terms[:, live]
    assert (gradient**2 @ variances[live]).sum() / 2 < 3e-8
    assert np.abs(residual.sum(axis=0)).max() < 1e-4
    assert model.validation_.worst_gap <= model.tol


def test_the_effective_dimension_is_the_trace_of_the_hat_matrix():
    model, X, _ = fitted()
    live = np.isfinite(model.penalty_.factors)
    terms = (model.term_matrix(X) - model.term_matrix(X).mean(axis=0))[:, live]
    scales = np.where(np.char.startswith(model.terms_, "clip(")[live], terms.var(axis=0), 1)
    gram = terms.T @ terms / len(X)
    ridge = np.diag(model.alpha_ * np.array(model.penalty_.factors)[live] * scales)
    trace = np.trace(np.linalg.solve(gram + ridge, gram))
    assert model.summary().effective_df == pytest.approx(trace, rel=1e-4)


def test_curves_that_run_away_leave_the_other_candidates(monkeypatch):
    monkeypatch.setattr(LearnedRidge, "solve", partialmethod(_unconverged, LearnedRidge.solve))
    _, X, y = fitted()
    model = Regressor(**AUTO, interactions=False).fit(X[["wavy"]], y)
    assert not any(term.startswith("clip(") for term in model.terms_)
    assert model.validation_.worst_gap <= model.tol


def _unconverged(ridge, solve, *given):
    return solve(ridge, *given) + 1


@pytest.mark.parametrize(("name", "sign"), [("squared", 1), ("poisson", -1)])
def test_a_monotone_curve_is_the_best_ridge_that_never_turns(name, sign, alone, tmp_path):
    model, target, residuals = LOSSES[name]
    X, rng = table(600, 5)
    X = X.assign(offset=0.0)
    y = target(signal(X) / 2 + sign * np.tanh(20 * X.c.values), rng)
    clone(model).set_params(monotone={"c": sign}).fit(X, y).save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    sweep = X.iloc[np.repeat(np.arange(20), 99)].assign(c=np.tile(np.linspace(-1, 1, 99), 20))
    assert (sign * np.diff(model.predict(sweep).reshape(20, 99)) >= -1e-12).all()

    # No step of an independent bounded solver lowers the objective's quadratic model.
    live = np.isfinite(model.penalty_.factors)
    names, terms = np.array(model.terms_)[live], model.term_matrix(X)[:, live]
    coef, eta = model.coef_[live], terms @ model.coef_[live] + model.intercept_
    scale = np.where(np.char.startswith(names, "clip("), terms.std(axis=0), 1)
    roots = np.sqrt(len(X) * model.alpha_ * np.array(model.penalty_.factors)[live]) * scale
    weights = np.exp(eta / 2) if name == "poisson" else np.ones(len(X))
    terms = terms - np.average(terms, 0, weights**2)
    system = np.vstack([weights[:, None] * terms, np.diag(roots)])
    misses = np.append(residuals(y, eta[:, None])[:, 0] / weights, -roots * coef)
    is_own = np.char.find(names, "(c)") >= 0
    bounds = np.where(is_own, -sign * coef, -np.inf), np.inf
    best = optimize.lsq_linear(sign * system, misses, bounds, "bvls")
    assert (misses @ misses / 2 - best.cost) / len(X) < 3e-8
    assert 3 < np.count_nonzero(coef[is_own]) < is_own.sum() - 3
    assert model.validation_.worst_gap <= model.tol


def test_a_monotone_date_has_no_cycles():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60)})
    y = np.arange(60) / 10 + 5 * (days.day.dt.day_of_week == 2)
    assert (
        np.diff(Regressor(monotone={"day": 1}, alpha=0.01).fit(days, y).predict(days)) > 0
    ).all()


def streamed(model, X, y):
    parts = dd.from_pandas(X.assign(y=y), npartitions=2)
    return model.fit(parts[list(X)], parts["y"])


def test_a_stream_learns_curves_in_two_passes_and_not_from_held_out_rows(alone):
    (X, rng), (new, _) = table(1_500, 6), table(1_000, 7)
    y = np.sin(15 * X.wavy) + (X.c > 0) + rng.normal(0, 0.3, len(X))
    splits = [(np.arange(500, 1_500), np.arange(500)), (np.arange(1_000), np.arange(1_000, 1_500))]
    model = streamed(Regressor(**AUTO | {"cv": splits}, monotone={"c": 1}), X, y)
    assert np.mean((model.predict(new) - np.sin(15 * new.wavy) - (new.c > 0)) ** 2) < 0.02
    assert model.importances_["useless"] < 0.02
    assert (
        np.diff(model.predict(X.iloc[[0] * 99].assign(c=np.linspace(-1, 1, 99)))) > -1e-12
    ).all()
    assert passes(model.summary().notes) == 2
    streamed(clone(model), X, y.mask(X.index < 500, np.cos(9 * X.useless)))
    before, after = ([path.coefs(len(model.terms_)) for path in one.paths] for one in alone)
    assert_allclose(after[1], before[1], atol=1e-7)
    assert not np.allclose(after[2], before[2], atol=0.01)


def test_streamed_curves_are_the_optimum_of_their_ridge_under_any_loss(alone):
    X, rng = table(1_000, 8)
    X = X[["wavy", "b"]]
    y = rng.poisson(np.exp(np.sin(15 * X.wavy)))
    model = streamed(Regressor(loss="poisson", **AUTO), X, y)
    assert np.mean((np.log(model.predict(X)) - np.sin(15 * X.wavy)) ** 2) < 0.05
    terms = model.term_matrix(X) - model.term_matrix(X).mean(axis=0)
    scale = np.where(np.char.startswith(model.terms_, "clip("), terms.std(axis=0), 1)
    precisions = model.alpha_ * model.penalty_.factors * scale**2
    gradient = precisions * model.coef_ - (y - model.predict(X)) @ terms / len(X)
    assert (gradient**2 / precisions).sum() / 2 < 3e-8


@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_a_robust_loss_gets_curves_that_outliers_do_not_bend(loss, alone):
    (X, rng), (new, _) = table(600, 3), table(1_000, 4)
    X, new = X[["wavy", "useless"]], new[["wavy", "useless"]]
    y = np.sin(9 * X.wavy) + rng.normal(0, 0.2, len(X)) + 30 * (rng.random(len(X)) < 0.03)
    model = Regressor(loss=loss, **AUTO).fit(X, y)
    assert np.mean((model.predict(new) - np.sin(9 * new.wavy)) ** 2) < 0.02


def test_no_fold_learns_from_the_rows_that_it_holds_out(alone):
    _, X, y = fitted()
    splits = [(np.arange(300, 1_000), np.arange(300)), (np.arange(700), np.arange(700, 1_000))]
    changed = np.where(np.arange(len(y)) < 300, 3 * X.useless * X.wavy, y)
    for target in (y, changed):
        Regressor(**AUTO | {"cv": splits}).fit(X, target)
    before, after = (one.left_out for one in alone)
    assert_allclose(after[..., :300], before[..., :300], atol=1e-9)
    assert not np.allclose(after[..., 700:], before[..., 700:], atol=0.1)


def test_on_noise_it_is_no_better_than_the_constant(alone):
    ratios = []
    for seed in range(6):
        X, rng = table(400, seed)
        y = rng.normal(size=len(X))
        Regressor(**AUTO).fit(X, y)
        ratios.append(alone[-1].scores.errors.min() / y.var())
    assert 1 < np.mean(ratios) < 1.05


def test_the_units_of_the_target_and_of_the_weights_change_nothing(alone):
    model, X, y = fitted()
    other = Regressor(**AUTO).fit(X, 1e6 * y, np.full(len(y), 500))
    assert_allclose(other.predict(X) / 1e6, model.predict(X), atol=1e-4)


def test_terms_that_are_made_in_runs_give_the_same_model(alone, monkeypatch):
    model, X, y = fitted()
    monkeypatch.setattr(finished, "MOST_HELD", 0)
    monkeypatch.setattr(finished, "run_length", lambda width: 300)
    other = Regressor(**AUTO).fit(X, y)
    assert not alone[-1].feature_set.problem.design.has_random_access
    assert alone[-1].feature_set.problem.known_moments is None  # they grow as the terms' square
    assert_allclose(other.predict(X), model.predict(X), atol=1e-9)
    assert other.summary().e_in == pytest.approx(model.summary().e_in)
    assert other.summary().effective_df == pytest.approx(model.summary().effective_df, rel=1e-4)
    assert dict(other.importances_) == pytest.approx(dict(model.importances_))


@pytest.mark.parametrize(("name", "allowance"), [("multinomial", 0.1), ("quantile", 1e-3)])
def test_terms_in_runs_give_the_dimension_of_terms_that_are_held(
    name, allowance, alone, monkeypatch
):
    X, rng = table(400, 2)
    X, y = X[["wavy", "c"]], np.sin(9 * X.wavy) + X.c + rng.normal(0, 0.3, len(X))
    model = Regressor(loss=name, **AUTO) if name == "quantile" else Classifier(**AUTO)
    y = y if name == "quantile" else np.digitize(y, [-0.5, 0.5])
    held = clone(model).fit(X, y).summary()
    monkeypatch.setattr(finished, "MOST_HELD", 0)
    in_runs = model.fit(X, y).summary()
    assert in_runs.effective_df == pytest.approx(held.effective_df, rel=allowance)
    assert any("is an estimate" in note for note in in_runs.notes) == (name == "multinomial")


@pytest.mark.parametrize(
    "given", [{"lower": {"c": 0}}, {"penalty": "ridge"}, {"basis": "legendre"}], ids=str
)
def test_what_rules_them_out_leaves_the_other_candidates(given):
    _, X, y = fitted()
    model = Regressor(**AUTO, **given, interactions=False).fit(X[["wavy", "c"]], y)
    assert not any(term.startswith("clip(") for term in model.terms_)


def test_without_interactions_there_are_curves_alone(alone):
    _, X, y = fitted()
    terms = Regressor(**AUTO, interactions=False).fit(X, y).terms_
    assert "cos9(wavy)" in terms
    assert not any("*" in term for term in terms)


@pytest.mark.parametrize(
    ("bend", "is_advised"),
    [
        (lambda X: X.c**2, True),
        (lambda X: X.c * X.wavy, True),
        (lambda X: 0, False),
        (lambda X: 0.03 * X.c**2, False),
    ],
    ids=["a curve", "a pair", "a plane", "next to nothing"],
)
def test_a_default_fit_advises_them_only_where_there_is_a_gain(bend, is_advised):
    for seed in range(3):
        X, rng = table(800, seed)
        y = X.c + X.wavy + bend(X) + rng.normal(0, 0.2 + 0.6 * X.c**2)
        summary = str(Regressor(penalty="ridge", n_jobs=1).fit(X, y).summary().to_dict())
        assert ("curves or pairs" in summary) == is_advised


def test_no_thread_can_see_a_curves_table_half_made(monkeypatch):
    curve, stack, seen = Curve(0, (0.0, 1.0, 3.0), (0.0, 0.5, 1.0), 2, 2, 1.0), np.column_stack, []
    monkeypatch.setattr(np, "column_stack", lambda parts: seen.extend(vars(curve)) or stack(parts))
    assert curve.table.shape == (3, curve.n_terms)
    assert "nodes" in seen
    assert "table" not in seen
