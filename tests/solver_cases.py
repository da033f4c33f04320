"""Problems for the convex solvers, and checks of their answers that share no code with them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logsumexp, softmax

from leanfit.problem.design import InMemory, Rows
from leanfit.problem.folds import Folds
from leanfit.problem.loss import Loss
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.ladder import Solver
from leanfit.threads import cores


@dataclass
class Case:
    """Squared loss without classes, and logistic loss with them. Row i is in cell i % n_folds."""

    X: np.ndarray
    y: np.ndarray
    n_classes: int = 0
    l1_ratio: float = 1.0
    factors: np.ndarray | None = None
    weights: np.ndarray | None = None
    is_scaled: bool = True
    intercept: str = "free"
    n_folds: int = 3
    folds: Folds | None = None

    def __post_init__(self):
        if self.factors is None:
            self.factors = np.ones(self.X.shape[1])
        if self.weights is None:
            self.weights = np.ones(len(self.y))
        if self.folds is None:
            self.folds = Folds.partition(self.n_folds) if self.n_folds > 1 else Folds.unvalidated()
        self.cells = np.arange(len(self.y)) % self.folds.n_cells

    def but(self, **changes):
        return replace(self, **changes)

    def problem(self, tol=1e-8):
        design = InMemory(Rows(self.X, self.y, self.weights, self.cells))
        loss = Loss(not self.n_classes, self.n_classes)
        is_scaled = np.full(self.X.shape[1], self.is_scaled)
        return Problem(design, loss, self.folds, is_scaled, self.intercept, tol)

    def solve(self, alphas, tol=1e-8, n_jobs=None, method=None):
        """A path for each fit, by the ladder's choice or by a given method."""
        problem, regularizer = self.problem(tol), Regularizer(self.l1_ratio, self.factors)
        alphas = np.tile(np.asarray(alphas, dtype=float), (problem.n_fits, 1))
        with cores(n_jobs):
            if method is None:
                return Solver(problem, regularizer).solve(alphas)
            return method(problem, regularizer, alphas)

    def fits(self):
        return [Fit(self, copies) for copies in self.folds.train]

    def grid(self, smallest=1e-3, count=8):
        return self.fits()[0].largest_alpha() * np.geomspace(1, smallest, count)


class Fit:
    """One training set's objective, written out plainly on its centred rows."""

    def __init__(self, case, copies):
        weights = case.weights * copies[case.cells]
        used = weights > 0
        X, self.y = np.asarray(case.X, dtype=float)[used], case.y[used]
        self.case, self.shares = case, weights[used] / weights.sum()
        moved = X - X[0]
        deviation = np.sqrt(self.shares @ (moved - self.shares @ moved) ** 2)
        self.is_free = case.intercept == "free"
        self.centre = (X[0] + self.shares @ moved) * self.is_free
        self.X = moved - self.shares @ moved if self.is_free else X
        self.norm = np.sqrt(self.shares @ self.X**2)
        scale = np.where(case.is_scaled & (deviation > 0), deviation, 1.0)
        self.is_dropped = np.isinf(case.factors) | (self.norm == 0)
        factors = np.where(self.is_dropped, 0, case.factors)
        self.l1, self.l2 = case.l1_ratio * factors * scale, (1 - case.l1_ratio) * factors * scale**2
        self.scale = scale
        classes = np.arange(case.n_classes)[:, None]
        self.targets = 1.0 * (classes == self.y) if case.n_classes > 2 else self.y[None]

    @property
    def null(self):
        """What the gap is a share of."""
        if not self.case.n_classes:
            return self.shares @ (self.y - self.is_free * (self.shares @ self.y)) ** 2 / 2 or 1.0
        shares = np.bincount(self.y.astype(int), self.shares)
        shares = shares[shares > 0]
        return -shares @ np.log(shares) if len(shares) > 1 else 1.0

    def largest_alpha(self):
        residual = self.targets - (self.targets @ self.shares)[:, None]
        slopes = np.abs((residual * self.shares) @ self.X) / self.scale
        return slopes.max(initial=0) / max(self.case.l1_ratio, 0.1) or 1.0

    def _predictors(self, path):
        weights = path.coefs(self.X.shape[1])
        return weights, weights @ self.X.T + (path.intercepts + weights @ self.centre)[:, :, None]

    def objectives(self, path):
        weights, z = self._predictors(path)
        if not self.case.n_classes:
            losses = (z[:, 0] - self.y) ** 2 / 2
        elif self.case.n_classes == 2:
            losses = np.logaddexp(0, z[:, 0] * (1 - 2 * self.y))
        else:
            losses = logsumexp(z - (z * self.targets).sum(axis=1, keepdims=True), axis=1)
        omega = (np.abs(weights) @ self.l1 + weights**2 @ self.l2 / 2).sum(axis=1)
        return losses @ self.shares + path.alphas * omega

    def violations(self, path):
        """By point: how far the optimality conditions are from holding, free of all units."""
        weights, z = self._predictors(path)
        assert not weights[:, :, self.is_dropped].any()
        n_classes = self.case.n_classes
        means = z if not n_classes else expit(z) if n_classes == 2 else softmax(z, axis=1)
        residuals = (self.targets - means) * self.shares
        alphas = path.alphas[:, None, None]
        slopes, bounds = residuals @ self.X - alphas * self.l2 * weights, alphas * self.l1
        beyond = np.where(
            weights == 0, np.abs(slopes) - bounds, np.abs(slopes - bounds * np.sign(weights))
        )
        kept = ~self.is_dropped
        stiffness = np.sqrt(self.norm**2 + alphas * self.l2)
        worst = (beyond[:, :, kept] / stiffness[:, :, kept]).max(axis=(1, 2), initial=0)
        level = np.abs(residuals.sum(axis=2)).max(axis=1) * self.is_free
        return np.maximum(worst, level) / np.sqrt(self.null)

    def cvxpy_objective(self, alpha):
        import cvxpy as cp

        kept = ~self.is_dropped
        norm, n_outputs = self.norm[kept], len(self.targets)
        w, b = cp.Variable((n_outputs, kept.sum())), cp.Variable((n_outputs, 1))
        z = w @ (self.X[:, kept] / norm).T + self.is_free * b @ np.ones((1, len(self.y)))
        if not self.case.n_classes:
            losses = cp.square(z[0] - self.y) / 2
        else:
            partition = cp.logistic(z[0]) if n_outputs == 1 else cp.log_sum_exp(z, axis=0)
            losses = partition - cp.sum(cp.multiply(self.targets, z), axis=0)
        omega = cp.abs(w) @ (self.l1[kept] / norm) + cp.square(w) @ (self.l2[kept] / norm**2) / 2
        objective = cp.Minimize(self.shares @ losses + alpha * cp.sum(omega))
        return cp.Problem(objective).solve(solver="CLARABEL")


