"""The main job: encode, fit every candidate on the same folds, and choose."""

from __future__ import annotations

from functools import partial
from operator import call

import numpy as np

from leanfit.features.encoding import Encoding
from leanfit.fitting.candidates import Candidate, blank_candidate, fitted, relaxations
from leanfit.fitting.candidates.learned import has_weak_pairs, learned
from leanfit.fitting.cleaning import cleanings
from leanfit.fitting.data import Data
from leanfit.fitting.degrees import expansions, learns_curves, penalties_for, without_dear_products
from leanfit.fitting.description import Undescribed
from leanfit.fitting.feature_sets import FeatureSet, feature_sets_for, with_monotone_terms
from leanfit.fitting.final_model import final_model
from leanfit.fitting.loss_settings import with_estimated_loss
from leanfit.fitting.preparing import Prepared, prepare
from leanfit.fitting.row_exclusion import without_wild_votes
from leanfit.fitting.settings import Settings
from leanfit.fitting.target_errors import with_target_errors
from leanfit.fitting.virtual_rows import with_hints
from leanfit.losses.links import Identity
from leanfit.model.model import Model
from leanfit.penalties import Elastic, Penalty
from leanfit.problem.folds import FINAL
from leanfit.problem.problem import Problem
from leanfit.solvers.select import Solver
from leanfit.threads import cores, side_by_side
from leanfit.validation.leave_one_out import check_size
from leanfit.validation.selection import Choice, choose

_FEW_TERMS = 64
_LIGHT = 2e6  # numbers, in the rows and in all the fits' Hessians


def fit_model(settings: Settings, data: Data) -> Model:
    settings.check()
    return fit_undescribed(settings, data).described()


def fit_undescribed(settings: Settings, data: Data) -> Undescribed:
    """Do the main job, under settings that have been checked."""
    with cores(settings.n_jobs):
        prepared = prepare_to_choose(settings, data)
        model = fit_prepared(settings, prepared)
        assert prepared.examples is not None
        if settings.survival:
            from leanfit.fitting.hazards import with_hazards

            model = with_hazards(model, prepared.examples)
        return Undescribed(model, prepared.examples, data.table, data.weights)


def prepare_to_choose(settings: Settings, data: Data) -> Prepared:
    return with_hints(settings, data, without_wild_votes(settings, prepare(settings, data)))


def fit_prepared(settings: Settings, prepared: Prepared) -> Model:
    candidates = fit_candidates(settings, prepared)
    choice = choose_among(settings, candidates)
    model = final_model(settings, candidates, choice)
    return with_target_errors(model, candidates[choice.candidate if choice else 0])


def fit_candidates(settings: Settings, prepared: Prepared) -> list[Candidate]:
    """Return every candidate, simplest first."""
    prepared = with_monotone_terms(settings, prepared)
    encodings = expansions(settings, prepared)
    prepared = with_estimated_loss(settings, prepared, encodings)
    given = partial(_on_given_terms, settings, prepared)
    if not learns_curves(settings, prepared):
        return given(encodings)
    if prepared.examples is None:  # in a stream the two kinds share their passes
        kinds = [partial(given, encodings), partial(learned, settings, prepared)]
        return [one for own in prepared.design(encodings[0]).each(call, kinds) for one in own]
    curves = learned(settings, prepared)
    if any(map(has_weak_pairs, curves)):
        encodings = without_dear_products(prepared, encodings)
    return [*given(encodings), *curves]


def _on_given_terms(
    settings: Settings, prepared: Prepared, encodings: list[Encoding]
) -> list[Candidate]:
    ways = cleanings(settings, prepared, encodings)
    feature_sets = [
        feature_set for way in ways for feature_set in feature_sets_for(settings, way, encodings)
    ]
    _check_leave_one_out(settings, prepared, feature_sets)
    n_searches = len(feature_sets) * sum(penalty.axis == "size" for penalty in settings.penalties)
    share = 1 / max(1, n_searches)
    entries = [
        (feature_set, _in_target_units(settings, one, feature_set.problem))
        for feature_set in feature_sets
        for one in penalties_for(settings, prepared, feature_set.encoding)
    ]

    def completed(blank: Candidate) -> list[Candidate]:
        return relaxations(fitted(settings, blank, share), settings.blends)

    if not n_searches and all(_is_light(one.problem) for one in feature_sets):
        by_penalty = side_by_side(completed, [blank_candidate(*entry) for entry in entries])
    else:
        design = feature_sets[-1].problem.design
        by_penalty = design.each(lambda entry: completed(blank_candidate(*entry)), entries)
    return [candidate for own in by_penalty for candidate in own]


def _is_light(problem: Problem) -> bool:
    """Return whether the problem's kernels are short, and several solvers of it fit in memory."""
    design = problem.design
    if problem.loss.is_quadratic and problem.n_terms <= _FEW_TERMS:
        return False  # they are then so short that threads only fight for the interpreter
    side = min(design.n_rows, problem.n_terms * problem.loss.n_outputs)
    sizes = design.n_rows * design.stored_width, problem.n_fits * side**2
    return design.has_random_access and max(sizes) <= _LIGHT


def _check_leave_one_out(
    settings: Settings, prepared: Prepared, feature_sets: list[FeatureSet]
) -> None:
    if prepared.scheme.is_leave_one_out and prepared.scheme.sources is None:
        for one in feature_sets:
            for penalty in penalties_for(settings, prepared, one.encoding):
                if penalty.axis != "size":  # best subset refits without each row
                    solver = Solver(one.problem, one.regularizer(penalty))
                    check_size(solver, may_stay_sparse=settings.amount is not None)


def _in_target_units(settings: Settings, penalty: Penalty, problem: Problem) -> Penalty:
    """Return the automatic elastic net as an even mix for a standardized target, as in glmnet.

    Its two parts grow as different powers of the target's unit, so a fixed mix would depend on it.
    """
    has_units = isinstance(problem.loss.link, Identity) and not problem.loss.n_classes
    if not (has_units and settings.is_penalty_auto and penalty == Elastic()):
        return penalty
    std = float(np.sqrt(problem.scaling.target_square[FINAL])) or 1.0
    return Elastic(std / (1 + std))


def choose_among(settings: Settings, candidates: list[Candidate]) -> Choice | None:
    """Return None if nothing was validated. An "auto" leaves the plain fit for a clear gain."""
    scores = [candidate.scores for candidate in candidates if candidate.scores]
    if not scores:
        return None
    first = candidates[0].feature_set
    n_favoured = sum(
        one.feature_set.prepared is first.prepared if settings.degrees else one.feature_set is first
        for one in candidates
    )
    scheme = first.prepared.scheme
    choosers = None if scheme.is_resampled else scheme.choosers
    return choose(scores, choosers, settings.select, n_favoured)
