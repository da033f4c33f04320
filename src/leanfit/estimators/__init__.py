"""The Python front door, and the only package that imports scikit-learn."""

from leanfit.estimators.classifier import Classifier
from leanfit.estimators.loading import load_model
from leanfit.estimators.regressor import Regressor

__all__ = ["Classifier", "Regressor", "load_model"]
