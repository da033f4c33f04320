"""An estimator's objective, written out from its definition and sharing no code with leanfit."""

import numpy as np
from definitions import definition_of
from scipy.special import expit, logsumexp, softmax

from leanfit import Classifier, Regressor, losses, penalties

NAMED = {
    "auto": penalties.L2(),
    "none": penalties.L2(),
    "ridge": penalties.L2(),
    "lasso": penalties.L1(),
    "elastic-net": penalties.Elastic(),
    "group": penalties.Group(),
}
TASKS = ("regression", "logistic", "multinomial", "signs", "one-against-rest")
# More tasks. Quantile loss's gap counts its smoothing, and so is held only to 1e-3.
LOSSES = {
    "poisson": losses.Poisson(),
    "gamma": losses.Gamma(),
    "tweedie": losses.Tweedie(1.3),
    "negative-binomial": losses.NegativeBinomial(2),
    "huber": losses.Huber(1),
    "quantile": losses.Quantile(0.7, smoothing=2e-3),
}


def draw(task="regression", n_rows=40, n_columns=5, seed=0, noise=1.0):
    """Correlated columns on several scales, of which the first three matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + 0.7 * rng.normal(size=(n_rows, 1))
    scores = X[:, :3] @ rng.normal(size=(min(3, n_columns), 3))
    scores = scores / scores.std() + noise * rng.normal(size=scores.shape)
    X = X * rng.uniform(0.5, 3, n_columns) + rng.normal(size=n_columns)
    if task == "regression":
        return X, 2 * scores[:, 0] + 3
    if task in LOSSES:
        return X, definition_of(LOSSES[task]).draw(0.5 + scores[:, 0] / 2, rng)
    n_classes = 2 if task in ("logistic", "signs") else 3
    return X, (scores - scores.mean(axis=0))[:, :n_classes].argmax(axis=1)


def estimator(task="regression", **settings):
    if task == "regression":
        return Regressor(**settings)
    if task in LOSSES:
        return Regressor(loss=LOSSES[task], **settings)
    return Classifier(loss="logistic" if task in TASKS[1:3] else "squared", **settings)


def weights_of(model):
    """Outputs × (terms and then the intercept)."""
    return np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


class Objective:
    """Of `model`'s settings on these rows. Weights are shaped as `weights_of` gives them."""

    def __init__(self, model, X, y, sample_weight=None, scale=None, offset=0.0):
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        self.Z, self.total, self.shares = with_ones(X), weights.sum(), weights / weights.sum()
        self.is_squared = getattr(model, "loss", "squared") == "squared"
        self.classes = getattr(model, "classes_", None)
        self.offset, self.definition = offset, None
        if isinstance(model, Regressor) and not self.is_squared:
            self.definition = definition_of(getattr(model, "loss_", model.loss))
        self.per_loss = self.definition.per_loss if self.definition else 1 + self.is_squared
        self.targets = self.targets_of(y)
        self.has_free_intercept = model.fit_intercept and not model.penalize_intercept

        is_constant = np.ptp(X, axis=0) == 0
        deviation = np.sqrt(self.shares @ (X - self.shares @ X) ** 2)
        own_scale = np.append(np.where(is_constant | (not model.standardize), 1, deviation), 1)
        self.scale = own_scale if scale is None else scale

        penalty = NAMED.get(model.penalty, model.penalty)
        self.is_ridge = isinstance(penalty, penalties.L2)
        ratio = getattr(penalty, "l1_ratio", 0 if self.is_ridge else 1)
        factors = np.ones(X.shape[1]) if penalty.factors is None else np.array(penalty.factors)
        self.groups = None
        if isinstance(penalty, penalties.Group):
            labels = np.arange(X.shape[1]) if penalty.groups is None else penalty.groups
            of_term = np.unique(labels, return_inverse=True)[1]
            factors, self.groups = factors[of_term], np.append(of_term, of_term.max() + 1)
        factors = np.append(factors, model.penalize_intercept if model.fit_intercept else np.inf)
        self.is_dropped = np.isinf(factors)
        factors[self.is_dropped] = 0
        gamma = np.diag(np.sqrt((1 - ratio) * factors))
        matrix, toward = getattr(penalty, "matrix", None), getattr(penalty, "toward", None)
        if matrix is not None:
            if isinstance(matrix, str):
                matrix = np.diff(np.eye(X.shape[1]), 2, axis=0)
            gamma = np.vstack([np.pad(matrix, [(0, 0), (0, 1)]), gamma[-1]])
        elif toward is None and model.fit_intercept:
            self.is_dropped[:-1] |= is_constant
        self.l1, self.gamma = ratio * factors * self.scale, gamma * self.scale
        self.toward = np.zeros((len(self.targets), X.shape[1] + 1))
        self.toward[:, :-1] = 0 if toward is None else toward
        if self.groups is not None:
            self.l1 *= np.sqrt(np.bincount(self.groups))[self.groups]
        self.lower, self.upper = np.full((2, X.shape[1] + 1), np.inf) * [[-1], [1]]
        for side, name in ((self.lower, "lower"), (self.upper, "upper")):
            if (given := getattr(model, name, None)) is not None:
                side[:-1] = given

    def targets_of(self, y):
        if self.classes is None:
            return np.asarray(y, float).reshape(len(y), -1).T
        hits = 1.0 * (self.classes[:, None] == y)[len(self.classes) == 2 :]
        return 2 * hits - 1 if self.is_squared else hits

    def row_errors(self, predictor, targets):
        """The squared error, not halved, or the log loss, or the deviance."""
        if self.definition:
            return self.per_loss * self.definition.loss(predictor[0], targets[0])
        if self.is_squared:
            return ((predictor - targets) ** 2).sum(axis=0)
        if len(predictor) == 1:
            return np.logaddexp(0, predictor[0] * (1 - 2 * targets[0]))
        return logsumexp(predictor, axis=0) - (predictor * targets).sum(axis=0)

    def error(self, weights):
        return self.row_errors(weights @ self.Z.T + self.offset, self.targets) @ self.shares

    def omega(self, weights):
        bent = (weights - self.toward) @ self.gamma.T
        sizes = np.abs(weights - self.toward) * self.l1
        if self.groups is not None:
            sizes = np.sqrt(np.bincount(self.groups, (sizes**2).sum(axis=0)))
        return sizes.sum() + (bent**2).sum() / 2

    def spent(self, weights):
        """What a budget bounds."""
        return self.omega(weights) * (1 + self.is_ridge)

    def __call__(self, weights, alpha):
        return self.error(weights) / self.per_loss + alpha * self.omega(weights)

    def violation(self, weights, alpha):
        """The steepest descent left along one scaled weight, which is 0 only at the optimum."""
        mean = weights @ self.Z.T + self.offset
        if self.definition:
            mean = self.targets + self.definition.gradient(mean, self.targets)
        elif not self.is_squared:
            mean = expit(mean) if len(mean) == 1 else softmax(mean, axis=0)
        slopes = ((mean - self.targets) * self.shares) @ self.Z
        slopes += alpha * (weights - self.toward) @ self.gamma.T @ self.gamma
        away = (weights - self.toward) * self.l1
        sizes = self.norms(away)
        slopes += alpha * self.l1 * away / np.where(sizes > 0, sizes, 1)
        slopes[np.where(slopes > 0, weights <= self.lower, weights >= self.upper)] = 0
        slopes[:, self.is_dropped] = 0
        beyond = self.norms(slopes / self.scale) - alpha * self.l1 / self.scale * (sizes == 0)
        return beyond[:, ~self.is_dropped].max()

    def norms(self, values):
        """Each weight's size, or under the group lasso its group's."""
        if self.groups is None:
            return np.abs(values)
        squares = np.bincount(self.groups, (values**2).sum(axis=0))
        return np.broadcast_to(np.sqrt(squares)[self.groups], values.shape)

    def dimension(self, weights, alpha):
        """The trace of the hat matrix on the weights that are not 0, less the free intercept's."""
        n_outputs, predictor = len(weights), weights @ self.Z.T + self.offset
        curvature = np.eye(n_outputs)[:, :, None] * np.ones(len(self.Z))
        if self.definition:
            curvature = curvature * self.definition.curvature(predictor, self.targets)
        elif not self.is_squared:
            mean = expit(predictor) if n_outputs == 1 else softmax(predictor, axis=0)
            curvature = (curvature - mean) * mean[:, None]
        hessian = np.einsum("kli,ia,ib->kalb", curvature * self.shares, self.Z, self.Z)
        hessian = hessian.reshape(weights.size, weights.size)
        whole = hessian + alpha * np.kron(np.eye(n_outputs), self.gamma.T @ self.gamma)
        moves = ((weights != 0) | (alpha * self.l1 == 0)) & ~self.is_dropped
        block = np.ix_(moves.ravel(), moves.ravel())
        inverse = np.linalg.pinv(whole[block], rcond=1e-12, hermitian=True)
        trace = np.trace(inverse @ hessian[block])
        if self.is_squared:
            return trace / n_outputs - self.has_free_intercept
        return trace - self.has_free_intercept * max(1, n_outputs - 1)

    def ridge(self, alpha):
        """The weights for squared loss and an `L2` penalty, as one least-squares problem."""
        root, gamma, kept = np.sqrt(self.shares), np.sqrt(alpha) * self.gamma, ~self.is_dropped
        rows = np.vstack([self.Z * root[:, None], gamma])[:, kept]
        aims = np.hstack([(self.targets - self.offset) * root, self.toward @ gamma.T])
        weights = np.zeros(self.toward.shape)
        weights[:, kept] = np.linalg.lstsq(rows, aims.T, rcond=1e-14)[0].T
        return weights

    def loss_for_cvxpy(self, cp, z):
        if self.definition:
            by_row = self.definition.for_cvxpy(cp, z[0], self.targets[0])
        elif self.is_squared:
            by_row = cp.sum(cp.square(z - self.targets), axis=0) / 2
        else:
            partition = cp.logistic(z[0]) if len(self.targets) == 1 else cp.log_sum_exp(z, axis=0)
            by_row = partition - cp.sum(cp.multiply(self.targets, z), axis=0)
        return by_row @ self.shares

    def by_cvxpy(self, alpha=0.0, budget=None):
        import cvxpy as cp

        kept = np.eye(len(self.scale))[~self.is_dropped]
        w = cp.Variable((len(self.targets), len(kept))) @ (kept / self.scale)
        z = w @ self.Z.T + self.offset * np.ones(self.targets.shape)
        omega = cp.sum(cp.abs(w - self.toward) @ self.l1) if self.l1.any() else cp.Constant(0)
        if self.groups is not None:
            members = (np.flatnonzero(self.groups == g) for g in set(self.groups))
            omega = sum(cp.norm(w[:, own] @ np.diag(self.l1[own]), "fro") for own in members)
        if self.gamma.any():
            omega += cp.sum_squares((w - self.toward) @ self.gamma.T) / 2
        limits = [] if budget is None else [omega * (1 + self.is_ridge) <= budget]
        limits += [w[:, j] >= self.lower[j] for j in np.flatnonzero(np.isfinite(self.lower))]
        limits += [w[:, j] <= self.upper[j] for j in np.flatnonzero(np.isfinite(self.upper))]
        cp.Problem(cp.Minimize(self.loss_for_cvxpy(cp, z) + alpha * omega), limits).solve(
            "CLARABEL"
        )
        return w.value


class CoxObjective(Objective):
    """Minus the log partial likelihood, with Efron's ties, over the sum of the weights."""

    def __init__(self, model, X, y, sample_weight):
        settings = {name: getattr(model, name) for name in ("penalty", "lower", "upper")}
        super().__init__(Regressor(**settings), X, y[:, 0], sample_weight)
        self.is_dropped[-1], self.per_loss, self.risk_sets = True, 1, []
        times, is_event = y[:, 0], y[:, 1] > 0
        self.events = self.shares * is_event
        for time in np.unique(times[is_event]):
            is_tied = is_event & (times == time)
            for gone in np.arange(is_tied.sum()) / is_tied.sum():
                rows = np.flatnonzero(times >= time)
                left = np.log(self.shares * (1 - gone * is_tied))[rows]
                self.risk_sets.append((self.shares[is_tied].mean(), rows, left))

    def loss(self, log_sum_exp, z):
        sets = (share * log_sum_exp(z[rows] + left) for share, rows, left in self.risk_sets)
        return sum(sets) - z @ self.events

    def error(self, weights):
        return self.loss(logsumexp, self.Z @ weights[0])

    def loss_for_cvxpy(self, cp, z):
        return self.loss(cp.log_sum_exp, z[0])
