"""The exponential and the logarithm, for the losses' compiled loops.

A call to the C library would keep a loop from being vectorized, and these polynomials do not.
"""

import math

import numpy as np

LARGEST_EXPONENT = 700.0
SMALL = 0.05
_EXP = tuple(1 / math.factorial(power) for power in range(13))
_ATANH = tuple(1 / power for power in range(1, 33, 2))
_REMAINDER_SERIES = tuple(1 / math.factorial(power) for power in range(8, 1, -1))
LOG_2 = math.log(2)
_MANTISSA = (1 << 52) - 1
_ONE = 1023 << 52
_BIAS = 2.0**52 + 1023  # added to a whole number, it leaves an exponent's field in the last bits


def exp(x: float) -> float:
    """Return `e ** x`, with x clipped so that the result is finite and positive."""
    x = min(LARGEST_EXPONENT, max(-LARGEST_EXPONENT, x))
    whole = np.rint(x * (1 / LOG_2))
    rest = x - whole * LOG_2
    square = rest * rest
    fourth = square * square
    high = _cubic(_EXP[8:12], rest, square) + fourth * _EXP[12]
    series = _cubic(_EXP[:4], rest, square) + fourth * (
        _cubic(_EXP[4:8], rest, square) + fourth * high
    )
    return series * np.int64(np.float64(whole + _BIAS).view(np.int64) << 52).view(np.float64)


def log(x: float) -> float:
    """Return the logarithm of a positive number, to within 1e-16. At 0 it gives about -709."""
    bits = np.float64(x).view(np.int64)
    mantissa = np.int64(bits & _MANTISSA | _ONE).view(np.float64)
    return np.int32((bits >> 52) - 1023) * LOG_2 + 2 * atanh((mantissa - 1) / (mantissa + 1))


def log_1p(x: float) -> float:
    """Return `log(1 + x)` for an x that is not negative, to all of its digits where x is small."""
    bits = np.float64(1 + x).view(np.int64)
    above = x if x < 1 else np.int64(bits & _MANTISSA | _ONE).view(np.float64) - 1
    return (0 if x < 1 else np.int32((bits >> 52) - 1023)) * LOG_2 + 2 * atanh(above / (2 + above))


def atanh(x: float) -> float:
    """Return the inverse hyperbolic tangent of a number of at most 1/3 in size."""
    square = x * x
    fourth = square * square
    eighth = fourth * fourth
    low = _cubic(_ATANH[:4], square, fourth) + eighth * _cubic(_ATANH[4:8], square, fourth)
    high = _cubic(_ATANH[8:12], square, fourth) + eighth * _cubic(_ATANH[12:], square, fourth)
    return x * (low + eighth * eighth * high)


def _cubic(coefficients: tuple[float, ...], x: float, square: float) -> float:
    """Evaluate four terms by Estrin's scheme, whose products need not wait for one another."""
    a, b, c, d = coefficients
    return a + b * x + square * (c + d * x)


def exp_remainder(x: float) -> float:
    """Return `(e ** x - 1 - x) / x²`, for an x of at most `SMALL` in size."""
    series = 0.0
    for coefficient in _REMAINDER_SERIES:
        series = series * x + coefficient
    return series


def log_ratio(top: float, bottom: float, difference: float) -> float:
    """Return `log(top / bottom)`, to all of its digits even where the two are close."""
    is_close = 3 * abs(difference) < top + bottom
    return 2 * atanh(difference / (top + bottom)) if is_close else log(top / bottom)
