"""A loss over tiles of rows that hold a lane for each fit. To the loss, each lane is a row."""

from typing import NamedTuple

import numpy as np

from leanfit.arrays import Floats, Singles
from leanfit.compiler import inner_kernel, kernel
from leanfit.lanes import LANES, load, rounded, zeros
from leanfit.losses.kernels import CompiledLoss, Fitted, divergence, fill_fitted, hessian_product
from leanfit.problem.kernels.columns import Columns, Coordinates, multiply_tile, scatter
from leanfit.simd import any_lane, greater, lesser, store, where

_NEGLIGIBLE = 1e-20  # a curvature whose products in single precision would be subnormal, and slow


class Targets(NamedTuple):
    """Arrays are tiles × (rows of a tile × `LANES`)."""

    y: Floats
    sample_weight: Floats  # each lane's sum to 1, and a held-out row has 0
    loss: CompiledLoss


class State(NamedTuple):
    """Arrays are by tile. They are too large for the cache, so each walk does all that it can."""

    fitted: Fitted
    rounded_curvature: Singles  # empty if no product is rounded
    dual: Floats
    change: Floats  # scratch


@kernel
def move(
    matrix: Columns,
    chosen: Coordinates,
    step: Floats,
    origin: Floats,
    targets: Targets,
    state: State,
    emphasis: Floats,
    strides: tuple[int, int],
) -> tuple[Floats, float]:
    """Fit the predictor that a step in the coefficients leads to, and return the mean losses.

    A held-out row's predictor is 0, so that it cannot overflow. In one tile of each `strides[0]`
    the dual becomes the residual that the step expected. Its divergence in one of each `strides[1]`
    is returned too, as in `total_divergence`. A stride of 0 takes no tile.
    """
    (y, sample_weight, loss), (fitted, rounded_curvature, dual, change) = targets, state
    n_outputs, height = change.shape[1], change.shape[2] // LANES
    scratch, scale = np.empty((n_outputs + 1, change.shape[2])), np.ones(LANES)
    total, diverged, out = zeros(), 0.0, np.empty(LANES)
    ones = np.ones(change.shape[2])
    scatter(matrix, chosen, step, change)
    for tile in range(len(y)):
        own, weights = _tile_of(fitted, tile), sample_weight[tile]
        moves, start = change[tile * chosen.has_compressed], origin[tile]
        multiply_tile(matrix, chosen, step, tile, moves, ones, moves)
        if strides[0] and tile % strides[0] == 0:
            _linearize(loss, own.residual, own.curvature, moves, scratch[1:], dual[tile])
        for k in range(n_outputs):
            for i in range(height):
                moved = load(start, k * height + i) + load(moves, k * height + i)
                store(own.predictor, k * height + i, where(load(weights, i) > 0, moved, 0))
        fill_fitted(loss, y[tile], own)
        for i in range(height):
            total += load(weights, i) * load(own.losses, i)
        for line in range(n_outputs * height if len(rounded_curvature) else 0):
            curvature = load(own.curvature, line)
            curvature = where(curvature > _NEGLIGIBLE, curvature, 0)
            store(rounded_curvature, tile * n_outputs * height + line, rounded(curvature))
        if strides[1] and tile % strides[1] == 0:
            diverged += _divergence(targets, tile, own, dual[tile], scale, emphasis, scratch)
    store(out, 0, total)
    return out, diverged


@kernel
def move_dual(
    matrix: Columns,
    chosen: Coordinates,
    step: Floats,
    targets: Targets,
    state: State,
    is_confined: bool,
    emphasis: Floats,
) -> float:
    """Change the dual as a step would the residual, to first order. Return its divergence."""
    fitted, _, dual, change = state
    scratch, scale, total = np.empty((change.shape[1] + 1, change.shape[2])), np.ones(LANES), 0.0
    ones = np.ones(change.shape[2])
    scatter(matrix, chosen, step, change)
    for tile in range(len(dual)):
        own, moves = _tile_of(fitted, tile), change[tile * chosen.has_compressed]
        multiply_tile(matrix, chosen, step, tile, moves, ones, moves)
        _linearize(targets.loss, dual[tile], own.curvature, moves, scratch[1:], dual[tile])
        if is_confined:
            _confine(own, dual[tile])
        total += _divergence(targets, tile, own, dual[tile], scale, emphasis, scratch)
    return total


@kernel
def total_divergence(targets: Targets, state: State, scale: Floats, emphasis: Floats) -> float:
    """Bound the loss's part of the gap at `scale * dual`, as a sum over lanes with `emphasis`."""
    fitted, _, dual, _ = state
    scratch, total = np.empty((dual.shape[1] + 1, dual.shape[2])), 0.0
    for tile in range(len(dual)):
        own = _tile_of(fitted, tile)
        total += _divergence(targets, tile, own, dual[tile], scale, emphasis, scratch)
    return total


@kernel
def _tile_of(fitted: Fitted, tile: int) -> Fitted:
    predictor, losses, residual, curvature = fitted
    return Fitted(predictor[tile], losses[tile], residual[tile], curvature[tile])


@inner_kernel
def _linearize(
    loss: CompiledLoss,
    residual: Floats,
    curvature: Floats,
    change: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Give the residual that the quadratic model expects after a change, perhaps in place."""
    hessian_product(loss, curvature, change, scratch)
    for line in range(out.size // LANES):
        store(out, line, load(residual, line) - load(scratch, line))


@inner_kernel
def _confine(fitted: Fitted, dual: Floats) -> None:
    """Draw each row's dual to within its curvature of the residual.

    For a self-concordant loss that keeps it in the domain of the conjugate.
    """
    residual, curvature, height = fitted.residual, fitted.curvature, dual.shape[1] // LANES
    excess = zeros()
    for line in range(len(dual) * height):
        apart = abs(load(dual, line) - load(residual, line))
        excess = greater(apart - load(curvature, line), excess)
    for i in range(height if any_lane(excess > 0) else 0):
        share = zeros() + 1
        for line in range(i, len(dual) * height, height):
            apart = abs(load(dual, line) - load(residual, line))
            if any_lane(apart > load(curvature, line)):
                share = lesser(load(curvature, line) / apart, share)
        if any_lane(share < 1):
            for line in range(i, len(dual) * height, height):
                own = load(residual, line)
                store(dual, line, own + share * (load(dual, line) - own))


@inner_kernel
def _divergence(
    targets: Targets,
    tile: int,
    fitted: Fitted,
    dual: Floats,
    scale: Floats,
    emphasis: Floats,
    scratch: Floats,
) -> float:
    weights, scaled, height = scratch[0], scratch[1:], dual.shape[1] // LANES
    for i in range(height):
        store(weights, i, load(targets.sample_weight, tile * height + i) * load(emphasis, 0))
    for k in range(len(dual)):
        for i in range(height):
            line = k * height + i
            value = load(scale, 0) * load(dual, line)
            store(scaled, line, where(load(weights, i) > 0, value, load(fitted.residual, line)))
    return divergence(targets.loss, targets.y[tile], weights, fitted, scaled)
