"""A ridge whose factors are learned from the rows, for any loss.

The objective is `Σ weight * loss + Σ coef² / (2 * variance)`, with a free intercept, and with some
coefficients of given signs. The variances are learned as in `evidence`, with the signs left free.
For given variances the coefficients come from Newton's method, with conjugate gradients that the
last Cholesky factor preconditions, or under signs with that factor's own constrained step. It stops
on the duality gap. Several outputs share their variances, and one mean Hessian.
"""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Flags, Floats
from leanfit.losses import Loss
from leanfit.losses.joint import JointLoss
from leanfit.problem.design import Rows
from leanfit.problem.hats import HatMatrix
from leanfit.solvers.evidence import Components, Offer, Posterior, admitted, bounded
from leanfit.threads import raise_if_stopped

_MOST_NEWTON_STEPS, _ROUGH_STEPS = 200, 3
_ROUGH_GAIN = 1.0  # in log likelihood; a step that promises less is the last of a rough solve
_MOST_CG_STEPS = 6
_SLOW = 0.1  # the gap over the last one, above which signed steps need a new Hessian
_MOST_HALVINGS = 40


class LearnedRidge:
    """One fit, as it is learned. `repeats` says how often each row occurs among the rows."""

    def __init__(self, loss: Loss, rows: Rows, repeats: Floats, intercepts: Floats) -> None:
        self.loss, self.rows, self.repeats = loss, rows, repeats
        self.n_distinct = float((1 / repeats).sum())
        self.n_free = loss.n_outputs - loss.is_shift_invariant
        self.intercepts = intercepts.copy()

    def set_terms(self, X: HatMatrix, coef: Floats, signs: Floats) -> None:
        """Go on from these coefficients, which are outputs × terms. Signs are for one output."""
        self.signs = signs
        self.X, self.coef, self.freedom = X, coef, np.zeros(X.n_terms)
        self._evaluate()
        self.refresh()

    def release(self) -> None:
        """Free the terms, so that they are not held while the next ones are made."""
        for name in "X", "_posterior":
            vars(self).pop(name, None)

    def refresh(self, is_exact: bool = False) -> None:
        """Compute the Hessian at the present coefficients."""
        weights = self.information(is_exact)
        self.total, (self.means, self.hessian) = float(weights.sum()), self.X.moments(weights)
        # What rounding leaves of a constant term's scatter must not count as information.
        diagonal = self.hessian.diagonal()
        self.diagonal = np.where(diagonal > 1e-10 * self.total * self.means**2, diagonal, 0.0)

    def information(self, is_exact: bool = False) -> Floats:
        """Return each row's weight in the Hessian that the outputs share."""
        by_output = self.loss.hessian_diagonal(self._curvature(is_exact))
        return self.rows.sample_weight * by_output.sum(axis=0) / self.n_free

    def score_variances(self) -> Floats:
        """Return the variance of each row's weighted residual. Copies of a row are one draw."""
        if self.loss.n_classes and not self.loss.is_quadratic:
            squares = self.loss.hessian_diagonal(self.curvature)
        else:
            left = max(0.1, 1 - (1 + self.freedom.sum()) / self.n_distinct)
            squares = np.square(self.residual) / left
        return self.repeats * self.rows.sample_weight**2 * squares.sum(axis=0) / self.n_free

    def dispersion(self) -> float:
        """Return the scores' variance over the information, which is right for any weights."""
        return max(float(self.score_variances().sum() / self.information().sum()), 1e-200)

    def learn(self, components: Components, scales: Floats, n_updates: int) -> Floats:
        """Fit roughly, and return the components' τ after some updates from `scales`."""
        self.solve(bounded(scales @ components.shapes, self.diagonal))
        scores = self._centred(self._scores())
        for update in range(n_updates):
            if update:
                variances = bounded(scales @ components.shapes, self.diagonal)
                self._posterior = Posterior(self.hessian, variances)
            if not self._posterior.variances.any():
                break
            self.freedom = self._posterior.freedom
            if not update:
                noise = self.dispersion() * self.n_free
            mean = self.coef + self._posterior.step(scores, self.coef)
            scales = self._posterior.updated(components, scales, mean, noise)
        return scales

    def admit(self, variances: Floats, offers: list[Offer], bars: Floats) -> tuple[Floats, Floats]:
        """Return what `admitted` does, for offers of the terms after those with `variances`."""
        n = len(variances)
        known = Posterior(self.hessian[:n, :n], bounded(variances, self.diagonal[:n]))
        scores, across = self._centred(self._scores()), self.hessian[n:, :n]
        left = scores[:, n:] - known.step(scores[:, :n], self.coef[:, :n]) @ across.T
        hessian = self.hessian[n:, n:] - known.explained(across)
        return admitted(hessian, left, offers, self.n_free, bars)

    def keep(self, X: HatMatrix, is_kept: Flags) -> None:
        """Go on with some of the terms, which X has. The others' coefficients must be 0."""
        self.X, self.coef, self.hessian = (
            X,
            self.coef[:, is_kept],
            self.hessian[np.ix_(is_kept, is_kept)],
        )
        by_term = self.signs, self.freedom, self.means, self.diagonal
        self.signs, self.freedom, self.means, self.diagonal = (one[is_kept] for one in by_term)

    def solve(self, variances: Floats, most_gap: float | None = None) -> float:
        """Minimize until the gap is within `most_gap`, and return it.

        With None, do so roughly, and leave the signs free.
        """
        is_exact, last_gap = most_gap is not None, np.inf
        signs = self.signs * is_exact
        self._posterior = Posterior(self.hessian, variances, signs)
        if self.coef[:, variances == 0].any():
            self.coef = self.coef * (variances > 0)
            self._evaluate()
        if (self.coef * signs < 0).any():  # clipping alone could move the predictor very far
            step = self._signed_step(self._descent())
            self.coef, self.intercepts = self.coef + step[:, :-1], self.intercepts + step[:, -1]
            self._evaluate()
        for _ in range(_MOST_NEWTON_STEPS if is_exact else _ROUGH_STEPS):
            raise_if_stopped()
            descent = self._descent()
            gap = self._gap(descent) if is_exact else np.inf
            if most_gap is not None and gap <= most_gap:
                return gap
            if self._posterior.is_signed:
                step, is_solved = self._signed_step(descent), gap < _SLOW * last_gap
            else:
                step, is_solved = self._newton_step(descent, is_exact)
            last_gap = gap
            gain = float(np.vdot(step, descent))
            if not self._moved(step, gain):
                break
            if not is_exact and (self.loss.is_quadratic or gain < _ROUGH_GAIN * self.dispersion()):
                break
            if not is_solved and self.n_free == 1:
                self.refresh(is_exact)
                self._posterior, last_gap = Posterior(self.hessian, variances, signs), np.inf
        return self._gap(self._descent()) if is_exact else np.inf

    def _evaluate(self) -> None:
        offset = 0.0 if self.rows.offset is None else self.rows.offset
        self.predictor = self.X.predict(self.coef) + self.intercepts[:, None] + offset
        self.losses, self.residual, self.curvature = self._derivatives(self.predictor)

    def _derivatives(self, predictor: Floats) -> tuple[Floats, Floats, Floats]:
        return self.loss.derivatives(predictor, self.rows.y)

    def _hessian_product(self, curvature: Floats, change: Floats) -> Floats:
        return self.loss.hessian_product(curvature, change)

    def _curvature(self, is_exact: bool) -> Floats:
        """A corner's curvature is all in the rows that are fitted exactly, so take a wide mean."""
        if is_exact or not self.loss.is_smoothed:
            return self.curvature
        misses = np.abs(self.rows.y - self.predictor[0])
        reach = float(np.median(misses) or misses.mean() or 1.0)
        below, above = (self._derivatives(self.predictor + by)[1] for by in (-reach, reach))
        mean = np.average((below - above)[0], weights=self.rows.sample_weight) / (2 * reach)
        return np.full_like(self.curvature, mean)

    def _scores(self, residual: Floats | None = None) -> Floats:
        """Return the residuals' sums against each term, and last against the intercept."""
        weighted = self.rows.sample_weight * (self.residual if residual is None else residual)
        return np.column_stack([self.X.correlate(weighted), weighted.sum(axis=1)])

    def _centred(self, scores: Floats) -> Floats:
        return scores[:, :-1] - scores[:, -1:] * self.means

    def _descent(self) -> Floats:
        """Return minus the gradient, in the terms that have any variance and the intercept."""
        descent = self._scores()
        descent[:, :-1] -= self.coef * self._posterior.precisions
        descent[:, :-1] *= self._posterior.variances > 0
        return descent

    def _gap(self, descent: Floats) -> float:
        """Return the duality gap, at residuals that are shifted to sum to 0."""
        loss = self.loss
        of_intercepts = loss.summed_hessian(self.curvature, self.rows.sample_weight)
        shift = np.linalg.lstsq(of_intercepts, descent[:, -1], 1e-12)[0].astype(float)
        moved = loss.hessian_product(self.curvature, shift[:, None])
        left = (descent - self._scores(moved))[:, :-1]
        by_term = left**2 * self._posterior.variances
        if self._posterior.is_signed:  # where the dual point has the wrong sign, the conjugate is 0
            pull = self.coef * self._posterior.precisions
            is_held = (left + pull) * self.signs < 0
            by_term = np.where(is_held, -self.coef * (pull + 2 * left), by_term)
        # The first part is the chi-squared bound on the loss's share of the gap.
        return float(shift @ descent[:, -1] + by_term.sum() / 2)

    def _signed_step(self, descent: Floats) -> Floats:
        step = self._posterior.signed_step(self._centred(descent)[0], self.coef[0])
        return np.append(step, descent[0, -1] / self.total - step @ self.means)[None]

    def _newton_step(self, descent: Floats, is_exact: bool) -> tuple[Floats, bool]:
        """Return a step in the coefficients and intercepts, and whether it is Newton's."""
        shape, curvature = descent.shape, self._curvature(is_exact)

        def precondition(flat: Floats) -> Floats:
            scores = flat.reshape(shape)
            step = self._posterior.divided(self._centred(scores))
            return np.column_stack([step, scores[:, -1] / self.total - step @ self.means]).ravel()

        def multiply(flat: Floats) -> Floats:
            step = flat.reshape(shape)
            product = self._scores(self._hessian_product(curvature, self._change(step)))
            product[:, :-1] += step[:, :-1] * self._posterior.precisions
            product[:, :-1] *= self._posterior.variances > 0
            return (product * balance).ravel()

        if self.loss.is_quadratic:
            return precondition(descent).reshape(shape), True
        from scipy.sparse.linalg import LinearOperator, cg

        # CG tests the norm of its residual, in which no term's units may weigh more than another's.
        sizes = np.append(self.diagonal + self._posterior.precisions, self.total)
        balance = 1 / np.sqrt(np.where(sizes > 0, sizes, 1))
        square = (descent.size, descent.size)
        system = LinearOperator(square, lambda x: multiply(x.reshape(shape) * balance), dtype=float)
        inverse = LinearOperator(
            square,
            lambda x: precondition(x.reshape(shape) / balance).reshape(shape) / balance,
            dtype=float,
        )
        most = _MOST_CG_STEPS * self.n_free
        step, failed = cg(system, (descent * balance).ravel(), rtol=0.03, maxiter=most, M=inverse)
        return step.reshape(shape) * balance, not failed

    def _change(self, step: Floats) -> Floats:
        return self.X.predict(step[:, :-1]) + step[:, -1:]

    def _moved(self, step: Floats, gain: float) -> bool:
        """Take the longest of the step's halves that lowers the objective, if any does."""

        def objective(losses: Floats, coef: Floats) -> float:
            return float(
                losses @ self.rows.sample_weight + (coef**2 @ self._posterior.precisions).sum() / 2
            )

        before, change = objective(self.losses, self.coef), self._change(step)
        for length in 0.5 ** np.arange(_MOST_HALVINGS if gain > 0 else 0):
            predictor, coef = self.predictor + length * change, self.coef + length * step[:, :-1]
            found = self._derivatives(predictor)
            if objective(found[0], coef) <= before * (1 + 1e-14) - 1e-4 * length * gain:
                self.predictor, self.coef = predictor, coef
                self.intercepts = self.intercepts + length * step[:, -1]
                self.losses, self.residual, self.curvature = found
                return True
        return False


