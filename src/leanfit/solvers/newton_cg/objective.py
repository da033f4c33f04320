"""The objectives of a group of fits, one in each lane, in the coordinates of a column store."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Flags, Floats, Ints
from leanfit.lanes import LANES
from leanfit.losses.kernels import compiled
from leanfit.problem.column_store import ColumnStore
from leanfit.problem.kernels.columns import Coordinates
from leanfit.problem.path import Path
from leanfit.problem.problem import Problem
from leanfit.problem.regularizer import Regularizer
from leanfit.solvers.kernels import lane_loss
from leanfit.solvers.kernels.separable import Separable, kkt_ratios

_ROUNDING = 1e-16  # of a gradient, over the root mean squares of its column and of the residual


class Point(NamedTuple):
    """A point of the path, with the coordinates that are in use there."""

    alphas: Floats
    coordinates: Ints
    coef: Floats
    loss: Floats
    gaps: Floats

    def coef_of(self, coordinates: Ints) -> Floats:
        """Return the coefficients of some ascending coordinates, which must not be changed."""
        return regrouped(self.coef, self.coordinates, coordinates)


def regrouped(coef: Floats, old: Ints, new: Ints) -> Floats:
    """Return the coefficients of other ascending coordinates, with 0 for those that are new."""
    if np.array_equal(old, new):
        return coef
    places = np.minimum(np.searchsorted(old, new), len(old) - 1)
    coef = coef.take(places, axis=0)
    coef[np.flatnonzero(old[places] != new)] = 0
    return coef


class WorkingSet(NamedTuple):
    coordinates: Ints
    chosen: Coordinates
    penalty: Separable
    free: Ints  # the places of the coordinates that have no penalty


class Objective:
    """Coefficients are measured from `toward`, so that the penalty's kink is at 0.

    Arrays by column or by coordinate have the lanes as their last axis. Spare lanes repeat a fit.
    """

    def __init__(
        self, problem: Problem, regularizer: Regularizer, store: ColumnStore, fits: Ints
    ) -> None:
        self.problem, self.store, self.fits = problem, store, np.resize(fits, LANES)
        self.null = problem.null_objectives[self.fits]
        scaling, terms = problem.scaling, store.terms

        def by_column(by_term: Floats, intercept: float) -> Floats:
            out = np.empty((store.width, LANES))
            out[0], out[1:] = intercept, by_term.take(terms, axis=1).T
            return out

        is_kept = np.isfinite(regularizer.factors)
        is_live = (scaling.is_live[self.fits] & is_kept).astype(np.float64)
        self.is_live = by_column(is_live, problem.intercept == "free") > 0
        strengths = regularizer.strengths(scaling.scale[self.fits])
        self.l1, self.l2 = (by_column(strength, 0) for strength in strengths)
        self.has_l1 = bool(self.l1.any())
        self.inverse_l1 = self.is_live / np.where(self.l1 > 0, self.l1, np.inf)
        centre = by_column(scaling.centre[self.fits], 0) - np.append(0, store.shift)[:, None]
        norm = np.sqrt(by_column(scaling.norm[self.fits], 1) ** 2 + centre**2)
        self.typical_entry = None  # by column; only a lasso whose curvature varies needs it
        if self.has_l1 and not problem.loss.is_quadratic:
            self.typical_entry = norm * np.sqrt(store.n_rows / np.maximum(store.counts, 1))[:, None]
        residual = np.sqrt(2 * self.null * problem.null_curvature)
        self._noise = np.where(self.is_live, _ROUNDING * residual * norm, np.inf)

        def by_coordinate(by_term: Floats | None, otherwise: float) -> Floats:
            out = np.full((store.n_outputs, store.width), otherwise)
            if by_term is not None:
                out[:, 1:] = np.where(is_kept, by_term, otherwise)[..., terms]
            return out.ravel()

        self._toward = by_coordinate(regularizer.toward, 0.0)
        self.lower = by_coordinate(regularizer.lower, -np.inf) - self._toward
        self.upper = by_coordinate(regularizer.upper, np.inf) - self._toward
        self.has_bounds = regularizer.lower is not None
        resting = np.clip(0, self.lower, self.upper) + self._toward
        self._resting_means = resting.reshape(-1, store.width) @ centre

        # A squared loss takes its target centred, so that a large mean costs no digits.
        design, loss = problem.in_memory, problem.loss
        self._base = problem.null_intercepts[self.fits].T * loss.is_quadratic
        y = design.y[:, None] - self._base[0]
        weights = np.column_stack([problem.row_weights(fit) for fit in self.fits.tolist()])
        self.targets = lane_loss.Targets(
            store.tiled(y, y[-1]), store.tiled(weights, 0), compiled(loss)
        )
        self.offset = store.zeros()
        if self._toward.any():
            store.multiply(store.everything, self._toward[:, None] * np.ones(LANES), self.offset)
        if design.offset is not None:
            self.offset += store.tiled(design.offset[:, None], 0)[:, None]

    def start(self) -> tuple[Ints, Floats]:
        """Return the coordinates and coefficients of least penalty, with a guess at intercepts."""
        width = self.store.width
        resting = np.clip(0, self.lower, self.upper)
        coordinates = np.union1d(np.flatnonzero(resting), self.intercepts)
        coef = resting[coordinates, None] * np.ones(LANES)
        coef[coordinates % width == 0] = (
            self.problem.null_intercepts[self.fits].T - self._base - self._resting_means
        )
        return coordinates, coef

    @property
    def intercepts(self) -> Ints:
        return self.store.width * np.arange(self.store.n_outputs)

    def coordinates_of(self, is_wanted: Flags) -> Ints:
        """Return the intercepts, and the coordinates of the wanted columns that can move."""
        columns = np.append(0, 1 + np.flatnonzero((is_wanted & self.is_live)[1:].any(axis=1)))
        return (self.intercepts[:, None] + columns).ravel()

    def working_set(self, coordinates: Ints, alphas: Floats) -> WorkingSet:
        chosen = self.store.select(coordinates)
        l1, l2, noise = (each.take(chosen.columns, 0) for each in (self.l1, self.l2, self._noise))
        bounds = self.lower[coordinates], self.upper[coordinates]
        factor = alphas if np.ptp(alphas) else alphas[0]  # NumPy is slow along so short an axis
        l1 *= factor
        l2 *= factor
        free = np.flatnonzero(l1[:, 0] + l2[:, 0] == 0)
        return WorkingSet(coordinates, chosen, Separable(l1, l2, *bounds, noise), free)

    def kkt_ratios(self, neg_gradient: Floats, alphas: Floats, some: Ints | None = None) -> Floats:
        """Return each coordinate's largest KKT ratio over the lanes. Above 1 it cannot be 0."""
        if some is None:
            return kkt_ratios(neg_gradient, self.inverse_l1, 1 / alphas, self.lower, self.upper)
        inverse_l1 = self.inverse_l1.take(some % self.store.width, axis=0)
        return kkt_ratios(neg_gradient, inverse_l1, 1 / alphas, self.lower[some], self.upper[some])

    def paths(self, points: list[Point], count: int) -> list[Path]:
        """Return the paths of the first lanes, in the user's terms."""
        store = self.store
        is_used = np.count_nonzero(self._toward.reshape(-1, store.width), axis=0) > 0
        for point in points:
            is_used[point.coordinates % store.width] = True
        columns = store.by_term[is_used[store.by_term]]
        wanted = self.intercepts[:, None] + columns
        coef = np.zeros((count, len(points), *wanted.shape))
        intercepts = np.empty(coef.shape[:3])
        places = np.full(len(self._toward), -1)
        places[wanted.ravel()] = np.arange(wanted.size)
        for at, point in enumerate(points):
            own = places[point.coordinates]
            is_term = own >= 0
            own, values = own[is_term], point.coef.compress(is_term, axis=0)
            for lane in range(count):
                coef[lane, at].put(own, values[:, lane])
            intercepts[:, at] = (point.coef_of(self.intercepts) + self._base).T[:count]
        if self._toward.any():
            coef += self._toward[wanted]
        intercepts -= coef @ store.shift[columns - 1]
        alphas = np.transpose([point.alphas for point in points]).copy()
        gaps = np.transpose([point.gaps / self.null for point in points]).copy()
        terms = store.terms[columns - 1]
        return [Path(alphas[f], terms, coef[f], intercepts[f], gaps[f]) for f in range(count)]
