"""The two questions that are asked of a table and an estimator's settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from leanfit.errors import InputError
from leanfit.estimators.base import Estimator
from leanfit.estimators.classifier import Classifier
from leanfit.estimators.regressor import Regressor
from leanfit.model.data import Data
from leanfit.model.settings import Settings
from leanfit.tables.frames import is_dask
from leanfit.tables.target import as_target

if TYPE_CHECKING:
    from leanfit.remedies.diagnosis import Diagnosis
    from leanfit.remedies.suspects import Suspects


def diagnose(
    X: Any, y: Any, model: Estimator | None = None, *, sample_weight: Any = None, groups: Any = None
) -> Diagnosis:
    """Say whether a model overfits, why, and which remedies measurably help.

    The settings of `model` are examined, and it is neither fitted nor changed. By default that is
    `Regressor()`, or `Classifier()` for a target of text, booleans or two values.
    """
    from leanfit.remedies.diagnosing import diagnosis_of

    return diagnosis_of(*_job(X, y, model, sample_weight, groups))


def find_suspects(
    X: Any, y: Any, model: Estimator | None = None, *, sample_weight: Any = None, groups: Any = None
) -> Suspects:
    """Score each row by how badly an out-of-fold model disagrees with its target.

    The settings of `model` are used, and it is neither fitted nor changed. By default they are
    `degree="auto"`, and a target of text, booleans or two values means classes.
    """
    from leanfit.remedies.suspects import suspects_of

    return suspects_of(*_job(X, y, model, sample_weight, groups, degree="auto"))


def _job(
    X: Any, y: Any, model: Any, sample_weight: Any, groups: Any, **defaults: Any
) -> tuple[Settings, Data]:
    if is_dask(X):
        raise InputError("This needs the rows in memory. Call .compute() on a sample of them.")
    if model is None:
        kind = Regressor if as_target(y, None).classes is None else Classifier
        model = kind(**defaults)
    if not isinstance(model, Estimator):
        shown = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
        raise InputError(
            f"model must be a leanfit estimator, and not {shown}. "
            "Give one such as Regressor(degree=3), or leave it out."
        )
    return model._job(X, y, sample_weight, groups)
