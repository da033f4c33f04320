"""A lower bound for squared loss with a ridge, from the perspective relaxation.

Let each term be in the subset by a share z, with the shares summing to the size, and charge its
weight `ridge * w² / z`. That is convex. Its dual says that at any weights w, with slopes g, no
subset is below

    (the targets' squares) - |fitted values|² - Σ g² / ridge

where the sum is over the kept terms, and over as many of the largest others as the size allows.
"""

from __future__ import annotations

import time

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.solvers.subset.products import Products
from leanfit.solvers.subset.quadratic import largest
from leanfit.solvers.subset.terms import Terms

_ROUNDS, _SWEEPS, _ENTRANTS = 5, 20, 80
_LEAST_SHARE = 1e-12


def conjugate(slopes: Floats, terms: Terms, size: int) -> float:
    """The sum above: the most that the ridge lets a subset gain from these slopes."""
    gains = np.square(slopes).sum(axis=0) / terms.ridge
    others = gains[terms.candidates]
    return float(gains[terms.kept].sum() + others[largest(others, size)].sum())


def perspective_bound(
    products: Products, terms: Terms, start: Ints, size: int, deadline: float
) -> float:
    """Alternate between weights and shares, on a working set that grows from `start`."""
    bound, working, shares = 0.0, start, np.ones(len(start))
    outputs, n_kept = len(products.cross), len(terms.kept)
    for _ in range(_ROUNDS + 1):
        chosen = np.concatenate([terms.kept, working])
        gram, ridge = products.block(chosen)[outputs:, outputs:], terms.ridge[chosen]
        for _ in range(_SWEEPS if len(working) > size else 1):
            surcharge = ridge * np.append(np.zeros(n_kept), 1 / shares - 1)
            cross = products.cross[:, chosen].T
            weights = np.linalg.solve(gram + np.diag(surcharge), cross).T
            shares = _shares(np.sqrt(ridge * np.square(weights).sum(axis=0))[n_kept:], size)
        fitted = products.with_fitted(chosen, weights)
        slopes = products.cross - fitted
        explained = np.vdot(weights, fitted[:, chosen])
        bound = max(
            bound, products.target_squares.sum() - explained - conjugate(slopes, terms, size)
        )
        if time.monotonic() > deadline:
            break
        working, shares = working[shares > 1e-4], shares[shares > 1e-4]
        outside = np.setdiff1d(terms.candidates, working)
        gains = np.square(slopes[:, outside]).sum(axis=0) / terms.ridge[outside]
        working = np.append(working, outside[largest(gains, _ENTRANTS)])
        shares = np.append(shares, np.full(len(working) - len(shares), 0.01))
    return float(bound)


def _shares(magnitudes: Floats, size: int) -> Floats:
    """In proportion to the magnitudes, but none above 1, and summing to `size`."""
    if len(magnitudes) <= size:
        return np.ones(len(magnitudes))
    tails = np.cumsum(np.sort(magnitudes))[::-1][:size]
    full = (tails / np.arange(size, 0, -1)).min()
    return np.clip(magnitudes / max(full, 1e-300), _LEAST_SHARE, 1)
