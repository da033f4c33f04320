"""The marginal likelihood of a ridge's prior variances, on a quadratic model of the loss.

A term's variance is `Σ τ s` over some components s, and is in units of the dispersion. Each τ is
moved toward the maximum by the Fellner-Schall update (Wood and Fasiolo, 2017). The τ of one kind
share a wide log-normal prior, so that one which the rows say little of stays near the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, get_lapack_funcs, solve_triangular

from leanfit.arrays import Floats, Ints
from leanfit.threads import cached_property

# Bounds on a term's prior variance over its sampling variance. Below the first it is dropped.
LEAST_SIGNAL, _MOST_SIGNAL = 0.05, 1e8
_LARGEST_CHANGE = 100.0  # the factor by which one update may move a τ
_POOLING = 0.25  # the precision of the prior on each log τ
# More terms than this, whose signals sum to less than this, are factored in single precision.
_MANY_TERMS, _EASY_SIGNAL = 300, 1e6
_LEAST_GAIN = 0.05  # of new terms, however likely they were
_RUN = 64  # rows of the Hessian, which are scaled while they are in the cache
_RESOLVED = 1e-5  # the share of new terms' largest eigenvalue that rounding may hide
_SIGNALS = np.geomspace(0.1, 1e6, 22)  # that are tried for new terms, in their best direction


class Components(NamedTuple):
    shapes: Floats  # components × terms
    kinds: Ints

    def first_scales(self, diagonal: Floats, n_rows: float) -> Floats:
        """Return the τ that give each component an equal share of the prior variance."""
        sizes = self.shapes @ diagonal
        return np.divide(3 + n_rows / len(sizes), sizes, np.zeros(len(sizes)), where=sizes > 0)


def bounded(variances: Floats, diagonal: Floats) -> Floats:
    """Return the variances with 0 for each term that could not matter."""
    signal = variances * diagonal
    return np.where(signal > LEAST_SIGNAL, variances, 0) / np.maximum(signal / _MOST_SIGNAL, 1)


class Posterior:
    """A Hessian plus the prior's precisions, factored on the terms that have any variance.

    `signs` is +1 or -1 for a term whose coefficient `signed_step` keeps to that sign, and else 0.
    """

    def __init__(self, hessian: Floats, variances: Floats, signs: Floats | None = None) -> None:
        self.variances, live = variances, np.flatnonzero(variances)
        self.precisions = np.divide(1, variances, np.zeros(len(variances)), where=variances > 0)
        signs = np.zeros(len(variances)) if signs is None else signs
        self._hessian, self._diagonal = hessian, hessian.diagonal().clip(0)
        self._live = live = live[np.argsort(signs[live] != 0, kind="stable")]
        self._n_free = np.count_nonzero(signs[live] == 0)
        self._roots = roots = np.copysign(np.sqrt(variances[live]), signs[live])
        is_easy = len(live) > _MANY_TERMS and variances @ self._diagonal < _EASY_SIGNAL
        kind = np.float32 if is_easy and not self.is_signed else np.float64
        system = np.empty((len(live), len(live)), kind)
        for run in (slice(start, start + _RUN) for start in range(0, len(live), _RUN)):
            part = hessian[live[run]].take(live[run.start :], axis=1)
            part *= roots[run.start :]
            system[run, run.start :] = part * roots[run, None]
        system.flat[:: len(roots) + 1] += 1
        self._lower = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)

    @property
    def is_signed(self) -> bool:
        return bool(self._n_free < len(self._live))

    @cached_property
    def freedom(self) -> Floats:
        """Each term's effective degrees of freedom."""
        freedom = np.zeros(len(self.variances))
        if len(self._live):
            inverse = get_lapack_funcs("trtri", [self._lower])(self._lower, lower=1)[0]
            freedom[self._live] = 1 - np.einsum("ij,ij->j", inverse, inverse)
        return freedom

    def divided(self, by_term: Floats) -> Floats:
        """Solve the system, for each output."""
        out, scaled = np.zeros(by_term.shape), (by_term[:, self._live] * self._roots).T
        if len(scaled):
            unit = np.abs(scaled).max() or 1.0  # for the range of single precision
            scaled = (scaled / unit).astype(self._lower.dtype)
            solved = cho_solve((self._lower, True), scaled, check_finite=False)
            out[:, self._live] = solved.T * (unit * self._roots)
        return out

    def step(self, scores: Floats, coef: Floats) -> Floats:
        """Return the way from `coef`, where the loss has these scores, to the posterior mean."""
        dropped = coef * (self.variances == 0)
        pull = dropped @ self._hessian if dropped.any() else 0.0
        return self.divided(scores + pull - coef * self.precisions) - dropped

    def signed_step(self, descent: Floats, coef: Floats) -> Floats:
        """Return the best step from one output's `coef` after which they have their signs.

        The signed terms are factored last, so the rest are eliminated from a small problem of
        non-negative least squares.
        """
        from scipy.optimize import nnls

        live, roots, lower, n = self._live, self._roots, self._lower, self._n_free
        aim = solve_triangular(lower, descent[live] * roots, lower=True, check_finite=False)
        corner, now = lower[n:, n:].T, coef[live[n:]]
        aim_of_signed = aim[n:] + corner @ (now / roots[n:])
        after = nnls(corner, aim_of_signed, maxiter=30 * len(now))[0] * roots[n:]
        aim[n:] = corner @ ((after - now) / roots[n:])
        step = np.zeros(len(coef))
        step[live] = roots * solve_triangular(lower, aim, trans=1, lower=True, check_finite=False)
        step[live[n:]] = after - now  # so that a coefficient on its bound is exactly 0
        return step

    def updated(self, components: Components, scales: Floats, coef: Floats, noise: float) -> Floats:
        """Return the next τ. `noise` is the dispersion times the count of free outputs."""
        shapes, kinds = components
        seen = shapes @ np.square(coef * self.precisions).sum(axis=0)
        expected = shapes @ (self.freedom * self.precisions)
        changes = np.divide(seen / noise, expected, out=np.zeros(len(seen)), where=expected > 0)
        # On its own, each log τ would go to its aim, which has half its freedom as a precision.
        sizes = shapes @ self._diagonal
        is_live, precisions = scales * sizes > 0, np.maximum(scales * expected / 2, 1e-9)
        changes = changes.clip(1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
        aims = np.log(np.where(is_live, scales * sizes * changes, 1))
        trust = is_live * precisions / (precisions + _POOLING)
        means = np.bincount(kinds, trust * aims)[kinds] / np.bincount(kinds, trust)[kinds].clip(
            1e-99
        )
        pooled = np.exp(means + trust * (aims - means))
        return np.divide(pooled, sizes, np.zeros(len(sizes)), where=is_live)

    def explained(self, across: Floats) -> Floats:
        """Return `across @ inverse @ across.T`, for other terms' products with these."""
        scaled = (across[:, self._live] * self._roots).T
        if not scaled.any():
            return np.zeros((len(across),) * 2)
        unit = np.abs(scaled).max(axis=0).clip(1e-300)
        scaled = (scaled / unit).astype(self._lower.dtype)
        half = solve_triangular(self._lower, scaled, lower=True, check_finite=False) * unit
        return np.asarray(half.T @ half)


class Offer(NamedTuple):
    """Some new terms, which share a τ."""

    shape: Floats
    dispersion: float
    log_odds: float  # beforehand, that they matter


def admitted(
    hessian: Floats, scores: Floats, offers: Sequence[Offer], n_free: int, bars: Floats
) -> tuple[Floats, Floats]:
    """Take each offer in turn that gains enough. Return their τ and gains, with 0 for the rest.

    `hessian` and `scores` are of the offered terms, with those of the model eliminated. A gain is
    in log marginal likelihood, given the offers that were taken before it, and with the offer's
    log odds must pass the bar for their count.
    """
    scales, gains = np.zeros((2, len(offers)))
    for k, (shape, dispersion, log_odds) in enumerate(offers):
        n, roots = len(shape), np.sqrt(shape)
        values, vectors = np.linalg.eigh(hessian[:n, :n] * roots * roots[:, None])
        values, vectors = values.clip(_RESOLVED * values[-1]), vectors * roots[:, None]
        along, across = scores[:, :n] @ vectors, hessian[:n, n:]
        hessian, scores = hessian[n:, n:], scores[:, n:]
        if not values[-1] > 0:
            continue
        tried = _SIGNALS[:, None] / values[-1]
        variances = tried / (1 + tried * values)
        found = variances @ np.square(along).sum(axis=0) / dispersion
        found = (found - n_free * np.log1p(tried * values).sum(axis=1)) / 2
        bar = max(bars[np.count_nonzero(scales)] - log_odds, _LEAST_GAIN)
        if found[best := found.argmax()] > bar:
            scales[k], gains[k], across = tried[best, 0], found[best], vectors.T @ across
            hessian = hessian - (across.T * variances[best]) @ across
            scores = scores - (along * variances[best]) @ across
    return scales, gains
