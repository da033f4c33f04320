import numpy as np
import pandas as pd
import pytest
from oracle import TASKS, Objective, draw, estimator, weights_of
from scipy import sparse

from leanfit import Regressor, load_model
from leanfit.errors import InputError
from leanfit.penalties import L1, L2, Group
from leanfit.solvers import select
from leanfit.solvers.groups import GroupWorkingSets, follower

LABELS = [2, 0, 2, 1, 1, 2, 3]
UNEVEN = Group(LABELS, l1_ratio=0.7, factors=[1, 0, 2, 1])


def table(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.choice(list("pqrst"), n_rows) for name in ("real", "noise")})
    X["x"], X["z"] = rng.normal(size=(2, n_rows))
    return X, 2.0 * (X.real == "p") + X.x + rng.normal(size=n_rows) / 2


def assert_optimal(model, X, y, sample_weight=None, within=2e-4):
    objective = Objective(model, X, y, sample_weight)
    assert model.path_.gaps.max() <= model.tol
    for alpha in model.path_.alphas:
        assert objective.violation(weights_of(model.at(alpha)), alpha) < within


@pytest.mark.parametrize("task", [*TASKS, "poisson", "gamma", "huber"])
@pytest.mark.parametrize("penalty", [Group(LABELS), UNEVEN])
def test_no_fit_is_above_cvxpys(task, penalty):
    X, y = draw(task, 60, 7)
    X[:, 5] = X[:, 0] - 2 * X[:, 2]  # dependent within a group
    weights = np.random.default_rng(1).uniform(0.2, 2, 60)
    model = estimator(task, penalty=penalty, alpha=0.03).fit(X, y, weights)
    objective = Objective(model, X, y, weights)
    assert model.gap_ <= 1e-8
    assert objective(weights_of(model), 0.03) <= objective(objective.by_cvxpy(0.03), 0.03) + 1e-8


@pytest.mark.parametrize("task", ["regression", "logistic", "multinomial", "one-against-rest"])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_wide_path_is_optimal_on_working_sets(task, store):
    X, y = draw(task, 40, 330)
    penalty = Group(np.arange(330) % 110, factors=[0] + [1] * 109)
    model = estimator(task, penalty=penalty, alpha=[0.3, 0.1, 0.09, 0.02], cv=3).fit(store(X), y)
    assert_optimal(model, X, y)
    assert model.validation_.worst_gap <= 1e-8
    assert 3 < len(model.at(0.02).selected_terms_) < 200


@pytest.mark.parametrize(
    "kind", ["powers", "copies", "huge means", "one wide group", "no intercept"]
)
def test_a_hard_wide_fit_is_not_above_cvxpys(kind):
    rng = np.random.default_rng(0)
    labels = np.sort(rng.integers(30, size=130))
    X, weights = rng.normal(size=(37, 130)), rng.uniform(0.2, 2, 37)
    if kind == "powers":
        X = rng.uniform(size=(37, 30))[:, labels] ** (1 + np.arange(130) % 6)
    elif kind == "copies":
        X[:, 1::2] = X[:, ::2]
    elif kind == "one wide group":
        labels[:105] = 0
    y = X[:, ::40] @ rng.normal(size=4) + rng.normal(size=37) / 4
    X += {"huge means": 1e5, "no intercept": 1}.get(kind, 0)
    settings = {"alpha": np.geomspace(0.3, 0.01, 15), "fit_intercept": kind != "no intercept"}
    model = Regressor(penalty=Group(labels, 0.9), cv=2, **settings).fit(X, y, weights)
    assert model.validation_.worst_gap <= 1e-8
    objective = Objective(model, X, y, weights)
    least = objective(objective.by_cvxpy(0.01), 0.01)
    assert objective(weights_of(model.at(0.01)), 0.01) <= least + 1e-8


