"""What the rows say of the loss that they were fitted under."""

from __future__ import annotations

import numpy as np

from leanfit.errors import Message, Parameter
from leanfit.fitting.candidates import Candidate
from leanfit.losses.statistics import Predicted
from leanfit.model.model import Model
from leanfit.problem.folds import FINAL
from leanfit.validation.predicted import predicted


def loss_advice(model: Model, winner: Candidate) -> list[str]:
    """Return a line for each other loss that is worth trying."""
    task, outcomes = model.task, model.outcomes
    if task.classes is not None or task.is_log or task.loss.n_outputs > 1:
        return []
    if model.parameters.exposure is not None and not task.loss.link.is_multiplicative:
        return [
            Message(
                f"Under {task.loss.name} loss the exposure's logarithm is added to the prediction. "
                "For it to multiply the prediction, use a log link, such as ",
                Parameter("loss", "poisson"),
                ".",
            )
        ]
    if outcomes is not None:
        is_held = np.isfinite(outcomes.predictor[0])
        rows = slice(None) if is_held.all() else is_held
        own = outcomes.predictor[0, rows], outcomes.y[rows], outcomes.weights[rows]
        return task.loss.advice(Predicted.of(*own)) if is_held.any() else []
    if task.loss.is_quadratic:  # a stream that needs only its moments is not read again for this
        return []
    part = winner.feature_set.prepared.scheme.given, winner.paths[FINAL][[model.point]]
    return task.loss.advice(predicted(winner.feature_set.problem, [part]))
