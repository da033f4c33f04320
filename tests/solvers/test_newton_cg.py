"""The matrix-free solver in every fold, against objectives that are written out here."""

from concurrent.futures import CancelledError
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, logsumexp, softmax

from leanfit import progress
from leanfit.lanes import LANES
from leanfit.losses import Poisson, Squared, for_classes
from leanfit.problem.column_store import ColumnStore
from leanfit.problem.design import InMemory, Rows
from leanfit.problem.folds import Folds
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.kernels import projected_cg
from leanfit.solvers.newton_cg import NewtonCG, newton
from leanfit.solvers.newton_cg.objective import Objective
from leanfit.solvers.newton_cg.preconditioner import CurvatureSums, LeadingColumns
from leanfit.solvers.newton_cg.rows import RowState
from leanfit.solvers.newton_cg.screen import Screen
from leanfit.solvers.select import kind_for
from leanfit.threads import cores, stop_flag

LOSSES = {
    "squared": Squared(),
    "logistic": for_classes("logistic", 2),
    "multinomial": for_classes("logistic", 4),
    "poisson": Poisson(),
}
ALPHAS = np.array([0.2, 0.05, 0.004])


def draw(name, rng, n_rows=90):
    """Three numbers, one of them far from 0, a category, and counts of rare words."""
    numbers = rng.normal(size=(n_rows, 3)) + rng.normal(size=(n_rows, 1))
    levels = np.eye(8)[rng.integers(8, size=n_rows)]
    X = np.hstack([numbers, levels, rng.poisson(0.06, (n_rows, 20))])
    scores = X @ rng.normal(size=(X.shape[1], 4)) / 2 + rng.gumbel(size=(n_rows, 4))
    X[:, 0] += 50
    if name == "poisson":
        return X, 1.0 * rng.poisson(np.exp(scores[:, 0] / 3))
    if name == "squared":
        return X, scores[:, 0]
    return X, 1.0 * scores[:, : LOSSES[name].n_classes].argmax(axis=1)


def problem_of(name, X, y, rng, n_folds=2, offset=None, weights=None, **settings):
    weights = rng.uniform(0.5, 2, len(y)) if weights is None else weights
    rows = Rows(sparse.csr_array(X), y, weights, np.arange(len(y)) % n_folds, offset)
    is_scaled = np.arange(X.shape[1]) % 2 == 0
    return Problem(InMemory(rows), LOSSES[name], Folds.partition(n_folds), is_scaled, **settings)


def solve(problem, regularizer, alphas=ALPHAS):
    return NewtonCG(problem, regularizer).solve(np.tile(alphas, (problem.n_fits, 1)))


