"""The change of variables that makes both the Gram matrix and a ridge penalty diagonal."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from leanfit.arrays import Flags, Floats, Ints
from leanfit.losses import Loss
from leanfit.problem.design import Rows, dense, times_rows
from leanfit.problem.moments import moment_targets
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer

_EPSILON = np.finfo(float).eps
_IN_CACHE, _LEAST_RUN = 50_000, 512  # numbers, and terms: what is scaled and multiplied at once
_Map = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Spectrum:
    """Directions in one fit's coefficients along which the centred terms are uncorrelated.

    With coordinates c along them, Ω is `is_penalized @ c² / 2`. Arrays of coordinates and of
    coefficients have one row a point.
    """

    terms: Ints
    variances: Floats
    is_penalized: Floats
    lift: _Map  # coordinates to coefficients on `terms`
    correlate: _Map  # coefficients on `terms` and targets, to mean products with each direction
    row_scores: Floats | None  # of the training rows, where they are no more than the terms
    clearance: Callable[[float], float]  # at an alpha: the solution's accuracy is rounding / this

    def least_squares(self, start: Floats) -> Floats:
        """Return each direction's mean product with the residuals of `start`, by output."""
        return self.correlate(np.hstack([-start[:, self.terms], np.eye(len(start))]))

    def directions(self) -> Floats:
        return self.lift(np.eye(len(self.variances)))


@dataclass(frozen=True)
class _Split:
    """Weights as a part that Ω sees at unit strength, and a part that it does not see."""

    separate: Callable[[Floats], tuple[Floats, Floats]]  # columns by term, to columns by part
    join: Callable[[Floats, Floats], Floats]  # coefficients by part, to coefficients by term


def decompose(
    problem: Problem, regularizer: Regularizer, fit: int, least_alpha: float, margin: float
) -> Spectrum:
    """Return one fit's spectrum.

    It comes from a product matrix if `(least eigenvalue + alpha) / largest >= margin`, and else
    from the rows. Long work is done in a worker, so that the calling thread sees Ctrl-C.
    """
    side = min(problem.design.n_rows, np.isfinite(regularizer.factors).sum())
    task = partial(_decompose, problem, regularizer, least_alpha=least_alpha, margin=margin)
    return problem.design.each(task, [fit], float(side) ** 2 * problem.design.n_rows)[0]


def _decompose(
    problem: Problem, regularizer: Regularizer, fit: int, least_alpha: float, margin: float
) -> Spectrum:
    terms = problem.live_terms(fit, regularizer)
    split = _split(regularizer, problem.scaling.scale[fit], problem.scaling.norm[fit], terms)
    n_rows = problem.design.n_rows
    if problem.design.has_random_access:
        n_rows = int(np.count_nonzero(problem.folds.train[fit][problem.in_memory.row_blocks]))
    is_wide = n_rows <= len(terms) and problem.design.has_random_access
    centre = np.append(problem.scaling.centre[fit, terms], problem.scaling.target_centre[fit])
    shares = problem.folds.train[fit] / problem.total_weights[fit]
    centred = partial(_centred_rows, loss=problem.loss, shares=shares, terms=terms, centre=centre)
    is_round = regularizer.matrix is None and regularizer.factors.all()
    if not is_wide:
        quick = _from_gram(problem, fit, terms, split, margin)
    elif is_round and problem.design.can_be_dense and 2 * len(terms) > problem.n_terms:
        quick = _from_kernel(problem, regularizer, fit, terms)
    else:
        quick = _from_root(problem, fit, terms, split, centred(problem.in_memory.rows), margin)
    if quick.clearance(least_alpha) > margin:
        return quick
    if is_wide:
        root = centred(problem.in_memory.rows)
    else:
        root = problem.design.total(
            partial(_triangle, centred=centred), _stack_triangles, width=problem.n_terms + 1
        )
    return _from_root(problem, fit, terms, split, root, 0.0, is_wide)


class Basis(NamedTuple):
    """Combinations of some centred terms that are orthonormal in one fit, and span them."""

    terms: Ints
    directions: Floats  # a row of coefficients for each
    amplification: float  # 1 over the least singular value of the terms at unit norm


def orthonormal_basis(problem: Problem, fit: int, terms: Ints) -> Basis:
    """Return a basis of some terms. A direction within the rounding of their values is left out."""
    factors = np.full(problem.n_terms, np.inf)
    factors[terms] = 0
    spectrum = decompose(problem, Regularizer(0, factors), fit, 0.0, 1e-8)
    directions = spectrum.directions()
    lengths = np.linalg.norm(directions * problem.scaling.norm[fit, spectrum.terms], axis=1)
    return Basis(spectrum.terms, directions, float(lengths.max(initial=0)))


