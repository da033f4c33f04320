"""Rough counts of processor cycles, by which the method decides when a new Hessian pays."""

from __future__ import annotations

import math
from typing import NamedTuple

from leanfit.problem.problem import Problem
from leanfit.simd import LANES
from leanfit.solvers.proximal_newton.passes import n_pairs

_OVERHEAD = 1.2e6  # of a pass, in Python
_CACHE = 2e6  # bytes
_READING = 150  # to read one value of a streamed row


class Costs(NamedTuple):
    """Vectors are multiplied by the rows a group of `LANES` at a time, however few are in it."""

    n_outputs: int
    n_pairs: int  # blocks of a Hessian that are summed
    gradient: float  # of one fit's part in a full pass
    reading: float  # of a whole pass
    evaluation: float  # of the loss at one point
    products: float  # of the rows with a group of vectors
    pair_products: float  # of the terms with one another, under a group of row weights
    lone_pair_products: float  # under one set of row weights
    solve: float  # minimizing one quadratic model, with its factor known
    factor: float
    pooling: float  # of the row blocks' Hessians into every fit's, with their factors

    def walk(self, n_points: int) -> float:
        """Return the cost of a pass for the gradients at so many points."""
        n_groups = math.ceil(n_points * self.n_outputs / LANES)
        return self.reading + n_points * self.evaluation + 3 * n_groups * self.products

    def step(self, n_open: int) -> float:
        """Return one open slot's part of a step, some of whose cost is fixed."""
        return (self.walk(n_open) + _OVERHEAD) / n_open + self.solve

    def own_hessians(self, count: int) -> float:
        """Return what it adds to a pass that so many points get factored Hessians."""
        return self._summing(count) + count * self.factor

    @property
    def shared_hessian(self) -> float:
        """Return the cost of every fit's factored Hessian, all summed at a single point."""
        return self.walk(1) - self.reading + self._summing(1) + self.pooling

    def prefers_sharing(self, n_fits: int) -> bool:
        """Return whether the fits' own Hessians cost more than the steps that they would save."""
        steps = 2 * n_fits * self.step(n_fits)
        return self.own_hessians(n_fits) > max(2 * self.shared_hessian, steps)

    def _summing(self, count: int) -> float:
        n_sets = count * self.n_pairs
        weighing = count * (self.n_outputs - 1) * self.evaluation / 3
        if n_sets == 1:
            return self.lone_pair_products
        return weighing + math.ceil(n_sets / LANES) * self.pair_products

    @classmethod
    def of(cls, problem: Problem, n_slots: int) -> Costs:
        design, n_outputs, n_fits = problem.design, problem.loss.n_outputs, problem.n_fits
        (n_dense, n_entries), n_rows = design.row_shape, design.n_rows
        width, size = n_dense + 1, n_outputs * (problem.n_terms + 1)
        dense_pairs, other_pairs = width * (width + 8) / 2, n_entries * (width + n_entries / 2)
        reading = n_rows * n_dense * (1 if design.has_random_access else _READING)
        evaluation = n_rows * 14 * n_outputs
        products = n_rows * (10 + 1.5 * width + 3 * n_entries)
        misses = 1 + min(1.5, 8 * LANES * problem.n_terms**2 / _CACHE)  # in the table of sums
        factor = size**3 / 25 + 10 * size**2
        return cls(
            n_outputs,
            n_pairs(problem.loss),
            reading / n_slots + evaluation + 3 * products * n_outputs / LANES,
            reading,
            evaluation,
            products,
            n_rows * (2.2 * dense_pairs + 5.5 * other_pairs * misses),
            n_rows * (30 + 0.25 * dense_pairs + 2 * other_pairs),
            3.0 * size**2 + 2e4,
            factor,
            n_fits * factor + size**2 * problem.folds.n_blocks * (3 + 0.1 * n_fits),
        )
