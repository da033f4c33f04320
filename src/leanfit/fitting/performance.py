"""Measuring the out-of-fold predictions once, while the training rows are still at hand."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leanfit.arrays import Floats
from leanfit.features.quantiles import row_medians
from leanfit.model.model import Model, Outcomes
from leanfit.model.performance import (
    Bin,
    ClassPerformance,
    Misses,
    NumberPerformance,
    Performance,
)
from leanfit.model.task import Task
from leanfit.validation.scoring import mean_errors

_MOST_BINS = 10
_LEAST_ROWS_IN_A_BIN = 10  # the mean of fewer is mostly noise, and may give a row away


def with_performance(model: Model, sample_weight: Floats) -> Model:
    """Return the model with its `performance`, from its `outcomes`.

    `sample_weight` is that of the rows as they were passed, before any class weights.
    """
    task, outcomes = model.task, model.outcomes
    if outcomes is None or task.target_names or task.is_survival:
        return model
    with np.errstate(all="ignore"):  # a wild prediction may overflow, and then shows as infinite
        return replace(model, performance=_measure(task, outcomes, sample_weight))


def _measure(task: Task, outcomes: Outcomes, sample_weight: Floats) -> Performance | None:
    own = sample_weight[outcomes.positions]
    scored = np.isfinite(outcomes.predictor).all(axis=0)
    if not scored.any():
        return None
    rows = slice(None) if scored.all() else scored
    predictor, y, sample_weight = outcomes.predictor[:, rows], outcomes.y[rows], own[rows]
    if task.classes is None:
        bins, numbers = _of_numbers(task.predictions(predictor), task.targets(y), sample_weight)
        return Performance(outcomes.is_held_out, len(y), bins, numbers=numbers)
    class_weights = np.ones(len(task.classes))
    class_weights[outcomes.y.astype(np.intp)] = outcomes.weights / own
    bins, classes = _of_classes(task, predictor, y, sample_weight, class_weights)
    return Performance(outcomes.is_held_out, len(y), bins, classes=classes)


def _of_numbers(
    predicted: Floats, actual: Floats, sample_weight: Floats
) -> tuple[tuple[Bin, ...], NumberPerformance]:
    shares = sample_weight / sample_weight.sum()
    variances = np.square(actual - predicted)
    floors = None
    if actual.min() >= 0 and (size := shares @ np.abs(predicted)):
        # Rows that happen to lack the rare large targets would otherwise seem very certain.
        floors = shares @ variances / size * np.abs(predicted)
    deviations = np.abs(actual - shares @ actual)
    constant = replace(
        _misses(np.full(len(actual), _median(actual, sample_weight)), actual, shares),
        root_mean_square=float(np.sqrt(shares @ np.square(deviations))),
        largest=float(deviations.max()),
    )
    bins = _bins(predicted, actual, sample_weight, variances, floors)
    ends = float(predicted.min()), float(predicted.max())
    return bins, NumberPerformance(
        _misses(predicted, actual, shares), constant, _pooled(bins), ends
    )


def _misses(predicted: Floats, actual: Floats, shares: Floats) -> Misses:
    misses = np.abs(actual - predicted)
    return Misses(
        _median(misses, shares),
        float(shares @ misses),
        float(np.sqrt(shares @ np.square(misses))),
        float(misses.max()),
        _median(misses / actual, shares) if actual.min() > 0 else None,
    )


def _median(values: Floats, sample_weight: Floats) -> float:
    return float(row_medians(values[None].copy(), sample_weight)[0])


def _of_classes(
    task: Task, predictor: Floats, y: Floats, sample_weight: Floats, class_weights: Floats
) -> tuple[tuple[Bin, ...], ClassPerformance]:
    loss, n_classes = task.loss, len(class_weights)
    actual, predicted = y.astype(np.intp), task.labels(predictor)
    counts = np.bincount(actual * n_classes + predicted, sample_weight)
    cells = tuple(
        (*divmod(cell, n_classes), float(counts[cell])) for cell in np.flatnonzero(counts).tolist()
    )
    auc = 1 - float(mean_errors(loss, "auc", predictor[None], y, sample_weight)[0])
    found = ClassPerformance(
        cells, None if np.isnan(auc) else auc, (), tuple(class_weights.tolist())
    )
    if not task.has_probabilities:
        return (), found
    probabilities = loss.probabilities(predictor)
    named = np.ones_like(actual) if n_classes == 2 else predicted
    given = probabilities[named, np.arange(len(y))]
    means = tuple((probabilities @ sample_weight / sample_weight.sum()).tolist())
    bins = _bins(given, 1.0 * (actual == named), sample_weight, given * (1 - given))
    return bins, replace(found, mean_probabilities=means)


def _bins(
    predicted: Floats,
    actual: Floats,
    sample_weight: Floats,
    variances: Floats,
    floors: Floats | None = None,
) -> tuple[Bin, ...]:
    """Group the rows by their predictions, evenly by count, with equal predictions together.

    A bin's variance is the sum of its rows' `variances`, or of their `floors` if that is larger.
    """
    n_bins = max(1, min(_MOST_BINS, len(actual) // _LEAST_ROWS_IN_A_BIN))
    edges = np.sort(predicted)[np.arange(1, n_bins) * len(actual) // n_bins]
    members = sum((predicted >= edge for edge in edges), np.zeros(len(actual), dtype=np.int8))
    members, unit = members.astype(np.intp), sample_weight.max()
    sample_weight = sample_weight / unit
    totals = np.bincount(members, sample_weight)
    used = np.flatnonzero(totals)

    def means(values: Floats) -> Floats:
        return np.bincount(members, sample_weight * values)[used] / totals[used]

    variance = means(sample_weight * variances)
    if floors is not None:
        variance = np.maximum(variance, means(sample_weight * floors))
    columns = (
        unit * totals[used],
        means(predicted),
        means(actual),
        np.sqrt(variance / totals[used]),
        means((actual <= predicted).astype(np.float64)),
    )
    return tuple(Bin(*row) for row in np.transpose(columns).tolist())


def _pooled(bins: tuple[Bin, ...]) -> Bin:
    sample_weight, predicted, actual, errors, coverage = np.transpose(
        [list(vars(one).values()) for one in bins]
    )
    shares = sample_weight / sample_weight.sum()
    pooled = shares @ predicted, shares @ actual, np.linalg.norm(shares * errors), shares @ coverage
    return Bin(float(sample_weight.sum()), *map(float, pooled))