def assert_optimal(case, alphas, tol=1e-8, **how):
    """Every fit meets `tol`, and no gap understates its distance from a far tighter fit."""
    paths, tight = case.solve(alphas, tol, **how), case.solve(alphas, 1e-14, **how)
    for fit, path, best in zip(case.fits(), paths, tight, strict=True):
        np.testing.assert_array_equal(path.alphas, alphas)
        assert 0 <= path.gaps.min() <= path.gaps.max() <= tol, f"gaps {path.gaps}"
        assert fit.violations(best).max() < 1e-6, f"violations {fit.violations(best)}"
        excess = (fit.objectives(path) - fit.objectives(best)) / fit.null
        assert (excess <= path.gaps + 1e-11).all(), f"{excess} above the gaps {path.gaps}"
    return paths


def draw(rng, n_rows, n_terms, n_classes=0, correlation=0.5, noise=1.0, **settings):
    """Correlated normal columns, of which the first few matter."""
    X = rng.normal(size=(n_rows, n_terms)) * np.sqrt(1 - correlation)
    X += rng.normal(size=(n_rows, 1)) * np.sqrt(correlation)
    return Case(X, target(rng, X, n_classes, noise), n_classes, **settings)


def target(rng, X, n_classes=0, noise=1.0):
    signal = (X[:, :5] - X[:, :5].mean(axis=0)) @ rng.normal(size=(X[:, :5].shape[1], 9))
    scores = signal + noise * rng.normal(size=signal.shape)
    return scores[:, :n_classes].argmax(axis=1).astype(float) if n_classes else scores[:, 0] + 3


def random_case(seed):
    """A case, and alphas for it, with any mixture of the things that make solvers stumble."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    n_rows, n_terms = pick(4, 12, 30, 80, 200), pick(1, 3, 8, 25, 70, 320)
    n_classes = pick(0, 0, 2, 2, 3, 4)
    X = draw(rng, n_rows, n_terms, correlation=pick(0, 0.5, 0.99)).X
    X = pick(X, X, 1.0 * (X > 0), 1.0 * (X > 1.5), np.round(X), X**3)
    if n_terms > 2 and rng.random() < 0.4:
        X[:, -1] = pick(X[:, 0], -2 * X[:, 0], X[:, 0] + X[:, 1], 7.0, np.arange(n_rows) == 0)
    y = target(rng, X, n_classes, pick(0, 0.1, 1, 3))
    if rng.random() < 0.3:
        X = X * 10.0 ** rng.integers(-2, 3, n_terms) + pick(0, 10)
    factors = pick(np.ones(n_terms), rng.uniform(0.1, 3, n_terms))
    if rng.random() < 0.3:
        factors[rng.integers(n_terms, size=2)] = pick(np.inf, 1e10), pick(0, 0, 1e10)
    case = Case(
        pick(X, np.asfortranarray(X), X.astype(np.float32)),
        y,
        n_classes,
        l1_ratio=pick(1.0, 1.0, 0.5, 0.05, 0.0),
        factors=factors,
        weights=pick(None, rng.integers(1, 4, n_rows) * 1.0, rng.lognormal(0, 2, n_rows)),
        is_scaled=pick(True, False),
        intercept=pick("free", "free", "free", "none"),
    )
    alphas = case.grid(pick(1e-1, 1e-2, 1e-4, 1e-7, 1e-12), pick(2, 6, 25))
    return case, pick(alphas, alphas, alphas[-1:], alphas.repeat(2))