def test_a_wild_cell_in_a_held_out_row_hides_no_group_from_a_fold():
    X, y = draw(n_rows=41, n_columns=150)
    y += 3 * X[:, 7]
    X[0, 7] = 1e12
    settings = {"penalty": Group(np.arange(150) // 3), "standardize": False}
    train, test = np.arange(1, 31), np.arange(31, 41)
    model = Regressor(alpha=[0.3, 0.2], cv=[(train, test)], **settings).fit(X, y)
    own = Regressor(alpha=0.2, **settings).fit(X[train], y[train])
    assert own.coef_[7] > 1
    error = np.mean((own.predict(X[test]) - y[test]) ** 2)
    assert model.validation_.errors[-1] == pytest.approx(error, rel=1e-3)


def test_two_exact_products_serve_nearly_every_point_of_an_easy_wide_path(monkeypatch):
    """The fallback is exact, so only this count would show a fault in the quick way."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 400))
    y = X[:, :8].sum(axis=1) / 2 + rng.normal(size=150)
    solve_run, n_hard = follower.solve_run, []

    def counted(*given):
        n_hard.append(solve_run(*given))
        return n_hard[-1]

    monkeypatch.setattr(follower, "solve_run", counted)
    penalty, alphas = Group(np.arange(400) // 4, 0.9), np.geomspace(0.5, 0.05, 50)
    model = Regressor(penalty=penalty, alpha=alphas, cv=2).fit(X, y)
    assert_optimal(model, X, y, within=1e-3)
    assert np.count_nonzero(model.path_.coefs[-1]) > 150
    assert sum(n_hard) <= 15  # of 150


def test_working_sets_of_a_large_sparse_table_are_solved_from_moments(monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array((800, 1500), density=0.02, rng=rng, format="csr")
    y = X[:, :9] @ rng.normal(size=9) * 5 + rng.normal(size=800)
    monkeypatch.setattr(select, "METHODS", [GroupWorkingSets])
    model = Regressor(penalty=Group(np.arange(1500) // 3), alpha=[0.1, 0.05], cv=None).fit(X, y)
    assert_optimal(model, X.toarray(), y)
    assert model.selected_terms_


@pytest.mark.parametrize("seed", range(4))
def test_nearly_dependent_groups_on_wild_scales_are_certified(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(80, 1))
    X = np.hstack([x ** np.arange(1, 9), x, x + 1e-6 * rng.normal(size=x.shape)])
    X *= 10.0 ** rng.integers(-2, 3, 10)
    y = np.sin(6 * x[:, 0]) + rng.normal(size=80) / 10
    penalty = Group(rng.integers(4, size=10))
    model = Regressor(penalty=penalty, standardize=seed % 2 == 0, cv=3).fit(X, y)
    assert model.validation_.worst_gap <= 1e-8
    objective, alpha = Objective(model, X, y), model.alpha_
    assert objective(weights_of(model), alpha) <= objective(objective.by_cvxpy(alpha), alpha) + 1e-8


def test_a_category_is_kept_or_dropped_whole():
    X, y = table()
    lasso, group = (Regressor(penalty=name, alpha=0.04).fit(X, y) for name in ("lasso", "group"))
    assert lasso.selected_terms_ == ["real=p", "x"]
    assert group.selected_terms_ == [*(f"real={level}" for level in "pqrst"), "x"]


def test_the_path_starts_where_the_first_group_enters():
    X, y = draw("logistic", 60, 7)
    path = estimator("logistic", penalty=UNEVEN, cv=3).fit(X, y).path_
    assert np.flatnonzero(path.coefs[0]).tolist() == [3, 4]
    just_below = estimator("logistic", penalty=UNEVEN, alpha=path.alphas[0] * 0.999).fit(X, y)
    assert len(just_below.selected_terms_) > 2


def test_groups_by_name_are_groups_by_label():
    X, y = table()
    by_name = Group({"x": "numbers", "z": "numbers"}, factors={"numbers": 3, "noise": 0.5})
    by_label = Group([0] * 5 + [1] * 5 + [2, 2], factors=[1, 0.5, 3])
    named, labelled = (Regressor(penalty=one, alpha=0.01).fit(X, y) for one in (by_name, by_label))
    assert named.coef_ == pytest.approx(labelled.coef_, abs=1e-6)
    assert named.coef_[-1] != 0


@pytest.mark.parametrize(("group", "plain"), [(Group(), L1()), (Group(LABELS, 0), L2())])
def test_the_lasso_and_ridge_are_special_cases(group, plain):
    X, y = draw(n_columns=7)
    own, other = (Regressor(penalty=one, alpha=0.1).fit(X, y) for one in (group, plain))
    assert own.coef_ == pytest.approx(other.coef_, abs=1e-6)
    assert own.summary().effective_df == pytest.approx(other.summary().effective_df, abs=1e-6)


def test_a_wide_path_resumes_after_its_columns_were_released(monkeypatch):
    X, y = draw(n_rows=50, n_columns=150)
    solve, alphas = GroupWorkingSets.solve, np.geomspace(0.3, 0.02, 30)

    def twice(self, alphas):
        solve(self, alphas * 1.03)
        return solve(self, alphas)

    monkeypatch.setattr(GroupWorkingSets, "solve", twice)
    assert_optimal(
        Regressor(penalty=Group(np.arange(150) // 5), alpha=alphas, cv=2).fit(X, y), X, y
    )


def test_a_budget_is_met_and_lambda_is_alpha_in_other_units():
    X, y = draw(n_columns=7)
    model = Regressor(penalty=UNEVEN, budget=1.5).fit(X, y)
    assert Objective(model, X, y).spent(weights_of(model)) == pytest.approx(1.5, rel=1e-7)
    same = Regressor(penalty=UNEVEN, textbook_lambda=model.summary().textbook_lambda).fit(X, y)
    assert same.coef_ == pytest.approx(model.coef_, abs=1e-5)


def test_the_effective_dimension_is_the_divergence_of_the_fit():
    X, y = draw(n_rows=20, n_columns=7)
    model = Regressor(penalty=Group(LABELS), alpha=0.1, tol=1e-15)
    fitted, dimension = model.fit(X, y).predict(X), model.summary().effective_df
    moved = [model.fit(X, y + 1e-5 * unit).predict(X) @ unit for unit in np.eye(20)]
    assert dimension == pytest.approx((moved - fitted).sum() / 1e-5 - 1, abs=1e-3)


def test_leave_one_out_is_near_the_refits():
    X, y = draw(n_rows=40, n_columns=7)
    settings = {"penalty": Group(LABELS), "alpha": 0.02, "standardize": False}
    stepped, refitted = (Regressor(cv=cv, **settings).fit(X, y) for cv in ("loo", 40))
    assert stepped.validation_.errors == pytest.approx(refitted.validation_.errors, rel=0.01)


def test_a_saved_model_keeps_its_groups(tmp_path):
    X, y = table()
    model = Regressor(penalty=Group({"x": "both", "z": "both"}), cv=3).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert loaded.penalty_ == model.penalty
    assert (loaded.predict(X) == model.predict(X)).all()
    assert "group lasso" in loaded.summary().details()


@pytest.mark.parametrize(
    ("penalty", "words"),
    [
        (Group([0, 1]), "there are 12 terms"),
        (Group({"nois": 1}), "neither a column nor a term"),
        (Group([0, "a"] * 6), "cannot be compared"),
        (Group([0, None] * 6), "missing label"),
        (Group(factors=[1, 2]), "there are 4 groups"),
        (Group(factors={"x": -1}), "negative"),
        (Group(l1_ratio=2), "from 0 to 1"),
    ],
)
def test_a_wrong_group_is_refused(penalty, words):
    with pytest.raises(InputError, match=words):
        Regressor(penalty=penalty).fit(*table())


@pytest.mark.parametrize("shape", [(60, 8), (30, 80)])
def test_no_weight_is_left_at_the_alpha_where_the_first_group_enters(shape):
    labels = np.arange(shape[1]) // 4
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=shape), rng.normal(size=shape[0])
        entry = np.sqrt(np.bincount(labels, ((y - y.mean()) @ X / len(y)) ** 2) / 4).max()
        settings = {"alpha": entry * np.array([1, 0.99]), "standardize": False, "cv": 2}
        coefs = Regressor(penalty=Group(labels), **settings).fit(X, y).path_.coefs
        assert np.count_nonzero(coefs[0]) == 0 < np.count_nonzero(coefs[1])


def test_a_wide_path_reaches_more_digits_than_single_precision_has():
    X, y = draw(n_rows=50, n_columns=150)
    alphas = np.geomspace(0.3, 0.02, 30)
    model = Regressor(penalty=Group(np.arange(150) // 5), alpha=alphas, tol=1e-13, cv=2).fit(X, y)
    assert_optimal(model, X, y, within=1e-6)
    assert model.validation_.worst_gap <= 1e-13


def test_near_copies_in_different_groups_do_not_hold_back_the_weakest_alphas():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 10))
    X = np.hstack([X, *(own + 1e-4 * rng.normal(size=X.shape) for own in (X, X + X[:, ::-1]))])
    penalty, alphas = Group(rng.permutation(30) // 3), np.geomspace(1, 1e-7, 30)
    y = X[:, :4] @ rng.normal(size=4) + rng.normal(size=200)
    model = Regressor(penalty=penalty, alpha=alphas, standardize=False, cv=2).fit(X, y)
    assert model.validation_.worst_gap <= 1e-8
    objective, alpha = Objective(model, X, y), alphas[23]
    least = objective(objective.by_cvxpy(alpha), alpha)
    assert objective(weights_of(model.at(alpha)), alpha) <= least + 1e-8
