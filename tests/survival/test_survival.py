"""Cox's model against R's answers and against its definition, in Python and in the shell."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special
from shell import leanfit
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from leanfit import Survival, diagnose, load_model, stability
from leanfit.data.follow_up import as_follow_up, columns_of
from leanfit.errors import ConvergenceWarning, InputError
from leanfit.fitting.hazards import kaplan_meier
from leanfit.losses.risk_sets import RiskSets
from leanfit.penalties import L1, Elastic

HERE = Path(__file__).parent
VETERAN, HEART = (pd.read_csv(HERE / f"{name}.csv") for name in ("veteran", "heart"))
R = {
    name: np.array(values, dtype=float)
    for name, *values in map(str.split, (HERE / "answers.txt").read_text().splitlines())
}
X, Y = VETERAN[["trt", "karno", "diagtime", "age", "prior"]], VETERAN[["time", "status"]]
TIES = pytest.mark.parametrize("ties", ["efron", "breslow"])


def draw(n_rows, n_terms, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n_rows, n_terms))
    event, end = rng.exponential(np.exp(Z[:, 1] - Z[:, 0])), rng.exponential(2, n_rows)
    return Z, np.c_[np.minimum(event, end), event <= end]


def partial_loss(predictor, y, weights=None, ties="efron"):
    """Minus the log partial likelihood, straight from its definition."""
    start = y[:, 0] if y.shape[1] == 3 else np.full(len(y), -np.inf)
    stop, is_event, total = y[:, -2], y[:, -1] == 1, 0.0
    weights = np.ones(len(y)) if weights is None else weights
    for time in np.unique(stop[is_event]):
        tied, at_risk = is_event & (stop == time), (start < time) & (time <= stop)
        total -= weights[tied] @ predictor[tied]
        for k in range(tied.sum()):
            shares = weights * (1 - tied * k / tied.sum() * (ties == "efron"))
            total += weights[tied].mean() * special.logsumexp(predictor[at_risk], b=shares[at_risk])
    return total


@TIES
@pytest.mark.parametrize("case", ["plain", "tied", "late"])
def test_unpenalized_fits_match_coxph_survfit_and_concordance(case, ties, tmp_path):
    terms, weights, row, times, given = ["trt", "karno", "age"], None, 39, [10, 60, 200], {}
    rows, y = VETERAN[terms], Y
    if case == "tied":
        rows, y = VETERAN[[*terms, "celltype", "shift"]], VETERAN[["month", "status"]]
        given, weights, times = {"strata": "celltype", "offset": "shift"}, VETERAN.weight, [1, 2, 4]
    elif case == "late":
        rows, y = HEART[["age", "year", "transplant", "surgery"]], HEART[["start", "stop", "event"]]
        given, row = {"strata": "surgery"}, 3
    fitted = Survival(penalty="none", ties=ties, **given).fit(rows, y, weights)
    fitted.save(tmp_path / "model.json")
    model, key = load_model(tmp_path / "model.json"), f"{case}-{ties}"
    assert model.coef_ == pytest.approx(R[f"{key}-coef"], rel=1e-6)
    assert model.gap_ <= 1e-8
    assert model.predict_survival(rows, times)[row] == pytest.approx(R[f"{key}-survival"], rel=1e-6)
    share, error = R[f"{key}-concordance"]
    assert model.score(rows, y, weights) == pytest.approx(share, rel=1e-9)
    if weights is None:
        interval = model.summary().to_dict()["concordance_interval"]
        assert interval == pytest.approx([share - 1.959964 * error, share + 1.959964 * error])


@TIES
@pytest.mark.parametrize("ratio", [1, 0.5])
def test_penalized_fits_match_glmnet(ratio, ties):
    model = Survival(penalty=Elastic(ratio) if ratio < 1 else "lasso", alpha=0.03, ties=ties)
    model.fit(X, VETERAN[["month", "status"]])
    assert model.coef_ == pytest.approx(R[f"glmnet-{ties}-{ratio}"], abs=2e-6)
    assert model.predict(X) == pytest.approx(X.to_numpy() @ model.coef_)


def test_kaplan_meier_matches_survfit():
    follow_up = as_follow_up(columns_of(HEART[["start", "stop", "event"]]))
    found = kaplan_meier(follow_up, np.ones(len(HEART)), np.array([10.0, 60, 200]))
    assert np.concatenate(found) == pytest.approx(R["kaplan-meier"])


@TIES
@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("n_columns", [2, 3])
def test_risk_sets_follow_the_definition_at_any_scale(n_columns, size, ties):
    rng = np.random.default_rng(size)
    start = rng.integers(0, 8, 40)
    y = np.c_[start, start + rng.integers(1, 6, 40), rng.random(40) < 0.7][:, -n_columns:]
    weights, predictors = rng.uniform(0.5, 2, 40), size * rng.normal(size=(2, 40))
    sets = RiskSets(as_follow_up(columns_of(y)), weights, ties)
    own = predictors[:, sets.rows]
    expected = [partial_loss(one, y, weights, ties) for one in predictors]
    assert np.diff(sets.evaluate(own)[0]) == pytest.approx(np.diff(expected))
    (above, up), (below, down) = (sets.evaluate(own[0] + h * np.eye(40)) for h in (1e-4, -1e-4))
    assert sets.evaluate(own)[1][0] == pytest.approx((below - above) / 2e-4, abs=1e-5)
    assert sets.hessian(own[0], np.eye(40)) == pytest.approx((down - up) / 2e-4, abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "n_rows", "n_terms", "alphas"),
    [
        (np.asarray, 80, 400, np.geomspace(0.4, 0.04, 15)),
        (np.asarray, 80, 2000, np.array([0.6, 0.05, 0.04])),  # the first working set is not enough
        (sparse.csr_array, 80, 400, np.geomspace(0.4, 0.04, 15)),
        (np.asarray, 4200, 50, np.geomspace(0.4, 0.001, 30)),
    ],
    ids=["wide", "leap", "sparse", "long"],
)
def test_a_lasso_with_free_columns_is_optimal_and_its_gaps_are_true(kind, n_rows, n_terms, alphas):
    Z, y = draw(n_rows, n_terms)
    factors = np.where(np.arange(n_terms) == 2, 0.0, 1.0)
    given = {"penalty": L1(factors), "alpha": alphas, "standardize": False, "cv": None}
    close, loose = (Survival(tol=tol, **given).fit(kind(Z), y).path_ for tol in (1e-12, 1e-2))
    sets = RiskSets(as_follow_up(columns_of(y)), np.ones(n_rows), "efron")
    gradients = sets.evaluate(close.coefs @ Z[sets.rows].T)[1] @ Z[sets.rows] / n_rows
    limits, is_used = np.outer(alphas, factors), close.coefs != 0
    assert gradients[is_used] == pytest.approx((limits * np.sign(close.coefs))[is_used], abs=1e-6)
    assert (np.abs(gradients) <= limits + 1e-6).all()
    least, reached = (
        sets.values(one.coefs @ Z[sets.rows].T) / n_rows + (limits * np.abs(one.coefs)).sum(axis=1)
        for one in (close, loose)
    )
    excess = (reached - least) / (np.log(n_rows - y[:, 0].argsort().argsort()) @ y[:, 1] / n_rows)
    assert excess.max() > 1e-9
    assert (excess <= loose.gaps + 1e-13).all()
    assert loose.gaps.max() <= 1e-2


@pytest.mark.parametrize("n_rows", [11, 12, 144, 700])
def test_concordance_counts_every_pair(n_rows):
    rng = np.random.default_rng(n_rows)
    start, weights = rng.integers(0, 8, n_rows), rng.uniform(0.5, 2, n_rows)
    stop, is_event = start + rng.integers(1, 9, n_rows), rng.random(n_rows) < 0.7
    risk = rng.normal(size=n_rows).round(3 if n_rows == 700 else 9)
    sets = RiskSets(as_follow_up(columns_of(np.c_[start, stop, is_event])), weights, "efron")
    time = stop[:, None]
    outlives = (start < time) & ((time < stop) | ((time == stop) & ~is_event))
    pairs = np.outer(weights * is_event, weights) * outlives
    share = (pairs * (1 + np.sign(risk[:, None] - risk)) / 2).sum() / pairs.sum()
    assert sets.concordance(risk[sets.rows])[0] == pytest.approx(share, rel=1e-12)


def test_wide_ridge_has_no_gradient_left():
    Z, y = draw(30, 50)
    coef = Survival(penalty="ridge", alpha=0.1, standardize=False).fit(Z, y).coef_
    gradient = optimize.approx_fprime(coef, lambda w: partial_loss(Z @ w, y) / 30 + 0.05 * w @ w)
    assert np.abs(gradient).max() < 1e-5


def test_a_fold_is_scored_by_what_it_adds_to_the_deviance():
    Z, y = draw(60, 3)
    given, total = {"penalty": "lasso", "alpha": 0.05}, 0.0
    for train, _ in KFold(3).split(Z):
        predictor = Survival(**given).fit(Z[train], y[train]).predict(Z)
        total += partial_loss(predictor, y) - partial_loss(predictor[train], y[train])
    errors = Survival(cv=KFold(3), **given).fit(Z, y).validation_.errors
    assert errors == pytest.approx([2 * total / 60])


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"scoring": "c-index", "penalty": "lasso"},
        {"penalty": "group", "degree": 2, "cv": 0.3},
        {"penalty": "lasso", "upper": 0, "cv": 3},
        {"effective_df": 2},
    ],
    ids=str,
)
def test_every_fold_is_certified(given):
    model = Survival(**{"cv": 4} | given).fit(X.assign(cell=VETERAN.celltype), Y)
    summary = model.summary().to_dict()
    assert model.validation_.worst_gap <= 1e-8
    assert summary["events"] == 128
    assert 0.6 < summary["concordance"] < 0.8
    assert summary["hazard_ratios"] == pytest.approx(
        dict(zip(model.terms_, np.exp(model.coef_), strict=True))
    )


def test_a_breslow_weight_is_so_many_copies():
    counts, model = 1 + np.arange(len(X)) % 3, Survival(alpha=0.1, ties="breslow")
    rows = np.arange(len(X)).repeat(counts)
    weighted = model.fit(X, Y, counts).coef_
    assert model.fit(X.iloc[rows], Y.iloc[rows]).coef_ == pytest.approx(weighted)


def test_it_works_in_a_searched_pipeline_on_a_structured_array():
    y = np.array(list(zip(Y.status == 1, Y.time, strict=True)), [("dead", bool), ("days", float)])
    pipeline = make_pipeline(StandardScaler(), Survival(penalty="lasso"))
    search = GridSearchCV(pipeline, {"survival__alpha": [10, 0.05]}, cv=3).fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == 0.5
    assert search.best_score_ > 0.65


@pytest.mark.parametrize(
    ("censored", "event", "named"),
    [(False, True, None), (1, 2, None), ("alive", "Dead", None), ("b", "a", "a"), (1, 0, 0)],
)
def test_the_event_may_be_spelled_in_many_ways(censored, event, named):
    y = Y.assign(status=Y.status.map({0: censored, 1: event}))
    model = Survival(penalty="none", event_value=named).fit(X[["trt", "karno", "age"]], y)
    assert model.coef_ == pytest.approx(R["plain-efron-coef"], rel=1e-6)


@pytest.mark.parametrize(
    ("y", "given", "words"),
    [
        (Y.assign(status=Y.status.map({0: "a", 1: "b"})), {}, "not plain"),
        (Y.assign(status=np.arange(len(Y)) % 3), {}, "not plain"),
        (Y.rename(columns={"status": "censored"}), {}, "not plain"),
        (Y.assign(status=0), {}, "No row has an event"),
        (Y.assign(start=1)[["start", "time", "status"]], {}, "row 76: the stop is at or before"),
        (Y.time, {}, "with the columns"),
        (Y, {"ties": "exact"}, "not known"),
        (Y, {"cv": "loo"}, "does not go with"),
        (Y, {"penalty": "subset"}, "does not go with"),
        (Y, {"relax": True}, "does not go with"),
    ],
)
def test_what_cannot_be_fitted_is_refused(y, given, words):
    with pytest.raises(InputError, match=words):
        Survival(**given).fit(X, y)


@pytest.mark.parametrize("job", [diagnose, stability])
def test_the_remedies_refuse(job):
    with pytest.raises(InputError, match="survival model"):
        job(X, Y, Survival())


def test_a_stratum_may_lack_events_but_must_be_known():
    rows = X.assign(site=np.where(Y.status == 1, "a", "b"))
    model = Survival(strata="site", alpha=0.1).fit(rows, Y)
    assert ((model.predict_survival(rows, [100])[:, 0] == 1) == (Y.status == 0)).all()
    with pytest.raises(InputError, match="'c' is new"):
        model.predict_survival(rows.assign(site="c"), [100])


def test_perfect_separation_is_finite_with_a_penalty_and_named_without():
    time = np.arange(1.0, 201)
    rows, y = np.c_[-time, np.cos(time)], np.c_[time, np.ones(200)]
    model = Survival(penalty="lasso", alpha=[1e-2, 1e-5], cv=3).fit(rows, y)
    assert model.validation_.worst_gap <= 1e-8
    assert np.isfinite(model.predict_survival(rows, [50])).all()
    with pytest.warns(ConvergenceWarning, match="grow without bound"):
        Survival(penalty="none").fit(rows, y)


def test_only_a_column_whose_effect_drifts_is_named():
    Z, y = draw(600, 4)
    assert not Survival(alpha=0.01).fit(Z, y).summary().warnings
    Z[:, 3] = Z[:, 3] > 0
    y[:, 0] **= 1 + 2 * Z[:, 3]
    [warning] = Survival(alpha=0.01).fit(Z, y).summary().warnings
    assert "not proportional in 'x3'" in warning


def test_one_early_event_does_not_make_a_rare_level_or_a_gap_drift():
    Z, y = draw(200, 2)
    rows = pd.DataFrame({"a": Z[:, 0], "b": Z[:, 1], "site": np.resize(["x", "y", "z"], 200)})
    first, second = np.argsort(np.where(y[:, 1], y[:, 0], np.inf))[[3, 5]]
    rows.loc[first, "b"], rows.loc[second, "site"] = np.nan, "rare"
    assert not Survival(penalty="ridge", alpha=0.01).fit(rows, y).summary().warnings


def test_the_shell_fits_reports_and_predicts(tmp_path):
    heart, saved, page = HERE / "heart.csv", tmp_path / "model.json", tmp_path / "report.html"
    fit = "fit --target stop --event event --start start --strata surgery --groups id"
    shown = leanfit(f"{fit} --penalty none", heart, "--out", saved, "--report", page).prose
    assert "Cox model of stop on 172 rows, with 75 events" in shown
    assert "Harrell's C, on held-out rows" in shown
    assert "Kaplan-Meier" in page.read_text(encoding="utf-8")
    row = leanfit("predict --times 10,60,200", saved, heart).rows[3]
    chances = [float(row[f"survival_{time}"]) for time in (10, 60, 200)]
    assert chances == pytest.approx(R["late-efron-survival"], rel=1e-6)
    assert "survival model" in leanfit(f"{fit} --memory-limit 1kB", heart).err
    assert "survival model" in leanfit(f"{fit} --test", heart, heart).err
    assert "goes with --event" in leanfit("fit --target stop --strata surgery", heart).err


def test_explanations_and_the_query_give_the_risk_score():
    model = Survival(penalty="ridge", alpha=0.01).fit(X, Y)
    risk, why = model.predict(X), model.explain(X)
    assert why.base + why.values.sum(axis=1) == pytest.approx(risk, abs=1e-12)
    with closing(sqlite3.connect(":memory:")) as connection:
        X.to_sql("new_rows", connection, index=False)
        found = pd.read_sql(model.to_sql(dialect="sqlite"), connection)
    assert found.iloc[:, 0].to_numpy() == pytest.approx(risk, abs=1e-10)


@pytest.mark.parametrize("is_late", [False, True])
def test_the_hessian_product_is_the_change_in_the_gradient(is_late):
    (Z, y), rng = draw(60, 2), np.random.default_rng(1)
    stop = np.ceil(5 * y[:, 0])
    y = np.c_[stop * rng.random(60) * is_late, stop, y[:, 1]]
    weights, (predictor, change) = rng.uniform(1, 2, 60), Z.T
    sets = RiskSets(as_follow_up(columns_of(y)), weights, "efron")
    step, other = 1e-3, rng.normal(size=60)
    corners = [
        (a * b, predictor + step * (a * change + b * other)) for a in (1, -1) for b in (1, -1)
    ]
    expected = sum(sign * partial_loss(at, y, weights) for sign, at in corners) / (2 * step) ** 2
    product = sets.hessian_product(predictor[sets.rows], change[sets.rows])
    assert product @ other[sets.rows] == pytest.approx(expected, rel=1e-4)


def test_learned_curves_and_pairs_are_the_optimum_of_their_ridge(tmp_path):
    rng, n_rows = np.random.default_rng(0), 600
    rows = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 4)), columns=["a", "b", "c", "shift"])
    risk = 1.5 * np.sin(15 * rows.a) + 3 * rows.b * np.cos(4 * rows.c) + rows["shift"]
    rows["site"] = np.where(rows.b > 0, "east", "west")  # which hides much of b's own curve
    time, weights = rng.exponential(np.exp(-risk)), rng.uniform(1, 2, n_rows)
    y = np.c_[time.clip(max=3), time < 3]
    model = Survival(degree="auto", strata="site", offset="shift", cv=3, n_jobs=1)
    model.fit(rows, y, weights).save(tmp_path / "model.json")
    predictor = load_model(tmp_path / "model.json").predict(rows)
    assert "cos1(b)*cos1(c)" in model.selected_terms_
    assert np.corrcoef(predictor, risk)[0, 1] > 0.9

    site, shares, terms = rows.site.to_numpy(), weights / weights.sum(), model.term_matrix(rows)
    at_risk = (y[:, 0] >= y[:, :1]) & (site == site[:, None])
    risks = at_risk * shares * np.exp(predictor)
    means = risks @ terms / risks.sum(axis=1, keepdims=True)
    squares = shares @ (terms - shares @ terms) ** 2
    scales = np.where(np.char.startswith(model.terms_, "clip("), squares, 1)
    precisions = model.alpha_ * model.penalty_.factors * scales
    live = np.isfinite(precisions)
    gradient = precisions[live] * model.coef_[live] - (shares * y[:, 1] @ (terms - means))[live]
    assert (gradient**2 / precisions[live]).sum() / 2 < 1e-7
    assert model.validation_.worst_gap <= model.tol
    assert model.summary().e_in < model.summary().e_out
