"""Cross-validation as one problem: a design, a loss, and every fit that is wanted of them."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from typing import Literal, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.errors import InputError
from leanfit.losses import Loss, Squared
from leanfit.losses.joint import JointLoss
from leanfit.problem.design import Design, InMemory, Rows
from leanfit.problem.folds import FINAL, Folds
from leanfit.problem.moments import Moments, block_moments, block_variances, moments_of
from leanfit.problem.null_fit import NullFits, joint_null_fits, null_fits
from leanfit.problem.path import Path, unstacked
from leanfit.problem.regularizer import Regularizer
from leanfit.problem.subproblems import Strengths
from leanfit.threads import cached_property

Made = TypeVar("Made")
# A penalized intercept is the coefficient of the design's last term, which is all ones.
Intercept = Literal["free", "penalized", "none"]
_MOST_SHARED_MOMENTS = 1e8  # numbers
_MOST_KEPT_GRAMS = 2e7  # numbers
_MOST_KEPT_ROWS = 2e6  # numbers
_NEAR = 4  # standard deviations; a centre so far off costs a digit
_TINY = 20_000  # entries


@dataclass(frozen=True)
class Scaling:
    """What each fit learns from its own training rows. Arrays are fits × terms."""

    centre: Floats  # the mean where the intercept is free, and else 0
    norm: Floats  # the root mean square about the centre; 1 for a term that is not live
    scale: Floats  # Ω acts on coef × scale
    is_live: Flags  # false where a term can only have coefficient 0
    target_mean: Floats  # fits × targets, as is the next
    target_centre: Floats
    target_square: Floats  # by fit: the targets' mean squares about their centres, summed


@dataclass(frozen=True)
class Problem:
    """For each fit, minimize the weighted mean loss of its training rows, plus a penalty."""

    design: Design
    loss: Loss
    folds: Folds
    is_scaled: Flags  # by term: whether the penalty sees it at unit variance
    intercept: Intercept = "free"
    tol: float = 1e-8
    rounding: Floats | None = None  # the exact terms less the stored ones, where that is known
    fixed_scale: Floats | None = None  # by term, in place of what each fit would learn

    @property
    def n_fits(self) -> int:
        return len(self.folds.train)

    @property
    def n_terms(self) -> int:
        return self.design.n_terms

    @property
    def in_memory(self) -> InMemory:
        """Return the design, for the methods that need random access to its rows."""
        assert isinstance(self.design, InMemory)
        return self.design

    @property
    def is_tiny(self) -> bool:
        """Return whether the problem is so small that a fit can be taken to the last digit."""
        return self.design.n_rows * self.n_terms * self.loss.n_outputs <= _TINY

    @cached_property
    def block_moments(self) -> Moments | None:
        """Return the row blocks' moments, or None where they are many and passes are cheap."""
        n_blocks = self.folds.n_blocks
        is_dear = n_blocks > 4 * self.n_fits or n_blocks * self.n_terms**2 > _MOST_SHARED_MOMENTS
        if is_dear and self.design.has_random_access:
            return None
        return block_moments(self.design, self.loss, n_blocks)

    def share_moments(self) -> None:
        """Make the one pass now: the scaling then comes from it, and threads find it done."""
        _ = self.block_moments, self.null_objectives, self.null_intercepts, self.total_weights

    @property
    def known_moments(self) -> Moments | None:
        """Return the row blocks' moments, if a pass has already paid for them."""
        return vars(self).get("block_moments")

    @cached_property
    def block_variances(self) -> Moments:
        if self.known_moments is not None:
            return self.known_moments.diagonal()
        return block_variances(self.design, self.loss, self.folds.n_blocks)

    @cached_property
    def total_weights(self) -> Floats:
        """Return the textbook's N, for each fit."""
        return self.folds.train @ self.block_variances.weight

    @cached_property
    def row_counts(self) -> Floats:
        """Return how many rows each fit stands for: a weight above 1 is so many copies."""
        weights = self.total_weights
        return weights * max(1.0, self.design.n_rows / self.block_variances.weight.sum())

    @cached_property
    def scaling(self) -> Scaling:
        means, variances = self.block_variances.means_and_variances(self.folds.train)
        if not np.isfinite(variances.max()):
            raise InputError(
                "Some values are so large that their squares overflow. "
                "Rescale the columns and the target to below 1e150."
            )
        terms, targets = slice(self.n_terms), slice(self.n_terms, None)
        varies, target_mean = variances > 0, means[:, targets]
        is_scaled = varies[:, terms] & self.is_scaled
        scale = np.ones(is_scaled.shape)
        if self.fixed_scale is not None:
            scale[:] = self.fixed_scale
        elif self.is_scaled.any():
            np.sqrt(variances[:, terms], out=scale, where=is_scaled)
        if self.intercept != "free":
            means, variances = np.zeros_like(means), variances + means**2
        is_live = variances[:, terms] > 0 if self.intercept == "none" else varies[:, terms]
        if self.intercept == "penalized":
            is_live[:, -1] = True
        norm = np.sqrt(variances[:, terms], out=np.ones(scale.shape), where=is_live)
        of_targets = target_mean, means[:, targets], variances[:, targets].sum(axis=1)
        return Scaling(means[:, terms], norm, scale, is_live, *of_targets)

    @cached_property
    def common_centre(self) -> Floats:
        """Return one centre for all fits: 0 where that is near enough, so zeros stay zeros."""
        blocks, scaling = self.block_variances, self.scaling
        # A median, since one wild value would carry a mean far from the folds that lack it.
        centre = np.median((blocks.origin + blocks.mean)[blocks.weight > 0, : self.n_terms], axis=0)
        is_far = (np.abs(scaling.centre) > scaling.norm * scaling.is_live).any(axis=0)
        return centre * is_far

    def centred_terms(self, fit: int, terms: Ints) -> Floats:
        """Return all terms, less a centre that is near one fit's in these. Do not write to it."""
        centre, norm = self.scaling.centre, self.scaling.norm[fit] * self.scaling.is_live[fit]
        is_far = np.abs(centre[fit] - centre[FINAL]) > _NEAR * norm
        return self._less(centre[fit]) if is_far[terms].any() else self._centred_terms

    @cached_property
    def _centred_terms(self) -> Floats:
        return self._less(self.scaling.centre[FINAL])

    def _less(self, centre: Floats) -> Floats:
        return np.subtract(self.in_memory.array, centre, order="C")

    @cached_property
    def block_classes(self) -> Floats:
        """Return the weight of each class in each row block."""
        count = partial(_class_weights, shape=(self.folds.n_blocks, self.loss.n_classes))
        return self.design.without_terms().total(count)

    @cached_property
    def class_shares(self) -> Floats:
        """Return each class's share of each fit's training weight."""
        weights = self.folds.train @ self.block_classes
        return weights / weights.sum(axis=1, keepdims=True)

    def target_means(self, loss: Loss) -> Floats:
        """Return the means of a loss's targets, as fits × outputs."""
        if loss.n_classes:
            return self.class_shares @ loss.targets(np.arange(loss.n_classes, dtype=float)).T
        return self.scaling.target_mean

    def joint_loss(self, copies: Floats) -> JointLoss:
        """Return a loss that is not a sum over rows, on so many copies of each row block."""
        design, key = self.in_memory, np.asarray(copies, dtype=np.float64).tobytes()
        if key not in self._joint_losses:
            weights = design.sample_weight * copies[design.row_blocks]
            self._joint_losses[key] = self.loss.joint(design.y, weights)
        return self._joint_losses[key]

    @cached_property
    def _joint_losses(self) -> dict[bytes, JointLoss]:
        return {}

    @cached_property
    def joint_losses(self) -> list[JointLoss]:
        """The `joint_loss` of each fit's training rows."""
        return self.design.each(self.joint_loss, self.folds.train, 500.0 * self.design.n_rows)

    @cached_property
    def _null_fits(self) -> NullFits:
        if not self.loss.is_row_sum:
            return joint_null_fits(self.joint_losses, self.in_memory)
        means = self.target_means(self.loss)
        shares = self.folds.train / self.total_weights[:, None]
        return null_fits(
            self.design.without_terms(), self.loss, shares, means, self.scaling.target_square
        )

    @cached_property
    def null_intercepts(self) -> Floats:
        """Return the best intercepts when every coefficient is 0, as fits × outputs."""
        return self._null_fits.intercepts * (self.intercept == "free")

    @cached_property
    def null_objectives(self) -> Floats:
        """Return what each fit's gap is a share of. Where that is 0, 1 stands in."""
        null = self._null_fits.objectives
        return np.where(null > 0, null, 1.0)

    @property
    def null_curvature(self) -> float:
        """Return the scale of the loss's second derivative, in the final fit with no terms."""
        return self._null_fits.curvature

    @property
    def is_regression(self) -> bool:
        """Return whether this is least squares on y itself, with one output."""
        return self.loss.is_quadratic and not self.loss.n_classes and self.loss.n_outputs == 1

    def live_terms(self, fit: int, regularizer: Regularizer) -> Ints:
        """Return the terms that may have a coefficient in one fit."""
        is_live = self.scaling.is_live[fit] | regularizer.moves_dead_terms
        return np.flatnonzero(is_live & np.isfinite(regularizer.factors))

    def unit_strengths(self, fit: int | slice, regularizer: Regularizer) -> Strengths:
        """Return Ω for terms at unit norm, as outputs × terms: for one fit, or for each of some."""
        scale, norm = self.scaling.scale[fit], self.scaling.norm[fit]
        return regularizer.in_units(scale, 1 / norm, self.scaling.is_live[fit], self.loss.n_outputs)

    def row_weights(self, fit: int) -> Floats:
        """Return each row's share of one fit's training weight, which is 0 if held out."""
        design = self.in_memory
        return (
            design.sample_weight
            * (self.folds.train[fit] / self.total_weights[fit])[design.row_blocks]
        )

    @cached_property
    def held_out_rows(self) -> list[Rows] | None:
        """Return a copy of each held-out set's rows, or None where they would take much memory."""
        design, test = self.design, self.folds.test
        size = design.n_rows * (design.stored_width + 4) * (test > 0).sum(axis=0).max(initial=0)
        if not design.has_random_access or size > _MOST_KEPT_ROWS:
            return None
        rows = self.in_memory.split if self.in_memory.is_coded else self.in_memory.rows
        return [rows.counted(copies) for copies in test]

    def gram(self, fit: int) -> Floats:
        """Return one fit's mean products of its centred terms and then its targets."""
        copies = self.folds.train[fit]
        if self.block_moments is not None:
            gram = self.block_moments.covariance(copies)
        else:
            measure = partial(_one_fit_moments, loss=self.loss, copies=copies)
            gram = self.design.total(measure).covariance(np.ones(1))
        if self.intercept != "free":
            mean = self.block_variances.means_and_variances(copies[None])[0]
            gram += mean.T * mean
        return gram

    def correlations(self, fit: int) -> Floats:
        """Return `gram` with each term at unit norm. Where it is small it is kept: do not write."""
        if (known := self._correlations.get(fit)) is None:
            [known] = self._correlated(slice(fit, fit + 1))
            if self._keeps_correlations:
                self._correlations[fit] = known
        return known

    def share_correlations(self) -> None:
        """Find every fit's `correlations` from one reading of the moments, if they are kept."""
        if self.block_moments and self._keeps_correlations and not self._correlations:
            self._correlations.update(enumerate(self._correlated(slice(None))))

    def _correlated(self, fits: slice) -> list[Floats]:
        units = self._units[fits]
        # The kernel multiplies two units together, which must not overflow.
        if self.block_moments and self.intercept == "free" and units.max() < 1e150:
            return list(self.block_moments.covariances(self.folds.train[fits], units))
        grams = list(map(self.gram, range(self.n_fits)[fits]))
        for gram, unit in zip(grams, units, strict=True):
            gram *= unit[:, None]
            gram *= unit
        return grams

    @property
    def _keeps_correlations(self) -> bool:
        return self._units.size * self._units.shape[1] <= _MOST_KEPT_GRAMS

    @cached_property
    def _units(self) -> Floats:
        """What takes each fit's terms to unit norm, and leaves its targets alone."""
        return np.hstack([1 / self.scaling.norm, np.ones(self.scaling.target_mean.shape)])

    @cached_property
    def _correlations(self) -> dict[int, Floats]:
        return {}

    def gram_of(self, fit: int, terms: Ints) -> Floats:
        """Return `gram` for some of the terms. The others may be far too many to multiply."""
        if len(terms) == self.n_terms:
            return self.gram(fit)
        if self.known_moments is None:
            return self.only(fit).select(terms).gram(FINAL)
        return self.gram(fit)[np.ix_(*[self._with_targets(terms)] * 2)]

    def _with_targets(self, terms: Ints) -> Ints:
        return np.append(terms, np.arange(self.n_terms, self.block_variances.mean.shape[1]))

    def path(self, fit: int, alphas: Floats, terms: Ints, coef: Floats, gaps: Floats) -> Path:
        """Return a path from coefficients of the centred terms, and the null intercepts."""
        intercepts = self.null_intercepts[fit] - coef @ self.scaling.centre[fit, terms]
        return Path(alphas, terms, coef, intercepts, gaps / self.null_objectives[fit])

    def paths(self, alphas: Floats, coef: Floats, gaps: Floats) -> list[Path]:
        """Return `path` on all the terms for every fit, from arrays that have the fits first."""
        flat = coef.reshape(len(coef), alphas.shape[1] * coef.shape[2], self.n_terms)
        moves = (flat @ self.scaling.centre[:, :, None]).reshape(coef.shape[:3])
        intercepts, gaps = (
            self.null_intercepts[:, None] - moves,
            gaps / self.null_objectives[:, None],
        )
        return unstacked(alphas, np.arange(self.n_terms), coef, intercepts, gaps)

    def shared(self, make: Callable[[Problem], Made]) -> Made:
        """Return `make(self)`, made once for the penalties that are being fitted side by side."""
        lock, known = vars(self).setdefault("_shared", (Lock(), WeakValueDictionary()))
        with lock:
            if (made := known.get(make)) is None:
                made = known[make] = make(self)
        return cast(Made, made)

    def only(self, fit: int = FINAL) -> Problem:
        """Return one of the fits, as a problem of its own."""
        problem = self._on(self.folds.train[fit])
        if "scaling" in vars(self):
            parts = (part[fit : fit + 1] for part in vars(self.scaling).values())
            vars(problem)["scaling"] = Scaling(*parts)
        return problem

    def constant(self, copies: Floats) -> Floats:
        """Return the intercepts that alone fit so many copies of each row block best."""
        return self._on(copies)._null_fits.intercepts[FINAL]

    def _on(self, copies: Floats) -> Problem:
        problem = replace(self, folds=Folds.unvalidated(copies))
        for shared in ("block_moments", "block_variances", "block_classes"):
            if shared in vars(self):
                vars(problem)[shared] = vars(self)[shared]
        return problem

    def with_tol(self, tol: float) -> Problem:
        """Return the same problem, with all that is known of it, under another tolerance."""
        problem = copy(self)
        vars(problem)["tol"] = tol
        vars(problem).pop("regressions", None)
        return problem

    def with_scale(self, scale: Floats) -> Problem:
        """Return the same problem, with Ω acting on coef × `scale`, which is fits × terms."""
        problem = self.with_tol(self.tol)
        vars(problem).update(fixed_scale=scale, scaling=replace(self.scaling, scale=scale))
        return problem

    def select(self, terms: Ints, design: Design | None = None) -> Problem:
        """Return the problem on some ascending terms, sharing what moments there are.

        Their `design` may be given, in a better form than a copy of its columns would have.
        """
        source = self.design if len(terms) else self.design.without_terms()
        design = design or source.mapped(partial(_select, terms=terms), len(terms))
        rounding = None if self.rounding is None else self.rounding[:, terms]
        problem = replace(self, design=design, is_scaled=self.is_scaled[terms], rounding=rounding)
        vars(problem)["_joint_losses"] = self._joint_losses
        if self.known_moments is not None:
            vars(problem)["block_moments"] = self.known_moments.select(self._with_targets(terms))
        if "_null_fits" in vars(self):
            vars(problem)["_null_fits"] = self._null_fits
        return problem

    @cached_property
    def regressions(self) -> list[Problem]:
        """Return a quadratic loss as one regression for each output."""
        return [
            replace(
                self,
                loss=Squared(),
                design=self.design.relabelled(partial(_aim, loss=self.loss, output=k)),
            )
            for k in range(self.loss.n_outputs)
        ]


def _class_weights(rows: Rows, shape: tuple[int, int]) -> Floats:
    slots = rows.row_blocks * shape[1] + rows.y.astype(np.intp)
    return np.bincount(slots, rows.sample_weight, shape[0] * shape[1]).reshape(shape).astype(float)


def _one_fit_moments(rows: Rows, loss: Loss, copies: Floats) -> Moments:
    used = rows.counted(copies)
    return moments_of(replace(used, row_blocks=np.zeros(len(used), dtype=np.intp)), loss, 1)


def _select(rows: Rows, terms: Ints) -> Rows:
    X = rows.X
    return replace(rows, X=X.take(terms, axis=1) if isinstance(X, np.ndarray) else X[:, terms])


def _aim(rows: Rows, loss: Loss, output: int) -> Rows:
    return replace(rows, y=np.ascontiguousarray(loss.targets(rows.y)[output]))
