"""Names for the array types that cross layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
# A two-dimensional NumPy array or SciPy sparse array. SciPy ships no types for the latter.
Matrix: TypeAlias = Any
