"""The points that are already solved, from which the next are guessed."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Ints

_MOST_POINTS = 3  # a cubic would magnify the points' own errors by more than it gains
_REACH = 1.3  # in the logarithm of alpha: farther points say little


class Guess(NamedTuple):
    coef: Floats
    neg_gradients: Floats
    nearest: Floats  # the coefficients of the nearest solved point
    nearest_losses: Floats


class History:
    """Each fit's solved points, as points × fits × coordinates."""

    def __init__(self, n_fits: int, size: int) -> None:
        self.count = 0
        self._levels = np.empty((16, n_fits))
        self._values = np.empty((16, n_fits, 2 * size + 1))

    def add(self, alphas: Floats, coef: Floats, neg_gradients: Floats, losses: Floats) -> None:
        """Keep one point of every fit."""
        if self.count == len(self._levels):
            self._levels = np.concatenate([self._levels, self._levels])
            self._values = np.concatenate([self._values, self._values])
        self._levels[self.count] = np.log(alphas)
        self._values[self.count] = np.concatenate([coef, neg_gradients, losses[:, None]], axis=1)
        self.count += 1

    def guess(self, fits: Ints, alphas: Floats) -> Guess:
        """Evaluate the polynomial in log alpha through as many of the nearest points as is safe."""
        apart = self._levels[: self.count, fits] - np.log(alphas)
        order = np.argsort(np.abs(apart[::-1]), axis=0, kind="stable")[:_MOST_POINTS]
        order = self.count - 1 - order  # of two at one alpha, the later comes first
        nodes = apart[order, np.arange(len(fits))].T.tolist()
        blend = np.array([_blend(*own) for own in nodes])
        known, size = self._values[order, fits], self._values.shape[2] // 2
        mixed = known[0] + np.einsum("sh,hsj->sj", blend, known - known[0])
        return Guess(mixed[:, :size], mixed[:, size:-1], known[0, :, :size], known[0, :, -1])


@lru_cache(maxsize=16)  # the fits nearly always share their alphas
def _blend(*nodes: float) -> list[float]:
    """Return Lagrange's weights at 0 for as many leading nodes as is safe, and then zeros."""
    for count in range(len(nodes), 1, -1):
        used = nodes[:count]
        if len(set(used)) == count and abs(used[-1]) < _REACH:
            weights = [math.prod(b / (b - a) for b in used if b != a) for a in used]
            if sum(map(abs, weights)) < 1.5 * 2**count:
                return weights + [0.0] * (len(nodes) - count)
    return [1.0] + [0.0] * (len(nodes) - 1)
