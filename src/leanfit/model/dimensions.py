"""A path's effective dimensions, which on a large problem can cost more than the fit did."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from leanfit.arrays import Floats, Ints

_AT_ONCE = 5e8  # operations
_BEFORE_SAVING = 1e11


class Dimensions:
    """Worked out at once where that is cheap, and else when asked for. NaN where unknown."""

    def __init__(
        self, values: Floats, compute: Callable[[Ints], Floats] | None = None, work: float = 0.0
    ) -> None:
        self._values, self._compute, self._work = values, compute, work
        if work <= _AT_ONCE:
            self.all()

    def at(self, point: int) -> float | None:
        self._fill(np.array([point]))
        return None if np.isnan(self._values[point]) else float(self._values[point])

    def all(self) -> Floats:
        self._fill(np.arange(len(self._values)))
        self._compute = None  # it holds the training rows
        return self._values

    def affordable(self, point: int) -> Floats:
        """All of them if that takes a few seconds at most, and in any case that of `point`."""
        self.at(point)
        return self.all() if self._work <= _BEFORE_SAVING else self._values

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimensions, (self._values,)

    def _fill(self, points: Ints) -> None:
        unknown, compute = points[np.isnan(self._values[points])], self._compute
        if compute is not None and len(unknown):
            self._values[unknown] = compute(unknown)
