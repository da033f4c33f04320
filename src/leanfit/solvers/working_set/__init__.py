"""Paths on the rows themselves: each fit solves on a few terms, and all are checked together."""

from leanfit.solvers.working_set.solver import WorkingSet

__all__ = ["WorkingSet"]
