"""The diagnosis: fit the model, try its variants on the same folds, and weigh the evidence."""

from __future__ import annotations

from dataclasses import replace

from leanfit.diagnostics import wording
from leanfit.diagnostics.curves import complexity_curve, learning_curve
from leanfit.diagnostics.diagnosis import Diagnosis
from leanfit.diagnostics.preconditions import always_validated
from leanfit.diagnostics.ranking import more_rows, ranked, remedy_of
from leanfit.diagnostics.trials import Trial
from leanfit.diagnostics.variants import Variants
from leanfit.diagnostics.verdicts import Evidence
from leanfit.fitting.data import Data
from leanfit.fitting.description import dependence_in
from leanfit.fitting.estimate import Estimate, constant_estimate
from leanfit.fitting.final_model import final_model
from leanfit.fitting.path_statistics import constant_e_in
from leanfit.fitting.settings import Settings
from leanfit.fitting.validated import interval_of
from leanfit.threads import cores


def diagnosis_of(settings: Settings, data: Data) -> Diagnosis:
    settings, notes = always_validated(settings, data, "to diagnose"), []
    if isinstance(settings.cv, str) and settings.cv == "loo" and data.times is None:
        settings = replace(settings, cv="auto")
        notes.append(
            "Folds took the place of leave-one-out, since remedies need fits of their own."
        )
    with cores(settings.n_jobs):
        own = Trial.examined(settings, data)
        model = final_model(settings, own.candidates, own.choice)
        found = dependence_in(own.winner.feature_set.prepared.examples, model)
        model = replace(model, leaks=found.leaks)
        if not settings.classify:  # errors compare only under one theta, or one delta
            own = replace(own, settings=replace(own.settings, loss=model.task.loss))
        constant = _constant(own)
        variants = Variants(own, constant, data)
        tried = variants.all()
        evidence = Evidence(own.estimate, constant, tried, settings.classify)
        learning = learning_curve(own, evidence.limit)
        complexity = complexity_curve(variants, tried, constant)
    remedies = [remedy_of(one, settings, own.estimate, constant) for one in ranked(tried)]
    remedies.append(more_rows(model.n_rows, evidence.variance, learning))
    assert model.validated is not None
    return Diagnosis(
        verdict=evidence.verdict,
        explanation=wording.explanation(evidence, model),
        advice=wording.advice(evidence, remedies, model),
        e_in=own.estimate.e_in,
        e_out=own.estimate.e_out,
        e_out_interval=interval_of(own.winner.feature_set.prepared, own.estimate, model.outcomes),
        stochastic_noise=evidence.stochastic_noise,
        deterministic_noise=evidence.deterministic_noise,
        variance=evidence.variance,
        learning_curve=learning,
        complexity_curve=complexity,
        remedies=tuple(remedies),
        task="classification" if settings.classify else "regression",
        target=model.task.target,
        rows=model.n_rows,
        model=wording.model_in_words(model),
        error_name=model.task.error_name,
        validation=model.validated.scheme,
        constant_error=constant.e_out,
        notes=(*model.warnings, *model.notes, *notes, *wording.remarks(model, evidence)),
    )


def _constant(own: Trial) -> Estimate:
    found = constant_estimate(
        own.candidates[0].feature_set, own.estimate.weights, own.settings.seed
    )
    return replace(found.tame if own.skips_wild_rows else found, e_in=constant_e_in(own.winner))
