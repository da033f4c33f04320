"""Seeded problems at the edge of double precision, and the true excess of a fit to each.

Any coefficients bound the optimum from above. So a rival from CVXPY, which is given the problem in
a well-conditioned form, can prove a gap false, but can never convict a true one.
"""

import warnings
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from oracle import Objective, draw, estimator
from scipy import sparse

from leanfit.errors import ConvergenceWarning
from leanfit.penalties import L1, L2, Elastic, Group

TASKS = ("regression", "regression", "logistic", "logistic", "multinomial", "poisson", "huber")
SLACK = 1e-10  # of the null objective: the rounding that a gap is documented to leave out
WIDE = np.longdouble


@dataclass
class Hard:
    task: str
    model: object
    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray
    is_sparse: bool
    trains: list  # the rows of the final fit, and then of each fold


def hard_problem(seed):
    rng = np.random.default_rng(seed)
    task, n_rows, n_terms = rng.choice(TASKS), rng.choice([12, 24, 40]), rng.choice([3, 6, 12])
    X, y = draw(str(task), n_rows, n_terms, seed)
    if task in ("logistic", "multinomial"):
        y[:6] = np.arange(6) % (2 if task == "logistic" else 3)
    if rng.random() < 0.6:  # what matters in the first column hides in a difference
        X[:, 0] = X[:, 1] + 10 ** rng.uniform(-12, -3) * X[:, 0]
    elif rng.random() < 0.3:
        X[:, 0] = X[:, 1].astype(np.float32)
    elif rng.random() < 0.6:
        X[rng.integers(n_rows), 0] *= 10 ** rng.uniform(3, 11)
    X *= 10 ** (rng.uniform(-8, 8, n_terms) * (rng.random() < 0.5))
    sample_weight = 10 ** (rng.uniform(-8, 8, n_rows) * (rng.random() < 0.4))
    factors = np.ones(n_terms)
    factors[: rng.choice([0, 0, 1, 2, 2])] = 0
    penalty = rng.choice([L1, L1, L2, Elastic, Group])(factors=factors)
    rows = np.arange(n_rows)
    folds = [(rows[rows % 4 != k], rows[rows % 4 == k]) for k in range(2)]
    alpha, standardize = 10 ** rng.uniform(-14, -1), bool(rng.random() < 0.5)
    model = estimator(
        str(task), penalty=penalty, alpha=alpha, standardize=standardize, cv=folds, n_jobs=1
    )
    trains = [rows, *(train for train, _ in folds)]
    return Hard(str(task), model, X, y, sample_weight, rng.random() < 0.25, trains)


def paths_of(hard, monkeypatch):
    """Fit the model, and return every fit's path and whether there was a warning."""
    from leanfit.fitting import final_model

    seen, warn = [], final_model.fit_warnings
    with monkeypatch.context() as patch, warnings.catch_warnings(record=True) as caught:
        patch.setattr(final_model, "fit_warnings", lambda *to: seen.append(to[1]) or warn(*to))
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("always", ConvergenceWarning)
        X = sparse.csr_array(hard.X) if hard.is_sparse else hard.X
        hard.model.fit(X, hard.y, hard.sample_weight)
    return seen[-1].paths, any(one.category is ConvergenceWarning for one in caught)


def objective_in_extended_precision(objective, weights, alpha):
    # Coefficients of 1e9 that cancel would round even a long double's sum past the slack.
    exact = np.vectorize(Fraction, [object])
    z, targets = (
        (exact(weights) @ exact(objective.Z.T)).astype(float).astype(WIDE),
        objective.targets,
    )
    with np.errstate(all="ignore"):
        if len(z) > 1:  # the classes' odds against the true one keep their digits
            losses = np.logaddexp.reduce(z - (z * targets).sum(axis=0), axis=0)
        elif objective.definition and getattr(objective.definition, "power", None) == 1:
            y = targets[0].astype(WIDE)
            losses = np.exp(z[0]) - y + y * (np.log(np.where(y > 0, y, 1)) - z[0])
        else:
            losses = objective.row_errors(z, targets) / objective.per_loss
    return losses @ objective.shares + alpha * objective.omega(weights)


