"""Narrower SIMD lines: ten folds and the final fit make two of them, for two cores."""

from typing import Any

from leanfit.arrays import Floats, Singles
from leanfit.simd import SINGLE_LANES, Line, converter, define_lines

_WIDTHS = 4, 2
LANES = sum(_WIDTHS)


def zeros() -> Line:
    """Return a line of zeros."""


def load(lines: Floats, index: Any) -> Line:
    """Return one of the lines of a contiguous array, whatever its shape."""


def single_zeros() -> Line:
    """Act as `zeros`, in single precision."""


def load_singles(lines: Singles, index: Any) -> Line:
    """Act as `load`, for lines of `SINGLE_LANES` numbers."""


define_lines(_WIDTHS, zeros, load)
define_lines((SINGLE_LANES,), single_zeros, load_singles)
rounded, widened = converter(_WIDTHS, (SINGLE_LANES,)), converter((SINGLE_LANES,), _WIDTHS)
