"""An approximate 95% interval for the error on new rows."""

import math

import numpy as np

from leanfit.arrays import Floats
from leanfit.validation.scoring import Scoring
from leanfit.validation.selection import Choice, standard_error

_NORMAL = 1.959963984540054


def e_out_interval(
    choice: Choice,
    scoring: Scoring,
    rows: tuple[Floats, Floats] | None,
    has_independent_rows: bool,
) -> tuple[float, float] | None:
    """From the held-out `rows`' errors and weights where there are any, and else from the sets'.

    Errors are skewed, so the interval is even in the logarithm, or for a rate is Wilson's.
    """
    e_out, n_sets = choice.e_out, np.count_nonzero(choice.honest_weights)
    if e_out is None:
        return None
    reaches, count = [], 0.0
    if rows is not None and len(rows[0]) > 1:
        errors, weights = rows
        count = weights.sum() ** 2 / (weights @ weights)
        spread = standard_error(errors, weights) * math.sqrt(len(errors) / count)
        reaches.append(_student(len(errors) - 1) * float(spread))
    if n_sets > 1 and not (reaches and has_independent_rows):
        spread = standard_error(choice.honest_by_set, choice.honest_weights)
        reaches.append(_student(n_sets - 1) * float(spread))
    if not reaches:
        return None
    reach = max(reaches)
    if scoring in ("error-rate", "auc"):
        if reach > 0 and 0 < e_out < 1:
            count = e_out * (1 - e_out) * (_NORMAL / reach) ** 2
        return _wilson(e_out, count) if count else (e_out, e_out)
    factor = math.exp(min(reach / e_out, 10)) if e_out else 1.0
    return e_out / factor, e_out * factor


def _wilson(rate: float, count: float) -> tuple[float, float]:
    pull = _NORMAL**2 / count
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = ((rate + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return float(min(rate, max(low, 0))), float(max(rate, min(high, 1)))


def _student(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))