def _split(regularizer: Regularizer, scale: Floats, norm: Floats, terms: Ints) -> _Split:
    if regularizer.matrix is not None:
        seen, unseen = (part / scale for part in regularizer.directions)  # every term is live
        return _Split(lambda A: (A @ seen.T, A @ unseen.T), lambda v, f: v @ seen + f @ unseen)
    strengths = regularizer.strengths(scale)[1][terms]
    is_free = strengths == 0
    unit = 1 / np.where(is_free, norm[terms], np.sqrt(strengths))
    if not is_free.any():
        return _Split(lambda A: (A * unit, A[:, :0]), lambda v, _: v * unit)

    def join(penalized: Floats, free: Floats) -> Floats:
        coef = np.empty((len(free), len(terms)))
        coef[:, ~is_free], coef[:, is_free] = penalized, free
        return coef * unit

    return _Split(lambda A: ((A * unit)[:, ~is_free], (A * unit)[:, is_free]), join)


def _from_gram(problem: Problem, fit: int, terms: Ints, split: _Split, margin: float) -> Spectrum:
    gram = problem.gram_of(fit, terms)
    by_penalized, by_free = split.separate(gram[: len(terms), : len(terms)])
    products, cross = split.separate(by_penalized.T)
    free_sizes, free_turn = np.linalg.eigh(split.separate(by_free.T)[1])
    largest, largest_free = np.trace(products), free_sizes.max(initial=0)
    whiten = free_turn.T / np.sqrt(np.maximum(free_sizes, 1e-300))[:, None]
    if (free_sizes <= margin * largest_free).any():
        return Spectrum(terms, free_sizes, free_sizes, np.copy, np.copy, None, lambda _: 0.0)
    coupling = cross @ whiten.T
    variances, turn = np.linalg.eigh(products - coupling @ coupling.T if len(whiten) else products)
    size = len(variances)
    largest = min(largest, variances.max(initial=0) + np.square(coupling).sum())
    least = variances.min(initial=np.inf)

    def lift(coordinates: Floats) -> Floats:
        penalized = coordinates[:, :size] @ turn.T
        return split.join(penalized, (coordinates[:, size:] - penalized @ coupling) @ whiten)

    def correlate(coef: Floats) -> Floats:
        penalized, free = split.separate(coef @ gram[:, : len(terms)])
        free = free @ whiten.T
        return np.hstack([(penalized - free @ coupling.T) @ turn, free])

    return Spectrum(
        terms,
        np.append(np.maximum(variances, _EPSILON * largest + 1e-300), np.ones(len(whiten))),
        np.append(np.ones(size), np.zeros(len(whiten))),
        lift,
        correlate,
        None,
        lambda alpha: (least + alpha) / largest if largest > 0 else np.inf,
    )


