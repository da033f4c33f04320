import math

import mpmath
import numpy as np
import pytest

from leanfit import bounds
from leanfit.errors import InputError


def test_the_textbooks_figures():
    assert bounds.vc(50, 10_000) == pytest.approx(0.632175, abs=5e-7)
    assert bounds.rows_needed(10, 0.05) == 452_957


@pytest.mark.parametrize(
    ("d", "n", "delta"),
    [(10_000, 10**9, 0.05), (0, 1, 0.5), (3.7, 250, 1e-300), (np.int32(9), np.int32(2**30), 0.1)],
)
def test_the_bound_is_the_formula_in_unbounded_arithmetic(d, n, delta):
    growth = mpmath.mpf(2 * int(n)) ** float(d)
    exact = mpmath.sqrt(mpmath.mpf(8) / int(n) * mpmath.log(4 * growth / delta))
    assert bounds.vc(d, n, delta) == pytest.approx(float(exact), rel=1e-13)


def test_rows_needed_is_the_fewest_that_suffice():
    rng = np.random.default_rng(0)
    for d, epsilon, delta in 10 ** rng.uniform([-1, -4, -6], [4, 0, -0.1], (100, 3)):
        rows = bounds.rows_needed(d, epsilon, delta)
        assert bounds.vc(d, rows, delta) <= epsilon < bounds.vc(d, rows - 1, delta)


def test_rows_needed_at_the_extremes():
    assert bounds.rows_needed(1, 100) == 1
    assert 10**400 < bounds.rows_needed(10, 1e-200) < 10**406


@pytest.mark.parametrize(
    ("function", "arguments", "named"),
    [
        (bounds.vc, (-1, 10), "d"),
        (bounds.vc, ("3", 10), "d"),
        (bounds.vc, (3, 0), "n"),
        (bounds.vc, (3, math.inf), "n"),
        (bounds.vc, (3, 10, 1), "delta"),
        (bounds.rows_needed, (math.nan, 0.1), "d"),
        (bounds.rows_needed, (3, 0), "epsilon"),
        (bounds.rows_needed, (3, 0.1, 0), "delta"),
    ],
)
def test_an_impossible_argument_is_named(function, arguments, named):
    with pytest.raises(InputError, match=f"^{named} must be"):
        function(*arguments)
