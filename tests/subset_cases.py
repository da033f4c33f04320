"""Subset problems, and their answers by brute force."""

from itertools import combinations

import numpy as np
from scipy import optimize, special

from leanfit import threads
from leanfit.penalties import L0
from leanfit.problem.design import InMemory, Rows
from leanfit.problem.folds import Folds
from leanfit.problem.loss import Loss
from leanfit.problem.problem import Problem
from leanfit.solvers.subset import solve_subsets

SQUARED = Loss()


def state(X, y, *, loss=SQUARED, weights=None, folds=0, intercept="free", design=InMemory):
    n, p = X.shape
    weights = np.ones(n) if weights is None else weights
    rows = Rows(X, np.asarray(y, dtype=float), weights, np.arange(n) % max(folds, 1))
    scheme = Folds.partition(folds) if folds else Folds.unvalidated()
    return Problem(design(rows), loss, scheme, np.ones(p, dtype=bool), intercept)


def solve(problem, sizes, *, ridge=0.0, kept=(), seconds=60.0, n_jobs=1):
    with threads.cores(n_jobs):
        kept = np.array(kept, dtype=np.intp)
        return solve_subsets(problem, L0(ridge=ridge), kept, np.array(sizes), seconds)


def supports(path):
    return [tuple(path.columns[point.any(axis=0)].tolist()) for point in path.weights]


def leaning(rng, n, p, correlation=0.5):
    """Columns that each lean on the one before."""
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X


class Oracle:
    """The objective of a subset or a path, from the rows, sharing no code with the solver."""

    def __init__(self, X, y, *, loss=SQUARED, weights=None, intercept="free", ridge=0.0):
        weights = np.ones(len(y)) if weights is None else weights
        self.X, self.y, self.loss, self.shares = X, y, loss, weights / weights.sum()
        self.ones = np.ones((len(y), int(intercept == "free")))
        self.centred = X - self.shares @ X * (intercept == "free")
        spread = np.sqrt(self.shares @ (X - self.shares @ X) ** 2)
        self.spread = np.where(spread > 1e-12, spread, 1.0)
        self.ridge, self.targets = ridge, y[:, None]
        if loss.n_classes:
            hits = (y[:, None] == np.arange(loss.n_classes))[:, -loss.n_outputs :]
            self.targets = 2.0 * hits - 1 if loss.is_squared else 1.0 * hits

    def mean_loss(self, predictor):
        if self.loss.is_squared:
            return self.shares @ ((predictor - self.targets) ** 2).sum(axis=1) / 2
        padded = np.c_[0 * predictor, predictor] if predictor.shape[1] == 1 else predictor
        own = (predictor * self.targets).sum(axis=1)
        return self.shares @ (special.logsumexp(padded, axis=1) - own)

    def of_path(self, path):
        return np.array(
            [
                self.mean_loss(self.X @ coefs.T + intercepts)
                + self.ridge * ((coefs * self.spread) ** 2).sum() / 2
                for coefs, intercepts in zip(
                    path.coefs(self.X.shape[1]), path.intercepts, strict=True
                )
            ]
        )

    def of_subset(self, subset):
        subset = list(subset)
        Z = np.c_[self.ones, self.centred[:, subset] / self.spread[subset]]
        ridges = np.r_[np.zeros(self.ones.shape[1]), np.full(len(subset), self.ridge)]
        shape = Z.shape[1], self.targets.shape[1]

        def objective(flat):
            w = flat.reshape(shape)
            return self.mean_loss(Z @ w) + ridges @ (w**2).sum(axis=1) / 2

        def gradient(flat):
            w = flat.reshape(shape)
            means = special.expit(Z @ w) if shape[1] == 1 else special.softmax(Z @ w, axis=1)
            return (Z.T * self.shares @ (means - self.targets) + ridges[:, None] * w).ravel()

        if not Z.size:
            return objective(np.zeros(0))
        if self.loss.is_squared:
            root = np.sqrt(self.shares)[:, None]
            left = np.r_[root * Z, np.diag(np.sqrt(ridges))]
            right = np.r_[root * self.targets, np.zeros(shape)]
            return objective(np.linalg.lstsq(left, right, rcond=1e-11)[0])
        start = np.zeros(np.prod(shape))
        return optimize.minimize(objective, start, jac=gradient, options={"gtol": 1e-9}).fun

    def best(self, size, kept=()):
        others = [j for j in range(self.X.shape[1]) if j not in kept]
        subsets = combinations(others, min(size, len(others)))
        return min(self.of_subset([*kept, *subset]) for subset in subsets)

    def forward(self, size):
        """Forward selection's objective at sizes 1 to `size`."""
        chosen, values = [], []
        for _ in range(size):
            others = [j for j in range(self.X.shape[1]) if j not in chosen]
            value, term = min((self.of_subset([*chosen, j]), j) for j in others)
            chosen.append(term)
            values.append(value)
        return np.array(values)
