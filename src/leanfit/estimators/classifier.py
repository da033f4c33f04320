"""The estimator for classes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if

from leanfit.arrays import Floats
from leanfit.estimators.base import Estimator
from leanfit.model.parameters import ClassifierParameters


def _has_probabilities(classifier: "Classifier") -> bool:
    if classifier.loss == "squared":
        raise AttributeError("loss='squared' gives no probabilities. Use decision_function.")
    return True


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, ClassifierParameters, Estimator):
    """Regularized logistic or multinomial regression, chosen by validation and certified.

    It takes the parameters of `Regressor` but for `target_transform`, and these.

    Parameters
    ----------
    scoring : None, "error-rate" or "auc"
        None is the log loss.
    loss : "logistic" or "squared"
        "squared" regresses on ±1, scores by error rate, and gives no probabilities.
    class_weight : None, "balanced", or a mapping from class to weight
    positive_class : label, optional
        Which of two classes `coef_` and `decision_function` speak of. By default, the later one.
    costs : (false positive, false negative), optional
        They move the cut-off of `predict`, `threshold_`, and leave the probabilities alone.
    """

    _classifies = True

    @property
    def threshold_(self) -> float | None:
        """The probability above which the positive class is predicted; None for more classes."""
        task = self._predicting.task
        return task.threshold if task.loss.n_classes == 2 else None

    def decision_function(self, X: Any) -> Floats:
        """Return the linear predictor: the positive class's of two, and else each class's."""
        return self._predicted(X, _by_row)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities, as rows × `classes_`."""
        return self._predicted(X, self._predicting.task.probabilities)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return log probabilities, which stay accurate where a probability would round to 0."""
        return self._predicted(X, partial(_log_probabilities, self._predicting.task.sorted_order))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy: the share of rows whose class is predicted."""
        return self._score(X, y, sample_weight, accuracy_score)


def _by_row(predictor: Floats) -> Floats:
    return predictor.T if len(predictor) > 1 else predictor[0]


def _log_probabilities(order: list[int], predictor: Floats) -> Floats:
    if len(predictor) == 1:
        predictor = np.vstack([np.zeros_like(predictor), predictor])
    return (predictor - np.logaddexp.reduce(predictor))[order].T