class Fold:
    """One fit's objective, for NumPy or for CVXPY."""

    def __init__(self, X, problem, regularizer, fit):
        self.problem, self.regularizer = problem, regularizer
        design, shares = problem.design, problem.row_weights(fit)
        used, self.null = shares > 0, problem.null_objectives[fit]
        self.X, self.y, self.shares = X[used], design.y[used], shares[used]
        self.offset = 0 if design.offset is None else design.offset[used][None]
        self.scale = problem.scaling.scale[fit]
        self.is_dropped = np.isinf(regularizer.factors)
        self.factors = np.where(self.is_dropped, 0, regularizer.factors)

    def value(self, coef, intercepts, alpha, ops=np):
        name, y, ratio = self.problem.loss.name, self.y, self.regularizer.l1_ratio
        z = coef @ self.X.T + intercepts @ np.ones((1, len(y))) + self.offset
        if name == "squared":
            losses = ops.square(z[0] - y) / 2
        elif name == "poisson":
            losses = ops.exp(z[0]) - ops.multiply(y, z[0] + 1 - np.log(np.maximum(y, 1)))
        elif name == "logistic":
            margin = ops.multiply(1 - 2 * y, z[0])
            losses = np.logaddexp(0, margin) if ops is np else cp.logistic(margin)
        else:
            hits = ops.sum(ops.multiply(np.eye(4)[y.astype(int)].T, z), axis=0)
            losses = (logsumexp if ops is np else cp.log_sum_exp)(z, axis=0) - hits
        away = coef if self.regularizer.toward is None else coef - self.regularizer.toward
        omega = ratio * ops.abs(away) @ (self.factors * self.scale)
        omega = omega + (1 - ratio) / 2 * ops.square(away) @ (self.factors * self.scale**2)
        return losses @ self.shares + alpha * ops.sum(omega)

    def along(self, path):
        points = zip(path.coefs(len(self.scale)), path.intercepts, path.alphas, strict=True)
        return np.array([self.value(w, b[:, None], alpha) for w, b, alpha in points])

    def least(self, alpha):
        n_outputs, lower, upper = self.problem.loss.n_outputs, *self.bounds
        coef, intercepts = cp.Variable((n_outputs, len(self.scale))), cp.Variable((n_outputs, 1))
        limits = [intercepts == 0] * (self.problem.intercept != "free")
        limits += [coef[:, j] >= lower[j] for j in np.flatnonzero(np.isfinite(lower))]
        limits += [coef[:, j] <= upper[j] for j in np.flatnonzero(np.isfinite(upper))]
        cp.Problem(cp.Minimize(self.value(coef, intercepts, alpha, cp)), limits).solve("CLARABEL")
        free = intercepts.value * (self.problem.intercept == "free")
        return self.value(coef.value.clip(lower, upper), free, alpha)

    @property
    def bounds(self):
        given = (self.regularizer.lower, -np.inf), (self.regularizer.upper, np.inf)
        return [np.where(self.is_dropped, 0, none if own is None else own) for own, none in given]


def variant(kind, name, l1_ratio, rng):
    X, y = draw(name, rng)
    n_terms, settings = X.shape[1], {}
    regularizer = Regularizer(l1_ratio, np.ones(n_terms))
    if kind == "free":  # the levels of the category add up to the intercept
        regularizer.factors[[1, 2]], regularizer.factors[12] = 0, np.inf
        regularizer.factors[3:11] = name != "squared"
    elif kind == "toward":
        toward = rng.normal(size=(LOSSES[name].n_outputs, n_terms)) / 4
        regularizer = replace(regularizer, toward=toward)
    elif kind == "bounds":
        lower, upper = (
            rng.choice([-np.inf, -0.1, 0, 0.03], n_terms),
            rng.choice([0.3, np.inf], n_terms),
        )
        regularizer = replace(regularizer, lower=lower, upper=upper)
        regularizer.factors[[1, 2]] = 0
    elif kind == "no intercept":
        settings = {"intercept": "none"}
    if name == "poisson":
        settings["offset"] = rng.normal(size=len(y))
    return X, problem_of(name, X, y, rng, **settings), regularizer


@pytest.mark.parametrize("kind", ["plain", "free", "toward", "bounds", "no intercept"])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("name", LOSSES)
def test_a_fold_reaches_the_optimum_and_its_gap_bounds_the_excess(name, l1_ratio, kind):
    X, problem, regularizer = variant(kind, name, l1_ratio, np.random.default_rng(0))
    tight, loose = solve(problem, regularizer), solve(problem.with_tol(1e-2), regularizer)
    for fit, (close, rough) in enumerate(zip(tight, loose, strict=True)):
        fold = Fold(X, problem, regularizer, fit)
        assert 0 <= close.gaps.min() <= close.gaps.max() <= problem.tol
        assert rough.gaps.max() <= 1e-2
        assert ((fold.along(rough) - fold.along(close)) / fold.null <= rough.gaps + 1e-13).all()
        coef, (lower, upper) = close.coefs(X.shape[1]), fold.bounds
        assert ((lower <= coef) & (coef <= upper)).all()
    excess = (fold.along(close)[-1] - fold.least(ALPHAS[-1])) / fold.null
    assert -1e-5 <= excess <= close.gaps[-1] + 1e-13


