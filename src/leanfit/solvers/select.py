"""Which method solves which problem: the first in one list that applies to it and suits it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leanfit.arrays import Floats
from leanfit.problem.path import Path, join_outputs
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.base import Method, has_gram, has_spectrum
from leanfit.solvers.certificate import Guarded, checked
from leanfit.solvers.free_terms import Orthonormalized, bases_of_free_terms
from leanfit.solvers.gram import GramActiveSet
from leanfit.solvers.groups import GroupsOnMoments, GroupWorkingSets
from leanfit.solvers.joint_newton import JointNewton
from leanfit.solvers.newton_cg import NewtonCG
from leanfit.solvers.proximal_newton import ProximalNewton
from leanfit.solvers.spectral import Reduced, Spectra
from leanfit.solvers.tridiagonal import Tridiagonal
from leanfit.solvers.working_set import WorkingSet
from leanfit.threads import cached_property

METHODS: list[type[Method]] = [
    JointNewton,
    NewtonCG,
    Tridiagonal,
    Spectra,
    GramActiveSet,
    GroupsOnMoments,
    GroupWorkingSets,
    ProximalNewton,
    WorkingSet,
    NewtonCG,  # also the last resort
]


_Solving = Method | Reduced | Orthonormalized


def kind_for(problem: Problem, regularizer: Regularizer) -> type[Method]:
    """Return the first method that suits the problem, or else the last that applies to it."""
    able = []
    for method in METHODS:
        is_offered = method.is_for_row_sums == problem.loss.is_row_sum
        if is_offered and method.applies(problem, regularizer):
            if method.suits(problem, regularizer):
                return method
            able.append(method)
    return able[-1]


def method_for(problem: Problem, regularizer: Regularizer) -> Method:
    """Return that method at work on the problem, with gaps that allow for rounding."""
    kind = kind_for(problem, regularizer)
    method = kind(problem, regularizer)
    is_exposed = kind not in (Spectra, Tridiagonal) and Guarded.applies(problem, regularizer)
    return Guarded(method) if is_exposed else method


class Solver:
    """One problem under one regularizer, to be solved at any alphas.

    If it `is_solved` by other means, nothing is computed in advance.
    """

    def __init__(self, problem: Problem, regularizer: Regularizer, is_solved: bool = False) -> None:
        self.problem, self.regularizer = problem, regularizer
        if not is_solved:
            self._share()
        self.spectra = Spectra(problem, replace(regularizer, l1_ratio=0))
        self._methods: dict[bool, _Solving] = {}

    def _share(self) -> None:
        """Find any moments before there are threads, so that all alike find them known."""
        problem, given = self.problem, (self.problem, self.regularizer)
        is_on_gram = GramActiveSet.applies(*given) and GramActiveSet.suits(*given)
        if is_on_gram or (problem.loss.is_quadratic and has_gram(problem)):
            problem.share_moments()
        if is_on_gram:
            problem.share_correlations()

    @cached_property
    def outputs(self) -> list[Solver]:
        """A solver for each output, where a quadratic loss has outputs that Ω does not tie."""
        problem, toward = self.problem, self.regularizer.toward
        is_tied = not problem.loss.is_quadratic or self.regularizer.groups is not None
        return [
            Solver(part, replace(self.regularizer, toward=None if toward is None else toward[[k]]))
            for k, part in enumerate(
                [] if is_tied or problem.is_regression else problem.regressions
            )
        ]

    @property
    def resumes(self) -> bool:
        """Whether solving a path in several calls costs little more than solving it in one."""
        if self._goes_by_output(is_penalized=True):
            return self.outputs[0].resumes
        return self._method(is_penalized=True).resumes

    def solve(self, alphas: Floats) -> list[Path]:
        """Return a path for each fit, at its own row of descending alphas: all positive, or all 0.

        At 0 the result is the unpenalized fit of least ridge penalty.
        """
        is_penalized = bool(alphas.any())
        if self._goes_by_output(is_penalized):
            own = self if is_penalized else Solver(self.problem, self.spectra.regularizer)
            by_output = self.problem.design.each(lambda one: one.solve(alphas), own.outputs)
            return [join_outputs(paths) for paths in zip(*by_output, strict=True)]
        paths = self._method(is_penalized).solve(np.array(alphas, order="C"))
        paths = list(map(self.regularizer.snapped, checked(self.problem, self.regularizer, paths)))
        return list(map(self._balanced, paths)) if self.problem.loss.is_shift_invariant else paths

    def release(self) -> None:
        """Free what the methods keep for warm starts."""
        self._methods.clear()
        for output in vars(self).get("outputs", ()):
            output.release()

    def _goes_by_output(self, is_penalized: bool) -> bool:
        """Return whether a quadratic loss's outputs must be solved apart, sharing no moments."""
        problem = self.problem
        regularizer = self.regularizer if is_penalized else self.spectra.regularizer
        if not problem.loss.is_quadratic or problem.is_regression or regularizer.groups is not None:
            return False
        return kind_for(problem, regularizer) not in (Tridiagonal, Spectra, GramActiveSet)

    def _method(self, is_penalized: bool) -> _Solving:
        if is_penalized not in self._methods:
            self._methods[is_penalized] = self._new_method(is_penalized)
        return self._methods[is_penalized]

    def _new_method(self, is_penalized: bool) -> _Solving:
        problem, spectra = self.problem, self.spectra
        regularizer = self.regularizer if is_penalized else spectra.regularizer
        can_reduce = has_spectrum(problem) or regularizer.matrix is not None
        if regularizer.is_ridge and can_reduce and not problem.loss.is_quadratic:
            is_wide = problem.design.n_rows < problem.n_terms
            if is_wide or not is_penalized or regularizer.matrix is not None:
                return Reduced(spectra, lambda *reduced: kind_for(*reduced)(*reduced))
        if kind_for(problem, regularizer) is Spectra:
            return spectra
        if bases := bases_of_free_terms(problem, regularizer):
            return Orthonormalized(problem, regularizer, bases, method_for)
        return method_for(problem, regularizer)

    def _balanced(self, path: Path) -> Path:
        """Make what is free sum to 0 over the classes, since a common shift changes nothing."""
        is_free = (self.regularizer.factors[path.columns] == 0) | (path.alphas[:, None] == 0)
        lower, upper = (side[path.columns] for side in self.regularizer.bounds)
        coef, is_free = path.coef, is_free & np.isinf(lower) & np.isinf(upper)
        if is_free.any() and self.regularizer.toward is None:
            coef = coef - coef.mean(axis=1, keepdims=True) * is_free[:, None]
        intercepts = path.intercepts - path.intercepts.mean(axis=1, keepdims=True)
        return replace(path, coef=coef, intercepts=intercepts)
