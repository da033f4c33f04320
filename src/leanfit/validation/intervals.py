"""Approximate 95% intervals: for the error on new rows, and for a difference of two errors."""

import math
from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats
from leanfit.validation.findings import Difference
from leanfit.validation.selection import standard_error

_NORMAL = 1.959963984540054
_RULE_OF_THREE = 3.0  # what N rows never showed may still befall 3 in N


class Uncertainty(NamedTuple):
    """How well some held-out errors fix their mean, if they are independent."""

    standard_error: float
    quantile: float  # the 97.5% point of Student's t
    n_rows: float  # the effective number

    @classmethod
    def of(cls, errors: Floats, weights: Floats) -> "Uncertainty | None":
        """Return None for fewer than two errors."""
        n_errors = int(np.count_nonzero(weights))
        if n_errors < 2:
            return None
        shares = weights / weights.sum()
        count = float(1 / (shares @ shares))
        error = float(standard_error(errors, weights)) * math.sqrt(n_errors / count)
        return cls(error, student_quantile(n_errors - 1), count)

    @property
    def margin(self) -> float:
        return self.quantile * self.standard_error


def difference(errors: Floats, others: Floats, weights: Floats) -> Difference:
    """Return `errors` less `others`, both by held-out set, with a paired t interval."""
    changes, n_sets = errors - others, int(np.count_nonzero(weights))
    mean, error = float(weights @ changes / weights.sum()), float(standard_error(changes, weights))
    rounding = 1e-7 * float(weights @ (errors + others) / weights.sum())
    margin = max(student_quantile(n_sets - 1) * error, rounding) if n_sets > 1 else None
    return Difference(mean, error, margin)


def e_out_interval(
    e_out: float,
    e_in: float,
    correction: float,
    uncertainty: Uncertainty,
    *,
    is_rate: bool,
    least_mistake: float = 0.0,
) -> tuple[float, float]:
    """Return the normal interval of Bayle and others (2020), widened for overfitting and choice.

    Folds share training rows, so their errors move together, and the more so the more is
    overfitted. The `correction` for the choice is taken to be as uncertain as it is large. Errors
    are skewed, so the interval is even in the logarithm, or for a rate is Wilson's.
    `least_mistake` is the least error of a row that is given the wrong class.
    """
    e_chosen = e_out - correction
    overfitted = max(0.0, 1 - e_in / e_chosen) if e_chosen > 0 else 0.0
    # The true error varies from one training set to another, by this much under least squares.
    of_truth = e_chosen * math.sqrt(overfitted / uncertainty.n_rows)
    error = math.hypot((1 + overfitted) * uncertainty.standard_error, correction, of_truth)
    margin, count = uncertainty.quantile * error, uncertainty.n_rows
    if is_rate:
        if margin > 0 and 0 < e_out < 1:
            count = e_out * (1 - e_out) * (_NORMAL / margin) ** 2
        return _wilson(e_out, count)
    factor = math.exp(min(margin / e_out, 10)) if e_out else 1.0
    return e_out / factor, max(e_out * factor, _RULE_OF_THREE * least_mistake / count)


def student_quantile(freedom: int) -> float:
    """Return the 97.5% point of Student's t, to two digits or better, without importing SciPy."""
    if freedom <= 2:
        return (12.706, 4.303)[freedom - 1]
    z = _NORMAL
    series = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    last = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return z + (series[0] + (series[1] + last / freedom) / freedom) / freedom


def _wilson(rate: float, count: float) -> tuple[float, float]:
    prior = _NORMAL**2 / count
    margin = math.sqrt(max(0.0, prior * rate * (1 - rate)) + prior**2 / 4)
    low, high = ((rate + prior / 2 + side * margin) / (1 + prior) for side in (-1, 1))
    return float(min(rate, max(low, 0))), float(max(rate, min(high, 1)))