def _from_kernel(problem: Problem, regularizer: Regularizer, fit: int, terms: Ints) -> Spectrum:
    """Decompose the products of the training rows, where Ω acts on every term.

    All the fits read one copy of the terms, since a fit's centring and weights act on the rows.
    """
    scaling, design, X = problem.scaling, problem.in_memory, problem.centred_terms(fit, terms)
    shares = problem.row_weights(fit)
    seen = np.flatnonzero(shares)
    shares, has_intercept = shares[seen], problem.intercept == "free"
    roots, unit = np.sqrt(shares)[:, None], np.zeros(problem.n_terms)
    own = terms if len(terms) < problem.n_terms else slice(None)
    unit[own] = regularizer.strengths(scaling.scale[fit])[1][own] ** -0.5
    products, step = np.zeros((len(seen), len(seen))), max(_LEAST_RUN, _IN_CACHE // len(seen))
    for run in (slice(start, start + step) for start in range(0, len(unit), step)):
        part = X[seen, run]
        part *= unit[run]
        products += part @ part.T
    if has_intercept:
        products -= shares @ products
        products -= (products @ shares)[:, None]
    variances, left = np.linalg.eigh(products * roots * roots.T)
    variances, left = variances[has_intercept:], left[:, has_intercept:]
    largest, least = variances.max(initial=0), variances.min(initial=np.inf)
    variances = np.maximum(variances, _EPSILON * largest + 1e-300)
    scores = left * np.sqrt(variances)
    by_row = np.zeros((design.n_rows, len(variances)))
    by_row[seen] = roots * scores
    by_row[seen] -= has_intercept * shares[:, None] * by_row.sum(axis=0)
    targets = moment_targets(design.given, problem.loss)[seen] - scaling.target_centre[fit]
    of_targets, per_strength = targets.T @ by_row[seen], np.square(unit[own])

    def lift(coordinates: Floats) -> Floats:
        coef = (coordinates / variances @ by_row.T @ X)[:, own]
        coef *= per_strength
        return coef

    def correlate(coef: Floats) -> Floats:
        of_terms, of_aims = coef[:, : len(terms)], coef[:, len(terms) :] @ of_targets
        if len(coef) == 1 and not of_terms.any():
            return of_aims
        if len(terms) < problem.n_terms:
            of_terms = np.zeros((len(coef), problem.n_terms))
            of_terms[:, terms] = coef[:, : len(terms)]
        return times_rows(of_terms, X)[:, seen] @ by_row[seen] + of_aims

    return Spectrum(
        terms,
        variances,
        np.ones(len(variances)),
        lift,
        correlate,
        scores / roots,
        lambda alpha: (least + alpha) / largest if largest > 0 else np.inf,
    )


def _from_root(
    problem: Problem,
    fit: int,
    terms: Ints,
    split: _Split,
    root: Floats,
    margin: float,
    is_rows: bool = True,
) -> Spectrum:
    """Decompose a matrix whose products are the Gram matrix's, unsquared if there is no margin."""
    scaling = problem.scaling
    # A column is known to within the rounding of its values, which may dwarf their deviation.
    blur = _EPSILON * (
        4 * np.abs(scaling.centre[fit]) + 20 * np.sqrt(len(root)) * scaling.norm[fit]
    )

    def is_signal(sizes: Floats, coef: Floats) -> Flags:
        return sizes > np.linalg.norm(coef * blur[terms], axis=1)

    penalized, free = split.separate(root[:, : len(terms)])
    basis, sizes, turned = np.linalg.svd(free, full_matrices=False)
    kept = is_signal(sizes, split.join(np.zeros((len(sizes), penalized.shape[1])), turned))
    basis, whiten = basis[:, kept], turned[kept] / sizes[kept, None]
    coupling = penalized.T @ basis
    if len(whiten):
        penalized -= basis @ coupling.T
    if margin:
        variances, left = np.linalg.eigh(penalized @ penalized.T)
        nulls = max(len(whiten) + (problem.intercept == "free"), len(root) - penalized.shape[1])
        variances, left = variances[nulls:], left[:, nulls:]
        largest = variances.max(initial=0) + np.square(coupling).sum()
        least = variances.min(initial=np.inf)
        sizes = np.sqrt(np.maximum(variances, _EPSILON * largest + 1e-300))
        turned = left.T / sizes[:, None]
    else:
        left, sizes, turned = _jacobi_svd(penalized)
        kept = is_signal(sizes, split.join(turned, -turned @ coupling @ whiten))
        left, sizes, turned, least, largest = left[:, kept], sizes[kept], turned[kept], 1.0, 0.0
    scores = np.hstack([left * sizes, basis])

    def lift(coordinates: Floats) -> Floats:
        coef = coordinates[:, : len(sizes)] @ turned
        if margin:
            coef = coef @ penalized
        return split.join(coef, (coordinates[:, len(sizes) :] - coef @ coupling) @ whiten)

    shares = problem.row_weights(fit) if is_rows else None
    return Spectrum(
        terms,
        np.append(sizes**2, np.ones(len(whiten))),
        np.append(np.ones(len(sizes)), np.zeros(len(whiten))),
        lift,
        lambda coef: coef @ root.T @ scores,
        None if shares is None else scores / np.sqrt(shares[shares > 0])[:, None],
        lambda alpha: (least + alpha) / largest if largest > 0 else np.inf,
    )


def _jacobi_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Return a thin SVD whose small values stay accurate however the columns are scaled."""
    if not matrix.any():
        return np.zeros((len(matrix), 0)), np.zeros(0), np.zeros((0, matrix.shape[1]))
    if len(matrix) < matrix.shape[1]:
        right, sizes, left = _jacobi_svd(matrix.T)
        return left.T, sizes, right.T
    sizes, left, right, scales, _, _ = linalg.lapack.dgejsv(matrix, joba=2, jobp=0)
    return left, sizes * (scales[0] / scales[1]), right.T


def _centred_rows(rows: Rows, loss: Loss, shares: Floats, terms: Ints, centre: Floats) -> Floats:
    """Return the training rows' terms and targets, centred, each times the root of its share."""
    rows = rows.counted(shares)
    root = np.empty((len(rows), len(centre)))
    X = rows.X if len(terms) == rows.X.shape[1] else rows.X[:, terms]
    np.subtract(dense(X), centre[: len(terms)], out=root[:, : len(terms)])
    root[:, len(terms) :] = moment_targets(rows, loss) - centre[len(terms) :]
    root *= np.sqrt(rows.sample_weight)[:, None]
    return root


def _triangle(rows: Rows, centred: Callable[[Rows], Floats]) -> Floats:
    return np.asarray(np.linalg.qr(centred(rows), mode="r"))


def _stack_triangles(upper: Floats, lower: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack([upper, lower]), mode="r"))
