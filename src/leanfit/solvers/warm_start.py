"""The points that a solver has found, from which its later calls start."""

from __future__ import annotations

import numpy as np

from leanfit.problem.path import Path


class WarmStarts:
    def __init__(self, n_fits: int) -> None:
        self._paths: list[list[Path]] = [[] for _ in range(n_fits)]

    def kept(self, paths: list[Path]) -> list[Path]:
        """Remember a path for each fit, and return them."""
        for own, path in zip(self._paths, paths, strict=True):
            own.append(path)
        return paths

    def above(self, fit: int, alpha: float) -> Path | None:
        """Return a fit's solved point of least alpha that is not below this one."""
        best, point, least = None, 0, np.inf
        for path in self._paths[fit]:
            at = int(np.count_nonzero(path.alphas >= alpha)) - 1
            if at >= 0 and path.alphas[at] <= least:
                best, point, least = path, at, path.alphas[at]
        return best and best[point : point + 1]
