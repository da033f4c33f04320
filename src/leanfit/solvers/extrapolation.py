"""Guessing the next point of a path from the latest ones."""

from functools import lru_cache

import numpy as np

from leanfit.arrays import Floats

_REACH = 3.0  # in the logarithm of alpha: older points say little


def blend_for_last(alphas: Floats) -> Floats:
    """Lagrange's weights for the points before the last, or as many of the latest as is safe."""
    return _blend(tuple(alphas.tolist()))


@lru_cache(maxsize=64)  # every fit asks for the same
def _blend(alphas: tuple[float, ...]) -> Floats:
    levels = np.log(np.maximum(alphas, 1e-300))
    for first in range(len(levels) - 2):
        known = levels[first:-1]
        if np.diff(levels[first:]).all() and known[0] - levels[-1] < _REACH:
            apart = known[:, None] - known + np.diag(levels[-1] - known)
            blend = np.prod((levels[-1] - known) / apart, axis=1)
            if np.abs(blend).sum() < 2 * 2 ** len(known):
                return blend
    return np.ones(1)
