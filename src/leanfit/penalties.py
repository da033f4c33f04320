"""The penalties, and ready-made functions for their `factors`."""

from leanfit.problem.penalty import (
    L0,
    L1,
    L2,
    Elastic,
    by_degree,
    by_degree_squared,
    even_degrees_only,
    odd_degrees_only,
)

__all__ = [
    "L0",
    "L1",
    "L2",
    "Elastic",
    "by_degree",
    "by_degree_squared",
    "even_degrees_only",
    "odd_degrees_only",
]
