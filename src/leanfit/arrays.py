"""Names for the array types that cross layers."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
# A two-dimensional NumPy array or SciPy sparse array. SciPy ships no types for the latter.
Matrix: TypeAlias = Any


def read_only(array: Matrix) -> Matrix:
    """Numba compiles anew for a read-only array, so every user's array is passed as one."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def aligned_singles(height: int, width: int) -> Singles:
    """Return an empty array that begins a cache line, so that vector loads do not straddle two."""
    raw = np.empty(height * width + 16, np.float32)
    start = -raw.ctypes.data // 4 % 16
    return raw[start : start + height * width].reshape(height, width)


def all_but(count: int, left_out: Sequence[int]) -> Ints:
    """Return the positions below `count`, less some."""
    return np.delete(np.arange(count), left_out) if left_out else np.arange(count)


def grouped(labels: Ints) -> list[tuple[int, Ints]]:
    """Return each label, in ascending order, with the positions at which it stands."""
    order = labels.argsort(kind="stable")
    distinct, starts = np.unique(labels[order], return_index=True)
    runs = map(slice, starts.tolist(), [*starts[1:].tolist(), None])
    return [(label, order[run]) for label, run in zip(distinct.tolist(), runs, strict=True)]
