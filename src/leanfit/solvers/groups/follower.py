"""One fit's way along a path of group lassos with squared loss."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.problem.groups import GroupLayout
from leanfit.problem.kernels.group_runs import solve_run
from leanfit.problem.kernels.group_steps import Groups, Iterate
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.simd import LANES
from leanfit.threads import raise_if_stopped, stop_flag

LONGEST_RUN = LANES  # points


class Follower:
    """Solves at any alphas, from the minima above them. The model may grow between calls.

    `solve_run` takes the points a run at a time. Runs are short while their points are hard, since
    a poor sketch makes a poor warm start.
    """

    def __init__(self, problem: Problem, fit: int) -> None:
        self._problem, self._fit = problem, fit
        self._solved: dict[float, Floats] = {}
        self._run = LONGEST_RUN

    def solve(self, model: Groups, origin: Floats, alphas: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each point's coefficients and gap, and for a factor what each output fits.

        `origin` is minus the gradient at 0.
        """
        problem, null = self._problem, self._problem.null_objectives[self._fit]
        coefs, gaps = np.empty((len(alphas), len(origin))), np.empty(len(alphas))
        fitted = np.empty((len(alphas), model.n_outputs, model.matrix.shape[1] * model.is_factor))
        rest = np.clip(0, model.lower, model.upper)
        unit = null + np.abs(rest).sum() ** 2 / model.n_outputs + null * rest.any()
        limits = unit, problem.tol * null / unit, stop_flag()
        anchor, done = Iterate(np.zeros(len(origin)), origin.copy()), 0
        while done < len(alphas):
            run = slice(done, done + self._run)
            count = len(alphas[run])
            known, table, wanted = self._among_solved(alphas[run], rest)
            images = fitted[run].reshape(count * model.n_outputs, fitted.shape[2])
            n_hard = solve_run(
                model, origin, known, table, wanted, anchor, images, gaps[run], *limits
            )
            raise_if_stopped()
            coefs[run] = table[wanted]
            self._solved.update(zip(alphas[run].tolist(), coefs[run], strict=True))
            is_easy = n_hard <= count / 2
            self._run = min(2 * self._run, LONGEST_RUN) if is_easy else max(1, self._run // 2)
            done += count
        return coefs, gaps, fitted

    def path(self, layout: GroupLayout, alphas: Floats, coefs: Floats, gaps: Floats) -> Path:
        """Return the path of coefficients that are in a layout's order and units."""
        problem, fit = self._problem, self._fit
        by_term = coefs.reshape(len(alphas), len(layout.order), problem.loss.n_outputs)
        used = np.flatnonzero(coefs.any(axis=0).reshape(by_term.shape[1:]).sum(axis=1))
        used = used[layout.order[used].argsort()]
        terms = layout.order[used]
        coef = np.ascontiguousarray(by_term.take(used, axis=1).swapaxes(1, 2))
        coef /= layout.stretch[used] * problem.scaling.norm[fit, terms]
        return problem.path(fit, alphas, terms, coef, gaps)

    def _among_solved(self, alphas: Floats, rest: Floats) -> tuple[Floats, Floats, Ints]:
        """Return a table of alphas and coefficients, and the rows that it keeps for these alphas.

        It descends from the two solved points above them. An alpha of 0 stands for no point.
        """
        solved = sorted((alpha for alpha in self._solved if alpha >= alphas[-1]), reverse=True)
        above = [alpha for alpha in solved if alpha >= alphas[0]]
        solved = solved[max(0, len(above) - 2) :]
        joined = np.append(solved, alphas)
        rows = max(0, 2 - len(above)) + np.argsort(-joined, kind="stable").argsort()
        known = np.zeros(rows.max() + 1)
        table = np.tile(rest, (len(known), 1))
        known[rows] = joined
        for row, alpha in zip(rows.tolist(), solved, strict=False):
            table[row, : len(self._solved[alpha])] = self._solved[alpha]
        return known, table, rows[len(solved) :]
