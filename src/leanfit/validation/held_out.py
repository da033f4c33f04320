"""The errors of fitted paths on sets of rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from leanfit.arrays import Flags, Floats, read_only
from leanfit.losses import Loss
from leanfit.problem.design import Rows
from leanfit.problem.path import Path, join_points
from leanfit.problem.problem import Problem
from leanfit.threads import parallel_map
from leanfit.validation.joint_errors import joint_errors
from leanfit.validation.scoring import Scoring, mean_errors, row_errors
from leanfit.validation.selection import Scores

_LEAST_SURVIVING = 1e-6  # the share of the squares summed that an error from moments must be
_FEW_ENTRIES = 100_000  # so few are not worth compiling a kernel for
_IN_CACHE = 1 << 16  # numbers
_MOST_AT_ONCE = 1 << 20  # numbers, in scoring one held-out set


@dataclass(frozen=True)
class Forecast:
    """One fit's path. A class that its N rows lack is given the probability 1/(N+1)."""

    path: Path
    loss: Loss
    is_absent: Flags | None = None
    n_rows: float = 0.0

    def predict(self, rows: Rows) -> Floats:
        return self.amended(rows.predictor(self.path))

    def amended(self, predictor: Floats) -> Floats:
        absent = self.is_absent
        if absent is None:
            return predictor
        if self.loss.n_classes == 2:
            return np.full_like(predictor, np.log(self.n_rows) * (1 if absent[0] else -1))
        seen = np.logaddexp.reduce(predictor[..., ~absent, :], axis=-2, keepdims=True)
        odds = 1 / max(1.0, self.n_rows + 1 - absent.sum())
        return np.where(absent[:, None], seen + np.log(odds), predictor)


def held_out_scores(problem: Problem, scoring: Scoring, paths: list[Path]) -> Scores:
    """Return each held-out set's error along the path of the fit that did not see it."""
    test, fits = problem.folds.test, problem.folds.scored_fit
    if not problem.loss.is_row_sum:
        pairs = zip(test, fits, strict=True)
        by_set = np.array(
            problem.design.each(
                lambda pair: joint_errors(problem, scoring, pair[0], paths[pair[1]], pair[1]),
                pairs,
                work=100.0 * problem.design.n_rows * len(test) * len(paths[0]),
            )
        )
        weights = test @ problem.block_variances.weight
        return Scores.pooled(by_set, weights * ~np.isnan(by_set[:, 0]))
    forecasts = [forecast_of(problem, fit, paths[fit]) for fit in fits.tolist()]
    trained = problem.folds.train[fits] if problem.intercept == "free" else None
    by_set = _errors(problem, scoring, test, forecasts, trained)
    if scoring != "auc":
        return Scores.pooled(by_set, test @ problem.block_variances.weight)
    scores = Scores.pooled(by_set, 1.0 * ~np.isnan(by_set[:, 0]))
    if (fits == fits[0]).all():  # the parts of one split are ranked together
        whole = _errors(problem, scoring, test.sum(axis=0)[None], forecasts[:1])[0]
        return Scores(scores.by_set, scores.weights, whole)
    return scores


def mean_scores(problem: Problem) -> Scores:
    """Return the squared errors of the means that each held-out set's fit was trained on."""
    folds, blocks = problem.folds, problem.block_variances
    of_targets = blocks.select(np.arange(problem.n_terms, blocks.mean.shape[1]))
    apart, variances = of_targets.means_apart(folds.test, folds.train[folds.scored_fit])
    by_set = (variances + np.square(apart)).sum(axis=1, keepdims=True)
    return Scores.pooled(by_set, folds.test @ blocks.weight)


def errors_on(problem: Problem, scoring: Scoring, row_blocks: Floats, path: Path) -> Floats:
    """Return the error at each point, on so many copies of each row block."""
    if not problem.loss.is_row_sum:
        return joint_errors(problem, scoring, row_blocks, path)
    return _errors(problem, scoring, row_blocks[None], [Forecast(path, problem.loss)])[0]


def held_out_predictor(problem: Problem, paths: list[Path], point: int) -> Floats:
    """Return outputs × rows: the mean over the fits that hold a row out, or NaN if none does."""
    fits = problem.folds.scored_fit
    at = slice(point, point + 1)
    forecasts = [forecast_of(problem, fit, paths[fit][at]) for fit in fits.tolist()]
    together = join_points([forecast.path for forecast in forecasts])
    counts = problem.folds.test.sum(axis=0)
    shares = problem.folds.test / np.where(counts > 0, counts, np.nan)
    may_blend = all(forecast.is_absent is None for forecast in forecasts)
    may_blend &= 2 * len(together.columns) > problem.n_terms  # since it reads every term

    def measure(rows: Rows) -> list[Floats]:
        is_long = isinstance(rows.X, np.ndarray) and rows.X.size > _FEW_ENTRIES
        if is_long and rows.X.flags.c_contiguous and may_blend:
            return [_blended(rows, together, shares)]
        by_fit = rows.predictor(together)
        for own, forecast in zip(by_fit, forecasts, strict=True):
            if forecast.is_absent is not None:
                own[:] = forecast.amended(own)
        return [np.einsum("ski,si->ki", by_fit, shares.take(rows.row_blocks, axis=1))]

    return np.concatenate(
        problem.design.total(measure, width=_width(problem, together), split=None), axis=1
    )


def _blended(rows: Rows, fits: Path, shares: Floats) -> Floats:
    """Predict each row once, by the mean of the fits that have `shares` in its row block."""
    from leanfit.validation.kernels import predict_by_block

    coef = np.tensordot(shares.T, fits.coefs(rows.X.shape[1]), 1)
    out = (fits.intercepts.T @ shares).take(rows.row_blocks, axis=1)
    predict_by_block(read_only(rows.X), read_only(rows.row_blocks), coef, out)
    return out if rows.offset is None else out + rows.offset


