"""Names for the array types that cross layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
# A two-dimensional NumPy array or SciPy sparse array. SciPy ships no types for the latter.
Matrix: TypeAlias = Any

_CACHE_LINE = 64  # bytes


def read_only(array: Matrix) -> Matrix:
    """Numba compiles anew for a read-only array, so every user's array is passed as one."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def aligned(make: Callable[..., Any], shape: tuple[int, ...], dtype: type) -> Any:
    """Return a new array that begins a cache line, so that vector loads do not straddle two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = make(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def aligned_singles(*shape: int) -> Singles:
    """Return an empty `aligned` array in single precision."""
    return aligned(np.empty, shape, np.float32)


def all_but(count: int, left_out: Sequence[int]) -> Ints:
    """Return the positions below `count`, less some."""
    return np.delete(np.arange(count), left_out) if left_out else np.arange(count)


def grouped(labels: Ints) -> list[tuple[int, Ints]]:
    """Return each label, in ascending order, with the positions at which it stands."""
    order = labels.argsort(kind="stable")
    distinct, starts = np.unique(labels[order], return_index=True)
    runs = map(slice, starts.tolist(), [*starts[1:].tolist(), None])
    return [(label, order[run]) for label, run in zip(distinct.tolist(), runs, strict=True)]
