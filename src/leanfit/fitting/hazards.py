"""What a Cox model learns from its rows once the coefficients are chosen."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leanfit.arrays import Flags, Floats, Ints, grouped
from leanfit.data.follow_up import FollowUp
from leanfit.errors import Message, Parameter, quoted
from leanfit.fitting.data import Examples
from leanfit.losses.cox import Cox
from leanfit.losses.risk_sets import RiskSets
from leanfit.model.model import Model
from leanfit.model.survival import Baseline, Hazards, RiskGroup
from leanfit.problem.design import dense
from leanfit.threads import parallel_map

_NORMAL = 1.959963984540054
_MOST_GROUPS, _EVENTS_A_GROUP = 4, 15
_CURVE_POINTS = 120
_MOST_TESTED, _EVENTS_A_TERM = 60, 5  # terms, in the test of proportional hazards
_FEWEST_EVENTS = 8  # that a term must rest on, for its score to be nearly normal
_CLEAR = 0.01  # the chance of naming any column where none is at fault


def with_hazards(model: Model, examples: Examples) -> Model:
    """Return the model with its baselines and its measures, and with no intercept."""
    loss, outcomes = model.task.loss, model.outcomes
    assert isinstance(loss, Cox)
    assert examples.follow_up is not None
    assert outcomes is not None
    # Fits are centred, so that the folds' predictions can be pooled.
    outcomes = replace(outcomes, predictor=outcomes.predictor - model.fit.intercepts[0, 0])
    path = replace(model.path, intercepts=np.zeros_like(model.path.intercepts))
    model = replace(model, path=path, outcomes=outcomes)
    follow_up, weights = examples.follow_up, examples.weights / examples.weights.mean()
    sets = RiskSets(follow_up, weights, loss.ties)
    fitted = model.predictor(examples.table)[0, sets.rows]
    scored, held = outcomes.predictor[0], np.isfinite(outcomes.predictor[0])
    hazards = Hazards(
        model.point,
        follow_up.event_label,
        int(follow_up.is_event.sum()),
        _baselines(sets, fitted, follow_up.stratum_labels),
        *_concordance(RiskSets(follow_up, weights * held, loss.ties), scored, examples.groups),
        float(np.median(follow_up.stop[follow_up.is_event])),
        (),
    )
    groups = _risk_groups(
        hazards, follow_up.take(np.flatnonzero(held)), scored[held], weights[held]
    )
    notes = list(model.notes)
    if follow_up.has_starts and examples.groups is None and model.validated:
        said = "If a subject has several rows, keep them in one fold with "
        notes.append(Message(said, Parameter("groups"), "."))
    return replace(
        model,
        hazards=replace(hazards, groups=tuple(groups)),
        warnings=(*model.warnings, *_disproportions(model, examples, sets, fitted)),
        notes=tuple(notes),
    )


def _baselines(sets: RiskSets, predictor: Floats, labels: tuple[str, ...]) -> tuple[Baseline, ...]:
    edges, steps = sets.strata.searchsorted(np.arange(len(labels) + 1)), sets.log_hazards(predictor)
    return tuple(
        Baseline(label, sets.times[low:high][::-1], np.logaddexp.accumulate(steps[low:high][::-1]))
        for label, low, high in zip(labels, edges, edges[1:], strict=False)
    )


def _concordance(
    sets: RiskSets, predictor: Floats, groups: Ints | None
) -> tuple[float | None, tuple[float, float] | None]:
    """Return Harrell's C and its 95% interval, in which a group's rows count as one."""
    share, influences = sets.concordance(predictor[sets.rows])
    if np.isnan(share):
        return None, None
    by_unit = influences if groups is None else np.bincount(groups[sets.rows], influences)
    margin = _NORMAL * float(np.linalg.norm(by_unit))
    return share, (max(0.0, share - margin), min(1.0, share + margin))


def _risk_groups(
    hazards: Hazards, follow_up: FollowUp, predictor: Floats, weights: Floats
) -> Iterator[RiskGroup]:
    """Yield groups by the predicted survival at the median time, which allows for the strata."""
    median = np.array([hazards.median_time])
    predicted = hazards.survival(predictor, follow_up.strata, median)[:, 0]
    count = int(np.clip(follow_up.is_event.sum() // _EVENTS_A_GROUP, 1, _MOST_GROUPS))
    cuts = np.quantile(-predicted, np.arange(1, count) / count)
    for _, rows in grouped(cuts.searchsorted(-predicted)):
        own = follow_up.take(rows)
        times = np.linspace(min(0, own.stop.min()), own.stop.max(), _CURVE_POINTS)
        survival, errors = kaplan_meier(own, weights[rows], np.append(times, median))
        mean = float(np.average(predicted[rows], weights=weights[rows]))
        yield RiskGroup(times, survival[:-1], mean, float(survival[-1]), float(errors[-1]))


def kaplan_meier(follow_up: FollowUp, weights: Floats, times: Floats) -> tuple[Floats, Floats]:
    """Return the survival of all strata together at these times, and its standard error."""
    pooled = replace(follow_up, strata=np.zeros_like(follow_up.strata))
    sets = RiskSets(pooled, weights, "breslow")
    rates = np.exp(sets.log_hazards(np.zeros(len(sets.rows))))[::-1].clip(max=1)
    variances = rates**2 / (sets.event_weights[::-1] * np.maximum(1 - rates, 1e-12))
    steps = sets.times[::-1].searchsorted(times, "right")
    survival = np.append(1, np.cumprod(1 - rates))[steps]
    return survival, survival * np.sqrt(np.append(0, variances.cumsum())[steps])


def _disproportions(
    model: Model, examples: Examples, sets: RiskSets, predictor: Floats
) -> Iterator[str]:
    """Name the columns whose hazard ratios clearly drift with the rank of time.

    This is Grambsch and Therneau's score test (1994), with Bonferroni's correction.
    """
    from scipy.special import chdtrc

    encoding, fit = model.encoding, model.fit
    most = min(_MOST_TESTED, len(sets.times) // _EVENTS_A_TERM)
    terms = np.arange(encoding.n_terms)
    if len(terms) > most:
        stds = model.term_stds[model.path.columns.searchsorted(fit.columns)]
        terms = np.sort(fit.columns[np.argsort(-np.abs(fit.coef[0, 0]) * stds)[:most]])
    if not len(terms):
        return
    Z = dense(encoding.matrix(examples.table)[:, terms]).T.take(sets.rows, axis=1).T
    Z -= Z.mean(axis=0)
    Z /= np.where(np.ptp(Z, axis=0) > 0, np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z)), np.inf)
    ranks = np.sort(sets.times).searchsorted(sets.times) / len(sets.times)
    by_power = [sets.weighted_in_time(ranks**power) for power in range(3)]
    plain, mixed, timed = parallel_map(lambda one: one.hessian(predictor, Z), by_power, Z.size * 9)
    score, timed_score = (one.evaluate(predictor[None])[1][0] @ Z for one in by_power[:2])
    floor = 1e-8 * len(Z)  # a curvature below this may be rounding
    explained = np.linalg.solve(plain + floor * np.eye(len(terms)), mixed).T
    score, variance = timed_score - explained @ score, timed - explained @ mixed
    parts, named = list(grouped(encoding.parts.of_term[terms])), []
    assert examples.follow_up is not None
    at_events = Z[examples.follow_up.is_event[sets.rows]]
    for part, all_own in parts:
        own = all_own[_is_spread(at_events[:, all_own])]
        sizes, axes = np.linalg.eigh(variance[np.ix_(own, own)])
        # A category's common levels together imply its rare ones.
        is_real = (sizes > 100 * floor) & _is_spread(at_events[:, own] @ axes)
        statistic = (np.square(score[own] @ axes)[is_real] / sizes[is_real]).sum()
        if is_real.any() and chdtrc(is_real.sum(), statistic) < _CLEAR / len(parts):
            named.append(part)
    if named:
        names = [encoding.parts.names[part] for part in named]
        has_pair = (encoding.parts.columns[named, 1:] >= 0).any()
        yield Message(
            f"The hazards are not proportional in {quoted(names, 5)}: the effect changes with "
            "time, so a hazard ratio is only an average. Name such a column"
            + (", or one of such a pair, in " if has_pair else " in "),
            Parameter("strata"),
            ", after cutting it into bands if it is a number.",
        )


def _is_spread(at_events: Floats) -> Flags:
    """Return by centred term whether enough events carry its variance, by Kish's count."""
    squares = np.square(at_events)
    return np.square(squares.sum(axis=0)) > _FEWEST_EVENTS * np.square(squares).sum(axis=0)
