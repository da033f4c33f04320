"""Held-out errors against fitting each fold from scratch."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import TASKS, Objective, draw, estimator, weights_of
from scipy import sparse, stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)

from leanfit import Classifier, Regressor
from leanfit.penalties import L1, L2

N_ROWS = 48
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, N_ROWS)
SHUFFLED = KFold(4, shuffle=True, random_state=0)
AMOUNTS = {
    "alpha": [0.2, 0.01],
    "textbook_lambda": [8, 0.5],
    "budget": [0.1, 0.8],
    "effective_df": [1, 3],
}


def refitted(model, name, X, y, weights, splits):
    """Each split's errors at each value of the amount `name`, its weight, and the fits."""
    objective, errors, fits = Objective(model, X, y), [], []
    for train, test in splits:
        own = [
            clone(model)
            .set_params(cv=None, **{name: value})
            .fit(X[train], y[train], weights[train])
            for value in getattr(model, name)
        ]
        predictors = [weights_of(fit) @ objective.Z[test].T for fit in own]
        by_row = [objective.row_errors(one, objective.targets[:, test]) for one in predictors]
        if isinstance(model, Classifier) and model.loss == "squared":
            by_row = [fit.predict(X[test]) != y[test] for fit in own]
        errors.append(np.average(by_row, axis=1, weights=weights[test]))
        fits.append(own)
    return np.array(errors), np.array([weights[test].sum() for _, test in splits]), fits


