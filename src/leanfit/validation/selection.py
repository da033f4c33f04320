"""Choosing by held-out errors, and scoring the choice on sets that had no part in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from leanfit.arrays import Floats, Ints

Select = Literal["best", "1se"]
_TIE = 1e-11  # relative; errors this close differ by rounding alone
_RESAMPLES = 300


@dataclass(frozen=True)
class Scores:
    """One path's held-out errors."""

    by_set: Floats  # held-out sets × points
    weights: Floats  # by set; 0 for one that cannot be scored
    errors: Floats  # by point, over all sets

    @classmethod
    def pooled(cls, by_set: Floats, weights: Floats) -> Scores:
        # An error that overflowed must lose, and must not make NaN of a product with 0.
        by_set = np.where(weights[:, None] > 0, np.fmin(by_set, 1e150), 0.0)
        return cls(by_set, weights, weights @ by_set / (weights.sum() or np.nan))

    def __getitem__(self, points: slice | Ints) -> Scores:
        return Scores(self.by_set[:, points], self.weights, self.errors[points])

    def then(self, later: Scores) -> Scores:
        by_set = np.hstack([self.by_set, later.by_set])
        return Scores(by_set, self.weights, np.append(self.errors, later.errors))

    @cached_property
    def standard_errors(self) -> Floats:
        return standard_error(self.by_set.T, self.weights)

    @cached_property
    def best(self) -> int:
        """Return the first point of least error, since the first is the simplest."""
        return int(_first_within(self.errors, self.errors.min()))

    @property
    def one_se(self) -> int:
        limit = self.errors[self.best] + self.standard_errors[self.best]
        return int(_first_within(self.errors, limit))


@dataclass(frozen=True)
class Choice:
    candidate: int
    point: int
    by_set: Floats  # each set's error at what was chosen without it
    weights: Floats  # 0 for a set that has nobody to choose for it


def choose(
    candidates: Sequence[Scores], choosers: Floats | None, select: Select, n_favoured: int = 0
) -> Choice:
    """Choose on all sets, and then choose again for each set, by the same rule, without it.

    Each set is scored at the choice of its `choosers`. With None, it is scored at the choice of
    every bootstrap sample of the sets that lacks it. `candidates` are in order of simplicity, and
    the first `n_favoured` lose only to a paired gain of more than one standard error.
    """
    weights = candidates[0].weights
    by_set = np.hstack([scores.by_set for scores in candidates])
    starts = np.cumsum([0] + [len(scores.errors) for scores in candidates])
    if by_set.shape[1] == 1:
        return Choice(0, 0, by_set[:, 0], weights)
    # The sets are drawn by rank, so that the result does not depend on how they are numbered.
    ranks = by_set[:, 0].argsort(kind="stable").argsort()
    copies = _resamples(len(weights))[:, ranks] if choosers is None else choosers
    votes = np.vstack([weights, copies * weights])
    has_votes = votes.sum(axis=1) > 0
    errors = votes / np.where(has_votes, votes.sum(axis=1), 1)[:, None] @ by_set
    errors[0] = np.concatenate([scores.errors for scores in candidates])
    voters = np.arange(len(votes))
    picks = _first_within(errors, errors[voters, errors.argmin(axis=1)])  # quicker than `min`
    if 0 < n_favoured < len(candidates):
        favoured = errors[:, : starts[n_favoured]]
        plain = _first_within(favoured, favoured.min(axis=1))
        margins = standard_error(by_set.T[plain] - by_set.T[picks], votes)
        picks = np.where(errors[voters, plain] - errors[voters, picks] > margins, picks, plain)
    owners = np.searchsorted(starts, picks, side="right") - 1
    if select == "1se":
        limits = errors[voters, picks] + standard_error(by_set.T[picks], votes)
        is_earlier = np.arange(starts[-1]) < starts[owners, None]
        picks = _first_within(np.where(is_earlier, np.inf, errors), limits)
    is_scored = copies == 0 if choosers is None else np.eye(len(weights), dtype=bool)
    is_scored &= has_votes[1:, None]
    counts = is_scored.sum(axis=0)
    scored = (by_set.T[picks[1:]] * is_scored).sum(axis=0) / np.maximum(counts, 1)
    return Choice(int(owners[0]), int(picks[0] - starts[owners[0]]), scored, weights * (counts > 0))


@lru_cache(maxsize=1)
def _resamples(n_sets: int) -> Floats:
    """Return how often each bootstrap sample draws each set."""
    shares = np.full(n_sets, 1 / n_sets)
    return np.random.default_rng(0).multinomial(n_sets, shares, _RESAMPLES).astype(np.float64)


def standard_error(values: Floats, weights: Floats) -> Floats:
    """Return the standard error of the weighted mean over the last axis, or 0 for one value."""
    total = weights.sum(axis=-1, keepdims=True)
    shares = weights / np.where(total > 0, total, 1)
    squares = values - np.einsum("...i,...i", values, shares)[..., None]
    squares *= squares
    count = (weights != 0).sum(axis=-1)
    return np.sqrt(np.einsum("...i,...i", squares, shares) / np.maximum(count - 1, 1))


def _first_within(errors: Floats, limits: Floats | float) -> Ints:
    return (errors <= np.asarray(limits)[..., None] * (1 + _TIE)).argmax(axis=-1)
