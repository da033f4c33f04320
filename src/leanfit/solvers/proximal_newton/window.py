"""The slots that are being solved together, and what each needs of the next pass.

There are about a dozen, so plain floats serve them quicker than arrays would.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from leanfit.solvers.proximal_newton.costs import Costs

_FRESH_CONTRACTION = 1e-3  # of the Newton decrement, in a step with a new Hessian
_USUAL_CONTRACTION = 0.02  # is expected until one has been seen
_FIRST_DAMPING, _LEAST_DAMPING = 1e-2, 1e-3  # of the null fit's curvature
_RECENT = 2  # alphas, whose mean cost is expected of the next
_LITTLE_WASTE, _HOPELESS = 0.2, 1e3  # in steps; the latter gets any Hessian renewed


@dataclass(slots=True)
class Slot:
    """One fit at one alpha."""

    place: int
    alpha: float
    unit: float  # the null objective
    goal: float  # for the duality gap
    anchor: int = -1  # the serial number of its Hessian
    waste: float = 0.0  # in steps, since the Hessian was renewed
    expected_waste: float = 1.0
    objective: float = math.inf
    loss: float = 0.0
    decrement: float = math.inf
    gap: float = math.inf
    damping: float = 0.0
    n_steps: int = 0
    is_open: bool = True
    was_rejected: bool = False
    wants_check: bool = False  # whether the next pass should sum the divergence
    is_last: bool = False
    has_shared: bool = False

    def at(self, alpha: float, unit: float, goal: float) -> Slot:
        """Return the next slot in this place. Where one step was enough, it likely is again."""
        expected = _LITTLE_WASTE if self.n_steps == 1 else 1.0
        return Slot(self.place, alpha, unit, goal, self.anchor, self.waste, expected)

    def damp(self, is_better: bool) -> None:
        """Raise the damping after a rejected step, and lower it after a whole one.

        A loss that is straight on most rows has a Hessian that is all but singular, and a Newton
        step that is orders of magnitude too long in the directions that it misses.
        """
        if not is_better:
            first = max(3 * self.damping, _FIRST_DAMPING)
            self.damping = 1.5 * self.damping if self.was_rejected else first
        elif not self.was_rejected:
            self.damping = self.damping / 3 if self.damping > _LEAST_DAMPING else 0.0
        self.was_rejected = not is_better

    def reject(self) -> bool:
        """Note that the trial point was worse. Return whether it was the warm start."""
        is_first = self.decrement == math.inf
        self.objective = math.inf if is_first else self.objective
        self.wants_check = self.is_last = False
        self.expected_waste = 1.0 if is_first else _HOPELESS
        return is_first

    def plan(self, decrement: float, factor: float, is_renewed: bool) -> None:
        """Take in a step's Newton decrement, which times `factor` bounds its gap with no pass."""
        goal, rate, seen = self.goal, _USUAL_CONTRACTION, 0.0
        if math.isfinite(self.decrement):
            seen = min(max(1e-9, decrement / (self.decrement or 1e-300)), 0.99)
            self.waste += 0 if is_renewed else _wasted_share(seen)
            rate = min(seen, rate) if is_renewed else seen
        steps_left = math.log(decrement / goal) / -math.log(rate) if decrement > goal else 0.0
        # A check that fails although the step was tiny shows an anchor too far from some row.
        has_failed = self.wants_check and not is_renewed and decrement < goal / 10
        self.expected_waste = _HOPELESS if has_failed else steps_left * _wasted_share(rate)
        # Rounding has the last word once a step no longer gains.
        is_stalled = seen > 0.5 and decrement < max(1e-6 * goal, 1e-28 * self.unit)
        # The residual that a damped step expects is no feasible dual point.
        self.is_last = (is_stalled or decrement == 0) and not (has_failed or self.damping)
        is_needed = decrement * rate <= goal and not factor * decrement * rate**2 <= goal
        self.wants_check = self.is_last or (is_needed and not self.damping)
        self.decrement, self.n_steps = decrement, self.n_steps + 1


@dataclass
class Tenure:
    """The cost of the steps at each alpha that the fits' shared anchor has served."""

    spent: list[float] = field(default_factory=list)
    left: int = 0  # alphas that are known to be still to solve

    def begin_alpha(self, left: int) -> None:
        self.spent.append(0.0)
        self.left = left

    def spend(self, cost: float) -> None:
        self.spent[-1] += cost

    def restart(self) -> None:
        self.spent = [0.0]

    def is_over(self, price: float) -> bool:
        """Return whether an alpha now costs more than the mean, with the anchor's price in that.

        To renew just then makes the mean least, unless the path ends too soon to repay the price.
        """
        *past, current = self.spent
        if current or len(past) < _RECENT:
            return False
        recent = sum(past[-_RECENT:]) / _RECENT
        return min(len(past) * recent - sum(past), self.left * (recent - min(past))) >= price


def renewals(
    slots: list[Slot], costs: Costs, n_fits: int, tenure: Tenure
) -> tuple[list[int], list[int]]:
    """Return for each slot the position of the one at which its new Hessian is taken, or -1.

    A Hessian is renewed once the steps that it has wasted, and will, cost as much as a new one.
    Where that is dear, one anchor serves all the fits at an alpha. Such anchors are returned too.
    """
    step, own_cost = costs.step(len(slots)), costs.own_hessians(len(slots))
    ahead = [
        math.inf if slot.anchor < 0 else 0.0 if slot.is_last else slot.expected_waste * step
        for slot in slots
    ]
    wasted = [
        0.0 if slot.is_last else own + slot.waste * step
        for slot, own in zip(slots, ahead, strict=True)
    ]
    anchors, shared = [-1] * len(slots), []
    if costs.prefers_sharing(n_fits):
        for _, at_one_alpha in groupby(range(len(slots)), lambda at: slots[at].place // n_fits):
            members = list(at_one_alpha)
            saved = sum(min(wasted[at], 2 * own_cost / len(slots)) for at in members)
            is_due = saved >= costs.shared_hessian or tenure.is_over(costs.shared_hessian)
            if is_due and not slots[members[0]].has_shared:
                shared.append(members[0])
                for at in members:
                    anchors[at], slots[at].has_shared = members[0], True
        wasted = ahead
    # Hessians are summed a group at a time, so that some cost nothing more.
    order = sorted((at for at, own in enumerate(anchors) if own < 0), key=lambda at: -wasted[at])
    savings = accumulate((min(wasted[at], 2 * own_cost) for at in order), initial=0.0)
    gains = [saved - costs.own_hessians(count) for count, saved in enumerate(savings)]
    for at in order[: gains.index(max(gains))]:
        anchors[at] = at
    return anchors, shared


def _wasted_share(contraction: float) -> float:
    """Return the share of a step that a new Hessian would have saved."""
    return max(1 - math.log(contraction) / math.log(_FRESH_CONTRACTION), 0.0)