@pytest.mark.parametrize("task", [task for task in TASKS if task != "signs"])
@pytest.mark.parametrize(
    ("penalty", "name"),
    [
        *(("ridge", name) for name in AMOUNTS),
        ("lasso", "alpha"),
        ("lasso", "budget"),
        ("elastic-net", "textbook_lambda"),
        (L1([0, 1, 2, np.inf, 1]), "alpha"),
        (L2(matrix="smooth", toward=[1, 0, 0, 0, 1]), "alpha"),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_each_fold_holds_fixed_what_was_given(task, penalty, name):
    X, y = draw(task, N_ROWS)
    model = estimator(task, penalty=penalty, cv=SHUFFLED, **{name: AMOUNTS[name]})
    validation = model.fit(X, y, WEIGHTS).validation_
    errors, totals, _ = refitted(model, name, X, y, WEIGHTS, list(SHUFFLED.split(X)))
    assert_allclose(validation.errors, totals @ errors / totals.sum(), rtol=1e-7)
    assert validation.worst_gap <= 1e-8


@pytest.mark.parametrize("task", TASKS[:2])
@pytest.mark.parametrize("n_columns", [5, 80])
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
@pytest.mark.parametrize(
    "splits",
    [
        TimeSeriesSplit(3, gap=2, max_train_size=20),
        ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=0),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        [(np.arange(30), np.arange(30, 44))],
        [(np.arange(60) % 25, np.arange(30, 48)), (np.arange(20, 48), np.array([0, 0, 1, 25]))],
    ],
    ids=["time", "shuffle", "repeated", "one", "with-repeats"],
)
def test_splits_that_are_no_partition(task, n_columns, penalty, splits):
    X, y = draw(task, N_ROWS, n_columns)
    model = estimator(task, penalty=penalty, alpha=AMOUNTS["alpha"], cv=splits).fit(X, y, WEIGHTS)
    splits = splits if isinstance(splits, list) else list(splits.split(X))
    errors, totals, _ = refitted(model, "alpha", X, y, WEIGHTS, splits)
    assert_allclose(model.validation_.errors, totals @ errors / totals.sum(), rtol=1e-6)
    whole = clone(model).set_params(cv=None, alpha=model.alpha_).fit(X, y, WEIGHTS)
    assert_allclose(weights_of(model), weights_of(whole), atol=1e-7)
    assert model.validation_.worst_gap <= model.tol


@pytest.mark.parametrize("trouble", ["outlier", "offset", "noise-free", "constant-in-a-fold"])
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_shared_moments_lose_no_digits(trouble, penalty):
    X, y = draw(n_rows=N_ROWS)
    if trouble == "outlier":
        X[0, 0] = 1e9
    elif trouble == "offset":
        X[:, 0] += 1e7
    elif trouble == "noise-free":
        y = X @ np.arange(5.0)
    else:
        X[12:, 0] = 0.1
    model = Regressor(penalty=penalty, alpha=[0.1, 1e-7], cv=KFold(4)).fit(X, y)
    errors, _, _ = refitted(model, "alpha", X, y, np.ones(N_ROWS), list(KFold(4).split(X)))
    assert_allclose(model.validation_.errors, errors.mean(axis=0), rtol=1e-6)
    assert model.validation_.worst_gap <= model.tol


@pytest.mark.parametrize("trouble", ["outlier", "offset", "constant-in-a-fold"])
def test_a_wide_ridge_loses_no_digits_to_the_copy_of_the_terms_that_its_folds_share(trouble):
    X, y = draw(n_rows=N_ROWS, n_columns=80)
    if trouble == "outlier":
        X[0, 0] = 1e9
    elif trouble == "offset":
        X[:, 0] += 1e6
    else:
        X[12:, 0] = 0.1
    splits, expected = list(KFold(4).split(X)), []
    model = Regressor(penalty="ridge", alpha=0.1, cv=splits).fit(X, y, WEIGHTS)
    for train, test in splits:
        best = Objective(model, X[train], y[train], WEIGHTS[train]).ridge(0.1)[0]
        expected.append(X[test] @ best[:-1] + best[-1])
    assert_allclose(model.validation_.predictions, np.concatenate(expected), rtol=1e-6, atol=1e-6)
    assert model.validation_.worst_gap <= model.tol


@pytest.mark.parametrize("task", ["regression", "signs"])
def test_a_long_tables_rows_are_predicted_by_the_mean_of_the_fits_that_held_them_out(task):
    X, y = draw(task, 3_000, 40)
    splits = list(ShuffleSplit(3, test_size=0.4, random_state=0).split(X))
    model = estimator(task, penalty="ridge", alpha=0.1, cv=splits).fit(X, y)
    sums, counts = np.zeros((len(weights_of(model)), len(y))), np.zeros(len(y))
    for train, test in splits:
        best = Objective(model, X[train], y[train]).ridge(0.1)
        sums[:, test] += best[:, :-1] @ X[test].T + best[:, -1:]
        counts[test] += 1
    assert set(counts) == {0, 1, 2, 3}
    expected = sums / np.where(counts > 0, counts, np.nan)
    assert_allclose(model._fitted.outcomes.predictor, expected, atol=1e-9)


def test_what_the_folds_report():
    X, y = draw(n_rows=N_ROWS)
    model = Regressor(penalty="lasso", alpha=[2, 0.5, 0.2, 0.05, 0.001], cv=SHUFFLED).fit(X, y)
    errors, _, fits = refitted(model, "alpha", X, y, np.ones(N_ROWS), list(SHUFFLED.split(X)))
    validation, alphas = model.validation_, model.path_.alphas
    means, spreads = errors.mean(axis=0), errors.std(axis=0, ddof=1) / 2
    best = means.argmin()
    assert_allclose(validation.standard_errors, spreads)
    assert validation.best_alpha == model.alpha_ == alphas[best]
    assert validation.one_se_alpha == alphas[means <= means[best] + spreads[best]].max()
    assert validation.one_se_alpha > validation.best_alpha
    kept = [own[best].coef_ != 0 for own in fits]
    assert_allclose(validation.selection_frequency, np.mean(kept, axis=0))
    single = Regressor(penalty="lasso", alpha=model.alpha_)
    assert_allclose(validation.predictions, cross_val_predict(single, X, y, cv=SHUFFLED))
    in_sample = [np.mean((model.at(alpha).predict(X) - y) ** 2) for alpha in alphas]
    assert_allclose(validation.train_errors, in_sample)
    assert clone(model).set_params(select="1se").fit(X, y).alpha_ == validation.one_se_alpha


def test_e_out_scores_each_period_at_the_choice_of_earlier_ones():
    X, y = draw(n_rows=N_ROWS, n_columns=8, noise=2)
    cv, settings = TimeSeriesSplit(5), {"alpha": [3, 1, 0.3, 0.1, 0.01]}
    model = Regressor(penalty=["lasso", "ridge"], cv=cv, **settings).fit(X, y)
    rivals = [Regressor(penalty=name, **settings) for name in ("lasso", "ridge")]
    errors = np.hstack(
        [refitted(one, "alpha", X, y, np.ones(N_ROWS), list(cv.split(X)))[0] for one in rivals]
    )
    honest = [own[errors[:k].sum(axis=0).argmin()] for k, own in enumerate(errors) if k]
    summary = model.summary()
    assert summary.e_out == pytest.approx(np.mean(honest))
    assert summary.e_out != pytest.approx(errors.mean(axis=0).min())
    assert summary.e_out_interval[0] < summary.e_out < summary.e_out_interval[1]
    assert "earlier" in summary.e_out_method


@pytest.mark.parametrize("n_columns", [8, 60])
def test_e_out_is_corrected_by_every_bootstrap_sample_of_the_folds(n_columns):
    X, y = draw(n_rows=N_ROWS, n_columns=n_columns, noise=4)
    model = Regressor(penalty="lasso", alpha=[9, 3, 1, 0.3, 0.1], cv=KFold(4)).fit(X, y)
    errors = refitted(model, "alpha", X, y, np.ones(N_ROWS), list(KFold(4).split(X)))[0]
    samples = [list(one) for one in product(range(4), repeat=4)]
    out_of_bag = [
        np.mean([own[errors[one].sum(axis=0).argmin()] for one in samples if k not in one])
        for k, own in enumerate(errors)
    ]
    least, summary = errors.mean(axis=0).min(), model.summary()
    optimism = (np.mean(out_of_bag) - least) * (2 if n_columns > N_ROWS else 1)
    correction = optimism - (least - summary.e_in) / 2 * (4 / 3 - 1)
    assert correction > 0
    assert summary.e_out - least == pytest.approx(correction, abs=0.15 * optimism)
    assert "BBC-CV" in summary.e_out_method


@pytest.mark.parametrize("task", TASKS[:3])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_constant_is_validated_on_the_same_folds_and_the_gain_is_paired(task, fit_intercept):
    X, y = draw(task, N_ROWS)
    splits = list(SHUFFLED.split(X))
    model = estimator(task, alpha=[0.1], cv=SHUFFLED, fit_intercept=fit_intercept).fit(X, y)
    own, constant = (
        refitted(one, "alpha", X, y, np.ones(N_ROWS), splits)[0][:, 0]
        for one in (model, estimator(task, penalty="lasso", alpha=[1e9]).fit(X, y))
    )
    test, gain = stats.ttest_rel(constant, own), model._fitted.validated.gain
    assert model.summary().to_dict()["constant_error"] == pytest.approx(constant.mean())
    assert gain.mean / gain.standard_error == pytest.approx(test.statistic)
    assert gain.is_clear == (test.pvalue < 0.05)


@pytest.mark.parametrize(
    ("task", "scoring", "error"),
    [
        ("regression", "mae", metrics.mean_absolute_error),
        ("logistic", "error-rate", metrics.zero_one_loss),
        ("multinomial", "error-rate", metrics.zero_one_loss),
    ],
)
def test_scores_are_pooled_over_rows(task, scoring, error):
    X, y = draw(task, N_ROWS)
    model = estimator(task, alpha=0.1, cv=SHUFFLED, scoring=scoring).fit(X, y, WEIGHTS)
    single, weighted = estimator(task, alpha=0.1), {"sample_weight": WEIGHTS}
    held_out = cross_val_predict(single, X, y, cv=SHUFFLED, params=weighted)
    summary = model.summary()
    assert summary.e_out == pytest.approx(error(y, held_out, **weighted))
    assert summary.e_in == pytest.approx(error(y, model.predict(X), **weighted))
    assert summary.e_aug == pytest.approx(single.fit(X, y, WEIGHTS).summary().e_aug)


@pytest.mark.parametrize("task", TASKS[1:4])
def test_auc_is_averaged_over_folds(task):
    X, y = draw(task, N_ROWS)

    def error(model, rows):
        score = model.predict_proba if task == "multinomial" else model.decision_function
        return 1 - metrics.roc_auc_score(
            y[rows], score(X[rows]), sample_weight=WEIGHTS[rows], multi_class="ovr"
        )

    model = estimator(task, alpha=0.1, cv=StratifiedKFold(3), scoring="auc").fit(X, y, WEIGHTS)
    by_fold = [
        error(estimator(task, alpha=0.1).fit(X[train], y[train], WEIGHTS[train]), test)
        for train, test in StratifiedKFold(3).split(X, y)
    ]
    assert model.summary().e_out == pytest.approx(np.mean(by_fold))
    assert model.summary().e_in == pytest.approx(error(model, slice(None)))


def test_the_best_constant_under_absolute_error_is_the_median():
    X, y = draw()
    model = Regressor(scoring="mae", alpha=1).fit(X, np.exp(y))._fitted
    assert model.constant_error == pytest.approx(np.abs(np.exp(y) - np.median(np.exp(y))).mean())


def test_a_log_target_is_scored_in_logs_and_predicted_uncorrected():
    X, y = draw()
    model, plain = Regressor(target_transform="log").fit(X, np.exp(y)), Regressor().fit(X, y)
    assert_allclose(model.validation_.errors, plain.validation_.errors)
    assert_allclose(model.predict(X), np.exp(plain.predict(X)))
    assert_allclose(model.validation_.predictions, np.exp(plain.validation_.predictions))


@pytest.mark.parametrize("task", TASKS[:2])
@pytest.mark.parametrize("basis", ["legendre", "monomial", "rank"])
def test_nested_degrees_score_as_they_would_alone(task, basis):
    X, y = draw(task, N_ROWS, 2)
    model = estimator(task, alpha=[0.3, 0.02], basis=basis, interactions=True, cv=3)
    together = clone(model).set_params(degree=[3, 1, 2]).fit(X, y)
    for degree, candidate in enumerate(together.validation_.candidates, 1):
        alone = clone(model).set_params(degree=degree).fit(X, y)
        assert (candidate.degree, candidate.n_terms) == (degree, len(alone.terms_))
        assert_allclose(candidate.errors, alone.validation_.errors)


@pytest.mark.parametrize("task", TASKS[:3])
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_large_sparse_rows_validate_as_dense_ones(task, penalty):
    X, y = draw(task, 120, 12)
    X[np.abs(X) < 2] = 0
    settings = {"penalty": penalty, "alpha": [0.1, 0.02], "cv": 3, "tol": 1e-12}
    padded = sparse.hstack([X, sparse.csr_array((120, 10_000))], format="csr")
    model, dense = (estimator(task, **settings).fit(Z, y) for Z in (padded, X))
    assert_allclose(model.validation_.errors, dense.validation_.errors, rtol=1e-4)
    assert_allclose(model.path_.effective_df, dense.path_.effective_df, rtol=1e-4)


def test_a_splitter_gets_the_groups_and_the_classes():
    X, y = draw("logistic", N_ROWS)
    groups, words = np.arange(N_ROWS) // 4, np.array(["no", "yes"])[y]
    for splitter, given in ((GroupKFold(3), groups), (StratifiedKFold(3), None)):
        model = Classifier(alpha=[1, 0.1], cv=splitter).fit(X, words, groups=given)
        listed = Classifier(alpha=[1, 0.1], cv=list(splitter.split(X, words, given))).fit(X, y)
        assert_array_equal(model.validation_.errors, listed.validation_.errors)


def test_splits_count_the_rows_as_they_were_passed():
    X, y = draw(n_rows=N_ROWS)
    y[::6] = np.nan
    model = Regressor(alpha=[1, 0.1], cv=KFold(4)).fit(X, y)
    is_kept = ~np.isnan(y)
    complete = clone(model).fit(X[is_kept], y[is_kept])
    assert_allclose(model.validation_.predictions[is_kept], complete.validation_.predictions)
    assert np.isnan(model.validation_.predictions[~is_kept]).all()
