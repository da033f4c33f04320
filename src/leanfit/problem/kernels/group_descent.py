"""The minimum of a quadratic with a group penalty and bounds, to a duality gap."""

import numpy as np

from leanfit.arrays import Flags, Floats
from leanfit.blas import copy
from leanfit.compiler import inner_kernel, kernel
from leanfit.problem.kernels.group_steps import (
    Groups,
    Iterate,
    duality_gap,
    group_norm,
    move_to,
    newton_direction,
)
from leanfit.problem.kernels.group_trials import Goal, descend, trial_at

_MOST_SWEEPS, _ROUND_SWEEPS = 20_000, 100
_LEAST_SWEEPS = 20  # that a round may take where no Newton step can follow it
_MOST_IDLE = 12  # rounds that may pass without a better gap
_MOST_KINKS = 30  # that Newton steps may pass between two rounds
_MOST_NEWTON = 5_000  # coefficients
_ROUNDING = 1e-15  # in the objective, as a share of its bound
_BLAS_GAIN = 4  # how many more operations a second a factorization makes than a sweep


@kernel
def minimize(
    model: Groups, alpha: float, at: Iterate, unit: float, tol: float, stop: Flags
) -> float:
    """Minimize the quadratic plus its penalty from `at`, in place, and return the duality gap.

    A round is a run of sweeps over the groups (Tseng and Yun, 2009) in single precision, sped up by
    Anderson's extrapolation (Bertrand and Massias, 2021), and then an exact gradient. Whenever the
    sweeps have cost as much as a Newton step on the active groups, one is taken, so that ill
    conditioning costs little. It stops at a gap of `tol * unit`, where `unit` bounds the objective.
    `duality_gap` describes the dual.
    """
    is_watched, target = np.ones(len(model.l1), np.bool_), np.empty(len(at.coef))
    kept = Iterate(np.empty(len(target)), np.empty(len(target)))
    gap, paid = duality_gap(model, alpha, at, unit, is_watched)
    n_sweeps, since_newton, least, idle, most, aim = 0, 0, gap, 0, _ROUND_SWEEPS, tol
    while gap > max(tol * unit, _ROUNDING * paid) and n_sweeps < _MOST_SWEEPS and not stop[0]:
        _assign(at, kept)
        copy(at.coef, target)
        due = _sweeps_a_newton_step(model, is_watched)
        aim = max(aim / 4, 1e-17)
        goal = goal_for(paid, unit, aim, max(1, min(most, due - since_newton)))
        trial = trial_at(model, kept, target, np.sqrt(unit))
        count = descend(model, np.full(1, alpha), trial, is_watched, goal, stop)
        move_to(model, target, at)
        n_sweeps, since_newton = n_sweeps + count, since_newton + count
        if count > 1 and not _fall(model, alpha, kept, at) >= -_ROUNDING * unit:
            _assign(kept, at)  # the rounded matrix has misled the extrapolation
            most = count // 2
        gap, paid = duality_gap(model, alpha, at, unit, is_watched)
        is_stuck = gap >= 0.9 * least and due < _MOST_SWEEPS and count < goal.most_sweeps
        if gap > tol * unit and (since_newton >= due or (is_stuck and idle > 2)):
            # A sweep would revive the group that has just cut a step short, and so for ever.
            for _ in range(_MOST_KINKS):
                if not _newton_step(model, alpha, at, unit) or stop[0]:
                    break
            gap, paid = duality_gap(model, alpha, at, unit, is_watched)
            since_newton = 0
        idle, least = 0 if gap < 0.9 * least else idle + 1, min(least, gap)
        if idle > _MOST_IDLE and gap < 1e-11 * max(unit, paid):
            break
    return gap