def null_objective(hard, rows):
    from scipy.optimize import minimize_scalar

    objective = Objective(hard.model, hard.X[rows], hard.y[rows], hard.sample_weight[rows])
    means, weights = objective.targets @ objective.shares, np.zeros(objective.toward.shape)

    def at(intercepts):
        weights[:, -1] = intercepts
        return objective_in_extended_precision(objective, weights, 0)

    with np.errstate(divide="ignore"):
        if hard.task == "huber":
            return min(minimize_scalar(at, (means[0], means[0] + 1), tol=1e-14).fun, at(means))
        if hard.task == "logistic":
            return at(np.log(means / ((1 - objective.targets) @ objective.shares)))
        return at(means if hard.task == "regression" else np.log(means).clip(-700))


def rivals(objective, alpha, null):
    """Yield CVXPY's answers: in a basis that whitens the terms, and with no wild cell."""
    import cvxpy as cp

    Z, roots = objective.Z, np.sqrt(objective.shares)[:, None]
    typical = np.median(np.abs(Z), axis=0)
    damping = np.diag(alpha * objective.l1 / null**0.5) + np.sqrt(alpha) * np.abs(objective.gamma)
    is_tame = (np.abs(Z) < 1e3 * typical).all(axis=1)
    for kept in [np.ones(len(Z), bool)] + [is_tame] * (not is_tame.all()):
        stacked = np.vstack([(Z * roots)[kept], damping]) / typical
        _, sizes, turned = np.linalg.svd(stacked, full_matrices=False)
        basis = (turned / sizes[:, None])[sizes > 1e-13 * sizes[0]] / typical
        scores = (basis.astype(WIDE) @ Z[kept].T).astype(float)
        u, targets = cp.Variable((len(objective.targets), len(basis))), objective.targets[:, kept]
        z, kinks = u @ scores, u @ (basis * alpha * objective.l1)
        if objective.definition:
            by_row = objective.definition.for_cvxpy(cp, z[0], targets[0])
        elif objective.is_squared:
            by_row = cp.square(z[0] - targets[0]) / 2
        elif len(targets) == 1:
            by_row = cp.logistic(cp.multiply(1 - 2 * targets[0], z[0]))
        else:
            by_row = cp.log_sum_exp(z, axis=0) - cp.sum(cp.multiply(targets, z), axis=0)
        omega = cp.sum(cp.abs(kinks) if objective.groups is None else cp.norm(kinks, axis=0))
        omega += cp.sum_squares(u @ (basis @ objective.gamma.T * np.sqrt(alpha))) / 2
        with warnings.catch_warnings(action="ignore"):
            try:
                cp.Problem(cp.Minimize(by_row @ objective.shares[kept] + omega)).solve("CLARABEL")
            except cp.SolverError:
                continue
        if u.value is not None:
            yield (u.value.astype(WIDE) @ basis).astype(float)


def excesses_and_gaps(hard, paths):
    """Return by fit a lower bound on the relative excess, or NaN if CVXPY fails, and the gap."""
    found, alpha = [], hard.model.alpha
    for rows, path in zip(hard.trains, paths, strict=True):
        objective = Objective(hard.model, hard.X[rows], hard.y[rows], hard.sample_weight[rows])
        weights = np.column_stack([path.coefs(hard.X.shape[1])[0], path.intercepts[0]])
        assert np.isfinite(weights).all()
        null = float(null_objective(hard, rows))
        null = null if null > 1e-300 else 1.0
        own, *others = (
            objective_in_extended_precision(objective, one, alpha)
            for one in (weights, *rivals(objective, alpha, null))
        )
        found.append((float(own - np.fmin.reduce([np.nan, *others])) / null, path.gaps[0]))
    return np.transpose(found)
