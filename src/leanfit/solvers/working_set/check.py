"""One fit's check that the terms outside its working set can stay out, along a segment."""

from __future__ import annotations

import numpy as np

from leanfit.arrays import Floats, Ints, Singles
from leanfit.solvers.columns import Screen
from leanfit.solvers.kernels import screening

_DEVIATION = 0.1  # of a usual term's bound: what the points between knots may add to its gradient
_SAMPLE = 100  # terms, among which the usual one is found


class SegmentCheck:
    """Dual points, scaled to a common bound, lie near a line with a few `knots`.

    A gradient is linear in the dual point. So those at the knots bound all the others, to within
    the term's length times the points' deviation from the line.
    """

    def __init__(self, screen: Screen, bounds: Floats) -> None:
        """`bounds` are the gradients' at an alpha of 1, in the terms' own units, or 0 for none."""
        self._screen = screen
        self._per_bound = 1 / np.where(bounds > 0, bounds * screen.unit, np.inf)
        self._sensitivity = self._per_bound * screen.lengths
        held = self._sensitivity[bounds > 0]
        some = np.sort(held[:: 1 + len(held) // _SAMPLE])
        self._usual_sensitivity = some[len(some) // 2] if len(some) else 0.0

    def place_knots(self, alphas: Floats, duals: Floats) -> None:
        """Take a segment's weighted dual points, as points × outputs × rows."""
        points = (duals * (alphas[0] / alphas)[:, None, None]).reshape(len(alphas), -1)
        longest = np.sqrt(np.einsum("pi,pi->p", points, points).max()) + 1e-150
        points /= longest
        self._unit, is_knot = longest / alphas[0], np.zeros(len(alphas), dtype=bool)
        with np.errstate(all="ignore"):
            limit = _DEVIATION / (self._usual_sensitivity * self._unit)
        self._deviation = screening.place_knots(points, limit, is_knot)
        self._duals = self._screen.narrowed(points.reshape(duals.shape))
        self._knot_alphas = alphas[is_knot]
        self.knots = self._duals[is_knot].reshape(-1, self._duals.shape[2])

    def review(self, gradients: Singles, members: Ints, ahead: float) -> tuple[int, Floats]:
        """Count the leading points that pass, from the screen's products with the knots.

        Also return each term's KKT ratio: 1 or more for a violator, and else as it is guessed for
        the alpha `ahead`.
        """
        earlier, later = self._knot_alphas[-2:][[0, -1]]
        reach = (later - ahead) / (earlier - later) if earlier > later else 0.0
        is_member = np.zeros(len(self._per_bound), dtype=bool)
        is_member[members], kkt_ratio = True, np.zeros(len(is_member))
        valid = screening.review(
            gradients,
            self._screen.columns,
            self._duals,
            self._unit * self._per_bound,
            self._unit * self._sensitivity,
            self._screen.rounding + self._deviation,
            self._screen.rounding,
            is_member,
            np.array([-reach * earlier, (1 + reach) * later]) / ahead,
            kkt_ratio,
        )
        return valid, kkt_ratio