def fitted_predictor(problem: Problem, point: Path) -> Floats:
    """Return the linear predictor of one point, as outputs × rows."""
    runs = problem.design.total(
        lambda rows: [rows.predictor(point)[0]], width=_width(problem, point), split=None
    )
    return np.concatenate(runs, axis=1)


def forecast_of(problem: Problem, fit: int, path: Path) -> Forecast:
    if problem.loss.is_quadratic or not problem.loss.n_classes or problem.class_shares[fit].all():
        return Forecast(path, problem.loss)
    return Forecast(path, problem.loss, problem.class_shares[fit] == 0, problem.row_counts[fit])


def _errors(
    problem: Problem,
    scoring: Scoring,
    sets: Floats,
    forecasts: list[Forecast],
    trained: Floats | None = None,
) -> Floats:
    """Return sets × points, from the moments where they are quicker than the rows, and as exact."""
    design, moments = problem.design, problem.known_moments
    pairs = list(zip(sets, forecasts, strict=True))
    if scoring == "auc":
        return np.array([_ranking_errors(problem.in_memory.rows, *pair) for pair in pairs])
    is_long = not design.has_random_access or design.n_rows > len(sets) * design.n_terms
    if (
        moments is not None
        and (is_long or _is_far_out(problem))
        and scoring == "loss"
        and problem.loss.is_quadratic
    ):
        errors = _from_moments(problem, sets, [forecast.path for forecast in forecasts], trained)
        if errors is not None:
            return errors
    width = _width(problem, forecasts[0].path) // len(sets) + 1
    is_short = (
        sets is problem.folds.test
        and np.count_nonzero(sets) * design.n_rows * width <= _MOST_AT_ONCE * sets.shape[1]
    )
    if is_short and (known := problem.held_out_rows):  # a search scores these many times
        predictor = np.concatenate(list(map(Forecast.predict, forecasts, known)), axis=2)
        y = np.concatenate([rows.y for rows in known])
        errors = row_errors(problem.loss, scoring, predictor, y)
        ends = zip(accumulate(map(len, known)), known, strict=True)
        sums = np.array(
            [errors[:, end - len(rows) : end] @ rows.sample_weight for end, rows in ends]
        )
    else:
        measure = partial(_error_sums, scoring=scoring, pairs=pairs)
        sums = design.total(measure, width=width, split=None)
    weights = sets @ problem.block_variances.weight
    return sums / np.where(weights > 0, weights, 1)[:, None]


def _is_far_out(problem: Problem) -> bool:
    """Return whether a term's mean so dwarfs its deviation that predictions lose digits."""
    return bool((np.abs(problem.scaling.centre) > 1e6 * problem.scaling.norm).any())


def _from_moments(
    problem: Problem, sets: Floats, paths: list[Path], trained: Floats | None
) -> Floats | None:
    """A free intercept is that of the means that were `trained` on, which have more digits."""
    moments, diagonal = problem.known_moments, problem.block_variances
    assert moments is not None
    if trained is None:
        means, variances = diagonal.means_and_variances(sets)
    else:
        means, variances = diagonal.means_apart(sets, trained)
    n_points, n_outputs = paths[0].intercepts.shape
    width, aims = means.shape[1], -np.eye(n_outputs)
    n_terms, size = width - n_outputs, width * (width + n_points * n_outputs)

    def measure(at: slice) -> Floats:
        contrast: Floats = np.empty((len(paths[at]), n_points, n_outputs, width))
        for own, path in zip(contrast, paths[at], strict=True):
            own[..., :n_terms] = path.coefs(n_terms)
        contrast[..., n_terms:] = aims
        contrast = contrast.reshape(len(contrast), -1, width)
        bias = (contrast @ means[at, :, None])[:, :, 0]
        if trained is None:
            bias += [path.intercepts.ravel() for path in paths[at]]
        own = np.vecdot(contrast @ moments.covariances(sets[at]), contrast) + np.square(bias)
        summed = (np.square(contrast, out=contrast) @ variances[at, :, None])[:, :, 0]
        return np.where(own >= _LEAST_SURVIVING * summed, own, np.nan)

    step = 1 + _IN_CACHE // size
    steps = [slice(start, start + step) for start in range(0, len(sets), step)]
    work = len(sets) * size * n_points * (len(steps) > 1)
    errors = np.concatenate(parallel_map(measure, steps, work))
    return None if np.isnan(errors).any() else errors.reshape(-1, n_points, n_outputs).sum(axis=2)


def _error_sums(rows: Rows, scoring: Scoring, pairs: list[tuple[Floats, Forecast]]) -> Floats:
    return np.array([_error_sum(scoring, rows.counted(copies), one) for copies, one in pairs])


def _error_sum(scoring: Scoring, rows: Rows, forecast: Forecast) -> Floats:
    if not len(rows):
        return np.zeros(len(forecast.path))
    return row_errors(forecast.loss, scoring, forecast.predict(rows), rows.y) @ rows.sample_weight


def _ranking_errors(rows: Rows, copies: Floats, forecast: Forecast) -> Floats:
    used = rows.counted(copies)
    return mean_errors(forecast.loss, "auc", forecast.predict(used), used.y, used.sample_weight)


def _width(problem: Problem, path: Path) -> int:
    """Return how many numbers are held for each row while a path predicts it."""
    return 4 * path.intercepts.size + min(problem.design.stored_width, 1_000)
