"""How much each column's effect varies over the training rows, where it has several terms."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Flags, Floats, Ints, grouped
from leanfit.features.bases.levels import Levels
from leanfit.features.bases.numbers import Numbers
from leanfit.features.encoding import Encoding
from leanfit.fitting.data import Examples
from leanfit.fitting.feature_sets import FeatureSet
from leanfit.problem.path import Path
from leanfit.threads import raise_if_stopped

_RUN_SIZE = 1 << 22  # terms made at once


def part_stds(feature_set: FeatureSet, path: Path, means: Floats) -> Floats:
    """Return points × the parts that have several of the path's terms, whose `means` are given.

    For several outputs, a value is the root mean square of their standard deviations.
    """
    encoding, prepared = feature_set.encoding, feature_set.prepared
    if all(isinstance(block, Numbers) for block in encoding.blocks):
        return np.zeros((len(path), 0))
    groups = [own for _, own in grouped(encoding.parts.of_term[path.columns]) if len(own) > 1]
    coef = path.coef.reshape(path.intercepts.size, len(path.columns))
    variances = np.zeros((len(groups), len(coef)))
    is_level, rest = _is_level(encoding)[path.columns], []
    for k, own in enumerate(groups):
        if is_level[own].all():  # the means are the shares of rows, and no row has two
            variances[k] = np.square(coef[:, own]) @ means[own] - np.square(
                coef[:, own] @ means[own]
            )
        else:
            rest.append(k)
    if rest and (moments := feature_set.problem.known_moments) is not None:
        covariance = moments.covariance(prepared.scheme.given)
        for k in rest:
            terms, part = path.columns[groups[k]], coef[:, groups[k]]
            variances[k] = (part @ covariance[np.ix_(terms, terms)] * part).sum(axis=1)
    elif rest:
        assert prepared.examples is not None  # a stream always has its moments
        parts = [(path.columns[groups[k]], coef[:, groups[k]], means[groups[k]]) for k in rest]
        variances[rest] = _over_rows(feature_set, prepared.examples, parts)
    return np.sqrt(variances.reshape(-1, *path.intercepts.shape).mean(axis=2).clip(0)).T


def _is_level(encoding: Encoding) -> Flags:
    is_level = np.zeros(encoding.n_terms, dtype=bool)
    for block, positions in zip(encoding.blocks, encoding.terms.positions, strict=True):
        is_level[positions] = isinstance(block, Levels)
    return is_level


def _over_rows(
    feature_set: FeatureSet, examples: Examples, parts: list[tuple[Ints, Floats, Floats]]
) -> Floats:
    """Return the variances of some parts, each given as its terms, coefficients and means."""
    table, shares = examples.table, examples.weights / examples.weights.sum()
    encoding = feature_set.encoding
    variances = np.zeros((len(parts), len(parts[0][1])))
    is_sparse = table.is_sparse or encoding.is_sparse
    length = max(256, _RUN_SIZE // max(variances.shape[1], 0 if is_sparse else encoding.n_terms))
    for start in range(0, table.n_rows, length):
        raise_if_stopped()
        rows = np.arange(start, min(start + length, table.n_rows))
        if encoding.schema.texts:  # splitting them again would cost more than all the rest
            X = feature_set.problem.in_memory.given.X[start : start + len(rows)]
        else:
            X = encoding.matrix(table if length >= table.n_rows else table.take(rows))
        X = X if isinstance(X, np.ndarray) else X.tocsc()
        for total, (terms, coef, means) in zip(variances, parts, strict=True):
            Z = X[:, terms]
            if len(terms) > len(coef):
                total += shares[rows] @ np.square(Z @ coef.T - coef @ means)
            else:  # the terms' own covariance is then the smaller product
                Z = (Z if isinstance(Z, np.ndarray) else Z.toarray()) - means
                total += (coef @ (Z.T * shares[rows] @ Z) * coef).sum(axis=1)
    return variances
