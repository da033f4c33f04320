"""Cox's partial likelihood on one set of weighted rows."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

from leanfit.arrays import Floats, Ints
from leanfit.data.follow_up import FollowUp
from leanfit.losses import risk_set_kernels as kernels
from leanfit.losses.joint import JointLoss
from leanfit.threads import cached_property


class RiskSets(JointLoss):
    """The event times are numbered by stratum, latest first, so a row is at risk in a run of them.

    With no late entry each run lasts to its stratum's end, and the forest is a chain for each
    stratum. Otherwise it is a segment tree. Weights enter Efron's method as in R's `coxph`.
    """

    def __init__(self, follow_up: FollowUp, sample_weight: Floats, ties: str) -> None:
        rows = np.flatnonzero(sample_weight)
        rows = rows[np.argsort(-follow_up.stop[rows])]
        self.rows = rows = rows[np.argsort(follow_up.strata[rows], kind="stable")]
        own, self.sample_weight = follow_up.take(self.rows), sample_weight[self.rows]
        clock = np.unique(own.stop[own.is_event])
        span = len(clock) + 1

        def keys(times: Floats, rows: Ints | slice) -> Ints:
            return own.strata[rows] * span + len(clock) - clock.searchsorted(times[rows], "right")

        stops, events = keys(own.stop, slice(None)), np.flatnonzero(own.is_event)
        time_keys, firsts, counts = np.unique(stops[events], return_index=True, return_counts=True)
        self.times, self.strata = own.stop[events[firsts]], own.strata[events[firsts]]
        self._events, self._event_times = events, np.arange(len(counts)).repeat(counts)
        # A row's run leaves out the time of its own event.
        ends, by_start = np.empty_like(stops), np.argsort(own.start)  # searches in order are quick
        ends[by_start] = time_keys.searchsorted(keys(own.start, by_start))
        self._runs = time_keys.searchsorted(stops) + own.is_event, ends
        self._observed = self.sample_weight * own.is_event
        self.event_weights = np.bincount(self._event_times, self._observed[events]).astype(float)
        self._n_steps = counts if ties == "efron" else np.ones_like(counts)
        self._is_late = (self._runs[1] < self.strata.searchsorted(own.strata, "right")).any()

    @cached_property
    def _forest(self) -> kernels.Forest:
        parents, first_leaf, *links = self._tree() if self._is_late else self._chains()
        n_steps = self._n_steps
        of_step = np.arange(len(n_steps)).repeat(n_steps)
        shares = (n_steps.cumsum()[of_step] - np.arange(len(of_step))) / n_steps[of_step]
        weights = (self.event_weights / n_steps)[of_step]
        indexes: Any = (
            one.astype(np.uint32) for one in (*links, self._events, self._event_times, of_step)
        )
        ones = np.ones(max(len(parents), len(links[0]), len(self.rows)))
        return kernels.Forest(
            parents.astype(np.uint32), first_leaf, *indexes, shares, weights, ones
        )  # type: ignore[call-arg]

    @cached_property
    def _saturated(self) -> float:
        forest = self._forest
        totals = self.event_weights[forest.step_times] * forest.step_shares
        return float(forest.step_weights @ np.log(totals))

    def _chains(self) -> tuple[Ints, int, Ints, Ints]:
        continues = np.diff(self.strata, prepend=-1) == 0
        rows = np.flatnonzero(self._runs[0] < self._runs[1])
        return np.append(0, np.arange(len(continues)) * continues), 1, rows, self._runs[0][rows] + 1

    def _tree(self) -> tuple[Ints, int, Ints, Ints]:
        n_times, rows = len(self.times), np.arange(len(self.rows))
        low, high = (end + n_times for end in self._runs)
        links = [np.zeros((2, 0), dtype=np.uint32)]
        while (is_open := low < high).any():
            rows, low, high = rows[is_open], low[is_open], high[is_open]
            for nodes, ends in ((low, low), (high - 1, high)):
                odd = np.flatnonzero(ends & 1)
                links.append(np.array([rows[odd], nodes[odd]], dtype=np.uint32))
            low, high = (low + 1) // 2, high // 2
        link_rows, link_nodes = np.hstack(links)
        return np.arange(2 * n_times) // 2, n_times, link_rows, link_nodes

    def values(self, predictors: Floats) -> Floats:
        return self._values(predictors, np.empty((0, 0)))

    def evaluate(self, predictors: Floats) -> tuple[Floats, Floats]:
        residuals = np.empty(predictors.shape)
        return self._values(predictors, residuals), residuals

    def hessian(self, predictor: Floats, terms: Floats) -> Floats:
        swept, by_term = self._swept(predictor), np.ascontiguousarray(terms.T)
        weighted = by_term * np.sqrt(kernels.expected_events(*swept))
        hessian = weighted @ weighted.T
        del weighted  # so that the means can take its place in the cache
        means = kernels.risk_set_means(*swept, by_term)
        hessian -= means @ means.T
        return hessian

    def hessian_product(self, predictor: Floats, change: Floats) -> Floats:
        forest, scales, totals = swept = self._swept(predictor)
        means = kernels.step_totals(forest, scales, scales.rows * change) / totals
        by_mean = forest._replace(step_weights=forest.step_weights * means)
        spread = kernels.expected_events(by_mean, scales, totals)
        return kernels.expected_events(*swept) * change - spread

    def curvatures(self, predictor: Floats) -> Floats:
        return kernels.expected_events(*self._swept(predictor))

    def log_hazards(self, predictor: Floats) -> Floats:
        """Return the logarithm of the baseline hazard at each of `times`, for a predictor of 0."""
        forest, scales, totals = self._swept(predictor)
        hazards = np.bincount(forest.step_times, forest.step_weights / totals)
        return np.log(hazards) - scales.levels - predictor.max()

    def weighted_in_time(self, factors: Floats) -> RiskSets:
        """Return the loss whose derivatives count each of `times` by its factor."""
        other, forest = copy(self), self._forest
        weights = forest.step_weights * factors[forest.step_times]
        other._forest = forest._replace(step_weights=weights)
        other._observed = self._observed.copy()
        other._observed[self._events] *= factors[self._event_times]
        return other

    def concordance(self, predictor: Floats) -> tuple[float, Floats]:
        """Return Harrell's C, or NaN with no pair to compare, and its infinitesimal jackknife.

        An event is compared with each row of its stratum that is at risk and has no event then.
        """
        edges, ranks = np.concatenate(self._runs), np.unique(predictor, return_inverse=True)[1]
        given = edges, np.argsort(edges), self._events, self._event_times, ranks, self.sample_weight
        room = np.zeros((4, kernels.tree_size(len(ranks))))  # NumPy asks for huge pages
        right, pairs = kernels.pair_weights(*given, room) * self.sample_weight
        if not pairs.sum() > 1e-14 * self.sample_weight.sum() ** 2:
            return np.nan, np.zeros(len(predictor))
        share = float(right.sum() / pairs.sum())
        return share, 2 * (right - share * pairs) / pairs.sum()

    def _values(self, predictors: Floats, residuals: Floats) -> Floats:
        own = np.ascontiguousarray(predictors)
        given = self._forest, self.sample_weight, self._observed
        values = kernels.evaluate(*given, own, own.max(axis=1), residuals)
        return np.maximum(values - self._saturated, 0)

    def _swept(self, predictor: Floats) -> tuple[kernels.Forest, kernels.Scales, Floats]:
        forest, own = self._forest, np.ascontiguousarray(predictor)
        scales = kernels.scales_of(forest, self.sample_weight, own, own.max())
        return forest, scales, kernels.step_totals(forest, scales, scales.rows)