class JointLearnedRidge(LearnedRidge):
    """The same, for a loss that is not a sum over rows. The rows must be in that loss's order.

    The loss's diagonal bound stands for its Hessian in the marginal likelihood, and preconditions
    the products with the true one. For Cox's loss that is Poisson's, at the baseline hazard.
    """

    def __init__(self, loss: Loss, rows: Rows, repeats: Floats, joint: JointLoss) -> None:
        super().__init__(loss, rows, repeats, np.zeros(1))
        self._joint = joint

    def solve(self, variances: Floats, most_gap: float | None = None) -> float:
        """No intercept changes the loss, so take the one that centres the terms, as solvers do."""
        gap = super().solve(variances, most_gap)
        mean = np.average(self.X.predict(self.coef), axis=1, weights=self.rows.sample_weight)
        self.predictor, self.intercepts = self.predictor - (mean + self.intercepts), -mean
        return gap

    def _derivatives(self, predictor: Floats) -> tuple[Floats, Floats, Floats]:
        (value, residual), weights = self._joint.evaluate(predictor), self.rows.sample_weight
        curvature = self._joint.curvatures(predictor[0])[None]
        return np.full(len(weights), value / weights.sum()), residual / weights, curvature / weights

    def _hessian_product(self, curvature: Floats, change: Floats) -> Floats:
        product = self._joint.hessian_product(self.predictor[0], change[0])
        return product[None] / self.rows.sample_weight

    def _gap(self, descent: Floats) -> float:
        """The residuals sum to 0 already, so they are a dual point as they stand."""
        return float(np.square(descent[0, :-1]) @ self._posterior.variances / 2)