def assert_gaps_are_bounds(X, problem, regularizer, alphas):
    """Return the largest gap of a tight solve, which also shows how far a loose one is off."""
    tight = solve(problem, regularizer, alphas)
    for fit, rough in enumerate(solve(problem.with_tol(1e-4), regularizer, alphas)):
        fold = Fold(X, problem, regularizer, fit)
        assert (
            (fold.along(rough) - fold.along(tight[fit])) / fold.null <= rough.gaps + 1e-10
        ).all()
    return max(path.gaps.max() for path in tight)


@pytest.mark.parametrize("seed", range(4))
def test_a_wild_cell_does_not_pass_for_convergence(seed):
    """That row's linearized residual can change sign, and so absorb the gradient of all others."""
    rng = np.random.default_rng(seed)
    X, y = draw("logistic", rng)
    X[0, 1] *= 1e7
    problem, ridge = problem_of("logistic", X, y, rng), Regularizer(0, np.ones(X.shape[1]))
    assert assert_gaps_are_bounds(X, problem, ridge, np.array([1e-3, 1e-4])) <= problem.tol


@pytest.mark.parametrize("apart", [1e-3, 1e-8])
def test_free_terms_that_are_nearly_equal_get_no_false_gap(apart):
    rng = np.random.default_rng(0)
    X, y = draw("squared", rng)
    hidden = rng.normal(size=len(y))
    X[:, 2], y = X[:, 1] + apart * hidden, y + 2 * hidden
    problem, ridge = problem_of("squared", X, y, rng), Regularizer(0, np.ones(X.shape[1]))
    ridge.factors[1:3] = 0
    plain = X.copy()
    plain[:, 2] = hidden  # the same free span, and so the same optimum
    for fit, path in enumerate(solve(problem, ridge)):
        fold = Fold(X, problem, ridge, fit)
        excess = fold.along(path)[-1] - Fold(plain, problem, ridge, fit).least(ALPHAS[-1])
        assert excess / fold.null <= path.gaps[-1] + 1e-7
        assert apart < 1e-3 or path.gaps.max() <= problem.tol


def test_with_no_penalty_it_finds_the_fit_of_least_norm():
    rng = np.random.default_rng(0)
    X, y = draw("squared", rng)
    problem = problem_of("squared", X, y, rng, weights=np.ones(len(y)), tol=1e-14)
    path, scale = (
        solve(problem, Regularizer(0, np.ones(X.shape[1])), [0.0])[0],
        problem.scaling.scale[0],
    )
    least = np.linalg.lstsq((X - X.mean(axis=0)) / scale, y - y.mean())[0] / scale
    assert path.coefs(X.shape[1])[0, 0] == pytest.approx(least, abs=1e-5)
    assert path.gaps[0] <= problem.tol


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_later_calls_may_ask_for_alphas_in_between_and_again(l1_ratio):
    rng = np.random.default_rng(0)
    X, y = draw("multinomial", rng)
    problem = problem_of("multinomial", X, y, rng, n_folds=7)
    regularizer = Regularizer(l1_ratio, np.ones(X.shape[1]))
    method, alphas = NewtonCG(problem, regularizer), np.array([0.3, 0.05, 0.02])
    method.solve(np.tile(ALPHAS, (8, 1)))
    pairs = zip(
        method.solve(np.tile(alphas, (8, 1))), solve(problem, regularizer, alphas), strict=True
    )
    for fit, (resumed, fresh) in enumerate(pairs):
        fold = Fold(X, problem, regularizer, fit)
        assert fold.along(resumed) == pytest.approx(fold.along(fresh), abs=1e-8 * fold.null)


