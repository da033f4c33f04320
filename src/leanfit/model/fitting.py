"""The main job: encode, fit every contender on the same folds, and choose."""

from __future__ import annotations

from leanfit.model.cleaning import cleanings
from leanfit.model.concluding import conclude
from leanfit.model.contenders import Contender, contend
from leanfit.model.data import Data
from leanfit.model.degrees import expansions, penalties_for
from leanfit.model.hinting import with_hints
from leanfit.model.model import Model
from leanfit.model.preparing import Prepared, prepare
from leanfit.model.settings import Settings
from leanfit.model.stages import stages_for
from leanfit.problem.penalty import L0
from leanfit.threads import cores
from leanfit.validation.selection import Choice, choose


def fit_model(settings: Settings, data: Data) -> Model:
    settings.check()
    with cores(settings.n_jobs):
        return fit_prepared(settings, with_hints(settings, data, prepare(settings, data)))


def fit_prepared(settings: Settings, prepared: Prepared) -> Model:
    contenders = run_contenders(settings, prepared)
    return conclude(settings, contenders, choose_among(settings, contenders))


def run_contenders(settings: Settings, prepared: Prepared) -> list[Contender]:
    """Simplest first."""
    encodings = expansions(settings, prepared)
    ways = cleanings(settings, prepared, encodings)
    stages = [stage for way in ways for stage in stages_for(settings, way, encodings)]
    n_searches = len(stages) * sum(isinstance(penalty, L0) for penalty in settings.penalties)
    return stages[-1].problem.design.each(
        lambda entry: contend(settings, *entry, time_share=1 / max(1, n_searches)),
        [
            (stage, one)
            for stage in stages
            for one in penalties_for(settings, prepared, stage.encoding)
        ],
    )


def choose_among(settings: Settings, contenders: list[Contender]) -> Choice | None:
    """None where nothing was validated. Each "auto" leaves the plain fit only for a clear gain."""
    scores = [contender.scores for contender in contenders if contender.scores]
    if not scores:
        return None
    first = contenders[0].stage
    n_favoured = sum(
        one.stage.prepared is first.prepared if settings.degrees else one.stage is first
        for one in contenders
    )
    return choose(scores, first.prepared.scheme.choosers, settings.select, n_favoured)
