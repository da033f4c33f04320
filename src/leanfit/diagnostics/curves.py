"""The learning curve and the complexity curve, on the folds of the examined model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from leanfit import progress
from leanfit.arrays import Floats, Ints
from leanfit.diagnostics.diagnosis import ComplexityCurve, LearningCurve
from leanfit.diagnostics.trials import Trial
from leanfit.diagnostics.variants import Variant, Variants, tunes_itself
from leanfit.errors import InputError
from leanfit.fitting.candidates import Candidate, fit_like
from leanfit.fitting.cleaning import QUICK_RIDGE
from leanfit.fitting.estimate import Estimate
from leanfit.fitting.path_statistics import measure
from leanfit.fitting.row_exclusion import withholding
from leanfit.problem.folds import FINAL
from leanfit.validation.schemes import Layout

_SLICES = 8  # of the rows
_SLICES_KEPT = (1, 2, 4, 6)
_FEWEST_ROWS = 3
_SUBSET_TIME = 0.05  # of best subset's time limit, for each point
_FILLING_DEGREES = (2, 3)
_MOST_HIGHER = 4  # degrees
_PATH_POINTS = 8


def learning_curve(own: Trial, limit: float) -> LearningCurve:
    """Train the chosen penalty and terms on a part of each fold, and score the whole fold."""
    prepared = own.winner.feature_set.prepared
    assert prepared.examples is not None
    layout = Layout(prepared.n_rows, None, prepared.examples.groups)
    if prepared.task.classes is not None:
        layout = replace(layout, classes=prepared.examples.y.astype(np.intp))
    if layout.n_units < 4 * _SLICES:
        layout = replace(layout, groups=None)
    slices = layout.dealt(_SLICES, np.random.default_rng([own.settings.seed, 3]))
    fits, points = range(len(prepared.scheme.folds.train)), []
    for kept in _SLICES_KEPT:
        # Each fit takes other slices, so that no one small sample sets a point.
        withheld = [np.flatnonzero((slices + fit) % _SLICES >= kept) for fit in fits]
        with progress.step("Trying fewer rows", kept / _SLICES):
            points += _on_fewer_rows(own, withheld)
    points.append((_training_rows(own.winner), own.estimate))
    by_rows = dict(points)
    return LearningCurve(np.array(list(by_rows)), *_columns(list(by_rows.values())), limit)


def _on_fewer_rows(own: Trial, withheld: Sequence[Ints]) -> list[tuple[int, Estimate]]:
    """Return one point of the curve, or none if the rows are too few for these settings."""
    prepared = withholding(own.winner.feature_set.prepared, withheld)
    scheme = prepared.scheme
    if (scheme.folds.train @ np.bincount(scheme.row_blocks)).min() < _FEWEST_ROWS * len(
        prepared.signs
    ):
        return []
    refit = partial(fit_like, time_share=_SUBSET_TIME)
    if (candidate := own.winner.on_rows(own.settings, prepared, refit)) is None:
        return []
    try:
        trial = own.among({}, own.settings, [candidate])
    except InputError:
        return []
    e_in = candidate.training_errors(trial.choice.point)
    if np.isnan(e_in).any():  # AUC, on rows of one class
        return []
    return [(_training_rows(candidate), replace(trial.estimate, e_in=float(e_in.mean())))]


def _training_rows(candidate: Candidate) -> int:
    """Return the mean count over the scored fits, without virtual copies."""
    prepared = candidate.feature_set.prepared
    counts = np.delete(prepared.scheme.folds.train, FINAL, 0) @ np.bincount(
        prepared.scheme.row_blocks
    )
    return round(counts.mean() / len(prepared.signs))


def complexity_curve(
    variants: Variants, tried: list[Variant], constant: Estimate
) -> ComplexityCurve:
    own = variants.own
    by_degree = _by_degree(variants, tried) | {own.degree: own.estimate}
    if len(by_degree) > 1:
        points, current = by_degree | {0: constant}, float(own.degree)
    else:
        points, current = _by_dimension(own, variants.tuned)
    complexity = sorted(points)
    return ComplexityCurve(
        "degree" if len(by_degree) > 1 else "effective dimension",
        np.array(complexity, dtype=np.float64),
        *_columns([points[one] for one in complexity]),
        complexity.index(current),
    )


def _by_degree(variants: Variants, tried: list[Variant]) -> dict[float, Estimate]:
    """Return the best that was seen at each degree, regularized as the examined model is."""
    own, settings = variants.own, variants.own.settings
    trials = [own.outcome(), *(one.trial for one in tried if "degree" in one.trial.params)]
    params: dict[str, Any] = {}
    if tunes_itself(settings):
        seen = {degree for trial in trials for degree in trial.by_degree}
        missing = [degree for degree in _FILLING_DEGREES if degree not in seen and len(seen) > 1]
        params = QUICK_RIDGE | {"standardize": True}
    else:
        trials = [trial for trial in trials if trial.params.keys() <= {"degree"}]
        missing = variants.degrees_above(own.degree)[:_MOST_HIGHER] * variants.can_curve
        # The curve goes on as far as any remedy gained.
        best = min(tried, key=lambda one: one.trial.estimate.e_out, default=None)
        if missing and best and best.trial.degrees and best.trial.degree > missing[-1]:
            missing = [
                one for one in variants.degrees_above(own.degree) if one <= best.trial.degree
            ]
    if own.winner.feature_set.encoding.basis in ("rank", "cosine") or (
        own.degree == 1 and not variants.has_few_numbers
    ):
        params["basis"] = "rank"
    if missing and (more := variants.attempt("other degrees", degree=missing, **params)):
        trials.append(more)
    estimates: dict[float, Estimate] = {}
    for trial in trials:
        for degree, estimate in trial.by_degree.items():
            if degree not in estimates or estimate.e_out < estimates[degree].e_out:
                estimates[degree] = estimate
    return estimates


def _by_dimension(own: Trial, tuned: Trial) -> tuple[dict[float, Estimate], float]:
    """Return points of the tuned path, and the place of the examined model among them."""
    measures = measure(tuned.winner)
    scores = tuned.winner.scores
    assert scores is not None
    points = {}
    for point in np.linspace(0, len(scores.errors) - 1, _PATH_POINTS).round().astype(int).tolist():
        estimate = Estimate(float(measures.e_in[point]), scores.by_set[:, point], scores.weights)
        points[round(measures.dimensions.at(point) or 0, 1)] = estimate
    own_measures = measures if own is tuned else measure(own.winner)
    current = round(own_measures.dimensions.at(own.choice.point) or 0, 1)
    return points | {current: own.estimate}, current


def _columns(estimates: list[Estimate]) -> tuple[Floats, Floats, Floats]:
    e_in, e_out, standard_errors = np.array(
        [(r.e_in, r.e_out, r.standard_error) for r in estimates]
    ).T
    return e_in, e_out, standard_errors