@kernel
def goal_for(paid: float, unit: float, tol: float, most_sweeps: int) -> Goal:
    """The gap grows by `paid` times the share by which some gradient passes its l1.

    A sweep leaves an excess of well under half of its largest change.
    """
    allowed = tol * unit / (paid + np.sqrt(tol) * unit + 1e-300)
    return Goal(2 * allowed, max(allowed / 10, 1e-14), most_sweeps)


@kernel
def _fall(model: Groups, alpha: float, old: Iterate, new: Iterate) -> float:
    """Return how much lower the objective is at `new`, from differences that keep their digits."""
    total = 0.0
    for g in range(len(model.l1)):
        growth = 0.0
        for t in range(model.starts[g], model.starts[g + 1]):
            move = new.coef[t] - old.coef[t]
            total += move * (old.neg_gradient[t] + new.neg_gradient[t]) / 2
            growth += move * (new.coef[t] + old.coef[t])
        if growth != 0:
            norms = group_norm(old.coef, model.starts, g) + group_norm(new.coef, model.starts, g)
            total -= alpha * growth * (model.l1[g] / norms + model.l2[g] / 2)
    return total


@inner_kernel
def project(model: Groups, g: int, along: float, coef: Floats) -> None:
    """Clip a group to its bounds. One that has turned against its last direction goes to 0."""
    is_turned = along <= 0 and model.l1[g] > 0
    for t in range(np.uint64(model.starts[g]), np.uint64(model.starts[g + 1])):
        coef[t] = min(max(0.0 if is_turned else coef[t], model.lower[t]), model.upper[t])


@kernel
def _newton_step(model: Groups, alpha: float, at: Iterate, unit: float) -> bool:
    """Try the whole step, then the step to the first kink, and then ever shorter ones.

    Return whether a kink left most of the step untaken.
    """
    coef, direction, target = at.coef, newton_direction(model, alpha, at), np.empty(len(at.coef))
    trial, length, is_at_kink = Iterate(coef.copy(), at.neg_gradient.copy()), 1.0, False
    for _ in range(30):
        kink = length
        for g in range(len(model.l1)):
            squares, change = 0.0, 0.0
            for t in range(model.starts[g], model.starts[g + 1]):
                target[t] = coef[t] + length * direction[t]
                squares, change = squares + coef[t] ** 2, change + coef[t] * direction[t]
                room = min(max(target[t], model.lower[t]), model.upper[t]) - coef[t]
                if room != 0 and not model.lower[t] <= target[t] <= model.upper[t]:
                    kink = min(kink, room / direction[t])
            if change < 0 and model.l1[g] > 0:
                kink = min(kink, -squares / change)
            project(model, g, squares * (1 - 1e-10) + length * change, target)
        move_to(model, target, trial)
        if _fall(model, alpha, at, trial) >= -_ROUNDING * unit:
            _assign(trial, at)
            return is_at_kink and length < 0.1
        _assign(at, trial)
        is_at_kink = kink < length / (1 + 1e-9)
        length = kink * (1 + 1e-12) if is_at_kink else length / 3
    return False


@kernel
def sweeps_a_round(model: Groups, is_watched: Flags) -> int:
    return min(max(_LEAST_SWEEPS, _sweeps_a_newton_step(model, is_watched)), _ROUND_SWEEPS)


@kernel
def _sweeps_a_newton_step(model: Groups, is_watched: Flags) -> int:
    size, length = 0.0, model.matrix.shape[1]
    for g in range(len(is_watched)):
        size += is_watched[g] * (model.starts[g + 1] - model.starts[g])
    n_terms = size / model.n_outputs
    newton = (size**3 / 3 + model.is_factor * n_terms**2 * length) / _BLAS_GAIN + 20 * size**2
    sweep = 2 * size * length * (1 + model.is_factor) + 600 * n_terms + 4000
    return 1 + int(newton / sweep) if size <= _MOST_NEWTON else _MOST_SWEEPS


@kernel
def _assign(source: Iterate, target: Iterate) -> None:
    copy(source.coef, target.coef)
    copy(source.neg_gradient, target.neg_gradient)