def test_the_screen_skips_most_columns_but_none_that_a_change_could_bring_in():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 600)) * (rng.random((400, 600)) < 0.02)
    X[:40, 7] = rng.normal(size=40)
    problem = problem_of("squared", X, rng.normal(size=400), rng)
    store, alphas = ColumnStore(problem.in_memory, 1, True), np.ones(LANES)
    lasso = Regularizer(1, 1 / problem.scaling.scale[0])
    objective = Objective(problem, lasso, store, np.arange(3))
    rows = RowState(objective)
    screen = Screen(objective, rows)
    screen.review(alphas, np.arange(1))
    dual = np.zeros((400, LANES))
    dual[:, 3] = -1.01 * np.sign(X[:, 7]) / np.abs(X[:, 7]).sum()  # the worst case for that column
    rows.dual[:] = store.tiled(dual / problem.row_weights(0)[:, None], 0)[:, None]
    seen, _, ratios = screen.review(alphas, np.arange(1))
    true = np.abs(dual[:, 3] @ X) / (lasso.factors * problem.scaling.scale[0])
    assert true[7] == pytest.approx(1.01)
    assert np.maximum(ratios[1:], 0.9) == pytest.approx(np.maximum(true[store.terms], 0.9))
    assert len(seen) < 300


def words(rng, n_rows=256, n_words=120):
    """Counts that are many to a row, with one word twice over and one nearly so."""
    X = 1.0 * rng.poisson(0.25, (n_rows, n_words))
    X[:, 1], X[:, 3] = X[:, 0], X[:, 2] * (1 + 1e-5 * rng.normal(size=n_rows))
    return X, X @ rng.normal(size=(n_words, 4)) / 3 + rng.gumbel(size=(n_rows, 4))


def run_products(name, X, l1_ratio, held, count, is_exact, rng):
    """Run conjugate gradients on the loss's model at a random point, with some coordinates held.

    Return the first fit's gradient at the start, at the end, and at the end according to NumPy.
    """
    problem = problem_of(name, X, 1.0 * rng.integers(LOSSES[name].n_classes, size=len(X)), rng)
    store = ColumnStore(problem.in_memory, problem.loss.n_outputs, True)
    objective = Objective(problem, Regularizer(l1_ratio, np.ones(X.shape[1])), store, np.arange(3))
    Z, rows = np.c_[np.ones(len(X)), X[:, store.terms] - store.shift], RowState(objective)
    point = rng.normal(size=(store.n_outputs, store.width)) / 20
    rows.start_at(store.everything, point.reshape(-1, 1) * np.ones(LANES))
    some, alphas = np.delete(np.arange(point.size), held), np.full(LANES, 1e-4)
    working = objective.working_set(some, alphas)
    parts = CurvatureSums(objective, LeadingColumns(store), rows).preconditioner(working, alphas)
    penalty = working.penalty._replace(l1=0 * working.penalty.l1)
    start, (coef, step) = rows.neg_gradient(working.chosen), np.zeros((2, len(some), LANES))
    end, zeros = start.copy(), np.zeros(LANES)
    goal = projected_cg.Goal(zeros, zeros, objective.null, zeros, 0.0, count)
    model = rows.hessian(working.chosen, is_exact), parts, penalty
    projected_cg.minimize(*model, goal, coef, end, step, np.empty(LANES), stop_flag())

    p, whole = expit(Z @ point.T) if name == "logistic" else softmax(Z @ point.T, axis=1), 0 * point
    whole.flat[some] = step[:, 0]
    change = Z @ whole.T
    change = p * (change - (p * change).sum(axis=1, keepdims=True))
    expected = start[:, 0] - (change.T * problem.row_weights(0) @ Z).flat[some]
    ridge = penalty.l2[:, 0] * step[:, 0]
    return start[:, 0], end[:, 0] - ridge, expected - ridge


@pytest.mark.parametrize(("is_exact", "least", "most"), [(True, 0, 1e-13), (False, 1e-10, 1e-5)])
@pytest.mark.parametrize("n_words", [0, 30])
@pytest.mark.parametrize("name", ["logistic", "multinomial"])
def test_products_have_the_precision_that_was_asked_for(name, n_words, is_exact, least, most):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(700, 6)), rng.poisson(0.25, (700, n_words))]
    start, end, expected = run_products(name, X, 0, [2, 5], 1, is_exact, rng)
    assert least <= np.abs(end - expected).max() / np.abs(start).max() < most


