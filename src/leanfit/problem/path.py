"""A fit's answer at each amount of regularization."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from leanfit.arrays import Floats, Ints, Matrix
from leanfit.problem.matrix import SplitMatrix

_WORTH_A_LOOP = 10_000  # coefficients, which are then copied once and not twice


@dataclass(frozen=True)
class Path:
    """A path holds coefficients in the user's units, strongest point first.

    A single fit is a path of one.
    """

    alphas: Floats  # for best subset, the sizes
    columns: Ints  # ascending; every other term is 0 throughout
    coef: Floats  # points × outputs × columns
    intercepts: Floats  # points × outputs
    gaps: Floats  # as a share of the intercept-only objective

    def __len__(self) -> int:
        return len(self.alphas)

    def __getitem__(self, points: slice | Ints | list[int]) -> Path:
        own = self.coef[points], self.intercepts[points], self.gaps[points]
        return Path(self.alphas[points], self.columns, *own)

    def coefs(self, n_terms: int) -> Floats:
        """Return the coefficients of all terms."""
        return self.coef if len(self.columns) == n_terms else self.coef_of(np.arange(n_terms))

    def coef_of(self, columns: Ints) -> Floats:
        """Return the coefficients of an ascending superset of this path's columns."""
        if len(columns) == len(self.columns):
            return self.coef
        coef = np.zeros((*self.intercepts.shape, len(columns)))
        coef[:, :, np.searchsorted(columns, self.columns)] = self.coef
        return coef

    def predict(self, X: Matrix) -> Floats:
        """Return the linear predictor, shaped points × outputs × rows."""
        if isinstance(X, SplitMatrix):
            both = np.concatenate([self.coefs(X.shape[1]), self.intercepts[..., None]], axis=2)
            return X.predict(both.reshape(-1, both.shape[2])).reshape(*both.shape[:2], -1)
        used = X if len(self.columns) == X.shape[1] else X[:, self.columns]
        # One memory order, so that a saved model's products round as this one's do.
        flat = np.ascontiguousarray(self.coef.reshape(self.intercepts.size, len(self.columns)))
        product = flat @ used.T if isinstance(used, np.ndarray) else (used @ flat.T).T
        product += self.intercepts.reshape(-1, 1)
        return product.reshape(*self.intercepts.shape, X.shape[0])

    def trimmed(self) -> Path:
        """Return the path without the columns that are 0 throughout."""
        used = self.coef.any(axis=(0, 1))
        if used.all():
            return self
        return replace(self, columns=self.columns[used], coef=self.coef[:, :, used])


def unstacked(
    alphas: Floats, columns: Ints, coef: Floats, intercepts: Floats, gaps: Floats
) -> list[Path]:
    """Return a path for each fit. The first, which a model keeps, holds no others' coefficients."""
    own = [coef[0].copy(), *coef[1:]]
    return list(map(Path, alphas, repeat(columns), own, intercepts, gaps))


def join_points(paths: Sequence[Path], points: Ints | None = None) -> Path:
    """Return one path after another, or only these `points` of that."""
    if len(paths) == 1:
        return paths[0] if points is None else paths[0][points]
    columns, own = _all_columns(paths), slice(None) if points is None else points
    parts = zip(*((path.alphas, path.intercepts, path.gaps) for path in paths), strict=True)
    alphas, intercepts, gaps = (np.concatenate(part)[own] for part in parts)
    if points is None or intercepts.size * len(columns) < _WORTH_A_LOOP:
        coef = np.concatenate([path.coef_of(columns) for path in paths])[own]
    else:
        rows = [row for path in paths for row in path.coef_of(columns)]
        coef = np.array([rows[point] for point in points.tolist()])
    return Path(alphas, columns, coef, intercepts, gaps)


def join_outputs(paths: Sequence[Path]) -> Path:
    """Return one path from several over the same alphas, each for one output."""
    columns = _all_columns(paths)
    return Path(
        paths[0].alphas,
        columns,
        np.concatenate([path.coef_of(columns) for path in paths], axis=1),
        np.concatenate([path.intercepts for path in paths], axis=1),
        np.max([path.gaps for path in paths], axis=0),
    )


def _all_columns(paths: Sequence[Path]) -> Ints:
    if all(path.columns is paths[0].columns for path in paths):
        return paths[0].columns
    used = np.zeros(1 + max(path.columns.max(initial=0) for path in paths), dtype=bool)
    for path in paths:
        used[path.columns] = True
    return np.flatnonzero(used)