def test_rounded_products_leave_no_gradient_along_a_shift_of_all_classes():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(700, 6)), rng.poisson(0.25, (700, 10))]
    start, end, _ = run_products("multinomial", X, 1, [], 3, False, rng)
    assert np.abs(end.reshape(4, -1).sum(axis=0)).max() < 1e-13 * np.abs(start).max()


@pytest.mark.parametrize(("n_rows", "n_classes"), [(5_000, 36), (5_000, 50), (1_000, 20)])
def test_many_classes_are_not_left_to_a_working_set(n_rows, n_classes):
    X, y = np.random.default_rng(0).normal(size=(n_rows, 20)), np.arange(n_rows) % n_classes
    design = InMemory(Rows(X, 1.0 * y, np.ones(n_rows), np.arange(n_rows) // n_classes % 10))
    loss, is_scaled = for_classes("logistic", n_classes), np.ones(20, dtype=bool)
    problem = Problem(design, loss, Folds.partition(10), is_scaled)
    assert kind_for(problem, Regularizer(1, np.ones(20))) is NewtonCG


@pytest.mark.parametrize(("l1_ratio", "held"), [(0, []), (1, [1, 2, 10, 11, 19, 27])])
def test_correlated_terms_that_may_shift_in_all_classes_need_few_products(l1_ratio, held):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 6)) + 3 * rng.normal(size=(700, 1))
    start, _, end = run_products("multinomial", X, l1_ratio, held, 5, True, rng)
    assert np.abs(end).max() < 3e-4 * np.abs(start).max()


@pytest.mark.parametrize("unit", [1.0, 1e-30, 1e30])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_rounded_products_cost_no_digit_of_the_answer(l1_ratio, unit):
    rng = np.random.default_rng(0)
    X, scores = words(rng)
    X[:, 4] *= unit
    problem = problem_of("logistic", X, 1.0 * (scores[:, 0] > scores[:, 1]), rng, tol=1e-12)
    [path, *_] = paths = solve(problem, Regularizer(l1_ratio, np.ones(X.shape[1])))
    assert max(one.gaps.max() for one in paths) <= 1e-12
    coef, scale = path.coefs(X.shape[1])[-1, 0], problem.scaling.scale[0]
    residual = problem.design.y - expit(X @ coef + path.intercepts[-1])
    pull = problem.row_weights(0) * residual @ X / scale / ALPHAS[-1]
    expected = np.where(coef == 0, pull.clip(-1, 1), np.sign(coef)) if l1_ratio else coef * scale
    assert pull == pytest.approx(expected, abs=1e-4)


def test_rounded_products_are_given_up_where_conjugate_gradients_are_slow(monkeypatch):
    rng, asked, hessian = np.random.default_rng(0), [], RowState.hessian
    X, scores = words(rng)
    monkeypatch.setattr(newton, "_MOST_ROUNDED", 2)

    def watched(rows, chosen, is_exact):
        asked.append(is_exact)
        return hessian(rows, chosen, is_exact)

    monkeypatch.setattr(RowState, "hessian", watched)
    problem = problem_of("logistic", X, 1.0 * (scores[:, 0] > scores[:, 1]), rng)
    paths = solve(problem, Regularizer(0, np.ones(X.shape[1])))
    assert asked.count(False) == 1
    assert max(path.gaps.max() for path in paths) <= problem.tol


def test_it_stops_when_it_is_told_to():
    rng = np.random.default_rng(0)
    X, y = draw("logistic", rng)
    method = NewtonCG(problem_of("logistic", X, y, rng), Regularizer(1, np.ones(X.shape[1])))
    interrupted = progress.listening(lambda *_: stop_flag().fill(True))
    with cores(1), interrupted, pytest.raises(CancelledError):
        method.solve(np.tile(ALPHAS, (3, 1)))
